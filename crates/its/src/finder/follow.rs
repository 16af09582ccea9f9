//! Follows a seed out to its end, and then in.

use driftline_kernel::math::{clamp, ln, max, square};
use driftline_kernel::{In, Out, Scatter, kernel};
use driftline_track::{Bend, Covariance, Helix, Hypothesis, NONE, State};

use super::pair::Pair;
use super::seed::{KEPT_SEEDS, LEAST_SHARE, Seed, SeedRound};
use super::walk::{Course, Haul, SearchCuts, Walker};
use crate::index::grid::{Grid, Hit, Index, Origin};
use crate::surfaces::{Geometry, Layout, Luminous, Surface};
use crate::tallies::CROWDED_SEARCHES;

/// The scores of a particle that ends within the layers, and of one that starts there.
const STOP_SCORE: f32 = -3.5;
pub const START_SCORE: f32 = -5.0;
/// A seed that finds nothing further out, and then scores less than this, is not followed inward.
const LEAST_HOPE: f32 = -4.0;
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

/// One thread a middle hit with seeds. Its rank is 0 unless one makes a track that is good enough for this round.
#[kernel(block = 64, blocks = 8)]
pub fn follow_seeds(
    item: u32,
    layout: Layout,
    cuts: SearchCuts,
    round: SeedRound,
    beam: Luminous,
    particle: Hypothesis,
    surfaces: In<Surface>,
    grids: In<Grid>,
    starts: In<u32>,
    loose: In<u32>,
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
    let first_seed = chosen.at(item) * KEPT_SEEDS as u32;
    let best = seeds.at(first_seed);
    let grid = origins.at(best.hits[1]).grid;
    let mut walker = Walker {
        geometry: Geometry { layout, surfaces },
        index: Index { grids, starts, loose, hits, origins },
        cuts,
        beam,
        particle,
        scattering: round.scattering,
        grids: grid - grid % layout.surfaces,
        trials: cuts.max_trials,
    };
    *haul = Haul { hits: 0, layers: 0, score: 0.0 };
    *rank = 0;
    for place in first_seed..first_seed + KEPT_SEEDS as u32 {
        let seed = seeds.at(place);
        if seed.hits[0] == NONE || seed.odds < LEAST_SHARE * best.odds {
            break;
        }
        *haul = walker.follow(round.around(hits.at(best.hits[1])), seed, &mut list, &mut scratch);
        if haul.layers >= cuts.min_layers && haul.score >= round.min_score {
            *rank = rank_of(haul.score);
            break;
        }
    }
    if walker.trials == 0 {
        tallies.add(CROWDED_SEARCHES, 1);
    }
}

impl Walker<'_> {
    /// The state from which a seed is followed outward, and the transverse path over its hits.
    #[inline(always)]
    fn start_of(&self, round: SeedRound, seed: Seed) -> (State, f32) {
        let (Index { hits, origins, .. }, particle) = (self.index, self.particle);
        let (inner, outer, first) = (hits.at(seed.hits[0]), hits.at(seed.hits[2]), origins.at(seed.hits[0]));
        let Pair { mut helix, inside, between } =
            Pair::new(self.beam, particle.has_field(), hits.at(seed.hits[1]), outer);
        let back = -helix.path_to(inner.x, inner.y);
        if particle.has_field() && round.impact_variance > 0.0 {
            let circle = Helix::through([inner.x, inner.y], [helix.x, helix.y], [outer.x, outer.y]);
            helix = Helix { z: helix.z, tan_lambda: helix.tan_lambda, ..circle };
        }
        let mut state = loosely(&helix, inner, first.variances, back + between, particle);
        if particle.has_field() {
            let (surface, slope) = (self.geometry.surfaces.at(first.grid - self.grids), helix.tan_lambda);
            let scattering =
                particle.response(&helix).scattering * round.scattering * slope.mul_add(slope, 1.0);
            let kink = 2.0 * scattering * surface.matter.x_over_x0 / surface.steepness(1.0, slope);
            state.covariance.phi_phi = max(state.covariance.phi_phi, 25.0 * kink);
            let impact = self.beam.variance + round.impact_variance;
            constrain(&mut state.covariance, inside - back, kink.mul_add(square(inside - back), impact));
        }
        (state, back + between)
    }

    /// Walks out from a seed, and then in if there are layers inside it and the seed still has a hope.
    #[inline(always)]
    fn follow(&mut self, round: SeedRound, seed: Seed, list: &mut Out<u32>, scratch: &mut Out<u32>) -> Haul {
        let (mut state, length) = self.start_of(round, seed);
        let (inward, origins) = (state.helix.reversed(), self.index.origins);
        let mut haul = Haul { hits: 0, layers: 0, score: ln(seed.odds) };
        let mut course = Course { given: seed.hits, sense: 1, stop_score: STOP_SCORE, impact_variance: 0.0 };
        loop {
            haul = self.walk(&mut state, haul, course, list, scratch);
            let hopeless = haul.layers == 3 && haul.score < LEAST_HOPE;
            if course.sense < 0
                || hopeless
                || !self.has_layers_ahead(origins.at(seed.hits[0]).grid - self.grids, &inward)
            {
                return haul;
            }
            let (curvature, k_k) = (state.helix.curvature, state.covariance.k_k);
            let (outer, variances) = (self.index.hits.at(seed.hits[2]), origins.at(seed.hits[2]).variances);
            state = loosely(&inward, outer, variances, length, self.particle);
            state.helix.curvature = -curvature;
            state.covariance.k_k = 2.0 * k_k + square(0.03 * curvature);
            let telescope = self.geometry.layout.telescope == 1;
            course = Course {
                given: [seed.hits[2], seed.hits[1], seed.hits[0]],
                sense: -1,
                stop_score: if telescope { STOP_SCORE } else { START_SCORE },
                impact_variance: if telescope { 0.0 } else { self.beam.variance + round.impact_variance },
            };
        }
    }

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
