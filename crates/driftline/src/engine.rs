//! Settings made ready on one device.

use std::path::Path;
use std::sync::Arc;

use driftline_runtime::{BackendList, Device, DeviceOptions};
use driftline_tpc::{Chain, Until};
use serde::Serialize;

use crate::frame::Kind;
use crate::{Config, Error, Frame, Progress, Results, Step};

/// Where to compute. None of it changes a result.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EngineOptions {
    /// The back ends to try, in order, parsed from text such as `cuda:1,cpu`. Default: `auto`.
    pub backends: BackendList,
    /// Threads of the `cpu` back end. Default: one for each core.
    pub threads: Option<usize>,
    /// Device memory that may be used, in bytes. Default: no limit.
    pub memory_limit: Option<u64>,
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
}

/// What an engine shares with its frames and results.
pub(crate) struct Setup {
    pub(crate) config: Config,
    pub(crate) device: Device,
    /// Back ends that were tried first and failed.
    pub(crate) fallbacks: Vec<String>,
}

/// Loads and reconstructs frames of one detector on one device.
pub struct Engine {
    setup: Arc<Setup>,
    chain: Chain,
}

impl Engine {
    /// Opens the first back end that works and compiles the kernels for it.
    pub fn new(config: Config, options: &EngineOptions) -> Result<Self, Error> {
        let (threads, memory_limit) = (options.threads, options.memory_limit);
        let limits = DeviceOptions { threads, memory_limit, ..DeviceOptions::default() };
        let (device, fallbacks) = Device::select(&options.backends, &limits)?;
        let chain = Chain::new(&device, &config.detector, &config.tpc)?;
        Ok(Self { setup: Arc::new(Setup { config, device, fallbacks }), chain })
    }

    /// Reads a folder of tables, or one table file, checks it against the detector and packs it
    /// into pinned memory.
    pub fn load(&self, path: &Path, progress: Progress) -> Result<Frame, Error> {
        Frame::load(&self.setup, path, progress)
    }

    /// Runs `steps` and what they need; with none, all that the frame allows.
    pub fn reconstruct(&self, frame: &Frame, steps: &[Step], progress: Progress) -> Result<Results, Error> {
        if !Arc::ptr_eq(&self.setup, &frame.origin.setup) {
            return Err(Error::ForeignFrame);
        }
        let until = last_stage(frame.origin.kind, steps)?;
        let output =
            self.chain.run(&frame.input, until, progress).map_err(|error| frame.origin.explain(error))?;
        Ok(Results::new(frame.origin.clone(), output, until))
    }

    /// Reconstructs once with every launch timed, which slows it down. The slowest comes first.
    pub fn profile(&mut self, frame: &Frame, steps: &[Step]) -> Result<Vec<KernelTime>, Error> {
        let device = &self.setup.device;
        device.set_profiling(true);
        let outcome = self.reconstruct(frame, steps, &|_| {});
        let profile = device.take_profile();
        device.set_profiling(false);
        outcome?;
        let times = profile?.into_iter().map(|time| KernelTime {
            name: time.kernel,
            stage: time.stage,
            launches: time.launches,
            seconds: time.seconds,
        });
        let mut times: Vec<_> = times.collect();
        times.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        Ok(times)
    }

    /// The most device memory that has been in use at once, in bytes.
    pub fn peak_device_bytes(&self) -> u64 {
        self.setup.device.peak_bytes()
    }
}

fn last_stage(kind: Kind, steps: &[Step]) -> Result<Until, Error> {
    for &step in steps {
        let reason = match step {
            Step::Tpc => continue,
            Step::Clusters if kind == Kind::Digits => continue,
            Step::Clusters => format!("it needs tpc_digits, but the input is {}", kind.table()),
            _ => "this version has only `clusters` and `tpc`".to_owned(),
        };
        return Err(Error::Step { step, reason });
    }
    Ok(if steps.is_empty() || steps.contains(&Step::Tpc) { Until::Tracks } else { Until::Clusters })
}
