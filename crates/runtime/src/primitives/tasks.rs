//! Independent tasks of many short launches each, several at a time.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Device, Result, Stream, lock};

/// Streams on a GPU: while some wait for the bus or the host, another has kernels to run.
const GPU_STREAMS: usize = 6;

/// Maps `tasks`, at most `most` at a time, each with a stream to itself. On the CPU each also has a core to itself,
/// so that its buffers stay in one cache and its atomic updates need no lock. The error is that of the first to fail.
pub fn side_by_side<T: Sync, R: Send>(
    device: &Device,
    tasks: &[T],
    most: usize,
    job: impl Fn(&Stream, &T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (most, next, done) = (most.min(tasks.len()), AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = |_| {
        while let index = next.fetch_add(1, Relaxed)
            && let Some(task) = tasks.get(index)
        {
            let outcome = device.stream().and_then(|mut stream| {
                stream.has_company = most > 1;
                job(&stream, task)
            });
            if outcome.is_err() {
                next.fetch_max(tasks.len(), Relaxed);
            }
            lock(&done).push((index, outcome));
        }
    };
    match device.cpu().map(|cpu| &cpu.workers) {
        // With so few at a time, it is faster to have all cores share each kernel.
        Some(workers) if most < workers.count().min(3) => work(0),
        Some(workers) => workers.run_solo(most.min(workers.count()), &work),
        None => std::thread::scope(|scope| {
            for other in 1..most.min(GPU_STREAMS) {
                scope.spawn(move || work(other));
            }
            work(0);
        }),
    }
    let mut done = std::mem::take(&mut *lock(&done));
    done.sort_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, outcome)| outcome).collect()
}
