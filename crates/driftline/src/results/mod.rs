//! What a reconstruction found.

mod summary;
mod tables;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use driftline_io::{Folder, Format, Table};
use driftline_tpc::{Output, Until};

pub use self::summary::{Dropped, Summary};
use crate::frame::{Kind, Origin};
use crate::{Error, Progress};

const FORMAT: Format = Format {
    name: "driftline-results",
    version: 1,
    tables: &[tables::CLUSTERS, tables::TRACKS, tables::MEMBERS],
};

/// The results of one frame, in host memory as the device left them. Tables are built from them on
/// demand. Dropping them returns their pinned memory to the engine.
pub struct Results {
    origin: Arc<Origin>,
    output: Output,
    has_tracks: bool,
    summary: OnceLock<Summary>,
}

impl Results {
    pub(crate) fn new(origin: Arc<Origin>, output: Output, until: Until) -> Self {
        Self { origin, output, has_tracks: matches!(until, Until::Tracks), summary: OnceLock::new() }
    }

    /// Counts, warnings, what was dropped, and the checksum, which the first call computes.
    pub fn summary(&self) -> &Summary {
        if let Some(summary) = self.summary.get() {
            return summary;
        }
        // Not inside `get_or_init`: a thread that waits for parallel work may take up a job that asks again.
        let summary = Summary::new(&self.origin, &self.output.tallies, &self.tables());
        self.summary.get_or_init(|| summary)
    }

    /// One of the tables that [`Summary::counts`] names, as at least one Arrow batch.
    pub fn table(&self, name: &str) -> Option<Vec<RecordBatch>> {
        self.tables().iter().find(|table| table.name() == name).map(Table::batches)
    }

    /// Writes the tables, `settings.toml` and `summary.json` into a folder, whole or not at all.
    /// Earlier results there are replaced; no other file is touched.
    pub fn write(&self, folder: &Path, progress: Progress) -> Result<(), Error> {
        let settings =
            format!("# {}: the settings used\n{}", FORMAT.name, self.origin.setup.config.to_toml());
        let texts = [("settings.toml", settings), ("summary.json", crate::to_json(self.summary()))];
        let input = Some(self.origin.reader.path());
        Ok(Folder { format: FORMAT, tables: &self.tables(), texts: &texts, input }.write(folder, progress)?)
    }

    fn tables(&self) -> Vec<Table<'_>> {
        let (origin, output) = (&*self.origin, &self.output);
        let mut all = match origin.kind {
            Kind::Digits => vec![tables::clusters(origin, output.clusters.iter().map(|part| &**part))],
            Kind::Clusters => vec![tables::clusters(origin, origin.clusters.iter().map(Vec::as_slice))],
            Kind::Points => Vec::new(),
        };
        if self.has_tracks {
            all.extend([tables::tracks(origin, output), tables::members(origin, output)]);
        }
        all
    }
}
