//! A network's input: the charges around a peak, read from the tiles of its row and of those beside it.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{Block, In, Local, Scatter, kernel};
use driftline_network::{BLOCK_VALUES, DenseLayer, FourWeights, run_dense_layers};

use super::order::{first_near, is_beyond};
use crate::clusters::summit::Summit;
use crate::clusters::tiles::{CORE_BUCKETS, Columns, HALO, Tiling, pad_of_entry};
use crate::geometry::Row;

/// Stands for a cell that the detector does not have.
const OUTSIDE: f32 = -1.0;
/// The pads of two rows do not line up if their widths differ by more than this share.
const LIKE_WIDTHS: f32 = 0.1;

/// The cells around a peak that a network sees. Each size is odd.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct PeakWindow {
    /// The slowest axis.
    pub rows: u32,
    /// The middle one.
    pub pads: u32,
    /// The fastest.
    pub bins: u32,
}

impl PeakWindow {
    /// The largest size on any axis: a tile holds no more pads beside its own.
    pub const MAX_SIZE: u32 = 2 * HALO + 1;
    /// The inputs after the cells, which say where the peak is.
    pub const PLACE_INPUTS: u32 = 3;

    /// How many inputs a network has.
    #[inline(always)]
    pub fn inputs(&self) -> u32 {
        self.rows * self.pads * self.bins + PeakWindow::PLACE_INPUTS
    }
}

/// A section's tiles.
#[derive(Clone, Copy)]
struct Scenery<'a> {
    columns: Columns,
    tiling: Tiling,
    /// On all sides.
    sectors: u32,
    rows: In<'a, Row>,
    offsets: In<'a, u32>,
    /// In the order of `order_entries`.
    entries: In<'a, u32>,
}

/// One row of a window. Its cells are numbered by pad, and then by time bin.
#[derive(Clone, Copy)]
struct Pane {
    window: PeakWindow,
    /// Of cell 0.
    first_pad: i32,
    first_time: i32,
    /// 0 if there is no such row.
    row_pads: u32,
    /// Those whose entries may lie in it.
    first_bucket: u32,
    end_bucket: u32,
    /// Takes an entry to the pane's own time bins and pads.
    corner_time: u32,
    corner_pad: u32,
    height: f32,
}

impl Pane {
    #[inline(always)]
    fn new(scenery: Scenery, window: PeakWindow, summit: Summit, number: u32) -> Pane {
        let Scenery { columns, tiling, rows, .. } = scenery;
        let own_row = summit.line % rows.len();
        let other_row = (own_row + number).wrapping_sub(window.rows / 2);
        let (own, other) = (rows.at(own_row), rows.at(other_row.min(rows.len() - 1)));
        let lines_up = (other.pad_width - own.pad_width).abs() <= LIKE_WIDTHS * own.pad_width;
        let centre = i32::from(summit.pad) + (other.pads as i32 - own.pads as i32) / 2;
        let (first_pad, first_time) =
            (centre - (window.pads / 2) as i32, summit.time as i32 - (window.bins / 2) as i32);
        let column = centre.clamp(0, other.pads as i32 - 1) as u32 / columns.core();
        let mut pane = Pane {
            window,
            first_pad,
            first_time,
            row_pads: 0,
            first_bucket: 0,
            end_bucket: 0,
            corner_time: (first_time as u32) << 24,
            corner_pad: (first_pad + columns.margin() as i32 - (column * columns.core()) as i32) as u32,
            height: f32::from(summit.height),
        };
        if other_row < rows.len() && lines_up {
            let (line, buckets) =
                (summit.line - own_row + other_row - tiling.first_line, tiling.slabs * CORE_BUCKETS);
            let (strip, bin) = ((line * columns.count + column) * buckets, summit.time - tiling.first_time);
            pane.row_pads = other.pads;
            pane.first_bucket = strip + bin.saturating_sub(window.bins / 2) / HALO;
            pane.end_bucket = strip + ((bin + window.bins / 2) / HALO + 1).min(buckets);
        }
        pane
    }

    /// What a cell holds if it has no digit.
    #[inline(always)]
    fn blank(&self, pad: u32, bin: u32) -> f32 {
        let exists =
            (((self.first_pad + pad as i32) as u32) < self.row_pads) & (self.first_time + bin as i32 >= 0);
        if exists { 0.0 } else { OUTSIDE }
    }

    /// An entry's cell and what it holds, if it lies in the pane.
    #[inline(always)]
    fn place(&self, entry: u32) -> Option<(u32, f32)> {
        let bin = entry.wrapping_sub(self.corner_time) >> 24;
        let pad = pad_of_entry(entry).wrapping_sub(self.corner_pad);
        if (bin < self.window.bins) & (pad < self.window.pads) {
            Some((pad * self.window.bins + bin, (entry & 0xffff) as f32 / self.height))
        } else {
            None
        }
    }
}

