//! Errors of the five track parameters, and how they grow along a step.

use bytemuck::{Pod, Zeroable};

use crate::{Helix, Step};

/// One number for each parameter of the bending plane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Bend {
    /// For the offset to the left of the direction.
    pub u: f32,
    /// For the direction's azimuth.
    pub phi: f32,
    /// For the curvature.
    pub k: f32,
}

impl Bend {
    /// The scalar product.
    #[inline(always)]
    pub fn dot(&self, other: Bend) -> f32 {
        self.u.mul_add(other.u, self.phi.mul_add(other.phi, self.k * other.k))
    }

    /// Each number times `factor`.
    #[inline(always)]
    pub fn times(&self, factor: f32) -> Bend {
        Bend { u: self.u * factor, phi: self.phi * factor, k: self.k * factor }
    }

    /// `self + factor * other`.
    #[inline(always)]
    pub fn plus(&self, factor: f32, other: Bend) -> Bend {
        Bend {
            u: factor.mul_add(other.u, self.u),
            phi: factor.mul_add(other.phi, self.phi),
            k: factor.mul_add(other.k, self.k),
        }
    }
}

/// The covariance of offset `u` (cm, to the left of the direction), azimuth `phi`, curvature `k`
/// (1/cm), `z` (cm) and `t` = tan λ, on the upright plane across the track.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
#[allow(missing_docs, reason = "each field is named for its two parameters")]
pub struct Covariance {
    pub u_u: f32,
    pub u_phi: f32,
    pub u_k: f32,
    pub phi_phi: f32,
    pub phi_k: f32,
    pub k_k: f32,
    pub z_bend: Bend,
    pub t_bend: Bend,
    pub z_z: f32,
    pub z_t: f32,
    pub t_t: f32,
}

/// How well two estimates agree.
#[derive(Clone, Copy, Debug)]
pub struct Agreement {
    /// Infinite if rounding has spoilt the covariance.
    pub chi2: f32,
    /// The root of the covariance's determinant: the smaller, the less likely a chance agreement.
    pub volume: f32,
}

impl Covariance {
    /// Uncorrelated errors with the given variances.
    #[inline(always)]
    pub fn diagonal(bend: Bend, z_z: f32, t_t: f32) -> Covariance {
        let none = Bend { u: 0.0, phi: 0.0, k: 0.0 };
        Covariance {
            u_u: bend.u,
            u_phi: 0.0,
            u_k: 0.0,
            phi_phi: bend.phi,
            phi_k: 0.0,
            k_k: bend.k,
            z_bend: none,
            t_bend: none,
            z_z,
            z_t: 0.0,
            t_t,
        }
    }

    /// The bending plane's block times a vector.
    #[inline(always)]
    fn bend_times(&self, vector: Bend) -> Bend {
        Bend {
            u: vector.dot(Bend { u: self.u_u, phi: self.u_phi, k: self.u_k }),
            phi: vector.dot(Bend { u: self.u_phi, phi: self.phi_phi, k: self.phi_k }),
            k: vector.dot(Bend { u: self.u_k, phi: self.phi_k, k: self.k_k }),
        }
    }

    /// The covariance at the end of a step from `start`.
    #[inline(always)]
    pub fn transported(&self, start: &Helix, step: Step) -> Covariance {
        let left = start.curvature * step.sag;
        let sin = start.curvature * step.ahead;
        let cos = 1.0 - start.curvature * left;
        let to_u = Bend { u: cos, phi: step.ahead, k: step.sag };
        let to_phi = Bend { u: -start.curvature * sin, phi: cos, k: step.ahead };
        // A track on the inside of the bend has a shorter way to the same plane, so it rises less.
        let turn = start.curvature * step.length;
        let shortcut = if turn.abs() < 0.3 {
            turn * step.length * step.length * (1.0 / 6.0)
        } else {
            (step.length - step.ahead) / start.curvature
        };
        let to_z = Bend { u: sin, phi: left, k: shortcut }.times(-start.tan_lambda);

        let with_u = self.bend_times(to_u);
        let with_phi = self.bend_times(to_phi);
        let straight = self.z_bend.plus(step.length, self.t_bend);
        let with_z = straight.plus(1.0, self.bend_times(to_z));
        let z_t = step.length.mul_add(self.t_t, self.z_t);
        Covariance {
            u_u: to_u.dot(with_u),
            u_phi: to_phi.dot(with_u),
            u_k: with_u.k,
            phi_phi: to_phi.dot(with_phi),
            phi_k: with_phi.k,
            k_k: self.k_k,
            z_bend: Bend { u: to_u.dot(with_z), phi: to_phi.dot(with_z), k: with_z.k },
            t_bend: Bend { u: to_u.dot(self.t_bend), phi: to_phi.dot(self.t_bend), k: self.t_bend.k },
            z_z: step.length.mul_add(self.z_t + z_t, self.z_z) + to_z.dot(straight.plus(1.0, with_z)),
            z_t: z_t + to_z.dot(self.t_bend),
            t_t: self.t_t,
        }
    }

    /// `self + factor * other`.
    #[inline(always)]
    pub fn plus(&self, factor: f32, other: &Covariance) -> Covariance {
        Covariance {
            u_u: factor.mul_add(other.u_u, self.u_u),
            u_phi: factor.mul_add(other.u_phi, self.u_phi),
            u_k: factor.mul_add(other.u_k, self.u_k),
            phi_phi: factor.mul_add(other.phi_phi, self.phi_phi),
            phi_k: factor.mul_add(other.phi_k, self.phi_k),
            k_k: factor.mul_add(other.k_k, self.k_k),
            z_bend: self.z_bend.plus(factor, other.z_bend),
            t_bend: self.t_bend.plus(factor, other.t_bend),
            z_z: factor.mul_add(other.z_z, self.z_z),
            z_t: factor.mul_add(other.z_t, self.z_t),
            t_t: factor.mul_add(other.t_t, self.t_t),
        }
    }

