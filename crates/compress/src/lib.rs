//! Compression of a TPC's clusters, entropy coding included, as kernels. `docs/compression.md` specifies the file.
//!
//! A [`Compressor`] turns clusters and their tracks into an [`Archive`], which is a file in pinned memory, and
//! [`decompress`] turns that back. Each block of the clusters passes through these on its own:
//!
//! | Module | Job |
//! | --- | --- |
//! | `fates` | which clusters are dropped, and which follows which on a track |
//! | `model` | clusters to records of small numbers, and back |
//! | `entropy` | records to many short rANS streams, and back |
//! | `survey`, `order` | the clusters' checksum, range and order |

mod archive;
mod bytes;
mod config;
mod decode;
mod encode;
mod entropy;
mod error;
mod fates;
mod header;
mod model;
mod order;
mod precision;
mod schedule;
mod survey;

use driftline_kernel::{Sources, source};

pub use archive::Archive;
pub use config::Config;
pub use decode::decompress;
pub use encode::{Compressed, Compressor};
pub use error::Error;
pub use header::{Header, MAGIC};

/// The text of this crate's kernel code.
pub static SOURCES: Sources = Sources {
    files: &[
        source!("entropy/contexts.rs"),
        source!("entropy/rans.rs"),
        source!("entropy/tokens.rs"),
        source!("fates.rs"),
        source!("model/predictor.rs"),
        source!("model/record.rs"),
        source!("model/residuals.rs"),
        source!("order.rs"),
        source!("precision.rs"),
        source!("survey.rs"),
    ],
    dependencies: &[&driftline_tpc::RECORD_SOURCES],
};

/// The text that declares the settings, whose doc comments are shown to users.
pub const SETTINGS_TEXT: &[&str] = &[include_str!("config.rs")];
