//! Topological clustering of calorimeter cells.
//!
//! A [`Geometry`] has the cells and their neighbours, and a [`Layout`] has them on a device. [`Clusterer::run`] takes
//! an [`Input`] of any number of events to [`Cluster`]s: it grows them from significant cells, merges those that
//! touch, splits them at their local maxima, and takes their moments.

mod clusterer;
mod config;
mod eigen;
mod geometry;
mod groups;
mod grow;
mod input;
mod isolation;
mod kinematics;
mod layout;
mod links;
mod maxima;
mod merge;
mod pass;
mod records;
mod regular;
mod shape;
mod shares;
mod split;
mod sums;
mod tallies;
mod totals;

use driftline_kernel::{Sources, source};

pub use clusterer::{Clusterer, Found, Output};
pub use config::{Config, Neighbours};
pub use geometry::{Cell, Geometry, GeometryError, MAX_NEIGHBOURS, MIN_VOLUME};
pub use input::{Input, MAX_ENERGY, MAX_TIME, Row};
pub use layout::Layout;
pub use records::{Cluster, NO_TIME, Shape, Share};

/// The text of this crate's kernel code.
pub static SOURCES: Sources = Sources {
    files: &[
        source!("eigen.rs"),
        source!("groups.rs"),
        source!("grow.rs"),
        source!("isolation.rs"),
        source!("kinematics.rs"),
        source!("links.rs"),
        source!("maxima.rs"),
        source!("merge.rs"),
        source!("records.rs"),
        source!("shape.rs"),
        source!("shares.rs"),
        source!("split.rs"),
        source!("sums.rs"),
        source!("tallies.rs"),
        source!("totals.rs"),
    ],
    dependencies: &[&driftline_kernel::SOURCES],
};

/// The text that declares the settings, whose doc comments are shown to users.
pub const SETTINGS_TEXT: &[&str] = &[include_str!("config.rs")];
