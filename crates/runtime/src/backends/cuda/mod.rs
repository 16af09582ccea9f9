//! NVIDIA GPUs through CUDA's driver API, and AMD GPUs through HIP, which mirrors it.

#[cfg(test)]
mod amd;
mod api;
mod compile;
mod context;
mod discover;
mod rtc;
mod table;

use std::ffi::{c_uint, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use bytemuck::bytes_of;
use driftline_codegen::Translation;

use api::{Api, call};
use context::Context;
use discover::Gpu;
pub(crate) use discover::{has_gpu, list};
use rtc::Rtc;
pub use rtc::compile_for_cuda;
pub(crate) use rtc::compile_variants;
pub(crate) use table::Vendor;

use super::{Command, Driver, Function, Handle, Memory, Place, Span, pages};
use crate::cache::Cache;
use crate::translate::compile_error;
use crate::{Error, Result, lock};

/// NVIDIA's copy engine finishes one transfer before the next, so a count or a small table would wait for milliseconds
/// behind another stream's data. Up to this many bytes, a kernel reaches into pinned host memory instead.
const SMALL_COPY: usize = 16 << 10;
/// On CUDA, host blocks from this size on are pages of our own, registered with the driver.
const SMALLEST_REGISTERED: u64 = 2 << 20;
const PAGE: usize = 4096;
const COPY_KERNEL: &str = r#"
extern "C" __global__ void copy_bytes(unsigned char* to, const unsigned char* from, unsigned int bytes) {
    unsigned int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < bytes) to[index] = from[index];
}"#;

/// A device of either maker.
pub(crate) struct Cuda {
    api: &'static Api,
    gpu: Gpu,
    rtc: &'static Rtc,
    context: Context,
    /// Each with its image, which HIP does not promise to copy.
    modules: Mutex<Vec<(Handle, Box<[u8]>)>>,
    identity: String,
    /// Only on CUDA: with HIP, registered memory may have another address on the device.
    copy_bytes: Option<Function>,
}

impl Cuda {
    pub fn open(vendor: Vendor, index: usize, cache: &Cache) -> Result<Self> {
        let loading = |reason| Error::Driver { call: vendor.pick("loading CUDA", "loading HIP"), reason };
        let gpu = Gpu::query(Api::get(vendor).map_err(loading)?, index)?;
        let (api, rtc) = (gpu.api, gpu.compiler().map_err(loading)?);
        let identity = compile::identity(&gpu, rtc).map_err(loading)?;
        let context = Context::retain(api, gpu.device)?;
        let mut driver =
            Self { api, gpu, rtc, context, modules: Mutex::default(), identity, copy_bytes: None };
        if vendor == Vendor::Nvidia {
            let copy = Translation {
                source: COPY_KERNEL.into(),
                entry: "copy_bytes".into(),
                threads: 256,
                resident_blocks: None,
                settings: Vec::new(),
                sites: Vec::new(),
            };
            let function = cache.function(&driver, &copy).map_err(|log| compile_error(&copy.entry, log))?;
            driver.copy_bytes = Some(function);
        }
        Ok(driver)
    }

    fn in_context<R>(&self, calls: impl FnOnce(&Api) -> Result<R>) -> Result<R> {
        self.context.within(|| calls(self.api))
    }

    /// For releasing things: a failure means that the context is lost, which the calls before have reported.
    fn release(&self, calls: impl FnOnce(&Api) -> Result<()>) {
        let _ = self.in_context(calls);
    }

    /// The context is current, here and in the next two.
    unsafe fn new_event(&self, stream: Handle, flags: c_uint) -> Result<Handle> {
        let mut event = 0;
        // SAFETY: the caller vouches for the stream.
        unsafe {
            call!(self.api, cuEventCreate(&mut event, flags))?;
            call!(self.api, cuEventRecord(event, stream)).inspect_err(|_| self.release_event(event))?;
        }
        Ok(event)
    }

