//! Finds the clusters of one tile in block memory, reading each digit from device memory once.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::round;
use driftline_kernel::{Block, Faults, In, Local, Scatter, kernel};

use super::image::{
    IMAGE_WORDS, MAP_WORDS, MAX_PEAKS, charge_at, deposit, is_marked, mark_cell, marks_around, shifted_cell,
    three_charges,
};
use super::moments::{Moments, moments_of};
use super::tiles::{CORE_BINS, CORE_BUCKETS, Columns, HALO, TILE_BINS, TILE_PADS, Tiling, cell_and_charge};
use crate::Cluster;
use crate::geometry::Row;
use crate::records::{AT_EDGE, NONE, POSITION_STEPS, SINGLE, width_steps};
use crate::tally::kinds::{DUPLICATE_DIGIT, FAINT_PEAKS, MERGED_PEAKS, stripe_of};

/// Charges are in the steps of a digit's charge.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct ClusterCuts {
    pub min_peak: u32,
    pub min_total: f32,
    pub valley_depth: f32,
    pub valley_fraction: f32,
    pub adc_per_step: f32,
}

/// Pads at each end of a row on which a peak is flagged.
const EDGE_PADS: u32 = 2;

/// Places among a block's counters.
const LISTED: u32 = 0;
const ABSORBED: u32 = 1;
const TOO_FAINT: u32 = 2;
const OWNED: u32 = 3;
const NEXT_PLACE: u32 = 4;
const COUNTERS: usize = 5;

/// Where a tile lies. Its first pad and time are those of cell 0, and may be negative.
#[derive(Clone, Copy)]
struct Tile {
    line: u32,
    first_pad: i32,
    first_time: i32,
    pad_margin: u32,
}

impl Tile {
    #[inline(always)]
    fn new(columns: Columns, tiling: Tiling, tile: u32) -> Tile {
        let strip = tile / tiling.slabs;
        Tile {
            line: tiling.first_line + strip / columns.count,
            first_pad: (strip % columns.count * columns.core()) as i32 - columns.margin() as i32,
            first_time: (tiling.first_time + tile % tiling.slabs * CORE_BINS) as i32 - HALO as i32,
            pad_margin: columns.margin(),
        }
    }

    #[inline(always)]
    fn owns(&self, cell: u32) -> bool {
        is_inside(cell, self.pad_margin, HALO)
    }

    #[inline(always)]
    fn pad_and_time(&self, cell: u32) -> (u32, u32) {
        (
            (self.first_pad + (cell % TILE_PADS) as i32) as u32,
            (self.first_time + (cell / TILE_PADS) as i32) as u32,
        )
    }

    #[inline(always)]
    fn cluster(&self, peak: u32, height: u32, moments: Moments, row_pads: u32, adc_per_step: f32) -> Cluster {
        let (pad, time) = self.pad_and_time(peak);
        let (pad_offset, pad_width) = moments.along_pads;
        let (time_offset, time_width) = moments.along_time;
        let edge = pad < EDGE_PADS || pad + EDGE_PADS >= row_pads;
        let single = pad_width == 0.0 || time_width == 0.0;
        let flags = moments.flags | (u32::from(edge) * AT_EDGE) | (u32::from(single) * SINGLE);
        Cluster {
            line: self.line,
            time_steps: position_steps(time, time_offset),
            pad_and_flags: (position_steps(pad, pad_offset) << 8) | flags,
            total: (moments.charge * adc_per_step + 0.5) as u32,
            peak: (height as f32 * adc_per_step + 0.5) as u16,
            pad_width_steps: width_steps(pad_width),
            time_width_steps: width_steps(time_width),
        }
    }
}

#[inline(always)]
fn position_steps(whole: u32, offset: f32) -> u32 {
    ((whole * POSITION_STEPS) as i32 + round(offset * POSITION_STEPS as f32) as i32) as u32
}

/// Whether a cell is at least so many pads and bins from the tile's sides.
#[inline(always)]
fn is_inside(cell: u32, pads: u32, bins: u32) -> bool {
    ((cell % TILE_PADS).wrapping_sub(pads) < TILE_PADS - 2 * pads)
        & (cell.wrapping_sub(bins * TILE_PADS) < (TILE_BINS - 2 * bins) * TILE_PADS)
}

