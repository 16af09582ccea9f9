//! Seeded damage to tables: an error that names the file, or rows.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use arrow_array::types::{Float32Type, Int32Type};
use arrow_array::{ArrayRef, Float32Array, Int64Array, ListArray, RecordBatch};
use driftline_io::Reader;
use driftline_stress::{Counting, Fuzz, times};
use flate2::write::GzEncoder;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};
use tempfile::tempdir;

/// A damaged count must not decide how much is allocated.
#[global_allocator]
static ALLOCATOR: Counting = Counting::up_to(1 << 30);

const ROWS: i32 = 300;

fn read(path: &Path, bytes: &[u8]) -> Option<Vec<(i64, f64)>> {
    fs::write(path, bytes).unwrap();
    let batches = Reader::open(path, &["id", "x"]).and_then(|reader| {
        reader.read(&["id", "x"], &|_| {}, |batch| {
            let ids = batch.integers("id", i64::MIN..=i64::MAX, "the ids")?;
            Ok(Vec::from_iter(ids.into_iter().zip(batch.reals("x", f64::MIN..=f64::MAX, "the range")?)))
        })
    });
    let named = |error: &_| assert!(format!("{error}").starts_with(path.to_str().unwrap()), "{error}");
    Some(batches.inspect_err(named).ok()?.concat())
}

/// Runs of one value and scattered ones, as the fast decoder has a path for each.
fn rows() -> impl Iterator<Item = (i32, f32)> {
    (0..ROWS).map(|row| (if row % 100 < 40 { 3 } else { row * 7 % 23 }, (row % 11) as f32 / 4.0))
}

fn sound_rows() -> Option<Vec<(i64, f64)>> {
    Some(rows().map(|(id, x)| (id.into(), x.into())).collect())
}

fn parquet(form: usize) -> Vec<u8> {
    let (ids, xs): (ArrayRef, ArrayRef) = match form {
        JAGGED => {
            let rows = Vec::from_iter(rows());
            let ids = rows.chunks(2).map(|list| Some(list.iter().map(|row| Some(row.0))));
            let xs = rows.chunks(2).map(|list| Some(list.iter().map(|row| Some(row.1))));
            (
                Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(ids)),
                Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(xs)),
            )
        }
        _ => (
            Arc::new(Int64Array::from_iter_values(rows().map(|row| row.0.into()))),
            Arc::new(Float32Array::from_iter_values(rows().map(|row| row.1))),
        ),
    };
    let batch = RecordBatch::try_from_iter_with_nullable([("id", ids, true), ("x", xs, false)]).unwrap();
    let usual = WriterProperties::builder().set_max_row_group_row_count(Some(200));
    let properties = match form {
        1 => usual.set_writer_version(WriterVersion::PARQUET_2_0),
        2 => usual.set_compression(Compression::SNAPPY),
        3 => usual.set_compression(Compression::ZSTD(Default::default())),
        4 => usual.set_writer_version(WriterVersion::PARQUET_2_0).set_dictionary_enabled(false),
        _ => usual,
    };
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

const JAGGED: usize = 5;

/// None if the library fails.
fn read_by_library(bytes: Vec<u8>) -> Option<Vec<(i64, f64)>> {
    let read = || {
        let batches =
            ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(bytes)).ok()?.build().ok()?;
        let mut rows = Vec::new();
        for batch in batches {
            let batch = batch.ok()?;
            let ids = batch["id"].as_any().downcast_ref::<Int64Array>()?.values().iter().copied();
            let xs = batch["x"].as_any().downcast_ref::<Float32Array>()?.values().iter();
            rows.extend(ids.zip(xs.map(|&x| f64::from(x))));
        }
        Some(rows)
    };
    std::panic::catch_unwind(read).ok()?
}

#[test]
fn damaged_parquet_is_refused_or_read_as_the_library_reads_it() {
    let (folder, mut fuzz) = (tempdir().unwrap(), Fuzz::new(1));
    let path = &folder.path().join("t.parquet");
    for form in 0..=JAGGED {
        let (sound, mut refused) = (parquet(form), 0);
        assert_eq!(read(path, &sound), sound_rows());
        for round in 0..times(500) {
            let damaged = fuzz.damaged(&sound);
            let Some(rows) = read(path, &damaged) else {
                refused += 1;
                continue;
            };
            if form != JAGGED {
                assert_eq!(rows.len(), ROWS as usize, "form {form}, round {round}");
                assert!(
                    read_by_library(damaged).is_none_or(|other| other == rows),
                    "form {form}, round {round}"
                );
            }
        }
        assert!((times(100)..times(500)).contains(&refused), "form {form}: {refused}");
    }
}

#[test]
fn damaged_csv_is_refused_or_read() {
    const SIGNS: &[u8] = b"\n\r\",;|\t #.-+eE0";
    let (folder, mut fuzz) = (tempdir().unwrap(), Fuzz::new(2));
    let text = |head: &str, line: &dyn Fn((i32, f32)) -> String| {
        String::from_iter([head.into()].into_iter().chain(rows().map(line)))
    };
    let forms = [
        text("id,x\n", &|(id, x)| format!("{id},{x}\n")),
        text("\u{feff}Run 7\r\n\r\nID;\"X\";\r\n", &|(id, x)| format!("{id};\"{x}\";\r\n").replace('.', ",")),
        text("# id x\r", &|(id, x)| format!("  {id}   {x:e}\r")),
    ];
    for (sound, name) in forms.iter().flat_map(|form| [(form, "t.csv"), (form, "t.csv.gz")]) {
        let (path, is_packed, mut refused) = (&folder.path().join(name), name.ends_with("gz"), 0);
        let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(sound.as_bytes()).unwrap();
        let sound = if is_packed { packer.finish().unwrap() } else { sound.clone().into_bytes() };
        assert_eq!(read(path, &sound), sound_rows());
        for round in 0..times(200) {
            let mut damaged = if round % 2 == 0 { fuzz.damaged(&sound) } else { sound.clone() };
            for _ in 0..fuzz.below(4) {
                let at = fuzz.below(damaged.len().min([30, usize::MAX][round / 2 % 2]));
                damaged[at] = SIGNS[fuzz.below(SIGNS.len())];
            }
            let rows = read(path, &damaged);
            // Only gzip has a checksum.
            assert!(!is_packed || rows.is_none() || rows == sound_rows(), "round {round}");
            refused += usize::from(rows.is_none());
        }
        assert!((times(50)..times(200)).contains(&refused), "{name}: {refused}");
    }
}
