//! The time of each stage by the host's clock, which costs nothing to take.
//!
//! A stage ends by reading its counters from the device, so its kernels' time is in it.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

#[derive(Default)]
pub(super) struct Clock(Mutex<BTreeMap<&'static str, f64>>);

/// Counts towards its stage until it is dropped.
pub(super) struct Timer<'a> {
    clock: &'a Clock,
    stage: &'static str,
    start: Instant,
}

impl Clock {
    #[must_use]
    pub(super) fn start(&self, stage: &'static str) -> Timer<'_> {
        Timer { clock: self, stage, start: Instant::now() }
    }

    fn add(&self, stage: &'static str, seconds: f64) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(stage).or_default() += seconds;
    }

    pub(super) fn seconds(&self) -> BTreeMap<&'static str, f64> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        self.clock.add(self.stage, self.start.elapsed().as_secs_f64());
    }
}
