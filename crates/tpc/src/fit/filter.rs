//! The Kalman fit: along the flight, then back, rejecting outliers on the way.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, min, square};
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::{Bend, Covariance, Helix, Hypothesis, Residual, Spread, State};

use super::runs::{MIRRORED, OUTLIER, Run, Slot};
use crate::geometry::{Axis, Geometry, Layout, Row};
use crate::records::{SPLIT_IN_PAD, SPLIT_IN_TIME};

/// The first pass knows the track from one side only, so its cut is looser by this factor.
const FIRST_PASS_SLACK: f32 = 2.0;
/// Hits between the places that are tested for a kink.
pub const KINK_SPACING: u32 = 8;
/// A neighbouring track pulls many hits the same way, which looks like a kink. If all hits share
/// charge, the cut rises by this many times itself.
const CROWDED_KINK_FACTOR: f32 = 4.0;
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

/// One thread a run, in an order that gives a warp runs of like length. Marks the outliers, and
/// finds where the two passes disagree most.
#[kernel(block = 64)]
pub fn fit_runs(
    index: u32,
    cuts: FitCuts,
    particle: Hypothesis,
    layout: Layout,
    rows: In<Row>,
    axes: In<Axis>,
    order: In<u32>,
    runs: In<Run>,
    slots: Scatter<Slot>,
    predictions: Scatter<Prediction>,
    checkpoints: Scatter<State>,
    fits: Scatter<Fit>,
) {
    let geometry = Geometry { layout, rows, axes };
    let run = runs.at(order.at(index));
    if run.count == 0 {
        return;
    }
    let mut row = rows.at(u32::from(slots.get(run.first).row));
    let (near, far) = (slots.get(run.first).hit, slots.get(run.first + run.count - 1).hit);
    let length = max((square(far.x - near.x) + square(far.y - near.y)).sqrt(), row.pad_height);

    let mut state = State { helix: run.helix, covariance: prior(cuts, &run.helix, &row, length) };
    let mut end = state;
    let mut chi2 = 0.0;
    let mut accepted = 0;
    let (mut kink, mut kink_chi2, mut slow_hits, mut split_hits) = (0, 0.0, 0, 0);
    for pass in 0..2 {
        let back = pass == 1;
        if back {
            end = state;
            state = State { helix: end.helix.reversed(), covariance: prior(cuts, &end.helix, &row, length) };
        }
        let mut response = particle.response(&state.helix);
        let mut shells = row.shells;
        chi2 = 0.0;
        accepted = 0;
        for count in 0..run.count {
            // The running curvature is wild at first; the guess it started from is not.
            if count > REFRESH_HITS && count.is_multiple_of(REFRESH_HITS) {
                response = particle.response(&state.helix);
            }
            let place = run.first + if back { run.count - 1 - count } else { count };
            let slot = slots.get(place);
            let mut hit = slot.hit;
            if slot.marks & MIRRORED != 0 {
                hit.z = 2.0 * run.cathode - hit.z;
            }
            row = rows.at(u32::from(slot.row));
            let step = state.helix.step_towards(hit.x, hit.y);
            let mut there = state.transported(step);
            let normal = geometry.normal(&row, u32::from(slot.sector), hit.x, hit.y);
            let (ahead, left) = there.helix.components_of(normal.cos, normal.sin);
            let matter = geometry.matter(step.length, shells, row.shells, ahead);
            there.scatter(response, matter);
            there.lose_energy(response, matter, if back { -1.0 } else { 1.0 });

            let (before, after) = (place - run.first, run.first + run.count - place);
            if after.is_multiple_of(KINK_SPACING) && before.min(after) >= cuts.min_hits.max(KINK_SPACING) {
                if back {
                    let disagreement = checkpoints.get(place / KINK_SPACING).reversed().compare(&there).chi2;
                    if disagreement > kink_chi2 && disagreement.is_finite() {
                        kink = before;
                        kink_chi2 = disagreement;
                    }
                } else {
                    checkpoints.set(place / KINK_SPACING, there);
                }
            }
            let secant2 = there.helix.tan_lambda.mul_add(there.helix.tan_lambda, 1.0);
            slow_hits += u32::from(
                back & (square(slot.charge * ahead) > square(cuts.slow_charge * row.pad_height) * secant2),
            );

            split_hits += u32::from(back & (slot.marks & (SPLIT_IN_PAD | SPLIT_IN_TIME) != 0));
            let error = hit.error(row.error).spread(ahead, left, there.helix.tan_lambda);
            let residual = there.helix.residual(hit.x, hit.y, hit.z);
            let weight = there.spread_with(error).inverse();
            let increment = weight.weigh(residual);
            let fitting = if back {
                smoothed_chi2(predictions.get(place), &there, residual, error) < cuts.outlier_chi2
            } else {
                let (u_u, z_z) = (there.covariance.u_u, there.covariance.z_z);
                predictions.set(place, Prediction { u: residual.u, z: residual.z, u_u, z_z });
                increment < FIRST_PASS_SLACK * cuts.outlier_chi2
            };
            if fitting {
                there.update(residual, weight);
                state = there;
                shells = row.shells;
                chi2 += increment;
                accepted += 1;
            }
            if back && fitting == (slot.marks & OUTLIER != 0) {
                slots.set(place, Slot { marks: slot.marks ^ OUTLIER, ..slot });
            }
        }
    }
    let finite =
        (chi2 + state.helix.x + state.helix.z + state.helix.cos + end.helix.x + end.helix.z).is_finite();
    let sound =
        finite && accepted >= cuts.min_hits && state.covariance.is_sound() && end.covariance.is_sound();
    let crowding = 1.0 + CROWDED_KINK_FACTOR * split_hits as f32 / run.count as f32;
    let kinked = sound && kink_chi2 / crowding > cuts.kink_chi2 && 2 * slow_hits < run.count;
    let hits = if sound { accepted } else { 0 };
    fits.set(
        order.at(index),
        Fit { start: state.reversed(), end, chi2, hits, kink: if kinked { kink } else { 0 } },
    );
}
