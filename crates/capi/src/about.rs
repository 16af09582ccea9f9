//! The library and the machine.

use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use crate::arguments::output;
use crate::status::{Status, c_text, guard};

/// The library's version, such as "0.2.0".
#[unsafe(no_mangle)]
pub extern "C" fn driftline_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// What `driftline devices --json` prints: each device, or why a back end has none. The text holds for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_devices(json: *mut *const c_char) -> Status {
    static DEVICES: LazyLock<CString> = LazyLock::new(|| {
        c_text(&serde_json::to_string_pretty(&driftline::devices()).expect("all keys are text"))
    });
    guard(|| {
        unsafe { output(json, "json") }?.write(DEVICES.as_ptr());
        Ok(())
    })
}
