//! An open device, and all that its streams share.

use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use driftline_kernel::Sources;

use crate::account::Account;
use crate::backends::{self, Driver, Place, cpu::Cpu};
use crate::buffer::Storage;
use crate::inspect::Inspector;
use crate::pool::Pool;
use crate::profile::Profile;
use crate::programs::Programs;
use crate::timeline::Timeline;
use crate::tuning::{self, Shapes};
use crate::{
    Backend, Buffer, Constants, DeviceInfo, Error, HostBuffer, KernelTime, Result, Stream, TraceEvent, cache,
    self_test,
};

/// How to open a device. None of these changes a result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceOptions {
    /// Worker threads of the `cpu` back end. The default is one for each hardware thread.
    pub threads: Option<usize>,
    /// The widest instructions for `cpu` to use: `baseline`, `avx2` or `avx512`. The default is `$DRIFTLINE_SIMD`, else
    /// the widest that the processor has.
    pub simd: Option<String>,
    /// The most device memory to hold, in bytes. The default is all there is.
    pub memory_limit: Option<u64>,
    /// Whether [`Device::specialise`] compiles constants into kernels. The default is true.
    pub specialise: bool,
    /// Whether a kernel's rounds may be one cooperative launch, where the device has that. The default is true.
    pub cooperative: bool,
    /// Where to keep compiled kernels, or None for nowhere. The default is `$DRIFTLINE_CACHE`, else `driftline` in the
    /// user's cache folder.
    pub cache: Option<PathBuf>,
    /// Whether each launch checks every index, collects debug values, and is waited for. The default is false.
    pub checked: bool,
    /// For tests: an OpenCL device that is not a GPU is specialised too.
    pub as_gpu: bool,
    /// For tests: `cpu` runs items and phases backwards, poisons new buffers and uses no tuned code, to expose races.
    pub backwards: bool,
}

impl Default for DeviceOptions {
    fn default() -> Self {
        Self {
            threads: None,
            simd: std::env::var("DRIFTLINE_SIMD").ok().filter(|name| !name.is_empty()),
            memory_limit: None,
            specialise: true,
            cooperative: true,
            cache: cache::default_folder(),
            checked: false,
            as_gpu: false,
            backwards: false,
        }
    }
}

/// The CPU or a GPU. Clones share its memory pools and compiled kernels.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub info: DeviceInfo,
    pub driver: Arc<dyn Driver>,
    pub executor: Executor,
    pub memory: Arc<Pool>,
    pub host_memory: Arc<Pool>,
    pub account: Arc<Account>,
    pub is_cooperative: bool,
    pub profile: Profile,
    pub shapes: Shapes,
    pub inspector: Inspector,
    /// How many queues have been made.
    pub queues: AtomicU32,
    /// The queues of dropped streams, for new ones.
    pub idle: Mutex<Vec<Arc<Timeline>>>,
    is_interrupted: AtomicBool,
}

/// What runs kernels.
#[derive(Clone)]
pub(crate) enum Executor {
    Native(Arc<Cpu>),
    Translated(Arc<Programs>),
}

impl Device {
    /// Opens device `index` of `backend`, and checks its arithmetic with a small kernel.
    pub fn open(backend: Backend, index: usize, options: &DeviceOptions) -> Result<Self> {
        let unavailable = |reason| Error::Unavailable { backend, reason };
        let mut devices = backends::list(backend).map_err(unavailable)?;
        if index >= devices.len() {
            let reason = format!("there is no device {index}; the last is {backend}:{}", devices.len() - 1);
            return Err(unavailable(reason));
        }
        let device = Self::connect(devices.swap_remove(index), options)
            .and_then(|device| self_test::check(&device).map(|()| device))
            .map_err(|error| unavailable(error.to_string()))?;
        device.0.memory.set_limit(options.memory_limit)?;
        device.0.account.set_limit(options.memory_limit);
        device.reset_peak();
        Ok(device)
    }

