//! Where an end looks for its continuation, and the cheap tests that most other ends fail.
//!
//! A road is wide enough for ends that are measured at least as well as its own, so of any two that
//! belong together the worse one finds the better.

use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
use driftline_kernel::In;
use driftline_kernel::math::{max, min, square};
use driftline_track::{Helix, Response, State};

use super::ends::{ANY_BEARING, BEARING_BINS, DIP_BINS, bearing, dip_bin, dip_sine, group_of};
use super::gap::{MergeCuts, Wall, walls_along};

/// A link is shorter than this share of a turn.
const MAX_TURN: f32 = 0.95;
/// A road ends where the curvature's error alone has made it this wide, as a share of the longest gap.
const MAX_WIDTH: f32 = 0.1;
/// A gap at the cathode is shorter than this share of the longest gap.
const CATHODE_GAP: f32 = 0.4;
/// The square of a road's half width in standard deviations.
const ROAD_CHI2: f32 = 12.0;
/// Beyond this change of the dip angle's sine, no errors excuse a link.
const MAX_DIP_CHANGE: f32 = 0.15;
/// Standard deviations that matter may add to a road in a crowd: of the direction, in radians, and of the curvature, as a share
/// of it. The slowest pieces would otherwise meet most others, and a link that needs more seldom beats chance.
const MAX_SCATTERING: f32 = 0.015;
const MAX_LOSS: f32 = 0.1;
/// With fewer [`neighbours`](super::ends::neighbours) than this, both limits grow in proportion.
const CROWD: f32 = 20.0;
/// The share by which the path round a turn may differ from the one foreseen.
const PATH_SLACK: f32 = 0.15;

/// Bearings beyond which one search of all is quicker than one of each.
const MAX_BEARINGS: u32 = 8;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Road {
    pub helix: Helix,
    volume: u32,
    length: f32,
    sine: f32,
    /// Half widths, or their squares.
    dip: f32,
    slope: f32,
    offset2: f32,
    angle2: f32,
    curvature2: f32,
    first_bearing: u32,
    bearings: u32,
    dips: u32,
    /// Stretches to search: those on its own side, then any through the cathode.
    pub stretches: u32,
}

/// A range of z within one group of ends.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub group: u32,
    pub lowest: f32,
    pub highest: f32,
    pub through: bool,
    /// The longest path to it.
    pub length: f32,
}

impl Road {
    #[inline(always)]
    pub fn new(
        cuts: MergeCuts,
        walls: In<Wall>,
        from: &State,
        volume: u32,
        neighbours: u32,
        response: Response,
    ) -> Road {
        let (helix, own) = (from.helix, from.covariance);
        let bend = helix.curvature.abs();
        let reach = if bend > cuts.looper_curvature { MAX_TURN * TAU / bend } else { cuts.max_gap };
        let length = min(reach, (2.0 * MAX_WIDTH * cuts.max_gap / max(own.k_k.sqrt(), 1e-12)).sqrt());
        let matter = walls_along(walls, &helix, length).plus(length, cuts.gas).times(cuts.material_scale);
        let leeway = max(CROWD / (1 + neighbours) as f32, 1.0);
        let response = Response {
            scattering: min(
                response.scattering,
                square(leeway * MAX_SCATTERING) / max(matter.x_over_x0, 1e-12),
            ),
            loss: min(response.loss, leeway * MAX_LOSS / max(0.5 * matter.areal_density, 1e-12)),
        };
        let mut both = State { helix, covariance: own.plus(1.0, &own) };
        both.scatter(response, matter);
        both.doubt_energy(response, matter.times(0.5));
        let errors = both.covariance;

        let secant2 = helix.tan_lambda.mul_add(helix.tan_lambda, 1.0);
        let slope = (ROAD_CHI2 * errors.t_t).sqrt();
        let (sine, dip) =
            (dip_sine(helix.tan_lambda), min(slope / (secant2 * secant2.sqrt()), MAX_DIP_CHANGE));
        // The other end faces the other way, and its bearing is off by what the errors make of it at the axis.
        let (own_bearing, lever) = bearing(&helix);
        let radius2 = square(helix.x) + square(helix.y);
        let doubt2 = ROAD_CHI2 * errors.k_k.mul_add(radius2, errors.phi_phi);
        // Another curvature moves a small circle's centre only by the change of its radius.
        let arm2 = radius2 / max(radius2 * square(bend), 1.0);
        let across2 = ROAD_CHI2 * errors.k_k.mul_add(arm2, errors.phi_phi);
        let half_turn = 0.5 * BEARING_BINS as f32;
        let spread = min(
            (across2 / max(square(lever) - doubt2, 1e-12)).sqrt() * (BEARING_BINS as f32 / TAU),
            half_turn,
        );
        let first_bearing = (own_bearing + half_turn - spread).floor() as i32;
        let last_bearing = (own_bearing + half_turn + spread).floor() as i32;
        let spanned = (last_bearing - first_bearing + 1) as u32;
        let (first_bearing, bearings) = if spanned > MAX_BEARINGS {
            (ANY_BEARING, 1)
        } else {
            (first_bearing as u32 % BEARING_BINS, spanned)
        };
        let dips = dip_bin(sine + dip) - dip_bin(sine - dip) + 1;
        let sides = if sine > dip { 1 } else { cuts.sides };
        Road {
            helix,
            volume,
            length,
            sine,
            dip,
            slope: min(slope, MAX_DIP_CHANGE * secant2 * secant2.sqrt()),
            offset2: ROAD_CHI2 * errors.u_u,
            angle2: ROAD_CHI2 * errors.phi_phi,
            curvature2: ROAD_CHI2 * errors.k_k,
            first_bearing,
            bearings,
            dips,
            stretches: sides * dips * bearings,
        }
    }

