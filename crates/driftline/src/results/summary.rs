//! The content of `summary.json`.

use std::collections::BTreeMap;

use driftline_io::Table;
use serde::Serialize;

use super::{FORMAT, Results};

/// What was done and found, as `summary.json` has it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    // First, as it marks the file as one that a rerun may replace.
    format: &'static str,
    format_version: u32,
    /// The version of Driftline.
    pub version: &'static str,
    /// The file that was read.
    pub input: String,
    /// What it held: `tpc_digits`, `tpc_clusters` or `tpc_points`.
    pub input_table: &'static str,
    /// Its rows.
    pub input_rows: u64,
    /// Its distinct events, if it has an `event` column.
    pub events: Option<u64>,
    /// The detector's name.
    pub detector: String,
    /// `cpu`, `cuda`, `hip` or `opencl`.
    pub backend: String,
    /// The device's name.
    pub device: String,
    /// Rows of each result table.
    pub counts: BTreeMap<&'static str, u64>,
    /// Everything that can be dropped, skipped or clipped, by name, also where nothing was.
    pub dropped: BTreeMap<&'static str, Dropped>,
    /// What a user should know before trusting the results.
    pub warnings: Vec<String>,
    /// Of the values in all result tables; the same on every back end.
    pub checksum: String,
    /// Opening the device and making its kernels ready.
    pub startup_seconds: f64,
    /// Decoding, checking and packing the rows.
    pub load_seconds: f64,
    /// From the input in pinned memory to the results in host memory.
    pub reconstruct_seconds: f64,
    /// Hashing, encoding and writing the tables, if that was done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_seconds: Option<f64>,
}

/// One way in which data did not reach the results.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Dropped {
    /// How often it happened.
    pub count: u64,
    /// What was counted.
    pub meaning: &'static str,
}

impl Summary {
    pub(super) fn new(results: &Results, tables: &[Table], checksum: String) -> Self {
        let Results { setup, origin, output, .. } = results;
        let tallies = || origin.tallies.iter().chain(&output.tallies);
        let losses = tallies().filter(|tally| tally.warns && tally.count > 0);
        let mut warnings = [setup.fallbacks.as_slice(), &origin.warnings].concat();
        warnings.extend(losses.map(|tally| format!("{} {}", tally.count, tally.meaning)));
        Self {
            format: FORMAT.name,
            format_version: FORMAT.version,
            version: env!("CARGO_PKG_VERSION"),
            input: origin.reader.path().display().to_string(),
            input_table: origin.kind.table(),
            input_rows: origin.rows,
            events: origin.events.as_ref().map(|events| events.len() as u64),
            detector: setup.config.detector_name().to_owned(),
            backend: setup.device.backend().to_string(),
            device: setup.device.name().to_owned(),
            counts: tables.iter().map(|table| (table.name(), table.rows() as u64)).collect(),
            dropped: tallies().map(|t| (t.name, Dropped { count: t.count, meaning: t.meaning })).collect(),
            warnings,
            checksum,
            startup_seconds: results.startup_seconds,
            load_seconds: origin.load_seconds,
            reconstruct_seconds: results.reconstruct_seconds,
            write_seconds: None,
        }
    }
}
