//! Times work by the device's own clock: summed by stage and kernel as a profile, or one by one as a trace.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::backends::{Driver, Span, Usage};
use crate::{Result, lock};

/// The time that one kernel took within one stage.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The name last given to [`Stream::stage`](crate::Stream::stage); empty if none.
    pub stage: String,
    /// The kernel's name, or "upload", "download", "copy" or "fill".
    pub kernel: String,
    /// How often it ran.
    pub launches: u64,
    /// Its total time.
    pub seconds: f64,
    /// The registers of a thread, in the variant that has most. Known on CUDA and HIP.
    pub registers: Option<u32>,
    /// The share of a multiprocessor's threads, up to 1, that this variant can keep resident.
    pub occupancy: Option<f32>,
    pub(crate) label: Label,
}

/// One kernel or copy in a trace.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TraceEvent {
    /// As [`KernelTime::kernel`].
    pub name: String,
    /// As [`KernelTime::stage`].
    pub stage: String,
    /// The stream's number on its device. A new stream takes over that of a dropped one.
    pub stream: u32,
    /// Seconds since the trace began.
    pub start: f64,
    /// How long it took.
    pub seconds: f64,
}

pub(crate) enum Timing {
    Host(Range<Instant>),
    Device(Span),
}

/// What a command is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label {
    pub name: &'static str,
    /// For a kernel, the address of its `Sources`.
    pub sources: Option<usize>,
}

impl From<&'static str> for Label {
    fn from(name: &'static str) -> Self {
        Self { name, sources: None }
    }
}

/// One timed command.
pub(crate) struct Work {
    pub label: Label,
    pub stage: Arc<str>,
    pub stream: u32,
    pub usage: Option<Usage>,
    pub timing: Timing,
}

pub(crate) struct Profile {
    driver: Arc<dyn Driver>,
    profiling: AtomicBool,
    tracing: AtomicBool,
    /// The profile and the trace are taken apart, and share work that both have seen.
    profiled: Mutex<Vec<Arc<Timed>>>,
    trace: Mutex<Option<Trace>>,
}

struct Trace {
    origin: Result<Timed>,
    work: Vec<Arc<Timed>>,
}

/// Work that owns its events.
struct Timed {
    driver: Arc<dyn Driver>,
    work: Work,
}

impl Timed {
    /// Waits for the work, and returns the seconds to its start from that of `earlier`, and its own.
    fn measure(&self, earlier: &Self) -> Result<(f64, f64)> {
        match (&earlier.work.timing, &self.work.timing) {
            // SAFETY: both own their events, which are of this driver.
            (Timing::Device(earlier), Timing::Device(span)) => unsafe { self.driver.measure(earlier, span) },
            (Timing::Host(earlier), Timing::Host(span)) => {
                Ok(((span.start - earlier.start).as_secs_f64(), (span.end - span.start).as_secs_f64()))
            }
            _ => unreachable!("a device has one clock"),
        }
    }
}

impl Drop for Timed {
    fn drop(&mut self) {
        if let Timing::Device(Span { start, end }) = self.work.timing {
            // SAFETY: this is their last use.
            unsafe {
                self.driver.release_event(start);
                if end != start {
                    self.driver.release_event(end);
                }
            }
        }
    }
}

impl Profile {
    pub fn new(driver: Arc<dyn Driver>) -> Self {
        let (profiling, tracing, profiled, trace) = Default::default();
        Self { driver, profiling, tracing, profiled, trace }
    }

    pub fn set(&self, on: bool) {
        self.profiling.store(on, Relaxed);
    }

    /// Whether work should be timed.
    pub fn is_on(&self) -> bool {
        self.profiling.load(Relaxed) || self.tracing.load(Relaxed)
    }

    pub fn add(&self, work: Work) {
        let timed = Arc::new(Timed { driver: self.driver.clone(), work });
        if self.profiling.load(Relaxed) {
            lock(&self.profiled).push(timed.clone());
        }
        if let Some(trace) = &mut *lock(&self.trace) {
            trace.work.push(timed);
        }
    }

    pub fn take_rows(&self) -> Result<Vec<KernelTime>> {
        let profiled = std::mem::take(&mut *lock(&self.profiled));
        let (mut rows, mut places) = (Vec::new(), HashMap::new());
        for timed in &profiled {
            let Work { label, stage, usage, .. } = &timed.work;
            let place = *places.entry((label, stage)).or_insert_with(|| {
                let (stage, kernel) = (stage.to_string(), label.name.to_string());
                rows.push(KernelTime {
                    stage,
                    kernel,
                    launches: 0,
                    seconds: 0.0,
                    registers: None,
                    occupancy: None,
                    label: *label,
                });
                rows.len() - 1
            });
            let row = &mut rows[place];
            row.launches += 1;
            row.seconds += timed.measure(timed)?.1;
            if let Some(usage) = usage.filter(|usage| Some(usage.registers) > row.registers) {
                (row.registers, row.occupancy) = (Some(usage.registers), Some(usage.occupancy));
            }
        }
        Ok(rows)
    }

    /// `origin` has finished.
    pub fn start_trace(&self, origin: Result<Timing>) {
        let work = |timing| Work { label: "".into(), stage: Arc::default(), stream: 0, usage: None, timing };
        let origin = origin.map(|timing| Timed { driver: self.driver.clone(), work: work(timing) });
        *lock(&self.trace) = Some(Trace { origin, work: Vec::new() });
        self.tracing.store(true, Relaxed);
    }

    pub fn take_trace(&self) -> Result<Vec<TraceEvent>> {
        self.tracing.store(false, Relaxed);
        let Some(Trace { origin, work }) = lock(&self.trace).take() else { return Ok(Vec::new()) };
        let (origin, mut events) = (origin?, Vec::new());
        // CUDA gives differences in single precision, so each is taken from the stream's work before.
        let mut latest = HashMap::new();
        for timed in &work {
            let Work { label, ref stage, stream, .. } = timed.work;
            let (earlier, start) = latest.entry(stream).or_insert((&origin, 0.0));
            let (delay, seconds) = timed.measure(earlier)?;
            (*earlier, *start) = (timed, *start + delay);
            events.push(TraceEvent {
                name: label.name.into(),
                stage: stage.to_string(),
                stream,
                start: *start,
                seconds,
            });
        }
        events.sort_by(|a, b| a.start.total_cmp(&b.start));
        Ok(events)
    }
}
