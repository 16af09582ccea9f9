//! One tile: where it lies, how digits enter its image, and how clusters leave it.

use driftline_kernel::math::round;
use driftline_kernel::{Faults, In, Local};

use super::find::ClusterCuts;
use super::image::{IMAGE_WORDS, deposit, is_inside};
use super::moments::Moments;
use super::tiles::{CORE_BINS, CORE_BUCKETS, Columns, HALO, TILE_PADS, Tiling, cell_and_charge};
use crate::Cluster;
use crate::geometry::Row;
use crate::records::{AT_EDGE, NONE, POSITION_STEPS, SINGLE, width_steps};
use crate::tally::kinds::DUPLICATE_DIGIT;

/// Pads at each end of a row on which a peak is flagged.
const EDGE_PADS: u32 = 2;

/// Where a tile lies. Its first pad and time are those of cell 0, and may be negative.
#[derive(Clone, Copy)]
pub struct Tile {
    pub line: u32,
    first_pad: i32,
    first_time: i32,
    pad_margin: u32,
    row_pads: u32,
    /// Its entries, with those of its halo.
    pub first: u32,
    pub digits: u32,
}

impl Tile {
    #[inline(always)]
    pub fn new(columns: Columns, tiling: Tiling, rows: In<Row>, offsets: In<u32>, tile: u32) -> Tile {
        let (strip, slab) = (tile / tiling.slabs, tile % tiling.slabs);
        let line = tiling.first_line + strip / columns.count;
        let first = offsets.at(tile * CORE_BUCKETS - u32::from(slab > 0));
        Tile {
            line,
            first_pad: (strip % columns.count * columns.core()) as i32 - columns.margin() as i32,
            first_time: (tiling.first_time + slab * CORE_BINS) as i32 - HALO as i32,
            pad_margin: columns.margin(),
            row_pads: rows.at(line % rows.len()).pads,
            first,
            digits: offsets.at((tile + 1) * CORE_BUCKETS + u32::from(slab + 1 < tiling.slabs)) - first,
        }
    }

    #[inline(always)]
    pub fn owns(&self, cell: u32) -> bool {
        is_inside(cell, self.pad_margin, HALO)
    }

    #[inline(always)]
    pub fn pad_and_time(&self, cell: u32) -> (u32, u32) {
        (
            (self.first_pad + (cell % TILE_PADS) as i32) as u32,
            (self.first_time + (cell / TILE_PADS) as i32) as u32,
        )
    }

    #[inline(always)]
    pub fn cell_at(&self, pad: u32, time: u32) -> u32 {
        (time as i32 - self.first_time) as u32 * TILE_PADS + (pad as i32 - self.first_pad) as u32
    }

    #[inline(always)]
    pub fn cell_and_charge(&self, entry: u32) -> (u32, u32) {
        cell_and_charge(entry, self.first_time as u32)
    }

    #[inline(always)]
    pub fn draw(&self, image: &mut Local<u32, IMAGE_WORDS>, entry: u32, faults: Faults) {
        let (cell, charge) = self.cell_and_charge(entry);
        if !deposit(image, cell, charge) {
            let (pad, time) = self.pad_and_time(cell);
            faults.report(DUPLICATE_DIGIT, self.line, pad, time);
        }
    }

    /// The cluster at a peak. It has no line if it is too faint.
    #[inline(always)]
    pub fn cluster(&self, cuts: ClusterCuts, peak: u32, height: u32, moments: Moments) -> Cluster {
        let (pad, time) = self.pad_and_time(peak);
        let [pad_offset, pad_width] = moments.along_pads;
        let [time_offset, time_width] = moments.along_time;
        let edge = pad < EDGE_PADS || pad + EDGE_PADS >= self.row_pads;
        let single = pad_width == 0.0 || time_width == 0.0;
        let flags = moments.flags | (u32::from(edge) * AT_EDGE) | (u32::from(single) * SINGLE);
        Cluster {
            line: if moments.charge < cuts.min_total { NONE } else { self.line },
            time_steps: position_steps(time, time_offset),
            pad_and_flags: (position_steps(pad, pad_offset) << 8) | flags,
            total: (moments.charge * cuts.adc_per_step + 0.5) as u32,
            peak: (height as f32 * cuts.adc_per_step + 0.5) as u16,
            pad_width_steps: width_steps(pad_width),
            time_width_steps: width_steps(time_width),
        }
    }
}

#[inline(always)]
pub fn position_steps(whole: u32, offset: f32) -> u32 {
    ((whole * POSITION_STEPS) as i32 + round(offset * POSITION_STEPS as f32) as i32) as u32
}
