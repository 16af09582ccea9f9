//! One step of the Kalman fit: to the next hit, and taking it in unless it is an outlier.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, min, square};
use driftline_track::{
    Bend, Covariance, FieldStep, Helix, HitError, Hypothesis, Layer, Residual, Response, Spread, State,
};

use crate::geometry::{Axis, Geometry, Row};

/// The first pass knows the track from one side only, so its cut is looser by this factor.
const FIRST_PASS_SLACK: f32 = 2.0;
/// Hits between updates of the scattering angle.
const REFRESH_HITS: u32 = 16;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Fit {
    /// At the first accepted hit.
    pub start: State,
    /// At the last one.
    pub end: State,
    pub chi2: f32,
    /// Accepted hits; 0 if the fit failed.
    pub hits: u32,
    /// The hits before a kink; 0 if there is none.
    pub kink: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct FitCuts {
    pub outlier_chi2: f32,
    /// In 1/cm; 0 with no field.
    pub max_curvature: f32,
    pub min_hits: u32,
    /// The χ² between the parts before and after a hit that makes it a kink.
    pub kink_chi2: f32,
    /// Charge for a cm of track above which a particle is slow, and bends more than is assumed.
    pub slow_charge: f32,
    /// 1 if each slot comes with its field.
    pub in_field: u32,
}

/// A hit's residual to the track as the hits before it alone give it, and that track's variances.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Prediction {
    u: f32,
    z: f32,
    u_u: f32,
    z_z: f32,
}

/// A hit, with all that the filter needs to know of its row.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FitHit {
    /// What the first pass left.
    pub before: Prediction,
    pub normal: Axis,
    pub shells: Layer,
    pub error: HitError,
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub charge: f32,
    pub pad_height: f32,
}

/// The track where it passes a hit.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FitArrival {
    pub state: State,
    /// The row's normal, along the track and to its left.
    pub ahead: f32,
    left: f32,
}

/// One pass over a run of hits, along the flight or `back`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RunFilter {
    /// At the last accepted hit.
    pub state: State,
    response: Response,
    shells: Layer,
    pub chi2: f32,
    pub accepted: u32,
}

/// Errors some twenty times those that `length` cm of hits will leave: too wide to count, yet
/// narrow enough for single precision.
#[inline(always)]
fn prior(cuts: FitCuts, helix: &Helix, row: &Row, length: f32) -> Covariance {
    let position = 100.0 * (max(row.error.y_y, row.error.z_z) + row.error.x_x);
    let angle = min(25.0 * position / square(length) + 0.01, 0.25);
    let curvature = min(
        100.0 * position / square(square(length)) + square(0.2 * helix.curvature),
        square(cuts.max_curvature),
    );
    let slope = angle * helix.tan_lambda.mul_add(helix.tan_lambda, 1.0);
    Covariance::diagonal(Bend { u: position, phi: angle, k: curvature }, position, slope)
}

/// The χ² of a hit against the track as all other hits give it. `state` runs against `before`.
#[inline(always)]
fn smoothed_chi2(before: Prediction, state: &State, residual: Residual, error: Spread) -> f32 {
    let u_share = before.u_u / (before.u_u + state.covariance.u_u);
    let z_share = before.z_z / (before.z_z + state.covariance.z_z);
    let smoothed = Residual {
        u: u_share.mul_add(residual.u + before.u, -before.u),
        z: z_share.mul_add(residual.z - before.z, before.z),
    };
    let spread = Spread {
        u_u: u_share.mul_add(state.covariance.u_u, error.u_u),
        u_z: error.u_z,
        z_z: z_share.mul_add(state.covariance.z_z, error.z_z),
    };
    spread.inverse().weigh(smoothed)
}

/// Whether the scattering is brought up to date after so many hits. The running curvature is wild at
/// first; the guess that it started from is not.
#[inline(always)]
pub fn is_refresh_due(hits: u32) -> bool {
    hits > REFRESH_HITS && hits.is_multiple_of(REFRESH_HITS)
}

impl RunFilter {
    /// Starts from a guess in `row`, for a run that spans `length` cm.
    #[inline(always)]
    pub fn new(cuts: FitCuts, particle: Hypothesis, helix: Helix, row: &Row, length: f32) -> RunFilter {
        RunFilter {
            state: State { helix, covariance: prior(cuts, &helix, row, length) },
            response: particle.response(&helix),
            shells: row.shells,
            chi2: 0.0,
            accepted: 0,
        }
    }

    #[inline(always)]
    pub fn refresh(&mut self, particle: Hypothesis) {
        self.response = particle.response(&self.state.helix);
    }

    #[inline(always)]
    pub fn arrive(&self, geometry: Geometry, hit: &FitHit, back: bool) -> FitArrival {
        let step = self.state.helix.step_towards(hit.x, hit.y);
        let mut state = self.state.transported(step);
        let (ahead, left) = state.helix.components_of(hit.normal.cos, hit.normal.sin);
        let matter = geometry.matter(step.length, self.shells, hit.shells, ahead);
        state.scatter(self.response, matter);
        state.lose_energy(self.response, matter, if back { -1.0 } else { 1.0 });
        FitArrival { state, ahead, left }
    }

    /// The same in `field` times the uniform one.
    #[inline(always)]
    pub fn arrive_in_field(
        &self,
        geometry: Geometry,
        hit: &FitHit,
        field: [f32; 3],
        back: bool,
    ) -> FitArrival {
        let step = FieldStep::new(&self.state.helix, hit.x, hit.y, field);
        let arrival = RunFilter { state: step.enter(&self.state), ..*self }.arrive(geometry, hit, back);
        FitArrival { state: step.leave(&arrival.state), ..arrival }
    }

    /// Takes in a hit if it fits. Says whether it did, and what was predicted.
    #[inline(always)]
    pub fn weigh(
        &mut self,
        cuts: FitCuts,
        arrival: FitArrival,
        hit: &FitHit,
        back: bool,
    ) -> (bool, Prediction) {
        let mut there = arrival.state;
        let error = hit.error.spread(arrival.ahead, arrival.left, there.helix.tan_lambda);
        let residual = there.helix.residual(hit.x, hit.y, hit.z);
        let weight = there.spread_with(error).inverse();
        let increment = weight.weigh(residual);
        let (u_u, z_z) = (there.covariance.u_u, there.covariance.z_z);
        let fitting = if back {
            smoothed_chi2(hit.before, &there, residual, error) < cuts.outlier_chi2
        } else {
            increment < FIRST_PASS_SLACK * cuts.outlier_chi2
        };
        if fitting {
            there.update(residual, weight);
            self.state = there;
            self.shells = hit.shells;
            self.chi2 += increment;
            self.accepted += 1;
        }
        (fitting, Prediction { u: residual.u, z: residual.z, u_u, z_z })
    }
}
