//! Tables through files and back.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, Decimal128Array, DictionaryArray, DurationNanosecondArray, Float32Array, Int8Array, Int32Array,
    Int64Array, RecordBatch, StringArray, UInt16Array, UInt64Array,
};
use driftline_io::{Error, Folder, Format, Reader, Replace, Rows, Table, checksum, clear_unfinished};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::properties::{WriterProperties, WriterVersion};
use tempfile::tempdir;

const FORMAT: Format = Format { name: "driftline-test", version: 3, tables: &["one", "two"] };

/// The columns `id`, whole, and `x`, real.
fn read(path: &Path) -> Result<Vec<(i64, f64)>, Error> {
    let batches = Reader::open(path, &["id", "x"])?.read(&["id", "x"], &|_| {}, |batch| {
        let ids = batch.integers("id", 0..=i64::MAX, "the ids")?;
        Ok(ids.into_iter().zip(batch.reals("x", -1e9..=1e9, "the range")?).collect::<Vec<_>>())
    })?;
    Ok(batches.concat())
}

fn read_csv(text: &str) -> Result<Vec<(i64, f64)>, String> {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.csv");
    fs::write(&path, text).unwrap();
    read(&path).map_err(|error| error.to_string())
}

fn write_parquet(path: &Path, ids: ArrayRef, xs: ArrayRef) {
    let batch = RecordBatch::try_from_iter([("X", xs), ("Id", ids)]).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(100)).build();
    let mut writer =
        ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
}

fn table<'a>(name: &'static str, parts: &[&'a [f32]]) -> Table<'a> {
    let rows = Rows::new(parts.iter().copied());
    let mut table = Table::new(name, rows.count());
    table.row_number("id", "the row");
    table.field(["x", "cm", "a position"], &rows, |&x| x);
    table
}

fn write(target: &Path, tables: &[Table], input: Option<&Path>) -> Result<(), Error> {
    let texts = [("done.txt", FORMAT.name.to_owned())];
    Folder { format: FORMAT, tables, texts: &texts, attachments: &[], inputs: input.as_slice() }
        .write(target, &|_| {})
}

fn listing(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn with_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}

#[test]
fn csv_as_people_save_it() {
    for text in [
        "id,x\n1,2.5\n2,-3\n",
        "\u{feff}ID ,\"X\"\r\n1, \"2.5\"\r\n\r\n , \r\n2.0,-3e0",
        "id\tx\r1\t2,5\r2\t-3\r",
        "sep=;\nThe id and x of run 7\n\nx;note;id;\n2,500;\"a;b\";1;\n-3;;2;\n;;;\n",
        "# made by hand\n# id x\n  1.0e+00   2.5\n# a remark\n 2  -3\n",
        "id|x\n# id and x\n1|2.5\n2|-3\n",
    ] {
        assert_eq!(read_csv(text), Ok(vec![(1, 2.5), (2, -3.0)]), "{text:?}");
    }
    assert_eq!(read_csv("id,x\n9007199254740993,0\n"), Ok(vec![((1 << 53) + 1, 0.0)]));
    assert_eq!(read_csv("id,x\nTrue,1\nFALSE,2\n"), Ok(vec![(1, 1.0), (0, 2.0)]));
    assert_eq!(read_csv("id,x"), Ok(vec![]));
}

#[test]
fn bad_csv_names_line_column_and_cause() {
    for (text, message) in [
        ("title\r\n\r\nid,x\r\n1,2\r\n\r\n2,nan\r\n", "line 6, column `x`: NaN is not a finite number"),
        ("id,x\r1,2\r-1,2\r", "line 3, column `id`: -1 is outside the ids"),
        ("id,x\n1.5,2\n", "line 2, column `id`: 1.5 is not a whole number"),
        ("id,x\n1e17,2\n", "line 2, column `id`: 1e17 is too large"),
        ("id,x\n1,\n", "line 2, column `x`: the value is missing"),
        ("id,x\n#N/A,2\n", "line 2, column `id`: \"#N/A\" is not a number"),
        ("id,x\n1,2\n2\n", "line 3: the line has 1 cell, but the header has 2"),
        ("id,x\n1,2,5\n", "line 2: the line has 3 cells"),
        ("id,x,note\n1,2,\"open\n2,3,shut\"\n", "line 2: a quote is not closed"),
        ("id,x\n1,2\nid,x\n2,3\n", "line 3, column `id`: \"id\" is not a number"),
        ("1,2\nid,x\n2,3\n", "line 1: a row of numbers stands above the header"),
        ("id\tx\n1\t1,234\n", "line 2, column `x`: the comma in \"1,234\" may mark decimals or thousands"),
        ("id;x\n1;0,5\n2;1.234\n", "line 3, column `x`: \"1.234\" has a point"),
        ("id,x,X\n1,2,3\n", "two columns are named `x`"),
        ("id,x\n1,2\n2,true\n", "line 3, column `x`: \"true\" is not a number"),
        ("id,x\ntrue,2\n7,2\n", "line 3, column `id`: \"7\" is neither true nor false"),
        ("id,x\n,2\ntrue,2\n", "line 2, column `id`: the value is missing"),
        ("title\nid;y\n1;2\n", "the column `x` is missing (found: id, y)"),
        ("1,2\n", "no header line"),
        ("\n", "the file is empty"),
        (&format!("id,x\n1,{}\n", "1".repeat(1 << 21)), "line 2: the line is longer than 1 MiB"),
    ] {
        let error = read_csv(text).unwrap_err();
        assert!(error.contains("t.csv") && error.contains(message), "{error}, not {message}");
    }
}

#[test]
fn a_long_csv_keeps_its_order_and_its_first_error() {
    let mut lines: Vec<_> = (0..300_000).map(|id| format!("{id},{}.25\r\n", id % 1000)).collect();
    let rows = with_threads(4, || read_csv(&format!("id,x\r\n{}", lines.concat()))).unwrap();
    assert!(rows.into_iter().eq((0..300_000).map(|id| (id, (id % 1000) as f64 + 0.25))));
    lines[150_000] = "7,inf\r\n".to_owned();
    lines[240_000] = "7\r\n".to_owned();
    for threads in [1, 4] {
        let error = with_threads(threads, || read_csv(&format!("id,x\r\n{}", lines.concat()))).unwrap_err();
        assert!(error.contains("line 150002, column `x`"), "{error}");
    }
}

#[test]
fn parquet_columns_of_any_numeric_type() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let categories = Arc::new(Int64Array::from(vec![2, 1]));
    let columns: [ArrayRef; 6] = [
        Arc::new(Int8Array::from(vec![1, 2])),
        Arc::new(UInt16Array::from(vec![1, 2])),
        Arc::new(UInt64Array::from(vec![1, 2])),
        Arc::new(Float32Array::from(vec![1.0, 2.0])),
        Arc::new(Decimal128Array::from(vec![100, 200]).with_precision_and_scale(5, 2).unwrap()),
        Arc::new(DictionaryArray::<Int32Type>::new(Int32Array::from(vec![1, 0]), categories)),
    ];
    for column in columns {
        write_parquet(&path, column.clone(), column);
        assert_eq!(read(&path).unwrap(), [(1, 1.0), (2, 2.0)]);
    }
}

