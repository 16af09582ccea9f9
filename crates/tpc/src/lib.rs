//! Reconstruction in a time projection chamber, from digits to fitted tracks.
//!
//! A [`Chain`] is made once for a detector and a [`Config`], and turns each [`Input`] into an [`Output`].
//! All physics runs as kernels. Each stage is a folder whose `mod.rs` is its host sequence:
//!
//! | Stage | Job |
//! | --- | --- |
//! | `clusters` | digits to clusters, in tiles of one pad row |
//! | `hits` | clusters or points to indexed positions, one window at a time |
//! | `finder` | seeds, followed row by row into pieces of track |
//! | `correct` | distortions, the field and charges, once a track gives its hits their z |
//! | `fit` | Kalman fit with outlier rejection |
//! | `merge` | pieces joined across gaps, the cathode and the turns of loopers |
//! | `tracks` | collision time, dE/dx and the results |
//! | `lists` | instead of the search: hits that the user has put together |
//! | `handover` | tracks and hits for the other detectors |

mod chain;
mod clusters;
mod config;
mod correct;
mod digits;
mod error;
mod finder;
mod fit;
mod geometry;
mod handover;
mod harvest;
mod head_start;
mod hits;
mod input;
mod lines;
mod lists;
mod merge;
mod pads;
mod parts;
mod pass;
mod plan;
mod records;
mod setup;
mod store;
mod tally;
mod tracks;
mod window;

use driftline_kernel::{Sources, source};

pub use chain::{Chain, Output};
pub use clusters::network::ClusterNetwork;
pub use clusters::network::samples::Samples;
pub use clusters::network::window::PeakWindow;
pub use clusters::shares::gather::DigitShare;
pub use clusters::summit::Summit;
pub use config::{ClusterConfig, Config, DedxConfig, FitConfig, MergingConfig, TrackingConfig};
pub use digits::coded::{CodedDigits, Planes};
pub use digits::format::DigitFormat;
pub use digits::{ChargeScale, DigitNames};
pub use driftline_runtime::Tally;
pub use error::Error;
pub use handover::{Handover, HitBatch};
pub use input::{Input, Until};
pub use lines::Lines;
pub use records::{Cluster, Digit, MAX_COORDINATE, MAX_TIME_BINS, Member, Point, Track};
pub use store::OrderedClusters;

/// The text of the records alone, for other crates' kernels.
pub static RECORD_SOURCES: Sources = Sources { files: &[source!("records.rs")], dependencies: &[] };

/// The text of [`DigitFormat`], for kernels that decode digits.
pub static DIGIT_SOURCES: Sources =
    Sources { files: &[source!("digits/format.rs"), source!("records.rs")], dependencies: &[] };

/// The text of this crate's kernel code.
pub static SOURCES: Sources = Sources {
    files: &[
        source!("clusters/binning.rs"),
        source!("clusters/equalise.rs"),
        source!("clusters/find.rs"),
        source!("clusters/image.rs"),
        source!("clusters/moments.rs"),
        source!("clusters/network/order.rs"),
        source!("clusters/network/verdict.rs"),
        source!("clusters/network/window.rs"),
        source!("clusters/order.rs"),
        source!("clusters/peaks.rs"),
        source!("clusters/shares/gather.rs"),
        source!("clusters/shares/trace.rs"),
        source!("clusters/summit.rs"),
        source!("clusters/tile.rs"),
        source!("clusters/tiles.rs"),
        source!("correct/apply.rs"),
        source!("correct/locate.rs"),
        source!("digits/format.rs"),
        source!("finder/choice.rs"),
        source!("finder/follow.rs"),
        source!("finder/pieces.rs"),
        source!("finder/seed.rs"),
        source!("finder/select.rs"),
        source!("finder/walk.rs"),
        source!("fit/filter.rs"),
        source!("fit/kinks.rs"),
        source!("fit/passes.rs"),
        source!("fit/runs.rs"),
        source!("geometry.rs"),
        source!("handover/describe.rs"),
        source!("hits/convert.rs"),
        source!("hits/index.rs"),
        source!("hits/ranges.rs"),
        source!("hits/resolution.rs"),
        source!("hits/sort.rs"),
        source!("lists/arrange.rs"),
        source!("lists/guess.rs"),
        source!("lists/order.rs"),
        source!("lists/place.rs"),
        source!("merge/assemble.rs"),
        source!("merge/ends.rs"),
        source!("merge/gap.rs"),
        source!("merge/link.rs"),
        source!("merge/pairs.rs"),
        source!("merge/road.rs"),
        source!("pads.rs"),
        source!("records.rs"),
        source!("tally/kinds.rs"),
        source!("tracks/dedx.rs"),
        source!("tracks/emit.rs"),
        source!("tracks/judge.rs"),
        source!("tracks/members.rs"),
        source!("tracks/slices.rs"),
    ],
    dependencies: &[&driftline_calibration::SOURCES, &driftline_network::SOURCES, &driftline_track::SOURCES],
};

/// The text that declares the settings, whose doc comments are shown to users.
pub const SETTINGS_TEXT: &[&str] = &[include_str!("config.rs")];
