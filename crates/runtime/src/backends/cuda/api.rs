//! The few functions of the CUDA driver and of HIP that Driftline calls, loaded at run time.
//!
//! Where the two agree, one declaration serves both, under CUDA's name. Every symbol is in all versions from CUDA 12
//! and ROCm 6 on. Handles and device pointers are all 64 bits wide.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::OnceLock;

use libloading::Library;

use super::table::{Vendor, function_table};
use crate::backends::Handle;
use crate::{Error, Result};

/// Calls a function that both drivers have, or one of a maker's own table, and turns its status into a `Result`.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $api.check($api.$name.name, ($api.$name.call)($($argument),*))
    };
    ($api:expr, $own:ident.$name:ident($($argument:expr),* $(,)?)) => {
        $api.check($own.$name.name, ($own.$name.call)($($argument),*))
    };
}
pub(super) use call;

/// Declares constants that HIP is given, each with what it stands for in HIP's headers.
macro_rules! hip_constants {
    ($($name:ident: $kind:ty = $value:expr, $meaning:literal;)*) => {
        $(pub const $name: $kind = $value;)*
        #[cfg(test)]
        pub const HIP_CONSTANTS: &[(&str, i64)] = &[$(($meaning, $name as i64)),*];
    };
}

pub type Status = c_int;

pub const CUDA_WARP: c_int = 10;
pub const CUDA_MULTIPROCESSOR_COUNT: c_int = 16;
pub const CUDA_THREADS_PER_MULTIPROCESSOR: c_int = 39;
pub const CUDA_CAPABILITY_MAJOR: c_int = 75;
pub const CUDA_CAPABILITY_MINOR: c_int = 76;
pub const CUDA_SHARED_BYTES_PER_MULTIPROCESSOR: c_int = 81;
pub const CUDA_COOPERATIVE_LAUNCH: c_int = 95;
pub const CUDA_RESERVED_SHARED_BYTES_PER_BLOCK: c_int = 111;
pub const CUDA_SHARED_CARVEOUT_PERCENT: c_int = 9;

// Those without `HIP_` have the same value in CUDA.
hip_constants! {
    HIP_COOPERATIVE_LAUNCH: c_int = 10, "hipDeviceAttributeCooperativeLaunch";
    HIP_THREADS_PER_MULTIPROCESSOR: c_int = 57, "hipDeviceAttributeMaxThreadsPerMultiProcessor";
    HIP_MULTIPROCESSOR_COUNT: c_int = 63, "hipDeviceAttributeMultiprocessorCount";
    HIP_WARP: c_int = 87, "hipDeviceAttributeWarpSize";
    SUCCESS: Status = 0, "hipSuccess | HIPRTC_SUCCESS";
    ERROR_OUT_OF_MEMORY: Status = 2, "hipErrorOutOfMemory";
    ERROR_ALREADY_REGISTERED: Status = 712, "hipErrorHostMemoryAlreadyRegistered";
    FUNCTION_MAX_THREADS_PER_BLOCK: c_int = 0, "HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK";
    FUNCTION_SHARED_BYTES: c_int = 1, "HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES";
    FUNCTION_REGISTERS: c_int = 4, "HIP_FUNC_ATTRIBUTE_NUM_REGS";
    STREAM_NON_BLOCKING: c_uint = 1, "hipStreamNonBlocking";
    EVENT_TIMED: c_uint = 0, "hipEventDefault";
    EVENT_UNTIMED: c_uint = 2, "hipEventDisableTiming";
    ALLOCATE_PORTABLE_AND_MAPPED: c_uint = 1 | 2, "hipHostMallocPortable | hipHostMallocMapped";
    REGISTER_PORTABLE_AND_MAPPED: c_uint = 1 | 2, "hipHostRegisterPortable | hipHostRegisterMapped";
}

/// `hipDeviceProp_tR0600`, of which only `gcnArchName` is read.
#[repr(C, align(8))]
pub struct HipProperties {
    before: [u8; 1160],
    pub architecture: [u8; 256],
    after: [u8; 56],
}

