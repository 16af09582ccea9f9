//! From OpenCL C, or a program's binary, to a kernel.

use std::ffi::CString;
use std::ptr::null_mut;

use cl3::error_codes::error_text;
use cl3::types::{cl_int, cl_program};
use cl3::{device, kernel, platform, program};
use driftline_codegen::{Target, Translation};

use super::discover::Found;
use super::{OpenCl, failed, pointer};
use crate::backends::{Compiler, Function, Handle};
use crate::{Error, Result, lock};

const BUILD_OPTIONS: &str = "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt -w";
/// A CPU runs a block's threads in a loop, and gains nothing from more.
const CPU_BLOCK: u32 = 64;
/// Of an NVIDIA multiprocessor, which allots them to a thread by eights.
const REGISTERS: u32 = 1 << 16;

/// What a device's compiler is.
pub struct Toolchain {
    identity: String,
    can_cap_registers: bool,
}

impl Toolchain {
    pub fn query(found: &Found) -> Result<Self, cl_int> {
        let text = |what| device::get_device_info(pointer(found.device), what).map(String::from);
        let platform = platform::get_platform_info(pointer(found.platform), platform::CL_PLATFORM_VERSION)?;
        let (version, driver) = (text(device::CL_DEVICE_VERSION)?, text(device::CL_DRIVER_VERSION)?);
        Ok(Self {
            identity: [&found.info.name, &version, &driver, &String::from(platform), BUILD_OPTIONS]
                .join(", "),
            can_cap_registers: text(device::CL_DEVICE_EXTENSIONS)?.contains("cl_nv_compiler_options"),
        })
    }

    /// These follow from the identity and the source, which holds the hints.
    fn options(&self, translation: &Translation) -> String {
        let resident =
            translation.resident_blocks.map(|blocks| blocks * translation.threads.next_multiple_of(32));
        match resident.filter(|_| self.can_cap_registers).map(|threads| REGISTERS / threads / 8 * 8) {
            Some(registers @ ..256) => format!("{BUILD_OPTIONS} -cl-nv-maxrregcount={registers}"),
            _ => BUILD_OPTIONS.into(),
        }
    }
}

/// A program that is released when dropped. A kernel keeps its own alive.
struct Program(cl_program);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: this is the last use.
        let _ = unsafe { program::release_program(self.0) };
    }
}

impl OpenCl {
    fn build(&self, &Program(program): &Program, translation: &Translation) -> Result<Function> {
        let c_string = |text: &str| CString::new(text).expect("names and options hold no zero byte");
        let (device, options) = (pointer(self.found.device), c_string(&self.toolchain.options(translation)));
        program::build_program(program, &[device], &options, None, null_mut()).map_err(|status| {
            let log = program::get_program_build_info(program, device, program::CL_PROGRAM_BUILD_LOG);
            let reason =
                format!("{}\n{}", error_text(status), log.map(String::from).unwrap_or_default().trim_end());
            Error::Driver { call: "clBuildProgram", reason }
        })?;
        let kernel = kernel::create_kernel(program, &c_string(&translation.entry))
            .map_err(failed("clCreateKernel"))?;
        lock(&self.kernels).push(kernel as Handle);
        let most = if self.found.info.is_gpu { u32::MAX } else { CPU_BLOCK };
        self.resize(
            Function { handle: kernel as Handle, ..Function::default() },
            translation.threads.min(most),
        )
    }
}

/// None if the driver gives none.
fn binary(program: &Program) -> Option<Vec<u8>> {
    let binaries = program::get_program_info(program.0, program::CL_PROGRAM_BINARIES).ok()?;
    Vec::<Vec<u8>>::from(binaries).pop().filter(|binary| !binary.is_empty())
}

impl Compiler for OpenCl {
    fn target(&self) -> Target {
        Target::OpenCl
    }

    fn identity(&self) -> &str {
        &self.toolchain.identity
    }

    fn compile(&self, translation: &Translation, keep: bool) -> Result<(Function, Option<Vec<u8>>), String> {
        let created = program::create_program_with_source(pointer(self.context), &[&translation.source]);
        let built = created.map(Program).map_err(failed("clCreateProgramWithSource")).and_then(|program| {
            Ok((self.build(&program, translation)?, keep.then(|| binary(&program)).flatten()))
        });
        built.map_err(|error| error.to_string())
    }

    fn load(&self, translation: &Translation, binary: &[u8]) -> Result<Function, String> {
        let (context, device) = (pointer(self.context), pointer(self.found.device));
        // SAFETY: the device is the context's.
        let created = unsafe { program::create_program_with_binary(context, &[device], &[binary]) };
        let program = created.map(Program).map_err(failed("clCreateProgramWithBinary"));
        program.and_then(|program| self.build(&program, translation)).map_err(|error| error.to_string())
    }

    fn resize(&self, function: Function, threads: u32) -> Result<Function> {
        let (kernel, device) = (pointer(function.handle), pointer(self.found.device));
        let largest = kernel::get_kernel_work_group_info(kernel, device, kernel::CL_KERNEL_WORK_GROUP_SIZE);
        let largest = usize::from(largest.map_err(failed("clGetKernelWorkGroupInfo"))?) as u32;
        Ok(Function { threads: threads.min(largest), ..function })
    }
}
