//! The odds that hits are one particle's, against their lying there by chance. A score is their logarithm.

use std::f32::consts::{PI, TAU};

use driftline_kernel::math::{max, square};
use driftline_track::Spread;

/// Residuals follow Student's law with this many degrees of freedom, as scattering has tails.
const TAIL_FREEDOM: f32 = 6.0;
/// Half width of the spectrum of q/pT, in 1/GeV.
const SPECTRUM_WIDTH: f32 = 3.0;

/// What is left of the density at the centre, at this χ².
#[inline(always)]
pub fn falloff(chi2: f32) -> f32 {
    1.0 / square(square(chi2.mul_add(1.0 / TAIL_FREEDOM, 1.0)))
}

/// The density at the centre, in 1/cm² across the track, of a residual whose inverse covariance is `weight`.
#[inline(always)]
pub fn peak_density(weight: Spread) -> f32 {
    max(weight.u_u.mul_add(weight.z_z, -weight.u_z * weight.u_z), 0.0).sqrt() * (1.0 / TAU)
}

/// The density of q/pT, in GeV.
#[inline(always)]
pub fn spectrum(q_over_pt: f32) -> f32 {
    1.0 / (PI * SPECTRUM_WIDTH * (1.0 + square(q_over_pt / SPECTRUM_WIDTH)))
}

/// The density of an offset with this variance, in 1/cm. Its tails leave room for the tracks of decays.
#[inline(always)]
pub fn offset_density(offset: f32, variance: f32) -> f32 {
    let base = 1.0 + square(offset) / (3.0 * variance);
    0.368 / (variance.sqrt() * square(base))
}
