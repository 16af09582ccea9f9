//! Runs the search on a device, with the caller's chain of kernels.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::knobs::{Hardware, Subject};
use super::search::{Rig, median, search};
use super::{KernelId, Shape, Table, set_table, table};
use crate::device::Executor;
use crate::programs::in_parallel;
use crate::{Device, Error, lock};

/// Runs that find out where the time is.
const SURVEYS: usize = 2;

/// What the search made of one kernel.
#[derive(Clone, Debug)]
pub struct Finding {
    pub kernel: KernelId,
    /// The fastest shape, which is the first unless another clearly beat it.
    pub shape: Shape,
    /// How many others were timed.
    pub tried: u32,
    /// Seconds in one run with the first shape.
    pub before: f64,
    /// With the fastest, if it is another.
    pub after: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Findings {
    /// The slowest first.
    pub kernels: Vec<Finding>,
    /// Whether the budget sufficed to try everything.
    pub is_complete: bool,
}

/// Times the kernels of `chain` in many shapes, and leaves the device with those that it had.
///
/// `chain` has run before, runs one kernel at a time, and returns whether its result is still the same.
pub fn tune<E: From<Error>>(
    device: &Device,
    budget: Duration,
    chain: &mut dyn FnMut() -> Result<bool, E>,
) -> Result<Findings, E> {
    let (given, start) = (table(device), Instant::now());
    let findings = OnDevice { device, given: &given, start, budget, chain, kernels: Vec::new() }.tune();
    set_table(device, given);
    findings
}

struct OnDevice<'a, E> {
    device: &'a Device,
    given: &'a Table,
    start: Instant,
    budget: Duration,
    chain: &'a mut dyn FnMut() -> Result<bool, E>,
    kernels: Vec<KernelId>,
}

/// Each kernel's seconds in one run, and its registers.
type Times = HashMap<KernelId, (f64, Option<u32>)>;

pub fn checksum_changed(cause: &str) -> Error {
    Error::Argument { operation: "tuning", reason: format!("the checksum changed {cause}; this is a bug") }
}

impl<E: From<Error>> OnDevice<'_, E> {
    fn tune(&mut self) -> Result<Findings, E> {
        let mut surveys = Vec::new();
        for _ in 0..SURVEYS {
            surveys.push(self.measure()?.ok_or_else(|| checksum_changed("between two equal runs"))?);
        }
        let run_seconds = self.start.elapsed().as_secs_f64() / SURVEYS as f64;
        let seconds = |kernel: &KernelId| {
            median(&surveys.iter().filter_map(|times| Some(times.get(kernel)?.0)).collect::<Vec<_>>())
        };
        self.kernels = surveys[0].keys().cloned().collect();
        self.kernels.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
        let latest = lock(&self.device.0.shapes.latest).clone();
        let subject = |kernel| Subject { launch: latest[kernel], registers: surveys[0][kernel].1 };
        let subjects: Vec<_> = self.kernels.iter().map(subject).collect();

        let hardware = match self.device.info() {
            _ if self.device.cpu().is_some_and(|cpu| cpu.is_alone()) => Hardware::LoneCpu,
            _ if self.device.is_host() => Hardware::Cpu,
            info if info.is_gpu => Hardware::Gpu { multiprocessors: info.compute_units },
            _ => Hardware::OpenClOnCpu,
        };
        let (standings, is_complete) = search(self, hardware, &subjects, run_seconds)?;
        let findings = self.kernels.iter().zip(standings).map(|(kernel, standing)| Finding {
            kernel: kernel.clone(),
            shape: standing.best,
            tried: standing.tried,
            before: standing.win.map_or_else(|| seconds(kernel), |(before, _)| before),
            after: standing.win.map(|(_, after)| after),
        });
        Ok(Findings { kernels: findings.collect(), is_complete })
    }

    /// None if the result has changed.
    fn measure(&mut self) -> Result<Option<Times>, E> {
        self.device.set_profiling(true);
        let is_same = (self.chain)();
        self.device.set_profiling(false);
        let (profile, mut times) = (self.device.take_profile(), Times::new());
        if !is_same? {
            return Ok(None);
        }
        for row in profile? {
            let Some(sources) = row.label.sources else { continue };
            let (seconds, registers) =
                times.entry(KernelId { sources, name: row.label.name.into() }).or_default();
            (*seconds, *registers) = (*seconds + row.seconds, row.registers.max(*registers));
        }
        Ok(Some(times))
    }

    /// With `shapes` for as many kernels as there are of them.
    fn measure_with(&mut self, shapes: &[Shape]) -> Result<Option<Times>, E> {
        let mut table = self.given.clone();
        for (kernel, shape) in self.kernels.iter().zip(shapes) {
            table.slots(kernel.clone())[self.given.usage] = Some(*shape);
        }
        set_table(self.device, table);
        self.measure()
    }

    /// Finds by halving the first of `shapes` with which the result changes.
    fn blame(&mut self, shapes: &[Shape]) -> Result<Error, E> {
        let (mut sound, mut broken) = (0, shapes.len());
        while broken - sound > 1 {
            let middle = sound.midpoint(broken);
            *(if self.measure_with(&shapes[..middle])?.is_some() { &mut sound } else { &mut broken }) =
                middle;
        }
        Ok(checksum_changed(&format!(
            "when `{}` was launched with {:?}",
            self.kernels[sound].name(),
            shapes[sound]
        )))
    }
}

impl<E: From<Error>> Rig for OnDevice<'_, E> {
    type Error = E;

    fn left(&self) -> f64 {
        self.budget.as_secs_f64() - self.start.elapsed().as_secs_f64()
    }

    fn build(&mut self, trials: &[(usize, Shape)], seconds: f64) -> Vec<Option<bool>> {
        let Executor::Translated(programs) = &self.device.0.executor else {
            return vec![Some(true); trials.len()];
        };
        let (start, device, kernels) = (Instant::now(), self.device, &self.kernels);
        let tasks: Vec<_> = trials.iter().map(|trial| (trial, OnceLock::new())).collect();
        // A shape that cannot be launched is only passed over, so no task fails.
        let _ = in_parallel(&tasks, |&(&(kernel, shape), ref is_built)| {
            if start.elapsed().as_secs_f64() < seconds && device.refuse_if_interrupted().is_ok() {
                is_built.get_or_init(|| programs.rehearse(&kernels[kernel], shape).is_ok());
            }
            Ok(())
        });
        tasks.into_iter().map(|(_, is_built)| is_built.into_inner()).collect()
    }

    fn run(&mut self, shapes: &[Shape]) -> Result<Vec<f64>, E> {
        let Some(times) = self.measure_with(shapes)? else { return Err(self.blame(shapes)?.into()) };
        Ok(self.kernels.iter().map(|kernel| times.get(kernel).map_or(f64::INFINITY, |time| time.0)).collect())
    }
}
