//! Runs work off Python's thread, which meanwhile lets others run and watches for Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{panic, process, thread};

use pyo3::prelude::*;

use crate::error;

const POLL: Duration = Duration::from_millis(50);
/// How long stopped work may take to clear up before it is left to itself, as a compiler must be.
const GRACE: Duration = Duration::from_secs(1);

/// Tells work that its caller has gone.
#[derive(Default)]
pub struct Stop(AtomicBool);

impl Stop {
    fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Ends host work by unwinding, which removes unfinished output.
    pub fn check(&self) {
        if self.is_set() {
            panic::resume_unwind(Box::new(()));
        }
    }

    /// Does `work` on a device that `interrupt` stops and frees.
    pub fn on_device<T>(&self, interrupt: impl Fn(bool) + Send, work: impl FnOnce() -> T) -> T {
        let (running, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    interrupt(self.is_set());
                }
                interrupt(false);
            });
            let _running = running;
            work()
        })
    }
}

pub fn run<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Stop) -> PyResult<T> + Send + 'static,
) -> PyResult<T> {
    refuse_after_fork()?;
    let (stop, (sender, outcome)) = (Arc::new(Stop::default()), mpsc::channel());
    let seen = stop.clone();
    let worker = thread::Builder::new().spawn(move || drop(sender.send(work(&seen))))?;
    py.detach(move || {
        loop {
            match outcome.recv_timeout(POLL) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Disconnected) => return Err(bug(worker)),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Err(signal) = Python::attach(|py| py.check_signals()) {
                stop.0.store(true, Ordering::Relaxed);
                drop(outcome.recv_timeout(GRACE));
                let mut stopped = stopped();
                stopped.retain(|worker| !worker.is_finished());
                stopped.push(worker);
                return Err(signal);
            }
        }
    })
}

/// Does work that is mostly Python's own on this thread, where Ctrl-C reaches it.
pub fn run_here<T: Send>(py: Python, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    refuse_after_fork()?;
    let outcome = py.detach(work);
    py.check_signals().and(outcome)
}

fn stopped() -> MutexGuard<'static, Vec<thread::JoinHandle<()>>> {
    static STOPPED: Mutex<Vec<thread::JoinHandle<()>>> = Mutex::new(Vec::new());
    STOPPED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For Python's exit: work that was left to itself may yet call Python, or have output to remove.
#[pyfunction]
pub fn wait_for_stopped(py: Python) -> PyResult<()> {
    while refuse_after_fork().is_ok() && !stopped().iter().all(thread::JoinHandle::is_finished) {
        py.detach(|| thread::sleep(POLL));
        py.check_signals()?;
    }
    Ok(())
}

fn bug(worker: thread::JoinHandle<()>) -> PyErr {
    let cause = worker.join().expect_err("it has sent nothing");
    let text = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
    error::other(format!("a bug in driftline: {}", text.unwrap_or_default()))
}

/// A forked child has none of its parent's threads, and would wait for them for ever.
fn refuse_after_fork() -> PyResult<()> {
    static FIRST_USER: OnceLock<u32> = OnceLock::new();
    if *FIRST_USER.get_or_init(process::id) == process::id() {
        return Ok(());
    }
    let advice = "use multiprocessing.get_context(\"spawn\"), threads or driftline.batch";
    Err(error::other(format!("this process was forked from one that had used driftline; {advice}")))
}

/// Does host work on `threads`, or with none on all cores.
pub fn on_threads<T: Send>(threads: Option<usize>, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    let Some(threads) = threads else { return work() };
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(error::other)?.install(work)
}
