//! A Kalman filter's walk through the layers, taking the likeliest hit in each and trying others where that
//! is in doubt.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::Out;
use driftline_kernel::math::{ln, max, square};
use driftline_track::{Hypothesis, NONE, Response, State};

use super::choice::Choice;
use super::odds::offset_density;
use crate::index::grid::Index;
use crate::surfaces::{Compass, Crossing, Geometry, Luminous};

/// A walk ends when the holes since its last hit score less than this.
const LONGEST_GAP: f32 = -8.5;
/// The chance that a track leaves another hit in a layer of overlapping modules.
const OVERLAP_CHANCE: f32 = 0.1;
/// Another choice is tried if it is at least this likely against the one taken.
const RIVAL_SHARE: f32 = 0.1;
/// The least chance of no hit where a track is near a layer's end.
const RIM_MISS: f32 = 0.5;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct SearchCuts {
    pub gate: f32,
    pub max_slope: f32,
    /// A seed's inner hit is at least this share of the middle one's way from the beam.
    pub nearest_third: f32,
    /// The share by which the curvature may change for each cm² of z².
    pub field_doubt: f32,
    pub min_layers: u32,
    pub max_branches: u32,
    pub max_trials: u32,
}

/// What a walk has gathered.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Haul {
    pub hits: u32,
    pub layers: u32,
    pub score: f32,
}

/// How a walk starts and ends.
#[derive(Clone, Copy)]
pub struct Course {
    /// Hits that it must take first, up to the first `NONE`. They add no score, and are listed only on the way out.
    pub given: [u32; 3],
    /// 1 outward, -1 inward.
    pub sense: i32,
    /// The score of a track that ends before the layers do.
    pub stop_score: f32,
    /// Of a track's distance from the beam, in cm², for an inward walk to be judged by; 0 if it is not.
    pub impact_variance: f32,
}

#[derive(Clone, Copy)]
struct Walk {
    state: State,
    compass: Compass,
    response: Response,
    haul: Haul,
    /// The score of the holes since the last hit.
    gap: f32,
    /// How well the track points at the beam from its last hit, as a score.
    pointing: f32,
    /// Only a choice with lower odds than this is taken at the next layer.
    ceiling: f32,
}

/// The search in one group.
pub struct Walker<'a> {
    pub geometry: Geometry<'a>,
    pub index: Index<'a>,
    pub cuts: SearchCuts,
    pub beam: Luminous,
    pub particle: Hypothesis,
    /// Factor on the variance of the scattering angle.
    pub scattering: f32,
    /// The group's first grid.
    pub grids: u32,
    pub trials: u32,
}

