//! Splits the difference of two states into five independent parts, of which z is the last.

use crate::{Covariance, State};

/// One number each for u, phi, curvature, tan λ and z.
pub type Five = [f32; 5];

/// The place of z.
pub const Z: usize = 4;

/// `other` minus `base`, which are near one another and run the same way.
#[inline(always)]
pub fn difference(base: &State, other: &State) -> Five {
    let (from, to) = (base.helix, other.helix);
    let residual = from.residual(to.x, to.y, to.z);
    let turn = from.curvature * from.offset_of(to.x, to.y).0;
    let phi = from.components_of(to.cos, to.sin).1 - turn;
    [residual.u, phi, to.curvature - from.curvature, to.tan_lambda - from.tan_lambda, residual.z]
}

/// The covariance of u with each parameter.
#[inline(always)]
pub fn row_of_u(c: &Covariance) -> Five {
    [c.u_u, c.u_phi, c.u_k, c.t_bend.u, c.z_bend.u]
}

/// The covariance of z with each parameter.
#[inline(always)]
pub fn row_of_z(c: &Covariance) -> Five {
    [c.z_bend.u, c.z_bend.phi, c.z_bend.k, c.z_t, c.z_z]
}

/// A covariance as L D Lᵀ.
#[derive(Clone, Copy)]
pub struct Factors {
    lower: [Five; 5],
    /// One over the variance of each parameter, given those before it.
    pub weights: Five,
    /// False if rounding has spoilt the covariance.
    pub positive: bool,
}

impl Factors {
    /// A curvature that is fixed, as with no field, gets a weight of 1.
    #[inline(always)]
    pub fn new(c: &Covariance) -> Factors {
        let mut lower = [
            [c.u_u, 0.0, 0.0, 0.0, 0.0],
            [c.u_phi, c.phi_phi, 0.0, 0.0, 0.0],
            [c.u_k, c.phi_k, if c.k_k == 0.0 { 1.0 } else { c.k_k }, 0.0, 0.0],
            [c.t_bend.u, c.t_bend.phi, c.t_bend.k, c.t_t, 0.0],
            row_of_z(c),
        ];
        let mut weights = [0.0; 5];
        let mut positive = true;
        for pivot in 0..5 {
            positive = positive && lower[pivot][pivot] > 0.0;
            weights[pivot] = 1.0 / lower[pivot][pivot];
            for row in pivot + 1..5 {
                let factor = lower[row][pivot] * weights[pivot];
                for column in pivot + 1..row + 1 {
                    lower[row][column] -= factor * lower[column][pivot];
                }
            }
        }
        Factors { lower, weights, positive }
    }

    /// What is left of each number once those before it have explained what they can.
    #[inline(always)]
    pub fn parts(&self, vector: Five) -> Five {
        let mut rest = vector;
        for pivot in 0..4 {
            let pull = rest[pivot] * self.weights[pivot];
            for row in pivot + 1..5 {
                rest[row] -= self.lower[row][pivot] * pull;
            }
        }
        rest
    }

    /// `aᵀ C⁻¹ b` over the first `N` parameters, from the [`Factors::parts`] of both vectors.
    #[inline(always)]
    pub fn product<const N: usize>(&self, a: Five, b: Five) -> f32 {
        let mut sum = 0.0;
        for place in 0..N {
            sum = (a[place] * self.weights[place]).mul_add(b[place], sum);
        }
        sum
    }
}
