//! NVIDIA GPUs through the driver API.

mod api;
mod compile;
mod discover;
mod nvrtc;

use std::ffi::{c_uint, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use bytemuck::bytes_of;
use driftline_codegen::Translation;

use api::{Api, call};
use discover::Gpu;
pub(crate) use discover::{has_gpu, list};
use nvrtc::Nvrtc;
pub use nvrtc::compile_for_cuda;
pub(crate) use nvrtc::compile_variants;

use super::{Command, Driver, Function, Handle, Memory, Place, Span, pages};
use crate::cache::Cache;
use crate::translate::compile_error;
use crate::{Error, Result, lock};

/// A copy engine finishes one transfer before the next, so a count or a small table would wait for milliseconds
/// behind another stream's data. Up to this many bytes, a kernel reaches into pinned host memory instead.
const SMALL_COPY: usize = 16 << 10;
/// Host blocks from this size on are pages of our own, registered with the driver.
const SMALLEST_REGISTERED: u64 = 2 << 20;
const PAGE: usize = 4096;
const COPY_KERNEL: &str = r#"
extern "C" __global__ void copy_bytes(unsigned char* to, const unsigned char* from, unsigned int bytes) {
    unsigned int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < bytes) to[index] = from[index];
}"#;

pub(crate) struct Cuda {
    api: &'static Api,
    gpu: Gpu,
    nvrtc: &'static Nvrtc,
    /// The device's primary context, which other libraries in the process share.
    context: Handle,
    modules: Mutex<Vec<Handle>>,
    identity: String,
    copy_bytes: Function,
}

impl Cuda {
    pub fn open(index: usize, cache: &Cache) -> Result<Self> {
        let loading = |reason| Error::Driver { call: "loading CUDA", reason };
        let gpu = Gpu::query(Api::get().map_err(loading)?, index)?;
        let (api, nvrtc, mut context) = (gpu.api, gpu.compiler().map_err(loading)?, 0);
        let identity = compile::identity(&gpu, nvrtc).map_err(loading)?;
        // SAFETY: the pointer is valid; `drop` releases the context.
        unsafe { call!(api, cuDevicePrimaryCtxRetain(&mut context, gpu.device)) }?;
        let mut cuda = Self {
            api,
            gpu,
            nvrtc,
            context,
            modules: Mutex::default(),
            identity,
            copy_bytes: Function::default(),
        };
        let copy = Translation {
            source: COPY_KERNEL.into(),
            entry: "copy_bytes".into(),
            threads: 256,
            resident_blocks: None,
            settings: Vec::new(),
        };
        cuda.copy_bytes = cache.function(&cuda, &copy).map_err(|log| compile_error(&copy.entry, log))?;
        Ok(cuda)
    }