/// Whether a cell tops its eight neighbours. Of equal ones the last wins.
#[inline(always)]
fn is_peak(image: &Local<u32, IMAGE_WORDS>, cell: u32, charge: u32) -> bool {
    let before = three_charges(image, shifted_cell(cell, -1, -1));
    let beside = three_charges(image, shifted_cell(cell, -1, 0));
    let after = three_charges(image, shifted_cell(cell, -1, 1));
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

/// One block a tile that holds digits. Appends clusters in any order, and leaves holes with no line
/// for those that prove too faint. `found` has room for one a digit.
#[kernel(block = 128)]
pub fn find_clusters(
    block: Block,
    columns: Columns,
    tiling: Tiling,
    cuts: ClusterCuts,
    rows: In<Row>,
    tiles: In<u32>,
    offsets: In<u32>,
    entries: In<u32>,
    found: Scatter<Cluster>,
    found_count: Scatter<u32>,
    tallies: Scatter<u32>,
    faults: Faults,
) {
    let mut image = block.local::<u32, IMAGE_WORDS>();
    let mut peaks = block.local::<u32, MAP_WORDS>();
    let mut survivors = block.local::<u32, MAP_WORDS>();
    let mut list = block.local::<u16, MAX_PEAKS>();
    let mut counters = block.local::<u32, COUNTERS>();
    let number = tiles.at(block.index());
    let tile = Tile::new(columns, tiling, number);
    let slab = number % tiling.slabs;
    let first = offsets.at(number * CORE_BUCKETS - u32::from(slab > 0));
    let digits = offsets.at((number + 1) * CORE_BUCKETS + u32::from(slab + 1 < tiling.slabs)) - first;
    let row_pads = rows.at(tile.line % rows.len()).pads;

    block.phase(IMAGE_WORDS as u32 / 4, |quad| {
        for word in 0..4 {
            image.set(4 * quad + word, 0);
        }
    });
    block.phase(MAP_WORDS as u32, |word| {
        peaks.set(word, 0);
        survivors.set(word, 0);
        if word < COUNTERS as u32 {
            counters.set(word, 0);
        }
    });
    block.phase(digits, |digit| {
        let (cell, charge) = cell_and_charge(entries.at(first + digit), tile.first_time as u32);
        if !deposit(&mut image, cell, charge) {
            let (pad, time) = tile.pad_and_time(cell);
            faults.report(DUPLICATE_DIGIT, tile.line, pad, time);
        }
    });
    // The image is complete.
    block.phase(digits, |digit| {
        let (cell, charge) = cell_and_charge(entries.at(first + digit), tile.first_time as u32);
        if is_inside(cell, 1, 1) && is_peak(&image, cell, charge) {
            mark_cell(&mut peaks, cell);
            // Only duplicate digits, which fail the frame, could pass the end.
            let place = counters.fetch_add(LISTED, 1).min(MAX_PEAKS as u32 - 1);
            list.set(place, cell as u16);
        }
    });
    // Every peak is marked.
    let listed = counters.get(LISTED).min(MAX_PEAKS as u32);
    block.phase(listed, |peak| {
        let cell = u32::from(list.get(peak));
        let fate = if charge_at(&image, cell) < cuts.min_peak {
            TOO_FAINT
        } else if !is_inside(cell, 2, 4) || is_absorbed(&image, &peaks, cuts, cell) {
            ABSORBED
        } else {
            mark_cell(&mut survivors, cell);
            OWNED
        };
        counters.fetch_add(fate, u32::from(tile.owns(cell)));
    });
    // Every survivor is marked.
    block.phase(1, |_| counters.set(NEXT_PLACE, found_count.fetch_add(0, counters.get(OWNED))));
    // The tile has its room.
    block.phase(listed, |peak| {
        let cell = u32::from(list.get(peak));
        if !(tile.owns(cell) & is_marked(&survivors, cell)) {
            return;
        }
        let moments = moments_of(&image, &survivors, cell);
        let mut cluster = tile.cluster(cell, charge_at(&image, cell), moments, row_pads, cuts.adc_per_step);
        if moments.charge < cuts.min_total {
            counters.fetch_add(TOO_FAINT, 1);
            cluster.line = NONE;
        }
        found.set(counters.fetch_add(NEXT_PLACE, 1), cluster);
    });
    // The counters are final.
    block.phase(1, |_| {
        tallies.add(stripe_of(block.index()) + MERGED_PEAKS, counters.get(ABSORBED));
        tallies.add(stripe_of(block.index()) + FAINT_PEAKS, counters.get(TOO_FAINT));
    });
}
