//! The host's cores as a device. Work is done by the time that its call returns, so queues and events are empty.

mod simd;
mod workers;

use std::num::NonZero;
use std::ops::Range;

pub(crate) use simd::Simd;
use workers::Workers;

use super::{Command, Driver, Handle, Memory, Place, Span, pages};
use crate::{Backend, DeviceInfo, DeviceOptions, Error, Result};

/// More threads than any machine has; starting millions would hang.
const MAX_THREADS: usize = 4096;
/// Enough chunks that a thread with costly items holds up the others only briefly.
const CHUNKS_PER_THREAD: usize = 64;
/// Enough items that claiming a chunk costs nothing beside even trivial ones.
pub(crate) const LONGEST_CHUNK: usize = 8192;
/// Elements of a plain pass over memory that are worth waking another thread for.
const PIECE: usize = 1 << 17;

pub(crate) struct Cpu {
    pub workers: Workers,
    pub backwards: bool,
    pub simd: Simd,
}

pub(crate) fn describe() -> DeviceInfo {
    let field = |file, key| {
        let text = std::fs::read_to_string(file).ok()?;
        let (_, value) = text.lines().find(|line| line.starts_with(key))?.split_once(':')?;
        Some(value.trim().to_owned())
    };
    let kibibytes =
        field("/proc/meminfo", "MemTotal").and_then(|text| text.trim_end_matches(" kB").parse().ok());
    DeviceInfo {
        backend: Backend::Cpu,
        index: 0,
        name: field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.into()),
        memory: kibibytes.unwrap_or(0) * 1024,
        compute_units: hardware_threads() as u32,
        is_gpu: false,
    }
}

fn hardware_threads() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

impl Cpu {
    pub fn new(options: &DeviceOptions) -> Result<Self> {
        let threads = options.threads.unwrap_or_else(hardware_threads);
        if !(1..=MAX_THREADS).contains(&threads) {
            let reason = format!("expected 1 to {MAX_THREADS}, found {threads}");
            return Err(Error::Argument { operation: "threads", reason });
        }
        let simd = if options.backwards { Simd::Baseline } else { Simd::choose(options.simd.as_deref())? };
        let workers = Workers::new(threads)
            .map_err(|error| Error::Driver { call: "starting threads", reason: error.to_string() })?;
        Ok(Self { workers, backwards: options.backwards, simd })
    }

    pub fn is_alone(&self) -> bool {
        self.workers.count() == 1
    }

    /// Runs a kernel's items on the workers, whose floating-point mode is known. A `length` of 0 suits the count.
    pub fn for_each_chunk(&self, count: u32, length: u32, job: &(dyn Fn(Range<u32>) + Sync)) {
        let count = count as usize;
        let length = match length {
            // A lone worker has nobody to share with, and each chunk costs it time.
            0 if self.is_alone() => LONGEST_CHUNK,
            0 => (count / (self.workers.count() * CHUNKS_PER_THREAD)).clamp(1, LONGEST_CHUNK),
            length => length as usize,
        };
        self.share(count, length, &|chunk| job(chunk.start as u32..chunk.end as u32));
    }

    /// Runs a pass over `count` integers, on this thread if it is short.
    pub fn for_each_piece(&self, count: usize, job: &(dyn Fn(Range<usize>) + Sync)) {
        if count <= PIECE { job(0..count) } else { self.share(count, PIECE, job) }
    }

    /// Cuts `0..count` into ranges of `length` for the workers.
    fn share(&self, count: usize, length: usize, job: &(dyn Fn(Range<usize>) + Sync)) {
        let ranges = count.div_ceil(length);
        self.workers.run(ranges, &|turn| {
            let start = length * if self.backwards { ranges - 1 - turn } else { turn };
            job(start..count.min(start + length));
        });
    }

    /// # Safety
    /// The ranges are valid and apart.
    unsafe fn copy(&self, from: Handle, to: Handle, bytes: usize) {
        // SAFETY: each piece lies within them.
        self.for_each_piece(bytes, &|piece| unsafe {
            (to as *mut u8)
                .add(piece.start)
                .copy_from_nonoverlapping((from as *const u8).add(piece.start), piece.len());
        });
    }
}

impl Driver for Cpu {
    fn allocate(&self, _: Place, bytes: u64) -> Result<Option<Memory>> {
        let address = usize::try_from(bytes).ok().and_then(pages::allocate);
        Ok(address.map(|address| Memory { handle: address as Handle, address, bytes }))
    }

    unsafe fn free(&self, _: Place, memory: Memory) {
        // SAFETY: this undoes `allocate`.
        unsafe { pages::free(memory.address, memory.bytes as usize) }
    }

    fn free_memory(&self) -> Result<u64> {
        Ok(u64::MAX)
    }

    fn create_queue(&self, _: u8) -> Result<Handle> {
        Ok(0)
    }

    unsafe fn destroy_queue(&self, _: Handle) {}

    unsafe fn submit(&self, _: Handle, command: Command, _: bool) -> Result<Option<Span>> {
        // SAFETY: the caller vouches for the ranges.
        unsafe {
            match command {
                Command::Launch { .. } => unreachable!("the CPU runs kernels natively"),
                Command::Upload { from, to, offset, bytes, .. } => {
                    self.copy(from as Handle, to + offset, bytes)
                }
                Command::Download { from, offset, to, bytes } => {
                    self.copy(from + offset, to as Handle, bytes)
                }
                Command::Copy { from, from_offset, to, to_offset, bytes } => {
                    self.copy(from + from_offset, to + to_offset, bytes);
                }
                Command::Fill { to, value, words } => self.for_each_piece(words, &|piece| {
                    std::slice::from_raw_parts_mut((to as *mut u32).add(piece.start), piece.len())
                        .fill(value);
                }),
            }
        }
        Ok(None)
    }

    unsafe fn finish(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn record(&self, _: Handle) -> Result<Handle> {
        Ok(0)
    }

    unsafe fn wait_on_device(&self, _: Handle, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn wait_on_host(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn release_event(&self, _: Handle) {}

    unsafe fn measure(&self, _: &Span, _: &Span) -> Result<(f64, f64)> {
        unreachable!("the CPU is timed by the host's clock")
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use crate::{Backend, Device, DeviceOptions};

    #[test]
    fn workers_do_not_inherit_flush_to_zero() {
        let open = || {
            // SAFETY: this thread does no arithmetic that the mode changes, and then ends.
            unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &0x9fc0_u32, options(nostack, readonly)) };
            // Opening checks a subnormal result.
            Device::open(Backend::Cpu, 0, &DeviceOptions::default())
        };
        std::thread::spawn(open).join().unwrap().unwrap();
    }
}
