//! Aids to debugging: checked launches, the values that kernels emit, and copies of the stages' buffers.

pub(crate) mod native;
mod recording;
pub(crate) mod translated;

use std::fmt;
use std::sync::Mutex;

use driftline_kernel::debug::{CAPACITY, Number};

pub use recording::{Recorded, RecordedBuffer, Recording};

use crate::launch::Kernel;
use crate::{Device, Error, lock};

/// A device's share of all that.
#[derive(Default)]
pub(crate) struct Inspector {
    is_checked: bool,
    values: Mutex<DebugValues>,
    recording: Mutex<Option<Recording>>,
}

/// What checked kernels have emitted by [`debug_values!`](driftline_kernel::debug_values).
#[derive(Debug, Default, PartialEq)]
pub struct DebugValues {
    /// At most 1,024, by launch and then by item.
    pub kept: Vec<DebugValue>,
    /// How many more there were.
    pub dropped: u64,
}

/// One emission.
#[derive(Clone, Debug, PartialEq)]
pub struct DebugValue {
    thread: Thread,
    tag: String,
    numbers: Vec<Number>,
}

/// One item or block of a launch.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Thread {
    kernel: &'static str,
    is_block: bool,
    index: u32,
}

impl Inspector {
    pub fn new(is_checked: bool) -> Self {
        Self { is_checked, ..Self::default() }
    }
}

impl DebugValues {
    /// Adds the values of one launch, as far as there is room.
    fn append(&mut self, mut later: Self) {
        later.kept.sort_by_key(|value| value.thread.index);
        self.kept.append(&mut later.kept);
        self.dropped += later.dropped;
        self.trim();
    }

    fn trim(&mut self) {
        self.dropped += self.kept.len().saturating_sub(CAPACITY) as u64;
        self.kept.truncate(CAPACITY);
    }
}

impl Thread {
    fn of(kernel: &Kernel, index: u32) -> Self {
        Self { kernel: kernel.name, is_block: kernel.is_block, index }
    }

    fn failed(self, place: &str, cause: &str) -> Error {
        Error::Check(format!("{self}, at {place}: {cause}"))
    }
}

impl Device {
    /// Whether it was opened with [`DeviceOptions::checked`](crate::DeviceOptions::checked).
    pub fn is_checked(&self) -> bool {
        self.0.inspector.is_checked
    }

    /// What kernels have emitted since the last call.
    pub fn take_debug_values(&self) -> DebugValues {
        std::mem::take(&mut lock(&self.0.inspector.values))
    }
}

impl fmt::Display for Thread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = if self.is_block { "block" } else { "item" };
        write!(formatter, "kernel `{}`, {unit} {}", self.kernel, self.index)
    }
}

impl fmt::Display for DebugValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.thread, self.tag)?;
        self.numbers.iter().try_for_each(|number| write!(formatter, " {number}"))
    }
}
