//! Many frames, pipelined over one or several devices.

mod lane;
mod receipt;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, slice, thread};

use rayon::prelude::*;

pub use self::lane::Lane;
use crate::{BackendList, Config, EngineOptions, Error, Mapping, Sizes, Step, Summary, Trace};

/// How to reconstruct many frames. Reading, reconstruction and writing of successive ones overlap.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Batch {
    /// As for [`Config::load`](crate::Config::load), which is called for each frame.
    pub detector: Option<String>,
    /// The text of a detector file, in place of `detector`.
    pub detector_toml: Option<String>,
    /// As for [`Config::load`](crate::Config::load).
    pub overrides: Vec<String>,
    /// For tables with other names and units.
    pub mapping: Mapping,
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
    /// The launch sizes of its devices.
    pub sizes: Sizes,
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
        let folders = Self::folders(inputs, output)?;
        let lists =
            if self.devices.is_empty() { slice::from_ref(&self.options.backends) } else { &self.devices };
        let lanes: Vec<_> = lists.par_iter().map(|list| Lane::open(self, list)).collect();
        let lanes = lanes.into_iter().collect::<Result<Vec<_>, _>>()?;
        Self::tidy(output)?;

        let statuses: Vec<_> = inputs.iter().map(|_| OnceLock::new()).collect();
        let taken = AtomicUsize::new(0);
        let work = |lane: &Lane| loop {
            // Only a lane that is free to load takes a frame, so that a faster one gets more.
            let turn = lane.wait_for_turn();
            let index = taken.fetch_add(1, Ordering::Relaxed);
            let Some(input) = inputs.get(index) else { return };
            let status = lane.process_in(turn, input, &folders[index]);
            finished(input, statuses[index].get_or_init(|| status));
        };
        thread::scope(|scope| {
            for lane in lanes.iter().flat_map(|lane| [lane; lane::STAGES]) {
                scope.spawn(move || work(lane));
            }
        });

        let trace = Trace::take(lanes.iter().flat_map(Lane::devices))?;
        let sizes = Sizes::of(lanes.iter().flat_map(Lane::devices));
        let statuses = statuses.into_iter().map(|status| status.into_inner().expect("each frame was taken"));
        Ok(BatchReport { statuses: statuses.collect(), trace, sizes })
    }

    /// The settings for one frame.
    #[doc(hidden)]
    pub fn config(&self, frame: Option<&Path>) -> Result<Config, Error> {
        if let Some(frame) = frame {
            // Else a mistyped path would be reported as a frame that names no detector.
            frame.metadata().map_err(|cause| driftline_io::Error::new(frame, cause))?;
        }
        let config = match &self.detector_toml {
            Some(text) => Config::from_toml(text, frame, &self.overrides)?,
            None => Config::load(self.detector.as_deref(), frame, &self.overrides)?,
        };
        Ok(config.with_mapping(self.mapping.clone()))
    }

    /// The folder for each input's results. Clashing names are an error.
    #[doc(hidden)]
    pub fn folders(inputs: &[PathBuf], output: &Path) -> Result<Vec<PathBuf>, Error> {
        let mut owners = HashMap::new();
        let folder = |input: &PathBuf| {
            // `.` and `..` have their name only in full.
            let full = || Some(input.canonicalize().ok()?.file_name()?.to_owned());
            let name = input.file_name().map(ToOwned::to_owned).or_else(full);
            let output = output
                .join(name.ok_or_else(|| driftline_io::Error::new(input, "has no name for its results"))?);
            if let Some(other) = owners.insert(output.clone(), input.display().to_string()) {
                let cause =
                    format!("has the same name as {other}, so both would be written to {}", output.display());
                return Err(driftline_io::Error::new(input, cause).into());
            }
            Ok(output)
        };
        inputs.iter().map(folder).collect()
    }

    /// Makes the output folder, and removes what killed processes left in it.
    #[doc(hidden)]
    pub fn tidy(output: &Path) -> Result<(), Error> {
        let failed = |cause| driftline_io::Error::new(output, format!("cannot write the folder: {cause}"));
        fs::create_dir_all(output).map_err(failed)?;
        Ok(driftline_io::clear_unfinished(output)?)
    }
}