    #[inline(always)]
    pub fn stretch(&self, cuts: MergeCuts, number: u32) -> Stretch {
        let line = number / self.bearings;
        let through = line >= self.dips;
        // Ends that meet have opposite dips, unless the cathode mirrors one of them.
        let own_bin = dip_bin(self.sine - self.dip) + if through { line - self.dips } else { line };
        let bin = if through { own_bin } else { DIP_BINS - 1 - own_bin };
        let length = if through { min(self.length, CATHODE_GAP * cuts.max_gap) } else { self.length };
        let rise = self.helix.tan_lambda * length;
        let margin =
            self.slope * length + self.helix.tan_lambda.abs() * cuts.max_overlap + cuts.cathode_tolerance;
        let next_bearing = (self.first_bearing + number % self.bearings) % BEARING_BINS;
        let bearing = if self.first_bearing == ANY_BEARING { ANY_BEARING } else { next_bearing };
        Stretch {
            group: group_of(self.volume ^ u32::from(through), bin, bearing),
            lowest: self.helix.z + min(rise, 0.0) - margin,
            highest: self.helix.z + if through { rise.abs() } else { max(rise, 0.0) } + margin,
            through,
            length,
        }
    }

    /// Whether another end lies on the road's circle and faces back along it.
    #[inline(always)]
    pub fn passes(&self, other: &Helix) -> bool {
        let distance2 = square(other.x - self.helix.x) + square(other.y - self.helix.y);
        let (cos, sin) = self.helix.flow_at(other.x, other.y);
        let bent2 = self.curvature2 * distance2;
        let turned2 = self.offset2.mul_add(square(self.helix.curvature), self.angle2 + bent2);
        (square(other.curvature + self.helix.curvature) <= self.curvature2)
            & (square(cos + other.cos) + square(sin + other.sin) < turned2)
            && square(self.helix.distance_to(other.x, other.y))
                < distance2.mul_add(0.25 * bent2 + self.angle2, self.offset2)
    }

    /// Whether another end has about the right slope, as it is or `through` the cathode.
    #[inline(always)]
    pub fn dips_like(&self, other: &Helix, through: bool) -> bool {
        let slope = if through { other.tan_lambda } else { -other.tan_lambda };
        (slope - self.helix.tan_lambda).abs() <= self.slope
    }

    /// Whether another end, `path` along the road, is at about the right z.
    #[inline(always)]
    pub fn rises_to(&self, cuts: MergeCuts, other: &Helix, path: f32) -> bool {
        let rise = self.helix.tan_lambda * path;
        let slack = self.slope * path.abs()
            + PATH_SLACK * rise.abs()
            + self.helix.tan_lambda.abs() * cuts.max_overlap;
        (other.z - self.helix.z - rise).abs() < slack + cuts.cathode_tolerance
    }

    /// Ends that a stretch with `count` of them holds by chance, for a unit of each of the five parameters.
    #[inline(always)]
    pub fn crowd(&self, cuts: MergeCuts, stretch: Stretch, count: u32) -> f32 {
        let cosine2 = 1.0 - square(self.sine);
        let bearings = if self.first_bearing == ANY_BEARING { 1 } else { BEARING_BINS };
        let per_direction = (DIP_BINS * bearings) as f32 / (2.0 * TAU) * cosine2 * cosine2.sqrt();
        let bends = if self.curvature2 == 0.0 {
            1.0
        } else {
            2.0 * max(self.helix.curvature.abs(), cuts.looper_curvature)
        };
        // The end under test is no evidence of a crowd.
        (count as f32 - 0.9) / (stretch.highest - stretch.lowest)
            * per_direction
            * stretch.length
            * cuts.per_area
            / bends
    }
}
