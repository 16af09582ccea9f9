//! Seeds. A hit, one further out and the beam fix a helix, which says where a third must lie further in.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{min, square};
use driftline_kernel::{In, Out, Scatter, kernel};
use driftline_track::{Hypothesis, NONE, Spread};

use super::odds::{falloff, peak_density};
use super::pair::Pair;
use super::walk::SearchCuts;
use crate::index::grid::{Grid, Hit, Index, Origin};
use crate::surfaces::{Geometry, Layout, Luminous, PLANE, Surface, ZONES};
use crate::tallies::CROWDED_SEARCHES;

/// The best so many seeds of a hit are followed, until one makes a track.
pub const KEPT_SEEDS: usize = 3;
/// A seed is not followed if it is so much less likely than the hit's best.
pub const LEAST_SHARE: f32 = 0.03;
/// A displaced track's rms distance from the beam is at most this share of the middle hit's radius. Else a hit
/// near the beam would pair with its whole layer.
const WIDEST_IMPACT: f32 = 0.03;

/// What one round looks for.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct SeedRound {
    /// A bit for each depth at which a seed's middle hit may lie.
    pub depths: u32,
    /// In 1/cm.
    pub max_curvature: f32,
    /// Of a track's distance from the beam, in cm².
    pub impact_variance: f32,
    /// Factor on the variance of the scattering angle.
    pub scattering: f32,
    /// A seed passes over layers while the chance that they all missed it is above this.
    pub least_chance: f32,
    /// A seed with worse odds is not followed.
    pub least_odds: f32,
    pub min_score: f32,
}

impl SeedRound {
    /// The round for one middle hit.
    #[inline(always)]
    pub fn around(&self, hit: Hit) -> SeedRound {
        let most = square(WIDEST_IMPACT) * hit.x.mul_add(hit.x, hit.y * hit.y);
        SeedRound { impact_variance: min(self.impact_variance, most), ..*self }
    }
}

/// A layer that can hold the next hit of the tracks through a zone.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Link {
    pub surface: u32,
    /// For what share of them.
    pub share: f32,
    /// At best, the chance that no layer before it does.
    pub chance: f32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Seed {
    /// From the inside out.
    pub hits: [u32; 3],
    pub odds: f32,
}

/// One hit's search for its seeds.
pub struct Seeder<'a> {
    pub geometry: Geometry<'a>,
    index: Index<'a>,
    pub cuts: SearchCuts,
    pub round: SeedRound,
    pub beam: Luminous,
    pub particle: Hypothesis,
    pub middle: Hit,
    /// The middle hit's surface, and its group's first grid.
    pub surface: u32,
    grids: u32,
    trials: u32,
    best: [Seed; KEPT_SEEDS],
}

impl Seeder<'_> {
    /// The errors of where a pair puts a hit that is `back` cm of transverse path before the middle one.
    #[inline(always)]
    fn doubt(&self, pair: &Pair, back: f32, inner: &Surface, outer: &Surface) -> Spread {
        let Pair { helix, inside, between } = *pair;
        let (own, slope) = (self.geometry.surfaces.at(self.surface), helix.tan_lambda);
        let secant2 = slope.mul_add(slope, 1.0);
        let scattering = self.particle.response(&helix).scattering * self.round.scattering * secant2;
        let kink = scattering * own.matter.x_over_x0 / own.steepness(1.0, slope);
        let ratio = back / between;
        // Lagrange's weights of the beam, the middle hit and the outer hit.
        let mut weights = [0.0, 1.0 + ratio, ratio];
        let mut impact = 0.0;
        if self.particle.has_field() {
            let (rest, whole) = (inside - back, inside + between);
            weights = [
                back * (back + between) / (inside * whole),
                weights[1] * rest / inside,
                ratio * rest / whole,
            ];
            let inner_kink = 2.0 * scattering * inner.matter.x_over_x0 / inner.steepness(1.0, slope);
            impact = inner_kink.mul_add(square(rest), self.beam.variance + self.round.impact_variance);
        }
        let (near, far) = (
            own.error(own.variances).spread(1.0, 0.0, slope),
            outer.error(outer.variances).spread(1.0, 0.0, slope),
        );
        Spread {
            u_u: square(weights[0]) * impact
                + square(weights[1]) * near.u_u
                + square(weights[2]) * kink.mul_add(square(between), far.u_u),
            u_z: 0.0,
            z_z: square(1.0 + ratio) * near.z_z + square(ratio) * far.z_z + square(back) * kink * secant2,
        }
    }

    #[inline(always)]
    fn keep(&mut self, seed: Seed) {
        let mut carried = seed;
        for place in 0..KEPT_SEEDS {
            if carried.odds > self.best[place].odds {
                std::mem::swap(&mut carried, &mut self.best[place]);
            }
        }
    }

    /// Keeps the seeds that a third hit makes of a pair. `seed` holds the pair's hits and odds.
    #[inline(always)]
    fn complete(&mut self, pair: &Pair, outer: &Surface, seed: Seed, chance: f32) {
        let inward = pair.helix.reversed();
        let mut compass = self.geometry.compass(self.surface, &inward, -1);
        let mut chance = chance;
        while chance >= self.round.least_chance {
            let Some(crossing) = self.geometry.next(&mut compass, &inward) else { break };
            let surface = self.geometry.surfaces.at(crossing.surface);
            if !surface.is_active() {
                continue;
            }
            if surface.kind != PLANE
                && pair.inside - crossing.step.length < self.cuts.nearest_third * pair.inside
            {
                break;
            }
            let (there, grid) =
                (inward.advanced(crossing.step), self.index.grids.at(self.grids + crossing.surface));
            let (cos, sin) = surface.axis(there.x, there.y);
            let (ahead, left) = there.components_of(cos, sin);
            let error = surface.error(grid.variances).spread(ahead, left, there.tan_lambda);
            let doubt = self.doubt(pair, crossing.step.length, &surface, outer);
            let spread = Spread { u_u: error.u_u + doubt.u_u, z_z: error.z_z + doubt.z_z, ..error };
            let weight = spread.inverse();
            let worth = seed.odds
                * chance
                * surface.steepness(ahead, there.tan_lambda)
                * (1.0 - surface.miss)
                * peak_density(weight);
            chance *= if crossing.certain { surface.miss } else { 1.0 };
            if worth * grid.room < self.best[KEPT_SEEDS - 1].odds {
                continue;
            }
            let mut scan = grid
                .scan(surface.window_of(&there, ahead, left, spread, self.cuts.gate), surface.kind != PLANE);
            loop {
                let at = scan.next(self.index, &mut self.trials);
                if at == NONE {
                    break;
                }
                let hit = self.index.hits.at(at);
                let chi2 = weight.weigh(there.residual(hit.x, hit.y, hit.z));
                if chi2 < self.cuts.gate {
                    let odds = worth * hit.room * falloff(chi2);
                    self.keep(Seed { hits: [at, seed.hits[1], seed.hits[2]], odds });
                }
            }
        }
    }
}

