//! Digits packed for the bus, which sets the pace on a GPU.

pub mod format;

use std::ops::Range;
use std::sync::Arc;

use driftline_detector::Electronics;
use driftline_runtime::{Device, HostBuffer};
use rayon::prelude::*;

use crate::Digit;
use crate::error::{Result, within};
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
        // From 2²³ on, a float's low bits are its whole part. Unlike a cast, this is vectorised.
        const WHOLE: f32 = (1 << 23) as f32;
        let steps = ((adc.min(self.adc_max) - self.pedestal) * self.steps + 0.5).clamp(0.0, u16::MAX.into());
        let nearest = steps + WHOLE;
        (nearest.to_bits() - u32::from(nearest - WHOLE > steps)) as u16
    }
}

/// Consecutive digits of the input, in the planes of a [`DigitFormat`].
pub struct Chunk {
    pub low: Arc<HostBuffer<u32>>,
    pub middle: Arc<HostBuffer<u16>>,
    pub top: Arc<HostBuffer<u16>>,
    /// A range that holds all its lines.
    pub lines: Range<u32>,
}

/// A frame's digits, in the input's order.
pub struct PackedDigits {
    pub format: DigitFormat,
    pub chunks: Vec<Chunk>,
    /// One more than the highest line.
    pub lines: u32,
    pub times: Range<u32>,
}

/// The narrowest format for digits up to `last`, whose charge has the bits that are set in any.
fn format_for(first_time: u32, last: Digit) -> Result<DigitFormat> {
    let charge_shift = last.charge.trailing_zeros();
    let pad_at = bits_for(u32::from(last.charge) >> charge_shift);
    let time_at = pad_at + bits_for(last.pad.into());
    let line_bits = bits_for(last.line).max(1);
    let bits = time_at + bits_for(last.time - first_time) + line_bits;
    within("bits for a digit's event, sector, row, pad, time and charge", bits.into(), 64)?;
    let top_at = if bits <= 48 { 32 } else { 48 };
    let line_at = top_at + 16 - line_bits;
    Ok(DigitFormat { charge_shift, pad_at, time_at, line_at, top_at, first_time })
}

impl PackedDigits {
    pub fn new(device: &Device, batches: &[Vec<Digit>]) -> Result<Self> {
        let digits = || batches.iter().flatten();
        let last = digits().fold(Digit::default(), |last, digit| Digit {
            line: last.line.max(digit.line),
            time: last.time.max(digit.time),
            pad: last.pad.max(digit.pad),
            charge: last.charge | digit.charge,
        });
        let first_time = digits().map(|digit| digit.time).min().unwrap_or(0);
        let counts: Vec<_> = batches.iter().map(Vec::len).collect();
        let fields = |digit: &Digit| [digit.line, digit.time, digit.pad.into(), digit.charge.into()];
        Self::from_columns(device, &counts, first_time, last, |batch| {
            std::array::from_fn(|field| batches[batch].iter().map(|digit| fields(digit)[field]).collect())
        })
    }

    /// See [`crate::Input::digit_columns`].
    pub fn from_columns(
        device: &Device,
        counts: &[usize],
        first_time: u32,
        last: Digit,
        columns: impl Fn(usize) -> [Vec<u32>; 4] + Sync,
    ) -> Result<Self> {
        let mut count = 0;
        let starts: Vec<_> = counts
            .iter()
            .map(|rows| {
                count += rows;
                count - rows
            })
            .collect();
        if count == 0 {
            return Ok(Self { format: DigitFormat::default(), chunks: Vec::new(), lines: 0, times: 0..0 });
        }
        let format = format_for(first_time, last)?;
        let chunks = (0..count.div_ceil(CHUNK)).into_par_iter().with_max_len(1).map(|chunk| {
            let (first, len) = (chunk * CHUNK, CHUNK.min(count - chunk * CHUNK));
            let mut low = device.host_buffer(len)?;
            let mut middle = device.host_buffer(if format.top_at == 32 { 0 } else { len })?;
            let mut top = device.host_buffer(len)?;
            let mut done = 0;
            for batch in starts.partition_point(|&start| start <= first) - 1..starts.len() {
                let words = words(format, &columns(batch));
                let words = &words[first + done - starts[batch]..];
                fill(&mut low[done..], words, |word| word as u32);
                fill(middle.get_mut(done..).unwrap_or_default(), words, |word| (word >> 32) as u16);
                fill(&mut top[done..], words, |word| (word >> format.top_at) as u16);
                done += words.len();
                if done >= len {
                    break;
                }
            }
            let lines = lines_of(format, &top, last.line);
            Ok(Chunk { low: low.into(), middle: middle.into(), top: top.into(), lines })
        });
        let chunks = chunks.collect::<Result<_>>()?;
        Ok(Self { format, chunks, lines: last.line + 1, times: first_time..last.time + 1 })
    }

