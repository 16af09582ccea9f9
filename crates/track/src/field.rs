//! Steps through a field that is not uniform. A state's curvature stays that in the uniform field, so that
//! it still stands for q/pT; only during a step is it the true one.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::max;

use crate::{Bend, Covariance, Helix, State};

/// A field counts as at least this share of the uniform one, lest a curvature be lost in it.
const LEAST_FIELD: f32 = 1e-3;

/// How the field acts on one step.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct FieldStep {
    /// The true curvature over that in the uniform field.
    bend: f32,
    /// What the dip angle gains, in radians.
    tilt: f32,
    length: f32,
}

impl FieldStep {
    /// The step towards a point, through `field` times the uniform one.
    #[inline(always)]
    pub fn new(helix: &Helix, x: f32, y: f32, field: [f32; 3]) -> FieldStep {
        let length = helix.path_to(x, y);
        let (cos, sin) = helix.flow_at(0.5 * (helix.x + x), 0.5 * (helix.y + y));
        let (ahead, left) = (field[0].mul_add(cos, field[1] * sin), field[1].mul_add(cos, -field[0] * sin));
        let (tilt, slope) = (-helix.curvature * left * length, helix.tan_lambda);
        // Halfway, the dip and the transverse momentum have changed already.
        let halfway = (0.5 * tilt).mul_add(slope.mul_add(slope, 1.0), slope);
        let bend = (-halfway).mul_add(ahead, field[2]) * (0.5 * tilt).mul_add(slope, 1.0);
        FieldStep { bend: max(bend.abs(), LEAST_FIELD).copysign(bend), tilt, length }
    }

    /// The state to carry along the step.
    #[inline(always)]
    pub fn enter(&self, state: &State) -> State {
        with_curvature_times(state, self.bend)
    }

    /// The carried state, as it is after the step.
    #[inline(always)]
    pub fn leave(&self, carried: &State) -> State {
        let tan_lambda = carried.helix.tan_lambda;
        // The momentum keeps its size, so its transverse part changes with the dip.
        let mut state = with_curvature_times(carried, self.tilt.mul_add(tan_lambda, 1.0) / self.bend);
        let steepening = self.tilt * tan_lambda.mul_add(tan_lambda, 1.0);
        state.helix.tan_lambda += steepening;
        state.helix.z += 0.5 * steepening * self.length;
        state
    }
}

#[inline(always)]
fn with_curvature_times(state: &State, factor: f32) -> State {
    let old = state.covariance;
    let covariance = Covariance {
        u_k: old.u_k * factor,
        phi_k: old.phi_k * factor,
        k_k: old.k_k * factor * factor,
        z_bend: Bend { k: old.z_bend.k * factor, ..old.z_bend },
        t_bend: Bend { k: old.t_bend.k * factor, ..old.t_bend },
        ..old
    };
    State { helix: Helix { curvature: state.helix.curvature * factor, ..state.helix }, covariance }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_follow_the_lorentz_force() {
        let (field, curvature, tan_lambda) = ([0.08, -0.05, 0.9], 0.006, 0.8_f32);
        let helix = Helix { cos: 1.0, curvature, tan_lambda, ..Helix::default() };
        let mut state = State { helix, ..State::default() };
        let secant = f64::from(tan_lambda).hypot(1.0);
        let (mut at, mut way) = ([0.0; 3], [1.0 / secant, 0.0, f64::from(tan_lambda) / secant]);
        let b = field.map(|part| -f64::from(part * curvature) / secant);
        for _ in 0..40 {
            for _ in 0..5000 {
                let force =
                    [0, 1, 2].map(|n| way[(n + 1) % 3] * b[(n + 2) % 3] - way[(n + 2) % 3] * b[(n + 1) % 3]);
                (at, way) =
                    ([0, 1, 2].map(|n| at[n] + 1e-3 * way[n]), [0, 1, 2].map(|n| way[n] + 1e-3 * force[n]));
            }
            let (x, y) = (at[0] as f32, at[1] as f32);
            let step = FieldStep::new(&state.helix, x, y, field);
            let entered = step.enter(&state);
            state = step.leave(&entered.transported(entered.helix.step_towards(x, y)));
        }
        let (end, flat) = (state.helix, way[0].hypot(way[1]));
        let miss = end.residual(at[0] as f32, at[1] as f32, at[2] as f32);
        assert!(miss.u.abs() < 0.02 && miss.z.abs() < 0.02, "{miss:?}");
        assert!((f64::from(end.tan_lambda) - way[2] / flat).abs() < 3e-4);
        assert!((f64::from(end.curvature / curvature) * flat * secant - 1.0).abs() < 3e-4);
    }
}
