//! The zero-suppressed pages of ALICE's TPC, and the files in which O2 keeps pages, digits and clusters.
//!
//! [`Pages`] holds a frame's pages, unchanged, in pinned memory. [`Pages::scan`] reads their headers and gives the
//! TPC's chain an input whose digits are decoded on the device as the cluster finder asks for them. Afterwards,
//! [`Decoding::report`] tells what was dropped. [`encode`] goes the other way.
//!
//! | Module | Job |
//! | --- | --- |
//! | `files` | event dumps, raw files, flat cluster buffers and pad maps |
//! | `survey` | what most pages agree on: version, first orbit, which counters they keep |
//! | `scan` | on the host, from the headers: which pages are decoded, where to, and which are missing |
//! | `decode` | on the device: one block a page |
//! | `encode` | digits to pages |

mod cabling;
mod chamber;
mod decode;
mod encode;
mod error;
mod files;
mod header;
mod pages;
mod report;
mod scan;
mod survey;
mod version;
mod words;

use driftline_kernel::{Sources, source};

pub use cabling::Cabling;
pub use chamber::Chamber;
pub use encode::{Encoded, encode};
pub use error::Error;
pub use files::dump::{Content, Dump};
pub use files::flat::{FlatClusters, flat_clusters, is_flat_buffer, read_flat_clusters};
pub use files::records::DigitColumns;
pub use files::settings::Settings;
pub use pages::{Decoding, Pages};
pub use report::Report;
pub use version::Version;

/// The text of this crate's kernel code.
pub static SOURCES: Sources = Sources {
    files: &[
        source!("decode/dense.rs"),
        source!("decode/page.rs"),
        source!("decode/rows.rs"),
        source!("decode/settle.rs"),
    ],
    dependencies: &[&driftline_tpc::DIGIT_SOURCES],
};
