//! Measures launch sizes on a frame.

use std::time::{Duration, Instant};

use driftline_runtime::tuning::{self, Finding, Shape, Table, median};

use super::Sizes;
use super::names::name_of;
use crate::setup::Setup;
use crate::{Engine, EngineOptions, Error, Frame, Progress, Results, Step, Summary};

/// The search gets so many tenths of the budget. The rest times whole runs, before and after.
const SEARCH_TENTHS: u32 = 9;
const MOST_WHOLE_RUNS: u32 = 9;

/// What [`Engine::tune`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned {
    /// The sizes of each kernel that ran, and all others that the engine was given.
    pub sizes: Sizes,
    /// The slowest first.
    pub kernels: Vec<TunedKernel>,
    /// The median seconds of a whole reconstruction, with the sizes before and after, if they differ.
    pub seconds: Option<[f64; 2]>,
    /// Whether the budget sufficed to try everything.
    pub is_complete: bool,
    /// Of the first run. Every other gave its checksum.
    pub summary: Summary,
}

/// What became of one kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TunedKernel {
    /// As in the file, such as `tpc.follow_seeds`.
    pub name: String,
    /// How many other sizes and variants were timed.
    pub tried: u32,
    /// Of all its launches in one run, each alone on the device, before and after.
    pub seconds: [f64; 2],
    /// Its new settings in words, if any clearly beat the old.
    pub change: Option<String>,
}

fn is_same(results: &Results, expected: &Summary) -> bool {
    let summary = results.summary();
    summary.checksum == expected.checksum && summary.compression == expected.compression
}

impl Engine {
    /// Reconstructs `frame` many times, with other launch sizes and variants of its kernels, and keeps the fastest.
    /// It takes about `budget` at most after the first run, and fails if any run gives another checksum.
    pub fn tune(
        &mut self,
        frame: &Frame,
        steps: &[Step],
        budget: Duration,
        progress: Progress,
    ) -> Result<Tuned, Error> {
        let summary = self.reconstruct(frame, steps, &|_| {})?.summary().clone();
        let (start, device) = (Instant::now(), &self.setup.device);
        let advance = || progress(start.elapsed().div_duration_f32(budget).min(1.0));

        // Kernels that overlapped would lengthen each other's times.
        let options = EngineOptions { overlap: false, ..EngineOptions::default() };
        let serial = Self::on(
            Setup::new(
                self.setup.config.clone(),
                device.clone(),
                Vec::new(),
                self.setup.aids.clone(),
                &options,
            ),
            start,
        );
        let copy =
            Frame { inputs: frame.inputs.clone(), setup: serial.setup.clone(), origin: frame.origin.clone() };
        let mut chain = || {
            advance();
            serial.reconstruct(&copy, steps, &|_| {}).map(|results| is_same(&results, &summary))
        };
        let findings = tuning::tune(device, budget / 10 * SEARCH_TENTHS, &mut chain)?;

        let before = tuning::table(device);
        let tables = [before.clone(), with_findings(before, &findings.kernels)];
        let mut time = |table: &Table| {
            advance();
            tuning::set_table(device, table.clone());
            let start = Instant::now();
            let results = self.reconstruct(frame, steps, &|_| {})?;
            let seconds = start.elapsed().as_secs_f64();
            let changed = || tuning::checksum_changed("when kernels overlapped").into();
            is_same(&results, &summary).then_some(seconds).ok_or_else(changed)
        };
        let has_gain = findings.kernels.iter().any(|finding| finding.after.is_some());
        let seconds = has_gain.then(|| compare(&tables, &mut time, budget.saturating_sub(start.elapsed())));
        let seconds = seconds.transpose().inspect_err(|_| tuning::set_table(device, tables[0].clone()))?;

        let (kernels, mut sizes): (Vec<_>, _) =
            (findings.kernels.iter().filter_map(describe).collect(), self.sizes());
        for entry in &mut sizes.entries {
            let changed = kernels.iter().find(|kernel| kernel.name == entry.name && kernel.change.is_some());
            entry.gain =
                changed.map(|kernel| (1e3 * (1.0 - kernel.seconds[1] / kernel.seconds[0])).round() / 1e3);
        }
        Ok(Tuned { sizes, kernels, seconds, is_complete: findings.is_complete, summary })
    }
}

/// The median times with each table, from runs that take turns. The second comes last, and so stays.
fn compare(
    tables: &[Table; 2],
    time: &mut dyn FnMut(&Table) -> Result<f64, Error>,
    budget: Duration,
) -> Result<[f64; 2], Error> {
    let (start, mut times) = (Instant::now(), [Vec::new(), Vec::new()]);
    for runs in 1..=MOST_WHOLE_RUNS {
        for (table, times) in tables.iter().zip(&mut times) {
            times.push(time(table)?);
        }
        if start.elapsed() / runs * (runs + 1) > budget {
            break;
        }
    }
    Ok(times.map(|times| median(&times)))
}

/// A new shape holds from the table's usage to the end of the range that it replaces.
fn with_findings(mut table: Table, findings: &[Finding]) -> Table {
    let usage = table.usage;
    for finding in findings.iter().filter(|finding| finding.after.is_some()) {
        let slots = &mut table.slots(finding.kernel.clone())[usage..];
        let old = slots[0];
        slots.iter_mut().take_while(|slot| **slot == old).for_each(|slot| *slot = Some(finding.shape));
    }
    table
}

fn describe(finding: &Finding) -> Option<TunedKernel> {
    let Shape { block, grid, resident_threads, unroll, spread } = finding.shape;
    let settings = [
        ("block", block),
        ("grid", grid),
        ("resident", resident_threads),
        ("unroll", unroll),
        ("spread", spread),
    ];
    let words: Vec<_> = settings
        .iter()
        .filter(|(_, value)| *value > 0)
        .map(|(name, value)| format!("{name} {value}"))
        .collect();
    Some(TunedKernel {
        name: name_of(&finding.kernel)?,
        tried: finding.tried,
        seconds: [finding.before, finding.after.unwrap_or(finding.before)],
        change: finding.after.map(|_| if words.is_empty() { "default".into() } else { words.join(", ") }),
    })
}
