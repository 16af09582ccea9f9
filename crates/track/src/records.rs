//! What one detector hands to the next.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, round, square};

use crate::{Bend, Covariance, Helix, HitError, Residual, Spread, State};

/// No index.
pub const NONE: u32 = u32::MAX;
/// Times in a frame are whole picoseconds, as single precision is too coarse at a long frame's end.
pub const TICKS_PER_MICROSECOND: f32 = 1e6;

/// A duration in µs as ticks.
#[inline(always)]
pub fn to_ticks(microseconds: f32) -> i64 {
    round(microseconds * TICKS_PER_MICROSECOND) as i64
}

/// A duration in ticks as µs.
#[inline(always)]
pub fn to_microseconds(ticks: i64) -> f32 {
    ticks as f32 / TICKS_PER_MICROSECOND
}

/// When a track's collision was. All 0 in a triggered event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Timing {
    /// In ticks. The track's z holds for this time.
    pub estimate: i64,
    /// In ticks.
    pub earliest: i64,
    /// In ticks.
    pub latest: i64,
    /// Error of the estimate, in µs; 0 if only the range is known.
    pub sigma: f32,
    /// How z moves with a later collision, in cm/µs; 0 if z does not depend on the time.
    pub drift: f32,
}

/// A fitted track. Both states point along the flight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Trajectory {
    /// At the first hit.
    pub inner: State,
    /// At the last hit.
    pub outer: State,
    /// When its collision was.
    pub timing: Timing,
    /// From 0.
    pub event: u32,
    /// Hits on it.
    pub hits: u32,
    /// Of the fit.
    pub chi2: f32,
    /// The fit's degrees of freedom; 0 if it failed.
    pub ndf: u32,
}

/// A hit of any detector, ready for the filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Measurement {
    /// Position, in cm.
    pub x: f32,
    /// Position, in cm.
    pub y: f32,
    /// Position, in cm.
    pub z: f32,
    /// The x axis of `error`: an upright surface's normal, or the radial direction on a disc.
    pub cos: f32,
    /// The same axis.
    pub sin: f32,
    /// Variances along that axis, across it, and along z.
    pub error: HitError,
}

impl Measurement {
    /// Its residual to a helix that is near it, and its error as that helix sees it.
    #[inline(always)]
    pub fn seen_from(&self, helix: &Helix) -> (Residual, Spread) {
        let (ahead, left) = helix.components_of(self.cos, self.sin);
        (helix.residual(self.x, self.y, self.z), self.error.spread(ahead, left, helix.tan_lambda))
    }
}

impl State {
    /// Takes in a hit that the state has been carried to, and returns its χ².
    #[inline(always)]
    pub fn absorb(&mut self, hit: &Measurement) -> f32 {
        let (residual, error) = hit.seen_from(&self.helix);
        let weight = self.spread_with(error).inverse();
        self.update_precisely(residual, weight, error);
        weight.weigh(residual)
    }
}

impl Covariance {
    /// Errors to start a fit from: too wide to count, yet narrow enough for single precision. `position` is a
    /// hit's variance in cm², and `length` the transverse path over the first few hits.
    #[inline(always)]
    pub fn vague(helix: &Helix, position: f32, length: f32, has_field: bool) -> Covariance {
        let u = 400.0 * position;
        let phi = max(u / square(length), 1e-4);
        let k = max(4.0 * phi / square(length), square(0.3 * helix.curvature));
        let slope = phi * square(helix.tan_lambda.mul_add(helix.tan_lambda, 1.0));
        let z = u * helix.tan_lambda.mul_add(helix.tan_lambda, 1.0);
        Covariance::diagonal(Bend { u, phi, k: if has_field { k } else { 0.0 } }, z, slope)
    }
}

/// When a collision was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Collision {
    /// In ticks.
    pub time: i64,
    /// Its error, in µs.
    pub sigma: f32,
    /// From 0.
    pub event: u32,
}
