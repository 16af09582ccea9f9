//! Devices, buffers, streams and parallel primitives of Driftline.
//!
//! A [`Device`] is the CPU or a GPU, whose driver is loaded at run time. Work is queued on its [`Stream`]s, and reads
//! and writes [`Buffer`]s drawn from its pool. Every device gives the same bits.
//!
//! ```
//! use driftline_runtime::{Backend, Device, DeviceOptions, primitives};
//!
//! let device = Device::open(Backend::Cpu, 0, &DeviceOptions::default())?;
//! let stream = device.stream()?;
//! let counts = stream.upload(&[3, 0, 2])?;
//! let offsets = primitives::scan(&stream, &counts)?;
//! assert_eq!(stream.read(&offsets)?, [0, 3, 3, 5]);
//! # Ok::<(), driftline_runtime::Error>(())
//! ```
#![allow(unsafe_code)]

// The kernel attribute names this crate by its outside name.
extern crate self as driftline_runtime;

mod account;
mod backends;
mod buffer;
mod cache;
mod constants;
mod device;
mod error;
mod inspect;
#[doc(hidden)]
pub mod launch;
mod nvtx;
mod pool;
pub mod primitives;
mod profile;
mod programs;
mod registered;
mod select;
mod self_test;
mod stream;
mod tally;
#[doc(hidden)]
pub mod testing;
mod timeline;
mod transfer;
mod translate;
#[doc(hidden)]
pub mod tuning;

use std::sync::{Mutex, MutexGuard, PoisonError};

use driftline_kernel::{Sources, source};

pub use backends::cuda::compile_for_cuda;
pub use buffer::{Buffer, HostBuffer, Segments};
pub use constants::Constants;
pub use device::{Device, DeviceOptions};
pub use driftline_codegen::{Field, Number};
pub use driftline_kernel::Fault;
pub use error::{Error, Result, size_text};
pub use inspect::{DebugValue, DebugValues, Recorded, RecordedBuffer, Recording};
pub use profile::{KernelTime, TraceEvent};
pub use registered::Registered;
pub use select::{Backend, BackendList, DeviceEntry, DeviceInfo, devices};
pub use stream::Stream;
pub use tally::Tally;
pub use timeline::Event;
pub use transfer::Download;

/// The runtime's own kernels.
#[doc(hidden)]
pub static SOURCES: Sources = Sources {
    files: &[
        source!("self_test.rs"),
        source!("primitives/kernels/scan.rs"),
        source!("primitives/kernels/sort.rs"),
    ],
    dependencies: &[],
};

/// Locks even after a kernel has panicked: buffers dropped while it unwinds must still reach their pool.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
