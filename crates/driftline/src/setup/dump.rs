//! The stages' buffers as a folder of tables, with a column for each number in an element.

use std::path::Path;

use driftline_io::{Folder, Format, Table};
use driftline_runtime::{Field, Number, Recorded, RecordedBuffer};
use serde::Serialize;

use crate::Error;

pub(crate) const INDEX_FILE: &str = "dump.json";
pub(crate) const FORMAT: Format = Format { name: "driftline-dump", version: 1, tables: &[] };

#[derive(Serialize)]
struct Index<'a> {
    // First, as it marks the file as one that another dump may replace.
    format: &'static str,
    format_version: u32,
    version: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
struct Part<'a> {
    table: &'a str,
    rows: u64,
}

pub(super) fn write(folder: &Path, recorded: &Recorded) -> Result<(), Error> {
    let index = Index {
        format: FORMAT.name,
        format_version: FORMAT.version,
        version: env!("CARGO_PKG_VERSION"),
        parts: recorded.parts.iter().map(|&(table, rows)| Part { table, rows }).collect(),
    };
    let (tables, texts) =
        (&Vec::from_iter(recorded.buffers.iter().map(table)), &[(INDEX_FILE, crate::to_json(&index))]);
    Ok(Folder { format: FORMAT, tables, texts, attachments: &[], inputs: &[] }.write(folder, &|_| {})?)
}

fn table(buffer: &RecordedBuffer) -> Table<'_> {
    let mut table = Table::new(buffer.name, buffer.bytes.len() / buffer.element_bytes);
    for Field { name, bytes, number } in &buffer.fields {
        let about = [if name.is_empty() { "value" } else { name }, "", ""];
        let bits = move |row: usize| {
            let own = &buffer.bytes[row * buffer.element_bytes..][bytes.clone()];
            own.iter().rfold(0, |bits, &byte| bits << 8 | i64::from(byte))
        };
        let spare = 64 - 8 * bytes.len();
        match number {
            Number::Float => {
                table.column(about, move |rows| rows.map(|row| f32::from_bits(bits(row) as u32)).collect())
            }
            Number::Signed => {
                table.column(about, move |rows| rows.map(|row| bits(row) << spare >> spare).collect())
            }
            Number::Unsigned => table.column(about, move |rows| rows.map(bits).collect()),
        }
    }
    table
}
