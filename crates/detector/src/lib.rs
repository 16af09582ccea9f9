//! Detector descriptions for Driftline.

mod description;
mod geometry;

pub use description::{Detector, Electronics, Field, Gas, Pads, Readout, RowGroup, Shape, Shell, Tpc};
pub use geometry::PadRow;
