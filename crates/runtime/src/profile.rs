//! Time by stage and kernel, from the device's own clock.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::backends::{Driver, Span};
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
}

pub(crate) struct Profile {
    driver: Arc<dyn Driver>,
    on: AtomicBool,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    rows: Vec<KernelTime>,
    /// Launches whose time has not been read yet, with their rows.
    spans: Vec<(usize, Span)>,
}

impl Log {
    /// Counts a launch, and returns its row.
    fn count(&mut self, stage: &str, kernel: &str) -> usize {
        let known = self.rows.iter().position(|row| row.kernel == kernel && row.stage == stage);
        let row = known.unwrap_or_else(|| {
            self.rows.push(KernelTime {
                stage: stage.into(),
                kernel: kernel.into(),
                launches: 0,
                seconds: 0.0,
            });
            self.rows.len() - 1
        });
        self.rows[row].launches += 1;
        row
    }
}

impl Profile {
    pub fn new(driver: Arc<dyn Driver>) -> Self {
        Self { driver, on: AtomicBool::new(false), log: Mutex::default() }
    }

    pub fn set(&self, on: bool) {
        self.on.store(on, Relaxed);
    }

    pub fn is_on(&self) -> bool {
        self.on.load(Relaxed)
    }

    pub fn add_seconds(&self, stage: &str, kernel: &str, seconds: f64) {
        let mut log = lock(&self.log);
        let row = log.count(stage, kernel);
        log.rows[row].seconds += seconds;
    }

    pub fn add_span(&self, stage: &str, kernel: &str, span: Span) {
        let mut log = lock(&self.log);
        let row = log.count(stage, kernel);
        log.spans.push((row, span));
    }

    pub fn take(&self) -> Result<Vec<KernelTime>> {
        let Log { mut rows, spans } = std::mem::take(&mut *lock(&self.log));
        let mut outcome = Ok(());
        for (row, span) in spans {
            // SAFETY: the span is of this driver. Each is measured even after an error, since that releases it.
            let seconds = unsafe { self.driver.measure(span) };
            outcome = outcome.and(seconds.map(|seconds| rows[row].seconds += seconds));
        }
        outcome.map(|()| rows)
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        // Only to release the events.
        let _ = self.take();
    }
}
