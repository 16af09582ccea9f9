//! A frame's cells, ready to be sent to a device.

use std::ops::Range;
use std::sync::Arc;

use driftline_runtime::{HostBuffer, Result};
use rayon::prelude::*;

use crate::{Layout, NO_TIME};

/// The greatest size of a cell's energy, in GeV.
pub const MAX_ENERGY: f32 = 1e9;
/// The greatest size of a cell's time, in µs.
pub const MAX_TIME: f32 = 1e6;
/// Slots of a pass on a GPU: enough to fill it, and few enough that a frame's later passes hide their uploads.
const GPU_SLOTS: u64 = 1 << 22;
/// Of a pass of events whose rows are mixed. A label has room for no more.
const MAX_SLOTS: u64 = 1 << 28;
/// On a CPU, a pass should stay in the cache.
const CPU_SLOTS: u64 = 1 << 18;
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
    /// Empty if the rows are all the events' cells in order, as a detector reads them out. It spares the bus a third.
    pub slots: Arc<HostBuffer<u32>>,
    pub energies: Arc<HostBuffer<f32>>,
    /// Empty if no cell has one.
    pub times: Arc<HostBuffer<f32>>,
}

/// A part's slots, energies and times, while they are written.
type Columns = (HostBuffer<u32>, HostBuffer<f32>, HostBuffer<f32>);

enum Rows {
    Pinned(Vec<Part>),
    /// The events are so mixed that the rows have to be sorted, which is left to the reconstruction. With their number.
    Mixed(Vec<Vec<Row>>, u32),
}

/// The cells of any number of events.
pub struct Input {
    pub(crate) layout: Arc<Layout>,
    /// A part has the events that differ only in so many low bits.
    event_bits: u32,
    rows: Rows,
}

impl Input {
    /// Takes the rows of all batches, in any order.
    pub fn new(layout: Arc<Layout>, batches: &[Vec<Row>]) -> Result<Self> {
        let is_host = layout.device.is_host();
        Self::in_passes_of(if is_host { &[CPU_SLOTS] } else { &[GPU_SLOTS, MAX_SLOTS] }, layout, batches)
    }

    /// The same with a pass for each event, so that a pass's buffers are equal on every device.
    pub fn event_by_event(layout: Arc<Layout>, batches: &[Vec<Row>]) -> Result<Self> {
        Self::in_passes_of(&[0], layout, batches)
    }

    /// A pass has the first `wanted` number of slots with which the rows need no sorting, or else the last.
    fn in_passes_of(wanted: &[u64], layout: Arc<Layout>, batches: &[Vec<Row>]) -> Result<Self> {
        let (fitting, cell_bits) = (layout.device.memory_budget() / 2 / SLOT_BYTES, layout.rules.cell_bits);
        let mut input = Self { layout, event_bits: 0, rows: Rows::Pinned(Vec::new()) };
        for &slots in wanted {
            input.event_bits = (slots.min(fitting) >> cell_bits).max(1).ilog2();
            if batches.iter().flatten().is_sorted_by_key(|row| input.part_of(row)) {
                input.rows = Rows::Pinned(input.pin(batches)?);
                return Ok(input);
            }
        }
        let events = batches.iter().flatten().map(|row| row.event + 1).max().unwrap_or(0);
        Ok(Self { rows: Rows::Mixed(batches.to_vec(), events), ..input })
    }

    /// The geometry that its cells are of.
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// By rising event.
    pub(crate) fn parts(&self) -> Result<Vec<Part>> {
        match &self.rows {
            Rows::Pinned(parts) => Ok(parts.clone()),
            Rows::Mixed(batches, events) => self.sort(batches, *events),
        }
    }

