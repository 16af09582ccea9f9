//! Why clusters could not be compressed or restored.

/// Why clusters could not be compressed or restored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device failed.
    #[error(transparent)]
    Runtime(#[from] driftline_runtime::Error),
    /// The file could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The file is of another kind.
    #[error("is not a file of compressed clusters")]
    Foreign,
    /// The file is of an unknown version.
    #[error("has version {0} of the compressed format; this Driftline reads version 1")]
    Version(u32),
    /// The file is shorter or longer than it says.
    #[error("is damaged: it has {found} bytes, but should have {expected}")]
    Length {
        /// By its header.
        expected: u64,
        /// In fact.
        found: u64,
    },
    /// The header is damaged.
    #[error("the header is damaged: {0}")]
    Header(&'static str),
    /// A block is damaged.
    #[error("block {block} (from 0) is damaged: {cause}")]
    Block {
        /// Its place in the file.
        block: usize,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// Clusters that no file could give back.
    #[error("{0} clusters lie outside the detector, and cannot be compressed")]
    Outside(u32),
}

impl Error {
    /// For code that does not know which block it works on.
    pub(crate) fn damaged(cause: &'static str) -> Self {
        Self::Block { block: 0, cause }
    }

    pub(crate) fn in_block(self, block: usize) -> Self {
        match self {
            Self::Block { cause, .. } => Self::Block { block, cause },
            Self::Runtime(driftline_runtime::Error::Kernel { .. }) => {
                Self::Block { block, cause: "its streams do not decode" }
            }
            other => other,
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
