//! Settings made ready on one device.

mod aids;
pub(crate) mod cache;
pub(crate) mod dump;

use std::sync::{Arc, Mutex, OnceLock};

use driftline_calibration::Maps;
use driftline_runtime::Device;

pub(crate) use self::aids::Aids;
use crate::{Config, EngineOptions, Error, Step, calibration};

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

    pub(crate) fn open(config: Config, options: &EngineOptions) -> Result<Arc<Self>, Error> {
        let (device, fallbacks) = options.open(&options.backends)?;
        let aids = Aids::open(options, &device)?;
        Ok(Self::new(config, device, fallbacks, aids, options))
    }

    /// The same but for `config`'s calibration, whose tables are read again. It takes this one's frames.
    pub(crate) fn recalibrated(&self, config: Config) -> Result<Arc<Self>, Error> {
        let setup = Self {
            config,
            device: self.device.clone(),
            fallbacks: self.fallbacks.clone(),
            overlap: self.overlap,
            aids: self.aids.clone(),
            maps: Mutex::default(),
            calorimeter: self.calorimeter.clone(),
            lineage: self.lineage.clone(),
        };
        setup.maps(Step::Tpc)?;
        Ok(Arc::new(setup))
    }

    /// Whether it takes a frame that was loaded with `other`.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.lineage, &other.lineage)
    }
}