    /// Each thread counts its batches' rows for each part, and then writes them to its own stretch of that.
    fn sort(&self, batches: &[Vec<Row>], events: u32) -> Result<Vec<Part>> {
        let Layout { device, rules, .. } = &*self.layout;
        let (each, groups) = (1 << self.event_bits, batches.len().div_ceil(rayon::current_num_threads()));
        let count = |group: &[Vec<Row>]| {
            let mut counts = vec![0; events.div_ceil(each) as usize];
            group.iter().flatten().for_each(|row| counts[self.part_of(row) as usize] += 1);
            counts
        };
        let counts: Vec<_> = batches.par_chunks(groups).map(count).collect();
        let columns = |part: usize| -> Result<Columns> {
            let rows = counts.iter().map(|counts| counts[part]).sum();
            Ok((device.host_buffer(rows)?, device.host_buffer(rows)?, device.host_buffer(rows)?))
        };
        let mut parts: Vec<_> = (0..counts[0].len()).map(columns).collect::<Result<_>>()?;
        let mut stretches = Vec::from_iter(counts.iter().map(|_| Vec::new()));
        for (part, (slots, energies, times)) in parts.iter_mut().enumerate() {
            let (mut slots, mut energies, mut times) = (&mut slots[..], &mut energies[..], &mut times[..]);
            for (stretches, counts) in stretches.iter_mut().zip(&counts) {
                let rows = ..counts[part];
                let columns = slots
                    .split_off_mut(rows)
                    .zip(energies.split_off_mut(rows))
                    .zip(times.split_off_mut(rows));
                stretches.extend(
                    columns.map(|((slots, energies), times)| slots.iter_mut().zip(energies).zip(times)),
                );
            }
        }
        batches.par_chunks(groups).zip(stretches).for_each(|(group, mut stretches)| {
            for row in group.iter().flatten() {
                let ((slot, energy), time) =
                    stretches[self.part_of(row) as usize].next().expect("it was counted");
                (*slot, *energy, *time) =
                    (((row.event & (each - 1)) << rules.cell_bits) + row.cell, row.energy, row.time);
            }
        });
        let part = |(first, (slots, energies, times)): (u32, Columns)| Part {
            events: first..events.min(first + each),
            slots: slots.into(),
            energies: energies.into(),
            times: times.into(),
        };
        Ok((0..events).step_by(each as usize).zip(parts).map(part).filter(|part| part.rows() > 0).collect())
    }

    fn part_of(&self, row: &Row) -> u32 {
        row.event >> self.event_bits
    }

    /// The rows are in the order of their parts.
    fn pin(&self, batches: &[Vec<Row>]) -> Result<Vec<Part>> {
        let is_same = |a: &Row, b: &Row| self.part_of(a) == self.part_of(b);
        let runs: Vec<_> = batches.iter().flat_map(|rows| rows.chunk_by(is_same)).collect();
        let pin =
            |runs: &[&[Row]]| Part::new(&self.layout, self.part_of(&runs[0][0]) << self.event_bits, runs);
        runs.par_chunk_by(|a, b| is_same(&a[0], &b[0])).map(pin).collect()
    }
}

impl Part {
    fn new(layout: &Layout, first: u32, runs: &[&[Row]]) -> Result<Self> {
        let (rows, count) = (|| runs.iter().copied().flatten(), runs.iter().map(|run| run.len()).sum());
        let (Layout { device, rules, .. }, cells) = (layout, u64::from(layout.gauges.len()));
        let slot = |row: &Row| ((row.event - first) << rules.cell_bits) + row.cell;
        let is_in_order = rows()
            .zip(0..)
            .all(|(row, index)| u64::from(row.event - first) * cells + u64::from(row.cell) == index);
        let has_times = rows().any(|row| row.time != NO_TIME);
        let mut slots = device.host_buffer(if is_in_order { 0 } else { count })?;
        let (mut energies, mut times) =
            (device.host_buffer(count)?, device.host_buffer(if has_times { count } else { 0 })?);
        slots.iter_mut().zip(rows()).for_each(|(to, row)| *to = slot(row));
        energies.iter_mut().zip(rows()).for_each(|(to, row)| *to = row.energy);
        times.iter_mut().zip(rows()).for_each(|(to, row)| *to = row.time);
        let end = rows().map(|row| row.event + 1).max().unwrap_or(first);
        Ok(Self { events: first..end, slots: slots.into(), energies: energies.into(), times: times.into() })
    }

    pub fn rows(&self) -> u32 {
        self.energies.len() as u32
    }

    /// The same with one row for each slot: the sum of its energies, at the time of the largest.
    pub fn without_repeats(&self, layout: &Layout) -> Result<Self> {
        let row = |(at, &slot): (usize, &u32)| Row {
            event: self.events.start + (slot >> layout.rules.cell_bits),
            cell: layout.rules.cell(slot),
            energy: self.energies[at],
            time: self.times.get(at).copied().unwrap_or(NO_TIME),
        };
        let mut rows: Vec<_> = self.slots.iter().enumerate().map(row).collect();
        // The order of a sum must not be that of the rows.
        rows.par_sort_unstable_by_key(|row| {
            (row.event, row.cell, row.energy.to_bits().rotate_left(1), row.time.to_bits())
        });
        let sum = |same: &[Row]| {
            let sum = same.iter().map(|row| f64::from(row.energy)).sum::<f64>() as f32;
            Row { energy: sum.clamp(-MAX_ENERGY, MAX_ENERGY), ..same[same.len() - 1] }
        };
        let distinct: Vec<_> =
            rows.chunk_by(|a, b| (a.event, a.cell) == (b.event, b.cell)).map(sum).collect();
        Self::new(layout, self.events.start, &[&distinct])
    }
}
