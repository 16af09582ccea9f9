//! The threads that run kernels. Any number of streams may hand them jobs at once.
//!
//! A general pool would do, but for three things. A frame is thousands of short jobs in a row, so workers stay awake
//! between them. A job ends with its last part, and never waits for a worker that has turned to another stream's. And
//! workers start far apart, so that they share neither the counters that neighbouring items update nor fresh pages.

use std::any::Any;
use std::cell::Cell;
use std::collections::VecDeque;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use crate::lock;

/// Kernels keep their block memory and private arrays on the stack.
const STACK: usize = 16 << 20;
/// How long an idle worker looks out for a job before it sleeps: longer than a stream takes to wake and launch again.
const WORKER_PATIENCE: Duration = Duration::from_micros(200);
/// The same for a stream that waits for its job. It has no core of its own, so this is about what sleeping costs.
const CALLER_PATIENCE: Duration = Duration::from_micros(30);

thread_local! {
    /// Whether this worker does all the jobs that it starts by itself.
    static IS_SOLO: Cell<bool> = const { Cell::new(false) };
}

pub(crate) struct Workers {
    queue: Arc<Queue>,
    threads: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    /// The length of `state.jobs`, to be watched without the lock.
    len: AtomicUsize,
    wake: Condvar,
}

#[derive(Default)]
struct State {
    /// Those that may have unclaimed parts, the oldest first.
    jobs: VecDeque<Arc<Job>>,
    sleepers: usize,
    is_closed: bool,
}

struct Job {
    /// Valid only while parts are unfinished.
    work: *const (dyn Fn(usize) + Sync),
    lanes: Vec<Lane>,
    unfinished: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    caller: Thread,
}

// SAFETY: `work` is `Sync`, and is only called.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

/// A run of parts that one worker starts on, in cache lines of its own.
#[repr(align(128))]
struct Lane {
    next: AtomicUsize,
    end: usize,
}

impl Workers {
    pub fn new(count: usize) -> io::Result<Self> {
        let mut workers = Self { queue: Arc::default(), threads: Vec::new() };
        for index in 0..count {
            let queue = workers.queue.clone();
            let builder = thread::Builder::new().name(format!("driftline-{index}")).stack_size(STACK);
            workers.threads.push(builder.spawn(move || queue.serve(index))?);
        }
        Ok(workers)
    }

    /// How many would share a job that this thread starts.
    pub fn count(&self) -> usize {
        if IS_SOLO.get() { 1 } else { self.threads.len() }
    }

    /// As [`run`](Self::run), for parts that start jobs. Each does those by itself.
    pub fn run_solo(&self, parts: usize, work: &(dyn Fn(usize) + Sync)) {
        self.run(parts, &|part| {
            let was_solo = IS_SOLO.replace(true);
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(part)));
            IS_SOLO.set(was_solo);
            outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
        });
    }

    /// Has the workers call `work` for each of `0..parts`, waits for them, and passes on a panic.
    pub fn run(&self, parts: usize, work: &(dyn Fn(usize) + Sync)) {
        if IS_SOLO.get() {
            return (0..parts).for_each(work);
        }
        let lanes = parts.min(self.count());
        let lane =
            |lane| Lane { next: AtomicUsize::new(parts * lane / lanes), end: parts * (lane + 1) / lanes };
        let job = Arc::new(Job {
            // SAFETY: only the lifetime changes, and this function does not return while a part is unfinished.
            work: unsafe {
                std::mem::transmute::<&(dyn Fn(usize) + Sync), &'static (dyn Fn(usize) + Sync)>(work)
            },
            lanes: (0..lanes).map(lane).collect(),
            unfinished: AtomicUsize::new(parts),
            panic: Mutex::default(),
            caller: thread::current(),
        });
        self.queue.add(job.clone());
        let is_done = || job.unfinished.load(Acquire) == 0;
        watch(CALLER_PATIENCE, is_done);
        while !is_done() {
            thread::park();
        }
        if let Some(payload) = lock(&job.panic).take() {
            panic::resume_unwind(payload);
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        lock(&self.queue.state).is_closed = true;
        self.queue.wake.notify_all();
        for thread in self.threads.drain(..) {
            // A worker passes its panics on, and has none of its own.
            let _ = thread.join();
        }
    }
}

