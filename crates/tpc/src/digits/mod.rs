//! Digits packed for the bus, which sets the pace on a GPU.

pub mod format;

use std::ops::Range;
use std::sync::Arc;

use driftline_detector::Electronics;
use driftline_runtime::{Device, HostBuffer};
use rayon::prelude::*;

use crate::Digit;
use crate::error::{Result, within};
use crate::input::rows_from;
use crate::launch::bits_for;
use format::DigitFormat;

/// Digits in one transfer.
const CHUNK: usize = 1 << 22;
/// A charge resolves at best 1/16 of an ADC count.
const FINEST_STEPS: f32 = 16.0;

/// Turns ADC counts into the 16-bit charge of a [`Digit`].
#[derive(Clone, Copy, Debug)]
pub struct ChargeScale {
    pedestal: f32,
    adc_max: f32,
    /// Charge steps to an ADC count; a power of two.
    pub(crate) steps: f32,
}

impl ChargeScale {
    /// The finest scale that holds the electronics' range.
    pub fn new(electronics: &Electronics) -> Self {
        let mut steps = FINEST_STEPS;
        while (electronics.adc_max - electronics.pedestal) * steps > f32::from(u16::MAX) {
            steps /= 2.0;
        }
        Self { pedestal: electronics.pedestal, adc_max: electronics.adc_max, steps }
    }

    /// The charge above the pedestal: 0 at or below it, and saturating with the electronics.
    #[inline]
    pub fn quantise(&self, adc: f32) -> u16 {
        ((adc.min(self.adc_max) - self.pedestal) * self.steps + 0.5) as u16
    }
}

/// Consecutive digits of the input, in the planes of a [`DigitFormat`].
pub struct Chunk {
    pub low: Arc<HostBuffer<u32>>,
    pub middle: Arc<HostBuffer<u16>>,
    pub top: Arc<HostBuffer<u16>>,
}

/// A frame's digits, in the input's order.
pub struct PackedDigits {
    pub format: DigitFormat,
    pub chunks: Vec<Chunk>,
    /// One more than the highest line.
    pub lines: u32,
    pub times: Range<u32>,
}

/// What the fields of some digits span.
#[derive(Clone, Copy)]
struct Extent {
    last_line: u32,
    first_time: u32,
    last_time: u32,
    last_pad: u16,
    charge_bits: u16,
}

impl Extent {
    fn of(digit: &Digit) -> Self {
        Self {
            last_line: digit.line,
            first_time: digit.time,
            last_time: digit.time,
            last_pad: digit.pad,
            charge_bits: digit.charge,
        }
    }

    fn union(self, other: Self) -> Self {
        Self {
            last_line: self.last_line.max(other.last_line),
            first_time: self.first_time.min(other.first_time),
            last_time: self.last_time.max(other.last_time),
            last_pad: self.last_pad.max(other.last_pad),
            charge_bits: self.charge_bits | other.charge_bits,
        }
    }

    fn format(&self) -> Result<DigitFormat> {
        let charge_shift = self.charge_bits.trailing_zeros();
        let pad_at = bits_for(u32::from(self.charge_bits) >> charge_shift);
        let time_at = pad_at + bits_for(self.last_pad.into());
        let line_bits = bits_for(self.last_line).max(1);
        let bits = time_at + bits_for(self.last_time - self.first_time) + line_bits;
        within("bits for a digit's event, sector, row, pad, time and charge", bits.into(), 64)?;
        let top_at = if bits <= 48 { 32 } else { 48 };
        let line_at = top_at + 16 - line_bits;
        Ok(DigitFormat { charge_shift, pad_at, time_at, line_at, top_at, first_time: self.first_time })
    }
}

