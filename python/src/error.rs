//! Errors as exceptions.

use driftline::Error;
use pyo3::{PyErr, import_exception};

mod python {
    super::import_exception!(driftline._errors, Error);
    super::import_exception!(driftline._errors, DataError);
    super::import_exception!(driftline._errors, DeviceError);
    super::import_exception!(driftline._errors, SettingsError);
}

pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();
    match error {
        Error::Config(_) | Error::Step { .. } => python::SettingsError::new_err(message),
        Error::File(_) => python::DataError::new_err(message),
        Error::Device(_) => python::DeviceError::new_err(message),
        _ if error.is_memory() => python::DeviceError::new_err(message),
        _ => other(message),
    }
}

pub fn bad_setting(cause: impl ToString) -> PyErr {
    python::SettingsError::new_err(cause.to_string())
}

pub fn other(cause: impl ToString) -> PyErr {
    python::Error::new_err(cause.to_string())
}
