//! Reads a table file in parallel batches.

mod batch;
mod csv;
mod dictionary;
mod names;
mod parquet;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

pub use self::batch::{Batch, Flaw};
use self::csv::CsvFile;
pub(crate) use self::names::files_of_table;
use self::names::{Encoding, split_name};
pub use self::names::{find_table, table_files, table_name};
pub(crate) use self::parquet::ParquetFile;
use crate::{Error, Place, Progress};

/// An open table file.
pub struct Reader {
    path: PathBuf,
    /// Trimmed and in lower case.
    names: Vec<String>,
    source: Source,
}

enum Source {
    Parquet(ParquetFile),
    Csv(CsvFile),
}

/// A wanted column, and its position in the file.
type Selected = (&'static str, usize);

impl Reader {
    /// Opens a file and reads its column names. `known` are the lower-case names by which the
    /// header of a CSV file is told from a title above it.
    pub fn open(path: &Path, known: &[&str]) -> Result<Self, Error> {
        let source = match split_name(path) {
            Some((_, Encoding::Parquet)) => Source::Parquet(ParquetFile::open(path)?),
            Some((_, encoding)) => Source::Csv(CsvFile::open(path, encoding == Encoding::CsvGzip, known)?),
            None => return Err(Error::new(path, "a table's name must end in .parquet, .csv or .csv.gz")),
        };
        let names = match &source {
            Source::Parquet(file) => file.names(),
            Source::Csv(file) => file.names(),
        };
        Ok(Self { path: path.to_owned(), names, source })
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether there is a column of this lower-case name, in any letter case.
    pub fn has(&self, column: &str) -> bool {
        self.names.iter().any(|name| name == column)
    }

    /// The lower-case names of the columns, but for an index that pandas has added.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        let is_index =
            |name: &str| name.is_empty() || name.starts_with("unnamed") || name.starts_with("__index");
        self.names.iter().map(String::as_str).filter(move |name| !is_index(name))
    }

    /// The columns' names, for a message.
    pub fn describe_columns(&self) -> String {
        const SHOWN: usize = 30;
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
        let columns = columns.iter().map(|name| self.select(name)).collect::<Result<Vec<_>, _>>()?;
        let parts = match &self.source {
            Source::Parquet(file) => {
                in_parallel(file.groups(progress), |group| {
                    let packed = file.pack_quickly(group, &columns, |batch| pack(batch).ok());
                    // Whatever went wrong, the general decoder copes with it or names it.
                    packed.map_or_else(
                        || Part::pack(file.batches(group, &columns), &pack),
                        |(packed, rows)| Part { packed, rows, failure: None },
                    )
                })
            }
            Source::Csv(file) => in_parallel(file.chunks(progress)?, |chunk| {
                Part::pack([chunk.map_err(Failure::File).and_then(|c| Ok(file.batch(&c, &columns)?))], &pack)
            }),
        };
        let (mut packed, mut first_row) = (Vec::new(), 0);
        for part in parts {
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

    /// Where a user finds the row with this number. Reads a CSV file again.
    pub fn place(&self, row: u64) -> Place {
        match &self.source {
            Source::Parquet(_) => Place::Row(row),
            Source::Csv(file) => file.line_of(row).map_or(Place::Row(row), Place::Line),
        }
    }

    /// An error about one row.
    pub fn error_at(&self, row: u64, column: Option<&'static str>, cause: String) -> Error {
        Error::new(&self.path, cause).at(self.place(row)).in_column(column)
    }

    fn select(&self, column: &'static str) -> Result<Selected, Error> {
        let mut positions = (0..self.names.len()).filter(|&position| self.names[position] == column);
        let cause = match (positions.next(), positions.next()) {
            (Some(position), None) => return Ok((column, position)),
            (Some(_), Some(_)) => format!("two columns are named `{column}`"),
            (None, _) => format!("the column `{column}` is missing (found: {})", self.describe_columns()),
        };
        Err(Error::new(&self.path, cause))
    }
}

fn normalise(name: &str) -> String {
    name.trim().to_lowercase().replace(' ', "_")
}

enum Failure {
    File(Error),
    Flaw(Flaw),
}

impl From<Flaw> for Failure {
    fn from(flaw: Flaw) -> Self {
        Self::Flaw(flaw)
    }
}

/// What one thread made of a stretch of the file, up to its first failure.
struct Part<T> {
    packed: Vec<T>,
    rows: u64,
    failure: Option<Failure>,
}

impl<T> Part<T> {
    fn pack(
        batches: impl IntoIterator<Item = Result<Batch, Failure>>,
        pack: impl Fn(&Batch) -> Result<T, Flaw>,
    ) -> Self {
        let (mut packed, mut rows) = (Vec::new(), 0);
        let outcome = batches.into_iter().try_for_each(|batch| {
            let batch = batch?;
            packed.push(pack(&batch)?);
            rows += batch.rows() as u64;
            Ok(())
        });
        Self { packed, rows, failure: outcome.err() }
    }
}

/// Hands out the stretches in order, and none after one has failed.
fn in_parallel<S: Send, T: Send>(
    stretches: impl Iterator<Item = S> + Send,
    decode: impl Fn(S) -> Part<T> + Sync,
) -> Vec<Part<T>> {
    let first_failed = AtomicUsize::new(usize::MAX);
    let mut parts: Vec<_> = stretches
        .enumerate()
        .take_while(|(index, _)| *index < first_failed.load(Ordering::Relaxed))
        .par_bridge()
        .map(|(index, stretch)| {
            let part = decode(stretch);
            if part.failure.is_some() {
                first_failed.fetch_min(index, Ordering::Relaxed);
            }
            (index, part)
        })
        .collect();
    parts.sort_unstable_by_key(|(index, _)| *index);
    parts.into_iter().map(|(_, part)| part).collect()
}
