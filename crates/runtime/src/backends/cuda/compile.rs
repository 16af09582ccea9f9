//! From C++ to a function that is ready to launch.

use std::ffi::{CStr, CString, c_int};

use driftline_codegen::{Target, Translation};

use super::Cuda;
use super::api::{self, Own, call};
use super::discover::Gpu;
use super::rtc::Rtc;
use crate::backends::{Compiler, Function, Handle, Usage};
use crate::{Result, lock};

/// A block's shared memory is allotted in steps of at most this many bytes.
const SHARED_STEP: u32 = 256;

pub fn identity(gpu: &Gpu, rtc: &Rtc) -> Result<String, String> {
    let Gpu { info, architecture, driver_version, .. } = gpu;
    let (version, options) = (rtc.version()?, rtc.options());
    Ok(format!("{} {architecture}, driver {driver_version}, compiler {version:?} {options:?}", info.name))
}

impl Cuda {
    /// The context is current, here and in the next three.
    unsafe fn load_function(&self, binary: &[u8], entry: &CStr, wanted_threads: u32) -> Result<Function> {
        let (api, mut module, mut handle) = (self.api, 0, 0);
        let image: Box<[u8]> = binary.into();
        // SAFETY: the caller vouches for the binary; the module and its image are kept until `drop`.
        unsafe {
            call!(api, cuModuleLoadData(&mut module, image.as_ptr().cast()))?;
            lock(&self.modules).push((module, image));
            call!(api, cuModuleGetFunction(&mut handle, module, entry.as_ptr()))?;
            // A block of 32 would leave half of a wavefront of 64 idle.
            self.size_function(handle, wanted_threads.max(self.gpu.warp))
        }
    }

    unsafe fn size_function(&self, handle: Handle, wanted_threads: u32) -> Result<Function> {
        // SAFETY: the function is alive.
        unsafe {
            let attribute = |attribute| {
                let mut value = 0;
                call!(self.api, cuFuncGetAttribute(&mut value, attribute, handle)).map(|()| value as u32)
            };
            let threads = wanted_threads.min(attribute(api::FUNCTION_MAX_THREADS_PER_BLOCK)?);
            if let shared_bytes @ 1.. = attribute(api::FUNCTION_SHARED_BYTES)? {
                self.carve_out(handle, threads, shared_bytes)?;
            }
            let resident = self.resident_blocks(handle, threads)? * threads.next_multiple_of(self.gpu.warp);
            let occupancy = resident as f32 / self.gpu.resident_threads as f32;
            let usage = Usage { registers: attribute(api::FUNCTION_REGISTERS)?, occupancy };
            Ok(Function { handle, threads, usage: Some(usage) })
        }
    }

    /// Asks for as much shared memory as the most blocks that can be resident need. The rest stays first-level cache.
    unsafe fn carve_out(&self, function: Handle, threads: u32, shared_bytes: u32) -> Result<()> {
        let (Own::Cuda(cuda), Some(nvidia)) = (&self.api.own, self.gpu.nvidia) else { return Ok(()) };
        let per_block = (shared_bytes + nvidia.reserved_shared_bytes as u32).next_multiple_of(SHARED_STEP);
        // SAFETY: the function is alive. The driver rounds a share up to one that the hardware has.
        unsafe {
            let set = |percent: u32| {
                call!(
                    self.api,
                    cuda.cuFuncSetAttribute(function, api::CUDA_SHARED_CARVEOUT_PERCENT, percent as c_int)
                )
            };
            set(100)?;
            let needed = self.resident_blocks(function, threads)? * per_block;
            set((100 * needed).div_ceil(nvidia.shared_bytes as u32).min(100))
        }
    }

    pub(super) unsafe fn resident_blocks(&self, function: Handle, threads: u32) -> Result<u32> {
        let (mut blocks, threads) = (0, threads as c_int);
        // SAFETY: the function is alive.
        unsafe {
            call!(self.api, cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, function, threads, 0))
        }?;
        Ok(blocks as u32)
    }
}

impl Compiler for Cuda {
    fn target(&self) -> Target {
        self.rtc.target()
    }

    fn identity(&self) -> &str {
        &self.identity
    }

    fn compile(&self, translation: &Translation, keep: bool) -> Result<(Function, Option<Vec<u8>>), String> {
        let binary = self.rtc.compile(&translation.source, &self.gpu.architecture)?;
        Ok((self.load(translation, &binary)?, keep.then_some(binary)))
    }

    fn load(&self, translation: &Translation, binary: &[u8]) -> Result<Function, String> {
        let entry = CString::new(&*translation.entry).map_err(|error| error.to_string())?;
        // SAFETY: the binary is whole.
        let function =
            self.in_context(|_| unsafe { self.load_function(binary, &entry, translation.threads) });
        function.map_err(|error| error.to_string())
    }

    fn resize(&self, function: Function, threads: u32) -> Result<Function> {
        // SAFETY: a function lives as long as its driver.
        self.in_context(|_| unsafe { self.size_function(function.handle, threads) })
    }
}
