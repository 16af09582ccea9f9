//! Scores and pictures of a reconstruction, whichever program made it.
//!
//! [`Cuts::evaluate`] compares lists of hits with the truth. A [`Report`] holds histograms of a result, its
//! [`Scores`] and a sample of its tracks, and gives them as JSON or as one page.

mod calo;
mod figures;
mod outline;
mod page;
mod read;
mod report;
mod sample;
mod scene;
mod score;
mod statistics;

pub use report::{Report, Sources};
pub use score::{Cuts, Scores};

type Result<T> = std::result::Result<T, driftline_io::Error>;

/// What marks a JSON text, as its first keys.
#[derive(Clone, Copy, Debug, serde::Serialize)]
struct Format {
    format: &'static str,
    format_version: u32,
}
