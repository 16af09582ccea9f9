//! `driftline bench`.

use std::collections::BTreeMap;
use std::time::Instant;

use driftline::{Engine, KernelTime, Summary};
use serde::Serialize;

use crate::args::Bench;
use crate::progress::timed;
use crate::text::{self, count, duration, line};
use crate::{Result, run};

#[derive(Serialize)]
struct Measurement {
    #[serde(flatten)]
    summary: Summary,
    seconds: f64,
    runs: Vec<f64>,
    peak_device_bytes: u64,
    stages: BTreeMap<String, f64>,
    kernels: Vec<KernelTime>,
}

pub fn bench(args: &Bench) -> Result<String> {
    run::limit_threads(&args.common)?;
    run::check_side_outputs(&args.common)?;
    let measurement = measure(args)?;
    // Prints the warnings, which JSON readers should see too.
    let lines = text::describe(&measurement.summary);
    Ok(if args.json { serde_json::to_string_pretty(&measurement)? } else { measurement.text(lines) })
}

fn measure(args: &Bench) -> Result<Measurement> {
    // One after the other, so that each is timed undisturbed.
    let mut options = run::options(&args.common);
    options.trace = false;
    let mut engine = Engine::new(run::config(&args.input, &args.common)?, &options)?;
    let (frame, _) = timed("loading", |progress| engine.load(&args.input, progress))?;
    let steps = &args.common.steps;
    let (warm, _) = timed("warming up", |progress| engine.reconstruct(&frame, steps, progress))?;
    let summary = warm.summary().clone();
    // Each run's results go before the next starts, which then reuses their pinned memory.
    drop(warm);
    let time_run = |run: u32| -> Result<f64> {
        let start = Instant::now();
        let results = engine.reconstruct(&frame, steps, &|_| {})?;
        let seconds = start.elapsed().as_secs_f64();
        let (checksum, first) = (&results.summary().checksum, &summary.checksum);
        if checksum != first {
            return Err(format!("run {run} gave the checksum {checksum}, but the warm-up {first}").into());
        }
        if results.summary().compression != summary.compression {
            return Err(format!("run {run} gave another compressed file than the warm-up").into());
        }
        Ok(seconds)
    };
    let (runs, _) = timed("timing", |progress| {
        let runs = (1..=args.repeat).inspect(|run| progress((run - 1) as f32 / args.repeat as f32));
        runs.map(time_run).collect::<Result<Vec<_>>>()
    })?;
    let peak_device_bytes = engine.peak_device_bytes();
    // Only this run is traced, so the timed ones pay nothing for it.
    if args.common.trace.is_some() {
        engine.start_trace();
    }
    let kernels = engine.profile(&frame, steps)?;
    if let Some(file) = &args.common.trace {
        engine.take_trace()?.write(file)?;
    }
    args.common.tuning.write(|| engine.sizes())?;
    let mut stages = BTreeMap::new();
    for kernel in &kernels {
        *stages.entry(kernel.stage.clone()).or_default() += kernel.seconds;
    }
    Ok(Measurement { summary, seconds: median(&runs), runs, peak_device_bytes, stages, kernels })
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

impl Measurement {
    fn text(&self, mut lines: Vec<[String; 2]>) -> String {
        let rate = self.summary.input_rows as f64 / self.seconds / 1e6;
        let noun = text::noun(self.summary.input_table);
        lines.extend([
            line("Start-up", duration(self.summary.startup_seconds)),
            line("Loading", duration(self.summary.load_seconds)),
            line("Runs", self.runs.iter().map(|&seconds| duration(seconds)).collect::<Vec<_>>().join(", ")),
            line("Median", format!("{}, {rate:.1} million {noun}/s", duration(self.seconds))),
            line("Memory", format!("{} at most on the device", text::bytes(self.peak_device_bytes))),
        ]);
        let total = self.stages.values().sum::<f64>().max(f64::MIN_POSITIVE);
        let row = |stage: &str, kernel: Option<&KernelTime>, seconds: f64| {
            let cell = |text: fn(&KernelTime) -> Option<String>| kernel.and_then(text).unwrap_or_default();
            [
                stage.to_owned(),
                cell(|kernel| Some(kernel.name.clone())),
                cell(|kernel| Some(count(kernel.launches))),
                format!("{:.3}", 1e3 * seconds),
                format!("{:.1}%", 100.0 * seconds / total),
                cell(|kernel| kernel.registers.map(|registers| registers.to_string())),
                cell(|kernel| kernel.occupancy.map(|share| format!("{:.0}%", 100.0 * share))),
            ]
        };
        let mut stages: Vec<_> = self.stages.iter().collect();
        stages.sort_by(|a, b| b.1.total_cmp(a.1));
        let mut rows =
            vec![["Stage", "Kernel", "Launches", "ms", "Share", "Registers", "Occupancy"].map(String::from)];
        for (stage, &seconds) in stages {
            rows.push(row(stage, None, seconds));
            let kernels = self.kernels.iter().filter(|kernel| kernel.stage == *stage);
            rows.extend(kernels.map(|kernel| row("", Some(kernel), kernel.seconds)));
        }
        format!("{}\n{}", text::table(&lines, 2), text::table(&rows, 2))
    }
}
