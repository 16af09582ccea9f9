//! Charged tracks in a field along z, for use in kernels.
//!
//! A [`Helix`] is a point on a trajectory with its direction and curvature, in the global frame. Its
//! errors are given across the track, not on a detector plane, so no direction is singular: the same
//! [`State`] crosses sector edges, meets flat and curved rows, and follows a looper round its turn.
//!
//! ```
//! use driftline_track::Helix;
//!
//! let start = Helix { x: 0.0, y: 0.0, z: 0.0, cos: 1.0, sin: 0.0, curvature: 0.01, tan_lambda: 0.5 };
//! let end = start.advanced(start.step_towards(100.0, 100.0));
//! assert!((end.z - 25.0 * std::f32::consts::PI).abs() < 1e-3);
//! ```

mod covariance;
pub mod factors;
mod field;
mod helix;
mod kalman;
mod material;
mod matter;
mod pose;
mod records;
mod smooth;
mod survey;
mod timing;

use driftline_kernel::{Sources, source};

pub use covariance::{Agreement, Bend, Covariance};
pub use field::FieldStep;
pub use helix::{CURVATURE_PER_TESLA, Helix, Step};
pub use kalman::{HitError, Residual, Spread, State};
pub use material::{Hypothesis, LEAST_MOMENTUM, Layer, Response};
pub use matter::{Matter, Medium, Place, Sheet};
pub use pose::Pose;
pub use records::{
    Collision, Measurement, NONE, TICKS_PER_MICROSECOND, Timing, Trajectory, to_microseconds, to_ticks,
};
pub use smooth::unbiased;
pub use timing::collisions_before;

/// The text of this crate's kernel code.
pub static SOURCES: Sources = Sources {
    files: &[
        source!("covariance.rs"),
        source!("factors.rs"),
        source!("field.rs"),
        source!("helix.rs"),
        source!("kalman.rs"),
        source!("material.rs"),
        source!("matter.rs"),
        source!("pose.rs"),
        source!("records.rs"),
        source!("smooth.rs"),
        source!("timing.rs"),
    ],
    dependencies: &[&driftline_kernel::SOURCES],
};
