//! Applies the pads' gains and masks to binned digits. It is a pass of its own, so that a frame with no
//! such table pays nothing.

use driftline_calibration::PadGain;
use driftline_kernel::{Block, In, Scatter, kernel};

use super::tiles::{CORE_BUCKETS, Columns, Tiling, pad_of_entry};
use crate::tally::kinds::{MASKED_DIGITS, stripe_of};

/// Where the pads of one of a section's lines start.
#[inline(always)]
fn first_gain(columns: Columns, tiling: Tiling, gains: In<PadGain>, line: u32) -> u32 {
    (tiling.first_line + line) % (gains.len() / columns.pads) * columns.pads
}

/// One thread a pad of the section: one that is masked need not be found noisy.
#[kernel]
pub fn forget_masked_pads(index: u32, columns: Columns, tiling: Tiling, gains: In<PadGain>, count: &mut u32) {
    if gains.at(first_gain(columns, tiling, gains, index / columns.pads) + index % columns.pads).is_masked() {
        *count = 0;
    }
}

/// One block a tile that holds digits: scales those of its own buckets.
#[kernel(block = 64)]
pub fn equalise_digits(
    block: Block,
    columns: Columns,
    tiling: Tiling,
    gains: In<PadGain>,
    tiles: In<u32>,
    offsets: In<u32>,
    entries: Scatter<u32>,
    tallies: Scatter<u32>,
) {
    let tile = tiles.at(block.index());
    let (strip, first) = (tile / tiling.slabs, offsets.at(tile * CORE_BUCKETS));
    let line = first_gain(columns, tiling, gains, strip / columns.count);
    let first_pad = line + strip % columns.count * columns.core();
    block.phase(offsets.at((tile + 1) * CORE_BUCKETS) - first, |digit| {
        let entry = entries.get(first + digit);
        let (pad_in_tile, charge) = (pad_of_entry(entry), entry & 0xffff);
        let gain = gains.at(first_pad + pad_in_tile - columns.margin());
        let scaled = ((charge as f32).mul_add(gain.digit_factor, 0.5) as u32).min(0xffff);
        entries.set(first + digit, entry - charge + scaled);
        // A digit in the margin is also in the next tile.
        if gain.is_masked() && pad_in_tile.wrapping_sub(columns.margin()) < columns.core() {
            tallies.add(stripe_of(block.index()) + MASKED_DIGITS, 1);
        }
    });
}
