//! Joins the tracks of a TPC and a silicon tracker, and fits each over all its hits.
//!
//! | Step | Job |
//! | --- | --- |
//! | [`Matcher::pair`] | finds each TPC track's silicon track, and with it the collision's time |
//! | [`Matcher::combine`] | lists the pairs and the tracks left over |
//! | [`Refitter::begin`] | fits them again, and gives each hit's unbiased residual |

mod combine;
mod config;

mod pair;
mod records;
mod refit;

use driftline_kernel::{Sources, source};

pub use combine::Combined;
pub use config::{Direction, MatchingConfig, RefitConfig};
pub use pair::{Matcher, Pairs};
pub use records::{Added, HitResidual, Hits, Match, Source};
pub use refit::{Others, Refit, Refitted, Refitter};

/// The text of this crate's kernel code.
pub static SOURCES: Sources = Sources {
    files: &[
        source!("combine.rs"),
        source!("pair/choose.rs"),
        source!("pair/index.rs"),
        source!("pair/odds.rs"),
        source!("pair/search.rs"),
        source!("records.rs"),
        source!("refit/filter.rs"),
        source!("refit/retime.rs"),
        source!("refit/route.rs"),
    ],
    dependencies: &[&driftline_calibration::SOURCES, &driftline_track::SOURCES],
};

/// The text that declares the settings, whose doc comments are shown to users.
pub const SETTINGS_TEXT: &[&str] = &[include_str!("config.rs")];
