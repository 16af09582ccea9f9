//! `driftline windows`.

use std::path::PathBuf;

use clap::{Args, value_parser};
use driftline::{Engine, WindowSize};

use crate::args::Common;
use crate::progress::timed;
use crate::text::{self, count, duration, line};
use crate::{Result, run};

#[derive(Args)]
pub struct Windows {
    /// A frame with tpc_digits and their truth
    input: PathBuf,
    /// The folder for windows.parquet
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The cells around each peak
    #[arg(long, value_name = "ROWS,PADS,BINS", default_value = "7,7,7")]
    window: WindowSize,
    /// The most peaks to write, evenly spread over the frame
    #[arg(long, value_name = "N", default_value_t = 500_000, value_parser = value_parser!(u32).range(1..))]
    count: u32,
    #[command(flatten)]
    common: Common,
}

pub fn windows(args: &Windows) -> Result<String> {
    let Windows { input, output, window, common, .. } = args;
    run::limit_threads(common)?;
    let engine = Engine::new(run::config(input, common)?, &run::options(common))?;
    let (written, seconds) =
        timed("labelling", |progress| engine.write_windows(input, output, *window, args.count, progress))?;
    let [windows, peaks, kept] = [written.windows, written.peaks, written.kept].map(count);
    let lines = [
        line(
            "Windows",
            format!("{windows} of {peaks} peaks, {kept} of them to keep, in {}", duration(seconds)),
        ),
        line("Output", output.display().to_string()),
    ];
    Ok(text::table(&lines, 2))
}
