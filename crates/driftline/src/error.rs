//! Why a job failed.

use crate::{ConfigError, Step};

/// Why a job failed. Its message is complete: file, place and cause. What a variant holds is only for display.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The detector or a setting is wrong.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// A file cannot be read or written, or holds bad data.
    #[error(transparent)]
    File(#[from] driftline_io::Error),
    /// No device could be opened, or the one in use failed.
    #[error(transparent)]
    Device(#[from] driftline_runtime::Error),
    /// The TPC chain failed.
    #[error(transparent)]
    Tpc(driftline_tpc::Error),
    /// The silicon tracker failed.
    #[error(transparent)]
    Silicon(driftline_its::Error),
    /// The compression could not be made ready.
    #[error(transparent)]
    Compression(driftline_compress::Error),
    /// The simulation failed.
    #[error(transparent)]
    Simulation(#[from] driftline_sim::Error),
    /// A step was asked for that this version or this input cannot do.
    #[error("cannot do the step `{step}`: {reason}")]
    Step {
        /// The step.
        step: Step,
        /// Why not.
        reason: String,
    },
    /// A frame is checked and packed for one detector and device.
    #[error("the frame was loaded by another engine")]
    ForeignFrame,
}

/// A device's failure is the same error in whichever stage it strikes.
macro_rules! from_stage {
    ($stage:ident, $variant:ident) => {
        impl From<$stage::Error> for Error {
            fn from(error: $stage::Error) -> Self {
                match error {
                    $stage::Error::Runtime(error) => Self::Device(error),
                    error => Self::$variant(error),
                }
            }
        }
    };
}

from_stage!(driftline_tpc, Tpc);
from_stage!(driftline_its, Silicon);
from_stage!(driftline_compress, Compression);

impl Error {
    /// Whether the device's memory was short.
    pub fn is_memory(&self) -> bool {
        use driftline_runtime::Error::{MemoryLimit, OutOfMemory};
        matches!(
            self,
            Self::Device(MemoryLimit { .. } | OutOfMemory { .. })
                | Self::Tpc(driftline_tpc::Error::MemoryLimit { .. })
        )
    }
}
