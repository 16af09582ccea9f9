//! Tracks in a silicon tracker of any layout: cylinders and discs in a solenoid, or a telescope's planes.
//!
//! A [`Tracker`] is made once for a detector and a [`Config`], and turns each [`Input`] into [`Found`] tracks.
//! All physics runs as kernels. Each stage is a folder whose `mod.rs` is its host sequence:
//!
//! | Stage | Job |
//! | --- | --- |
//! | `index` | hits to their layers, aligned, in a grid for each layer of each readout frame |
//! | `finder` | rounds from easy to hard: triplets, followed both ways, which then bid for their hits |
//! | `fit` | the Kalman fit of found or given lists of hits |
//! | `extend` | tracks from outside, followed into the hits that are left |

mod config;
mod error;
mod extend;
mod finder;
mod fit;
mod index;
mod input;
mod line;
mod pointers;
mod setup;
mod surfaces;
mod tallies;
mod tracker;

use driftline_kernel::{Sources, source};

pub use config::Config;
pub use error::Error;
pub use extend::Extensions;
pub use input::{Input, MAX_COORDINATE, MAX_FRAME, MAX_LIST_HITS, RawHit, Upload};
pub use line::Line;
pub use tracker::{Found, Tracker};

/// The text of this crate's kernel code.
pub static SOURCES: Sources = Sources {
    files: &[
        source!("extend/inward.rs"),
        source!("finder/choice.rs"),
        source!("finder/follow.rs"),
        source!("finder/odds.rs"),
        source!("finder/pair.rs"),
        source!("finder/seed.rs"),
        source!("finder/select.rs"),
        source!("finder/walk.rs"),
        source!("fit/filter.rs"),
        source!("fit/lists.rs"),
        source!("fit/vet.rs"),
        source!("index/grid.rs"),
        source!("index/groups.rs"),
        source!("index/loose.rs"),
        source!("index/place.rs"),
        source!("index/sort.rs"),
        source!("input.rs"),
        source!("pointers.rs"),
        source!("surfaces.rs"),
        source!("tallies.rs"),
    ],
    dependencies: &[&driftline_track::SOURCES],
};

/// The text that declares the settings, whose doc comments are shown to users.
pub const SETTINGS_TEXT: &[&str] = &[include_str!("config.rs")];
