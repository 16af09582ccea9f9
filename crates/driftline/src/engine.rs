//! The engine: frames in, results out.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Instant;
use std::{panic, thread};

use driftline_runtime::Device;
use serde::Serialize;

use crate::frame::Contents;
use crate::pipeline::Stages;
use crate::setup::{Setup, cache};
use crate::{Config, EngineOptions, Error, Frame, Plan, Progress, Results, Step, Tables, Trace, calibration};

/// The time that one kernel, or one direction of copying, took in one stage.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct KernelTime {
    /// The kernel, or `upload`, `download`, `copy` or `fill`.
    pub name: String,
    /// The stage that it ran for.
    pub stage: String,
    /// How often it ran.
    pub launches: u64,
    /// All launches together, by the device's clock.
    pub seconds: f64,
    /// Registers of a thread, if the back end tells.
    pub registers: Option<u32>,
    /// The share of a multiprocessor's threads that it can keep resident, if the back end tells.
    pub occupancy: Option<f32>,
}

/// Loads and reconstructs frames of one detector on one device.
pub struct Engine {
    pub(crate) setup: Arc<Setup>,
    stages: Stages,
    opening_seconds: f64,
    /// Of the calibration's files, as [`reconfigure`](Self::reconfigure) last saw them.
    fingerprint: Option<String>,
}

impl Engine {
    /// Opens the first back end that works. Each stage's kernels are compiled when a frame first needs them.
    pub fn new(config: Config, options: &EngineOptions) -> Result<Self, Error> {
        let start = Instant::now();
        Ok(Self::on(Setup::open(config, options)?, start))
    }

    /// [`new`](Self::new) and [`load`](Self::load) at the same time, as a GPU can take as long to start
    /// as a large file to decode.
    pub fn with_frame(
        config: &Config,
        options: &EngineOptions,
        path: &Path,
        progress: Progress,
    ) -> Result<(Self, Frame), Error> {
        Self::with_frame_for(config, options, path, &[], progress)
    }

    /// [`with_frame`](Self::with_frame), with only the tables and kernels that `steps` need.
    pub fn with_frame_for(
        config: &Config,
        options: &EngineOptions,
        path: &Path,
        steps: &[Step],
        progress: Progress,
    ) -> Result<(Self, Frame), Error> {
        let (start, mut contents) = (Instant::now(), Contents::find(path, config)?);
        let plan = &contents.plan(config, steps)?;
        let (opened, setup) = mpsc::channel();
        thread::scope(|scope| {
            let engine = scope.spawn(move || {
                let engine = Self::on(Setup::open(config.clone(), options)?, start);
                // Nobody listens if the file is bad.
                let _ = opened.send(engine.setup.clone());
                engine.stages.prepare(&engine.setup, plan).map(|_| engine)
            });
            let frame =
                contents.decode(config, progress).map(|rows| setup.recv().map(|setup| rows.pin(setup)));
            let engine = engine.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?;
            Ok((engine, frame?.expect("an engine has an open device")?))
        })
    }

    /// Start-up began at `start`.
    pub(crate) fn on(setup: Arc<Setup>, start: Instant) -> Self {
        Self {
            setup,
            stages: Stages::default(),
            opening_seconds: start.elapsed().as_secs_f64(),
            fingerprint: None,
        }
    }

    /// Reads a folder of tables, or one table file, checks it against the detector and packs it
    /// into pinned memory.
    pub fn load(&self, path: &Path, progress: Progress) -> Result<Frame, Error> {
        let config = &self.setup.config;
        Contents::find(path, config)?.decode(config, progress)?.pin(self.setup.clone())
    }

    /// The same for tables that may be in memory.
    pub fn load_tables(&self, tables: &Tables, progress: Progress) -> Result<Frame, Error> {
        let config = &self.setup.config;
        Contents::among(tables, config)?.decode(config, progress)?.pin(self.setup.clone())
    }

    /// While set, from any thread, [`reconstruct`](Self::reconstruct) fails at its next kernel. The engine stays usable.
    pub fn set_interrupted(&self, interrupted: bool) {
        self.setup.devices().for_each(|device| device.set_interrupted(interrupted));
    }

