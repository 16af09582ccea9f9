//! Any OpenCL 1.2 device.

mod compile;
mod discover;

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use cl3::error_codes::{self as status, error_text};
use cl3::types::{CL_FALSE, CL_TRUE, cl_event, cl_int};
use cl3::{OpenClRuntime, command_queue as queues, context, event, kernel, memory};

pub(crate) use discover::list;

use super::{Command, Driver, Function, Handle, Memory, Place, Span};
use crate::{Error, Result, lock};

pub(crate) struct OpenCl {
    /// The bare functions: cl3's wrappers make an event for every command, which costs as much as a launch.
    api: &'static OpenClRuntime,
    found: &'static discover::Found,
    toolchain: compile::Toolchain,
    context: Handle,
    /// For allocating, so that it waits for no other work.
    service: Handle,
    /// Locked during a launch too, since a kernel object holds the arguments being set.
    kernels: Mutex<Vec<Handle>>,
}

fn pointer(handle: Handle) -> *mut c_void {
    handle as *mut c_void
}

fn failed(call: &'static str) -> impl Fn(cl_int) -> Error {
    move |status| Error::Driver { call, reason: format!("{} (OpenCL error {status})", error_text(status)) }
}

/// The status of a bare function, which is None if the loader lacks it.
fn checked(status: Option<cl_int>) -> Result<(), cl_int> {
    match status.unwrap_or(status::DLOPEN_FUNCTION_NOT_AVAILABLE) {
        status::CL_SUCCESS => Ok(()),
        status => Err(status),
    }
}

impl OpenCl {
    pub fn open(index: usize) -> Result<Self> {
        let loading = |reason| Error::Driver { call: "loading OpenCL", reason };
        let found = &discover::found().map_err(loading)?[index];
        let api = cl3::load_library().as_ref().map_err(|error| loading(error.to_string()))?;
        let toolchain = compile::Toolchain::query(found).map_err(failed("clGetDeviceInfo"))?;
        let properties = [context::CL_CONTEXT_PLATFORM, found.platform as isize, 0];
        let context =
            context::create_context(&[pointer(found.device)], properties.as_ptr(), None, null_mut());
        let context = context.map_err(failed("clCreateContext"))? as Handle;
        let mut opencl = Self { api, found, toolchain, context, service: 0, kernels: Mutex::default() };
        opencl.service = opencl.create_queue(0)?;
        Ok(opencl)
    }

    /// Maps a new host buffer for good, which is how drivers hand out pinned memory. A device buffer is touched,
    /// since drivers allocate at first use, when it would be too late to trim the pool.
    unsafe fn realise(&self, place: Place, buffer: Handle, bytes: usize) -> Result<*mut u8, cl_int> {
        let (queue, mut address) = (pointer(self.service), null_mut());
        // SAFETY: the buffer is alive, and holds `bytes`, which is at least a word.
        unsafe {
            let done = if place == Place::Host {
                let access = memory::CL_MAP_READ | memory::CL_MAP_WRITE;
                queues::enqueue_map_buffer(
                    queue,
                    pointer(buffer),
                    CL_TRUE,
                    access,
                    0,
                    bytes,
                    &mut address,
                    0,
                    null(),
                )
            } else {
                queues::enqueue_fill_buffer(
                    queue,
                    pointer(buffer),
                    [0u32].as_ptr().cast(),
                    4,
                    0,
                    4,
                    0,
                    null(),
                )
            }?;
            event::release_event(done)?;
        }
        queues::finish(queue).map(|()| address.cast())
    }

    /// `event` is null, or where to put the command's event.
    unsafe fn enqueue(&self, queue: Handle, command: Command, event: *mut cl_event) -> Result<()> {
        let (api, queue) = (self.api, pointer(queue));
        let (call, status) = match command {
            Command::Launch {
                function: Function { handle: function, threads, .. },
                blocks,
                arguments,
                ..
            } => {
                let _setting = lock(&self.kernels);
                for (bytes, index) in arguments.iter().zip(0..) {
                    let status =
                        api.clSetKernelArg(pointer(function), index, bytes.len(), bytes.as_ptr().cast());
                    checked(status).map_err(failed("clSetKernelArg"))?;
                }
                let (all, block) = (blocks as usize * threads as usize, threads as usize);
                let status = api.clEnqueueNDRangeKernel(
                    queue,
                    pointer(function),
                    1,
                    null(),
                    &all,
                    &block,
                    0,
                    null(),
                    event,
                );
                ("clEnqueueNDRangeKernel", status)
            }
            Command::Upload { from, to, offset, bytes, .. } => (
                "clEnqueueWriteBuffer",
                api.clEnqueueWriteBuffer(
                    queue,
                    pointer(to),
                    CL_FALSE,
                    offset,
                    bytes,
                    from.cast(),
                    0,
                    null(),
                    event,
                ),
            ),
            Command::Download { from, offset, to, bytes } => (
                "clEnqueueReadBuffer",
                api.clEnqueueReadBuffer(
                    queue,
                    pointer(from),
                    CL_FALSE,
                    offset,
                    bytes,
                    to.cast(),
                    0,
                    null(),
                    event,
                ),
            ),
            Command::Copy { from, from_offset, to, to_offset, bytes } => (
                "clEnqueueCopyBuffer",
                api.clEnqueueCopyBuffer(
                    queue,
                    pointer(from),
                    pointer(to),
                    from_offset,
                    to_offset,
                    bytes,
                    0,
                    null(),
                    event,
                ),
            ),
            Command::Fill { to, value, words } => (
                "clEnqueueFillBuffer",
                api.clEnqueueFillBuffer(
                    queue,
                    pointer(to),
                    (&raw const value).cast(),
                    4,
                    0,
                    4 * words,
                    0,
                    null(),
                    event,
                ),
            ),
        };
        checked(status).map_err(failed(call))?;
        // A driver may sit on a command until its queue is flushed, and then it would overlap nothing.
        queues::flush(queue).map_err(failed("clFlush"))
    }
}

