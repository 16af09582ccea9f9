//! What a reconstruction found.

mod calorimeter;
mod cluster_digits;
mod columns;
mod combined;
mod compressed;
pub(crate) mod copies;
mod doubts;
mod root;
mod silicon;
mod summary;
mod tpc;
mod vertices;

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use arrow_array::RecordBatch;
use driftline_io::{Draft, Folder, Replace, Table, checksum, find_table};
use driftline_tpc::Lines;

pub use self::compressed::{Compression, decompress};
pub use self::summary::{Dropped, Summary};
use crate::frame::{Given, Kind, Origin};
use crate::pipeline::Outcome;
use crate::setup::Setup;
use crate::stored::{FORMAT, SETTINGS_FILE, SUMMARY_FILE};
use crate::{Error, Frame, Plan, Progress, Report, ReportOptions, Step, Tables};

/// The results of one frame, in host memory as the device left them. Tables are built from them on
/// demand. Dropping them returns their pinned memory to the engine.
pub struct Results {
    setup: Arc<Setup>,
    origin: Arc<Origin>,
    plan: Plan,
    outcome: Outcome,
    startup_seconds: f64,
    reconstruct_seconds: f64,
    summary: OnceLock<Summary>,
}

impl Results {
    pub(crate) fn new(
        frame: &Frame,
        plan: Plan,
        outcome: Outcome,
        startup_seconds: f64,
        reconstruct_seconds: f64,
    ) -> Self {
        let (setup, origin, summary) = (frame.setup.clone(), frame.origin.clone(), OnceLock::new());
        Self { setup, origin, plan, outcome, startup_seconds, reconstruct_seconds, summary }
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

    /// The summary with an empty checksum, which takes no time.
    #[doc(hidden)]
    pub fn outline(&self) -> Summary {
        Summary::new(self, &self.tables(), String::new())
    }

    /// One of the tables that [`Summary::counts`] names, as at least one Arrow batch.
    pub fn table(&self, name: &str) -> Option<Vec<RecordBatch>> {
        self.tables().iter().find(|table| table.name() == name).map(Table::batches)
    }

    /// All of them, as for [`evaluate`](crate::evaluate).
    pub fn to_tables(&self) -> Tables {
        let mut all = Tables::default();
        self.tables().iter().for_each(|table| all.insert(table.name(), table.batches()));
        all
    }

    /// Their [`Report`], with their own detector and summary unless `options` gives others.
    pub fn report(&self, options: &ReportOptions) -> Result<Report, Error> {
        let own = crate::to_json(self.summary());
        let (config, summary) = (options.config.or(Some(&self.setup.config)), options.summary.or(Some(&own)));
        Report::new(&self.to_tables(), &ReportOptions { config, summary, ..*options })
    }

    /// Writes the tables, `settings.toml` and `summary.json` into a folder, whole or not at all.
    /// Earlier results there are replaced; no other file is touched.
    pub fn write(&self, folder: &Path, progress: Progress) -> Result<(), Error> {
        let (draft, summary) = self.draft(folder, Replace::Files, progress)?;
        draft.publish(&crate::to_json(&summary))?;
        self.summary.get_or_init(|| summary);
        Ok(())
    }

    /// Writes the silicon tracks as a TrackML submission, whole or not at all. Each hit is listed once, with
    /// the row of its track in `its_tracks` counted from 1, or with 0.
    pub fn write_submission(&self, file: &Path) -> Result<(), Error> {
        let (Some(hits), Some(found)) = (self.origin.table(Kind::Hits), &self.outcome.silicon) else {
            return Err(
                driftline_io::Error::new(file, "a submission needs the step `its`, on silicon hits").into()
            );
        };
        if file.extension().is_some_and(|ending| ending == "gz" || ending == "parquet") {
            return Err(driftline_io::Error::new(file, "a submission is plain text; name it .csv").into());
        }
        self.write_file(
            file,
            silicon::SUBMISSION_HEADER.as_bytes(),
            &[silicon::submission(&self.origin, hits, found).as_bytes()],
        )
    }

    /// An earlier file is replaced only if it starts with `signature` too.
    fn write_file(&self, file: &Path, signature: &[u8], content: &[&[u8]]) -> Result<(), Error> {
        self.refuse_to_replace(file, || driftline_io::start_of(file).starts_with(signature))?;
        Ok(driftline_io::write_whole(file, content)?)
    }

    /// Unless it is an earlier output of the same kind.
    fn refuse_to_replace(&self, file: &Path, is_of_kind: impl Fn() -> bool) -> Result<(), Error> {
        self.origin.refuse_as_output(file)?;
        let has_content = file.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        if has_content && !is_of_kind() {
            return Err(
                driftline_io::Error::new(file, "would be replaced, but is a file of another kind").into()
            );
        }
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
        let (texts, inputs) =
            (&[(SETTINGS_FILE, settings_text(&self.setup.config.to_toml()))], self.origin.files());
        let attachments = &Vec::from_iter(self.outcome.compressed.iter().map(compressed::attachment));
        let is_there = |table: &Table| table.is_copy() && is_input(folder, table.name(), &self.origin);
        let (there, mut tables): (Vec<_>, Vec<_>) = self.tables().into_iter().partition(is_there);
        let content = Folder { format: FORMAT, tables: &tables, texts, attachments, inputs: &inputs };
        let draft = content.draft(folder, SUMMARY_FILE, replace, progress)?;
        tables.extend(there);
        let mut summary = Summary::new(self, &tables, draft.checksum().to_owned());
        summary.write_seconds = Some(start.elapsed().as_secs_f64());
        Ok((draft, summary))
    }

    /// The inputs that were used, the first of which the summary names.
    fn inputs(&self) -> impl Iterator<Item = &Given> {
        self.origin.tables.iter().filter(|table| self.plan.reads(table.source.kind))
    }

    fn tables(&self) -> Vec<Table<'_>> {
        let (origin, config, outcome) = (&*self.origin, &self.setup.config, &self.outcome);
        let mut all = Vec::new();
        if let (Some(given), Some(output)) = (origin.tpc_table(), &outcome.tpc) {
            let chamber = &config.detector.tpc;
            if given.source.kind != Kind::Points {
                // One of the two is empty.
                let found = output.clusters.iter().map(|part| &**part);
                let parts = found.chain(origin.clusters.iter().map(Vec::as_slice));
                all.push(tpc::clusters(
                    Lines::new(chamber),
                    given.ids.as_deref(),
                    origin.events.as_deref(),
                    parts,
                ));
            }
            all.extend(origin.digit_names.map(|names| cluster_digits::table(origin, names, chamber, output)));
            if self.plan.has(Step::Tpc) {
                all.extend([tpc::tracks(origin, chamber, output), tpc::members(origin, given, output)]);
            }
        }
        if let (Some(hits), Some(found)) = (origin.table(Kind::Hits), &outcome.silicon) {
            all.extend([silicon::tracks(origin, config, found), silicon::members(origin, hits, found)]);
        }
        if let Some(found) = &outcome.vertices {
            all.extend([
                vertices::vertices(origin, found),
                vertices::members(origin, found, outcome.combined.as_ref()),
            ]);
        }
        if let Some(tracks) = &outcome.combined {
            // A telescope has no beam line; its tracks are refitted only for their residuals.
            let is_barrel = !config.detector.is_telescope();
            all.extend(is_barrel.then(|| combined::tracks(origin, config, outcome, tracks)));
            all.extend(outcome.loose_hits.iter().map(|loose| combined::loose_hits(origin, tracks, loose)));
            all.extend(outcome.trd.iter().map(|trd| combined::tracklets(origin, tracks, trd)));
            all.extend(config.tables.residuals.then(|| combined::residuals(origin, tracks, is_barrel)));
        }
        if let Some(found) = &outcome.calo {
            all.extend([calorimeter::clusters(origin, config, found), calorimeter::members(origin, found)]);
        }
        all.extend(self.inputs().filter_map(|given| copies::of(origin, given)));
        all
    }
}

fn settings_text(settings: &str) -> String {
    format!("# {}: the settings used\n{settings}", FORMAT.name)
}

/// Whether the table of this name in `folder` is one of the inputs.
fn is_input(folder: &Path, table: &str, origin: &Origin) -> bool {
    find_table(folder, table).ok().flatten().is_some_and(|file| origin.has_file(&file))
}
