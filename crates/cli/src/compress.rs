//! `driftline compress` and `driftline decompress`.

use std::mem;

use driftline::{Engine, Progress, Step};

use crate::args::{Compress, Decompress};
use crate::progress::timed;
use crate::text::{self, line};
use crate::{Result, run};

pub fn compress(args: &Compress) -> Result<String> {
    let Compress { input, output, json, common } = args;
    run::limit_threads(common)?;
    run::check_side_outputs(common)?;
    let (config, steps) = (run::config(input, common)?, &[Step::Compress]);
    let load =
        |progress: Progress| Engine::with_frame_for(&config, &run::options(common), input, steps, progress);
    let ((engine, frame), _) = timed("loading", load)?;
    let (results, _) = timed("compressing", |progress| engine.reconstruct(&frame, steps, progress))?;
    if let Some(file) = &common.trace {
        engine.take_trace()?.write(file)?;
    }
    common.tuning.write(|| engine.sizes())?;
    results.write_compressed(output)?;
    let summary = results.summary().clone();
    // The process ends next, which frees gigabytes of pinned memory faster than the driver would.
    mem::forget((engine, frame, results));
    let mut lines = text::describe(&summary);
    lines.extend([line("Time", text::times(&summary)), line("File", output.display().to_string())]);
    Ok(if *json { serde_json::to_string_pretty(&summary)? } else { text::table(&lines, 2) })
}

pub fn decompress(args: &Decompress) -> Result<String> {
    let Decompress { input, output, common } = args;
    run::limit_threads(common)?;
    if common.trace.is_some() {
        return Err("`decompress` writes no trace; use `bench FILE --steps clusters --trace`".into());
    }
    if common.tuning.write_sizes.is_some() {
        return Err("`decompress` writes no sizes; use `bench FILE --steps clusters --write-sizes`".into());
    }
    if common.debugging.dump.is_some() || !common.debugging.on_cpu.is_empty() {
        return Err("`decompress` has neither --dump nor --on-cpu; use `run FILE --steps clusters`".into());
    }
    let options = run::options(common);
    let (summary, _) =
        timed("decompressing", |progress| driftline::decompress(input, output, &options, progress))?;
    let mut lines = text::describe(&summary);
    lines.extend([line("Time", text::times(&summary)), line("Results", output.display().to_string())]);
    Ok(text::table(&lines, 2))
}
