//! Parquet files, one row group at a time.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::File;
use std::iter;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, FieldRef, Fields, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::FileMetaData;

use super::{BATCH_ROWS, Batch, Failure, Flaw, Selected, dictionary, jagged};
use crate::{Error, Progress};

pub(crate) struct ParquetFile {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
}

impl ParquetFile {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(|cause| Error::new(path, cause))?;
        if path.is_dir() {
            return Err(Error::new(path, "is a folder; a table must be one file"));
        }
        // Without the writer's Arrow types, a categorical column comes as plain numbers.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let damaged = |cause| Error::new(path, format!("truncated, corrupt or not Parquet ({cause})"));
        let metadata = guarded(|| ArrowReaderMetadata::load(&file, options)).map_err(damaged)?;
        let parquet = metadata.metadata();
        let rows: i128 = parquet.row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
        if rows != i128::from(parquet.file_metadata().num_rows()) {
            return Err(damaged("its row counts disagree".to_owned()));
        }
        let mut chunks = parquet.row_groups().iter().flat_map(|group| group.columns());
        if chunks.any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO)) {
            return Err(Error::new(
                path,
                "Brotli and LZO cannot be read; use Zstandard, Snappy, gzip or LZ4",
            ));
        }
        let metadata = unless_panic(|| with_durations(&metadata)).unwrap_or(metadata);
        Ok(Self { path: path.to_owned(), metadata })
    }

    pub(crate) fn about(&self) -> &FileMetaData {
        self.metadata.metadata().file_metadata()
    }

    pub(super) fn names(&self) -> Vec<(String, bool)> {
        let fields = self.metadata.schema().fields().iter();
        fields.map(|field| (field.name().clone(), jagged::is_list(field.data_type()))).collect()
    }

    pub(super) fn groups(&self, progress: Progress) -> impl Iterator<Item = usize> + Send {
        let groups = self.metadata.metadata().num_row_groups();
        (0..groups).inspect(move |&group| progress(group as f32 / groups as f32))
    }

    /// What `pack` makes of each batch of a row group, and its rows, if the fast decoder can read it.
    pub(super) fn pack_quickly<T>(
        &self,
        group: usize,
        columns: &[Selected],
        pack: impl Fn(&Batch) -> Option<T>,
    ) -> Option<(Vec<T>, u64)> {
        let (group, fields) = (self.metadata.metadata().row_group(group), self.metadata.schema().fields());
        let (file, all_rows) = (File::open(&self.path).ok()?, usize::try_from(group.num_rows()).ok()?);
        let schema = self.metadata.parquet_schema();
        let open = |&(name, position): &Selected| {
            let leaf =
                (0..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == position)?;
            Some((name, dictionary::open(&file, group.column(leaf), fields[position].data_type(), all_rows)?))
        };
        let mut decoders: Vec<_> = unless_panic(|| columns.iter().map(open).collect())?;
        let packed = (0..all_rows).step_by(BATCH_ROWS).map(|start| {
            let rows = BATCH_ROWS.min(all_rows - start);
            let columns = decoders.iter_mut().map(|(name, decoder)| Some((*name, decoder.take(rows)?)));
            pack(&Batch::new(rows, unless_panic(|| columns.collect())?))
        });
        let packed = packed.collect::<Option<_>>()?;
        unless_panic(|| {
            decoders.iter_mut().all(|(_, decoder)| decoder.is_done()).then_some((packed, all_rows as u64))
        })
    }

    /// The batches of one row group, each with its first row. The caller stops at the first failure.
    pub(super) fn batches(
        &self,
        group: usize,
        columns: &[Selected],
    ) -> impl Iterator<Item = Result<(u64, Batch), Failure>> {
        let earlier = self.metadata.metadata().row_groups()[..group].iter();
        let mut first: u64 = earlier.map(|group| group.num_rows() as u64).sum();
        let mut left = self.metadata.metadata().row_group(group).num_rows();
        let mut reader = guarded(|| self.reader(group, columns));
        let mut next = move || {
            let reader = reader.as_mut().map_err(|cause| cause.clone())?;
            let batch = guarded(|| reader.next().transpose())?;
            left = left.saturating_sub(batch.as_ref().map_or(0, |batch| batch.num_rows() as i64));
            if left < 0 || (batch.is_none() && left > 0) {
                return Err("a row group's length is not what the footer says".to_owned());
            }
            let Some(batch) = batch else { return Ok(None) };
            first += batch.num_rows() as u64;
            Ok(Some((first - batch.num_rows() as u64, by_name(&batch, columns)?)))
        };
        iter::from_fn(move || next().transpose()).map(|batch| {
            batch.map_err(|cause| {
                let cause = format!("the file is corrupt from about here ({cause})");
                Flaw { row: 0, column: None, cause }.into()
            })
        })
    }

    /// All columns, in batches of one length but for the last. The caller stops at the first error.
    pub(super) fn whole(&self) -> Result<impl Iterator<Item = Result<RecordBatch, Error>>, Error> {
        let corrupt = |cause| Error::new(&self.path, format!("the file is corrupt ({cause})"));
        let open = || {
            ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(&self.path)?, self.metadata.clone())
                .with_batch_size(BATCH_ROWS)
                .build()
        };
        let mut reader = guarded(open).map_err(corrupt)?;
        Ok(iter::from_fn(move || guarded(|| reader.next().transpose()).map_err(corrupt).transpose()))
    }

    fn reader(&self, group: usize, columns: &[Selected]) -> Result<ParquetRecordBatchReader, ParquetError> {
        let positions = columns.iter().map(|&(_, position)| position);
        // Clones of one `File` share a cursor, so each thread opens its own.
        ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(&self.path)?, self.metadata.clone())
            .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), positions))
            .with_row_groups(vec![group])
            .with_batch_size(BATCH_ROWS)
            .build()
    }
}

