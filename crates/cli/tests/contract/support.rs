//! Runs the command in a scratch folder.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output};

use driftline_io::{Batch, Reader};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;
use tempfile::TempDir;

pub const DIGIT_COLUMNS: [&str; 6] = ["event", "sector", "row", "pad", "time", "adc"];

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a few triggered collisions in `frame`.
    pub fn with_frame(flags: &str) -> Self {
        let scratch = Self::new();
        scratch.succeed(&format!("simulate -o frame --detector star --collisions 3 {flags}"));
        scratch
    }

    /// With a few collisions in all of ALICE's barrel in `frame`.
    pub fn with_barrel(flags: &str) -> Self {
        let scratch = Self::new();
        scratch.succeed(&format!("simulate -o frame --collisions 10 {flags}"));
        scratch
    }

    pub fn copy(&self, from: &str, to: &str) {
        self.write(to, fs::read(self.path(from)).unwrap());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn listing(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_driftline"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env("DRIFTLINE_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/kernels"));
        command
    }

    /// What the command prints.
    pub fn succeed(&self, arguments: &str) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        assert!(status.success(), "{arguments}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    /// The summary of a run into `out`.
    pub fn run(&self, arguments: &str) -> Value {
        self.succeed(&format!("run -o out {arguments}"));
        self.json("out/summary.json")
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    /// Checks for exit status 1, one line that holds `message`, and no new file.
    pub fn fail(&self, arguments: &str, message: &str) {
        let before = self.listing("");
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert_eq!(status.code(), Some(1), "{arguments}: {stderr}");
        assert!(stderr.contains(message), "{arguments}: {stderr}");
        assert_eq!((stderr.lines().count(), stdout.len()), (1, 0), "{arguments}: {stderr}");
        assert_eq!(self.listing(""), before);
    }

    pub fn has_column(&self, file: &str, column: &str) -> bool {
        Reader::open(&self.path(file), &[]).unwrap().has(column)
    }

    pub fn column(&self, file: &str, column: &'static str) -> Vec<f64> {
        let reader = Reader::open(&self.path(file), &["hit_id", "track_id"]).unwrap();
        reader
            .read(&[column], &|_| {}, |batch| batch.reals(column, f64::MIN..=f64::MAX, ""))
            .unwrap()
            .concat()
    }

    pub fn rows(&self, file: &str, columns: &[&'static str]) -> Vec<Vec<f64>> {
        let columns: Vec<_> = columns.iter().map(|column| self.column(file, column)).collect();
        (0..columns[0].len()).map(|row| columns.iter().map(|column| column[row]).collect()).collect()
    }

    /// The same for a Parquet file with nulls.
    pub fn nullable_rows(&self, file: &str, columns: &[&'static str]) -> Vec<Vec<Option<f64>>> {
        let reader = Reader::open(&self.path(file), &[]).unwrap();
        let rows = |batch: &Batch| {
            let columns =
                columns.iter().map(|column| batch.nullable(column)).collect::<Result<Vec<_>, _>>()?;
            Ok((0..batch.rows())
                .map(|row| columns.iter().map(|column| column[row]).collect())
                .collect::<Vec<_>>())
        };
        reader.read(columns, &|_| {}, rows).unwrap().concat()
    }
}

/// Says so if there is none.
pub fn has_opencl() -> bool {
    let found = driftline::devices().iter().any(|device| device.backend == "opencl" && device.available);
    if !found {
        driftline_runtime::testing::skip("opencl", "no device");
    }
    found
}

pub fn backends() -> impl Iterator<Item = &'static str> {
    ["cpu"].into_iter().chain(has_opencl().then_some("opencl"))
}

pub fn csv(columns: &[&str], rows: &[Vec<f64>]) -> String {
    let line = |row: &Vec<f64>| row.iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n";
    columns.join(",") + "\n" + &rows.iter().map(line).collect::<String>()
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

pub fn count(summary: &Value, table: &str) -> u64 {
    summary["counts"][table].as_u64().unwrap()
}

pub fn dropped(summary: &Value, name: &str) -> u64 {
    summary["dropped"][name]["count"].as_u64().unwrap_or_else(|| panic!("no {name} in {summary}"))
}

pub fn warns(summary: &Value, text: &str) -> bool {
    summary["warnings"].as_array().unwrap().iter().any(|warning| warning.as_str().unwrap().contains(text))
}
