//! What a reconstruction found.

use std::collections::{HashMap, HashSet};
use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::ptr;
use std::sync::{Arc, Mutex};

use arrow_array::{Array, RecordBatch};
use driftline::Summary;
use rayon::ThreadPool;

use crate::arguments::{output, text};
use crate::columns::Column;
use crate::handles::{Object, lock};
use crate::status::{Failure, Result, Status, c_text, guard};
use crate::types::{Type, type_of};

/// The tables and the summary of one reconstruction. Text from it holds until it is freed.
pub struct Results {
    results: driftline::Results,
    pool: Arc<ThreadPool>,
    /// Those that have been built.
    tables: Mutex<HashMap<String, Vec<RecordBatch>>>,
    /// All that the caller has been given.
    texts: Mutex<HashSet<CString>>,
}

impl Object for Results {
    const NAME: &str = "results";
}

impl Results {
    pub(crate) fn new(results: driftline::Results, pool: Arc<ThreadPool>) -> Self {
        Self { results, pool, tables: Mutex::default(), texts: Mutex::default() }
    }

    fn summary(&self) -> &Summary {
        self.pool.install(|| self.results.summary())
    }

    /// At least one batch.
    pub(crate) fn table(&self, name: &str) -> Result<Vec<RecordBatch>> {
        let mut tables = lock(&self.tables);
        if !tables.contains_key(name) {
            let Some(batches) = self.pool.install(|| self.results.table(name)) else {
                let names = Vec::from_iter(self.summary().counts.keys().copied()).join(", ");
                return Err(Failure::argument(format!("the results have no table `{name}`, but {names}")));
            };
            tables.insert(name.into(), batches);
        }
        Ok(tables[name].clone())
    }

    /// Null for none.
    fn lend(&self, text: Option<&str>) -> *const c_char {
        let Some(text) = text.map(c_text) else { return ptr::null() };
        let mut texts = lock(&self.texts);
        texts.insert(text.clone());
        texts.get(&text).map_or(ptr::null(), |kept| kept.as_ptr())
    }
}

unsafe fn tell(
    results: *const Results,
    (place, name): (*mut *const c_char, &str),
    find: impl FnOnce(&Summary) -> Option<String>,
) -> Status {
    guard(|| {
        let (results, place) = (Results::of(results)?, unsafe { output(place, name) }?);
        place.write(results.lend(find(results.summary()).as_deref()));
        Ok(())
    })
}

/// The checksum of all result tables, in hexadecimal. It is the command's, on every back end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_results_checksum(
    results: *const Results,
    checksum: *mut *const c_char,
) -> Status {
    unsafe { tell(results, (checksum, "checksum"), |summary| Some(summary.checksum.clone())) }
}

/// The content of summary.json: counts, warnings, what was dropped, times and the checksum.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_results_summary(
    results: *const Results,
    json: *mut *const c_char,
) -> Status {
    let to_json = |summary: &Summary| Some(serde_json::to_string_pretty(summary).expect("all keys are text"));
    unsafe { tell(results, (json, "json"), to_json) }
}

/// One of the things to know before trusting the results, counted from 0; NULL after the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_results_warning(
    results: *const Results,
    index: usize,
    warning: *mut *const c_char,
) -> Status {
    unsafe { tell(results, (warning, "warning"), |summary| summary.warnings.get(index).cloned()) }
}

/// The name of a table, counted from 0; NULL after the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_results_table(
    results: *const Results,
    index: usize,
    name: *mut *const c_char,
) -> Status {
    unsafe {
        tell(results, (name, "name"), |summary| summary.counts.keys().nth(index).map(|&name| name.into()))
    }
}

/// The number of a table's rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_results_rows(
    results: *const Results,
    table: *const c_char,
    rows: *mut usize,
) -> Status {
    guard(|| {
        let (table, rows) = unsafe { (text(table, "table")?, output(rows, "rows")?) };
        rows.write(Results::of(results)?.table(table)?.iter().map(RecordBatch::num_rows).sum());
        Ok(())
    })
}

/// The name and the own type of a table's column, counted from 0; NULL and 0 after the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_results_column(
    results: *const Results,
    table: *const c_char,
    index: usize,
    name: *mut *const c_char,
    r#type: *mut Type,
) -> Status {
    guard(|| {
        let (name, own_type) = unsafe { (output(name, "name")?, output(r#type, "type")?) };
        let results = Results::of(results)?;
        let schema = results.table(unsafe { text(table, "table") }?)?[0].schema();
        let field = schema.fields().get(index);
        own_type.write(field.map_or(0, |field| type_of(field.data_type())));
        name.write(results.lend(field.map(|field| field.name().as_str())));
        Ok(())
    })
}

/// Copies a column to `data`, which has room for `rows` values, `stride` bytes apart or with 0 next to each
/// other. Any `type` will do that holds each value exactly. `valid` gets one byte a row: 0 where the value is
/// null and was written as 0, else 1. It may be NULL only if no value is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_results_copy(
    results: *const Results,
    table: *const c_char,
    column: *const c_char,
    r#type: Type,
    data: *mut c_void,
    rows: usize,
    stride: usize,
    valid: *mut u8,
) -> Status {
    guard(|| {
        let (table, column) = unsafe { (text(table, "table")?, text(column, "column")?) };
        let (batches, target) =
            (Results::of(results)?.table(table)?, Column::new(r#type, data, rows, stride)?);
        let refusal = |cause: String| Failure::argument(format!("{table}, column `{column}`: {cause}"));
        let parts: Option<Vec<_>> = batches.iter().map(|batch| batch.column_by_name(column)).collect();
        let parts = parts.ok_or_else(|| refusal("there is no such column".into()))?;
        let count: usize = parts.iter().map(|part| part.len()).sum();
        if count > rows {
            return Err(refusal(format!("it has {count} rows, but there is room for {rows}")));
        }
        if valid.is_null() && parts.iter().any(|part| part.null_count() > 0) {
            return Err(refusal("it has nulls, so `valid` is needed".into()));
        }
        unsafe { target.scatter(&parts) }
            .map_err(|row| refusal(format!("the type cannot hold row {row} exactly")))?;
        if !valid.is_null() {
            let flags = parts.iter().flat_map(|part| (0..part.len()).map(|row| part.is_valid(row)));
            flags.enumerate().for_each(|(row, flag)| unsafe { valid.add(row).write(flag.into()) });
        }
        Ok(())
    })
}

/// Writes what the command would into a folder, whole or not at all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_results_write(results: *const Results, folder: *const c_char) -> Status {
    guard(|| {
        let (own, folder) = (Results::of(results)?, Path::new(unsafe { text(folder, "folder") }?));
        Ok(own.pool.install(|| own.results.write(folder, &|_| {}))?)
    })
}

/// Frees results, and returns their pinned memory to the engine.
#[unsafe(no_mangle)]
pub extern "C" fn driftline_results_free(results: *mut Results) -> Status {
    Results::free(results)
}
