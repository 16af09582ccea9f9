//! The tables of a frame, as the caller puts them together.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};
use std::sync::Mutex;

use arrow_array::RecordBatch;
use rayon::prelude::*;

use crate::arguments::text;
use crate::columns::Column;
use crate::handles::{Object, lock};
use crate::status::{Failure, Result, Status, guard};
use crate::types::Type;

/// Rows that one thread copies at a time.
const BATCH_ROWS: usize = 1 << 18;

/// Named tables in memory, such as "tpc_digits" and "its_hits", with the columns that files of those names have.
pub struct Tables(Mutex<Contents>);

impl Object for Tables {
    const NAME: &str = "tables";
}

#[derive(Clone, Default)]
pub(crate) struct Contents(BTreeMap<String, Table>);

/// Neither is empty.
#[derive(Clone)]
enum Table {
    Arrow(Vec<RecordBatch>),
    Plain(Vec<(String, Column)>),
}

impl Tables {
    pub(crate) fn contents(&self) -> Contents {
        lock(&self.0).clone()
    }

    /// Appends at least one batch.
    pub(crate) fn add_batches(&self, table: &str, batches: Vec<RecordBatch>) -> Result {
        let layout = |batch: &RecordBatch| -> Vec<_> {
            let fields = batch.schema_ref().fields().iter();
            fields.map(|field| (field.name().clone(), field.data_type().clone())).collect()
        };
        match lock(&self.0).0.entry(table.into()).or_insert(Table::Arrow(Vec::new())) {
            Table::Plain(_) => Err(Failure::argument(format!("`{table}` has plain columns already"))),
            Table::Arrow(earlier)
                if earlier.first().is_some_and(|first| layout(first) != layout(&batches[0])) =>
            {
                Err(Failure::argument(format!("the earlier rows of `{table}` have other columns or types")))
            }
            Table::Arrow(earlier) => {
                earlier.extend(batches);
                Ok(())
            }
        }
    }

    fn add_column(&self, table: &str, name: &str, column: Column) -> Result {
        let mut contents = lock(&self.0);
        let Table::Plain(columns) = contents.0.entry(table.into()).or_insert(Table::Plain(Vec::new())) else {
            return Err(Failure::argument(format!("`{table}` has Arrow data already")));
        };
        if columns.iter().any(|(other, _)| other == name) {
            return Err(Failure::argument(format!("`{table}` has a column `{name}` already")));
        }
        if let Some((first, Column { rows, .. })) =
            columns.first().filter(|first| first.1.rows != column.rows)
        {
            return Err(Failure::argument(format!(
                "in `{table}`, `{name}` has {} rows, but `{first}` has {rows}",
                column.rows
            )));
        }
        columns.push((name.into(), column));
        Ok(())
    }
}

impl Contents {
    /// Copies the plain columns, whose memory must still be there.
    pub(crate) unsafe fn gather(self) -> driftline::Tables {
        let mut tables = driftline::Tables::default();
        for (name, table) in self.0 {
            let batches = match table {
                Table::Arrow(batches) => batches,
                Table::Plain(columns) => unsafe { batches_of(&columns) },
            };
            tables.insert(&name, batches);
        }
        tables
    }
}

/// At least one.
unsafe fn batches_of(columns: &[(String, Column)]) -> Vec<RecordBatch> {
    let count = columns[0].1.rows;
    let batch = |number: usize| {
        let rows = number * BATCH_ROWS..count.min((number + 1) * BATCH_ROWS);
        let arrays = columns.iter().map(|(name, column)| (name, unsafe { column.gather(rows.clone()) }));
        RecordBatch::try_from_iter(arrays).expect("the columns are equally long")
    };
    (0..count.div_ceil(BATCH_ROWS).max(1)).into_par_iter().map(batch).collect()
}

/// Makes an empty set of tables.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_tables_new(tables: *mut *mut Tables) -> Status {
    unsafe { Tables::create(tables, || Ok(Tables(Mutex::default()))) }
}

/// Adds a plain column to a table. Its values start at `data` and lie `stride` bytes apart: the size of the struct
/// that they are members of, or 0 if they follow each other. They stay yours, and are not read before
/// driftline_frame_from_tables: keep them in place until that has returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_tables_add_column(
    tables: *mut Tables,
    table: *const c_char,
    column: *const c_char,
    r#type: Type,
    data: *const c_void,
    rows: usize,
    stride: usize,
) -> Status {
    guard(|| {
        let (table, column) = unsafe { (text(table, "table")?, text(column, "column")?) };
        Tables::of(tables)?.add_column(table, column, Column::new(r#type, data, rows, stride)?)
    })
}

/// Frees tables. Frames that were made from them stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn driftline_tables_free(tables: *mut Tables) -> Status {
    Tables::free(tables)
}