    /// Changes the calibration between frames, also for those that are loaded already. Each of `overrides` is
    /// `key=value`, for a key in `calibration`, `tpc.drift_velocity` or `tpc.time_offset`. All tables are read
    /// again. After an error the engine is as it was.
    pub fn recalibrate(&mut self, overrides: &[String]) -> Result<(), Error> {
        self.setup = self.setup.recalibrated(self.setup.config.recalibrated(overrides)?)?;
        // The device keeps the stages' kernels.
        self.stages = Stages::default();
        Ok(())
    }

    /// Takes other settings, and keeps the open device with its memory and kernels. If they, or the calibration's
    /// files, have changed, frames must be loaded again.
    pub fn reconfigure(&mut self, config: Config) -> Result<(), Error> {
        let fingerprint = Some(calibration::fingerprint(&config)?);
        if config != self.setup.config || fingerprint != self.fingerprint {
            let Setup { device, fallbacks, overlap, aids, .. } = &*self.setup;
            let options = EngineOptions { overlap: *overlap, ..EngineOptions::default() };
            let setup = Setup::new(config, device.clone(), fallbacks.clone(), aids.clone(), &options);
            *self = Self { fingerprint, ..Self::on(setup, Instant::now()) };
        }
        Ok(())
    }

    /// Runs `steps` and what they need; with none, all that the frame allows.
    pub fn reconstruct(&self, frame: &Frame, steps: &[Step], progress: Progress) -> Result<Results, Error> {
        if !self.setup.is_like(&frame.setup) {
            return Err(Error::ForeignFrame);
        }
        let frame =
            &Frame { inputs: frame.inputs.clone(), setup: self.setup.clone(), origin: frame.origin.clone() };
        let tables: Vec<_> = frame.origin.tables.iter().map(|table| &table.source).collect();
        let plan = Plan::new(&tables, &self.setup.config, steps)?;
        let startup_seconds = self.opening_seconds + self.stages.prepare(&self.setup, &plan)?;
        self.setup.observe(|| {
            let start = Instant::now();
            let mut outcome = self.stages.run(frame, &plan, progress)?;
            let seconds = start.elapsed().as_secs_f64();
            outcome.warnings.extend(cache::warning(&self.setup.device));
            Ok(Results::new(frame, plan, outcome, startup_seconds, seconds))
        })
    }

    pub(crate) fn cluster_finder(&self, plan: &Plan) -> Result<&driftline_tpc::Chain, Error> {
        self.stages.prepare(&self.setup, plan)?;
        Ok(self.stages.cluster_finder(&self.setup, plan))
    }

    /// Reconstructs once with every launch timed, which slows it down. The slowest comes first.
    pub fn profile(&mut self, frame: &Frame, steps: &[Step]) -> Result<Vec<KernelTime>, Error> {
        self.setup.devices().for_each(|device| device.set_profiling(true));
        let outcome = self.reconstruct(frame, steps, &|_| {});
        let profiles: Vec<_> = self.setup.devices().map(Device::take_profile).collect();
        self.setup.devices().for_each(|device| device.set_profiling(false));
        outcome?;
        let times = profiles.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().map(|time| {
            KernelTime {
                name: time.kernel,
                stage: time.stage,
                launches: time.launches,
                seconds: time.seconds,
                registers: time.registers,
                occupancy: time.occupancy,
            }
        });
        let mut times: Vec<_> = times.collect();
        times.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        Ok(times)
    }

    /// Starts a new trace. Each launch is then timed, which slows it down a little.
    pub fn start_trace(&self) {
        self.setup.devices().for_each(Device::start_trace);
    }

    /// Ends the trace, which is empty if none was started.
    pub fn take_trace(&self) -> Result<Trace, Error> {
        Trace::take(self.setup.devices())
    }

    /// The most device memory that has been in use at once, in bytes.
    pub fn peak_device_bytes(&self) -> u64 {
        self.setup.device.peak_bytes()
    }

    /// Its accounts, for tests.
    #[doc(hidden)]
    pub fn device(&self) -> &Device {
        &self.setup.device
    }
}
