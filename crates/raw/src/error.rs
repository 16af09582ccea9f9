//! Why pages could not be read or written.

use std::fmt::Display;
use std::path::Path;

/// Why pages could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file cannot be read, or holds bad data.
    #[error(transparent)]
    File(#[from] driftline_io::Error),
    /// The device failed.
    #[error(transparent)]
    Device(#[from] driftline_runtime::Error),
    /// The digits are more than the TPC's chain can hold.
    #[error(transparent)]
    Tpc(#[from] driftline_tpc::Error),
    /// The input as a whole does not suit the format. The caller knows its name.
    #[error("{0}")]
    Unsuited(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// An error about a file.
pub fn in_file(path: &Path, cause: impl Display) -> Error {
    driftline_io::Error::new(path, cause).into()
}
