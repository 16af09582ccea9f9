//! The peak of each cluster, kept for the passes that go back to the tiles.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{Local, Scatter};

use super::image::{IMAGE_WORDS, charge_at, shifted_cell};
use super::tile::Tile;

/// The highest digit of a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Summit {
    /// See [`crate::Lines`].
    pub line: u32,
    /// In bins.
    pub time: u32,
    /// From 0 within the row.
    pub pad: u16,
    /// See [`crate::ChargeScale`].
    pub(crate) height: u16,
    /// 1 if one of its eight neighbours has charge on another pad.
    pub(crate) spreads_in_pad: u16,
    /// The same in time.
    pub(crate) spreads_in_time: u16,
}

/// Notes the peak of the cluster at `place`, unless `summits` is empty as nobody asks.
#[inline(always)]
pub fn note_summit(
    summits: Scatter<Summit>,
    place: u32,
    tile: Tile,
    image: &Local<u32, IMAGE_WORDS>,
    cell: u32,
) {
    if summits.is_empty() {
        return;
    }
    let (mut other_pads, mut other_times) = (0, 0);
    for step in -1..2_i32 {
        other_pads |=
            charge_at(image, shifted_cell(cell, -1, step)) | charge_at(image, shifted_cell(cell, 1, step));
        other_times |=
            charge_at(image, shifted_cell(cell, step, -1)) | charge_at(image, shifted_cell(cell, step, 1));
    }
    let (pad, time) = tile.pad_and_time(cell);
    let summit = Summit {
        line: tile.line,
        time,
        pad: pad as u16,
        height: charge_at(image, cell) as u16,
        spreads_in_pad: u16::from(other_pads != 0),
        spreads_in_time: u16::from(other_times != 0),
    };
    summits.set(place, summit);
}
