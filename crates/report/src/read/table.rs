//! Whole columns of a table.

use std::fmt::Display;
use std::ops::RangeInclusive;

use driftline_io::{Batch, Error, Flaw, Kept, Reader, Tables};

use crate::Result;

pub(crate) const ANY: RangeInclusive<i64> = i64::MIN..=i64::MAX;

/// The names by which a header is told from a title.
#[rustfmt::skip]
const KNOWN: &[&str] = &[
    "track_id", "tpc_track_id", "its_track_id", "cluster_id", "hit_id", "tracklet_id", "particle_id", "collision_id",
    "cell_id", "sector", "row", "pad", "time", "layer", "x", "y", "z", "px", "py", "pz", "pt", "q_over_pt", "energy",
];

pub(crate) struct Table(Reader);

impl Table {
    pub fn open(tables: &Tables, name: &str) -> Result<Option<Self>> {
        Ok(tables.open(name, KNOWN)?.map(Self))
    }

    /// From the first of `places` that has it.
    pub fn find(places: &[&Tables], name: &str) -> Result<Option<Self>> {
        places.iter().find_map(|tables| Self::open(tables, name).transpose()).transpose()
    }

    pub fn has(&self, column: &str) -> bool {
        self.0.has(column)
    }

    pub fn label(&self) -> impl Display {
        self.0.path().display()
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::new(self.0.path(), cause)
    }

    pub fn error_at(&self, row: usize, column: &'static str, cause: String) -> Error {
        let number = self.source_rows().ok().flatten().map_or(row as u64, |numbers| numbers[row] as u64);
        self.0.error_at(number, Some(column), cause)
    }

    /// The number of each row in the user's table, if a mapping has left some out.
    pub fn source_rows(&self) -> Result<Option<Vec<i64>>> {
        let kept = self.0.chooses_rows().then(|| self.batches(&[], &[], |batch| Ok(batch.kept().cloned())));
        Ok(kept.transpose()?.map(|kept| Kept::numbers(kept.into_iter().flatten()).0))
    }

    /// What `pack` makes of each batch, in the table's order.
    pub fn batches<T: Send>(
        &self,
        required: &[&'static str],
        optional: &[&'static str],
        pack: impl Fn(&Batch) -> std::result::Result<T, Flaw> + Sync,
    ) -> Result<Vec<T>> {
        let columns = required.iter().chain(optional.iter().filter(|column| self.has(column)));
        self.0.read(&Vec::from_iter(columns.copied()), &|_| {}, pack)
    }

    /// The same, joined.
    pub fn rows<T: Send>(
        &self,
        required: &[&'static str],
        optional: &[&'static str],
        pack: impl Fn(&Batch) -> std::result::Result<Vec<T>, Flaw> + Sync,
    ) -> Result<Vec<T>> {
        let batches = self.batches(required, optional, pack)?;
        let mut rows = Vec::with_capacity(batches.iter().map(Vec::len).sum());
        batches.into_iter().for_each(|batch| rows.extend(batch));
        Ok(rows)
    }

    pub fn integers(&self, column: &'static str) -> Result<Vec<i64>> {
        self.rows(&[column], &[], |batch| batch.integers(column, ANY, ""))
    }

    pub fn optional(&self, column: &'static str) -> Result<Option<Vec<i64>>> {
        self.has(column).then(|| self.integers(column)).transpose()
    }

    /// What `make` makes of each row's numbers. One that is null, infinite or has no column is NaN.
    pub fn numbers<T: Send, const N: usize>(
        &self,
        columns: [&'static str; N],
        make: impl Fn([f64; N]) -> T + Sync,
    ) -> Result<Vec<T>> {
        // A table with none of them is refused for lack of the first.
        let is_foreign = !columns.iter().any(|column| self.has(column));
        self.rows(&columns[..usize::from(is_foreign)], &columns, |batch| {
            let mut rows = vec![[f64::NAN; N]; batch.rows()];
            for (place, column) in columns.into_iter().enumerate().filter(|(_, column)| batch.has(column)) {
                for (row, value) in rows.iter_mut().zip(batch.nullable(column)?) {
                    row[place] = value.filter(|value| value.is_finite()).unwrap_or(f64::NAN);
                }
            }
            Ok(rows.into_iter().map(&make).collect())
        })
    }
}

/// The event of each row; 0 if the column was not read.
pub(crate) fn events_of(batch: &Batch) -> std::result::Result<Vec<i64>, Flaw> {
    if batch.has("event") { batch.integers("event", ANY, "") } else { Ok(vec![0; batch.rows()]) }
}
