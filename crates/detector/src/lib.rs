//! Detector descriptions for Driftline.
//!
//! A [`Detector`] holds what a detector file says; [`Detector::validate`] checks it, and
//! [`Tpc::pad_rows`] expands it into one [`PadRow`] a row. The built-in files are in [`presets`].

mod alignment;
mod calo_grid;
mod calorimeter;
mod description;
mod geometry;
pub mod presets;
mod silicon;
mod trd;
mod validate;

pub use alignment::SectorAlignment;
pub use calo_grid::{CaloAxis, CaloGrid, CaloSurface};
pub use calorimeter::{CALO_NOISE, CaloLayer, Calorimeter, MAX_CALO_CELLS, MAX_CALO_LAYERS};
pub use description::{Detector, Electronics, Field, Gas, Pads, Readout, RowGroup, Shape, Shell, Tpc};
pub use geometry::PadRow;
pub use silicon::{Alignment, Beam, Silicon, SiliconLayer};
pub use trd::{MAX_TRD_LAYERS, Trd, TrdLayer};
pub use validate::{Invalid, MAX_DRIFT_BINS, MAX_LAYERS, MAX_PADS, MAX_ROWS, MAX_SECTORS, within};

/// The text that declares a detector file's keys, whose doc comments are shown to users.
pub const SETTINGS_TEXT: &[&str] = &[
    include_str!("alignment.rs"),
    include_str!("calorimeter.rs"),
    include_str!("description.rs"),
    include_str!("silicon.rs"),
    include_str!("trd.rs"),
];
