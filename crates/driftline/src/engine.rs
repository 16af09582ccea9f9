//! Settings made ready on one device.

mod aids;
mod cache;
pub(crate) mod dump;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::Instant;
use std::{panic, thread};

use driftline_calibration::Maps;
use driftline_runtime::{BackendList, Device, DeviceOptions};
use serde::Serialize;

pub(crate) use self::aids::Aids;
use crate::frame::Contents;
use crate::pipeline::Stages;
use crate::{Config, Error, Frame, Plan, Progress, Results, Step, Tables, Trace, Tuning, calibration};

/// Where to compute. None of it changes a result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EngineOptions {
    /// The back ends to try, in order, parsed from text such as `cuda:1,cpu`. Default: `auto`.
    pub backends: BackendList,
    /// Threads of the `cpu` back end. Default: one for each core.
    pub threads: Option<usize>,
    /// Device memory that may be used, in bytes. Default: what is free.
    pub memory_limit: Option<u64>,
    /// Whether geometry and settings are compiled into a GPU's kernels as constants. Default: true.
    pub specialise: bool,
    /// Whether a loop that runs until nothing changes may be one launch, on a GPU that can do that. Default: true.
    pub cooperative: bool,
    /// Whether uploads, kernels and downloads run at the same time. Default: true.
    pub overlap: bool,
    /// Whether to record a [`Trace`] from the opening of the device on. Default: false.
    pub trace: bool,
    /// Whether kernels check every index, and print their debug values. Default: false.
    pub checked: bool,
    /// The folder in which each reconstruction saves its stages' buffers, for [`diff`](crate::diff). Default: none.
    pub dump: Option<PathBuf>,
    /// The steps to do on the CPU, whatever the back end. Default: none.
    pub on_cpu: Vec<Step>,
    /// The launch sizes of kernels. Default: those that ship for the device, if any.
    pub tuning: Tuning,
}

impl Default for EngineOptions {
    fn default() -> Self {
        let backends = BackendList::default();
        Self {
            backends,
            threads: None,
            memory_limit: None,
            specialise: true,
            cooperative: true,
            overlap: true,
            trace: false,
            checked: false,
            dump: None,
            on_cpu: Vec::new(),
            tuning: Tuning::default(),
        }
    }
}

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

/// What an engine shares with its frames and results.
pub(crate) struct Setup {
    pub(crate) config: Config,
    pub(crate) device: Device,
    /// Back ends that were tried first and failed, and launch sizes that are of no use.
    pub(crate) fallbacks: Vec<String>,
    pub(crate) overlap: bool,
    pub(crate) aids: Aids,
    /// On the device, and on the CPU beside it.
    maps: Mutex<[Option<Arc<Maps>>; 2]>,
    /// The detector file's, once a frame has needed it.
    pub(crate) calorimeter: Arc<OnceLock<Arc<driftline_calo::Layout>>>,
    /// Shared with the setups that differ from it only by a later calibration.
    lineage: Arc<()>,
}

impl Setup {
    pub(crate) fn new(
        config: Config,
        device: Device,
        fallbacks: Vec<String>,
        aids: Aids,
        options: &EngineOptions,
    ) -> Arc<Self> {
        let (maps, calorimeter, lineage) = Default::default();
        // A dump lists its buffers in the order of making.
        let overlap = options.overlap && !aids.dumps();
        Arc::new(Self { config, device, fallbacks, overlap, aids, maps, calorimeter, lineage })
    }

    /// The calibration, for a step. It is read when first needed, so that a file decompresses without its tables.
    pub(crate) fn maps(&self, step: Step) -> Result<Arc<Maps>, Error> {
        let mut maps = self.maps.lock().expect("reading tables does not panic");
        let maps = &mut maps[usize::from(self.aids.cpu_for(step).is_some())];
        let read = || {
            Ok::<_, Error>(Maps::new(
                self.device_for(step),
                &self.config.detector,
                &calibration::read(&self.config)?,
            )?)
        };
        let known = maps.clone().map_or_else(|| read().map(Arc::new), Ok)?;
        Ok(maps.insert(known).clone())
    }

    fn open(config: Config, options: &EngineOptions) -> Result<Arc<Self>, Error> {
        let (device, fallbacks) = options.open(&options.backends)?;
        let aids = Aids::open(options, &device)?;
        Ok(Self::new(config, device, fallbacks, aids, options))
    }
}

impl EngineOptions {
    /// The first of `backends` that works, with its launch sizes, and a note for each thing passed over.
    pub(crate) fn open(&self, backends: &BackendList) -> Result<(Device, Vec<String>), Error> {
        let Self { threads, memory_limit, specialise, cooperative, checked, .. } = *self;
        let options = DeviceOptions {
            threads,
            memory_limit,
            specialise,
            cooperative,
            checked,
            ..DeviceOptions::default()
        };
        let (device, mut fallbacks) = Device::select(backends, &options)?;
        fallbacks.extend(self.tuning.apply(&device)?);
        if self.trace {
            device.start_trace();
        }
        Ok((device, fallbacks))
    }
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
        let Setup { config, device, fallbacks, overlap, aids, lineage, .. } = &*self.setup;
        let config = config.recalibrated(overrides)?;
        let (device, fallbacks, lineage) = (device.clone(), fallbacks.clone(), lineage.clone());
        let (maps, calorimeter) = (Mutex::default(), self.setup.calorimeter.clone());
        let setup = Setup {
            config,
            device,
            fallbacks,
            overlap: *overlap,
            aids: aids.clone(),
            maps,
            calorimeter,
            lineage,
        };
        setup.maps(Step::Tpc)?;
        self.setup = Arc::new(setup);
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
        if !Arc::ptr_eq(&self.setup.lineage, &frame.setup.lineage) {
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
