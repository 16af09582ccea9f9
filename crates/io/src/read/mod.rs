//! Reads a table in parallel batches.

mod batch;
mod compare;
mod csv;
mod dictionary;
mod held;
mod jagged;
mod names;
mod parquet;
mod parts;
mod recipe;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;

pub use self::batch::{Batch, Flaw, Kept};
pub use self::compare::{Mismatch, first_mismatch};
use self::csv::CsvFile;
pub use self::held::{Columns, Pieces};
use self::jagged::EVENT;
pub(crate) use self::names::files_of_table;
use self::names::{Encoding, split_name};
pub use self::names::{find_table, table_files, table_name};
pub(crate) use self::parquet::ParquetFile;
use self::parts::{Failure, Part, in_parallel};
pub use self::recipe::{Conversion, Recipe};
use crate::{Error, Place, Progress};

/// Few enough for a batch to stay in cache from decoding to packing.
const BATCH_ROWS: usize = 1 << 13;

/// An open table.
pub struct Reader {
    /// What messages call it.
    path: PathBuf,
    file: Option<PathBuf>,
    /// Trimmed and in lower case.
    names: Vec<String>,
    /// If it is jagged, the position of a column of lists.
    lists: Option<usize>,
    recipe: Recipe,
    source: Source,
}

enum Source {
    Parquet(ParquetFile),
    Csv(CsvFile),
    Held(Arc<dyn Columns>),
}

