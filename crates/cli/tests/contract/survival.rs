//! Faults of the input and of the machine end in a result or a named refusal, and harm no earlier result.

mod extremes;
mod forms;
#[cfg(unix)]
mod mishaps;
mod outputs;
mod repeats;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Scratch, backends};

const ALICE: &str = "--detector alice";
const DIGITS: Table = ("tpc_digits", &["sector", "row", "pad", "time", "adc"]);
const POINTS: Table = ("tpc_points", &["x", "y", "z"]);
const CLUSTERS: Table =
    ("tpc_clusters", &["sector", "row", "pad", "time", "sigma_pad", "sigma_time", "q_max", "q_tot"]);
const HITS: Table = ("its_hits", &["x", "y", "z", "layer", "rof"]);
const TRACKLETS: Table = ("trd_tracklets", &["sector", "layer", "time", "x", "y", "z", "slope"]);

/// Its name and columns.
type Table = (&'static str, &'static [&'static str]);

/// Everything under a folder; a folder has no bytes.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            all.extend(contents(&path));
        }
        all.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    all
}

impl Scratch {
    /// With three collisions in ALICE's barrel: points, hits and tracklets in `frame`, and clusters in `found`.
    fn with_hits() -> Self {
        let scratch = Self::new();
        scratch.succeed("simulate -o frame --collisions 3 --points");
        scratch.succeed("simulate -o digits --collisions 3");
        scratch.succeed("run digits -o found --steps clusters");
        scratch
    }

    fn table(&self, (name, columns): Table) -> Vec<Vec<f64>> {
        let folder = if name == CLUSTERS.0 { "found" } else { "frame" };
        self.rows(&format!("{folder}/{name}.parquet"), columns)
    }

    /// Writes a table into the frame `in`.
    fn give(&self, (name, columns): Table, rows: &[Vec<f64>]) {
        self.write(&format!("in/{name}.csv"), crate::support::csv(columns, rows));
    }

    /// The summary of a run of `in`, which must be the same on each back end.
    fn agreed(&self, flags: &str) -> Value {
        let runs = backends().map(|backend| self.run(&format!("in --backend {backend} {flags}")));
        let same = |first: Value, other: Value| {
            assert_eq!([&first["checksum"], &first["dropped"]], [&other["checksum"], &other["dropped"]]);
            first
        };
        runs.reduce(same).unwrap()
    }
}
