//! Follows a seed out to its end, and then in.

use driftline_kernel::math::{clamp, ln, max, square};
use driftline_kernel::{In, Out, Scatter, kernel};
use driftline_track::{Bend, Covariance, Helix, Hypothesis, NONE, State};

use super::seed::{Pair, Round, Seed};
use super::walk::{Course, Haul, SearchCuts, Walker};
use crate::index::grid::{Grid, Hit, Index, Origin};
use crate::surfaces::{Geometry, Layout, Luminous, Surface};
use crate::tallies::CROWDED_SEARCHES;

/// The scores of a particle that ends within the layers, and of one that starts there.
const STOP_SCORE: f32 = -3.5;
pub const START_SCORE: f32 = -5.0;
/// A score is ranked in steps of 1/256, from -128 on, in this many bits.
pub const RANK_BITS: u32 = 18;

/// A key that rises with a score, and is never 0.
#[inline(always)]
pub fn rank_of(score: f32) -> u32 {
    clamp(256.0 * (score + 128.0), 1.0, ((1 << RANK_BITS) - 1) as f32) as u32
}

/// Narrows the errors by knowing that the helix passes within `variance` of a point `back` cm behind.
#[inline(always)]
fn constrain(covariance: &mut Covariance, back: f32, variance: f32) {
    let lever = Bend { u: 1.0, phi: -back, k: 0.5 * back * back };
    let with = Bend { u: covariance.u_u, phi: lever.phi * covariance.phi_phi, k: lever.k * covariance.k_k };
    // A floor keeps the matrix positive in single precision.
    let gain = with.times(1.0 / lever.dot(with).mul_add(1.0001, variance));
    covariance.u_u -= gain.u * with.u;
    covariance.u_phi -= gain.u * with.phi;
    covariance.u_k -= gain.u * with.k;
    covariance.phi_phi -= gain.phi * with.phi;
    covariance.phi_k -= gain.phi * with.k;
    covariance.k_k -= gain.k * with.k;
}

/// A helix at a hit, with errors that leave the seed's hits to decide.
#[inline(always)]
fn loosely(helix: &Helix, hit: Hit, variances: [f32; 2], length: f32, particle: Hypothesis) -> State {
    let helix = helix.advanced(helix.step_towards(hit.x, hit.y));
    let variance = max(max(variances[0], 0.01 * variances[1]), 1e-6);
    State { helix, covariance: Covariance::vague(&helix, variance, length, particle.has_field()) }
}

/// One thread a seed. Its rank is 0 unless it makes a track that is good enough for this round.
#[kernel(block = 64)]
pub fn follow_seeds(
    item: u32,
    layout: Layout,
    cuts: SearchCuts,
    round: Round,
    beam: Luminous,
    particle: Hypothesis,
    surfaces: In<Surface>,
    grids: In<Grid>,
    starts: In<u32>,
    hits: In<Hit>,
    origins: In<Origin>,
    seeds: In<Seed>,
    chosen: In<u32>,
    haul: &mut Haul,
    rank: &mut u32,
    mut list: Out<u32>,
    mut scratch: Out<u32>,
    tallies: Scatter<u32>,
) {
    let seed = seeds.at(chosen.at(item));
    let (inner, outer) = (hits.at(seed.hits[0]), hits.at(seed.hits[2]));
    let first = origins.at(seed.hits[0]);
    let mut walker = Walker {
        geometry: Geometry { layout, surfaces },
        index: Index { grids, starts, hits, origins },
        cuts,
        beam,
        particle,
        scattering: round.scattering,
        grids: first.grid - first.grid % layout.surfaces,
        trials: cuts.max_trials,
    };
    let Pair { mut helix, inside, between } =
        Pair::new(beam, particle.has_field(), hits.at(seed.hits[1]), outer);
    let back = -helix.path_to(inner.x, inner.y);
    let impact = beam.variance + round.impact_variance;
    if particle.has_field() && round.impact_variance > 0.0 {
        let circle = Helix::through([inner.x, inner.y], [helix.x, helix.y], [outer.x, outer.y]);
        helix = Helix { z: helix.z, tan_lambda: helix.tan_lambda, ..circle };
    }
    let mut state = loosely(&helix, inner, first.variances, back + between, particle);
    if particle.has_field() {
        let (surface, slope) = (surfaces.at(first.grid - walker.grids), helix.tan_lambda);
        let scattering = particle.response(&helix).scattering * round.scattering * slope.mul_add(slope, 1.0);
        let kink = 2.0 * scattering * surface.matter.x_over_x0 / surface.steepness(1.0, slope);
        state.covariance.phi_phi = max(state.covariance.phi_phi, 25.0 * kink);
        constrain(&mut state.covariance, inside - back, kink.mul_add(square(inside - back), impact));
    }

    let mut found = Haul { hits: 0, layers: 0, score: ln(seed.odds) };
    let mut course = Course { given: seed.hits, sense: 1, stop_score: STOP_SCORE, impact_variance: 0.0 };
    // The inner layers are searched only if the seed has any inside it.
    let inward = helix.advanced(helix.step_towards(inner.x, inner.y)).reversed();
    let passes = 1 + u32::from(walker.has_layers_ahead(first.grid - walker.grids, &inward));
    for _ in 0..passes {
        found = walker.walk(&mut state, found, course, &mut list, &mut scratch);
        let (curvature, k_k) = (state.helix.curvature, state.covariance.k_k);
        state =
            loosely(&helix.reversed(), outer, origins.at(seed.hits[2]).variances, back + between, particle);
        state.helix.curvature = -curvature;
        state.covariance.k_k = 2.0 * k_k + square(0.03 * curvature);
        course = Course {
            given: [seed.hits[2], seed.hits[1], seed.hits[0]],
            sense: -1,
            stop_score: if layout.telescope == 1 { STOP_SCORE } else { START_SCORE },
            impact_variance: if layout.telescope == 1 { 0.0 } else { impact },
        };
    }
    if walker.trials == 0 {
        tallies.add(CROWDED_SEARCHES, 1);
    }
    *haul = found;
    *rank = if found.layers >= cuts.min_layers && found.score >= round.min_score {
        rank_of(found.score)
    } else {
        0
    };
}

impl Walker<'_> {
    /// Whether a layer lies further in than a point of the surface `from`.
    #[inline(always)]
    fn has_layers_ahead(&self, from: u32, inward: &Helix) -> bool {
        let mut compass = self.geometry.compass(from, inward, -1);
        let mut layer = NONE;
        while layer == NONE {
            let Some(crossing) = self.geometry.next(&mut compass, inward) else { break };
            layer = self.geometry.surfaces.at(crossing.surface).layer;
        }
        layer != NONE
    }
}
