//! The rounds of the search. Each takes its tracks' hits out of the next one's way.

use driftline_kernel::math::square;
use driftline_track::Hypothesis;

use super::seed::SeedRound;
use crate::Config;

/// One round, in terms that hold for any detector.
#[derive(Clone, Copy)]
struct Plan {
    /// Its least pT, as a multiple of the least of all.
    stiffness: f32,
    /// A bit for each depth at which a seed's middle hit may lie.
    depths: u32,
    /// Its share of the largest impact parameter.
    impact: f32,
    /// Factor on the variance of the scattering angle.
    scattering: f32,
    /// Whether a seed may pass over a layer.
    holes: bool,
    /// What a track must score beyond the least.
    margin: f32,
    least_odds: f32,
}

const fn plan(
    stiffness: f32,
    depths: u32,
    impact: f32,
    scattering: f32,
    holes: bool,
    margin: f32,
    least_odds: f32,
) -> Plan {
    Plan { stiffness, depths, impact, scattering, holes, margin, least_odds }
}

const PLANS: [Plan; 8] = [
    plan(6.0, 0b10, 0.0, 1.0, false, 14.0, 0.3),
    plan(6.0, 0b1_0100, 0.0, 1.0, false, 14.0, 0.3),
    plan(2.5, 0b10, 0.0, 1.0, false, 8.0, 0.05),
    plan(2.5, 0b1_0100, 0.0, 1.0, false, 8.0, 0.05),
    plan(1.0, 0b10, 0.0, 1.0, false, 4.0, 0.02),
    plan(2.5, 0b11_1110, 0.0, 4.0, true, 4.0, 0.02),
    plan(1.0, 0b11_1110, 0.0, 1.0, false, 0.0, 0.02),
    plan(2.0, 0b11_1110, 1.0, 1.0, false, 0.0, 0.02),
];

/// A seed passes over layers only while the chance of that is above one of these.
const LIKELY: f32 = 0.2;
const POSSIBLE: f32 = super::links::LEAST_SHARE;
/// With no field, a round of this stiffness expects the stated momentum, and softer ones less.
const TYPICAL_STIFFNESS: f32 = 2.5;

pub fn rounds(config: &Config, particle: Hypothesis, telescope: bool) -> Vec<SeedRound> {
    let round = |plan: &Plan| SeedRound {
        // A telescope counts its depths round and round, so 0 is one more like the last.
        depths: plan.depths | (u32::from(telescope) & (plan.depths >> 5)),
        max_curvature: if particle.has_field() {
            1.0 / (particle.q_over_pt_per_curvature.abs() * config.min_pt * plan.stiffness)
        } else {
            0.0
        },
        impact_variance: square(plan.impact * config.max_impact / 3.0),
        scattering: config.material_scale
            * plan.scattering
            * if particle.has_field() { 1.0 } else { square(TYPICAL_STIFFNESS / plan.stiffness) },
        least_chance: if plan.holes { POSSIBLE } else { LIKELY },
        least_odds: plan.least_odds,
        min_score: config.min_score.unwrap_or(if telescope { -4.0 } else { 4.0 }) + plan.margin,
    };
    PLANS
        .iter()
        .filter(|plan| plan.impact == 0.0 || (config.max_impact > 0.0 && !telescope))
        .map(round)
        .collect()
}
