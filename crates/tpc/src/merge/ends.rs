//! Indexes the ends of pieces by what changes little along a track: volume, dip angle, bearing and z.
//!
//! End `2 p` is the inner one of piece `p` and `2 p + 1` the outer one. An end faces away from its piece.

use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{atan2, rising_bits};
use driftline_kernel::{Bisection, In, kernel};
use driftline_track::{Helix, State};

use crate::fit::filter::Fit;
use crate::fit::runs::Run;

pub const DIP_BINS: u32 = 32;
pub const BEARING_BINS: u32 = 32;
/// Each end is listed twice: under its bearing, and under this one, for searches that cannot tell theirs.
pub const ANY_BEARING: u32 = BEARING_BINS;
/// How far in z another end counts as a neighbour, in cm.
const NEIGHBOURHOOD: f32 = 50.0;
pub const GROUPS_PER_VOLUME: u32 = DIP_BINS * (BEARING_BINS + 1);

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct End {
    pub helix: Helix,
    pub number: u32,
}

#[inline(always)]
pub fn end_state(fits: In<Fit>, end: u32) -> State {
    if end & 1 == 0 { fits.at(end >> 1).start.reversed() } else { fits.at(end >> 1).end }
}

#[inline(always)]
pub fn dip_sine(tan_lambda: f32) -> f32 {
    tan_lambda / tan_lambda.mul_add(tan_lambda, 1.0).sqrt()
}

#[inline(always)]
pub fn dip_bin(sine: f32) -> u32 {
    (((sine + 1.0) * (0.5 * DIP_BINS as f32)) as u32).min(DIP_BINS - 1)
}

/// A vector along the direction where the track passes the z axis, in bins of azimuth, and its length:
/// the distance from the axis to the track's centre, in bending radii.
#[inline(always)]
pub fn bearing(helix: &Helix) -> (f32, f32) {
    let (x, y) = helix.flow_at(0.0, 0.0);
    (atan2(y, x) * (BEARING_BINS as f32 / TAU), x.mul_add(x, y * y).sqrt())
}

#[inline(always)]
pub fn group_of(volume: u32, dip_bin: u32, bearing_bin: u32) -> u32 {
    (volume * DIP_BINS + dip_bin) * (BEARING_BINS + 1) + bearing_bin
}

#[inline(always)]
pub fn doubted_end(fits: In<Fit>, end: u32, scale: f32) -> State {
    let state = end_state(fits, end);
    State { covariance: state.covariance.plus(scale - 1.0, &state.covariance), ..state }
}

/// One thread a listing, two to an end: its two sort keys. Failed pieces form a last group, which no one searches.
#[kernel]
pub fn key_ends(
    listing: u32,
    volumes: u32,
    pieces: In<Run>,
    fits: In<Fit>,
    group: &mut u32,
    height: &mut u32,
) {
    let end = listing >> 1;
    *group = volumes * GROUPS_PER_VOLUME;
    *height = 0;
    if fits.at(end >> 1).hits > 0 {
        let helix = end_state(fits, end).helix;
        let dip = dip_bin(dip_sine(helix.tan_lambda));
        let own = bearing(&helix).0.floor() as i32 as u32 % BEARING_BINS;
        *group = group_of(pieces.at(end >> 1).volume, dip, if listing & 1 == 0 { own } else { ANY_BEARING });
        *height = rising_bits(helix.z);
    }
}

/// One thread a place in the order.
#[kernel]
pub fn gather_ends(index: u32, order: In<u32>, fits: In<Fit>, end: &mut End) {
    let number = order.at(index) >> 1;
    *end = End { helix: end_state(fits, number).helix, number };
}

/// One thread a group, and one more: finds its first end.
#[kernel]
pub fn find_group_starts(group: u32, order: In<u32>, groups: In<u32>, start: &mut u32) {
    let mut search = Bisection::new(0, order.len());
    while search.is_open() {
        search.narrow(groups.at(order.at(search.middle())) < group);
    }
    *start = search.place();
}

/// The first of a group's ends that is not below `z`.
#[inline(always)]
fn first_end_from(ends: In<End>, first: u32, end: u32, z: f32) -> u32 {
    let mut search = Bisection::new(first, end);
    while search.is_open() {
        search.narrow(ends.at(search.middle()).helix.z < z);
    }
    search.place()
}

/// The first of a group's ends from `lowest` to below `highest` in z, and their number.
#[inline(always)]
pub fn ends_between(ends: In<End>, starts: In<u32>, group: u32, lowest: f32, highest: f32) -> (u32, u32) {
    let last = first_end_from(ends, starts.at(group), starts.at(group + 1), highest);
    let first = first_end_from(ends, starts.at(group), last, lowest);
    (first, last - first)
}

/// The ends near one in z, whose dip could continue it.
#[inline(always)]
pub fn neighbours(ends: In<End>, starts: In<u32>, volume: u32, helix: &Helix) -> u32 {
    let group = group_of(volume, dip_bin(-dip_sine(helix.tan_lambda)), ANY_BEARING);
    ends_between(ends, starts, group, helix.z - NEIGHBOURHOOD, helix.z + NEIGHBOURHOOD).1
}