/// One thread a hit from `first` on: flags it if it is free, and at a depth that this round starts from.
#[kernel]
pub fn flag_middle_hits(
    index: u32,
    first: u32,
    round: SeedRound,
    hits: In<Hit>,
    depths: In<u32>,
    flag: &mut u32,
) {
    *flag = u32::from(hits.at(first + index).room > 0.0) & (round.depths >> depths.at(first + index));
}

/// One thread a middle hit: its best seeds, and a flag if there are any. One that is missing has no hits.
#[kernel(block = 64)]
pub fn find_seeds(
    item: u32,
    first: u32,
    layout: Layout,
    cuts: SearchCuts,
    round: SeedRound,
    beam: Luminous,
    particle: Hypothesis,
    surfaces: In<Surface>,
    links: In<Link>,
    link_starts: In<u32>,
    grids: In<Grid>,
    starts: In<u32>,
    loose: In<u32>,
    hits: In<Hit>,
    origins: In<Origin>,
    middles: In<u32>,
    mut seeds: Out<Seed>,
    flag: &mut u32,
    tallies: Scatter<u32>,
) {
    let middle = first + middles.at(item);
    let own = origins.at(middle).grid;
    let mut seeder = Seeder {
        geometry: Geometry { layout, surfaces },
        index: Index { grids, starts, loose, hits, origins },
        cuts,
        round: round.around(hits.at(middle)),
        beam,
        particle,
        middle: hits.at(middle),
        surface: own % layout.surfaces,
        grids: own - own % layout.surfaces,
        trials: cuts.max_trials,
        best: [Seed { hits: [NONE; 3], odds: round.least_odds }; KEPT_SEEDS],
    };
    let Hit { x, y, z, .. } = seeder.middle;
    let zone = seeder.surface * ZONES + surfaces.at(seeder.surface).zone_of(x, y, z);
    for number in link_starts.at(zone)..link_starts.at(zone + 1) {
        let link = links.at(number);
        if link.share < round.least_chance {
            continue;
        }
        let surface = surfaces.at(link.surface);
        let Some(window) = seeder.pair_window(&surface) else { continue };
        let mut scan = grids.at(seeder.grids + link.surface).scan(window, surface.kind != PLANE);
        loop {
            let at = scan.next(seeder.index, &mut seeder.trials);
            if at == NONE {
                break;
            }
            let outer = hits.at(at);
            let pair = Pair::new(beam, particle.has_field(), seeder.middle, outer);
            let odds = seeder.pair_odds(&pair, &surface, outer);
            if odds > 0.0 {
                seeder.complete(&pair, &surface, Seed { hits: [NONE, middle, at], odds }, link.chance);
            }
        }
    }
    if seeder.trials == 0 {
        tallies.add(CROWDED_SEARCHES, 1);
    }
    *flag = u32::from(seeder.best[0].hits[0] != NONE);
    for place in 0..KEPT_SEEDS {
        seeds.set(place as u32, seeder.best[place]);
    }
}
