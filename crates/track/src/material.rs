//! Multiple scattering and energy loss.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{clamp, ln, max, min, square};

use crate::{Helix, State};

/// Rossi's constant for the scattering angle in one projection, in GeV.
pub const SCATTERING_SCALE: f32 = 0.0141;
/// Bethe's constant for matter with Z/A = 1/2, in GeV cm²/g.
const LOSS_SCALE: f32 = 0.153e-3;
/// Twice the electron's mass over a typical ionisation potential.
const LOSS_RANGE: f32 = 5940.0;
/// The βγ above which the density effect halves the relativistic rise.
const DENSITY_ONSET: f32 = 3.5;

/// In GeV. A weak field turns the noise of a curvature into lower momenta, whose scattering would run away.
pub const LEAST_MOMENTUM: f32 = 0.01;

/// An amount of matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Layer {
    /// In radiation lengths.
    pub x_over_x0: f32,
    /// In g/cm².
    pub areal_density: f32,
}

impl Layer {
    /// This much matter, `factor` times.
    #[inline(always)]
    pub fn times(&self, factor: f32) -> Layer {
        Layer { x_over_x0: self.x_over_x0 * factor, areal_density: self.areal_density * factor }
    }

    /// `self + factor * other`.
    #[inline(always)]
    pub fn plus(&self, factor: f32, other: Layer) -> Layer {
        Layer {
            x_over_x0: factor.mul_add(other.x_over_x0, self.x_over_x0),
            areal_density: factor.mul_add(other.areal_density, self.areal_density),
        }
    }
}

/// What is assumed of a particle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Hypothesis {
    /// In GeV.
    pub mass: f32,
    /// q/pT in 1/GeV for a curvature of 1/cm; 0 with no field.
    pub q_over_pt_per_curvature: f32,
    /// With no field, 1/p in 1/GeV; else 0.
    pub inverse_momentum: f32,
    /// Added to [`Response::scattering`], for hits that are displaced in a way that is not known yet.
    pub jitter: f32,
}

/// How matter acts on one track.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Response {
    /// Variance of the scattering angle for each radiation length of transverse path.
    pub scattering: f32,
    /// Relative rise of the curvature for each g/cm² of transverse path.
    pub loss: f32,
}

impl Hypothesis {
    /// Whether tracks bend.
    #[inline(always)]
    pub fn has_field(&self) -> bool {
        self.q_over_pt_per_curvature != 0.0
    }

    /// The response of a particle on this helix.
    #[inline(always)]
    pub fn response(&self, helix: &Helix) -> Response {
        let secant2 = helix.tan_lambda.mul_add(helix.tan_lambda, 1.0);
        let measured = square(helix.curvature * self.q_over_pt_per_curvature) / secant2;
        let inverse_p2 = clamp(measured + square(self.inverse_momentum), 1e-8, 1.0 / square(LEAST_MOMENTUM));
        let inverse_beta2 = square(self.mass).mul_add(inverse_p2, 1.0);
        let beta_gamma = 1.0 / (self.mass * inverse_p2.sqrt());
        let logarithm = ln(LOSS_RANGE * beta_gamma * min(beta_gamma, DENSITY_ONSET));
        let energy_loss = LOSS_SCALE * max(logarithm * inverse_beta2 - 1.0, 0.0);
        Response {
            scattering: square(SCATTERING_SCALE) * inverse_p2 * inverse_beta2 * secant2.sqrt() + self.jitter,
            loss: energy_loss * (inverse_p2 * inverse_beta2 * secant2).sqrt(),
        }
    }
}

impl State {
    /// Widens the errors for scattering in a thin layer.
    #[inline(always)]
    pub fn scatter(&mut self, response: Response, layer: Layer) {
        let variance = response.scattering * layer.x_over_x0;
        let secant2 = self.helix.tan_lambda.mul_add(self.helix.tan_lambda, 1.0);
        let tilt = self.helix.tan_lambda * self.helix.curvature;
        let azimuth = variance * secant2;
        self.covariance.phi_phi += azimuth;
        self.covariance.t_t = azimuth.mul_add(secant2, self.covariance.t_t);
        self.covariance.t_bend.k = azimuth.mul_add(tilt, self.covariance.t_bend.k);
        self.covariance.k_k = (variance * tilt).mul_add(tilt, self.covariance.k_k);
    }

    /// Applies the mean energy loss: `sense` is 1 along the flight and -1 against it.
    #[inline(always)]
    pub fn lose_energy(&mut self, response: Response, layer: Layer, sense: f32) {
        self.helix.curvature *= sense.mul_add(min(response.loss * layer.areal_density, 0.3), 1.0);
    }

    /// Widens the curvature's error on the way to `z`, for a field that may weaken by `doubt` for each cm² of z².
    #[inline(always)]
    pub fn doubt_field(&mut self, doubt: f32, z: f32) {
        self.covariance.k_k += square(self.helix.curvature * doubt * (z - self.helix.z) * (z + self.helix.z));
    }

    /// Widens the curvature's error by the mean energy loss, for when the direction of flight is unknown.
    #[inline(always)]
    pub fn doubt_energy(&mut self, response: Response, layer: Layer) {
        self.covariance.k_k += square(self.helix.curvature * response.loss * layer.areal_density);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CURVATURE_PER_TESLA;

    #[test]
    fn a_minimum_ionising_pion_has_the_known_response() {
        let pion = Hypothesis::new(1.0, 0.139_57, 1.0);
        let response = pion.response(&Helix { curvature: CURVATURE_PER_TESLA / 0.5, ..Helix::default() });
        let beta = 0.5 / 0.5_f32.hypot(pion.mass);
        assert!((response.scattering.sqrt() - 0.0141 / (beta * 0.5)).abs() < 1e-5);
        assert!((response.loss * 0.5 * beta - 1.7e-3).abs() < 1e-4, "{}", response.loss);
    }
}
