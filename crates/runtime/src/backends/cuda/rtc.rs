//! NVRTC and hipRTC, the run-time compilers, which need neither a driver nor a GPU.

use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr::null;
use std::sync::OnceLock;

use driftline_codegen::Target;
use driftline_kernel::Sources;
use libloading::Library;

use super::api::{SUCCESS, Status};
use super::table::{Vendor, function_table};
use crate::backends::Handle;
use crate::programs::in_parallel;
use crate::translate::{compile_error, reachable, translate};
use crate::{Constants, Error, Result};

const NVRTC_OPTIONS: &[&CStr] =
    &[c"--std=c++17", c"--fmad=false", c"--ftz=false", c"--prec-div=true", c"--prec-sqrt=true"];

const HIPRTC_OPTIONS: &[&CStr] = &[
    c"-std=c++17",
    c"-O3",
    c"-ffp-contract=off",
    c"-fno-gpu-flush-denormals-to-zero",
    c"-fhip-fp32-correctly-rounded-divide-sqrt",
    // A kernel with no hint would leave registers for blocks of 1,024.
    c"--gpu-max-threads-per-block=256",
    // The prelude needs nothing of it, and it takes longer to parse than most kernels take to compile.
    c"--hiprtc-no-builtin-header",
];

function_table!(RtcCalls {
    fn nvrtcVersion | hiprtcVersion(major: *mut c_int, minor: *mut c_int) -> Status;
    fn nvrtcGetErrorString | hiprtcGetErrorString(status: Status) -> *const c_char;
    fn nvrtcCreateProgram | hiprtcCreateProgram(
        program: *mut Handle,
        source: *const c_char,
        name: *const c_char,
        header_count: c_int,
        headers: *const *const c_char,
        header_names: *const *const c_char
    ) -> Status;
    fn nvrtcDestroyProgram | hiprtcDestroyProgram(program: *mut Handle) -> Status;
    fn nvrtcCompileProgram | hiprtcCompileProgram(
        program: Handle, option_count: c_int, options: *const *const c_char
    ) -> Status;
    fn nvrtcGetProgramLogSize | hiprtcGetProgramLogSize(program: Handle, bytes: *mut usize) -> Status;
    fn nvrtcGetProgramLog | hiprtcGetProgramLog(program: Handle, log: *mut u8) -> Status;
    fn nvrtcGetCUBINSize | hiprtcGetCodeSize(program: Handle, bytes: *mut usize) -> Status;
    fn nvrtcGetCUBIN | hiprtcGetCode(program: Handle, binary: *mut u8) -> Status;
});

pub struct Rtc {
    vendor: Vendor,
    calls: RtcCalls,
}

