//! Digits between the file and pinned memory.
//!
//! Their packed form depends on the whole frame, and pinned memory on a device that may still be
//! opening. Until both are there, each batch waits in columns as narrow as its own values allow:
//! about five bytes a digit.

use std::sync::Mutex;

use driftline_io::{Batch, Flaw};
use driftline_runtime::{Backend, Device, DeviceOptions, HostBuffer};
use driftline_tpc::{Digit, Input, Tally};
use rayon::prelude::*;

use super::pack::{MAX_VALUE, Packed};
use super::tpc::{LAST_TIME_BIN, Packer, TIME_RANGE};

/// Many huge pages, which cost a fraction of the page faults that small allocations would.
const SLAB_BYTES: usize = 32 << 20;

pub(super) const TALLIES: &[Tally] = &[
    Tally {
        name: "digits_at_pedestal",
        count: 0,
        meaning: "digits were at or below the pedestal",
        warns: false,
    },
    Tally {
        name: "digits_above_range",
        count: 0,
        meaning: "digits were clipped to the electronics' range (tpc.electronics.adc_max)",
        warns: true,
    },
];

/// Holds the columns of all batches.
pub(super) struct Store {
    /// The CPU, for its pool.
    host: Device,
    /// One for each thread.
    shelves: Vec<Mutex<Shelf>>,
}

#[derive(Default)]
struct Shelf {
    slabs: Vec<HostBuffer<u8>>,
    /// Bytes of the last slab.
    used: usize,
}

/// A batch in the [`Store`].
pub(super) struct Digits {
    shelf: usize,
    slab: usize,
    start: usize,
    /// Line, time, pad and charge.
    spans: [Span; 4],
}

/// A column's values are stored as their distance from `least`.
#[derive(Clone, Copy)]
struct Span {
    least: u32,
    most: u32,
}

impl Span {
    fn of(values: &[u32]) -> Self {
        // Signed comparisons are vectorised on every x86, and a value from 2³¹ on then shows in `least`.
        let widen =
            |(least, most): (i32, i32), &value: &u32| (least.min(value as i32), most.max(value as i32));
        let (least, most) = values.iter().fold((values.first().map_or(0, |&first| first as i32), 0), widen);
        Self { least: least as u32, most: most as u32 }
    }

    /// Cheaper, where only the bits in use matter: `most` has those that are set in any value.
    fn of_bits(values: &[u32]) -> Self {
        Self { least: 0, most: values.iter().fold(0, |bits, value| bits | value) }
    }

    fn is_below(self, end: u32) -> bool {
        self.least < end && self.most < end
    }

    fn bytes(self) -> usize {
        match self.most - self.least {
            0..=0xff => 1,
            0x100..=0xffff => 2,
            _ => 4,
        }
    }

    fn store(self, values: &[u32], bytes: &mut [u8]) {
        let distances = values.iter().map(|value| value - self.least);
        match self.bytes() {
            1 => bytes.iter_mut().zip(distances).for_each(|(to, from)| *to = from as u8),
            2 => (bytes.as_chunks_mut().0.iter_mut().zip(distances))
                .for_each(|(to, from)| *to = (from as u16).to_ne_bytes()),
            _ => bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(distances)
                .for_each(|(to, from)| *to = from.to_ne_bytes()),
        }
    }

    fn load(self, bytes: &[u8]) -> Vec<u32> {
        let least = self.least;
        match self.bytes() {
            1 => bytes.iter().map(|&from| least + u32::from(from)).collect(),
            2 => {
                bytes.as_chunks().0.iter().map(|&from| least + u32::from(u16::from_ne_bytes(from))).collect()
            }
            _ => bytes.as_chunks().0.iter().map(|&from| least + u32::from_ne_bytes(from)).collect(),
        }
    }
}

impl Store {
    pub(super) fn new() -> Result<Self, driftline_runtime::Error> {
        let options = DeviceOptions { threads: Some(1), cache: None, ..DeviceOptions::default() };
        let shelves = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        Ok(Self { host: Device::open(Backend::Cpu, 0, &options)?, shelves })
    }

    /// Checks a batch and keeps it, in event 0. Also gives a count for each of the [`TALLIES`].
    pub(super) fn add(&self, packer: &Packer, batch: &Batch) -> Result<(Digits, Vec<u64>), Flaw> {
        let (pads, mut lines) = (batch.indices("pad")?, batch.indices("sector")?);
        let (rows, times) = (batch.indices("row")?, batch.indices("time")?);
        let has_pad =
            |(&row, pad): (&u32, &u32)| packer.pads.get(row as usize).is_some_and(|pads| pad < pads);
        if !(lines.iter().fold(true, |all, &sector| all & (sector < packer.sectors))
            && Span::of(&times).is_below(LAST_TIME_BIN + 1)
            && rows.iter().zip(&pads).all(has_pad))
        {
            return Err(find_flaw(packer, batch).expect_err("a value is out of range"));
        }
        lines.iter_mut().zip(rows).for_each(|(sector, row)| *sector = packer.lines.line(0, *sector, row));
        let adcs = batch.floats("adc", MAX_VALUE, "its range")?;
        self.keep(packer, [&lines, &times, &pads], &adcs).map_err(|cause| Flaw::new(0, "adc", cause))
    }