/// Waits a while for `is_met`, leaving the core to any thread that has work.
fn watch(patience: Duration, is_met: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_met() && start.elapsed() < patience {
        thread::yield_now();
    }
}

impl Queue {
    fn add(&self, job: Arc<Job>) {
        let (wanted, mut state) = (job.lanes.len(), lock(&self.state));
        state.jobs.push_back(job);
        self.len.store(state.jobs.len(), Relaxed);
        let sleepers = state.sleepers;
        drop(state);
        if (1..=wanted).contains(&sleepers) {
            self.wake.notify_all();
        } else {
            (0..wanted.min(sleepers)).for_each(|_| self.wake.notify_one());
        }
    }

    fn serve(&self, worker: usize) {
        reset_float_mode();
        while let Some(job) = self.next() {
            job.help(worker);
            let mut state = lock(&self.state);
            state.jobs.retain(|other| !Arc::ptr_eq(other, &job));
            self.len.store(state.jobs.len(), Relaxed);
        }
    }

    /// None once the queue is closed.
    fn next(&self) -> Option<Arc<Job>> {
        let mut idle_since = Instant::now();
        loop {
            watch(WORKER_PATIENCE, || self.len.load(Relaxed) > 0);
            let mut state = lock(&self.state);
            if state.is_closed || !state.jobs.is_empty() {
                return state.jobs.front().cloned();
            }
            if idle_since.elapsed() >= WORKER_PATIENCE {
                state.sleepers += 1;
                self.wake.wait(state).unwrap_or_else(PoisonError::into_inner).sleepers -= 1;
            } else {
                // Others were quicker, and more short jobs are likely to follow.
                idle_since = Instant::now();
            }
        }
    }
}

impl Job {
    /// Does parts until all are claimed: those of the worker's own lane, and then of each other.
    fn help(&self, worker: usize) {
        let (mut finished, mut has_failed) = (0, false);
        for lane in self.lanes.iter().cycle().skip(worker).take(self.lanes.len()) {
            while lane.next.load(Relaxed) < lane.end
                && let part = lane.next.fetch_add(1, Relaxed)
                && part < lane.end
            {
                // SAFETY: this part is unfinished, so the caller is still waiting.
                let work = AssertUnwindSafe(|| unsafe { (*self.work)(part) });
                if !has_failed && let Err(payload) = panic::catch_unwind(work) {
                    lock(&self.panic).get_or_insert(payload);
                    has_failed = true;
                }
                finished += 1;
            }
        }
        if finished > 0 && self.unfinished.fetch_sub(finished, AcqRel) == finished {
            self.caller.unpark();
        }
    }
}

/// Threads inherit flush-to-zero from a host program that has it on.
fn reset_float_mode() {
    // SAFETY: these are the modes that Rust assumes: round to nearest, keep subnormals, no traps.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("ldmxcsr [{}]", in(reg) &0x1f80_u32, options(nostack, readonly));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("msr fpcr, xzr", options(nostack, nomem));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_of_every_callers_job_runs_once() {
        let workers = Workers::new(5).unwrap();
        let call = || {
            for parts in (0..40).chain([1000]) {
                let runs: Vec<_> = (0..parts).map(|_| AtomicUsize::new(0)).collect();
                workers.run(parts, &|part| _ = runs[part].fetch_add(1, Relaxed));
                assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
                // Long enough, at times, for the workers to fall asleep.
                thread::sleep(WORKER_PATIENCE * (parts as u32 % 3));
            }
        };
        thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(call)));
    }

    #[test]
    fn a_panic_reaches_the_caller_and_spares_the_workers() {
        let workers = Workers::new(1).unwrap();
        let fail = || workers.run(9, &|part| assert!(part != 4, "part four"));
        let payload = panic::catch_unwind(AssertUnwindSafe(fail)).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"part four"));
        let sum = AtomicUsize::new(0);
        workers.run(9, &|part| _ = sum.fetch_add(part, Relaxed));
        assert_eq!(sum.into_inner(), 36);
    }
}
