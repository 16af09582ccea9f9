//! Bins digits into tiles: pieces of one line's image that fit in block memory.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Scatter, kernel};

use crate::Digit;
use crate::digits::format::DigitFormat;
use crate::tally::kinds::{NOISY_DIGITS, NOISY_PADS};

/// How far a digit can act on a cluster: it decides a peak (1), which can absorb another (3), which
/// shares a cell (2) of the cluster (2).
pub const HALO: u32 = 8;
/// Time bins whose clusters a tile owns.
pub const CORE_BINS: u32 = 64;
pub const TILE_BINS: u32 = CORE_BINS + 2 * HALO;
pub const TILE_PADS: u32 = 144;
/// Empty pads beside a row that fits in one tile, which spare its readers a bounds check.
pub const BORDER: u32 = 2;

/// The tiles of a range of lines, numbered by line, then column of pads, then slab of time.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Tiling {
    pub first_line: u32,
    pub lines: u32,
    pub columns: u32,
    pub slabs: u32,
    pub first_time: u32,
    /// Pads in the longest row.
    pub pads: u32,
}

/// The first and last column and slab whose tiles hold a digit.
#[derive(Clone, Copy)]
struct TileSpan {
    first_column: u32,
    last_column: u32,
    first_slab: u32,
    last_slab: u32,
}

impl Tiling {
    /// Pads in a tile before its core.
    #[inline(always)]
    pub fn pad_margin(&self) -> u32 {
        if self.columns == 1 { BORDER } else { HALO }
    }

    #[inline(always)]
    pub fn core_pads(&self) -> u32 {
        TILE_PADS - 2 * self.pad_margin()
    }

    #[inline(always)]
    fn holds(&self, digit: Digit) -> bool {
        digit.line.wrapping_sub(self.first_line) < self.lines && digit.charge > 0
    }

    #[inline(always)]
    fn channel(&self, digit: Digit) -> u32 {
        (digit.line - self.first_line) * self.pads + u32::from(digit.pad)
    }

    #[inline(always)]
    fn tile(&self, digit: Digit, column: u32, slab: u32) -> u32 {
        ((digit.line - self.first_line) * self.columns + column) * self.slabs + slab
    }

    #[inline(always)]
    fn span(&self, digit: Digit) -> TileSpan {
        let (pad, time) = (u32::from(digit.pad), digit.time - self.first_time);
        TileSpan {
            first_column: (pad.saturating_sub(HALO) / (TILE_PADS - 2 * HALO)).min(self.columns - 1),
            last_column: ((pad + HALO) / (TILE_PADS - 2 * HALO)).min(self.columns - 1),
            first_slab: time.saturating_sub(HALO) / CORE_BINS,
            last_slab: ((time + HALO) / CORE_BINS).min(self.slabs - 1),
        }
    }
}

/// One thread a digit: counts the digits of each tile and of each pad.
#[kernel]
pub fn count_digits(
    index: u32,
    format: DigitFormat,
    tiling: Tiling,
    low: In<u32>,
    middle: In<u16>,
    top: In<u16>,
    tile_counts: Scatter<u32>,
    pad_counts: Scatter<u32>,
) {
    let digit = format.load(low, middle, top, index);
    if !tiling.holds(digit) {
        return;
    }
    pad_counts.add(tiling.channel(digit), 1);
    let span = tiling.span(digit);
    for column in span.first_column..span.last_column + 1 {
        for slab in span.first_slab..span.last_slab + 1 {
            tile_counts.add(tiling.tile(digit, column, slab), 1);
        }
    }
}

/// One thread a pad: reports it if it is noisy.
#[kernel]
pub fn tally_noisy_pads(index: u32, max_digits: u32, pad_counts: In<u32>, tallies: Scatter<u32>) {
    let digits = pad_counts.at(index);
    if digits > max_digits {
        tallies.add(NOISY_PADS, 1);
        tallies.add(NOISY_DIGITS, digits);
    }
}

/// One thread a digit: appends it to its tiles as a cell number above a charge, which is 0 on a noisy
/// pad. The order within a tile is free, since the tile is read as an image.
#[kernel]
pub fn place_digits(
    index: u32,
    format: DigitFormat,
    tiling: Tiling,
    max_digits: u32,
    low: In<u32>,
    middle: In<u16>,
    top: In<u16>,
    pad_counts: In<u32>,
    cursors: Scatter<u32>,
    entries: Scatter<u32>,
) {
    let digit = format.load(low, middle, top, index);
    if !tiling.holds(digit) {
        return;
    }
    let charge = if pad_counts.at(tiling.channel(digit)) > max_digits { 0 } else { u32::from(digit.charge) };
    let span = tiling.span(digit);
    for column in span.first_column..span.last_column + 1 {
        for slab in span.first_slab..span.last_slab + 1 {
            let pad = u32::from(digit.pad) + tiling.pad_margin() - column * tiling.core_pads();
            let time = digit.time - tiling.first_time + HALO - slab * CORE_BINS;
            let place = cursors.fetch_add(tiling.tile(digit, column, slab), 1);
            entries.set(place, ((time * TILE_PADS + pad) << 16) | charge);
        }
    }
}
