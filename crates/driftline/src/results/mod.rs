//! What a reconstruction found.

mod summary;
mod tables;

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use arrow_array::RecordBatch;
use driftline_io::{Draft, Folder, Format, Replace, Table, checksum};
use driftline_tpc::{Output, Until};

pub use self::summary::{Dropped, Summary};
use crate::engine::Setup;
use crate::frame::{Kind, Origin};
use crate::{Error, Frame, Progress};

pub(crate) const SUMMARY_FILE: &str = "summary.json";
const FORMAT: Format = Format {
    name: "driftline-results",
    version: 1,
    tables: &[tables::CLUSTERS, tables::TRACKS, tables::MEMBERS],
};

/// The results of one frame, in host memory as the device left them. Tables are built from them on
/// demand. Dropping them returns their pinned memory to the engine.
pub struct Results {
    setup: Arc<Setup>,
    origin: Arc<Origin>,
    output: Output,
    has_tracks: bool,
    startup_seconds: f64,
    reconstruct_seconds: f64,
    summary: OnceLock<Summary>,
}

impl Results {
    pub(crate) fn new(
        frame: &Frame,
        output: Output,
        until: Until,
        startup_seconds: f64,
        reconstruct_seconds: f64,
    ) -> Self {
        let (setup, origin, has_tracks) = (frame.setup.clone(), frame.origin.clone(), until == Until::Tracks);
        Self {
            setup,
            origin,
            output,
            has_tracks,
            startup_seconds,
            reconstruct_seconds,
            summary: OnceLock::new(),
        }
    }

    /// Counts, warnings, what was dropped, and the checksum, which the first call computes unless
    /// writing has.
    pub fn summary(&self) -> &Summary {
        if let Some(summary) = self.summary.get() {
            return summary;
        }
        // Not inside `get_or_init`: a thread that waits for parallel work may take up a job that asks again.
        let tables = self.tables();
        let summary = Summary::new(self, &tables, checksum(&tables));
        self.summary.get_or_init(|| summary)
    }

    /// One of the tables that [`Summary::counts`] names, as at least one Arrow batch.
    pub fn table(&self, name: &str) -> Option<Vec<RecordBatch>> {
        self.tables().iter().find(|table| table.name() == name).map(Table::batches)
    }

    /// Writes the tables, `settings.toml` and `summary.json` into a folder, whole or not at all.
    /// Earlier results there are replaced; no other file is touched.
    pub fn write(&self, folder: &Path, progress: Progress) -> Result<(), Error> {
        let (draft, summary) = self.draft(folder, Replace::Files, progress)?;
        draft.publish(&crate::to_json(&summary))?;
        self.summary.get_or_init(|| summary);
        Ok(())
    }

    /// Writes all but the summary, out of sight.
    pub(crate) fn draft(
        &self,
        folder: &Path,
        replace: Replace,
        progress: Progress,
    ) -> Result<(Draft, Summary), Error> {
        let start = Instant::now();
        let settings = format!("# {}: the settings used\n{}", FORMAT.name, self.setup.config.to_toml());
        let (tables, texts) = (&self.tables(), &[("settings.toml", settings)]);
        let content = Folder { format: FORMAT, tables, texts, input: Some(self.origin.reader.path()) };
        let draft = content.draft(folder, SUMMARY_FILE, replace, progress)?;
        let mut summary = Summary::new(self, tables, draft.checksum().to_owned());
        summary.write_seconds = Some(start.elapsed().as_secs_f64());
        Ok((draft, summary))
    }

    fn tables(&self) -> Vec<Table<'_>> {
        let (origin, tpc, output) = (&*self.origin, &self.setup.config.detector.tpc, &self.output);
        let mut all = match origin.kind {
            Kind::Digits => vec![tables::clusters(origin, tpc, output.clusters.iter().map(|part| &**part))],
            Kind::Clusters => vec![tables::clusters(origin, tpc, origin.clusters.iter().map(Vec::as_slice))],
            Kind::Points => Vec::new(),
        };
        if self.has_tracks {
            all.extend([tables::tracks(origin, tpc, output), tables::members(origin, output)]);
        }
        all
    }
}