    /// The covariance for the reversed helix, on which `u`, `k` and `t` change sign.
    #[inline(always)]
    pub fn reversed(&self) -> Covariance {
        Covariance {
            u_phi: -self.u_phi,
            phi_k: -self.phi_k,
            z_bend: Bend { u: -self.z_bend.u, phi: self.z_bend.phi, k: -self.z_bend.k },
            t_bend: Bend { phi: -self.t_bend.phi, ..self.t_bend },
            z_t: -self.z_t,
            ..*self
        }
    }

    /// The covariance with z mirrored.
    #[inline(always)]
    pub fn mirrored(&self) -> Covariance {
        Covariance { z_bend: self.z_bend.times(-1.0), t_bend: self.t_bend.times(-1.0), ..*self }
    }

    /// Weighs a difference in all five parameters. A curvature that is fixed, as with no field, is left out.
    #[inline(always)]
    pub fn compare(&self, bend: Bend, z: f32, t: f32) -> Agreement {
        let k_k = if self.k_k == 0.0 { 1.0 } else { self.k_k };
        let mut lower = [
            [self.u_u, 0.0, 0.0, 0.0, 0.0],
            [self.u_phi, self.phi_phi, 0.0, 0.0, 0.0],
            [self.u_k, self.phi_k, k_k, 0.0, 0.0],
            [self.z_bend.u, self.z_bend.phi, self.z_bend.k, self.z_z, 0.0],
            [self.t_bend.u, self.t_bend.phi, self.t_bend.k, self.z_t, self.t_t],
        ];
        let mut rest = [bend.u, bend.phi, bend.k, z, t];
        let mut chi2 = 0.0;
        let mut volume = 1.0;
        let mut positive = true;
        for pivot in 0..5 {
            positive = positive && lower[pivot][pivot] > 0.0;
            let weight = 1.0 / lower[pivot][pivot];
            volume *= lower[pivot][pivot].abs().sqrt();
            chi2 += rest[pivot] * rest[pivot] * weight;
            for row in pivot + 1..5 {
                let factor = lower[row][pivot] * weight;
                rest[row] -= factor * rest[pivot];
                for column in pivot + 1..row + 1 {
                    lower[row][column] -= factor * lower[column][pivot];
                }
            }
        }
        Agreement { chi2: if positive && chi2 < f32::MAX { chi2 } else { f32::INFINITY }, volume }
    }

    /// Whether the matrix is finite and positive definite.
    #[inline(always)]
    pub fn is_sound(&self) -> bool {
        (self.u_u + self.phi_phi + self.k_k + self.z_z + self.t_t).is_finite()
            && self.compare(Bend { u: 0.0, phi: 0.0, k: 0.0 }, 0.0, 0.0).chi2 == 0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A covariance that is one small displacement squared must move as that displacement does.
    #[test]
    fn transport_follows_a_displaced_helix() {
        let start = Helix { x: 0.0, y: 0.0, z: 0.0, cos: 1.0, sin: 0.0, curvature: -0.01, tan_lambda: 0.8 };
        let outer = |b: Bend, z: f32, t: f32| Covariance {
            u_u: b.u * b.u,
            u_phi: b.u * b.phi,
            u_k: b.u * b.k,
            phi_phi: b.phi * b.phi,
            phi_k: b.phi * b.k,
            k_k: b.k * b.k,
            z_bend: b.times(z),
            t_bend: b.times(t),
            z_z: z * z,
            z_t: z * t,
            t_t: t * t,
        };
        let (bend, z, t) = (Bend { u: 0.05, phi: 1e-3, k: 2e-5 }, 0.03, 1e-3);
        let mut other = Helix { y: bend.u, z, curvature: -0.01 + bend.k, tan_lambda: 0.8 + t, ..start };
        other.turn(bend.phi);
        for length in [20.0, 150.0] {
            let step = start.step_of_length(length);
            let end = start.advanced(step);
            let there = other.advanced(other.step_towards(end.x, end.y));
            let (u, phi) = (end.offset_of(there.x, there.y).1, end.components_of(there.cos, there.sin).1);
            let expected: [f32; 15] = bytemuck::cast(outer(Bend { u, phi, ..bend }, there.z - end.z, t));
            let found: [f32; 15] = bytemuck::cast(outer(bend, z, t).transported(&start, step));
            for (expected, found) in expected.iter().zip(found) {
                assert!((found / expected - 1.0).abs() < 0.02, "{length}: {found} for {expected}");
            }
        }
    }

    #[test]
    fn chi2_weighs_correlations_and_refuses_a_spoilt_matrix() {
        let mut covariance = Covariance::diagonal(Bend { u: 2.0, phi: 1.0, k: 0.0 }, 2.0, 4.0);
        covariance.z_bend.u = 1.0;
        let agreement = covariance.compare(Bend { u: 1.0, phi: 0.0, k: 0.0 }, -1.0, 2.0);
        assert!((agreement.chi2 - 3.0).abs() < 1e-6 && (agreement.volume.powi(2) - 12.0).abs() < 1e-5);
        assert!(covariance.is_sound());
        covariance.z_bend.u = 2.5;
        assert!(!covariance.is_sound());
    }
}