#[test]
fn bad_parquet_names_row_column_and_cause() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let cases: [(ArrayRef, _); 4] = [
        (
            Arc::new(Int32Array::from_iter((0..1000).map(|id| (id % 400 != 321).then_some(id)))),
            "row 321, column `id`: the value is missing",
        ),
        (
            Arc::new(UInt64Array::from(vec![u64::MAX; 1000])),
            "row 0, column `id`: 18446744073709551615 is 2^63",
        ),
        (Arc::new(StringArray::from(vec!["1"; 1000])), "column `id`: the column holds Utf8"),
        (Arc::new(DurationNanosecondArray::from(vec![1; 1000])), "column `id`: the column holds Duration"),
    ];
    for (ids, message) in cases {
        write_parquet(&path, ids, Arc::new(Float32Array::from(vec![0.0; 1000])));
        let error = with_threads(4, || read(&path)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn levels_that_say_null_outrank_a_page_header_that_counts_none() {
    let folder = tempdir().unwrap();
    let ids: ArrayRef = Arc::new(Int64Array::from(vec![3; 200]));
    let batch =
        RecordBatch::try_from_iter_with_nullable([("id", ids.clone(), true), ("x", ids, false)]).unwrap();
    let properties = WriterProperties::builder().set_writer_version(WriterVersion::PARQUET_2_0).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    let mut bytes = writer.into_inner().unwrap();
    let run_of_ones = bytes.windows(3).position(|run| run == [0x90, 0x03, 1]).unwrap();
    bytes[run_of_ones + 2] = 0;
    let path = folder.path().join("t.parquet");
    fs::write(&path, bytes).unwrap();
    let error = read(&path).unwrap_err().to_string();
    assert!(error.contains("row 0, column `id`: the value is missing"), "{error}");
}

#[test]
fn a_damaged_parquet_file_gives_all_its_rows_or_an_error() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let ids = Arc::new(Int32Array::from_iter_values((0..130).map(|row| row % 7)));
    write_parquet(&path, ids.clone(), ids);
    let intact = fs::read(&path).unwrap();
    let mut errors = 0;
    for (offset, bits) in (0..intact.len()).flat_map(|offset| [(offset, 0x01), (offset, 0xff)]) {
        let mut damaged = intact.clone();
        damaged[offset] ^= bits;
        fs::write(&path, damaged).unwrap();
        match read(&path) {
            Ok(rows) => assert_eq!(rows.len(), 130, "byte {offset}"),
            Err(_) => errors += 1,
        }
    }
    assert!(errors > 100, "{errors}");
}

#[test]
fn written_tables_keep_values_units_and_version() {
    let folder = tempdir().unwrap();
    let values: Vec<_> = (0..1_100_000).map(|row| row as f32 / 4.0).collect();
    write(folder.path(), &[table("one", &[&values[..5], &[], &values[5..]]), table("two", &[])], None)
        .unwrap();
    let one = folder.path().join("one.parquet");
    assert!(read(&one).unwrap().into_iter().eq((0..1_100_000).map(|row| (row, row as f64 / 4.0))));
    assert_eq!(read(&folder.path().join("two.parquet")).unwrap(), []);
    let file = ParquetRecordBatchReaderBuilder::try_new(File::open(one).unwrap()).unwrap();
    assert_eq!(file.schema().metadata()["format_version"], "3");
    assert_eq!(file.schema().field(1).metadata()["unit"], "cm");
    assert_eq!(file.schema().field(1).metadata()["meaning"], "a position");
}

#[test]
fn the_checksum_follows_the_values_alone() {
    let mut values: Vec<_> = (0..50_000).map(|row| row as f32).collect();
    let whole = with_threads(1, || checksum(&[table("one", &[&values])]));
    assert_eq!(with_threads(3, || checksum(&[table("one", &[&values[..9001], &values[9001..]])])), whole);
    values[49_999] = values[49_999].next_up();
    assert_ne!(checksum(&[table("one", &[&values])]), whole);

    let of = |value: Option<f32>| {
        let mut table = Table::new("one", 1);
        table.column(["x", "", ""], move |_| vec![value]);
        checksum(&[table])
    };
    assert_ne!(of(None), of(Some(0.0)));
}

#[test]
fn a_rerun_replaces_its_own_files_and_no_others() {
    let folder = tempdir().unwrap();
    let target = folder.path().join("new/out");
    write(&target, &[table("one", &[&[1.0]]), table("two", &[&[2.0]])], None).unwrap();
    assert_eq!(listing(&folder.path().join("new")), ["out"]);
    fs::write(target.join("notes.txt"), "mine").unwrap();
    write(&target, &[table("one", &[&[3.0]])], None).unwrap();
    assert_eq!(listing(&target), ["done.txt", "notes.txt", "one.parquet"]);

    let refused = |tables: &[Table], input, why| {
        let before = listing(&target);
        let error = write(&target, tables, input).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
        assert_eq!(listing(&target), before);
        assert_eq!(read(&target.join("one.parquet")).unwrap(), [(0, 3.0)]);
    };
    let input = target.join("../out/one.parquet");
    refused(&[table("one", &[])], Some(&input), "is the input");
    let ones = Arc::new(Int8Array::from(vec![1]));
    write_parquet(&target.join("two.parquet"), ones.clone(), ones);
    refused(&[table("one", &[]), table("two", &[])], None, "two.parquet: would be replaced");
    fs::write(target.join("done.txt"), "mine").unwrap();
    refused(&[table("one", &[])], None, "done.txt: would be replaced");
}

#[test]
fn coded_columns_read_back_and_keep_the_checksum_of_their_values() {
    // The width grows from page to page, and there are runs of one value.
    let code = |row: usize| if row % 5000 < 1500 { 3 } else { (row * 40_503 % (2 << (row / 8192))) as u32 };
    let (rows, codes) = (140_003, move |rows: std::ops::Range<usize>| rows.map(code).collect::<Vec<_>>());
    let (mut coded, mut plain) = (Table::new("one", rows), Table::new("one", rows));
    coded.coded(["x", "", ""], codes, |code| code as f32 / 64.0);
    plain.column(["x", "", ""], |rows| rows.map(|row| code(row) as f32 / 64.0).collect());
    let (folder, tables) = (tempdir().unwrap(), &[coded]);
    let content = Folder { format: FORMAT, tables, texts: &[], attachments: &[], inputs: &[] };
    let draft = content.draft(folder.path(), "done.txt", Replace::Files, &|_| {}).unwrap();
    assert_eq!([draft.checksum(), &checksum(tables)], [&checksum(&[plain]); 2]);
    draft.publish("").unwrap();

    let file = File::open(folder.path().join("one.parquet")).unwrap();
    let batches =
        ParquetRecordBatchReaderBuilder::try_new(file).unwrap().with_batch_size(rows).build().unwrap();
    assert!(batches.map(|batch| batch.unwrap()["x"].clone()).eq([tables[0].batches()[0]["x"].clone()]));
}

#[test]
fn unfinished_output_is_cleared_unless_its_writer_lives() {
    let folder = tempdir().unwrap();
    let content = Folder {
        format: FORMAT,
        tables: &[table("one", &[&[1.0]])],
        texts: &[],
        attachments: &[],
        inputs: &[],
    };
    let draft = content.draft(&folder.path().join("out"), "done.txt", Replace::Folder, &|_| {}).unwrap();
    fs::create_dir_all(folder.path().join(".driftline-partial-dead/new")).unwrap();
    clear_unfinished(folder.path()).unwrap();
    draft.publish("").unwrap();
    assert_eq!(listing(folder.path()), ["out"]);
}
