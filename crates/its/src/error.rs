//! Why silicon hits could not be tracked.

/// Why silicon hits could not be tracked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device failed.
    #[error(transparent)]
    Runtime(#[from] driftline_runtime::Error),
    /// More hits lie in one place than any real signal leaves.
    #[error(
        "row {row} (from 0) is one of more than {limit} hits at one spot of a layer; check the units, and that \
         separate events have an `event` column"
    )]
    TooDense {
        /// One of the input's rows, from 0.
        row: u32,
        /// The most that are accepted.
        limit: u32,
    },
    /// The frame is past a limit.
    #[error("{found} {what} are more than the limit of {limit}; split the frame")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// How many there are.
        found: u64,
        /// How many there may be.
        limit: u32,
    },
}

pub type Result<T> = std::result::Result<T, Error>;

/// `found` as a device index, unless it is past `limit`.
pub fn at_most(what: &'static str, found: u64, limit: u32) -> Result<u32> {
    u32::try_from(found).ok().filter(|found| *found <= limit).ok_or(Error::TooLarge { what, found, limit })
}
