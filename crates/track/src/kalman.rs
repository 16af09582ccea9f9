//! The Kalman filter.

use bytemuck::{Pod, Zeroable};

use crate::{Agreement, Bend, Covariance, Helix, Step};

/// A helix with its errors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct State {
    /// The estimate.
    pub helix: Helix,
    /// Its covariance.
    pub covariance: Covariance,
}

/// Where a hit lies from a track, on the plane across the track, in cm.
#[derive(Clone, Copy, Debug)]
pub struct Residual {
    /// To the left.
    pub u: f32,
    /// Along z.
    pub z: f32,
}

/// The covariance of a [`Residual`], in cm².
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[allow(missing_docs, reason = "each field is named for its two parameters")]
pub struct Spread {
    pub u_u: f32,
    pub u_z: f32,
    pub z_z: f32,
}

/// Variances of a hit's position in the frame of an upright surface, in cm².
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct HitError {
    /// Along the surface's normal. It shows only on inclined tracks.
    pub x_x: f32,
    /// In the surface, across z.
    pub y_y: f32,
    /// Along z.
    pub z_z: f32,
}

impl HitError {
    /// The error as a track sees it, given the surface normal's components along the track's
    /// direction and to its left.
    #[inline(always)]
    pub fn spread(&self, ahead: f32, left: f32, tan_lambda: f32) -> Spread {
        let excess = self.x_x - self.y_y;
        let along = (ahead * ahead).mul_add(excess, self.y_y);
        Spread {
            u_u: (left * left).mul_add(excess, self.y_y),
            u_z: -tan_lambda * ahead * left * excess,
            z_z: (tan_lambda * tan_lambda).mul_add(along, self.z_z),
        }
    }
}

impl Spread {
    /// The inverse matrix.
    #[inline(always)]
    pub fn inverse(&self) -> Spread {
        let scale = 1.0 / self.u_u.mul_add(self.z_z, -self.u_z * self.u_z);
        Spread { u_u: self.z_z * scale, u_z: -self.u_z * scale, z_z: self.u_u * scale }
    }

    /// The matrix times a residual.
    #[inline(always)]
    pub fn times(&self, residual: Residual) -> Residual {
        Residual {
            u: self.u_u.mul_add(residual.u, self.u_z * residual.z),
            z: self.u_z.mul_add(residual.u, self.z_z * residual.z),
        }
    }

    /// A residual's χ², if this is the inverse of its covariance.
    #[inline(always)]
    pub fn weigh(&self, residual: Residual) -> f32 {
        let weighted = self.times(residual);
        weighted.u.mul_add(residual.u, weighted.z * residual.z)
    }
}

impl Helix {
    /// The residual of a point near this one.
    #[inline(always)]
    pub fn residual(&self, x: f32, y: f32, z: f32) -> Residual {
        let (ahead, left) = self.offset_of(x, y);
        Residual {
            u: (-0.5 * self.curvature * ahead).mul_add(ahead, left),
            z: (-self.tan_lambda).mul_add(ahead, z - self.z),
        }
    }
}

impl State {
    /// The state at the end of a step through vacuum.
    #[inline(always)]
    pub fn transported(&self, step: Step) -> State {
        State { helix: self.helix.advanced(step), covariance: self.covariance.transported(&self.helix, step) }
    }

    /// The same track, run the other way.
    #[inline(always)]
    pub fn reversed(&self) -> State {
        State { helix: self.helix.reversed(), covariance: self.covariance.reversed() }
    }

    /// The track's mirror image in the plane at `z`.
    #[inline(always)]
    pub fn mirrored(&self, z: f32) -> State {
        State {
            helix: Helix { z: 2.0 * z - self.helix.z, tan_lambda: -self.helix.tan_lambda, ..self.helix },
            covariance: self.covariance.mirrored(),
        }
    }

    /// The covariance of the residual of a hit with the given error.
    #[inline(always)]
    pub fn spread_with(&self, hit: Spread) -> Spread {
        Spread {
            u_u: self.covariance.u_u + hit.u_u,
            u_z: self.covariance.z_bend.u + hit.u_z,
            z_z: self.covariance.z_z + hit.z_z,
        }
    }

