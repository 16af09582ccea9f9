//! Where two Parquet files first differ.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;

use super::ParquetFile;
use crate::Error;

/// The first difference between two tables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// None if they have other columns.
    pub row: Option<u64>,
    /// None if only one has the row.
    pub column: Option<String>,
    /// What each has there.
    pub values: [String; 2],
}

/// The earliest row that differs, and its first column that does. Numbers are compared by their bits, but all NaNs
/// are equal, since devices make different ones.
pub fn first_mismatch(paths: [&Path; 2]) -> Result<Option<Mismatch>, Error> {
    let files = [ParquetFile::open(paths[0])?, ParquetFile::open(paths[1])?];
    let names = files.each_ref().map(|file| Vec::from_iter(file.names().into_iter().map(|(name, _)| name)));
    if let Some(name) = names.iter().flatten().find(|name| !names.iter().all(|all| all.contains(name))) {
        let values = names.each_ref().map(|all| if all.contains(name) { "present" } else { "absent" }.into());
        return Ok(Some(Mismatch { row: None, column: Some(name.clone()), values }));
    }
    let mut first_row = 0;
    for (one, other) in files[0].whole()?.zip(files[1].whole()?) {
        let (one, other) = (one?, other?);
        if let Some((row, column, values)) = first_in_batches(&one, &other) {
            return Ok(Some(Mismatch { row: Some(first_row + row as u64), column: Some(column), values }));
        }
        first_row += one.num_rows().min(other.num_rows()) as u64;
    }
    let rows = files.each_ref().map(|file| file.about().num_rows());
    let values = rows.map(|rows| format!("{rows} rows"));
    Ok((rows[0] != rows[1]).then_some(Mismatch { row: Some(first_row), column: None, values }))
}

fn first_in_batches(one: &RecordBatch, other: &RecordBatch) -> Option<(usize, String, [String; 2])> {
    let rows = one.num_rows().min(other.num_rows());
    let columns = one.schema_ref().fields().iter().zip(one.columns());
    let mismatches = columns.filter_map(|(field, own)| {
        let pair = [own, other.column_by_name(field.name())?].map(|array| array.slice(0, rows));
        let suspects = if *pair[0] == *pair[1] { 0..0 } else { 0..rows };
        let mut texts = suspects.map(|row| (row, pair.each_ref().map(|array| text(array, row))));
        let (row, values) = texts.find(|(_, [one, other])| one != other)?;
        Some((row, field.name().clone(), values))
    });
    mismatches.min_by_key(|&(row, ..)| row)
}

/// With as many digits as tell a number from its neighbours.
fn text(array: &dyn Array, row: usize) -> String {
    match array.data_type() {
        _ if array.is_null(row) => "null".into(),
        DataType::Boolean => array.as_boolean().value(row).to_string(),
        DataType::Int32 => array.as_primitive::<Int32Type>().value(row).to_string(),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).to_string(),
        DataType::Float32 => format!("{:?}", array.as_primitive::<Float32Type>().value(row)),
        DataType::Float64 => format!("{:?}", array.as_primitive::<Float64Type>().value(row)),
        _ => format!("{:?}", array.slice(row, 1)).split_whitespace().collect(),
    }
}
