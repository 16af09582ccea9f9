//! The few functions of the CUDA driver that Driftline calls, loaded at run time.
//!
//! Every symbol is in all drivers from CUDA 12 on. Handles and device pointers are all 64 bits wide.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use libloading::Library;

use crate::backends::Handle;
use crate::{Error, Result};

/// Declares a table of C functions that return a status, and `load`, which fills it from a library.
macro_rules! function_table {
    ($table:ident { $(fn $name:ident($($parameter:ident: $kind:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case)]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter: $kind),*) $(-> $result)?,)*
        }

        impl $table {
            /// The library stays loaded for good, since drivers leave threads and exit handlers behind.
            fn load(library: libloading::Library) -> Result<Self, String> {
                let library = std::mem::ManuallyDrop::new(library);
                Ok(Self {
                    // SAFETY: the declarations follow NVIDIA's headers.
                    $($name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| concat!("the library has no ", stringify!($name)))?,)*
                })
            }
        }
    };
}
pub(super) use function_table;

/// Calls a function of the driver, and turns its status into a `Result`.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $api.check(stringify!($name), ($api.$name)($($argument),*))
    };
}
pub(super) use call;

pub type Status = c_int;

pub const ERROR_OUT_OF_MEMORY: Status = 2;
pub const DEVICE_MULTIPROCESSOR_COUNT: c_int = 16;
pub const DEVICE_THREADS_PER_MULTIPROCESSOR: c_int = 39;
pub const DEVICE_CAPABILITY_MAJOR: c_int = 75;
pub const DEVICE_CAPABILITY_MINOR: c_int = 76;
pub const DEVICE_SHARED_BYTES_PER_MULTIPROCESSOR: c_int = 81;
pub const DEVICE_RESERVED_SHARED_BYTES_PER_BLOCK: c_int = 111;
pub const FUNCTION_MAX_THREADS_PER_BLOCK: c_int = 0;
pub const FUNCTION_SHARED_BYTES: c_int = 1;
pub const FUNCTION_REGISTERS: c_int = 4;
pub const FUNCTION_SHARED_CARVEOUT_PERCENT: c_int = 9;
pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_TIMED: c_uint = 0;
pub const EVENT_UNTIMED: c_uint = 2;
pub const HOST_PORTABLE_AND_MAPPED: c_uint = 1 | 2;

function_table!(Api {
    fn cuInit(flags: c_uint) -> Status;
    fn cuDriverGetVersion(version: *mut c_int) -> Status;
    fn cuGetErrorString(status: Status, text: *mut *const c_char) -> Status;

    fn cuDeviceGetCount(count: *mut c_int) -> Status;
    fn cuDeviceGet(device: *mut c_int, ordinal: c_int) -> Status;
    fn cuDeviceGetName(name: *mut c_char, len: c_int, device: c_int) -> Status;
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int) -> Status;
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int) -> Status;
    fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int) -> Status;
    fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> Status;
    fn cuCtxPushCurrent_v2(context: Handle) -> Status;
    fn cuCtxPopCurrent_v2(context: *mut Handle) -> Status;

    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) -> Status;
    fn cuMemAlloc_v2(memory: *mut Handle, bytes: usize) -> Status;
    fn cuMemFree_v2(memory: Handle) -> Status;
    fn cuMemHostAlloc(memory: *mut Handle, bytes: usize, flags: c_uint) -> Status;
    fn cuMemFreeHost(memory: Handle) -> Status;
    fn cuMemHostRegister_v2(memory: Handle, bytes: usize, flags: c_uint) -> Status;
    fn cuMemHostUnregister(memory: Handle) -> Status;
    fn cuMemcpyHtoDAsync_v2(to: Handle, from: *const u8, bytes: usize, stream: Handle) -> Status;
    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: Handle, bytes: usize, stream: Handle) -> Status;
    fn cuMemcpyDtoDAsync_v2(to: Handle, from: Handle, bytes: usize, stream: Handle) -> Status;
    fn cuMemsetD32Async(to: Handle, value: c_uint, words: usize, stream: Handle) -> Status;

    fn cuStreamCreateWithPriority(stream: *mut Handle, flags: c_uint, priority: c_int) -> Status;
    fn cuStreamDestroy_v2(stream: Handle) -> Status;
    fn cuStreamSynchronize(stream: Handle) -> Status;
    fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) -> Status;
    fn cuEventCreate(event: *mut Handle, flags: c_uint) -> Status;
    fn cuEventDestroy_v2(event: Handle) -> Status;
    fn cuEventRecord(event: Handle, stream: Handle) -> Status;
    fn cuEventSynchronize(event: Handle) -> Status;
    fn cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle) -> Status;

    fn cuModuleLoadData(module: *mut Handle, image: *const u8) -> Status;
    fn cuModuleUnload(module: Handle) -> Status;
    fn cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) -> Status;
    fn cuFuncGetAttribute(value: *mut c_int, attribute: c_int, function: Handle) -> Status;
    fn cuFuncSetAttribute(function: Handle, attribute: c_int, value: c_int) -> Status;
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut c_int, function: Handle, threads: c_int, dynamic_shared_bytes: usize
    ) -> Status;
    fn cuLaunchKernel(
        function: Handle,
        grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared_bytes: c_uint,
        stream: Handle,
        arguments: *mut *mut c_void,
        extra: *mut *mut c_void
    ) -> Status;
});

impl Api {
    /// The initialised driver, or why there is none.
    pub fn get() -> Result<&'static Self, String> {
        static API: OnceLock<Result<Api, String>> = OnceLock::new();
        const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        let load = || {
            if usize::BITS != 64 {
                return Err("CUDA needs a 64-bit program".into());
            }
            // SAFETY: loading runs only the driver's own initialisers.
            let library = unsafe { Library::new(LIBRARY) };
            let api =
                Self::load(library.map_err(|_| format!("no NVIDIA driver: {LIBRARY} cannot be loaded"))?)?;
            // SAFETY: it takes no pointer.
            unsafe { call!(api, cuInit(0)) }.map_err(|error| error.to_string())?;
            Ok(api)
        };
        API.get_or_init(load).as_ref().map_err(String::clone)
    }

    pub fn check(&self, call: &'static str, status: Status) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let mut text = std::ptr::null();
        // SAFETY: the driver points `text` at a static string, or leaves it null.
        let text = unsafe {
            (self.cuGetErrorString)(status, &mut text);
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        };
        Err(Error::Driver { call, reason: format!("{} (CUDA error {status})", text.to_string_lossy()) })
    }
}