impl Default for HipProperties {
    fn default() -> Self {
        Self { before: [0; _], architecture: [0; _], after: [0; _] }
    }
}

function_table!(Common {
    fn cuInit | hipInit(flags: c_uint) -> Status;
    fn cuDriverGetVersion | hipRuntimeGetVersion(version: *mut c_int) -> Status;
    fn cuGetErrorString | hipDrvGetErrorString(status: Status, text: *mut *const c_char) -> Status;

    fn cuDeviceGetCount | hipGetDeviceCount(count: *mut c_int) -> Status;
    fn cuDeviceGet | hipDeviceGet(device: *mut c_int, ordinal: c_int) -> Status;
    fn cuDeviceGetName | hipDeviceGetName(name: *mut c_char, len: c_int, device: c_int) -> Status;
    fn cuDeviceTotalMem_v2 | hipDeviceTotalMem(bytes: *mut usize, device: c_int) -> Status;
    fn cuDeviceGetAttribute | hipDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int) -> Status;

    fn cuMemGetInfo_v2 | hipMemGetInfo(free: *mut usize, total: *mut usize) -> Status;
    fn cuMemAlloc_v2 | hipMalloc(memory: *mut Handle, bytes: usize) -> Status;
    fn cuMemFree_v2 | hipFree(memory: Handle) -> Status;
    fn cuMemHostAlloc | hipHostMalloc(memory: *mut Handle, bytes: usize, flags: c_uint) -> Status;
    fn cuMemFreeHost | hipHostFree(memory: Handle) -> Status;
    fn cuMemHostRegister_v2 | hipHostRegister(memory: Handle, bytes: usize, flags: c_uint) -> Status;
    fn cuMemHostUnregister | hipHostUnregister(memory: Handle) -> Status;
    fn cuMemcpyHtoDAsync_v2 | hipMemcpyHtoDAsync(
        to: Handle, from: *const c_void, bytes: usize, stream: Handle
    ) -> Status;
    fn cuMemcpyDtoHAsync_v2 | hipMemcpyDtoHAsync(
        to: *mut c_void, from: Handle, bytes: usize, stream: Handle
    ) -> Status;
    fn cuMemcpyDtoDAsync_v2 | hipMemcpyDtoDAsync(to: Handle, from: Handle, bytes: usize, stream: Handle) -> Status;
    fn cuMemsetD32Async | hipMemsetD32Async(to: Handle, value: c_uint, words: usize, stream: Handle) -> Status;

    fn cuStreamCreateWithPriority | hipStreamCreateWithPriority(
        stream: *mut Handle, flags: c_uint, priority: c_int
    ) -> Status;
    fn cuStreamDestroy_v2 | hipStreamDestroy(stream: Handle) -> Status;
    fn cuStreamSynchronize | hipStreamSynchronize(stream: Handle) -> Status;
    fn cuStreamWaitEvent | hipStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) -> Status;
    fn cuEventCreate | hipEventCreateWithFlags(event: *mut Handle, flags: c_uint) -> Status;
    fn cuEventDestroy_v2 | hipEventDestroy(event: Handle) -> Status;
    fn cuEventRecord | hipEventRecord(event: Handle, stream: Handle) -> Status;
    fn cuEventSynchronize | hipEventSynchronize(event: Handle) -> Status;
    fn cuEventElapsedTime | hipEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle) -> Status;

    fn cuModuleLoadData | hipModuleLoadData(module: *mut Handle, image: *const c_void) -> Status;
    fn cuModuleUnload | hipModuleUnload(module: Handle) -> Status;
    fn cuModuleGetFunction | hipModuleGetFunction(
        function: *mut Handle, module: Handle, name: *const c_char
    ) -> Status;
    fn cuFuncGetAttribute | hipFuncGetAttribute(value: *mut c_int, attribute: c_int, function: Handle) -> Status;
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor | hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut c_int, function: Handle, threads: c_int, dynamic_shared_bytes: usize
    ) -> Status;
    fn cuLaunchKernel | hipModuleLaunchKernel(
        function: Handle,
        grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared_bytes: c_uint,
        stream: Handle,
        arguments: *mut *mut c_void,
        extra: *mut *mut c_void
    ) -> Status;
    fn cuLaunchCooperativeKernel | hipModuleLaunchCooperativeKernel(
        function: Handle,
        grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared_bytes: c_uint,
        stream: Handle,
        arguments: *mut *mut c_void
    ) -> Status;
});

