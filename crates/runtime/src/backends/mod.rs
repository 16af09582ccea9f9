//! The thin layer over each driver. Checks, pools and ordering are written once, above it.

pub(crate) mod cpu;
pub(crate) mod cuda;
mod opencl;
mod pages;

use std::sync::Arc;

use driftline_codegen::{Target, Translation};

use crate::cache::Cache;
use crate::device::Executor;
use crate::programs::Programs;
use crate::{Backend, DeviceInfo, DeviceOptions, Result};
use cuda::{Cuda, Vendor};

/// The alignment of all memory, in bytes.
pub(crate) const ALIGNMENT: usize = 64;

/// A driver's name for a block of memory, a queue, an event or a function.
pub(crate) type Handle = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Device,
    Host,
}

/// A block from a driver.
#[derive(Clone, Copy)]
pub(crate) struct Memory {
    /// What commands and kernels are given.
    pub handle: Handle,
    /// Where the host sees it; null for the memory of a GPU.
    pub address: *mut u8,
    pub bytes: u64,
}

// SAFETY: this only names the block; its owner decides who may touch it.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

/// Work for a queue. Offsets are in bytes, and no size is zero. A download goes to this driver's own host memory;
/// an upload comes from there if `is_pinned`. A cooperative launch has no more blocks than can all run at once.
#[derive(Clone, Copy)]
pub(crate) enum Command<'a> {
    Launch { function: Function, blocks: u32, arguments: &'a [&'a [u8]], is_cooperative: bool },
    Upload { from: *const u8, to: Handle, offset: usize, bytes: usize, is_pinned: bool },
    Download { from: Handle, offset: usize, to: *mut u8, bytes: usize },
    Copy { from: Handle, from_offset: usize, to: Handle, to_offset: usize, bytes: usize },
    Fill { to: Handle, value: u32, words: usize },
}

/// The events that time one command.
pub(crate) struct Span {
    pub start: Handle,
    pub end: Handle,
}

/// One open device, usable from any thread.
///
/// The unsafe methods need live handles of this driver, and ranges that stay valid until the command is done.
pub(crate) trait Driver: Send + Sync {
    /// None if the memory has run out.
    fn allocate(&self, place: Place, bytes: u64) -> Result<Option<Memory>>;
    unsafe fn free(&self, place: Place, memory: Memory);
    /// Pins the caller's memory, if this driver copies faster from that. True if it must be unpinned before it is freed.
    unsafe fn pin(&self, _address: *mut u8, _bytes: usize) -> Result<bool> {
        Ok(false)
    }
    unsafe fn unpin(&self, _address: *mut u8) {}
    /// The bytes of device memory that could be allocated now, as far as the driver tells.
    fn free_memory(&self) -> Result<u64>;

    /// Whether it can launch blocks that wait for each other.
    fn is_cooperative(&self) -> bool {
        false
    }

    /// Where a driver has priorities, the work of a queue with a higher one starts first.
    fn create_queue(&self, priority: u8) -> Result<Handle>;
    unsafe fn destroy_queue(&self, queue: Handle);
    /// Queues a command without waiting, and returns its span if `timed`.
    unsafe fn submit(&self, queue: Handle, command: Command, timed: bool) -> Result<Option<Span>>;
    unsafe fn finish(&self, queue: Handle) -> Result<()>;

    /// A new event that follows all work in the queue.
    unsafe fn record(&self, queue: Handle) -> Result<Handle>;
    unsafe fn wait_on_device(&self, queue: Handle, event: Handle) -> Result<()>;
    unsafe fn wait_on_host(&self, event: Handle) -> Result<()>;
    unsafe fn release_event(&self, event: Handle);
    /// Waits for the span's end, and returns the seconds to its start from that of `earlier`, and its own.
    unsafe fn measure(&self, earlier: &Span, span: &Span) -> Result<(f64, f64)>;
}

/// A compiled kernel, which lives as long as its driver.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Function {
    pub handle: Handle,
    /// The size of its blocks.
    pub threads: u32,
    pub usage: Option<Usage>,
}

/// What a kernel takes of a multiprocessor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    pub registers: u32,
    pub occupancy: f32,
}

/// The part of a driver that runs translated kernels. An error is the compiler's log, or the driver's reason.
pub(crate) trait Compiler: Send + Sync {
    fn target(&self) -> Target;
    /// All that a binary depends on besides its source: options, device, compiler and driver.
    fn identity(&self) -> &str;
    /// The kernel, and if `keep` a binary that `load` makes it from.
    fn compile(&self, translation: &Translation, keep: bool) -> Result<(Function, Option<Vec<u8>>), String>;
    /// The binary is whole, and from a compiler of the same identity.
    fn load(&self, translation: &Translation, binary: &[u8]) -> Result<Function, String>;
    /// A kernel as `compile` or `load` gave it, made ready for blocks of `threads`, or of the most that it can have.
    fn resize(&self, function: Function, threads: u32) -> Result<Function> {
        Ok(Function { threads: threads.min(function.threads), ..function })
    }
}

/// The devices of a back end, at least one, or the reason for none.
pub(crate) fn list(backend: Backend) -> Result<Vec<DeviceInfo>, String> {
    match backend {
        Backend::Cpu => Ok(vec![cpu::describe()]),
        Backend::Cuda => cuda::list(Vendor::Nvidia),
        Backend::Hip => cuda::list(Vendor::Amd),
        Backend::OpenCl => opencl::list(),
    }
}

/// Whether device 0 of a back end is a real GPU. One that lacks its compiler counts, so that the user hears why.
pub(crate) fn has_gpu(backend: Backend) -> bool {
    match backend {
        Backend::Cuda => cuda::has_gpu(Vendor::Nvidia),
        Backend::Hip => cuda::has_gpu(Vendor::Amd),
        _ => list(backend).is_ok_and(|devices| devices[0].is_gpu),
    }
}

/// Opens a device from [`list`].
pub(crate) fn connect(info: &DeviceInfo, options: &DeviceOptions) -> Result<(Arc<dyn Driver>, Executor)> {
    fn translated(
        driver: impl Driver + Compiler + 'static,
        cache: Cache,
        options: &DeviceOptions,
        is_gpu: bool,
    ) -> (Arc<dyn Driver>, Executor) {
        // OpenCL on a CPU compiles slowly, and serves to test.
        let specialise = options.specialise && (is_gpu || options.as_gpu);
        let driver = Arc::new(driver);
        (
            driver.clone(),
            Executor::Translated(Programs::new(driver, cache, specialise, options.checked).into()),
        )
    }
    let cache = Cache::new(options.cache.as_deref());
    match info.backend {
        Backend::Cpu => {
            let cpu = Arc::new(cpu::Cpu::new(options)?);
            Ok((cpu.clone(), Executor::Native(cpu)))
        }
        Backend::Cuda => {
            Ok(translated(Cuda::open(Vendor::Nvidia, info.index, &cache)?, cache, options, info.is_gpu))
        }
        Backend::Hip => {
            Ok(translated(Cuda::open(Vendor::Amd, info.index, &cache)?, cache, options, info.is_gpu))
        }
        Backend::OpenCl => Ok(translated(opencl::OpenCl::open(info.index)?, cache, options, info.is_gpu)),
    }
}
