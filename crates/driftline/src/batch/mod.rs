//! Many frames, pipelined over one or several devices.

mod lane;
mod receipt;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, slice, thread};

use rayon::prelude::*;

use self::lane::Lane;
use crate::{BackendList, EngineOptions, Error, Step, Summary, Trace};

/// How to reconstruct many frames. Reading, reconstruction and writing of successive ones overlap.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Batch {
    /// As for [`Config::load`](crate::Config::load), which is called for each frame.
    pub detector: Option<String>,
    /// The same.
    pub overrides: Vec<String>,
    /// As for [`Engine::reconstruct`](crate::Engine::reconstruct).
    pub steps: Vec<Step>,
    /// The devices that share the frames. Default: the one that `options` names.
    pub devices: Vec<BackendList>,
    /// They hold for each device.
    pub options: EngineOptions,
}

/// What became of one input.
#[derive(Debug)]
#[non_exhaustive]
pub enum Status {
    /// Its results were written.
    Made(Box<Summary>),
    /// The same tables, settings, calibration, steps and version had made its results, and they are whole.
    Skipped,
    /// Nothing was written for it.
    Failed(Error),
}

/// What became of a batch.
#[derive(Debug)]
#[non_exhaustive]
pub struct BatchReport {
    /// One for each input, in their order.
    pub statuses: Vec<Status>,
    /// Empty unless [`EngineOptions::trace`] is set.
    pub trace: Trace,
}

struct Job {
    input: PathBuf,
    output: PathBuf,
    status: OnceLock<Status>,
}

impl Batch {
    /// Writes each input's results to `output/<its name>`, and tells `finished` of it at once. A bad
    /// input does not stop the others. Clashing names and a missing device are errors before any work.
    pub fn run(
        &self,
        inputs: &[PathBuf],
        output: &Path,
        finished: &(dyn Fn(&Path, &Status) + Sync),
    ) -> Result<BatchReport, Error> {
        let jobs = plan(inputs, output)?;
        let lists =
            if self.devices.is_empty() { slice::from_ref(&self.options.backends) } else { &self.devices };
        let opened: Vec<_> = lists.par_iter().map(|list| self.options.open(list)).collect();
        let taken = AtomicUsize::new(0);
        let next_job = &|| jobs.get(taken.fetch_add(1, Ordering::Relaxed));
        let finish = &|job: &Job, status| finished(&job.input, job.status.get_or_init(|| status));
        let lane = |(device, fallbacks)| Lane { batch: self, device, fallbacks, next_job, finish };
        let lanes = opened.into_iter().map(|opened| opened.map(lane)).collect::<Result<Vec<_>, _>>()?;

        let failed = |cause| driftline_io::Error::new(output, format!("cannot write the folder: {cause}"));
        fs::create_dir_all(output).map_err(failed)?;
        driftline_io::clear_unfinished(output)?;
        thread::scope(|scope| lanes.iter().for_each(|lane| lane.start(scope)));

        let trace = Trace::take(lanes.iter().map(|lane| &lane.device))?;
        let statuses = jobs.into_iter().map(|job| job.status.into_inner().expect("each job has finished"));
        Ok(BatchReport { statuses: statuses.collect(), trace })
    }
}

fn plan(inputs: &[PathBuf], output: &Path) -> Result<Vec<Job>, driftline_io::Error> {
    let mut owners = HashMap::new();
    let job = |input: &PathBuf| {
        // `.` and `..` have their name only in full.
        let full = || Some(input.canonicalize().ok()?.file_name()?.to_owned());
        let name = input.file_name().map(ToOwned::to_owned).or_else(full);
        let output =
            output.join(name.ok_or_else(|| driftline_io::Error::new(input, "has no name for its results"))?);
        if let Some(other) = owners.insert(output.clone(), input.display().to_string()) {
            let cause =
                format!("has the same name as {other}, so both would be written to {}", output.display());
            return Err(driftline_io::Error::new(input, cause));
        }
        Ok(Job { input: input.clone(), output, status: OnceLock::new() })
    };
    inputs.iter().map(job).collect()
}
