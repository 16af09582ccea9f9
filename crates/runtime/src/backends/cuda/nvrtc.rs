//! NVIDIA's run-time compiler, which needs neither a driver nor a GPU.

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::PathBuf;
use std::ptr::null;
use std::sync::OnceLock;

use driftline_codegen::Target;
use driftline_kernel::Sources;
use libloading::Library;

use super::api::{Status, function_table};
use crate::backends::Handle;
use crate::programs::in_parallel;
use crate::translate::{compile_error, reachable, translate};
use crate::{Backend, Constants, Error, Result};

/// The major versions that work, the preferred one first.
pub const VERSIONS: [i32; 2] = [13, 12];

/// All but the architecture.
pub const OPTIONS: [&CStr; 5] =
    [c"--std=c++17", c"--fmad=false", c"--ftz=false", c"--prec-div=true", c"--prec-sqrt=true"];

function_table!(Nvrtc {
    fn nvrtcVersion(major: *mut c_int, minor: *mut c_int) -> Status;
    fn nvrtcGetErrorString(status: Status) -> *const c_char;
    fn nvrtcCreateProgram(
        program: *mut Handle,
        source: *const c_char,
        name: *const c_char,
        header_count: c_int,
        headers: *const *const c_char,
        header_names: *const *const c_char
    ) -> Status;
    fn nvrtcDestroyProgram(program: *mut Handle) -> Status;
    fn nvrtcCompileProgram(program: Handle, option_count: c_int, options: *const *const c_char) -> Status;
    fn nvrtcGetProgramLogSize(program: Handle, bytes: *mut usize) -> Status;
    fn nvrtcGetProgramLog(program: Handle, log: *mut u8) -> Status;
    fn nvrtcGetCUBINSize(program: Handle, bytes: *mut usize) -> Status;
    fn nvrtcGetCUBIN(program: Handle, cubin: *mut u8) -> Status;
});

impl Nvrtc {
    /// The newest NVRTC whose major version `suits`, or what was looked for.
    pub fn find(suits: impl Fn(i32) -> bool) -> Result<&'static Self, String> {
        static LOADED: [OnceLock<Option<Nvrtc>>; VERSIONS.len()] = [const { OnceLock::new() }; _];
        let mut missing = Vec::new();
        for (major, loaded) in VERSIONS.into_iter().zip(&LOADED).filter(|&(major, _)| suits(major)) {
            match loaded.get_or_init(|| folders().find_map(|folder| Self::load_from(folder, major))) {
                Some(nvrtc) => return Ok(nvrtc),
                None => missing.push(format!("libnvrtc.so.{major}")),
            }
        }
        let names = missing.join(" or ");
        Err(format!(
            "no NVRTC: {names} is not on the loader's path, nor under CUDA_HOME or /usr/local/cuda; \
             the Python package brings it as driftline[cuda]"
        ))
    }

    fn load_from(folder: PathBuf, major: i32) -> Option<Self> {
        // SAFETY: loading runs only NVRTC's own initialisers.
        let open = |name: String| unsafe { Library::new(folder.join(name)) }.ok();
        let nvrtc = Self::load(open(format!("libnvrtc.so.{major}"))?).ok()?;
        let (major, minor) = nvrtc.version().ok()?;
        // NVRTC opens this by its bare name, which from a folder off the loader's path works only once it is loaded.
        std::mem::forget(open(format!("libnvrtc-builtins.so.{major}.{minor}")));
        Some(nvrtc)
    }

    pub fn version(&self) -> Result<(c_int, c_int), String> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are valid.
        self.check(unsafe { (self.nvrtcVersion)(&mut major, &mut minor) }).map(|()| (major, minor))
    }

    /// Machine code for an architecture such as `sm_90`, or the log. A cubin, unlike PTX, loads on a driver of an
    /// older minor version.
    pub fn compile(&self, source: &str, architecture: &str) -> Result<Vec<u8>, String> {
        let c_string = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let (source, target) = (c_string(source)?, c_string(&format!("--gpu-architecture={architecture}"))?);
        let options: Vec<_> = [&*target].into_iter().chain(OPTIONS).map(CStr::as_ptr).collect();
        let mut program = 0;
        // SAFETY: the strings outlive the calls, and the program is used only until it is destroyed.
        unsafe {
            let name = c"kernel.cu".as_ptr();
            self.check((self.nvrtcCreateProgram)(&mut program, source.as_ptr(), name, 0, null(), null()))?;
            let status = (self.nvrtcCompileProgram)(program, options.len() as c_int, options.as_ptr());
            let cubin = match self.check(status) {
                Ok(()) => self.output(program, self.nvrtcGetCUBINSize, self.nvrtcGetCUBIN),
                Err(error) => self
                    .output(program, self.nvrtcGetProgramLogSize, self.nvrtcGetProgramLog)
                    .and_then(|log| {
                        Err(format!(
                            "{error}\n{}",
                            String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n'])
                        ))
                    }),
            };
            self.check((self.nvrtcDestroyProgram)(&mut program)).and(cubin)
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
            return Err("NVRTC gave no output: name a real architecture, such as sm_90".into());
        }
        let mut bytes = vec![0; size];
        // SAFETY: there is room for the size that NVRTC named.
        self.check(unsafe { get(program, bytes.as_mut_ptr()) })?;
        Ok(bytes)
    }

    fn check(&self, status: Status) -> Result<(), String> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: it returns a static string for any status.
        Err(unsafe { CStr::from_ptr((self.nvrtcGetErrorString)(status)) }.to_string_lossy().into_owned())
    }
}

/// Where to look; the empty path leaves it to the loader.
fn folders() -> impl Iterator<Item = PathBuf> {
    let homes =
        std::env::var_os("CUDA_HOME").into_iter().map(PathBuf::from).chain(["/usr/local/cuda".into()]);
    [PathBuf::new()].into_iter().chain(homes.flat_map(|home| [home.join("lib64"), home.join("lib")]))
}

/// Compiles every kernel of `sources` and its dependencies for an architecture such as `sm_90`, with no GPU, and
/// returns how many there are. Without NVRTC, the error is [`Error::Unavailable`].
pub fn compile_for_cuda(sources: &'static Sources, architecture: &str) -> Result<usize> {
    compile_variants(sources, &[], architecture)
}

/// As [`compile_for_cuda`], but counts and compiles the variants for `sets` too.
pub(crate) fn compile_variants(
    sources: &'static Sources,
    sets: &[Constants],
    architecture: &str,
) -> Result<usize> {
    let nvrtc =
        Nvrtc::find(|_| true).map_err(|reason| Error::Unavailable { backend: Backend::Cuda, reason })?;
    let mut kernels = Vec::new();
    for sources in reachable(&[sources]) {
        kernels.extend(translate(sources, Target::Cuda, sets)?);
    }
    in_parallel(&kernels, |variant| {
        let source = &variant.translation.as_ref().map_err(Error::clone)?.source;
        nvrtc.compile(source, architecture).map(drop).map_err(|log| compile_error(&variant.kernel, log))
    })?;
    Ok(kernels.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_a_cubin_or_the_log() {
        let nvrtc = match Nvrtc::find(|_| true) {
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