// Failures to release are dropped, here and below: they mean a lost device, which the calls before have reported.
impl Drop for OpenCl {
    fn drop(&mut self) {
        // SAFETY: every queue and pool holds this driver, so all work has finished.
        unsafe {
            for kernel in lock(&self.kernels).drain(..) {
                let _ = kernel::release_kernel(pointer(kernel));
            }
            if self.service != 0 {
                self.destroy_queue(self.service);
            }
            let _ = context::release_context(pointer(self.context));
        }
    }
}

// SAFETY, of every block below: the trait's callers vouch for handles and ranges.
impl Driver for OpenCl {
    fn allocate(&self, place: Place, bytes: u64) -> Result<Option<Memory>> {
        let flags =
            memory::CL_MEM_READ_WRITE | if place == Place::Host { memory::CL_MEM_ALLOC_HOST_PTR } else { 0 };
        let created =
            unsafe { memory::create_buffer(pointer(self.context), flags, bytes as usize, null_mut()) };
        let realised = created.and_then(|buffer| unsafe {
            let handle = buffer as Handle;
            let address = self.realise(place, handle, bytes as usize).inspect_err(|_| {
                let _ = memory::release_mem_object(buffer);
            })?;
            Ok(Memory { handle, address, bytes })
        });
        match realised {
            Err(
                status::CL_INVALID_BUFFER_SIZE
                | status::CL_MEM_OBJECT_ALLOCATION_FAILURE
                | status::CL_MAP_FAILURE
                | status::CL_OUT_OF_HOST_MEMORY,
            ) => Ok(None),
            other => other.map(Some).map_err(failed("clCreateBuffer")),
        }
    }

    unsafe fn free(&self, place: Place, Memory { handle, address, .. }: Memory) {
        if place == Place::Host {
            let queue = pointer(self.service);
            self.api.clEnqueueUnmapMemObject(queue, pointer(handle), address.cast(), 0, null(), null_mut());
            let _ = queues::finish(queue);
        }
        let _ = unsafe { memory::release_mem_object(pointer(handle)) };
    }

    fn free_memory(&self) -> Result<u64> {
        Ok(self.found.info.memory)
    }

    fn create_queue(&self, _: u8) -> Result<Handle> {
        let (context, device) = (pointer(self.context), pointer(self.found.device));
        let queue =
            unsafe { queues::create_command_queue(context, device, queues::CL_QUEUE_PROFILING_ENABLE) };
        Ok(queue.map_err(failed("clCreateCommandQueue"))? as Handle)
    }

    unsafe fn destroy_queue(&self, queue: Handle) {
        let _ = unsafe { queues::release_command_queue(pointer(queue)) };
    }

    unsafe fn submit(&self, queue: Handle, command: Command, timed: bool) -> Result<Option<Span>> {
        let mut event = null_mut();
        // PoCL aborts if two queues of a process run builds of one kernel at once. A CPU gains nothing from that.
        static CPU_TURN: Mutex<()> = Mutex::new(());
        let turn =
            (!self.found.info.is_gpu && matches!(command, Command::Launch { .. })).then(|| lock(&CPU_TURN));
        unsafe { self.enqueue(queue, command, if timed { &raw mut event } else { null_mut() }) }?;
        if turn.is_some() {
            unsafe { self.finish(queue) }?;
        }
        Ok(timed.then_some(Span { start: event as Handle, end: event as Handle }))
    }

    unsafe fn finish(&self, queue: Handle) -> Result<()> {
        queues::finish(pointer(queue)).map_err(failed("clFinish"))
    }

    unsafe fn record(&self, queue: Handle) -> Result<Handle> {
        let event = unsafe { queues::enqueue_marker_with_wait_list(pointer(queue), 0, null()) };
        let event = event.map_err(failed("clEnqueueMarkerWithWaitList"))? as Handle;
        // Another queue may wait only for an event whose own queue has been flushed.
        queues::flush(pointer(queue))
            .map_err(failed("clFlush"))
            .inspect_err(|_| unsafe { self.release_event(event) })?;
        Ok(event)
    }

    unsafe fn wait_on_device(&self, queue: Handle, event: Handle) -> Result<()> {
        let status = self.api.clEnqueueBarrierWithWaitList(pointer(queue), 1, &pointer(event), null_mut());
        checked(status).map_err(failed("clEnqueueBarrierWithWaitList"))
    }

    unsafe fn wait_on_host(&self, event: Handle) -> Result<()> {
        event::wait_for_events(&[pointer(event)]).map_err(failed("clWaitForEvents"))
    }

    unsafe fn release_event(&self, event: Handle) {
        let _ = unsafe { event::release_event(pointer(event)) };
    }

    /// A span is one event here, which knows both its start and its end.
    unsafe fn measure(&self, earlier: &Span, span: &Span) -> Result<(f64, f64)> {
        let nanoseconds = |event, moment| {
            let time = event::get_event_profiling_info(pointer(event), moment);
            time.map(u64::from).map_err(failed("clGetEventProfilingInfo"))
        };
        unsafe { self.wait_on_host(span.end) }?;
        let origin = nanoseconds(earlier.start, event::CL_PROFILING_COMMAND_START)?;
        let start = nanoseconds(span.start, event::CL_PROFILING_COMMAND_START)?;
        let end = nanoseconds(span.end, event::CL_PROFILING_COMMAND_END)?;
        Ok((start.wrapping_sub(origin) as i64 as f64 * 1e-9, end.saturating_sub(start) as f64 * 1e-9))
    }
}
