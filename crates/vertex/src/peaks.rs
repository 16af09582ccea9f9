//! Seeds sites where rays that no site explains crowd together in z and time.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::square;
use driftline_kernel::{Bisection, In, Scatter, kernel};
use driftline_runtime::primitives::compact;
use driftline_runtime::{Buffer, Result, Stream};

use crate::rays::{Ray, Rules};
use crate::sites::NEW_SITE;
use crate::tallies::THINNED_PEAKS;
use crate::when::When;

/// A ray is compared with those within this many of its errors: all that agree with it and are as precise.
const WINDOW_SIGMAS: f32 = 5.0;
/// Two rays agree below this χ².
const PAIR_CHI2: f32 = 12.0;
/// A ray that agrees this well with a denser one is no peak.
const SHADOW_CHI2: f32 = 9.0;
/// Of more neighbours, an even sample is taken.
const MAX_NEIGHBOURS: u32 = 128;

/// What the search needs of a free ray.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(16))]
struct Spot {
    z: f32,
    variance: f32,
    group: u32,
    ray: u32,
    when: When,
}

/// The neighbours that a spot is compared with, and their density at it.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(16))]
struct Crowd {
    first: u32,
    end: u32,
    stride: u32,
    density: f32,
}

impl Spot {
    /// The χ² between two spots, and the inverse variance of their distance in z.
    #[inline(always)]
    fn compare(&self, other: &Spot) -> (f32, f32) {
        let weight = 1.0 / (self.variance + other.variance);
        let in_time = if self.when.meets(&other.when) { self.when.chi2(&other.when, 0.0) } else { PAIR_CHI2 };
        (square(self.z - other.z).mul_add(weight, in_time), weight)
    }
}

/// How many spots come before `z` in `group`.
#[inline(always)]
fn spots_before(spots: In<Spot>, first: u32, end: u32, group: u32, z: f32) -> u32 {
    let mut search = Bisection::new(first, end);
    while search.is_open() {
        let spot = spots.at(search.middle());
        search.narrow(spot.group < group || (spot.group == group && spot.z < z));
    }
    search.place()
}

/// One item a free ray.
#[kernel]
fn gather_spots(at: u32, rules: Rules, free: In<u32>, rays: In<Ray>, spot: &mut Spot) {
    let ray = rays.at(free.at(at));
    let variance = ray.z_variance(&rules);
    *spot = Spot { z: ray.helix.z, variance, group: ray.group, ray: free.at(at), when: ray.when };
}

/// One item a spot. Samples are every 2ⁿth spot of the group, so that neighbours see the same one and the
/// density stays smooth. A spot outside its own sample is no candidate.
#[kernel]
fn weigh_crowds(at: u32, spots: In<Spot>, crowd: &mut Crowd) {
    let spot = spots.at(at);
    let reach = WINDOW_SIGMAS * spot.variance.sqrt();
    let start = spots_before(spots, 0, at, spot.group, -f32::MAX);
    let low = spots_before(spots, start, at, spot.group, spot.z - reach);
    let end = spots_before(spots, at + 1, spots.len(), spot.group, spot.z + reach);
    let stride = 1_u32 << (32 - ((end - low - 1) / MAX_NEIGHBOURS).leading_zeros());
    let first = start + (low - start).next_multiple_of(stride);
    let (mut density, mut other) = (0.0, first);
    while other < end && (at - start) & (stride - 1) == 0 {
        let (chi2, weight) = spot.compare(&spots.at(other));
        if chi2 < PAIR_CHI2 && other != at {
            density += weight.sqrt() * square(square(1.0 - chi2 * (1.0 / PAIR_CHI2)));
        }
        other += stride;
    }
    *crowd = Crowd { first, end, stride, density: density * stride as f32 };
}

/// One item a spot.
#[kernel]
fn mark_peaks(at: u32, spots: In<Spot>, crowds: In<Crowd>, marks: Scatter<u32>, counters: Scatter<u32>) {
    let (spot, crowd) = (spots.at(at), crowds.at(at));
    if crowd.density == 0.0 {
        return;
    }
    let mut other = crowd.first;
    while other < crowd.end {
        let density = crowds.at(other).density;
        let is_denser = density > crowd.density || (density == crowd.density && other < at);
        if is_denser && spot.compare(&spots.at(other)).0 < SHADOW_CHI2 {
            return;
        }
        other += crowd.stride;
    }
    marks.set(spot.ray, NEW_SITE);
    if crowd.stride > 1 {
        counters.add(THINNED_PEAKS, 1);
    }
}

/// Marks the peaks among the rays flagged as `free`.
pub fn seed(
    stream: &Stream,
    rules: Rules,
    rays: &Buffer<Ray>,
    free: &Buffer<u32>,
    marks: &mut Buffer<u32>,
    counters: &mut Buffer<u32>,
) -> Result<()> {
    let free = compact(stream, free)?;
    let count = free.len();
    let (mut spots, mut crowds) = (stream.buffer(count)?, stream.buffer(count)?);
    gather_spots::launch(stream, count, rules, &free, rays, &mut spots)?;
    weigh_crowds::launch(stream, count, &spots, &mut crowds)?;
    mark_peaks::launch(stream, count, &spots, &crowds, marks, counters)
}