    unsafe fn enqueue(&self, stream: Handle, command: Command) -> Result<()> {
        let (api, is_small) = (self.api, |bytes| bytes <= SMALL_COPY && self.copy_bytes.is_some());
        // SAFETY: the caller vouches for the command. The driver has copied the arguments when a launch returns.
        unsafe {
            match command {
                Command::Launch {
                    function: Function { handle: function, threads, .. },
                    blocks,
                    arguments,
                    is_cooperative,
                } => {
                    let mut pointers: Vec<*mut c_void> =
                        arguments.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
                    let pointers = pointers.as_mut_ptr();
                    if is_cooperative {
                        let most = self.resident_blocks(function, threads)? * self.gpu.info.compute_units;
                        let x = blocks.min(most);
                        return call!(
                            api,
                            cuLaunchCooperativeKernel(function, x, 1, 1, threads, 1, 1, 0, stream, pointers)
                        );
                    }
                    call!(
                        api,
                        cuLaunchKernel(
                            function,
                            blocks,
                            1,
                            1,
                            threads,
                            1,
                            1,
                            0,
                            stream,
                            pointers,
                            null_mut()
                        )
                    )
                }
                Command::Upload { from, to, offset, bytes, is_pinned: true } if is_small(bytes) => {
                    self.copy_by_kernel(stream, from as Handle, to + offset, bytes as u32)
                }
                Command::Download { from, offset, to, bytes } if is_small(bytes) => {
                    self.copy_by_kernel(stream, from + offset, to as Handle, bytes as u32)
                }
                Command::Upload { from, to, offset, bytes, .. } => {
                    call!(api, cuMemcpyHtoDAsync_v2(to + offset, from.cast(), bytes, stream))
                }
                Command::Download { from, offset, to, bytes } => {
                    call!(api, cuMemcpyDtoHAsync_v2(to.cast(), from + offset, bytes, stream))
                }
                Command::Copy { from, from_offset, to, to_offset, bytes } => {
                    call!(api, cuMemcpyDtoDAsync_v2(to + to_offset, from + from_offset, bytes, stream))
                }
                Command::Fill { to, value, words } => call!(api, cuMemsetD32Async(to, value, words, stream)),
            }
        }
    }

    fn is_own_pages(&self, place: Place, bytes: u64) -> bool {
        place == Place::Host && bytes >= SMALLEST_REGISTERED && self.api.vendor == Vendor::Nvidia
    }

    /// False if the driver answers with `refusal`.
    unsafe fn try_to_register(&self, address: *mut u8, bytes: usize, refusal: api::Status) -> Result<bool> {
        self.in_context(|api| {
            let register = &api.cuMemHostRegister_v2;
            // SAFETY: the caller vouches for the range.
            match unsafe { (register.call)(address as Handle, bytes, api::REGISTER_PORTABLE_AND_MAPPED) } {
                status if status == refusal => Ok(false),
                status => api.check(register.name, status).map(|()| true),
            }
        })
    }

    /// Pins huge pages that this thread has cleared. The driver's own allocation clears small ones under its lock.
    fn register_pages(&self, bytes: u64) -> Result<Option<Memory>> {
        let size = bytes as usize;
        let Some(address) = pages::allocate(size) else { return Ok(None) };
        // SAFETY: the block is ours, holds `size` bytes, and is freed only if it was not registered.
        unsafe {
            (0..size).step_by(PAGE).for_each(|offset| address.add(offset).write_volatile(0));
            let registered = self.try_to_register(address, size, api::ERROR_OUT_OF_MEMORY);
            if registered != Ok(true) {
                pages::free(address, size);
            }
            Ok(registered?.then_some(Memory { handle: address as Handle, address, bytes }))
        }
    }

    /// With unified addressing, which every 64-bit program has, pinned memory has its host address on the device.
    unsafe fn copy_by_kernel(&self, stream: Handle, from: Handle, to: Handle, bytes: u32) -> Result<()> {
        let function = self.copy_bytes.expect("only a driver with the kernel has small copies");
        let arguments = &[bytes_of(&to), bytes_of(&from), bytes_of(&bytes)];
        let blocks = bytes.div_ceil(function.threads);
        // SAFETY: the arguments are those of `COPY_KERNEL`.
        unsafe {
            self.enqueue(stream, Command::Launch { function, blocks, arguments, is_cooperative: false })
        }
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        for (module, _image) in lock(&self.modules).drain(..) {
            // SAFETY: every queue and pool holds this driver, so all work has finished.
            self.release(|api| unsafe { call!(api, cuModuleUnload(module)) });
        }
    }
}

