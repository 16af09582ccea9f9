//! `driftline tune`, and the flags by which other commands take its sizes.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use driftline::{Engine, Sizes, Tuned, Tuning};

use crate::args::Common;
use crate::progress::timed;
use crate::text::{self, duration, line};
use crate::{Result, run};

/// A whole run that is longer by this share is worth a warning.
const SLOWER: f64 = 0.03;

#[derive(Args)]
pub struct Tune {
    /// A frame like those that will be reconstructed
    pub input: PathBuf,
    /// The file for the launch sizes
    #[arg(short, long, value_name = "FILE.json")]
    pub output: PathBuf,
    /// Seconds to spend at most, after the first run
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = value_parser!(u32).range(1..))]
    pub budget: u32,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Launch sizes")]
pub struct TuningFlags {
    /// Launch sizes, as `tune` writes them; may be repeated, and a later file wins
    #[arg(long = "tuning", value_name = "FILE.json")]
    files: Vec<PathBuf>,
    /// The device's usage by other work, in per cent, by which sizes are looked up
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u8).range(..=100))]
    usage: u8,
    /// Do not use the launch sizes that ship with Driftline
    #[arg(long)]
    no_built_in_tuning: bool,
    /// Write the launch sizes that were used
    #[arg(long, value_name = "FILE.json")]
    pub write_sizes: Option<PathBuf>,
}

impl TuningFlags {
    pub fn tuning(&self) -> Tuning {
        let mut tuning = Tuning::default();
        (tuning.files, tuning.usage, tuning.built_in) =
            (self.files.clone(), self.usage, !self.no_built_in_tuning);
        tuning
    }

    /// Whether any of them was given.
    pub fn is_given(&self) -> bool {
        !self.files.is_empty() || self.usage > 0 || self.no_built_in_tuning || self.write_sizes.is_some()
    }

    /// Refuses a file that [`write`](Self::write) would not replace.
    pub fn check_output(&self) -> Result<()> {
        Ok(self.write_sizes.as_deref().map_or(Ok(()), Sizes::check_output)?)
    }

    /// Writes the sizes if that is asked for.
    pub fn write(&self, sizes: impl FnOnce() -> Sizes) -> Result<()> {
        Ok(self.write_sizes.as_ref().map_or(Ok(()), |file| sizes().write(file))?)
    }
}

pub fn tune(args: &Tune) -> Result<String> {
    let Tune { input, output, budget, common } = args;
    run::limit_threads(common)?;
    let (config, mut options) = (run::config(input, common)?, run::options(common));
    options.trace = false;
    // Before the budget is spent on sizes that could not be kept.
    Sizes::check_output(output)?;
    common.tuning.check_output()?;

    let ((mut engine, frame), _) = timed("loading", |progress| {
        Engine::with_frame_for(&config, &options, input, &common.steps, progress)
    })?;
    let budget = Duration::from_secs((*budget).into());
    let (tuned, seconds) = timed("tuning", |progress| engine.tune(&frame, &common.steps, budget, progress))?;
    tuned.sizes.write(output)?;
    common.tuning.write(|| engine.sizes())?;

    let mut lines = text::describe(&tuned.summary);
    warn(&tuned);
    let (tried, changed) = (tuned.kernels.iter().map(|kernel| u64::from(kernel.tried)), changes(&tuned));
    let (tried, total) = (text::count(tried.sum()), tuned.kernels.len());
    let alone = [0, 1].map(|side| tuned.kernels.iter().map(|kernel| kernel.seconds[side]).sum());
    lines.extend([
        line(
            "Tried",
            format!(
                "{tried} settings in {}; {} of {total} kernels gain",
                duration(seconds),
                changed.len() - 1
            ),
        ),
        line("Kernels", compare(alone)),
    ]);
    lines.extend(tuned.seconds.map(|seconds| line("Whole run", compare(seconds))));
    lines.push(line("Sizes", output.display().to_string()));
    let changed = if changed.len() > 1 { text::table(&changed, 2) } else { String::new() };
    Ok(format!("{}\n{changed}", text::table(&lines, 2)))
}

fn warn(tuned: &Tuned) {
    if !tuned.is_complete {
        let untried = tuned.kernels.iter().filter(|kernel| kernel.tried == 0).count();
        let advice = "a longer --budget or a smaller frame would try more";
        text::note(
            "warning",
            &format!("the budget ended the search with {untried} kernels untried; {advice}"),
        );
    }
    if tuned.seconds.is_some_and(|[before, after]| after > (1.0 + SLOWER) * before) {
        text::note(
            "warning",
            "the kernels got faster, but the whole run did not: compare with `bench --tuning`",
        );
    }
}

fn compare([before, after]: [f64; 2]) -> String {
    let change = 100.0 * (after - before) / before.max(f64::MIN_POSITIVE);
    format!("{} before, {} after ({change:+.1}%)", duration(before), duration(after))
}

/// A heading, and a row for each kernel that gains.
fn changes(tuned: &Tuned) -> Vec<[String; 5]> {
    let rows = tuned.kernels.iter().filter_map(|kernel| {
        let [before, after] = kernel.seconds.map(|seconds| format!("{:.3}", 1e3 * seconds));
        Some([kernel.name.clone(), kernel.change.clone()?, kernel.tried.to_string(), before, after])
    });
    [["Kernel", "Settings", "Tried", "ms before", "ms after"].map(String::from)]
        .into_iter()
        .chain(rows)
        .collect()
}
