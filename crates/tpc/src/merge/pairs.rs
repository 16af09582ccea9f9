//! Lists the pairs of ends that are worth a full test. Roads differ a hundredfold in size, so each is
//! cut into stretches, and those into slices of 32 ends, of which a thread takes one.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::min;
use driftline_kernel::{In, Out, Scatter, kernel};
use driftline_track::Hypothesis;

use super::ends::{End, doubted_end, ends_between, neighbours};
use super::gap::{HALF_TURN, MergeCuts, Wall};
use super::road::{Road, Stretch};
use crate::fit::filter::Fit;
use crate::fit::runs::Run;
use crate::tally::kinds::CROWDED_ENDS;
use driftline_kernel::segment_of;

/// Ends in a slice: one for each bit of a word.
pub const SLICE: u32 = 32;
/// Ends of a stretch that are looked at, which bounds the work on a pile of equal tracks.
const MAX_ENDS: u32 = 1 << 14;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Pair {
    pub from: u32,
    pub to: u32,
    /// 1 if they are on opposite sides of the cathode.
    pub through: u32,
    /// See [`Road::crowd`].
    pub crowd: f32,
}

/// One thread an end. One whose fit failed has no stretches.
#[kernel]
pub fn lay_roads(
    end: u32,
    cuts: MergeCuts,
    particle: Hypothesis,
    walls: In<Wall>,
    pieces: In<Run>,
    fits: In<Fit>,
    ends: In<End>,
    starts: In<u32>,
    road: &mut Road,
    stretches: &mut u32,
) {
    *road = Road::zeroed();
    if fits.at(end >> 1).hits > 0 {
        let from = doubted_end(fits, end, cuts.error_scale);
        let volume = pieces.at(end >> 1).volume;
        let near = neighbours(ends, starts, volume, &from.helix);
        *road = Road::new(cuts, walls, &from, volume, near, particle.response(&from.helix));
    }
    *stretches = road.stretches;
}

/// One stretch of one end's road, and the ends in it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Lookup {
    own: u32,
    stretch: u32,
    first: u32,
    count: u32,
}

/// One thread a stretch.
#[kernel]
pub fn look_up_stretches(
    item: u32,
    cuts: MergeCuts,
    roads: In<Road>,
    road_starts: In<u32>,
    ends: In<End>,
    starts: In<u32>,
    lookup: &mut Lookup,
    slices: &mut u32,
    tallies: Scatter<u32>,
) {
    let (own, number) = segment_of(road_starts, item);
    let stretch = roads.at(own).stretch(cuts, number);
    let (first, count) = ends_between(ends, starts, stretch.group, stretch.lowest, stretch.highest);
    if count > MAX_ENDS {
        tallies.add(CROWDED_ENDS, 1);
    }
    *lookup = Lookup { own, stretch: number, first, count: count.min(MAX_ENDS) };
    *slices = lookup.count.div_ceil(SLICE);
}

/// Whether an end on a road is at a place along it where the track could go on.
#[inline(always)]
fn continues(cuts: MergeCuts, triggered: bool, own: u32, road: &Road, stretch: Stretch, end: End) -> bool {
    let (helix, other) = (road.helix, end.helix);
    let path = cuts.path(&helix, &other);
    let level = if stretch.through {
        cuts.cathode(&helix, &other, path, triggered) < min(helix.z, other.z) + cuts.cathode_tolerance
    } else {
        road.rises_to(cuts, &other, path)
    };
    let turns = (end.number ^ own) & 1 == 0 || path * helix.curvature.abs() > HALF_TURN;
    let within = path <= stretch.length && path >= -cuts.max_overlap;
    level && within && end.number >> 1 != own >> 1 && (cuts.loopers == 1 || !turns)
}

/// One thread a slice: sets a bit for each end that makes a pair.
#[kernel]
pub fn sift_slices(
    item: u32,
    cuts: MergeCuts,
    triggered: u32,
    roads: In<Road>,
    lookups: In<Lookup>,
    slice_starts: In<u32>,
    ends: In<End>,
    chosen: &mut u32,
    count: &mut u32,
) {
    let (index, slice) = segment_of(slice_starts, item);
    let lookup = lookups.at(index);
    let (road, first) = (roads.at(lookup.own), lookup.first + slice * SLICE);
    let (stretch, mut left) = (road.stretch(cuts, lookup.stretch), 0_u32);
    for bit in 0..(lookup.count - slice * SLICE).min(SLICE) {
        let other = ends.at(first + bit).helix;
        left |= u32::from(road.dips_like(&other, stretch.through) & road.passes(&other)) << bit;
    }
    *chosen = 0;
    while left != 0 {
        let bit = left.trailing_zeros();
        left &= left - 1;
        *chosen |=
            u32::from(continues(cuts, triggered == 1, lookup.own, &road, stretch, ends.at(first + bit)))
                << bit;
    }
    *count = (*chosen).count_ones();
}

/// One thread a slice.
#[kernel]
pub fn list_pairs(
    item: u32,
    cuts: MergeCuts,
    roads: In<Road>,
    lookups: In<Lookup>,
    slice_starts: In<u32>,
    ends: In<End>,
    chosen: In<u32>,
    mut pairs: Out<Pair>,
) {
    if pairs.is_empty() {
        return;
    }
    let (index, slice) = segment_of(slice_starts, item);
    let lookup = lookups.at(index);
    let road = roads.at(lookup.own);
    let stretch = road.stretch(cuts, lookup.stretch);
    let (through, crowd) = (u32::from(stretch.through), road.crowd(cuts, stretch, lookup.count));
    let mut left = chosen.at(item);
    for place in 0..pairs.len() {
        let to = ends.at(lookup.first + slice * SLICE + left.trailing_zeros()).number;
        left &= left - 1;
        pairs.set(place, Pair { from: lookup.own, to, through, crowd });
    }
}