// SAFETY, of every block below: the trait's callers vouch for handles and ranges, and other pointers are to locals.
impl Driver for Cuda {
    fn allocate(&self, place: Place, bytes: u64) -> Result<Option<Memory>> {
        if self.is_own_pages(place, bytes) {
            return self.register_pages(bytes);
        }
        self.in_context(|api| {
            let (mut handle, size) = (0, bytes as usize);
            let (call, status) = match place {
                Place::Device => {
                    (api.cuMemAlloc_v2.name, unsafe { (api.cuMemAlloc_v2.call)(&mut handle, size) })
                }
                Place::Host => {
                    let flags = api::ALLOCATE_PORTABLE_AND_MAPPED;
                    (api.cuMemHostAlloc.name, unsafe { (api.cuMemHostAlloc.call)(&mut handle, size, flags) })
                }
            };
            if status == api::ERROR_OUT_OF_MEMORY {
                return Ok(None);
            }
            api.check(call, status)?;
            let address = if place == Place::Host { handle as *mut u8 } else { null_mut() };
            Ok(Some(Memory { handle, address, bytes }))
        })
    }

    unsafe fn free(&self, place: Place, memory: Memory) {
        self.release(|api| match place {
            Place::Device => unsafe { call!(api, cuMemFree_v2(memory.handle)) },
            Place::Host if self.is_own_pages(place, memory.bytes) => unsafe {
                call!(api, cuMemHostUnregister(memory.handle))
                    .map(|()| pages::free(memory.address, memory.bytes as usize))
            },
            Place::Host => unsafe { call!(api, cuMemFreeHost(memory.handle)) },
        });
    }

    unsafe fn pin(&self, address: *mut u8, bytes: usize) -> Result<bool> {
        // A framework may have pinned it already.
        unsafe { self.try_to_register(address, bytes, api::ERROR_ALREADY_REGISTERED) }
    }

    unsafe fn unpin(&self, address: *mut u8) {
        self.release(|api| unsafe { call!(api, cuMemHostUnregister(address as Handle)) });
    }

    fn free_memory(&self) -> Result<u64> {
        let (mut free, mut total) = (0, 0);
        self.in_context(|api| unsafe { call!(api, cuMemGetInfo_v2(&mut free, &mut total)) })?;
        Ok(free as u64)
    }

    fn is_cooperative(&self) -> bool {
        self.gpu.is_cooperative
    }

    fn create_queue(&self, priority: u8) -> Result<Handle> {
        // Priorities fall from 0, and the driver holds them within its range.
        let (mut stream, priority) = (0, -i32::from(priority));
        self.in_context(|api| unsafe {
            call!(api, cuStreamCreateWithPriority(&mut stream, api::STREAM_NON_BLOCKING, priority))
        })?;
        Ok(stream)
    }

    unsafe fn destroy_queue(&self, stream: Handle) {
        self.release(|api| unsafe { call!(api, cuStreamDestroy_v2(stream)) });
    }

    unsafe fn submit(&self, stream: Handle, command: Command, timed: bool) -> Result<Option<Span>> {
        self.in_context(|_| unsafe {
            if !timed {
                return self.enqueue(stream, command).map(|()| None);
            }
            let start = self.new_event(stream, api::EVENT_TIMED)?;
            let end = self.enqueue(stream, command).and_then(|()| self.new_event(stream, api::EVENT_TIMED));
            Ok(Some(Span { start, end: end.inspect_err(|_| self.release_event(start))? }))
        })
    }

    unsafe fn finish(&self, stream: Handle) -> Result<()> {
        self.in_context(|api| unsafe { call!(api, cuStreamSynchronize(stream)) })
    }

    unsafe fn record(&self, stream: Handle) -> Result<Handle> {
        self.in_context(|_| unsafe { self.new_event(stream, api::EVENT_UNTIMED) })
    }

    unsafe fn wait_on_device(&self, stream: Handle, event: Handle) -> Result<()> {
        self.in_context(|api| unsafe { call!(api, cuStreamWaitEvent(stream, event, 0)) })
    }

    unsafe fn wait_on_host(&self, event: Handle) -> Result<()> {
        self.in_context(|api| unsafe { call!(api, cuEventSynchronize(event)) })
    }

    unsafe fn release_event(&self, event: Handle) {
        self.release(|api| unsafe { call!(api, cuEventDestroy_v2(event)) });
    }

    unsafe fn measure(&self, earlier: &Span, span: &Span) -> Result<(f64, f64)> {
        let (mut delay, mut length) = (0.0, 0.0);
        self.in_context(|api| unsafe {
            call!(api, cuEventSynchronize(span.end))?;
            call!(api, cuEventElapsedTime(&mut length, span.start, span.end))?;
            if earlier.start == span.start {
                return Ok(());
            }
            call!(api, cuEventElapsedTime(&mut delay, earlier.start, span.start))
        })?;
        Ok((f64::from(delay) * 1e-3, f64::from(length) * 1e-3))
    }
}
