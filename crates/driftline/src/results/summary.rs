//! The content of `summary.json`.

use std::collections::BTreeMap;

use driftline_io::{Table, checksum};
use driftline_tpc::Tally;
use serde::Serialize;

use super::FORMAT;
use crate::frame::Origin;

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
    pub(super) fn new(origin: &Origin, tallies: &[Tally], tables: &[Table]) -> Self {
        let setup = &origin.setup;
        let tallies = || origin.tallies.iter().chain(tallies);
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
            checksum: checksum(tables),
        }
    }
}
