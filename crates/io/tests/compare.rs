//! The first difference between two written tables.

use std::path::{Path, PathBuf};

use driftline_io::{Folder, Format, Mismatch, Table, first_mismatch};

const FORMAT: Format = Format { name: "test", version: 1, tables: &[] };

type Row = (Option<i32>, f32);

fn write(folder: &Path, name: &'static str, second_column: &str, rows: &[Row]) -> PathBuf {
    let mut table = Table::new(name, rows.len());
    table.column(["id", "", ""], |range| rows[range].iter().map(|row| row.0).collect());
    table.column([second_column, "", ""], |range| rows[range].iter().map(|row| row.1).collect());
    let texts = &[("done", FORMAT.name.to_owned())];
    let content = Folder { format: FORMAT, tables: &[table], texts, attachments: &[], inputs: &[] };
    content.write(folder, &|_| {}).unwrap();
    folder.join(format!("{name}.parquet"))
}

#[test]
fn the_earliest_row_is_named_with_both_values() {
    let scratch = tempfile::tempdir().unwrap();
    let mut rows: Vec<Row> = (0..20_000).map(|row| (Some(row), row as f32)).collect();
    rows[1].1 = f32::NAN;
    let one = write(&scratch.path().join("one"), "t", "x", &rows);
    let compare = |column, change: &dyn Fn(&mut Vec<Row>)| {
        let mut rows = rows.clone();
        change(&mut rows);
        first_mismatch([&one, &write(&scratch.path().join("other"), "t", column, &rows)]).unwrap()
    };
    let mismatch = |row, column: Option<&str>, values: [&str; 2]| {
        Some(Mismatch { row, column: column.map(Into::into), values: values.map(Into::into) })
    };
    assert_eq!(compare("x", &|rows| rows[1].1 = -f32::NAN), None);
    assert_eq!(compare("x", &|rows| rows[0].1 = -0.0), mismatch(Some(0), Some("x"), ["0.0", "-0.0"]));
    assert_eq!(compare("x", &|rows| rows[9000].0 = None), mismatch(Some(9000), Some("id"), ["9000", "null"]));
    let twice = |rows: &mut Vec<Row>| (rows[17_001].0, rows[17_000].1) = (None, 17_000_f32.next_up());
    assert_eq!(compare("x", &twice), mismatch(Some(17_000), Some("x"), ["17000.0", "17000.002"]));
    for rows in [0, 8192, 19_999] {
        let expected = mismatch(Some(rows as u64), None, ["20000 rows", &format!("{rows} rows")]);
        assert_eq!(compare("x", &|all| all.truncate(rows)), expected);
    }
    assert_eq!(compare("y", &|_| {}), mismatch(None, Some("x"), ["present", "absent"]));
}

#[test]
fn a_format_of_any_tables_replaces_only_its_own() {
    let scratch = tempfile::tempdir().unwrap();
    let (earlier, foreign) =
        (write(scratch.path(), "earlier", "x", &[]), scratch.path().join("mine.parquet"));
    std::fs::write(&foreign, "mine").unwrap();
    let later = write(scratch.path(), "later", "x", &[]);
    assert_eq!([&earlier, &foreign, &later].map(|file| file.exists()), [false, true, true]);
    assert!(first_mismatch([&later, &foreign]).unwrap_err().to_string().contains("mine.parquet: truncated"));
}
