//! Which cells are peaks, and which of those become clusters.

use driftline_kernel::Local;

use super::find::ClusterCuts;
use super::image::{IMAGE_WORDS, MAP_WORDS, charge_at, is_inside, marks_around, shifted_cell, two_charges};
use super::tiles::TILE_PADS;

/// What becomes of a peak.
pub const TOO_FAINT: u32 = 0;
pub const ABSORBED: u32 = 1;
pub const SURVIVES: u32 = 2;

/// The words of the image that hold a cell's eight neighbours.
#[inline(always)]
pub fn words_beside(image: &Local<u32, IMAGE_WORDS>, cell: u32) -> [[u32; 2]; 3] {
    let mut words = [[0; 2]; 3];
    for line in 0..3 {
        let first = (shifted_cell(cell, -1, -1) >> 1) + line as u32 * (TILE_PADS / 2);
        words[line] = [image.get(first), image.get(first + 1)];
    }
    words
}

/// Whether a cell tops the neighbours in those words. Of equal ones the last wins.
#[inline(always)]
pub fn is_peak(words: [[u32; 2]; 3], cell: u32, charge: u32) -> bool {
    let (mut lines, first_cell) = ([[0; 3]; 3], cell.wrapping_sub(1));
    for line in 0..3 {
        let [a, b] = words[line];
        let (first, last) = (two_charges(a, b, first_cell), two_charges(b, 0, first_cell));
        lines[line] = [u32::from(first.0), u32::from(first.1), u32::from(last.0)];
    }
    let [before, beside, after] = lines;
    let earlier = before[0].max(before[1]).max(before[2]).max(beside[0]);
    let later = after[0].max(after[1]).max(after[2]).max(beside[2]);
    charge >= earlier.max(later + 1)
}

/// Whether a higher peak lies within two pads and three bins with no valley between.
#[inline(always)]
fn is_absorbed(
    image: &Local<u32, IMAGE_WORDS>,
    peaks: &Local<u32, MAP_WORDS>,
    cuts: ClusterCuts,
    cell: u32,
) -> bool {
    let mut rivals = 0_u64;
    for line in 0..7_u32 {
        let own = if line == 3 { 4 } else { 0 };
        rivals |=
            u64::from(marks_around(peaks, shifted_cell(cell, 0, line as i32 - 3), 2) & !own) << (8 * line);
    }
    let charge = charge_at(image, cell);
    while rivals != 0 {
        let bit = rivals.trailing_zeros() as i32;
        rivals &= rivals - 1;
        let (pads, bins) = ((bit & 7) - 2, (bit >> 3) - 3);
        let rival = shifted_cell(cell, pads, bins);
        let near = charge_at(image, shifted_cell(cell, pads.signum(), bins.signum()));
        let far = charge_at(image, shifted_cell(cell, pads.signum(), bins - bins.signum()));
        let floor = if bins.abs() == 3 { near.min(far) } else { near };
        let depth = (charge - floor) as f32;
        let valley =
            floor == 0 || (depth > cuts.valley_depth && depth > cuts.valley_fraction * charge as f32);
        if !valley && charge_at(image, rival) + u32::from(rival > cell) > charge {
            return true;
        }
    }
    false
}

#[inline(always)]
pub fn fate_of(
    image: &Local<u32, IMAGE_WORDS>,
    peaks: &Local<u32, MAP_WORDS>,
    cuts: ClusterCuts,
    cell: u32,
) -> u32 {
    if charge_at(image, cell) < cuts.min_peak {
        TOO_FAINT
    } else if !is_inside(cell, 2, 4) || is_absorbed(image, peaks, cuts, cell) {
        ABSORBED
    } else {
        SURVIVES
    }
}
