//! Encodes a table as Parquet, on all cores.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, compute_leaves};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use rayon::prelude::*;

use super::Format;
use super::table::{Column, GROUP_ROWS, Table, blocks};
use crate::read::ParquetFile;

const CREATOR: &str = "driftline version ";
const FORMAT_KEY: &str = "format";
const VERSION_KEY: &str = "format_version";
/// Few enough for a piece of a column to stay in cache from building to encoding.
const PIECE_ROWS: usize = 1 << 15;

/// `written` is told of each further number of rows.
pub(super) fn write(
    path: &Path,
    table: &Table,
    format: Format,
    written: &mut dyn FnMut(usize),
) -> Result<(), ParquetError> {
    let about = [(FORMAT_KEY, format.name.to_owned()), (VERSION_KEY, format.version.to_string())]
        .map(|(key, value)| (key.to_owned(), value));
    let pairs = about.clone().map(|(key, value)| KeyValue::new(key, value));
    // Some readers show the file's metadata and others the Arrow schema's.
    let schema = table.schema().as_ref().clone().with_metadata(std::collections::HashMap::from(about));
    let writer = ArrowWriter::try_new(File::create(path)?, schema.into(), Some(properties(table, &pairs)))?;
    let (mut file, encoders) = writer.into_serialized_writer()?;
    // A few row groups at a time keep every core busy and bound the memory.
    for wave in blocks(0..table.rows(), GROUP_ROWS).chunks(rayon::current_num_threads()) {
        let first = file.flushed_row_groups().len();
        let encode_group = |(index, rows): (usize, &Range<usize>)| {
            let columns = encoders.create_column_writers(first + index)?.into_par_iter().zip(&table.columns);
            columns.map(|(encoder, column)| encode(encoder, column, rows.clone())).collect()
        };
        let groups: Vec<Vec<_>> =
            wave.par_iter().enumerate().map(encode_group).collect::<Result<_, ParquetError>>()?;
        for (chunks, rows) in groups.into_iter().zip(wave) {
            let mut group = file.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
            group.close()?;
            written(rows.len());
        }
    }
    file.close().map(drop)
}

/// Whether this program wrote the file, in this format. A copy that another program saved again may
/// keep the metadata, but not the creator.
pub(super) fn is_own(path: &Path, format: Format) -> bool {
    ParquetFile::open(path).is_ok_and(|file| {
        let mut pairs = file.about().key_value_metadata().into_iter().flatten();
        file.about().created_by().is_some_and(|creator| creator.starts_with(CREATOR))
            && pairs.any(|pair| pair.key == FORMAT_KEY && pair.value.as_deref() == Some(format.name))
    })
}

fn properties(table: &Table, about: &[KeyValue]) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_created_by(format!("{CREATOR}{}", env!("CARGO_PKG_VERSION")))
        .set_key_value_metadata(Some(about.to_vec()))
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_dictionary_enabled(false);
    for Column { field, .. } in table.columns.iter().filter(|column| column.field.data_type().is_integer()) {
        properties =
            properties.set_column_encoding(field.name().as_str().into(), Encoding::DELTA_BINARY_PACKED);
    }
    properties.build()
}

fn encode(
    mut encoder: ArrowColumnWriter,
    column: &Column,
    rows: Range<usize>,
) -> Result<ArrowColumnChunk, ParquetError> {
    for piece in blocks(rows, PIECE_ROWS) {
        for leaf in compute_leaves(&column.field, &(column.values)(piece))? {
            encoder.write(&leaf)?;
        }
    }
    encoder.close()
}
