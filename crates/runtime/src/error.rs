//! What can go wrong on a device.

use driftline_kernel::Fault;

use crate::Backend;

/// The result of a call to the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error of the runtime.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A list of back ends does not parse.
    #[error("unknown back end `{0}`: expected auto, or cpu, cuda, hip or opencl with an optional :INDEX")]
    UnknownBackend(String),
    /// A device cannot be used.
    #[error("{backend} is not available: {reason}")]
    Unavailable {
        /// The back end asked for.
        backend: Backend,
        /// Why not.
        reason: String,
    },
    /// None of several devices can be used. Holds the reason for each.
    #[error("no back end can be used: {}", .0.join("; "))]
    NoDevice(Vec<String>),
    /// The work needs more device memory than the limit allows.
    #[error("at least {} of device memory are needed, but the limit is {}", size_text(*needed), size_text(*limit))]
    MemoryLimit {
        /// Bytes in use, with the buffer that did not fit.
        needed: u64,
        /// The limit in bytes.
        limit: u64,
    },
    /// The device or the host has no more memory to give.
    #[error("out of {memory} memory: at least {} are needed, {} of them in one buffer", size_text(*needed), size_text(*request))]
    OutOfMemory {
        /// "device" or "host".
        memory: &'static str,
        /// Bytes in use, with the buffer that did not fit.
        needed: u64,
        /// Bytes of that buffer.
        request: u64,
    },
    /// Kernels reported faults.
    #[error("kernels reported {total} fault(s){}", first_fault(faults))]
    Kernel {
        /// Up to 64 of them, sorted.
        faults: Vec<Fault>,
        /// How many there were.
        total: u64,
    },
    /// A checked kernel went out of bounds. The text names the kernel, the item, the file and the line.
    #[error("{0}")]
    Check(String),
    /// A kernel cannot be translated or compiled.
    #[error("cannot compile the kernel `{kernel}`: {log}")]
    Compile {
        /// The kernel's name.
        kernel: String,
        /// What the translator or compiler said.
        log: String,
    },
    /// A call's arguments do not fit together, such as a buffer shorter than its launch.
    #[error("{operation}: {reason}")]
    Argument {
        /// The call, or the kernel's name.
        operation: &'static str,
        /// What was expected and what was found.
        reason: String,
    },
    /// See [`Device::set_interrupted`](crate::Device::set_interrupted).
    #[error("interrupted")]
    Interrupted,
    /// A call to a driver failed.
    #[error("{call} failed: {reason}")]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// Its error.
        reason: String,
    },
}

fn first_fault(faults: &[Fault]) -> String {
    let describe =
        |fault: &Fault| format!(", the first with code {} and values {:?}", fault.code, fault.values);
    faults.first().map(describe).unwrap_or_default()
}

/// Bytes in their unit. Rounded up, so that a size needed is enough when typed back.
pub fn size_text(bytes: u64) -> String {
    let units = [("GiB", 1u64 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    match units.into_iter().find(|(_, scale)| bytes >= *scale) {
        Some((unit, scale)) => format!("{} {unit}", (bytes as f64 / scale as f64 * 100.0).ceil() / 100.0),
        None => format!("{bytes} bytes"),
    }
}
