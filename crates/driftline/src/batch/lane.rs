//! The pipeline of one device: one thread loads, one reconstructs and one writes.
//!
//! A stage hands its frame on only when the next is free, so a lane holds three frames at most.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::Scope;
use std::time::Instant;

use driftline_io::Replace;
use driftline_runtime::Device;

use super::{Batch, Job, Status, receipt};
use crate::engine::Setup;
use crate::frame::Contents;
use crate::{Config, Engine, Error, Frame, Results, Summary, calibration};

/// The last frame's setup, and the fingerprint of its calibration.
type LastSetup = Option<(Arc<Setup>, String)>;

/// Work on its way, with the recipe for its receipt.
type Parcel<'a, T> = (&'a Job, String, T);

pub(super) struct Lane<'a> {
    pub(super) batch: &'a Batch,
    pub(super) device: Device,
    pub(super) fallbacks: Vec<String>,
    /// Shared by all lanes.
    pub(super) next_job: &'a (dyn Fn() -> Option<&'a Job> + Sync),
    pub(super) finish: &'a (dyn Fn(&Job, Status) + Sync),
}

impl<'a> Lane<'a> {
    pub(super) fn start<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let ((to_device, frames), (to_disk, results)) = (mpsc::sync_channel(0), mpsc::sync_channel(0));
        scope.spawn(move || self.load_all(&to_device));
        scope.spawn(move || self.reconstruct_all(frames, &to_disk));
        scope.spawn(move || {
            for (job, recipe, results) in results {
                let summary = write(job, recipe, &results);
                (self.finish)(job, summary.map_or_else(Status::Failed, Status::Made));
            }
        });
    }

    fn load_all(&self, frames: &SyncSender<Parcel<'a, Frame>>) {
        let mut setup = None;
        while let Some(job) = (self.next_job)() {
            match self.load(job, &mut setup) {
                Ok(Some(parcel)) => frames.send(parcel).expect("the next stage outlasts this one"),
                Ok(None) => (self.finish)(job, Status::Skipped),
                Err(error) => (self.finish)(job, Status::Failed(error)),
            }
        }
    }

    /// `None` if the result is there already. Successive frames with equal settings and calibration share a setup.
    fn load(&self, job: &'a Job, last: &mut LastSetup) -> Result<Option<Parcel<'a, Frame>>, Error> {
        let Batch { detector, overrides, steps, .. } = self.batch;
        // Else a mistyped path would be reported as a frame that names no detector.
        job.input.metadata().map_err(|cause| driftline_io::Error::new(&job.input, cause))?;
        let config = Config::load(detector.as_deref(), Some(&job.input), overrides)?;
        let mut contents = Contents::find(&job.input, &config)?;
        let plan = contents.plan(&config, steps)?;
        let tables = calibration::fingerprint(&config)?;
        let recipe = receipt::recipe(&contents, &config, &plan)? + &tables;
        if job.output.is_dir() {
            driftline_io::clear_unfinished(&job.output)?;
            if receipt::is_made(&job.output, &recipe) {
                return Ok(None);
            }
        }
        let decoded = contents.decode(&config, &|_| {})?;
        let setup = match last.take().filter(|(setup, known)| setup.config == config && *known == tables) {
            Some((setup, _)) => setup,
            None => Setup::new(config, self.device.clone(), self.fallbacks.clone(), &self.batch.options),
        };
        *last = Some((setup.clone(), tables));
        Ok(Some((job, recipe, decoded.pin(setup)?)))
    }

    fn reconstruct_all(
        &self,
        frames: Receiver<Parcel<'a, Frame>>,
        results: &SyncSender<Parcel<'a, Results>>,
    ) {
        let mut engine = None;
        for (job, recipe, frame) in frames {
            match self.reconstruct(frame, &mut engine) {
                Ok(found) => results.send((job, recipe, found)).expect("the next stage outlasts this one"),
                Err(error) => (self.finish)(job, Status::Failed(error)),
            }
        }
    }

    fn reconstruct(&self, frame: Frame, kept: &mut Option<Engine>) -> Result<Results, Error> {
        kept.take_if(|engine| !Arc::ptr_eq(&engine.setup, &frame.setup));
        let engine = kept.get_or_insert_with(|| Engine::on(frame.setup.clone(), Instant::now()));
        engine.reconstruct(&frame, &self.batch.steps, &|_| {})
    }
}

fn write(job: &Job, recipe: String, results: &Results) -> Result<Box<Summary>, Error> {
    let (draft, summary) = results.draft(&job.output, Replace::Folder, &|_| {})?;
    receipt::publish(draft, &summary, recipe)?;
    Ok(Box::new(summary))
}
