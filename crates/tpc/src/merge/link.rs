//! Links ends that continue one another: over a gap, round a turn, or through the cathode.

use std::f32::consts::{PI, TAU};

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{ln, max, min, square};
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::{Helix, Hypothesis, Layer, Response, State};

use super::ends::{DIP_BINS, End, dip_bin, dip_sine, end_state, first_end_from};
use crate::fit::filter::Fit;
use crate::records::NONE;

/// A bid holds a score above the number of the end that it is for.
pub const END_BITS: u32 = 24;
/// A link is shorter than this share of a turn.
const MAX_TURN: f32 = 0.95;
/// Beyond these changes of the dip angle's sine and of the relative curvature, no errors excuse a link.
const MAX_DIP_CHANGE: f32 = 0.15;
const MAX_BEND_CHANGE: f32 = 0.5;
/// (2π)^(5/2), which norms a Gaussian of five parameters.
const GAUSSIAN_VOLUME: f32 = 98.96;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct MergeCuts {
    pub particle: Hypothesis,
    /// One cm of gas.
    pub gas: Layer,
    /// Factor on the material, for particles heavier than assumed.
    pub material_scale: f32,
    /// Factor on the pieces' covariances.
    pub error_scale: f32,
    pub max_chi2: f32,
    /// Logarithm of the least odds against chance.
    pub min_odds: f32,
    /// One over the area of the pad rows, in 1/cm².
    pub per_area: f32,
    /// Longest gap in a track that does not curl, in cm.
    pub max_gap: f32,
    /// How far two pieces may overlap, in cm.
    pub max_overlap: f32,
    /// Least curvature of a track that may come back, in 1/cm.
    pub looper_curvature: f32,
    /// How far a hit may seem to lie beyond the cathode, in cm.
    pub cathode_tolerance: f32,
    pub sides: u32,
    /// 1 if the cathode is at z = 0, as the collision time is known.
    pub triggered: u32,
}

/// A passive cylinder.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Wall {
    pub radius: f32,
    pub layer: Layer,
}

impl MergeCuts {
    /// The transverse path from one end to another.
    #[inline(always)]
    pub fn path(&self, from: &Helix, to: &Helix) -> f32 {
        from.path_towards(to.x, to.y, self.max_overlap)
    }

    /// The z at which two ends on opposite sides would meet the cathode.
    #[inline(always)]
    pub fn cathode(&self, from: &Helix, to: &Helix, path: f32) -> f32 {
        let slope = 0.5 * (from.tan_lambda + to.tan_lambda);
        if self.triggered == 1 { 0.0 } else { 0.5 * slope.mul_add(path, from.z + to.z) }
    }

    #[inline(always)]
    fn longest_path(&self, helix: &Helix) -> f32 {
        let bend = helix.curvature.abs();
        if bend > self.looper_curvature { MAX_TURN * TAU / bend } else { self.max_gap }
    }
}

/// The walls that a helix crosses within `path`: those between its start and the nearest and farthest
/// points of its circle that it passes, on the way there and back.
#[inline(always)]
fn walls_along(walls: In<Wall>, helix: &Helix, path: f32) -> Layer {
    let mut matter = Layer { x_over_x0: 0.0, areal_density: 0.0 };
    let bend = helix.curvature.abs();
    if bend * path < 0.2 {
        return matter;
    }
    let radius = 1.0 / bend;
    let centre = (square(helix.x - helix.sin / helix.curvature)
        + square(helix.y + helix.cos / helix.curvature))
    .sqrt();
    let start = (square(helix.x) + square(helix.y)).sqrt();
    let to_nearest = helix.path_towards(0.0, 0.0, 0.0);
    let to_farthest = to_nearest + (PI * radius).copysign(PI * radius - to_nearest);
    let least = if to_nearest < path { (centre - radius).abs() } else { start };
    let most = if to_farthest < path { centre + radius } else { start };
    for number in 0..walls.len() {
        let wall = walls.at(number);
        if least < wall.radius && wall.radius < most {
            let sine = (square(wall.radius) + square(radius) - square(centre)) / (2.0 * wall.radius * radius);
            matter = matter.plus(2.0 / max(1.0 - square(sine), 0.02).sqrt(), wall.layer);
        }
    }
    matter
}

/// A state carried over `path` in two halves, with the matter spread over their three ends. `sense` is
/// 1 along the flight, -1 against it and 0 if that is unknown.
#[inline(always)]
fn carried(
    cuts: MergeCuts,
    walls: In<Wall>,
    from: &State,
    response: Response,
    path: f32,
    sense: f32,
) -> State {
    let matter = walls_along(walls, &from.helix, path).plus(path.abs(), cuts.gas);
    let mut state = *from;
    for part in 0..3 {
        state.scatter(
            response,
            matter.times(cuts.material_scale * if part == 1 { 2.0 / 3.0 } else { 1.0 / 6.0 }),
        );
        if part == 1 {
            state.lose_energy(response, matter, sense);
            state.doubt_energy(response, matter.times(cuts.material_scale - 0.5 * sense.abs()));
        }
        if part < 2 {
            state = state.transported(state.helix.step_of_length(0.5 * path));
        }
    }
    state
}

#[inline(always)]
fn doubted(state: State, scale: f32) -> State {
    State { covariance: state.covariance.plus(scale - 1.0, &state.covariance), ..state }
}

/// How far another end may lie from what one end leads to expect, before the full test.
#[derive(Clone, Copy)]
struct Road {
    path: f32,
    dip: f32,
    curvature: f32,
    width: f32,
}

