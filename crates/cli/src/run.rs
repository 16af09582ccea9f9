//! `driftline run`.

use std::path::Path;
use std::{fs, mem};

use driftline::{Config, Engine, EngineOptions};

use crate::Result;
use crate::args::{Common, Run};
use crate::progress::timed;
use crate::report::{self, line};

pub fn run(args: &Run) -> Result<String> {
    limit_threads(&args.common)?;
    reconstruct(&args.input, Some(&args.output), &args.common)
}

/// Reconstructs a frame, writes the results if there is a folder for them, and returns the report.
pub fn reconstruct(input: &Path, output: Option<&Path>, common: &Common) -> Result<String> {
    let (config, options) = (config(input, common)?, options(common));
    let ((engine, frame), _) =
        timed("loading", |progress| Engine::with_frame(&config, &options, input, progress))?;
    let (results, _) =
        timed("reconstructing", |progress| engine.reconstruct(&frame, &common.steps, progress))?;
    if let Some(file) = &common.trace {
        engine.take_trace()?.write(file)?;
    }
    if let Some(folder) = output {
        timed("writing", |progress| results.write(folder, progress))?;
    }
    let mut lines = report::describe(results.summary());
    lines.push(line("Time", report::times(results.summary())));
    lines.extend(output.map(|folder| line("Results", folder.display().to_string())));
    // The process ends next, which frees gigabytes of pinned memory faster than the driver would.
    mem::forget((engine, frame, results));
    Ok(report::table(&lines, 2))
}

/// The settings that the flags and the frame ask for.
pub fn config(input: &Path, common: &Common) -> Result<Config> {
    // Else a mistyped path would be reported as a frame that names no detector.
    fs::metadata(input).map_err(|cause| format!("{}: {cause}", input.display()))?;
    Ok(Config::load(common.detector.as_deref(), Some(input), &common.overrides)?)
}

pub fn options(common: &Common) -> EngineOptions {
    let mut options = EngineOptions::default();
    options.backends = common.backend.clone();
    options.threads = common.threads.map(usize::from);
    options.memory_limit = common.memory_limit;
    options.specialise = !common.no_specialise;
    options.overlap = !common.no_overlap;
    options.trace = common.trace.is_some();
    options
}

/// Applies `--threads` to all work on the host; once in a process.
pub fn limit_threads(common: &Common) -> Result<()> {
    let threads = common.threads.map_or(0, usize::from);
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?)
}