/// Gives durations their type back, if there are any. Only the writer's Arrow types tell them from integers, as which
/// their nanoseconds would pass for µs or time bins.
fn with_durations(plain: &ArrowReaderMetadata) -> Option<ArrowReaderMetadata> {
    let typed = |options| ArrowReaderMetadata::try_new(plain.metadata().clone(), options).ok();
    let written = typed(ArrowReaderOptions::new())?;
    let is_duration = |field: &FieldRef| match field.data_type() {
        DataType::List(item) | DataType::LargeList(item) => matches!(item.data_type(), DataType::Duration(_)),
        other => matches!(other, DataType::Duration(_)),
    };
    written.schema().fields().iter().find(|field| is_duration(field))?;
    let pairs = written.schema().fields().iter().zip(plain.schema().fields());
    let fields = pairs.map(|(written, plain)| if is_duration(written) { written } else { plain }.clone());
    typed(ArrowReaderOptions::new().with_schema(Schema::new(Fields::from_iter(fields)).into()))
}

/// The decoder gives each column once, in the file's order.
fn by_name(batch: &RecordBatch, columns: &[Selected]) -> Result<Batch, String> {
    let positions: BTreeSet<_> = columns.iter().map(|&(_, position)| position).collect();
    if positions.len() != batch.num_columns() {
        return Err("a column has no data".to_owned());
    }
    let find =
        |&(name, position): &Selected| (name, batch.column(positions.range(..position).count()).clone());
    Ok(Batch::new(batch.num_rows(), columns.iter().map(find).collect()))
}

/// The decoder panics on some corrupt files.
fn guarded<T, E: Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(outcome) => outcome.map_err(|cause| cause.to_string()),
        Err(_) => Err("the decoder met impossible values".to_owned()),
    }
}

fn unless_panic<T>(decode: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(decode)).ok()?
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Float64Array, Int32Array, UInt8Array};
    use parquet::arrow::ArrowWriter;
    use parquet::file::properties::{WriterProperties, WriterVersion};

    use super::*;

    /// What the fast decoder makes of a column that the library wrote.
    fn quickly(column: ArrayRef, nullable: bool, properties: WriterProperties) -> Option<Vec<f64>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let batch = RecordBatch::try_from_iter_with_nullable([("x", column, nullable)]).unwrap();
        let mut writer = ArrowWriter::try_new(file.as_file(), batch.schema(), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
        let reals = |batch: &Batch| batch.reals("x", f64::MIN..=f64::MAX, "").ok();
        Some(ParquetFile::open(file.path()).unwrap().pack_quickly(0, &[("x", 0)], reals)?.0.concat())
    }

    #[test]
    fn the_fast_decoder_reads_runs_of_every_width() {
        for bits in 0..=16 {
            // Stretches of one value, between stretches of scattered ones.
            let value = |row: u32| if row % 9001 < 1003 { 0 } else { row.wrapping_mul(40_503) % (1 << bits) };
            let values: Vec<_> = (0..70_003).map(|row| value(row) as i32 - 5).collect();
            let version = if bits % 3 == 0 { WriterVersion::PARQUET_2_0 } else { WriterVersion::PARQUET_1_0 };
            let properties =
                WriterProperties::builder().set_writer_version(version).set_write_batch_size(1001);
            let found =
                quickly(Arc::new(Int32Array::from(values.clone())), bits % 2 == 0, properties.build());
            assert!(found == Some(values.into_iter().map(f64::from).collect()), "{bits} bits");
        }
    }

    #[test]
    fn the_fast_decoder_goes_on_past_a_full_dictionary_and_gives_up_at_a_null() {
        let values: Vec<_> = (0..30_000).map(|row| f64::from(row) / 3.0).collect();
        let small = WriterProperties::builder().set_dictionary_page_size_limit(20_000).build();
        assert!(quickly(Arc::new(Float64Array::from(values.clone())), true, small) == Some(values));
        let with_null = UInt8Array::from_iter((0..100).map(|row| (row != 99).then_some(row)));
        assert_eq!(quickly(Arc::new(with_null), true, WriterProperties::default()), None);
    }
}
