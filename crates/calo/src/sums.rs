//! Sums over a cluster's cells, in an order that depends only on their number.
//!
//! Each of a few *lanes* sums every so-manieth cell, and then the lanes are added in turn.

use std::f32::consts::{PI, TAU};

use driftline_kernel::Local;

/// The most lanes.
pub const LANES: u32 = 64;
/// More lanes would cost a CPU more to add up than they save a GPU.
const CELLS_PER_LANE: u32 = 16;

#[inline(always)]
pub fn lanes_for(cells: u32) -> u32 {
    cells.div_ceil(CELLS_PER_LANE).min(LANES)
}

#[inline(always)]
pub fn put_sums<const N: usize, const WORDS: usize>(
    partial: &mut Local<f32, WORDS>,
    lane: u32,
    sums: [f32; N],
) {
    for sum in 0..N {
        partial.set(lane * N as u32 + sum as u32, sums[sum]);
    }
}

/// Adds the lanes' sums to `totals`.
#[inline(always)]
pub fn total_sums<const N: usize, const WORDS: usize>(
    partial: &Local<f32, WORDS>,
    lanes: u32,
    mut totals: [f32; N],
) -> [f32; N] {
    for lane in 0..lanes {
        for sum in 0..N {
            totals[sum] += partial.get(lane * N as u32 + sum as u32);
        }
    }
    totals
}

/// Those from `first` on.
#[inline(always)]
#[allow(clippy::manual_memcpy, reason = "kernels have no slices")]
pub fn some_of<const ALL: usize, const N: usize>(sums: [f32; ALL], first: usize) -> [f32; N] {
    let mut some = [0.0f32; N];
    for sum in 0..N {
        some[sum] = sums[first + sum];
    }
    some
}

/// 0 if there is nothing to divide by.
#[inline(always)]
pub fn ratio(sum: f32, weight: f32) -> f32 {
    if weight > 0.0 { sum / weight } else { 0.0 }
}

/// An angle within ±3π, brought within ±π.
#[inline(always)]
pub fn wrapped(angle: f32) -> f32 {
    if angle.abs() > PI { angle - TAU.copysign(angle) } else { angle }
}