/// Where a network's values lie: by number, and then by sample.
trait Values {
    fn store(&mut self, place: u32, value: f32);
}

impl Values for Local<f32, BLOCK_VALUES> {
    #[inline(always)]
    fn store(&mut self, place: u32, value: f32) {
        self.set(place, value);
    }
}

impl Values for Scatter<'_, f32> {
    #[inline(always)]
    fn store(&mut self, place: u32, value: f32) {
        self.set(place, value);
    }
}

/// Writes one row of the window of one of `samples` summits. With the first row go the last inputs: the peak's
/// sector, row and pad, each over their number.
#[inline(always)]
fn draw_pane<V: Values>(
    values: &mut V,
    scenery: Scenery,
    window: PeakWindow,
    summit: Summit,
    number: u32,
    sample: u32,
    samples: u32,
) {
    let (pane, cells) = (Pane::new(scenery, window, summit, number), window.pads * window.bins);
    let start = number * cells * samples + sample;
    for pad in 0..window.pads {
        for bin in 0..window.bins {
            values.store(start + (pad * window.bins + bin) * samples, pane.blank(pad, bin));
        }
    }
    let corner = pane.corner_pad as i32;
    let (first_pad, last_pad) = (corner.max(0) as u32, (corner + window.pads as i32 - 1).max(0) as u32);
    for bucket in pane.first_bucket..pane.end_bucket {
        let end = scenery.offsets.at(bucket + 1);
        for at in first_near(scenery.entries, scenery.offsets.at(bucket), end, first_pad)..end {
            let entry = scenery.entries.at(at);
            if is_beyond(entry, last_pad) {
                break;
            }
            if let Some((cell, value)) = pane.place(entry) {
                values.store(start + cell * samples, value);
            }
        }
    }
    if number == 0 {
        let (rows, last) = (scenery.rows, window.rows * cells * samples + sample);
        let (sector, row) = (summit.line / rows.len() % scenery.sectors, summit.line % rows.len());
        values.store(last, sector as f32 / scenery.sectors as f32);
        values.store(last + samples, row as f32 / rows.len() as f32);
        values.store(last + 2 * samples, f32::from(summit.pad) / rows.at(row).pads as f32);
    }
}

/// One thread a row of a window, for `samples` summits from `first` on: writes the inputs, by input and then by
/// summit.
#[kernel]
pub fn gather_windows(
    index: u32,
    columns: Columns,
    tiling: Tiling,
    window: PeakWindow,
    sectors: u32,
    first: u32,
    samples: u32,
    rows: In<Row>,
    offsets: In<u32>,
    entries: In<u32>,
    summits: In<Summit>,
    mut values: Scatter<f32>,
) {
    let (scenery, sample) = (Scenery { columns, tiling, sectors, rows, offsets, entries }, index % samples);
    draw_pane(&mut values, scenery, window, summits.at(first + sample), index / samples, sample, samples);
}

/// One block for four times `sample_fours` summits: takes their windows through a fully connected network in block
/// memory. The outputs lie by output, and then by summit.
#[kernel(block = 128)]
pub fn run_fused_network(
    block: Block,
    columns: Columns,
    tiling: Tiling,
    window: PeakWindow,
    sectors: u32,
    sample_fours: u32,
    rows: In<Row>,
    offsets: In<u32>,
    entries: In<u32>,
    summits: In<Summit>,
    layers: In<DenseLayer>,
    weights: In<FourWeights>,
    output_values: In<u32>,
    outputs: Scatter<f32>,
) {
    let mut values = block.local::<f32, BLOCK_VALUES>();
    let samples = 4 * sample_fours;
    let first = block.index() * samples;
    block.phase(samples * window.rows, |task| {
        let (scenery, sample) =
            (Scenery { columns, tiling, sectors, rows, offsets, entries }, task % samples);
        // The last block fills its spare places with the last summit.
        let summit = summits.at((first + sample).min(summits.len() - 1));
        draw_pane(&mut values, scenery, window, summit, task / samples, sample, samples);
    });
    run_dense_layers(block, sample_fours, layers, weights, &mut values);
    block.phase(samples * output_values.len(), |task| {
        let (sample, output) = (task % samples, task / samples);
        if first + sample < summits.len() {
            let value = values.get(output_values.at(output) * samples + sample);
            outputs.set(output * summits.len() + first + sample, value);
        }
    });
}
