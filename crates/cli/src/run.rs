//! `driftline run`.

use std::fs;
use std::path::Path;

use driftline::{Config, Engine, EngineOptions, Frame};

use crate::Result;
use crate::args::{Common, Run};
use crate::progress::timed;
use crate::report::{self, duration, line};

pub fn run(args: &Run) -> Result<String> {
    limit_threads(&args.common)?;
    reconstruct(&args.input, Some(&args.output), &args.common)
}

/// Reconstructs a frame, writes the results if there is a folder for them, and returns the report.
pub fn reconstruct(input: &Path, output: Option<&Path>, common: &Common) -> Result<String> {
    let (engine, frame, loading) = load(input, common)?;
    let (results, work) =
        timed("reconstructing", |progress| engine.reconstruct(&frame, &common.steps, progress))?;
    drop(frame);
    let mut times = format!("{} to load, {} to reconstruct", duration(loading), duration(work));
    if let Some(folder) = output {
        let ((), writing) = timed("writing", |progress| results.write(folder, progress))?;
        times += &format!(", {} to write", duration(writing));
    }
    let mut lines = report::describe(results.summary());
    lines.push(line("Time", times));
    lines.extend(output.map(|folder| line("Results", folder.display().to_string())));
    Ok(report::table(&lines, 2))
}

/// The engine that the flags ask for, the frame, and the seconds that loading it took.
pub fn load(input: &Path, common: &Common) -> Result<(Engine, Frame, f64)> {
    // Else a mistyped path would be reported as a frame that names no detector.
    fs::metadata(input).map_err(|cause| format!("{}: {cause}", input.display()))?;
    let config = Config::load(common.detector.as_deref(), Some(input), &common.overrides)?;
    let mut options = EngineOptions::default();
    options.backends = common.backend.clone();
    options.threads = common.threads.map(usize::from);
    options.memory_limit = common.memory_limit;
    let engine = Engine::new(config, &options)?;
    let (frame, seconds) = timed("loading", |progress| engine.load(input, progress))?;
    Ok((engine, frame, seconds))
}

/// Applies `--threads` to all work on the host; once in a process.
pub fn limit_threads(common: &Common) -> Result<()> {
    let threads = common.threads.map_or(0, usize::from);
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?)
}
