//! The files of one table, and reading them.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use driftline_io::{Batch, Error, Flaw, Kept, Reader, Tables};
use driftline_runtime::{Registered, Tally};
use rayon::prelude::*;

use super::kind::{Dialect, Kind};
use super::pack::Packed;
use crate::Progress;

/// The names by which the header of a CSV file is told from a title, and a jagged table from a flat one.
#[rustfmt::skip]
const KNOWN: &[&str] = &[
    "sector", "row", "pad", "time", "adc", "sigma_pad", "sigma_time", "q_max", "q_tot", "x", "y", "z",
    "track_id", "cluster_id", "hit_id", "measurement_id", "geometry_id", "global_x", "tx", "ty", "d0", "z0",
    "cell_id", "energy", "neighbour_id",
];

const NOT_KEPT: Tally =
    Tally::kind("rows_not_kept", "rows were passed over for a table by its mapping's `keep`", false);

/// A table: one file, or in other programs' formats one for each event.
pub(crate) struct Source {
    pub(crate) kind: Kind,
    pub(crate) dialect: Dialect,
    /// Empty only if it is `binary`.
    pub(crate) files: Vec<File>,
    pub(super) binary: Option<Binary>,
}

/// A file that has no columns.
pub(super) struct Binary {
    pub(super) path: PathBuf,
    /// Other files that decide what it holds.
    pub(super) companions: Vec<PathBuf>,
    pub(super) has_events: bool,
    /// Pages in the caller's memory, until the frame takes them. `path` is then only a label.
    pub(super) pieces: Option<Vec<Registered>>,
}

pub(crate) struct File {
    pub(crate) reader: Reader,
    /// The event that its name gives.
    pub(crate) event: Option<i64>,
}

/// A table that has been read, without its rows.
pub(crate) struct Given {
    pub(crate) source: Source,
    /// For each file, the rows up to its end.
    ends: Vec<u64>,
    /// Each row's number in its source, if a mapping has left some out.
    pub(super) source_rows: Option<Vec<i64>>,
    /// The column that names the rows.
    pub(crate) ids: Option<Vec<i64>>,
    pub(crate) tallies: Vec<Tally>,
}

/// Reads a file's header.
pub(super) fn open(file: &Path) -> Result<Reader, Error> {
    Reader::open(file, KNOWN)
}

/// Reads the header of a table that is known to be there.
pub(super) fn open_in(tables: &Tables, table: &str) -> Result<Reader, Error> {
    tables.open(table, KNOWN)?.ok_or_else(|| Error::new(tables.label(), format!("`{table}` is gone")))
}

impl Source {
    /// A file with the columns and units of this program.
    pub(super) fn own(kind: Kind, reader: Reader) -> Self {
        Self { kind, dialect: Dialect::Own, files: vec![File { reader, event: None }], binary: None }
    }

    pub(super) fn binary(kind: Kind, dialect: Dialect, file: Binary) -> Self {
        Self { kind, dialect, files: Vec::new(), binary: Some(file) }
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.dialect == Dialect::Compressed
    }

    /// Each of its files, with the event that its name gives.
    pub(crate) fn paths(&self) -> impl Iterator<Item = (&Path, Option<i64>)> {
        let binary = self.binary.iter().flat_map(|file| [&file.path].into_iter().chain(&file.companions));
        let binary = binary.map(|path| (path.as_path(), None));
        self.files.iter().filter_map(|file| Some((file.reader.file()?, file.event))).chain(binary)
    }

    /// What messages call it: its file, or the folder of its files.
    pub(crate) fn path(&self) -> &Path {
        let first = self.binary.as_ref().map_or_else(|| self.files[0].reader.path(), |file| &file.path);
        first.parent().filter(|_| self.files.len() > 1).unwrap_or(first)
    }

    pub(crate) fn has(&self, column: &str) -> bool {
        self.files.first().is_some_and(|file| file.reader.has(column))
    }

    /// Whether this optional column is there, and has our meaning.
    pub(crate) fn reads(&self, column: &str) -> bool {
        self.has(column) && self.kind.columns(self.dialect).optional.contains(&column)
    }

    pub(crate) fn has_events(&self) -> bool {
        match &self.binary {
            Some(file) => file.has_events,
            None => self.files[0].event.is_some() || self.has("event"),
        }
    }

