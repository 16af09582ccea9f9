//! What is measured about a detector, and changes between frames.
//!
//! A [`Calibration`] holds the tables on the host, and [`Maps`] holds them on a device. Kernels take them as
//! buffers, never as constants, so new tables need no new kernels. They read the grids through an [`Atlas`].

mod charts;
mod grid;
mod inverse;
mod maps;
mod pads;
mod spline;
mod tables;

use driftline_kernel::{Sources, source};

pub use charts::{Atlas, Chart, Knot, Span};
pub use grid::{Grid, Ruler};
pub use maps::Maps;
pub use pads::{PadGain, PadStatus, PadTable};
pub use tables::{Calibration, Charts};

/// The text of this crate's kernel code.
pub static SOURCES: Sources = Sources {
    files: &[source!("charts.rs"), source!("inverse.rs"), source!("pads.rs")],
    dependencies: &[&driftline_kernel::SOURCES],
};