    /// Makes the context current on this thread for `calls`, and then puts back the one that was.
    fn in_context<R>(&self, calls: impl FnOnce(&Api) -> Result<R>) -> Result<R> {
        // SAFETY: the context lives as long as `self`.
        unsafe { call!(self.api, cuCtxPushCurrent_v2(self.context)) }?;
        let (result, mut ours) = (calls(self.api), 0);
        // SAFETY: the pointer is valid.
        let popped = unsafe { call!(self.api, cuCtxPopCurrent_v2(&mut ours)) };
        result.and_then(|result| popped.map(|()| result))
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
        let api = self.api;
        // SAFETY: the caller vouches for the command. The driver has copied the arguments when a launch returns.
        unsafe {
            match command {
                Command::Launch {
                    function: Function { handle: function, threads, .. },
                    blocks,
                    arguments,
                } => {
                    let mut pointers: Vec<*mut c_void> =
                        arguments.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
                    let pointers = pointers.as_mut_ptr();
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
                Command::Upload { from, to, bytes, is_pinned: true } if bytes <= SMALL_COPY => {
                    self.copy_by_kernel(stream, from as Handle, to, bytes as u32)
                }
                Command::Download { from, offset, to, bytes } if bytes <= SMALL_COPY => {
                    self.copy_by_kernel(stream, from + offset, to as Handle, bytes as u32)
                }
                Command::Upload { from, to, bytes, .. } => {
                    call!(api, cuMemcpyHtoDAsync_v2(to, from, bytes, stream))
                }
                Command::Download { from, offset, to, bytes } => {
                    call!(api, cuMemcpyDtoHAsync_v2(to, from + offset, bytes, stream))
                }
                Command::Copy { from, from_offset, to, to_offset, bytes } => {
                    call!(api, cuMemcpyDtoDAsync_v2(to + to_offset, from + from_offset, bytes, stream))
                }
                Command::Fill { to, value, words } => call!(api, cuMemsetD32Async(to, value, words, stream)),
            }
        }
    }

    /// Pins huge pages that this thread has cleared. The driver's own allocation clears small ones under its lock.
    fn register_pages(&self, bytes: u64) -> Result<Option<Memory>> {
        let size = bytes as usize;
        let Some(address) = pages::allocate(size) else { return Ok(None) };
        // SAFETY: the block is ours, holds `size` bytes, and is freed only if it was not registered.
        unsafe {
            (0..size).step_by(PAGE).for_each(|offset| address.add(offset).write_volatile(0));
            let registered = self.in_context(|api| {
                match (api.cuMemHostRegister_v2)(address as Handle, size, api::HOST_PORTABLE_AND_MAPPED) {
                    api::ERROR_OUT_OF_MEMORY => Ok(false),
                    status => api.check("cuMemHostRegister", status).map(|()| true),
                }
            });
            if registered != Ok(true) {
                pages::free(address, size);
            }
            Ok(registered?.then_some(Memory { handle: address as Handle, address, bytes }))
        }
    }

    /// With unified addressing, which every 64-bit program has, pinned memory has its host address on the device.
    unsafe fn copy_by_kernel(&self, stream: Handle, from: Handle, to: Handle, bytes: u32) -> Result<()> {
        let (function, arguments) = (self.copy_bytes, &[bytes_of(&to), bytes_of(&from), bytes_of(&bytes)]);
        let blocks = bytes.div_ceil(function.threads);
        // SAFETY: the arguments are those of `COPY_KERNEL`.
        unsafe { self.enqueue(stream, Command::Launch { function, blocks, arguments }) }
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // SAFETY: every queue and pool holds this driver, so all work has finished.
        unsafe {
            for module in lock(&self.modules).drain(..) {
                self.release(|api| call!(api, cuModuleUnload(module)));
            }
            (self.api.cuDevicePrimaryCtxRelease_v2)(self.gpu.device);
        }
    }
}

// SAFETY, of every block below: the trait's callers vouch for handles and ranges, and other pointers are to locals.
impl Driver for Cuda {
    fn allocate(&self, place: Place, bytes: u64) -> Result<Option<Memory>> {
        if place == Place::Host && bytes >= SMALLEST_REGISTERED {
            return self.register_pages(bytes);
        }
        self.in_context(|api| {
            let (mut handle, size) = (0, bytes as usize);
            let (call, status) = match place {
                Place::Device => ("cuMemAlloc", unsafe { (api.cuMemAlloc_v2)(&mut handle, size) }),
                Place::Host => {
                    let flags = api::HOST_PORTABLE_AND_MAPPED;
                    ("cuMemHostAlloc", unsafe { (api.cuMemHostAlloc)(&mut handle, size, flags) })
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
            Place::Host if memory.bytes >= SMALLEST_REGISTERED => unsafe {
                call!(api, cuMemHostUnregister(memory.handle))
                    .map(|()| pages::free(memory.address, memory.bytes as usize))
            },
            Place::Host => unsafe { call!(api, cuMemFreeHost(memory.handle)) },
        });
    }

    fn free_memory(&self) -> Result<u64> {
        let (mut free, mut total) = (0, 0);
        self.in_context(|api| unsafe { call!(api, cuMemGetInfo_v2(&mut free, &mut total)) })?;
        Ok(free as u64)
    }

    fn create_queue(&self, priority: u8) -> Result<Handle> {
        // CUDA's priorities fall from 0, and it holds them within its range.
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
