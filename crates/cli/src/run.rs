//! `driftline run` and `driftline refit`.

use std::path::Path;
use std::{fs, mem};

use driftline::{Config, Engine, EngineOptions, Mapping, Progress, Trace};
use driftline_io::{is_root, root_library};

use crate::Result;
use crate::args::{Common, Run};
use crate::progress::timed;
use crate::text::{self, line};

pub fn run(args: &Run) -> Result<String> {
    limit_threads(&args.common)?;
    let config = config(&args.input, &args.common)?;
    reconstruct(&config, &args.input, Some(&args.output), args.submission.as_deref(), &args.common)
}

pub fn refit(args: &Run) -> Result<String> {
    let Run { input, output, submission, common } = args;
    limit_threads(common)?;
    if common.afresh {
        return Err("`refit` keeps the tracks' hits; to search again, use `run --afresh`".into());
    }
    exists(input)?;
    let config = Config::for_refit(common.detector.as_deref(), input, &common.settings())?;
    reconstruct(&config.with_mapping(mapping(common)?), input, Some(output), submission.as_deref(), common)
}

/// Reconstructs a frame, writes what there is a place for, and returns the report.
pub fn reconstruct(
    config: &Config,
    input: &Path,
    output: Option<&Path>,
    submission: Option<&Path>,
    common: &Common,
) -> Result<String> {
    output.map_or(Ok(()), can_handle)?;
    check_side_outputs(common)?;
    let load =
        |progress: Progress| Engine::with_frame_for(config, &options(common), input, &common.steps, progress);
    let ((engine, frame), _) = timed("loading", load)?;
    let (results, _) =
        timed("reconstructing", |progress| engine.reconstruct(&frame, &common.steps, progress))?;
    if let Some(file) = &common.trace {
        engine.take_trace()?.write(file)?;
    }
    common.tuning.write(|| engine.sizes())?;
    if let Some(file) = submission {
        results.write_submission(file)?;
    }
    if let Some(folder) = output {
        timed("writing", |progress| match is_root(folder) {
            true => results.write_root(folder),
            false => results.write(folder, progress),
        })?;
    }
    let mut lines = text::describe(results.summary());
    lines.push(line("Time", text::times(results.summary())));
    lines.extend(output.map(|folder| line("Results", folder.display().to_string())));
    // The process ends next, which frees gigabytes of pinned memory faster than the driver would.
    mem::forget((engine, frame, results));
    Ok(text::table(&lines, 2))
}

/// The settings that the flags and the frame ask for.
pub fn config(input: &Path, common: &Common) -> Result<Config> {
    exists(input)?;
    let mapping = mapping(common)?;
    Ok(Config::load(common.detector.as_deref(), Some(input), &common.settings())?.with_mapping(mapping))
}

pub fn mapping(common: &Common) -> Result<Mapping> {
    Ok(common.mapping.as_deref().map(Mapping::load).transpose()?.unwrap_or_default())
}

/// Else a mistyped path would be reported as a frame that names no detector.
pub fn exists(input: &Path) -> Result<()> {
    fs::metadata(input).map_err(|cause| format!("{}: {cause}", input.display()))?;
    can_handle(input)
}

/// Says before any work that this program has no library for a ROOT file.
fn can_handle(path: &Path) -> Result<()> {
    Ok(is_root(path).then(|| root_library(path)).transpose().map(drop)?)
}

/// Says before any work that the trace or the sizes could not be kept.
pub fn check_side_outputs(common: &Common) -> Result<()> {
    common.trace.as_deref().map_or(Ok(()), Trace::check_output)?;
    common.tuning.check_output()
}

pub fn options(common: &Common) -> EngineOptions {
    let mut options = EngineOptions::default();
    options.backends = common.backend.clone();
    options.threads = common.threads.map(usize::from);
    options.memory_limit = common.memory_limit;
    options.specialise = !common.no_specialise;
    options.cooperative = !common.no_cooperative;
    options.overlap = !common.no_overlap;
    options.trace = common.trace.is_some();
    common.debugging.apply(&mut options);
    options.tuning = common.tuning.tuning();
    options
}

/// Applies `--threads` to all work on the host; once in a process.
pub fn limit_threads(common: &Common) -> Result<()> {
    let threads = common.threads.map_or(0, usize::from);
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?)
}
