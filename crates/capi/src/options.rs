//! What an engine is made from.

use std::ffi::c_char;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use driftline::{Config, EngineOptions, Mapping};

use crate::arguments::text;
use crate::handles::{Object, lock};
use crate::status::{DRIFTLINE_ERROR_DATA, Failure, Result, Status, guard};

const MAX_THREADS: u32 = 1024;

/// A detector, settings and a device, from which engines are made.
pub struct Options(pub(crate) Mutex<Choices>);

impl Object for Options {
    const NAME: &str = "options";
}

#[derive(Clone, Default)]
pub(crate) struct Choices {
    detector: Option<Detector>,
    frame: Option<PathBuf>,
    overrides: Vec<String>,
    mapping: Mapping,
    pub(crate) device: EngineOptions,
}

#[derive(Clone)]
enum Detector {
    Named(String),
    Text(String),
}

impl Choices {
    pub(crate) fn config(&self) -> Result<Config> {
        if let Some(path) = &self.frame {
            // Else a mistyped path would pass for a frame with no conditions.
            fs::metadata(path).map_err(|cause| {
                Failure::new(DRIFTLINE_ERROR_DATA, format!("{}: {cause}", path.display()))
            })?;
        }
        self.config_for(self.frame.as_deref())
    }

    /// The settings that `frame` asks of an engine that has `own`. One that states nothing asks for those.
    pub(crate) fn config_asked_by(&self, frame: &Path, own: &Config) -> Result<Config> {
        // A frame.json may leave the detector to the engine.
        if frame.join("frame.json").exists()
            && let Ok(config) = self.config_for(Some(frame))
        {
            return Ok(config);
        }
        Ok(Config::from_toml(&own.to_toml(), Some(frame), &self.overrides)?
            .with_mapping(self.mapping.clone()))
    }

    fn config_for(&self, frame: Option<&Path>) -> Result<Config> {
        let config = match (&self.detector, frame) {
            (Some(Detector::Named(name)), _) => Config::load(Some(name), frame, &self.overrides),
            (Some(Detector::Text(toml)), _) => Config::from_toml(toml, frame, &self.overrides),
            (None, Some(_)) => Config::load(None, frame, &self.overrides),
            (None, None) => return Err(Failure::argument("the options name neither a detector nor a frame")),
        };
        Ok(config?.with_mapping(self.mapping.clone()))
    }
}

fn change<T>(options: *mut Options, value: Result<T>, set: impl FnOnce(&mut Choices, T)) -> Result {
    set(&mut lock(&Options::of(options)?.0), value?);
    Ok(())
}

/// Makes options with no detector, the back end "auto", all cores and all free memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_options_new(options: *mut *mut Options) -> Status {
    unsafe { Options::create(options, || Ok(Options(Mutex::default()))) }
}

/// Takes a preset, such as "alice", or the path of a detector file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_options_detector(options: *mut Options, name: *const c_char) -> Status {
    guard(|| {
        change(options, unsafe { text(name, "name") }, |own, name| {
            own.detector = Some(Detector::Named(name.into()))
        })
    })
}

/// Takes the text of a detector file instead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_options_detector_text(
    options: *mut Options,
    toml: *const c_char,
) -> Status {
    guard(|| {
        change(options, unsafe { text(toml, "toml") }, |own, toml| {
            own.detector = Some(Detector::Text(toml.into()))
        })
    })
}

/// Takes the conditions of the frame at `path`, as the command does, and its detector if none is named.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_options_frame(options: *mut Options, path: *const c_char) -> Status {
    guard(|| change(options, unsafe { text(path, "path") }, |own, path| own.frame = Some(path.into())))
}

/// Adds a setting, such as "field.bz=-0.5", which overrides the detector, the frame and earlier ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_options_set(options: *mut Options, setting: *const c_char) -> Status {
    guard(|| {
        change(options, unsafe { text(setting, "setting") }, |own, setting| {
            own.overrides.push(setting.into())
        })
    })
}

/// Reads a mapping file, for tables with other names and units.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_options_mapping(options: *mut Options, path: *const c_char) -> Status {
    guard(|| {
        let mapping = Mapping::load(Path::new(unsafe { text(path, "path") }?))?;
        change(options, Ok(mapping), |own, mapping| own.mapping = mapping)
    })
}

/// Takes the back ends to try in order, such as "cuda:1,cpu".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_options_backend(options: *mut Options, list: *const c_char) -> Status {
    guard(|| {
        let list = unsafe { text(list, "list") }?.parse().map_err(Failure::argument);
        change(options, list, |own, list| own.device.backends = list)
    })
}

/// Takes the threads for tables, files and the back end "cpu", up to 1024; 0 is one for each core.
#[unsafe(no_mangle)]
pub extern "C" fn driftline_options_threads(options: *mut Options, threads: u32) -> Status {
    guard(|| {
        let count = match threads {
            0 => Ok(None),
            1..=MAX_THREADS => Ok(Some(threads as usize)),
            _ => Err(Failure::argument(format!("{threads} threads are more than {MAX_THREADS}"))),
        };
        change(options, count, |own, count| own.device.threads = count)
    })
}

/// Takes the device memory that may be used; 0 is what is free. It changes no result.
#[unsafe(no_mangle)]
pub extern "C" fn driftline_options_memory_limit(options: *mut Options, bytes: u64) -> Status {
    guard(|| change(options, Ok(bytes), |own, bytes| own.device.memory_limit = (bytes > 0).then_some(bytes)))
}

/// Frees options. Like each function that frees, it takes NULL too.
#[unsafe(no_mangle)]
pub extern "C" fn driftline_options_free(options: *mut Options) -> Status {
    Options::free(options)
}