    pub fn digits_of<'a>(&'a self, chunk: &'a Chunk) -> impl Iterator<Item = Digit> + 'a {
        let middle = |index| chunk.middle.get(index).copied().unwrap_or(0);
        (0..chunk.low.len())
            .map(move |index| self.format.unpack(chunk.low[index], middle(index), chunk.top[index]))
    }

    /// The input's first two rows that hold a charge in the same cell as `cell`.
    pub fn rows_at(&self, cell: Digit) -> Option<(u64, u64)> {
        let digits = (0..).zip(self.chunks.iter().flat_map(|chunk| self.digits_of(chunk)));
        let mut rows =
            digits.filter(|(_, digit)| digit.charge > 0 && Digit { charge: cell.charge, ..*digit } == cell);
        Some((rows.next()?.0, rows.next()?.0))
    }
}

/// A range that holds all of a chunk's lines, from its top plane alone.
fn lines_of(format: DigitFormat, top: &[u16], last_line: u32) -> Range<u32> {
    let (least, most) = top.iter().fold((u16::MAX, 0), |(least, most), &top| (least.min(top), most.max(top)));
    let middle = if format.top_at == 32 { 0 } else { u16::MAX };
    format.unpack(0, 0, least).line..format.unpack(u32::MAX, middle, most).line.min(last_line) + 1
}

fn words(format: DigitFormat, [lines, times, pads, charges]: &[Vec<u32>; 4]) -> Vec<u64> {
    let digits = lines.iter().zip(times).zip(pads).zip(charges);
    let word = |(((&line, &time), &pad), &charge)| {
        format.pack(Digit { line, time, pad: pad as u16, charge: charge as u16 })
    };
    digits.map(word).collect()
}

/// Stops at the end of the shorter.
fn fill<T>(plane: &mut [T], words: &[u64], part: impl Fn(u64) -> T) {
    plane.iter_mut().zip(words).for_each(|(to, &word)| *to = part(word));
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
            let lines = &packed.chunks[0].lines;
            assert!(lines.contains(&40) && lines.end == line + 1);
        }
    }

    #[test]
    fn a_batch_may_lie_across_two_chunks() {
        let device = Device::open(Backend::Cpu, 0, &DeviceOptions::default()).unwrap();
        let digit = |row: usize| Digit { line: row as u32, time: 7, pad: 3, charge: 16 };
        let batches = [0..CHUNK - 2, 0..0, CHUNK - 2..CHUNK + 3, CHUNK + 3..CHUNK + 4];
        let packed = PackedDigits::new(&device, &batches.map(|rows| rows.map(digit).collect())).unwrap();
        assert!(packed.chunks.iter().flat_map(|chunk| packed.digits_of(chunk)).eq((0..CHUNK + 4).map(digit)));
    }

    #[test]
    fn a_charge_is_rounded_half_up() {
        let scale = ChargeScale::new(&Electronics { adc_max: 4095.0, ..Electronics::default() });
        for adc in (-100..4095 * 64).map(|steps| steps as f32 / 64.0) {
            assert_eq!(scale.quantise(adc), (adc * 16.0 + 0.5) as u16, "{adc}");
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
