//! Primary vertices: where and when the collisions were.
//!
//! [`Finder::find`] takes tracks, and optionally rough straight lines, to [`Vertices`]. In each of a few rounds it
//! seeds sites at the density peaks of what no site explains, fits all sites in competition, and drops those
//! that are only the tail of a stronger one. [`Finder::attach`] then gives any track its parameters at a vertex.
//! [`Perigee`] makes a track from the parameters that other programs write.

mod attach;
mod config;
mod emit;
mod finder;
mod fit;
mod judge;
mod links;
mod order;
mod peaks;
mod perigee;
mod rays;
mod records;
mod sites;
mod tallies;
mod when;

use driftline_kernel::{Sources, source};

pub use config::Config;
pub use finder::{Finder, Vertices};
pub use perigee::Perigee;
pub use records::{AtVertex, Vertex};

/// The text of this crate's kernel code.
pub static SOURCES: Sources = Sources {
    files: &[
        source!("attach.rs"),
        source!("emit.rs"),
        source!("fit.rs"),
        source!("judge.rs"),
        source!("links.rs"),
        source!("order.rs"),
        source!("peaks.rs"),
        source!("rays.rs"),
        source!("records.rs"),
        source!("sites.rs"),
        source!("tallies.rs"),
        source!("when.rs"),
    ],
    dependencies: &[&driftline_track::SOURCES],
};

/// The text that declares the settings, whose doc comments are shown to users.
pub const SETTINGS_TEXT: &[&str] = &[include_str!("config.rs")];