    /// The same for digits that have been checked.
    pub(super) fn keep(
        &self,
        packer: &Packer,
        [lines, times, pads]: [&[u32]; 3],
        adcs: &[f32],
    ) -> Result<(Digits, Vec<u64>), driftline_runtime::Error> {
        let charges: Vec<_> = adcs.iter().map(|&adc| u32::from(packer.charges.quantise(adc))).collect();
        let skipped: u32 = charges.iter().map(|&charge| u32::from(charge == 0)).sum();
        let clipped: u32 = adcs.iter().map(|&adc| u32::from(adc > packer.adc_max)).sum();

        let spans = [Span::of(lines), Span::of(times), Span::of_bits(pads), Span::of_bits(&charges)];
        let stored = self.put([lines, times, pads, &charges], spans)?;
        Ok((stored, vec![skipped.into(), clipped.into()]))
    }

    fn put(&self, columns: [&[u32]; 4], spans: [Span; 4]) -> Result<Digits, driftline_runtime::Error> {
        let index = rayon::current_thread_index().unwrap_or(0) % self.shelves.len();
        let Shelf { slabs, used } = &mut *self.shelves[index].lock().expect("storing does not panic");
        let size = columns[0].len() * spans.iter().map(|span| span.bytes()).sum::<usize>();
        if slabs.last().is_none_or(|slab| *used + size > slab.len()) {
            slabs.push(self.host.host_buffer(size.max(SLAB_BYTES))?);
            *used = 0;
        }
        let stored = Digits { shelf: index, slab: slabs.len() - 1, start: *used, spans };
        for (values, span) in columns.into_iter().zip(spans) {
            let size = values.len() * span.bytes();
            span.store(values, &mut slabs[stored.slab][*used..][..size]);
            *used += size;
        }
        Ok(stored)
    }

    /// Packs the batches, whose events are numbered, into the pinned memory of `device`.
    pub(super) fn pin(
        self,
        device: &Device,
        packer: &Packer,
        batches: &[Packed<Digits>],
        events: Option<u32>,
    ) -> Result<Input, driftline_tpc::Error> {
        let shelves =
            self.shelves.into_iter().map(|shelf| shelf.into_inner().expect("storing does not panic"));
        let shelves: Vec<_> = shelves.collect();
        let columns = |batch: &Packed<Digits>| {
            let Digits { shelf, slab, start, spans } = batch.rows;
            let mut bytes = &shelves[shelf].slabs[slab][start..];
            let mut columns = spans.map(|span| {
                span.load(bytes.split_off(..batch.count * span.bytes()).expect("the slab holds the batch"))
            });
            let mut start = 0;
            for (end, event) in batch.events.iter().map(|run| (run.end, run.event as u32)) {
                columns[0][start..end].iter_mut().for_each(|line| *line += packer.lines.line(event, 0, 0));
                start = end;
            }
            columns
        };
        let filled = || batches.iter().filter(|batch| batch.count > 0);
        let most = |field: usize| filled().map(|batch| batch.rows.spans[field].most).max().unwrap_or(0);
        let last_line = match events {
            None => most(0),
            Some(events) => {
                let has_last =
                    |batch: &&Packed<_>| batch.events.iter().any(|run| run.event + 1 == i64::from(events));
                let lines =
                    batches.par_iter().filter(has_last).map(|batch| columns(batch)[0].iter().copied().max());
                lines.flatten().max().unwrap_or(0)
            }
        };
        let charge = filled().fold(0, |bits, batch| bits | batch.rows.spans[3].most) as u16;
        let last = Digit { line: last_line, time: most(1), pad: most(2) as u16, charge };
        let first_time = filled().map(|batch| batch.rows.spans[1].least).min().unwrap_or(0);
        let counts: Vec<_> = batches.iter().map(|batch| batch.count).collect();
        let input = Input::digit_columns(device, &counts, first_time, last, events, |i| columns(&batches[i]));
        // Nothing need wait for the memory to go back to the system.
        rayon::spawn(move || drop((shelves, self.host)));
        input
    }
}

/// Repeats the checks in 64 bits, for the row and value to name.
fn find_flaw(packer: &Packer, batch: &Batch) -> Result<(), Flaw> {
    let pads = batch.integers("pad", i64::MIN..=i64::MAX, "64 bits")?;
    packer.locate(batch, |i| pads[i] as f64)?;
    batch.integers("time", 0..=i64::from(LAST_TIME_BIN), TIME_RANGE).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_comes_back_from_each_width() {
        for (most, width) in [(1255, 1), (1256, 2), (66_535, 2), (66_536, 4)] {
            let values = [1001, most, 1000];
            let (span, mut bytes) = (Span::of(&values), vec![0; 3 * width]);
            span.store(&values, &mut bytes);
            assert_eq!((span.bytes(), span.load(&bytes)), (width, values.to_vec()));
        }
        assert!(Span::of(&[0, 4]).is_below(5) && !Span::of(&[0, 5]).is_below(5));
        assert!(!Span::of(&[0, u32::MAX]).is_below(5) && !Span::of(&[1 << 31, 0]).is_below(5));
    }
}
