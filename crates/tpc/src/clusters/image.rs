//! A tile in block memory: its charges, two to a word, and maps of one bit a cell.

use driftline_kernel::Local;

use super::tiles::{TILE_BINS, TILE_PADS};

const TILE_CELLS: usize = (TILE_BINS * TILE_PADS) as usize;
pub const IMAGE_WORDS: usize = TILE_CELLS / 2;
/// One spare word lets a run of bits be read as two words anywhere.
pub const MAP_WORDS: usize = TILE_CELLS / 32 + 1;
/// No two peaks touch.
pub const MAX_PEAKS: usize = TILE_CELLS / 4;

#[inline(always)]
pub fn shifted_cell(cell: u32, pads: i32, bins: i32) -> u32 {
    (cell as i32 + pads + bins * TILE_PADS as i32) as u32
}

/// Whether a cell is at least so many pads and bins from the tile's sides.
#[inline(always)]
pub fn is_inside(cell: u32, pads: u32, bins: u32) -> bool {
    ((cell % TILE_PADS).wrapping_sub(pads) < TILE_PADS - 2 * pads)
        & (cell.wrapping_sub(bins * TILE_PADS) < (TILE_BINS - 2 * bins) * TILE_PADS)
}

#[inline(always)]
pub fn charge_at(image: &Local<u32, IMAGE_WORDS>, cell: u32) -> u32 {
    (image.get(cell >> 1) >> ((cell & 1) << 4)) & 0xffff
}

/// The charges of `cell` and the next, given the word that holds `cell` and the one after it.
#[inline(always)]
pub fn two_charges(low: u32, high: u32, cell: u32) -> (u16, u16) {
    let word = if cell & 1 == 0 { low } else { (low >> 16) | (high << 16) };
    (word as u16, (word >> 16) as u16)
}

/// Whether the cell was empty.
#[inline(always)]
pub fn deposit(image: &mut Local<u32, IMAGE_WORDS>, cell: u32, charge: u32) -> bool {
    let shift = (cell & 1) << 4;
    (image.fetch_or(cell >> 1, charge << shift) >> shift) & 0xffff == 0
}

#[inline(always)]
pub fn mark_cell(map: &mut Local<u32, MAP_WORDS>, cell: u32) {
    map.fetch_or(cell >> 5, 1 << (cell & 31));
}

#[inline(always)]
pub fn is_marked(map: &Local<u32, MAP_WORDS>, cell: u32) -> bool {
    (map.get(cell >> 5) >> (cell & 31)) & 1 != 0
}

/// The marks from `reach` pads before a cell to `reach` pads after it, the first in bit 0.
#[inline(always)]
pub fn marks_around(map: &Local<u32, MAP_WORDS>, cell: u32, reach: u32) -> u32 {
    let first = cell - reach;
    let words = u64::from(map.get(first >> 5)) | (u64::from(map.get((first >> 5) + 1)) << 32);
    (words >> (first & 31)) as u32 & ((2 << (2 * reach)) - 1)
}