impl Road {
    #[inline(always)]
    fn new(cuts: MergeCuts, walls: In<Wall>, from: &State, response: Response) -> Road {
        let path = cuts.longest_path(&from.helix);
        let far = carried(cuts, walls, from, response, path, 0.0).covariance;
        let middle = carried(cuts, walls, from, response, 0.5 * path, 0.0).covariance;
        let secant2 = from.helix.tan_lambda.mul_add(from.helix.tan_lambda, 1.0);
        // Each end looks for ends that are measured at least as well as itself.
        let bend = (cuts.max_chi2 * (far.k_k + from.covariance.k_k)).sqrt();
        Road {
            path,
            dip: min(
                (cuts.max_chi2 * (far.t_t + from.covariance.t_t) / secant2).sqrt() / secant2,
                MAX_DIP_CHANGE,
            ),
            curvature: min(bend, max(MAX_BEND_CHANGE * from.helix.curvature.abs(), cuts.looper_curvature)),
            width: min((cuts.max_chi2 * max(far.u_u, middle.u_u)).sqrt(), 0.1 * path)
                + cuts.cathode_tolerance,
        }
    }
}

/// One thread an end that is still free: bids for every free end that could continue it, at both
/// ends of the link. The best bid is the lowest; short links are favoured, so that no piece is skipped.
#[kernel(block = 64)]
pub fn bid_for_links(
    index: u32,
    cuts: MergeCuts,
    walls: In<Wall>,
    ends: In<End>,
    groups: In<u32>,
    starts: In<u32>,
    fits: In<Fit>,
    links: In<u32>,
    hopeful: In<u32>,
    bids: Scatter<u32>,
) {
    let own = ends.at(index).number;
    if index >= starts.at(starts.len() - 1) || links.at(own) != NONE || hopeful.at(own) == 0 {
        return;
    }
    let from = doubted(end_state(fits, own), cuts.error_scale);
    let helix = from.helix;
    let response = cuts.particle.response(&helix);
    let road = Road::new(cuts, walls, &from, response);
    let volume = groups.at(own) / DIP_BINS;
    let sine = dip_sine(helix.tan_lambda);
    let cosine = (1.0 - sine * sine).sqrt();
    let bend_range = if from.covariance.k_k == 0.0 {
        1.0
    } else {
        2.0 * max(helix.curvature.abs(), cuts.looper_curvature)
    };

    for side in 0..cuts.sides {
        // Ends that meet face each other, unless the cathode mirrors one of them.
        let through = side == 1;
        let facing = if through { sine } else { -sine };
        let longest = if through { min(road.path, cuts.max_gap) } else { road.path };
        let rise = helix.tan_lambda * longest;
        let margin =
            (road.dip * longest + helix.tan_lambda.abs() * cuts.max_overlap) + cuts.cathode_tolerance;
        let lowest = helix.z + min(rise, 0.0) - margin;
        let highest = helix.z + if through { rise.abs() } else { max(rise, 0.0) } + margin;
        if through && sine > road.dip {
            break;
        }
        for bin in dip_bin(facing - road.dip)..dip_bin(facing + road.dip) + 1 {
            let group = (volume ^ side) * DIP_BINS + bin;
            let last = first_end_from(ends, starts.at(group), starts.at(group + 1), highest);
            let first = first_end_from(ends, starts.at(group), last, lowest);
            // Ends that are there by chance, for a unit of each of the five parameters.
            let crowd = (last - first + 1) as f32 / (highest - lowest)
                * (0.5 * DIP_BINS as f32)
                * cosine
                * cosine
                * cosine
                * longest
                * cuts.per_area
                / (TAU * bend_range);
            for place in first..last {
                let End { helix: other, number } = ends.at(place);
                if (other.curvature + helix.curvature).abs() > road.curvature
                    || helix.distance_to(other.x, other.y).abs() > road.width
                    || number >> 1 == own >> 1
                    || links.at(number) != NONE
                {
                    continue;
                }
                let path = cuts.path(&helix, &other);
                let cathode = cuts.cathode(&helix, &other, path);
                let beyond = through && cathode > min(helix.z, other.z) + cuts.cathode_tolerance;
                if beyond
                    || path > longest
                    || path < -cuts.max_overlap
                    || (dip_sine(other.tan_lambda) - facing).abs() > road.dip
                {
                    continue;
                }
                let to = doubted(end_state(fits, number), cuts.error_scale).reversed();
                let to = if through { to.mirrored(cathode) } else { to };
                let sense = 1.0_f32.copysign(other.curvature.abs() - helix.curvature.abs());
                let there = carried(cuts, walls, &from, response, path, sense);
                let agreement = there.transported(there.helix.step_towards(other.x, other.y)).compare(&to);
                let free_z = if through && cuts.triggered == 0 {
                    1.0 + rise.abs() * path.abs() / longest
                } else {
                    1.0
                };
                let chance = GAUSSIAN_VOLUME
                    * agreement.volume
                    * crowd
                    * free_z
                    * square(1.0 + path.abs() / cuts.max_overlap);
                let odds = -0.5 * agreement.chi2 - ln(max(chance, 1e-35));
                if agreement.chi2 < cuts.max_chi2 && odds > cuts.min_odds {
                    let bid = 254_u32.saturating_sub(((odds - cuts.min_odds) * 8.0) as u32) << END_BITS;
                    bids.min(own, bid | number);
                    bids.min(number, bid | own);
                }
            }
        }
    }
}

/// One thread an end: links it if the end of its best bid has the same best bid. An end that was
/// outbid is hopeful, and bids again.
#[kernel]
pub fn accept_links(end: u32, bids: In<u32>, link: &mut u32, hopeful: &mut u32) {
    let bid = bids.at(end);
    *hopeful = u32::from(bid != NONE);
    let other = bid & ((1 << END_BITS) - 1);
    if bid != NONE && bids.at(other) & ((1 << END_BITS) - 1) == end {
        *link = other;
    }
}
