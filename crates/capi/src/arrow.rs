//! Tables by the Arrow C data and stream interfaces, in and out. Nothing is copied.

use std::ffi::c_char;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{Array, RecordBatch, RecordBatchIterator, RecordBatchReader, StructArray};
use arrow_schema::{ArrowError, DataType};

use crate::arguments::{null, output, text};
use crate::handles::Object;
use crate::results::Results;
use crate::status::{DRIFTLINE_ERROR_DATA, Failure, Status, guard};
use crate::tables::Tables;

fn bad(table: &str, cause: ArrowError) -> Failure {
    Failure::new(DRIFTLINE_ERROR_DATA, format!("{table}: {cause}"))
}

/// Appends the rows of a record batch, that is a struct array, to a table. The schema stays yours. The array is
/// moved, even if the call fails. It is released, from any thread, at the latest when the tables and all
/// frames and results made from them are freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_tables_add_array(
    tables: *mut Tables,
    table: *const c_char,
    array: *mut FFI_ArrowArray,
    schema: *const FFI_ArrowSchema,
) -> Status {
    guard(|| {
        let array = std::mem::replace(
            unsafe { array.as_mut() }.ok_or_else(|| null("array"))?,
            FFI_ArrowArray::empty(),
        );
        let (tables, table) = (Tables::of(tables)?, unsafe { text(table, "table") }?);
        let schema = unsafe { schema.as_ref() }.ok_or_else(|| null("schema"))?;
        if array.is_released() || schema.release().is_none() {
            return Err(Failure::argument("`array` or `schema` was released or moved"));
        }
        match DataType::try_from(schema).map_err(|cause| bad(table, cause))? {
            DataType::Struct(fields) if fields.len() == array.num_children() => {}
            other => {
                return Err(Failure::argument(format!("`array` is no record batch of the schema {other}")));
            }
        }
        let data = unsafe { from_ffi(array, schema) }.and_then(|data| data.validate_full().map(|()| data));
        let rows = StructArray::from(data.map_err(|cause| bad(table, cause))?);
        if rows.null_count() > 0 {
            return Err(Failure::new(DRIFTLINE_ERROR_DATA, format!("{table}: whole rows are null")));
        }
        tables.add_batches(table, vec![rows.into()])
    })
}

/// The same for all batches of a stream, which is read to its end and released now, even if the call fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_tables_add_stream(
    tables: *mut Tables,
    table: *const c_char,
    stream: *mut FFI_ArrowArrayStream,
) -> Status {
    guard(|| {
        let stream = std::mem::replace(
            unsafe { stream.as_mut() }.ok_or_else(|| null("stream"))?,
            FFI_ArrowArrayStream::empty(),
        );
        let (tables, table) = (Tables::of(tables)?, unsafe { text(table, "table") }?);
        let reader = RecordBatchStreamReader::try_new(stream).map_err(Failure::argument)?;
        let schema = reader.schema();
        let mut batches: Vec<_> = reader.collect::<Result<_, _>>().map_err(|cause| bad(table, cause))?;
        if batches.is_empty() {
            batches.push(RecordBatch::new_empty(schema));
        }
        tables.add_batches(table, batches)
    })
}

/// Fills `stream` with a result table, whose fields' metadata hold `unit` and `meaning`. The stream and its
/// arrays are yours to release, and outlive the results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_results_stream(
    results: *const Results,
    table: *const c_char,
    stream: *mut FFI_ArrowArrayStream,
) -> Status {
    guard(|| {
        let (table, stream) = unsafe { (text(table, "table")?, output(stream, "stream")?) };
        let batches = Results::of(results)?.table(table)?;
        let schema = batches[0].schema();
        stream.write(FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(
            batches.into_iter().map(Ok),
            schema,
        ))));
        Ok(())
    })
}
