//! Encodes a table as Parquet, on all cores.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::BufWriter;
use std::ops::Range;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::{panic, thread};

use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, compute_leaves};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, ColumnPath};
use rayon::prelude::*;

use super::Format;
use super::checksum::{BLOCK_ROWS, BlockHash, Digest};
use super::coded::CodedChunk;
use super::table::{Column, Table, blocks};
use crate::read::ParquetFile;

const CREATOR: &str = "driftline version ";
const FORMAT_KEY: &str = "format";
const VERSION_KEY: &str = "format_version";
/// Values in a row group: a job of some milliseconds, so that all cores finish together.
const GROUP_VALUES: usize = 1 << 22;
/// Few system calls, from a buffer that stays in cache.
const BUFFER_BYTES: usize = 1 << 18;

/// One column of one row group, encoded.
enum Chunk {
    General(ArrowColumnChunk),
    Coded(Bytes, ColumnCloseResult),
}

struct Group {
    chunks: Vec<Chunk>,
    digests: Vec<Digest>,
}

/// Returns the digests of the table's blocks. `encoded` is told of each further number of rows.
pub(super) fn write(
    path: &Path,
    table: &Table,
    format: Format,
    encoded: &(dyn Fn(usize) + Sync),
) -> Result<Vec<Digest>, ParquetError> {
    let about = [(FORMAT_KEY, format.name.to_owned()), (VERSION_KEY, format.version.to_string())]
        .map(|(key, value)| (key.to_owned(), value));
    let pairs = about.clone().map(|(key, value)| KeyValue::new(key, value));
    // Some readers show the file's metadata and others the Arrow schema's.
    let schema = table.schema().as_ref().clone().with_metadata(HashMap::from(about));
    let sink = BufWriter::with_capacity(BUFFER_BYTES, File::create(path)?);
    let writer = ArrowWriter::try_new(sink, schema.into(), Some(properties(table, &pairs)))?;
    let (file, encoders) = writer.into_serialized_writer()?;
    let columns = file.schema_descr().columns().to_vec();
    let group_rows = (GROUP_VALUES / columns.len().max(1)).next_multiple_of(BLOCK_ROWS);
    // A slow disk holds the encoders back, which bounds the memory.
    let (sender, groups) = mpsc::sync_channel(rayon::current_num_threads());
    thread::scope(|scope| {
        let appender = scope.spawn(|| append(file, groups));
        let jobs = blocks(0..table.rows(), group_rows).into_iter().enumerate().par_bridge();
        // Sending fails only if the appender has failed, and that has the cause.
        jobs.try_for_each_with(sender, |sender, (index, rows)| {
            let encoders = encoders.create_column_writers(index);
            let group = encoders.and_then(|encoders| encode(table, rows.clone(), encoders, &columns));
            encoded(rows.len());
            sender.send((index, group)).ok()
        });
        appender.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

/// Writes the groups in order, as they arrive.
fn append(
    mut file: SerializedFileWriter<BufWriter<File>>,
    groups: Receiver<(usize, Result<Group, ParquetError>)>,
) -> Result<Vec<Digest>, ParquetError> {
    let (mut early, mut digests) = (BTreeMap::new(), Vec::new());
    for (index, group) in groups {
        early.insert(index, group?);
        while let Some(group) = early.remove(&file.flushed_row_groups().len()) {
            let mut writer = file.next_row_group()?;
            for chunk in group.chunks {
                match chunk {
                    Chunk::General(chunk) => chunk.append_to_row_group(&mut writer)?,
                    Chunk::Coded(bytes, entry) => writer.append_column(&bytes, entry)?,
                }
            }
            writer.close()?;
            digests.extend(group.digests);
        }
    }
    file.into_inner()?.into_inner().map_err(|cause| cause.into_error())?;
    Ok(digests)
}

/// Each block of rows is fetched from memory once, and is hashed and encoded while it is in cache.
fn encode(
    table: &Table,
    rows: Range<usize>,
    encoders: Vec<ArrowColumnWriter>,
    columns: &[ColumnDescPtr],
) -> Result<Group, ParquetError> {
    let mut encoders: Vec<_> = encoders.into_iter().map(|general| (general, CodedChunk::new())).collect();
    let mut digests = Vec::new();
    for block in blocks(rows, BLOCK_ROWS) {
        let mut hash = BlockHash::default();
        for (column, (general, coded)) in table.columns.iter().zip(&mut encoders) {
            if let Some(coding) = &column.coding {
                let codes = (coding.codes)(block.clone());
                hash.add(column, &(coding.values)(&codes));
                coded.push(&codes);
            } else {
                let values = (column.values)(block.clone());
                hash.add(column, &values);
                compute_leaves(&column.field, &values)?.iter().try_for_each(|leaf| general.write(leaf))?;
            }
        }
        digests.push(hash.digest());
    }
    let chunks = encoders.into_iter().enumerate().map(|(index, (general, coded))| {
        let Some(coding) = &table.columns[index].coding else { return general.close().map(Chunk::General) };
        coded.finish(coding, columns[index].clone()).map(|(bytes, entry)| Chunk::Coded(bytes, entry))
    });
    Ok(Group { chunks: chunks.collect::<Result<_, _>>()?, digests })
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

/// Integers are stored as differences and 32-bit floats as they are. A codec pays only for 64-bit
/// floats, most of whose bytes repeat.
fn properties(table: &Table, about: &[KeyValue]) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_created_by(format!("{CREATOR}{}", env!("CARGO_PKG_VERSION")))
        .set_key_value_metadata(Some(about.to_vec()))
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_write_batch_size(BLOCK_ROWS)
        .set_dictionary_enabled(false);
    for Column { field, .. } in &table.columns {
        let column = ColumnPath::from(field.name().as_str());
        if field.data_type().is_integer() {
            properties = properties
                .set_column_encoding(column.clone(), Encoding::DELTA_BINARY_PACKED)
                .set_column_statistics_enabled(column, EnabledStatistics::Chunk);
        } else if field.data_type().primitive_width() == Some(size_of::<f64>()) {
            properties = properties
                .set_column_encoding(column.clone(), Encoding::BYTE_STREAM_SPLIT)
                .set_column_compression(column, Compression::ZSTD(ZstdLevel::default()));
        }
    }
    properties.build()
}