function_table!(CudaOnly {
    fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int) -> Status;
    fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> Status;
    fn cuCtxPushCurrent_v2(context: Handle) -> Status;
    fn cuCtxPopCurrent_v2(context: *mut Handle) -> Status;
    fn cuFuncSetAttribute(function: Handle, attribute: c_int, value: c_int) -> Status;
});

// HIP has contexts too, but deprecates them.
function_table!(HipOnly {
    fn hipGetDevice(device: *mut c_int) -> Status;
    fn hipSetDevice(device: c_int) -> Status;
    fn hipGetDevicePropertiesR0600(properties: *mut HipProperties, device: c_int) -> Status;
});

pub enum Own {
    Cuda(CudaOnly),
    Hip(HipOnly),
}

pub struct Api {
    pub vendor: Vendor,
    pub own: Own,
    common: Common,
}

impl Deref for Api {
    type Target = Common;

    fn deref(&self) -> &Common {
        &self.common
    }
}

impl Api {
    /// The initialised driver, or why there is none.
    pub fn get(vendor: Vendor) -> Result<&'static Self, String> {
        static APIS: [OnceLock<Result<Api, String>>; 2] = [const { OnceLock::new() }; _];
        APIS[vendor as usize].get_or_init(|| Self::load(vendor)).as_ref().map_err(String::clone)
    }

    fn load(vendor: Vendor) -> Result<Self, String> {
        if usize::BITS != 64 {
            return Err(format!("{} needs a 64-bit program", vendor.pick("CUDA", "HIP")));
        }
        let library = ManuallyDrop::new(open_library(vendor)?);
        let own = match vendor {
            Vendor::Nvidia => Own::Cuda(CudaOnly::load(&library, vendor)?),
            Vendor::Amd => Own::Hip(HipOnly::load(&library, vendor)?),
        };
        let api = Self { vendor, own, common: Common::load(&library, vendor)? };
        // SAFETY: it takes no pointer.
        unsafe { call!(api, cuInit(0)) }.map_err(|error| error.to_string())?;
        Ok(api)
    }

    pub fn check(&self, call: &'static str, status: Status) -> Result<()> {
        if status == SUCCESS {
            return Ok(());
        }
        let mut text = std::ptr::null();
        // SAFETY: the driver points `text` at a static string, or leaves it null.
        let text = unsafe {
            (self.cuGetErrorString.call)(status, &mut text);
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        };
        let (text, driver) = (text.to_string_lossy(), self.vendor.pick("CUDA", "HIP"));
        Err(Error::Driver { call, reason: format!("{text} ({driver} error {status})") })
    }
}

fn open_library(vendor: Vendor) -> Result<Library, String> {
    // SAFETY, of both: loading runs only the driver's own initialisers.
    if vendor == Vendor::Nvidia {
        const NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        return unsafe { Library::new(NAME) }
            .map_err(|_| format!("no NVIDIA driver: {NAME} cannot be loaded"));
    }
    let names = vendor.versions().map(|major| format!("libamdhip64.so.{major}"));
    let mut paths =
        vendor.folders().into_iter().flat_map(|folder| names.clone().map(|name| folder.join(name)));
    paths.find_map(|path| unsafe { Library::new(path) }.ok()).ok_or_else(|| {
        format!(
            "no ROCm: {} cannot be loaded from ROCM_PATH, the loader's path or /opt/rocm",
            names.join(" or ")
        )
    })
}