    /// Takes in a hit. `weight` is the inverse of [`State::spread_with`].
    #[inline(always)]
    pub fn update(&mut self, residual: Residual, weight: Spread) {
        let old = self.covariance;
        // Each parameter's covariance with the measured u and z, and from that its gain.
        let with_u = Bend { u: old.u_u, phi: old.u_phi, k: old.u_k };
        let with_z = old.z_bend;
        let gain_u = with_u.times(weight.u_u).plus(weight.u_z, with_z);
        let gain_z = with_u.times(weight.u_z).plus(weight.z_z, with_z);
        let z_gain = weight.times(Residual { u: old.z_bend.u, z: old.z_z });
        let t_gain = weight.times(Residual { u: old.t_bend.u, z: old.z_t });

        let u_row = with_u.plus(-gain_u.u, with_u).plus(-gain_z.u, with_z);
        self.covariance = Covariance {
            u_u: u_row.u,
            u_phi: u_row.phi,
            u_k: u_row.k,
            phi_phi: old.phi_phi - gain_u.phi.mul_add(with_u.phi, gain_z.phi * with_z.phi),
            phi_k: old.phi_k - gain_u.phi.mul_add(with_u.k, gain_z.phi * with_z.k),
            k_k: old.k_k - gain_u.k.mul_add(with_u.k, gain_z.k * with_z.k),
            z_bend: old.z_bend.plus(-z_gain.u, with_u).plus(-z_gain.z, with_z),
            t_bend: old.t_bend.plus(-t_gain.u, with_u).plus(-t_gain.z, with_z),
            z_z: old.z_z - z_gain.u.mul_add(old.z_bend.u, z_gain.z * old.z_z),
            z_t: old.z_t - t_gain.u.mul_add(old.z_bend.u, t_gain.z * old.z_z),
            t_t: old.t_t - t_gain.u.mul_add(old.t_bend.u, t_gain.z * old.z_t),
        };

        let shift = gain_u.times(residual.u).plus(residual.z, gain_z);
        self.helix.x = (-shift.u).mul_add(self.helix.sin, self.helix.x);
        self.helix.y = shift.u.mul_add(self.helix.cos, self.helix.y);
        self.helix.z += z_gain.u.mul_add(residual.u, z_gain.z * residual.z);
        self.helix.tan_lambda += t_gain.u.mul_add(residual.u, t_gain.z * residual.z);
        self.helix.curvature += shift.k;
        self.helix.turn(shift.phi);
    }

    /// [`State::update`] for a hit whose `error` is far below the track's. The measured parameters' rows
    /// are then products, since their differences would cancel to nothing in single precision.
    #[inline(always)]
    pub fn update_precisely(&mut self, residual: Residual, weight: Spread, error: Spread) {
        let old = self.covariance;
        self.update(residual, weight);
        let u = error.times(weight.times(Residual { u: old.u_u, z: old.z_bend.u }));
        let z = error.times(weight.times(Residual { u: old.z_bend.u, z: old.z_z }));
        let phi = error.times(weight.times(Residual { u: old.u_phi, z: old.z_bend.phi }));
        let k = error.times(weight.times(Residual { u: old.u_k, z: old.z_bend.k }));
        let t = error.times(weight.times(Residual { u: old.t_bend.u, z: old.z_t }));
        self.covariance = Covariance {
            u_u: u.u,
            u_phi: phi.u,
            u_k: k.u,
            z_bend: Bend { u: u.z, phi: phi.z, k: k.z },
            t_bend: Bend { u: t.u, ..self.covariance.t_bend },
            z_z: z.z,
            z_t: t.z,
            ..self.covariance
        };
    }

    /// Compares this state with another at the same place.
    #[inline(always)]
    pub fn compare(&self, other: &State) -> Agreement {
        let residual = self.helix.residual(other.helix.x, other.helix.y, other.helix.z);
        let (cos, sin) = self.helix.components_of(other.helix.cos, other.helix.sin);
        let bend = Bend { u: residual.u, phi: sin, k: other.helix.curvature - self.helix.curvature };
        let slope = other.helix.tan_lambda - self.helix.tan_lambda;
        let agreement = self.covariance.plus(1.0, &other.covariance).compare(bend, residual.z, slope);
        if cos > 0.0 { agreement } else { Agreement { chi2: f32::INFINITY, ..agreement } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_filter_reaches_the_textbook_curvature_error() {
        let truth = Helix { x: 0.0, y: 0.0, z: 0.0, cos: 0.0, sin: 1.0, curvature: 0.004, tan_lambda: 0.0 };
        let mut state = State {
            helix: Helix { curvature: 0.003, tan_lambda: 0.05, ..truth },
            covariance: Covariance::diagonal(Bend { u: 4.0, phi: 0.1, k: 1e-4 }, 4.0, 0.1),
        };
        for hit in 0..=100 {
            let point = truth.advanced(truth.step_of_length(hit as f32));
            state = state.transported(state.helix.step_towards(point.x, point.y));
            let weight = state.spread_with(Spread { u_u: 0.01, u_z: 0.0, z_z: 0.01 }).inverse();
            state.update(state.helix.residual(point.x, point.y, point.z), weight);
        }
        let gluckstern = 0.1 / 1e4 * (720.0_f32 / 105.0).sqrt();
        assert!((state.covariance.k_k.sqrt() / gluckstern - 1.0).abs() < 0.02);
        assert!((state.helix.curvature - 0.004).abs() < 0.1 * gluckstern);
        assert!(state.helix.tan_lambda.abs() < 1e-4);
        assert!(state.covariance.is_sound());
    }
}