impl PackedDigits {
    pub fn new(device: &Device, batches: &[Vec<Digit>]) -> Result<Self> {
        let extents =
            batches.par_iter().filter_map(|batch| batch.iter().map(Extent::of).reduce(Extent::union));
        let Some(extent) = extents.reduce_with(Extent::union) else {
            return Ok(Self { format: DigitFormat::default(), chunks: Vec::new(), lines: 0, times: 0..0 });
        };
        let format = extent.format()?;
        let count: usize = batches.iter().map(Vec::len).sum();
        let chunks = (0..count.div_ceil(CHUNK)).into_par_iter().map(|chunk| {
            let len = CHUNK.min(count - chunk * CHUNK);
            let mut low = device.host_buffer(len)?;
            let mut middle = device.host_buffer(if format.top_at == 32 { 0 } else { len })?;
            let mut top = device.host_buffer(len)?;
            let (lows, middles, tops) = (&mut *low, &mut *middle, &mut *top);
            rows_from(batches, chunk * CHUNK).take(len).enumerate().for_each(|(index, digit)| {
                let word = format.pack(*digit);
                lows[index] = word as u32;
                tops[index] = (word >> format.top_at) as u16;
                if let Some(middle) = middles.get_mut(index) {
                    *middle = (word >> 32) as u16;
                }
            });
            Ok(Chunk { low: low.into(), middle: middle.into(), top: top.into() })
        });
        let chunks = chunks.collect::<Result<_>>()?;
        Ok(Self {
            format,
            chunks,
            lines: extent.last_line + 1,
            times: extent.first_time..extent.last_time + 1,
        })
    }

    pub fn digits_of<'a>(&'a self, chunk: &'a Chunk) -> impl Iterator<Item = Digit> + 'a {
        let middle = |index| chunk.middle.get(index).copied().unwrap_or(0);
        (0..chunk.low.len())
            .map(move |index| self.format.unpack(chunk.low[index], middle(index), chunk.top[index]))
    }

    /// A range that holds all of a chunk's lines, from its top plane alone.
    pub fn lines_of(&self, chunk: &Chunk) -> Range<u32> {
        let (least, most) =
            chunk.top.iter().fold((u16::MAX, 0), |(least, most), &top| (least.min(top), most.max(top)));
        let middle = if chunk.middle.is_empty() { 0 } else { u16::MAX };
        let last = self.format.unpack(u32::MAX, middle, most).line.min(self.lines - 1);
        self.format.unpack(0, 0, least).line..last + 1
    }

    /// The input's first two rows that hold a charge in the same cell as `cell`.
    pub fn rows_at(&self, cell: Digit) -> Option<(u64, u64)> {
        let digits = (0..).zip(self.chunks.iter().flat_map(|chunk| self.digits_of(chunk)));
        let mut rows =
            digits.filter(|(_, digit)| digit.charge > 0 && Digit { charge: cell.charge, ..*digit } == cell);
        Some((rows.next()?.0, rows.next()?.0))
    }
}

#[cfg(test)]
mod tests {
    use driftline_runtime::{Backend, DeviceOptions};

    use super::*;

    #[test]
    fn packing_keeps_every_field_in_either_width() {
        let device = Device::open(Backend::Cpu, 0, &DeviceOptions::default()).unwrap();
        for (line, charge, top_at) in [(5471, 1023 * 16, 32), (3_000_000, 65_535, 48)] {
            let digits = [
                Digit { line, time: 114_000, pad: 137, charge },
                Digit { line: 40, time: 100_000, pad: 0, charge: 48 },
            ];
            let packed = PackedDigits::new(&device, &[vec![digits[0]], vec![], vec![digits[1]]]).unwrap();
            assert_eq!(packed.format.top_at, top_at);
            assert_eq!(packed.digits_of(&packed.chunks[0]).collect::<Vec<_>>(), digits);
            let lines = packed.lines_of(&packed.chunks[0]);
            assert!(lines.contains(&40) && lines.end == line + 1);
        }
    }

    #[test]
    fn the_scale_holds_the_range_of_the_electronics() {
        let scale = ChargeScale::new(&Electronics { pedestal: 70.0, ..Electronics::default() });
        assert_eq!([60.0, 73.5, 5000.0].map(|adc| scale.quantise(adc)), [0, 56, 953 * 16]);
        let wide = ChargeScale::new(&Electronics { adc_max: 16_383.0, ..Electronics::default() });
        assert_eq!(wide.quantise(16_383.0), 16_383 * 4);
    }
}
