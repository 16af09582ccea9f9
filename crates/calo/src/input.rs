//! A frame's cells, ready to be sent to a device.

use std::ops::Range;
use std::sync::Arc;

use driftline_runtime::{Backend, HostBuffer, Result};
use rayon::prelude::*;

use crate::Layout;
use crate::records::Reading;

/// The greatest size of a cell's energy, in GeV.
pub const MAX_ENERGY: f32 = 1e9;
/// The greatest size of a cell's time, in µs.
pub const MAX_TIME: f32 = 1e6;
/// Slots of a pass on a GPU: enough to fill it, and few enough that a frame's later passes hide their uploads.
const GPU_SLOTS: u64 = 1 << 23;
/// On a CPU, a pass should stay in the cache.
const CPU_SLOTS: u64 = 1 << 19;
/// The most device memory that a slot takes, unless most cells are clusters of their own.
pub(crate) const SLOT_BYTES: u64 = 128;

/// What one cell measured in one event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    /// From 0.
    pub event: u32,
    /// Its place in the geometry.
    pub cell: u32,
    /// In GeV.
    pub energy: f32,
    /// In µs, or [`NO_TIME`](crate::NO_TIME).
    pub time: f32,
}

/// Whole events, which one pass clusters together.
#[derive(Clone)]
pub(crate) struct Part {
    pub events: Range<u32>,
    pub readings: Arc<HostBuffer<Reading>>,
}

enum Rows {
    Pinned(Vec<Part>),
    /// The events are so mixed that the rows have to be sorted, which is left to the reconstruction.
    Mixed(Vec<Row>),
}

/// The cells of any number of events.
pub struct Input {
    pub(crate) layout: Arc<Layout>,
    events_per_part: u32,
    rows: Rows,
}

impl Input {
    /// Takes the rows of all batches, in any order.
    pub fn new(layout: Arc<Layout>, batches: &[Vec<Row>]) -> Result<Self> {
        let wanted = if layout.device.backend() == Backend::Cpu { CPU_SLOTS } else { GPU_SLOTS };
        Self::in_passes_of(wanted, layout, batches)
    }

    /// The same with a pass for each event, so that a pass's buffers are equal on every device.
    pub fn event_by_event(layout: Arc<Layout>, batches: &[Vec<Row>]) -> Result<Self> {
        Self::in_passes_of(0, layout, batches)
    }

    fn in_passes_of(slots: u64, layout: Arc<Layout>, batches: &[Vec<Row>]) -> Result<Self> {
        let slots = slots.min(layout.device.memory_budget() / 2 / SLOT_BYTES);
        let events_per_part = 1 << (slots >> layout.rules.cell_bits).max(1).ilog2();
        let mut input = Self { layout, events_per_part, rows: Rows::Pinned(Vec::new()) };
        input.rows = match batches.iter().flatten().is_sorted_by_key(|row| input.part_of(row)) {
            true => Rows::Pinned(input.pin(batches.iter().map(Vec::as_slice))?),
            false => Rows::Mixed(batches.concat()),
        };
        Ok(input)
    }

    /// The geometry that its cells are of.
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// By rising event.
    pub(crate) fn parts(&self) -> Result<Vec<Part>> {
        match &self.rows {
            Rows::Pinned(parts) => Ok(parts.clone()),
            Rows::Mixed(rows) => {
                let mut rows = rows.clone();
                rows.par_sort_unstable_by_key(|row| self.part_of(row));
                self.pin([&rows[..]].into_iter())
            }
        }
    }

    fn part_of(&self, row: &Row) -> u32 {
        row.event >> self.events_per_part.trailing_zeros()
    }

    /// The rows are in the order of their parts.
    fn pin<'a>(&self, batches: impl Iterator<Item = &'a [Row]>) -> Result<Vec<Part>> {
        let runs: Vec<_> =
            batches.flat_map(|rows| rows.chunk_by(|a, b| self.part_of(a) == self.part_of(b))).collect();
        let pin = |runs: &[&[Row]]| {
            let (first, mut last) = (self.part_of(&runs[0][0]) * self.events_per_part, 0);
            let mut readings = self.layout.device.host_buffer(runs.iter().map(|run| run.len()).sum())?;
            for (to, &Row { event, cell, energy, time }) in
                readings.iter_mut().zip(runs.iter().copied().flatten())
            {
                *to = Reading { slot: ((event - first) << self.layout.rules.cell_bits) + cell, energy, time };
                last = last.max(event);
            }
            Ok(Part { events: first..last + 1, readings: readings.into() })
        };
        runs.par_chunk_by(|a, b| self.part_of(&a[0]) == self.part_of(&b[0])).map(pin).collect()
    }
}

impl Part {
    /// The same with one reading for each slot: the sum of its energies, at the time of the largest.
    pub fn without_repeats(&self, layout: &Layout) -> Result<Self> {
        let mut sorted = self.readings.to_vec();
        // The order of a sum must not be that of the rows.
        sorted.par_sort_unstable_by_key(|one| {
            (one.slot, one.energy.to_bits().rotate_left(1), one.time.to_bits())
        });
        let (mut readings, mut count) = (layout.device.host_buffer(sorted.len())?, 0);
        for same in sorted.chunk_by(|a, b| a.slot == b.slot) {
            let sum = same.iter().map(|one| f64::from(one.energy)).sum::<f64>() as f32;
            readings[count] = Reading { energy: sum.clamp(-MAX_ENERGY, MAX_ENERGY), ..same[same.len() - 1] };
            count += 1;
        }
        readings.truncate(count);
        Ok(Self { events: self.events.clone(), readings: readings.into() })
    }
}
