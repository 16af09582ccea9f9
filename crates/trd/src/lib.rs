//! Follows tracks into a transition radiation detector.
//!
//! An [`Input`] holds a frame's [`Tracklet`]s. [`Tracker::follow`] indexes them on the device, tries each trigger
//! that a track's time allows, and returns each track's tracklets as [`Attached`].

mod attach;
mod config;
mod follow;
mod geometry;
mod index;
mod input;
mod road;
mod search;
mod tallies;
mod tracker;

use driftline_kernel::{Sources, source};

pub use config::Config;
pub use follow::TrdMatch;
pub use input::{Input, Tracklet};
pub use tracker::{Attached, Tracker};

/// The text of this crate's kernel code.
pub static SOURCES: Sources = Sources {
    files: &[
        source!("attach.rs"),
        source!("follow.rs"),
        source!("geometry.rs"),
        source!("index.rs"),
        source!("input.rs"),
        source!("road.rs"),
        source!("search.rs"),
        source!("tallies.rs"),
    ],
    dependencies: &[&driftline_track::SOURCES],
};

/// The text that declares the settings, whose doc comments are shown to users.
pub const SETTINGS_TEXT: &[&str] = &[include_str!("config.rs")];
