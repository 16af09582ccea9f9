//! Goes back to the input's digits, which the tiles no longer know, and enters each in its clusters' lists.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Scatter, kernel};

use super::trace::{Footprint, PATCH_CELLS};
use crate::clusters::order::bucket_at;
use crate::clusters::tiles::{CORE_BINS, Tiling};
use crate::digits::format::DigitFormat;

/// A digit's part in a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct DigitShare {
    /// The cluster's place among those found.
    pub cluster: u32,
    /// The share of the digit's charge that it took.
    pub share: f32,
    name_low: u32,
    name_high: u16,
    /// The digit's whole charge after its pad's gain; see [`crate::ChargeScale`].
    pub charge: u16,
}

impl DigitShare {
    /// With [`crate::DigitNames::Rows`].
    #[inline]
    pub fn row(&self) -> u64 {
        (u64::from(self.name_high) << 32) | u64::from(self.name_low)
    }

    /// With [`crate::DigitNames::Cells`].
    #[inline]
    pub fn pad_and_time(&self) -> (u16, u32) {
        (self.name_high, self.name_low)
    }
}

/// How a chunk's digits and a section's clusters are numbered in the frame.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ShareNumbers {
    pub first_row: u64,
    pub first_cluster: u32,
    /// 1 if digits are named by pad and time.
    pub by_cell: u16,
    /// Time bins from a digit to its cluster's centroid, at most.
    pub reach: u16,
}

/// One thread a digit. A cluster's list starts at its place in `starts`, and is in the order of its cells.
#[kernel]
pub fn gather_shares(
    index: u32,
    format: DigitFormat,
    tiling: Tiling,
    numbers: ShareNumbers,
    low: In<u32>,
    middle: In<u16>,
    top: In<u16>,
    buckets: In<u32>,
    footprints: In<Footprint>,
    owners: In<u32>,
    shares: In<f32>,
    charges: In<u16>,
    starts: In<u32>,
    lists: Scatter<DigitShare>,
) {
    let digit = format.load(low, middle, top, index);
    if (digit.line.wrapping_sub(tiling.first_line) >= tiling.lines) | (digit.charge == 0) {
        return;
    }
    let cell_name = (u64::from(digit.pad) << 32) | u64::from(digit.time);
    let name = if numbers.by_cell == 1 { cell_name } else { numbers.first_row + u64::from(index) };
    let (bin, reach) = (digit.time - tiling.first_time, u32::from(numbers.reach));
    let first = bucket_at(tiling, digit.line, bin.saturating_sub(reach));
    let last = bucket_at(tiling, digit.line, (bin + reach).min(tiling.slabs * CORE_BINS - 1));
    for place in buckets.at(first)..buckets.at(last + 1) {
        let Footprint { peak_pad, peak_time, cells, .. } = footprints.at(place);
        let column = (u32::from(digit.pad) + 2).wrapping_sub(peak_pad);
        let line = (digit.time + 2).wrapping_sub(peak_time);
        if column < 5 && line < 5 && (cells >> (5 * line + column)) & 1 == 1 {
            let (number, owner) = (5 * line + column, owners.at(place));
            let share = DigitShare {
                cluster: numbers.first_cluster.wrapping_add(owner),
                share: shares.at(place * PATCH_CELLS + number),
                name_low: name as u32,
                name_high: (name >> 32) as u16,
                charge: charges.at(place * PATCH_CELLS + number),
            };
            lists.set(starts.at(owner) + (cells & ((1 << number) - 1)).count_ones(), share);
        }
    }
}