    /// The column that names the rows, if it has one.
    pub(super) fn id_column(&self) -> Option<&'static str> {
        let usual = self.kind.columns(self.dialect).id;
        let of_measurement = ["measurement_id_1", "measurement_id"].map(Some);
        let names = if self.dialect == Dialect::ActsSpacePoints { &of_measurement[..] } else { &[usual] };
        names.iter().flatten().copied().find(|name| self.has(name))
    }

    /// Hands each batch to `pack`, which also gives a count for each of `tallies`.
    pub(super) fn read<B: Send>(
        self,
        tallies: &[Tally],
        progress: Progress,
        pack: impl Fn(&Batch) -> Result<(B, Vec<u64>), Flaw> + Sync,
    ) -> Result<(Given, Vec<Packed<B>>), Error> {
        let (wanted, id) = (self.kind.columns(self.dialect), self.id_column());
        let optional = wanted.optional.iter().chain(&["event"]).filter(|column| self.has(column));
        let columns: Vec<_> = wanted.needed.iter().chain(optional).copied().chain(id).collect();
        let (count, done) = (self.files.len() as f32, AtomicUsize::new(0));
        let read_file = |File { reader, event }: &File| {
            let progress = |share| progress((done.load(Ordering::Relaxed) as f32 + share) / count);
            let batches = reader.read(&columns, &progress, |batch| {
                Ok((Packed::new(batch, *event, id, pack(batch)?)?, batch.kept().cloned()))
            });
            done.fetch_add(1, Ordering::Relaxed);
            batches
        };
        // All are read before any failure is returned, so that it is the first file's.
        let files: Vec<_> = self.files.par_iter().map(read_file).collect();
        let (mut batches, mut ends, mut rows) = (Vec::new(), Vec::new(), 0);
        let mut kept = Vec::new();
        for file in files {
            let (file, chosen): (Vec<_>, Vec<_>) = file?.into_iter().unzip();
            kept.extend(chosen.into_iter().flatten());
            rows += file.iter().map(|batch| batch.count as u64).sum::<u64>();
            ends.push(rows);
            batches.extend(file.into_iter().filter(|batch| batch.count > 0));
        }
        let ids = id.map(|_| batches.iter_mut().flat_map(|batch| std::mem::take(&mut batch.ids)).collect());
        let (source_rows, seen) = Kept::numbers(kept.into_iter());
        let source_rows = self.files[0].reader.chooses_rows().then_some(source_rows);
        // So that results name the rows as the user has them.
        let ids = ids.or_else(|| wanted.id.and_then(|_| source_rows.clone()));
        let not_kept =
            source_rows.as_ref().map(|_| Tally { count: seen - rows, warns: rows == 0, ..NOT_KEPT });
        let total = |(index, tally): (usize, &Tally)| Tally {
            count: batches.iter().map(|batch| batch.tallies[index]).sum(),
            ..*tally
        };
        let tallies = tallies.iter().enumerate().map(total).chain(not_kept).collect();
        Ok((Given { source: self, ends, source_rows, ids, tallies }, batches))
    }
}

impl Given {
    /// For a binary file, whose header gives its rows.
    pub(super) fn counted(source: Source, rows: u64, tallies: Vec<Tally>) -> Self {
        Self { source, ends: vec![rows], source_rows: None, ids: None, tallies }
    }

    /// For one whose rows are known only once it is read.
    pub(super) fn set_rows(&mut self, rows: u64) {
        self.ends = vec![rows];
    }

    pub(crate) fn rows(&self) -> u64 {
        self.ends[self.ends.len() - 1]
    }

    /// What results call a row.
    pub(crate) fn id(&self, row: u32) -> i64 {
        self.ids.as_ref().map_or(row.into(), |ids| ids[row as usize])
    }

    /// Where in its file a user finds a row.
    pub(super) fn place(&self, row: u64) -> driftline_io::Place {
        if self.source.binary.is_some() {
            return driftline_io::Place::Row(row);
        }
        let (reader, row) = self.locate(row);
        reader.place(row)
    }

    pub(super) fn error_at(&self, row: u64, column: Option<&'static str>, cause: String) -> Error {
        if let Some(file) = &self.source.binary {
            return Error::new(&file.path, format!("row {row}: {cause}"));
        }
        let (reader, row) = self.locate(row);
        reader.error_at(row, column, cause)
    }

    fn locate(&self, row: u64) -> (&Reader, u64) {
        if let Some(&row) = self.source_rows.as_ref().and_then(|rows| rows.get(row as usize)) {
            return (&self.source.files[0].reader, row as u64);
        }
        let file = self.ends.partition_point(|&end| end <= row).min(self.ends.len() - 1);
        let first = file.checked_sub(1).map_or(0, |before| self.ends[before]);
        (&self.source.files[file].reader, row - first)
    }
}
