//! Engines, and the frames that they load and reconstruct.

use std::ffi::c_char;
use std::path::Path;
use std::sync::{Arc, Mutex};

use driftline::{Config, Step};
use rayon::ThreadPool;

use crate::arguments::text;
use crate::handles::{Object, lock};
use crate::options::{Choices, Options};
use crate::results::Results;
use crate::status::{DRIFTLINE_ERROR_SETTINGS, Failure, Result, Status};
use crate::tables::Tables;
use crate::threads;

/// Settings made ready on one device. Keep it for many frames.
pub struct Engine {
    pub(crate) engine: driftline::Engine,
    choices: Choices,
    config: Config,
    pub(crate) pool: Arc<ThreadPool>,
    /// Held by a reconstruction, which plans with all of the device's free memory.
    turn: Mutex<()>,
}

impl Object for Engine {
    const NAME: &str = "engine";
}

/// One input, checked and packed for the engine that made it. It can be reconstructed any number of times.
pub struct Frame(pub(crate) driftline::Frame);

impl Object for Frame {
    const NAME: &str = "frame";
}

impl Engine {
    fn new(choices: Choices) -> Result<Self> {
        let pool = Arc::new(threads::start(choices.device.threads)?);
        let (engine, config) = pool.install(|| -> Result<_> {
            let config = choices.config()?;
            Ok((driftline::Engine::new(config.clone(), &choices.device)?, config))
        })?;
        Ok(Self { engine, choices, config, pool, turn: Mutex::default() })
    }

    fn share(&self, choices: Choices) -> Result<Self> {
        let unstated =
            || Failure::argument("the options of an engine that shares a device need a memory limit");
        let memory_limit = choices.device.memory_limit.ok_or_else(unstated)?;
        let config = self.pool.install(|| choices.config())?;
        let _turn = lock(&self.turn);
        let engine = self.engine.share(config.clone(), memory_limit)?;
        // With the same threads, one engine's reconstruction could wait inside the other's.
        let pool = Arc::new(threads::start(choices.device.threads)?);
        Ok(Self { engine, choices, config, pool, turn: Mutex::default() })
    }

    fn load(&self, path: &Path) -> Result<Frame> {
        self.pool.install(|| {
            if self.choices.config_asked_by(path, &self.config)?.to_toml() != self.config.to_toml() {
                let cause = "its conditions are not the engine's; make one with driftline_options_frame";
                return Err(Failure::new(DRIFTLINE_ERROR_SETTINGS, format!("{}: {cause}", path.display())));
            }
            Ok(Frame(self.engine.load(path, &|_| {})?))
        })
    }
}

/// Checks the settings, and opens the first back end that works. Kernels are compiled when a frame first needs them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_engine_new(options: *const Options, engine: *mut *mut Engine) -> Status {
    let make = || {
        let choices = lock(&Options::of(options)?.0).clone();
        Engine::new(choices)
    };
    unsafe { Engine::create(engine, make) }
}

/// Makes an engine on the device of `other`, with which it shares context, memory pools and compiled kernels. The
/// two can reconstruct at the same time. The options' back end is ignored. Their memory limit must be set, and
/// `other` has that much less until the new engine, its frames and its results are freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_engine_share(
    other: *const Engine,
    options: *const Options,
    engine: *mut *mut Engine,
) -> Status {
    let make = || {
        let choices = lock(&Options::of(options)?.0).clone();
        Engine::of(other)?.share(choices)
    };
    unsafe { Engine::create(engine, make) }
}

/// Frees an engine. Its device closes with the last of its frames and results.
#[unsafe(no_mangle)]
pub extern "C" fn driftline_engine_free(engine: *mut Engine) -> Status {
    Engine::free(engine)
}

/// Loads any folder or file that the command takes. One whose own conditions, such as a frame.json, would
/// change the engine's settings is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_frame_from_path(
    engine: *const Engine,
    path: *const c_char,
    frame: *mut *mut Frame,
) -> Status {
    unsafe { Frame::create(frame, || Engine::of(engine)?.load(Path::new(text(path, "path")?))) }
}

/// Loads tables in memory. Their plain columns are read now, and may change or go once this returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_frame_from_tables(
    engine: *const Engine,
    tables: *const Tables,
    frame: *mut *mut Frame,
) -> Status {
    let load = || {
        let (own, tables) = (Engine::of(engine)?, Tables::of(tables)?.contents());
        let load = || own.engine.load_tables(&unsafe { tables.gather() }, &|_| {});
        Ok(Frame(own.pool.install(load)?))
    };
    unsafe { Frame::create(frame, load) }
}

/// Frees a frame.
#[unsafe(no_mangle)]
pub extern "C" fn driftline_frame_free(frame: *mut Frame) -> Status {
    Frame::free(frame)
}

/// Runs `steps`, such as "tpc,its", and what they need. NULL or "" is all that the frame allows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_reconstruct(
    engine: *const Engine,
    frame: *const Frame,
    steps: *const c_char,
    results: *mut *mut Results,
) -> Status {
    let reconstruct = || {
        let (own, frame) = (Engine::of(engine)?, Frame::of(frame)?);
        let steps = if steps.is_null() { "" } else { unsafe { text(steps, "steps") }? };
        let steps = steps.trim().split_terminator(',').map(|step| step.parse().map_err(Failure::argument));
        let steps: Vec<Step> = steps.collect::<Result<_>>()?;
        let _turn = lock(&own.turn);
        let found = own.pool.install(|| own.engine.reconstruct(&frame.0, &steps, &|_| {}))?;
        Ok(Results::new(found, own.pool.clone()))
    };
    unsafe { Results::create(results, reconstruct) }
}
