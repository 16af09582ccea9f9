//! Why a frame could not be reconstructed.

use driftline_runtime::size_text;

/// Why a frame could not be reconstructed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device failed.
    #[error(transparent)]
    Runtime(#[from] driftline_runtime::Error),
    /// A setting is out of range.
    #[error("{key}: {reason}")]
    Setting {
        /// Its name.
        key: &'static str,
        /// What it must be.
        reason: String,
    },
    /// More hits lie in one place than any real signal leaves.
    #[error(
        "row {row} (from 0) is one of more than {limit} hits in the same pad row of one sector within one \
         time bin of drift; check the units, and that separate events have an `event` column"
    )]
    TooDense {
        /// One of the input's rows, from 0.
        row: u32,
        /// The most that are accepted.
        limit: u32,
    },
    /// The device's memory limit does not hold one window.
    #[error("the memory limit of {} is too small for this frame, which needs about {} MiB", size_text(*limit), needed.div_ceil(1 << 20))]
    MemoryLimit {
        /// In bytes.
        limit: u64,
        /// An estimate, in bytes, that is enough for ordinary signals. Pure noise can need more.
        needed: u64,
    },
    /// The frame is past a limit.
    #[error("{found} {what} are more than the limit of {limit}; split the frame")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// How many there are.
        found: u64,
        /// How many there may be.
        limit: u64,
    },
}

impl Error {
    pub(crate) fn is_memory(&self) -> bool {
        use driftline_runtime::Error::{MemoryLimit, OutOfMemory};
        matches!(self, Self::Runtime(MemoryLimit { .. } | OutOfMemory { .. }))
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// `found` as a device index, unless it is past `limit`.
pub fn within(what: &'static str, found: u64, limit: u32) -> Result<u32> {
    u32::try_from(found).ok().filter(|found| *found <= limit).ok_or(Error::TooLarge {
        what,
        found,
        limit: limit.into(),
    })
}
