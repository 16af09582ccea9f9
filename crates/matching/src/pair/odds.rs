//! Weighs a TPC track against a silicon track.

use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{ln, max, square};
use driftline_track::{Hypothesis, State, Timing, to_microseconds, to_ticks};

use crate::Match;
use driftline_track::factors::{Factors, Z, difference};

/// Differences follow Student's t with this many degrees of freedom: slow heavy particles scatter
/// several times as much as is assumed.
const TAIL: f32 = 6.0;
/// How widely tracks of one curvature at one place spread in direction, in radians, and in tan λ.
const CHANCE_ANGLE: f32 = 0.1;
const CHANCE_SLOPE: f32 = 3.0;
/// The median of |q/pT|, in 1/GeV.
const USUAL_Q_OVER_PT: f32 = 2.5;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct MatchCuts {
    pub radius: f32,
    /// Factor on covariances.
    pub scale: f32,
    pub max_chi2: f32,
    pub min_log_odds: f32,
    pub min_hits: u32,
    pub max_candidates: u32,
    /// In µs.
    pub time_tolerance: f32,
    /// Of the silicon's readout, in µs.
    pub frame_length: f32,
    /// The length over which collisions spread, in cm.
    pub beam_length: f32,
}

/// A track at the common radius.
#[derive(Clone, Copy)]
pub struct Half {
    pub state: State,
    pub timing: Timing,
}

/// When a pair's collision was, and the χ² of its lying outside what both tracks allow. `rise` is the
/// silicon track's z less the TPC track's, and `variance` its variance.
#[inline(always)]
fn shared_time(cuts: MatchCuts, tpc: Timing, silicon: Timing, rise: f32, variance: f32) -> (Timing, f32) {
    if !tpc.has_clock() {
        return (silicon, 0.0);
    }
    let frame = if silicon.has_clock() { silicon } else { tpc };
    let (mut time, mut sigma) = (tpc.estimate, tpc.sigma);
    if tpc.drift != 0.0 {
        time += to_ticks(rise / tpc.drift);
        sigma = variance.sqrt() / tpc.drift.abs();
    }
    let (earliest, latest) = (tpc.earliest.max(frame.earliest), tpc.latest.min(frame.latest));
    let excess = max(to_microseconds((earliest - time).max(time - latest)), 0.0);
    let estimate = time.max(frame.earliest).min(frame.latest);
    let timing = Timing { estimate, earliest: frame.earliest, latest: frame.latest, sigma, drift: 0.0 };
    (timing, square(excess) / (square(sigma) + square(cuts.time_tolerance) + 1e-12))
}

/// How densely `company` unrelated tracks lie in u, phi, curvature and tan λ, at this curvature.
#[inline(always)]
fn chance_density(cuts: MatchCuts, particle: Hypothesis, curvature: f32, company: u32) -> f32 {
    let mut density = company as f32 / (TAU * cuts.radius * CHANCE_ANGLE * CHANCE_SLOPE);
    if particle.has_field() {
        let usual = USUAL_Q_OVER_PT / particle.q_over_pt_per_curvature.abs();
        density *= 0.5 * usual / square(usual + curvature.abs());
    }
    density
}

/// The match of two tracks, if it passes the cuts.
#[inline(always)]
pub fn weigh_pair(
    cuts: MatchCuts,
    particle: Hypothesis,
    tpc: &Half,
    silicon: &Half,
    company: u32,
) -> Option<Match> {
    let factors = Factors::new(&tpc.state.covariance.plus(1.0, &silicon.state.covariance));
    let parts = factors.parts(difference(&tpc.state, &silicon.state));
    let mut chi2 = factors.product::<4>(parts, parts);
    let ahead = tpc.state.helix.components_of(silicon.state.helix.cos, silicon.state.helix.sin).0;
    if !(factors.positive && ahead > 0.0 && chi2 < cuts.max_chi2) {
        return None;
    }
    let weights = factors.weights;
    let (timing, untimely) = shared_time(cuts, tpc.timing, silicon.timing, parts[Z], 1.0 / weights[Z]);
    let mut dimensions = if particle.has_field() { 4.0 } else { 3.0 };
    let mut sharpness = (weights[0] * weights[1]).sqrt() * (weights[2] * weights[3]).sqrt();
    chi2 += untimely;
    // A z that gives the time says little else.
    if tpc.timing.drift == 0.0 {
        chi2 += square(parts[Z]) * weights[Z];
        dimensions += 1.0;
        sharpness *= weights[Z].sqrt() * cuts.beam_length;
    }
    let chance = chance_density(cuts, particle, silicon.state.helix.curvature, company);
    let log_odds =
        ln(sharpness / chance) - 0.5 * (dimensions * ln(TAU) + (TAIL + dimensions) * ln(1.0 + chi2 / TAIL));
    (chi2 < cuts.max_chi2 && log_odds > cuts.min_log_odds).then_some(Match { timing, chi2, log_odds })
}