impl Walker<'_> {
    /// Takes `given`, or else a hit of its choice, and then any on overlapping modules. Returns the ceiling
    /// for another try at this layer, or 0 if no other choice is likely.
    #[inline(always)]
    fn visit(
        &mut self,
        walk: &mut Walk,
        crossing: Crossing,
        given: u32,
        kink: f32,
        listing: bool,
        list: &mut Out<u32>,
    ) -> f32 {
        let surface = self.geometry.surfaces.at(crossing.surface);
        let miss = if crossing.certain { surface.miss } else { max(surface.miss, RIM_MISS) };
        let (mut taken, mut count, mut retry) = ([0.0; 3], 0, 0.0);
        let mut choice =
            Choice { hit: given, odds: 1.0, rival: 0.0, overlaps: surface.depth > 0.0 && listing };
        while count < 3 && (!listing || walk.haul.hits < self.geometry.layout.room) {
            if count > 0 || given == NONE {
                let ceiling = if count == 0 { walk.ceiling } else { f32::INFINITY };
                choice = self.choose(&walk.state, crossing.surface, kink, ceiling, &taken, count);
                let odds = choice.odds * if count == 0 { 1.0 - surface.miss } else { OVERLAP_CHANCE };
                if odds <= if count == 0 { miss } else { 1.0 } {
                    break;
                }
                if count == 0 && max(choice.rival, miss) > RIVAL_SHARE * choice.odds {
                    retry = choice.odds;
                }
                walk.haul.score += walk.gap + ln(odds);
                walk.gap = 0.0;
            }
            let (residual, error) = self.view(&walk.state, &surface, choice.hit, kink);
            walk.state.update_precisely(residual, walk.state.spread_with(error).inverse(), error);
            let hit = self.index.hits.at(choice.hit);
            let depth = surface.depth_of(hit);
            taken = [depth, taken[0], taken[1]];
            if listing {
                list.set(walk.haul.hits, choice.hit);
                walk.haul.hits += 1;
                walk.haul.layers += u32::from(count == 0);
            }
            count += 1;
            if !choice.overlaps {
                break;
            }
        }
        if count == 0 {
            walk.gap += if crossing.certain { surface.hole_score } else { ln(miss) };
        }
        walk.ceiling = f32::INFINITY;
        retry
    }

    /// The score of an inward state's miss of the beam. The layers on the way are taken to scatter as one at half way.
    #[inline(always)]
    fn pointing(&self, state: &State, impact_variance: f32, kink: f32) -> f32 {
        let step = state.helix.step_towards(self.beam.x, self.beam.y);
        let variance =
            state.covariance.transported(&state.helix, step).u_u + kink * square(0.7 * step.length);
        ln(offset_density(state.helix.distance_to(self.beam.x, self.beam.y), variance + impact_variance))
    }

    /// Carries a walk to a crossing, and returns the variance of the azimuth that the surface will add.
    #[inline(always)]
    fn approach(&self, walk: &mut Walk, crossing: Crossing) -> (f32, f32) {
        let (surface, helix) = (self.geometry.surfaces.at(crossing.surface), walk.state.helix);
        walk.state
            .doubt_field(self.cuts.field_doubt, crossing.step.length.mul_add(helix.tan_lambda, helix.z));
        walk.state = walk.state.transported(crossing.step);
        let (cos, sin) = surface.axis(walk.state.helix.x, walk.state.helix.y);
        let path = 1.0 / surface.steepness(walk.state.helix.components_of(cos, sin).0, helix.tan_lambda);
        (
            path,
            walk.response.scattering
                * surface.matter.x_over_x0
                * path
                * helix.tan_lambda.mul_add(helix.tan_lambda, 1.0),
        )
    }

    /// Walks on from `state`, adding to `start`. The best way's hits go into `list` after those of `start`, and
    /// `state` becomes that at its last hit. `scratch` is as long as `list`.
    #[inline(always)]
    pub fn walk(
        &mut self,
        state: &mut State,
        start: Haul,
        course: Course,
        list: &mut Out<u32>,
        scratch: &mut Out<u32>,
    ) -> Haul {
        let compass = self.geometry.compass(NONE, &state.helix, course.sense);
        let mut response = self.particle.response(&state.helix);
        response.scattering *= self.scattering;
        let mut walk = Walk {
            state: *state,
            compass,
            response,
            haul: start,
            gap: 0.0,
            pointing: 0.0,
            ceiling: f32::INFINITY,
        };
        let (mut fork, mut forked, mut branches) = (walk, false, 1);
        let mut best = Haul { score: -f32::MAX, ..start };
        let (mut given, mut first_pointing) = (course.given, 0.0);
        let mut last = *state;
        loop {
            // With a `continue`, a GPU would make two loops of this one, and threads would wait at the inner one's end.
            let (before, mut may_end) = (walk, true);
            let next = if given[0] != NONE {
                let (hit, grid) = (self.index.hits.at(given[0]), self.index.origins.at(given[0]).grid);
                let step = walk.state.helix.step_towards(hit.x, hit.y);
                Some(Crossing { surface: grid - self.grids, step, certain: true })
            } else if walk.gap < LONGEST_GAP {
                None
            } else {
                self.geometry.next(&mut walk.compass, &walk.state.helix)
            };
            if let Some(crossing) = next {
                let surface = self.geometry.surfaces.at(crossing.surface);
                let (path, kink) = self.approach(&mut walk, crossing);
                let listing = given[0] == NONE || course.sense > 0;
                let retry = if surface.is_active() {
                    self.visit(&mut walk, crossing, given[0], kink, listing, scratch)
                } else {
                    0.0
                };
                if retry > 0.0 && !forked && branches < self.cuts.max_branches {
                    fork = Walk { ceiling: retry, ..before };
                    forked = true;
                }
                let took = given[0] != NONE || walk.haul.hits > before.haul.hits;
                if took && given[0] == NONE && course.sense > 0 {
                    // A seed's three hits can make a soft track look straight.
                    let scattering = self.particle.response(&walk.state.helix).scattering * self.scattering;
                    walk.response.scattering = max(walk.response.scattering, scattering);
                }
                if took || crossing.certain {
                    let (response, matter) = (walk.response, surface.matter.times(path));
                    walk.state.scatter(response, matter);
                    walk.state.lose_energy(response, matter, course.sense as f32);
                    walk.state.doubt_energy(response, matter);
                }
                if took && given[1] == NONE {
                    last = walk.state;
                    if course.impact_variance > 0.0 {
                        let pointing = self.pointing(&walk.state, course.impact_variance, kink);
                        first_pointing = if given[0] == NONE { first_pointing } else { pointing };
                        walk.pointing = pointing - first_pointing;
                    }
                    if given[0] != NONE {
                        walk.compass =
                            self.geometry.compass(crossing.surface, &walk.state.helix, course.sense);
                    }
                }
                given = [given[1], given[2], NONE];
                may_end = took && given[0] == NONE;
            }
            // A track may stop after any hit, or run out of layers.
            let ending = if next.is_some() { course.stop_score } else { walk.gap };
            let score = walk.haul.score + walk.pointing + ending;
            if may_end & (score > best.score) {
                let unlisted = if branches == 1 { best.hits } else { start.hits };
                for place in unlisted..walk.haul.hits {
                    list.set(place, scratch.get(place));
                }
                best = Haul { score, ..walk.haul };
                *state = last;
            }
            if next.is_none() {
                if !forked {
                    return best;
                }
                walk = fork;
                last = fork.state;
                forked = false;
                branches += 1;
            }
        }
    }
}