/// A wanted column, and its position in the file.
type Selected = (&'static str, usize);

impl Reader {
    /// Opens a file and reads its column names. `known` are the lower-case names by which the header of a CSV
    /// file is told from a title above it, and a jagged table from one with some other column of lists.
    pub fn open(path: &Path, known: &[&str]) -> Result<Self, Error> {
        Self::of_file(path, known, Recipe::default())
    }

    /// A flat table in memory, which messages call `label`.
    pub fn from_batches(label: &str, batches: Vec<RecordBatch>) -> Self {
        let table = Self::of_columns(label.into(), None, Arc::new(batches), &[], Recipe::default());
        table.expect("an empty recipe names no column")
    }

    pub(crate) fn of_file(path: &Path, known: &[&str], recipe: Recipe) -> Result<Self, Error> {
        let origins = recipe.origins();
        let all_known: Vec<_> = origins.iter().map(String::as_str).chain(known.iter().copied()).collect();
        let source = match split_name(path) {
            Some((_, Encoding::Parquet)) => Source::Parquet(ParquetFile::open(path)?),
            Some((_, encoding)) => {
                Source::Csv(CsvFile::open(path, encoding == Encoding::CsvGzip, &all_known)?)
            }
            None => return Err(Error::new(path, "a table's name must end in .parquet, .csv or .csv.gz")),
        };
        Self::new(path.into(), Some(path.into()), source, known, recipe)
    }

    pub(crate) fn of_columns(
        label: PathBuf,
        file: Option<PathBuf>,
        columns: Arc<dyn Columns>,
        known: &[&str],
        recipe: Recipe,
    ) -> Result<Self, Error> {
        Self::new(label, file, Source::Held(columns), known, recipe)
    }

    fn new(
        path: PathBuf,
        file: Option<PathBuf>,
        source: Source,
        known: &[&str],
        recipe: Recipe,
    ) -> Result<Self, Error> {
        let columns = match &source {
            Source::Parquet(file) => file.names(),
            Source::Csv(file) => file.names().into_iter().map(|name| (name, false)).collect(),
            Source::Held(table) => table.names(),
        };
        let names = columns.iter().map(|(name, _)| normalise(name)).collect();
        let mut reader = Self { path, file, names, lists: None, recipe, source };
        for origin in reader.recipe.origins() {
            reader.position(&origin)?;
        }
        let converted = reader.recipe.columns.iter().map(|conversion| conversion.name);
        let positions: Vec<_> =
            converted.chain(known.iter().copied()).filter_map(|name| reader.find(name).ok()).collect();
        // Lists of labels may lie beside flat hits.
        let is_jagged = positions.iter().filter(|&&position| columns[position].1).count() >= 2;
        reader.lists = positions.into_iter().find(|&position| is_jagged && columns[position].1);
        Ok(reader)
    }

    /// Its file, or what else messages call it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file that holds it, if one does.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Whether there is a column of this lower-case name, in any letter case.
    pub fn has(&self, column: &str) -> bool {
        self.lists_column(column) || (column == EVENT && self.numbers_entries())
    }

    fn lists_column(&self, column: &str) -> bool {
        self.recipe.origin(column).is_some_and(|origin| self.names.contains(&normalise(origin)))
    }

    fn numbers_entries(&self) -> bool {
        self.lists.is_some() && self.recipe.origin(EVENT).is_some() && !self.lists_column(EVENT)
    }

    /// Whether its recipe says not to use this column.
    pub fn leaves_out(&self, column: &str) -> bool {
        self.recipe.origin(column).is_none()
    }

    /// Whether its recipe leaves rows out.
    pub fn chooses_rows(&self) -> bool {
        !self.recipe.keep.is_empty()
    }

    /// The lower-case names of the columns, but for an index that pandas has added.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        let is_index =
            |name: &str| name.is_empty() || name.starts_with("unnamed") || name.starts_with("__index");
        self.names.iter().map(String::as_str).filter(move |name| !is_index(name))
    }

    /// The columns' names, for a message.
    pub fn describe_columns(&self) -> String {
        const SHOWN: usize = 60;
        let more = if self.names.len() > SHOWN { ", ..." } else { "" };
        self.names[..self.names.len().min(SHOWN)].join(", ") + more
    }

    /// Decodes `columns` on all cores and returns what `pack` makes of each batch, in file order.
    /// Of several failures it returns the one in the earliest batch, whatever the thread count.
    pub fn read<T: Send>(
        &self,
        columns: &[&'static str],
        progress: Progress,
        pack: impl Fn(&Batch) -> Result<T, Flaw> + Sync,
    ) -> Result<Vec<T>, Error> {
        let numbered = self.numbers_entries() && columns.contains(&EVENT);
        let keep = self.recipe.keep.iter().map(|(name, _)| Ok((recipe::KEEP, self.position(name)?)));
        let wanted = columns.iter().filter(|&&name| !(numbered && name == EVENT));
        let wanted = wanted.map(|&name| Ok((name, self.find(name)?)));
        // It gives the rows even if only an entry's single values are wanted.
        let lists = self.lists.map(|position| Ok(("", position)));
        let columns = keep.chain(wanted).chain(lists).collect::<Result<Vec<_>, Error>>()?;
        let pack = |batch: &Batch| self.recipe.apply(batch, &pack);
        let (mut packed, mut first_row) = (Vec::new(), 0);
        for part in self.parts(&columns, numbered, progress, &pack)? {
            first_row += part.rows;
            match part.failure {
                None => packed.extend(part.packed),
                Some(Failure::File(error)) => return Err(error),
                Some(Failure::Flaw(Flaw { row, column, cause })) => {
                    return Err(self.error_at(first_row + row as u64, column, cause));
                }
            }
        }
        Ok(packed)
    }

    fn parts<T: Send>(
        &self,
        columns: &[Selected],
        numbered: bool,
        progress: Progress,
        pack: &(impl Fn(&Batch) -> Result<T, Flaw> + Sync),
    ) -> Result<Vec<Part<T>>, Error> {
        let flat = |entries: Result<(u64, Batch), Failure>| {
            let rows = entries.and_then(|(first, batch)| self.flatten(batch, first, numbered));
            rows.map_or_else(|failure| vec![Err(failure)], |rows| rows.cut(BATCH_ROWS).map(Ok).collect())
        };
        Ok(match &self.source {
            Source::Parquet(file) => in_parallel(file.groups(progress), |group| {
                let quickly = || file.pack_quickly(group, columns, |batch| pack(batch).ok());
                // Whatever went wrong, the general decoder copes with it or names it.
                self.lists.is_none().then(quickly).flatten().map_or_else(
                    || Part::pack(file.batches(group, columns).flat_map(flat), pack),
                    |(packed, rows)| Part { packed, rows, failure: None },
                )
            }),
            Source::Csv(file) => in_parallel(file.chunks(progress)?, |chunk| {
                Part::pack([chunk.map_err(Failure::File).and_then(|c| Ok(file.batch(&c, columns)?))], pack)
            }),
            Source::Held(table) => in_parallel(held::stretches(&**table, columns), |stretch| {
                stretch.iter().for_each(|(first, _)| progress(*first as f32 / table.rows() as f32));
                Part::pack(flat(stretch.map_err(|cause| Failure::File(Error::new(&self.path, cause)))), pack)
            }),
        })
    }

    fn flatten(&self, batch: Batch, first: u64, numbered: bool) -> Result<Batch, Failure> {
        if self.lists.is_none() {
            return Ok(batch);
        }
        jagged::flatten(batch, numbered.then_some(first)).map_err(|Flaw { row, column, cause }| {
            Failure::File(self.error(Place::Entry(first + row as u64), column, cause))
        })
    }

    /// Where a user finds the row with this number, counted before any were left out. May read the table again.
    pub fn place(&self, row: u64) -> Place {
        let found = match (&self.source, self.lists) {
            (Source::Csv(file), _) => file.line_of(row).map(Place::Line),
            (Source::Parquet(file), Some(lists)) => {
                let columns = &[("", lists)];
                let batches = file.groups(&|_| {}).flat_map(|group| file.batches(group, columns));
                jagged::place(batches.map_while(Result::ok), row)
            }
            (Source::Held(table), Some(lists)) => {
                jagged::place(held::stretches(&**table, &[("", lists)]).map_while(Result::ok), row)
            }
            (_, None) => None,
        };
        found.unwrap_or(Place::Row(row))
    }

    /// An error about one row.
    pub fn error_at(&self, row: u64, column: Option<&'static str>, cause: String) -> Error {
        self.error(self.place(row), column, cause)
    }

    fn error(&self, place: Place, column: Option<&'static str>, cause: String) -> Error {
        let column = column.and_then(|column| self.recipe.origin(column)).filter(|name| !name.is_empty());
        Error::new(&self.path, cause).at(place).in_column(column)
    }

    /// The position of what the recipe makes this column from.
    fn find(&self, column: &str) -> Result<usize, Error> {
        let left_out =
            || Error::new(&self.path, format!("the mapping leaves out `{column}`, which is needed"));
        self.position(self.recipe.origin(column).ok_or_else(left_out)?)
    }

    fn position(&self, column: &str) -> Result<usize, Error> {
        let name = normalise(column);
        let mut positions = (0..self.names.len()).filter(|&position| self.names[position] == name);
        let cause = match (positions.next(), positions.next()) {
            (Some(position), None) => return Ok(position),
            (Some(_), Some(_)) => format!("two columns are named `{column}`"),
            (None, _) => format!("the column `{column}` is missing (found: {})", self.describe_columns()),
        };
        Err(Error::new(&self.path, cause))
    }
}

pub(crate) fn normalise(name: &str) -> String {
    name.trim().to_lowercase().replace(' ', "_")
}