    /// The same device for another user, with `memory_limit` bytes of this one's budget until it and all its buffers
    /// are dropped. Each can then plan for its own free memory, whatever the other does.
    ///
    /// They share the driver's context, the pools, the compiled kernels and the CPU's workers. The share starts with the
    /// same launch shapes, and has its own peak, profile, trace and interruption.
    pub fn share(&self, memory_limit: u64) -> Result<Self> {
        let Shared { info, driver, executor, memory, host_memory, account, .. } = &*self.0;
        let (pools, account) = ([memory.clone(), host_memory.clone()], account.lend(memory_limit)?);
        let share = Self::assemble(
            info.clone(),
            driver.clone(),
            executor.clone(),
            pools,
            account,
            self.is_checked(),
            self.0.is_cooperative,
        );
        tuning::set_table(&share, tuning::table(self));
        Ok(share)
    }

    fn connect(info: DeviceInfo, options: &DeviceOptions) -> Result<Self> {
        let (driver, executor) = backends::connect(&info, options)?;
        let pools = [
            Pool::new(driver.clone(), Place::Device, info.memory),
            Pool::new(driver.clone(), Place::Host, backends::cpu::describe().memory),
        ];
        let account = Account::new(driver.free_memory()?.min(options.memory_limit.unwrap_or(u64::MAX)));
        Ok(Self::assemble(info, driver, executor, pools, account, options.checked, options.cooperative))
    }

    fn assemble(
        info: DeviceInfo,
        driver: Arc<dyn Driver>,
        executor: Executor,
        [memory, host_memory]: [Arc<Pool>; 2],
        account: Arc<Account>,
        is_checked: bool,
        may_cooperate: bool,
    ) -> Self {
        Self(Arc::new(Shared {
            executor,
            memory,
            host_memory,
            account,
            profile: Profile::new(driver.clone()),
            shapes: Shapes::default(),
            inspector: Inspector::new(is_checked),
            is_cooperative: may_cooperate && driver.is_cooperative(),
            queues: AtomicU32::new(0),
            idle: Mutex::default(),
            is_interrupted: AtomicBool::new(false),
            driver,
            info,
        }))
    }

    /// Its back end.
    pub fn backend(&self) -> Backend {
        self.0.info.backend
    }

    /// The maker's name for it.
    pub fn name(&self) -> &str {
        &self.0.info.name
    }