impl Rtc {
    /// The newest compiler whose major version `suits`, or what was looked for.
    pub fn find(vendor: Vendor, suits: impl Fn(i32) -> bool) -> Result<&'static Self, String> {
        static LOADED: [[OnceLock<Option<Rtc>>; 2]; 2] = [const { [const { OnceLock::new() }; _] }; _];
        let versions = vendor.versions().into_iter().zip(&LOADED[vendor as usize]);
        let mut missing = Vec::new();
        for (major, loaded) in versions.filter(|&(major, _)| suits(major)) {
            let name = format!("lib{}rtc.so.{major}", vendor.pick("nv", "hip"));
            let load = || vendor.folders().iter().find_map(|folder| Self::load(vendor, folder, &name));
            match loaded.get_or_init(load) {
                Some(rtc) => return Ok(rtc),
                None => missing.push(name),
            }
        }
        let names = missing.join(" or ");
        Err(match vendor {
            Vendor::Nvidia => format!(
                "no NVRTC: {names} is not on the loader's path, nor under CUDA_HOME or /usr/local/cuda; \
                 the Python package brings it as driftline[cuda]"
            ),
            Vendor::Amd => {
                format!("no hipRTC: {names} cannot be loaded from ROCM_PATH, the loader's path or /opt/rocm")
            }
        })
    }

    fn load(vendor: Vendor, folder: &Path, name: &str) -> Option<Self> {
        // SAFETY: loading runs only the compiler's own initialisers.
        let open = |name: &str| unsafe { Library::new(folder.join(name)) }.ok().map(ManuallyDrop::new);
        let rtc = Self { vendor, calls: RtcCalls::load(&*open(name)?, vendor).ok()? };
        if vendor == Vendor::Nvidia {
            let (major, minor) = rtc.version().ok()?;
            // NVRTC opens this by its bare name, which from a folder off the loader's path works only once it is loaded.
            open(&format!("libnvrtc-builtins.so.{major}.{minor}"));
        }
        Some(rtc)
    }

    pub fn target(&self) -> Target {
        self.vendor.pick(Target::Cuda, Target::Hip)
    }

    /// All but the architecture.
    pub fn options(&self) -> &'static [&'static CStr] {
        self.vendor.pick(NVRTC_OPTIONS, HIPRTC_OPTIONS)
    }

    pub fn version(&self) -> Result<(c_int, c_int), String> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are valid.
        self.check(unsafe { (self.calls.nvrtcVersion.call)(&mut major, &mut minor) }).map(|()| (major, minor))
    }

    /// Machine code for an architecture such as `sm_90` or `gfx942`, or the log. A cubin, unlike PTX, loads on a
    /// driver of an older minor version.
    pub fn compile(&self, source: &str, architecture: &str) -> Result<Vec<u8>, String> {
        let c_string = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let (flag, name) =
            self.vendor.pick(("--gpu-architecture", c"kernel.cu"), ("--offload-arch", c"kernel.hip"));
        let (source, target) = (c_string(source)?, c_string(&format!("{flag}={architecture}"))?);
        let options: Vec<_> = [&*target].iter().chain(self.options()).map(|option| option.as_ptr()).collect();
        let (calls, mut program) = (&self.calls, 0);
        // SAFETY: the strings outlive the calls, and the program is used only until it is destroyed.
        unsafe {
            let create = calls.nvrtcCreateProgram.call;
            self.check(create(&mut program, source.as_ptr(), name.as_ptr(), 0, null(), null()))?;
            let status = (calls.nvrtcCompileProgram.call)(program, options.len() as c_int, options.as_ptr());
            let binary = match self.check(status) {
                Ok(()) => self.output(program, calls.nvrtcGetCUBINSize.call, calls.nvrtcGetCUBIN.call),
                Err(error) => {
                    let log = self.output(
                        program,
                        calls.nvrtcGetProgramLogSize.call,
                        calls.nvrtcGetProgramLog.call,
                    );
                    let log = log.unwrap_or_default();
                    Err(format!("{error}\n{}", String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n'])))
                }
            };
            self.check((calls.nvrtcDestroyProgram.call)(&mut program)).and(binary)
        }
    }

    unsafe fn output(
        &self,
        program: Handle,
        get_size: unsafe extern "C" fn(Handle, *mut usize) -> Status,
        get: unsafe extern "C" fn(Handle, *mut u8) -> Status,
    ) -> Result<Vec<u8>, String> {
        let mut size = 0;
        // SAFETY: the program is alive.
        self.check(unsafe { get_size(program, &mut size) })?;
        if size == 0 {
            return Err("the compiler gave no output: name a real architecture, such as sm_90".into());
        }
        let mut bytes = vec![0; size];
        // SAFETY: there is room for the size that the compiler named.
        self.check(unsafe { get(program, bytes.as_mut_ptr()) })?;
        Ok(bytes)
    }

    fn check(&self, status: Status) -> Result<(), String> {
        if status == SUCCESS {
            return Ok(());
        }
        // SAFETY: it returns a static string for any status.
        let text = unsafe { CStr::from_ptr((self.calls.nvrtcGetErrorString.call)(status)) };
        Err(text.to_string_lossy().into_owned())
    }
}

/// Compiles every kernel of `sources` and its dependencies for an architecture such as `sm_90`, with no GPU, and
/// returns how many there are. Without NVRTC, the error is [`Error::Unavailable`].
pub fn compile_for_cuda(sources: &'static Sources, architecture: &str) -> Result<usize> {
    compile_variants(Vendor::Nvidia, &[sources], &[], false, architecture)
}

/// As [`compile_for_cuda`], with either compiler, and with the variants for `sets` too.
pub(crate) fn compile_variants(
    vendor: Vendor,
    roots: &[&'static Sources],
    sets: &[Constants],
    is_checked: bool,
    architecture: &str,
) -> Result<usize> {
    let rtc = Rtc::find(vendor, |_| true)
        .map_err(|reason| Error::Unavailable { backend: vendor.backend(), reason })?;
    let mut kernels = Vec::new();
    for sources in reachable(roots) {
        kernels.extend(translate(sources, rtc.target(), sets, is_checked)?);
    }
    in_parallel(&kernels, |variant| {
        let source = &variant.translation.as_ref().map_err(Error::clone)?.source;
        rtc.compile(source, architecture).map(drop).map_err(|log| compile_error(&variant.kernel, log))
    })?;
    Ok(kernels.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_a_cubin_or_the_log() {
        let nvrtc = match Rtc::find(Vendor::Nvidia, |_| true) {
            Ok(nvrtc) => nvrtc,
            Err(reason) => return crate::testing::skip("nvrtc", &reason),
        };
        assert!(nvrtc.compile(super::super::COPY_KERNEL, "sm_90").unwrap().starts_with(b"\x7fELF"));
        assert!(
            nvrtc.compile("__global__ void k() { misspelt(); }", "sm_90").unwrap_err().contains("misspelt")
        );
        assert!(nvrtc.compile(super::super::COPY_KERNEL, "compute_90").is_err());
    }
}
