//! The threads on which an engine works, apart from its caller's.

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::status::{DRIFTLINE_ERROR_OTHER, Failure, Result};

/// That of the command's main thread, whose work these threads do too.
const STACK_BYTES: usize = 8 << 20;

/// None is one for each core.
pub(crate) fn start(count: Option<usize>) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(count.unwrap_or(0)).stack_size(STACK_BYTES);
    #[cfg(target_os = "linux")]
    let pool = pool.start_handler(|_| reset_floating_point());
    pool.thread_name(|number| format!("driftline-{number}"))
        .build()
        .map_err(|cause| Failure::new(DRIFTLINE_ERROR_OTHER, cause))
}

/// A thread inherits its parent's modes, and frameworks do set traps or flush subnormals.
#[cfg(target_os = "linux")]
fn reset_floating_point() {
    unsafe extern "C" {
        fn fesetenv(environment: *const std::ffi::c_void) -> std::ffi::c_int;
    }
    // SAFETY: this address is FE_DFL_ENV in glibc and musl, and those are the modes that Rust assumes.
    unsafe { fesetenv(std::ptr::without_provenance(usize::MAX)) };
}