    /// Its line in [`devices`](crate::devices).
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// The instructions that `cpu` uses, by their name in [`DeviceOptions::simd`]. None for other back ends.
    pub fn simd(&self) -> Option<&'static str> {
        self.cpu().map(|cpu| cpu.simd.name())
    }

    /// Whether its kernels run on the host's own threads, so that no bus lies between and nothing overlaps.
    pub fn is_host(&self) -> bool {
        self.cpu().is_some()
    }

    /// Whether to launch the variants of kernels that work in [`Lanes`](driftline_kernel::Lanes): on `cpu`, unless it
    /// runs backwards to test the portable ones, or is checked.
    pub fn has_lanes(&self) -> bool {
        self.cpu().is_some_and(|cpu| !cpu.backwards) && !self.is_checked()
    }

    /// Whether its kernels can read `buffer`.
    pub fn holds<T>(&self, buffer: &Buffer<T>) -> bool {
        match &buffer.storage {
            Storage::Own(lease) => lease.is_from(&self.0.memory),
            Storage::Shared(_) => self.is_host(),
        }
    }

    /// The bytes that work may use in all: what was free at opening, or the limit if that is lower, less its shares.
    ///
    /// `cpu` has `u64::MAX` free, and an OpenCL device, which cannot tell, all its memory.
    pub fn memory_budget(&self) -> u64 {
        self.0.account.budget()
    }

    /// The bytes of the budget that live buffers take.
    pub fn used_bytes(&self) -> u64 {
        self.0.account.used()
    }

    /// The rest of the budget.
    pub fn free_bytes(&self) -> u64 {
        self.memory_budget().saturating_sub(self.used_bytes())
    }

    /// While this is on, each launch fails with [`Error::Interrupted`], so that work on other threads ends soon.
    pub fn set_interrupted(&self, on: bool) {
        self.0.is_interrupted.store(on, Ordering::Relaxed);
    }

    pub(crate) fn refuse_if_interrupted(&self) -> Result<()> {
        if self.0.is_interrupted.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// The most device memory that buffers have needed at once: the lowest limit under which the same work runs.
    pub fn peak_bytes(&self) -> u64 {
        self.0.account.peak()
    }

    /// Starts [`peak_bytes`](Self::peak_bytes) afresh from what is in use now.
    pub fn reset_peak(&self) {
        self.0.account.reset_peak();
    }

    /// How often the pools have asked the driver for memory.
    #[doc(hidden)]
    pub fn allocations(&self) -> u64 {
        self.0.memory.allocations() + self.0.host_memory.allocations()
    }

    /// Compiles the kernels of `sources` and the primitives now, in parallel. Otherwise each compiles at its first launch.
    pub fn prepare(&self, sources: &'static Sources) -> Result<()> {
        self.specialise(sources, &[])
    }

    /// As [`prepare`](Self::prepare), but for each set, with the parameters of its types as compile-time constants.
    ///
    /// A launch with exactly those values takes such a variant. Any other takes the general kernel, which compiles then.
    pub fn specialise(&self, sources: &'static Sources, sets: &[Constants]) -> Result<()> {
        match &self.0.executor {
            Executor::Native(_) => Ok(()),
            Executor::Translated(programs) => {
                programs.prepare(&[sources, &crate::SOURCES], sets, &self.0.shapes)
            }
        }
    }

    /// A new stream.
    pub fn stream(&self) -> Result<Stream> {
        Stream::new(self, 0)
    }

    /// Whether its streams keep their priorities.
    pub fn has_priorities(&self) -> bool {
        matches!(self.backend(), Backend::Cuda | Backend::Hip)
    }

    /// A new stream whose kernels, on CUDA and HIP, start before those of streams with a lower `priority`. Others have 0.
    pub fn stream_with_priority(&self, priority: u8) -> Result<Stream> {
        Stream::new(self, priority)
    }

    /// Host memory from a pool, with unspecified contents, pinned if this device copies faster from that.
    pub fn host_buffer<T: Pod>(&self, len: usize) -> Result<HostBuffer<T>> {
        HostBuffer::new(&self.0.host_memory, len)
    }

    /// Starts or stops timing every kernel and copy.
    pub fn set_profiling(&self, on: bool) {
        self.0.profile.set(on);
    }

    /// Waits for the work timed so far, and takes its times, in order of first launch.
    pub fn take_profile(&self) -> Result<Vec<KernelTime>> {
        self.0.profile.take_rows()
    }

    /// Starts a new trace of every kernel and copy, with the clock at 0. A failure is kept for `take_trace`.
    pub fn start_trace(&self) {
        self.0.profile.start_trace(self.stream().and_then(|stream| stream.mark_time()));
    }

    /// Ends the trace, waits for its work, and takes its events, in order of starting.
    pub fn take_trace(&self) -> Result<Vec<TraceEvent>> {
        self.0.profile.take_trace()
    }

    /// How many launches have taken a specialised kernel, and how many kernels were compiled instead of loaded.
    #[doc(hidden)]
    pub fn compile_counts(&self) -> (u64, u64) {
        match &self.0.executor {
            Executor::Native(_) => (0, 0),
            Executor::Translated(programs) => programs.counts(),
        }
    }

    pub(crate) fn cpu(&self) -> Option<&Cpu> {
        match &self.0.executor {
            Executor::Native(cpu) => Some(cpu),
            Executor::Translated(_) => None,
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let DeviceInfo { backend, index, name, .. } = self.info();
        let direction = if self.cpu().is_some_and(|cpu| cpu.backwards) { ", backwards" } else { "" };
        write!(formatter, "{backend}:{index} ({name}{direction})")
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
