//! The content of `summary.json`.

use std::collections::BTreeMap;

use driftline_io::Table;
use driftline_runtime::Tally;
use serde::Serialize;

use super::{Compression, Results};
use crate::Step;
use crate::stored::FORMAT;

/// What was done and found, as `summary.json` has it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    // First, as it marks the file as one that a rerun may replace.
    pub(super) format: &'static str,
    pub(super) format_version: u32,
    /// The version of Driftline.
    pub version: &'static str,
    /// The file of the first table that was read.
    pub input: String,
    /// What it held, such as `tpc_digits` or `its_hits`.
    pub input_table: &'static str,
    /// Its rows.
    pub input_rows: u64,
    /// Rows of each table that was read.
    pub inputs: BTreeMap<&'static str, u64>,
    /// The distinct events, if the tables have an `event` column.
    pub events: Option<u64>,
    /// The detector's name.
    pub detector: String,
    /// `cpu`, `cuda`, `hip` or `opencl`.
    pub backend: String,
    /// The device's name.
    pub device: String,
    /// The back end of each step that was done.
    pub ran_on: BTreeMap<String, String>,
    /// Rows of each result table.
    pub counts: BTreeMap<&'static str, u64>,
    /// Everything that can be dropped, skipped or clipped, by name, also where nothing was.
    pub dropped: BTreeMap<&'static str, Dropped>,
    /// What a user should know before trusting the results.
    pub warnings: Vec<String>,
    /// Of the values in all result tables; the same on every back end.
    pub checksum: String,
    /// Only after the step `compress`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression: Option<Compression>,
    /// Opening the device and making its kernels ready.
    pub startup_seconds: f64,
    /// Decoding, checking and packing the rows.
    pub load_seconds: f64,
    /// From the input in pinned memory to the results in host memory.
    pub reconstruct_seconds: f64,
    /// The same by stage. On a GPU, the TPC and the silicon tracker run side by side.
    pub stage_seconds: BTreeMap<&'static str, f64>,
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

impl Dropped {
    /// Those of one name add up, as when a compressed file is compressed again.
    pub(crate) fn by_name<'a>(tallies: impl Iterator<Item = &'a Tally>) -> BTreeMap<&'static str, Self> {
        let mut all = BTreeMap::new();
        for &Tally { name, count, meaning, .. } in tallies {
            all.entry(name).or_insert(Self { count: 0, meaning }).count += count;
        }
        all
    }
}

impl Summary {
    pub(super) fn new(results: &Results, tables: &[Table], checksum: String) -> Self {
        let Results { setup, origin, outcome, .. } = results;
        let first = results.inputs().next().expect("each plan reads a table");
        let tallies = || results.inputs().flat_map(|table| &table.tallies).chain(&outcome.tallies);
        let losses = tallies().filter(|tally| tally.warns && tally.count > 0);
        let mut warnings = [setup.fallbacks.as_slice(), &origin.warnings, &outcome.warnings].concat();
        warnings.extend(losses.map(|tally| format!("{} {}", tally.count, tally.meaning)));
        warnings.extend(super::doubts::of(results));
        if outcome.compressed.is_some() && first.ids.is_some() {
            warnings.push("a compressed file keeps neither the cluster_id nor the order of its input".into());
        }
        Self {
            format: FORMAT.name,
            format_version: FORMAT.version,
            version: env!("CARGO_PKG_VERSION"),
            input: first.source.path().display().to_string(),
            input_table: first.source.kind.table(),
            input_rows: first.rows(),
            inputs: results.inputs().map(|table| (table.source.kind.table(), table.rows())).collect(),
            events: origin.events.as_ref().map(|events| events.len() as u64),
            detector: setup.config.detector_name().to_owned(),
            backend: setup.device.backend().to_string(),
            device: setup.device.name().to_owned(),
            ran_on: (Step::ALL.into_iter().filter(|&step| results.plan.has(step)))
                .map(|step| (step.to_string(), setup.device_for(step).backend().to_string()))
                .collect(),
            counts: tables.iter().map(|table| (table.name(), table.rows() as u64)).collect(),
            dropped: Dropped::by_name(tallies()),
            warnings,
            checksum,
            compression: outcome.compressed.as_ref().map(Compression::new),
            startup_seconds: results.startup_seconds,
            load_seconds: origin.load_seconds,
            reconstruct_seconds: results.reconstruct_seconds,
            stage_seconds: outcome.stage_seconds.clone(),
            write_seconds: None,
        }
    }
}
