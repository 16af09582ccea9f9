//! The pipeline of one device: while one frame is loaded, one is reconstructed and one is written.
//!
//! A frame leaves a stage only when it has entered the next, so a lane holds three frames at most.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use driftline_io::Replace;
use driftline_runtime::Device;

use super::{Batch, Status, receipt};
use crate::frame::Contents;
use crate::setup::{Aids, Setup};
use crate::{BackendList, Engine, Error, Frame, calibration};

/// The threads that keep a lane busy.
pub(super) const STAGES: usize = 3;

/// The last frame's setup, and the fingerprint of its calibration.
type LastSetup = Option<(Arc<Setup>, String)>;

/// One device's share of a [`Batch`], for a scheduler that hands out the frames itself.
#[doc(hidden)]
pub struct Lane {
    batch: Batch,
    pub(super) device: Device,
    fallbacks: Vec<String>,
    aids: Aids,
    loading: Mutex<LastSetup>,
    reconstructing: Mutex<Option<Engine>>,
    writing: Mutex<()>,
}

/// What a stage keeps is only a cache, so it outlives a panic.
fn enter<T>(stage: &Mutex<T>) -> MutexGuard<'_, T> {
    stage.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Lane {
    /// Opens the first of `backends` that works.
    pub fn open(batch: &Batch, backends: &BackendList) -> Result<Self, Error> {
        if let Some(folder) = &batch.options.dump {
            let cause = "in a batch, each frame's dump would replace the last; run one frame";
            return Err(driftline_io::Error::new(folder, cause).into());
        }
        let (device, fallbacks) = batch.options.open(backends)?;
        let aids = Aids::open(&batch.options, &device)?;
        let (loading, reconstructing, writing) = Default::default();
        Ok(Self { batch: batch.clone(), device, fallbacks, aids, loading, reconstructing, writing })
    }

    /// Writes an input's results into `folder`, unless they are there. Calls from several threads overlap.
    pub fn process(&self, input: &Path, folder: &Path) -> Status {
        self.process_in(self.wait_for_turn(), input, folder)
    }

    pub(super) fn devices(&self) -> impl Iterator<Item = &Device> {
        [&self.device].into_iter().chain(&self.aids.cpu)
    }

    pub(super) fn wait_for_turn(&self) -> MutexGuard<'_, LastSetup> {
        enter(&self.loading)
    }

    pub(super) fn process_in(&self, mut turn: MutexGuard<LastSetup>, input: &Path, folder: &Path) -> Status {
        let attempt = move || {
            let Some((recipe, frame)) = self.load(input, folder, &mut turn)? else {
                return Ok(Status::Skipped);
            };
            let mut kept = enter(&self.reconstructing);
            drop(turn);
            kept.take_if(|engine| !Arc::ptr_eq(&engine.setup, &frame.setup));
            let engine = kept.get_or_insert_with(|| Engine::on(frame.setup.clone(), Instant::now()));
            let results = engine.reconstruct(&frame, &self.batch.steps, &|_| {})?;
            drop(frame);
            let _writing = enter(&self.writing);
            drop(kept);
            let (draft, summary) = results.draft(folder, Replace::Folder, &|_| {})?;
            receipt::publish(draft, &summary, recipe)?;
            Ok(Status::Made(Box::new(summary)))
        };
        attempt().unwrap_or_else(Status::Failed)
    }

    /// The frame with the recipe for its receipt, or `None` if the result is there already. Successive frames with
    /// equal settings and calibration share a setup.
    fn load(
        &self,
        input: &Path,
        folder: &Path,
        last: &mut LastSetup,
    ) -> Result<Option<(String, Frame)>, Error> {
        let config = self.batch.config(Some(input))?;
        let mut contents = Contents::find(input, &config)?;
        let plan = contents.plan(&config, &self.batch.steps)?;
        let tables = calibration::fingerprint(&config)?;
        let recipe = receipt::recipe(&contents, &config, &plan)? + &tables;
        if folder.is_dir() {
            driftline_io::clear_unfinished(folder)?;
            if receipt::is_made(folder, &recipe) {
                return Ok(None);
            }
        }
        let decoded = contents.decode(&config, &|_| {})?;
        let setup = match last.take().filter(|(setup, known)| setup.config == config && *known == tables) {
            Some((setup, _)) => setup,
            None => Setup::new(
                config,
                self.device.clone(),
                self.fallbacks.clone(),
                self.aids.clone(),
                &self.batch.options,
            ),
        };
        *last = Some((setup.clone(), tables));
        Ok(Some((recipe, decoded.pin(setup)?)))
    }
}
