//! Driftline turns a particle detector's raw signals into clusters, tracks and vertices, on a CPU or a GPU,
//! with the same bits on each.
//!
//! An [`Engine`] is a [`Config`] made ready on one device. It loads a [`Frame`] from files or [`Tables`] and
//! reconstructs it into [`Results`], which can be written to a folder or taken as Arrow tables.
//! A [`Batch`] does all that for many frames, on several devices.
//!
//! ```no_run
//! use driftline::{Config, Engine, EngineOptions};
//! use std::path::Path;
//!
//! let input = Path::new("frame");
//! let config = Config::load(Some("alice"), Some(input), &[])?;
//! let engine = Engine::new(config, &EngineOptions::default())?;
//! let frame = engine.load(input, &|_| {})?;
//! let results = engine.reconstruct(&frame, &[], &|share| eprintln!("{:.0}%", 100.0 * share))?;
//! results.write(Path::new("out"), &|_| {})?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Files are decoded and encoded on the threads of the current `rayon` pool. Where a function returns an inner
//! crate's error, `?` turns it into an [`Error`].

mod batch;
mod calibration;
mod config;
mod devices;
mod diff;
mod encoding;
mod engine;
mod error;
mod frame;
mod network;
mod options;
mod pipeline;
mod plan;
mod report;
mod results;
mod setup;
mod sharing;
mod simulation;
mod step;
mod stored;
mod trace;
mod tuning;

#[doc(hidden)]
pub use batch::Lane;
pub use batch::{Batch, BatchReport, Status};
pub use config::{Config, ConfigError, Mapping};
#[doc(hidden)]
pub use config::{DetectorCheck, Preset, Setting, settings};
pub use devices::{DeviceInfo, devices};
pub use diff::{Difference, diff};
pub use driftline_io::{Progress, Tables};
pub use driftline_report::{Cuts, Scores};
pub use driftline_runtime::{BackendList, Registered};
pub use encoding::{Encoded, Encoding};
pub use engine::{Engine, KernelTime};
pub use error::Error;
pub use frame::Frame;
pub use network::{WindowSize, WrittenWindows};
pub use options::EngineOptions;
pub use report::{Report, ReportOptions, evaluate};
pub use results::{Compression, Dropped, Results, Summary, decompress};
pub use simulation::{Simulation, System};
pub use step::Step;
pub use trace::Trace;
pub use tuning::{Sizes, Tuned, TunedKernel, Tuning};

use plan::Plan;

/// The text of a JSON file.
fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("all keys are text") + "\n"
}
