//! One detector on the CPU and on OpenCL, which must give the same results.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use driftline::{Config, Engine, EngineOptions, Simulation, Step, Tables};
use driftline_detector::{Detector, presets};

use super::outcome::Outcome;
use crate::support::{Scratch, backends};

/// The tests take turns on these, so that OpenCL's kernels are made ready once for all detectors.
static ENGINES: LazyLock<Mutex<Vec<Engine>>> = LazyLock::new(|| {
    let open = |backend: &str| {
        let mut options = EngineOptions::default();
        (options.backends, options.specialise) = (backend.parse().unwrap(), false);
        Engine::new(Config::load(Some("alice"), None, &[]).unwrap(), &options).unwrap()
    };
    Mutex::new(backends().map(open).collect())
});

pub struct Bench {
    pub detector: Detector,
    config: Config,
    engines: MutexGuard<'static, Vec<Engine>>,
}

impl Bench {
    pub fn new(preset: &str) -> Self {
        Self::with(preset, &[])
    }

    /// With settings as for `--set`.
    pub fn with(preset: &str, settings: &[&str]) -> Self {
        let settings: Vec<_> = settings.iter().map(ToString::to_string).collect();
        let config = Config::load(Some(preset), None, &settings).unwrap();
        let mut engines = ENGINES.lock().unwrap_or_else(PoisonError::into_inner);
        engines.iter_mut().for_each(|engine| engine.reconfigure(config.clone()).unwrap());
        let mut table: toml::Table = presets::text(preset).unwrap().parse().unwrap();
        table.retain(|key, _| ["field", "beam", "material", "tpc", "silicon", "trd"].contains(&key));
        let mut detector: Detector = table.try_into().unwrap();
        if let Some(bz) = settings.iter().find_map(|setting| setting.strip_prefix("field.bz=")) {
            detector.field.bz = bz.parse().unwrap();
        }
        Self { detector, config, engines }
    }

    /// Writes collisions of the built-in simulation into `scratch`.
    pub fn collide(&self, simulation: &Simulation, scratch: &Scratch) -> Tables {
        simulation.write(&self.config, &scratch.path("frame"), &|_| {}).unwrap();
        Tables::at(&scratch.path("frame")).unwrap()
    }

    pub fn run(&self, tables: &Tables) -> Outcome {
        self.run_steps(tables, &[])
    }

    pub fn run_steps(&self, tables: &Tables, steps: &[Step]) -> Outcome {
        let mut outcomes = self.engines.iter().map(|engine| {
            let frame = engine.load_tables(tables, &|_| {}).unwrap();
            Outcome(engine.reconstruct(&frame, steps, &|_| {}).unwrap())
        });
        let first = outcomes.next().unwrap();
        for other in outcomes {
            assert_eq!(first.checksum(), other.checksum(), "the devices differ");
            assert_eq!(first.losses(), other.losses(), "the devices differ");
        }
        first.assert_finite();
        first
    }
}
