//! Codes and messages, and the barrier that no panic crosses.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// DRIFTLINE_OK or one of DRIFTLINE_ERROR_*.
pub type Status = i32;

/// The call did its work.
pub const DRIFTLINE_OK: Status = 0;
/// The call itself is wrong: a null pointer, a freed handle, an unknown name or type, too little room.
pub const DRIFTLINE_ERROR_ARGUMENT: Status = 1;
/// The detector or a setting is wrong.
pub const DRIFTLINE_ERROR_SETTINGS: Status = 2;
/// A table holds bad data, or a file cannot be read or written.
pub const DRIFTLINE_ERROR_DATA: Status = 3;
/// The input or the detector does not allow a step that was asked for.
pub const DRIFTLINE_ERROR_STEP: Status = 4;
/// No device could be opened, or the one in use failed.
pub const DRIFTLINE_ERROR_DEVICE: Status = 5;
/// The device's memory, or its limit, is too small for the frame.
pub const DRIFTLINE_ERROR_MEMORY: Status = 6;
/// A stage failed for another reason.
pub const DRIFTLINE_ERROR_OTHER: Status = 7;
/// A fault in Driftline. Free the handles that the call was given, and please report it.
pub const DRIFTLINE_ERROR_INTERNAL: Status = 8;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

pub(crate) struct Failure {
    status: Status,
    message: String,
}

impl Failure {
    pub(crate) fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    pub(crate) fn argument(message: impl Display) -> Self {
        Self::new(DRIFTLINE_ERROR_ARGUMENT, message)
    }
}

impl From<driftline::Error> for Failure {
    fn from(error: driftline::Error) -> Self {
        use driftline::Error;
        let status = match error {
            _ if error.is_memory() => DRIFTLINE_ERROR_MEMORY,
            Error::ForeignFrame => DRIFTLINE_ERROR_ARGUMENT,
            Error::Config(_) => DRIFTLINE_ERROR_SETTINGS,
            Error::File(_) => DRIFTLINE_ERROR_DATA,
            Error::Step { .. } => DRIFTLINE_ERROR_STEP,
            Error::Device(_) => DRIFTLINE_ERROR_DEVICE,
            _ => DRIFTLINE_ERROR_OTHER,
        };
        Self::new(status, error)
    }
}

impl From<driftline::ConfigError> for Failure {
    fn from(error: driftline::ConfigError) -> Self {
        driftline::Error::from(error).into()
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// A zero within it would end it early.
pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Runs the body of an exported function.
pub(crate) fn guard(body: impl FnOnce() -> Result) -> Status {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|cause| {
        let text = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref().copied());
        Err(Failure::new(DRIFTLINE_ERROR_INTERNAL, format!("internal error: {}", text.unwrap_or("a panic"))))
    });
    let Err(Failure { status, message }) = outcome else { return DRIFTLINE_OK };
    // The destructors of C++ statics run after the thread's own variables are gone.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_text(&message)));
    status
}

/// Why the calling thread's last failed call failed; empty if none has. It holds until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn driftline_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
