//! A checked launch on the CPU, where Rust checks each index: a kernel's panic becomes an error that names it.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, Once};

use driftline_kernel::debug;

use super::{DebugValue, DebugValues, Thread};
use crate::launch::Kernel;
use crate::translate::reachable;
use crate::{Device, Result, lock};

thread_local! {
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: RefCell<Panic> = RefCell::default();
}

#[derive(Default)]
struct Panic {
    file: String,
    line: u32,
    cause: String,
}

/// What the workers have seen of one launch.
pub(crate) struct Watch {
    kernel: Kernel,
    values: Mutex<DebugValues>,
    /// Of the lowest item, so that threads do not matter.
    failure: Mutex<Option<(u32, Panic)>>,
}

/// Only a hook learns where a panic began. Panics outside checked kernels go on to the earlier hook.
fn listen_for_panics() {
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match panic.location() {
        Some(at) if IS_WATCHED.get() => {
            let cause = panic.payload_as_str().unwrap_or("a panic").into();
            LAST_PANIC.set(Panic { file: at.file().into(), line: at.line(), cause });
        }
        _ => earlier(panic),
    }));
}

impl Watch {
    /// None unless the device is checked.
    pub fn start(device: &Device, kernel: Kernel) -> Option<Self> {
        static HOOK: Once = Once::new();
        device.is_checked().then(|| {
            HOOK.call_once(listen_for_panics);
            Self { kernel, values: Mutex::default(), failure: Mutex::default() }
        })
    }

    /// Runs the items one by one, up to the first that fails.
    pub fn run(&self, indices: Range<u32>, chunk: &(dyn Fn(Range<u32>) + Sync)) {
        for index in indices {
            let mut has_failed = false;
            let emitted = debug::collect(|| {
                IS_WATCHED.set(true);
                has_failed = panic::catch_unwind(AssertUnwindSafe(|| chunk(index..index + 1))).is_err();
                IS_WATCHED.set(false);
            });
            if emitted.total > 0 {
                self.keep(Thread::of(&self.kernel, index), emitted);
            }
            if has_failed {
                let mut failure = lock(&self.failure);
                if failure.as_ref().is_none_or(|(lowest, _)| index < *lowest) {
                    *failure = Some((index, LAST_PANIC.take()));
                }
                return;
            }
        }
    }

    /// Those of the lowest items stay.
    fn keep(&self, thread: Thread, debug::Emitted { kept, total }: debug::Emitted) {
        let mut values = lock(&self.values);
        values.dropped += total - kept.len() as u64;
        let place = values.kept.partition_point(|value| value.thread.index < thread.index);
        let new = kept.into_iter().map(|(tag, numbers)| DebugValue { thread, tag: tag.into(), numbers });
        values.kept.splice(place..place, new);
        values.trim();
    }

    pub fn finish(self, device: &Device) -> Result<()> {
        lock(&device.0.inspector.values).append(std::mem::take(&mut lock(&self.values)));
        let Some((index, Panic { file, line, cause })) = lock(&self.failure).take() else { return Ok(()) };
        // A GPU knows a file by its name in the list of sources.
        let listed = reachable(&[self.kernel.sources]).into_iter().flat_map(|sources| sources.files);
        let names = listed.map(|listed| listed.path).filter(|name| file.ends_with(&format!("/{name}")));
        let name = names.max_by_key(|name| name.len()).unwrap_or(&file);
        Err(Thread::of(&self.kernel, index).failed(&format!("{name}:{line}"), &cause))
    }
}
