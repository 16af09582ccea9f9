//! Digits packed for the bus, which sets the pace on a GPU.

mod charge;
pub mod coded;
pub mod format;
mod repeats;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use driftline_runtime::primitives::bits_for;
use driftline_runtime::{Device, HostBuffer, Stream};
use rayon::prelude::*;

use crate::Digit;
use crate::error::{Result, within};
pub use charge::ChargeScale;
use coded::{CodedDigits, Planes};
use format::DigitFormat;

/// Digits in one transfer.
const CHUNK: usize = 1 << 22;

/// How the digits behind clusters are named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DigitNames {
    /// By their place in the input.
    Rows,
    /// By their pad and time, in the cluster's line.
    Cells,
}

/// Consecutive digits of the input.
pub struct Chunk {
    pub content: Content,
    pub len: u64,
    /// A range that holds all its lines.
    pub lines: Range<u32>,
}

pub enum Content {
    /// In the planes of a [`DigitFormat`].
    Packed {
        low: Arc<HostBuffer<u32>>,
        middle: Arc<HostBuffer<u16>>,
        top: Arc<HostBuffer<u16>>,
    },
    Coded(Arc<dyn CodedDigits>),
}

/// A frame's digits, in the input's order.
#[derive(Default)]
pub struct PackedDigits {
    pub format: DigitFormat,
    pub chunks: Vec<Chunk>,
    /// One more than the highest line.
    pub lines: u32,
    pub times: Range<u32>,
    /// Some if the digits behind each cluster are wanted.
    pub names: Option<DigitNames>,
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
            return Ok(Self::default());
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
            let content = Content::Packed { low: low.into(), middle: middle.into(), top: top.into() };
            Ok(Chunk { content, len: len as u64, lines })
        });
        let chunks = chunks.collect::<Result<_>>()?;
        Ok(Self { format, chunks, lines: last.line + 1, times: first_time..last.time + 1, names: None })
    }

    /// See [`crate::Input::coded_digits`].
    pub fn coded(parts: Vec<Arc<dyn CodedDigits>>, first_time: u32, last: Digit) -> Result<Self> {
        let chunk = |part: Arc<dyn CodedDigits>| Chunk {
            len: part.places().into(),
            lines: part.lines(),
            content: Content::Coded(part),
        };
        let chunks: Vec<_> = parts.into_iter().map(chunk).collect();
        if chunks.is_empty() {
            return Ok(Self::default());
        }
        let format = format_for(first_time, last)?;
        Ok(Self { format, chunks, lines: last.line + 1, times: first_time..last.time + 1, names: None })
    }

    /// The digits, with the empty places among them.
    pub fn count(&self) -> u64 {
        self.chunks.iter().map(|chunk| chunk.len).sum()
    }

    /// The device memory that a chunk takes.
    pub fn device_bytes(&self, chunk: usize) -> u64 {
        let Chunk { content, len, .. } = &self.chunks[chunk];
        let coded = if let Content::Coded(part) = content { part.bytes() } else { 0 };
        len * u64::from(self.format.top_at + 16) / 8 + coded
    }

    /// Starts a chunk's way to the device. A coded one is there when `stream` has done its work.
    pub fn send(&self, chunk: usize, uploads: &Stream, stream: &Stream) -> Result<Planes> {
        match &self.chunks[chunk].content {
            Content::Packed { low, middle, top } => Ok(Planes {
                low: uploads.upload_shared(low)?,
                middle: uploads.upload_shared(middle)?,
                top: uploads.upload_shared(top)?,
            }),
            Content::Coded(part) => {
                let mut planes = Planes::new(stream, self.format, part.places())?;
                stream.stage("decoding");
                part.decode(uploads, stream, self.format, &mut planes)?;
                stream.stage("clusters");
                Ok(planes)
            }
        }
    }

    /// A chunk's digits that have a charge.
    pub fn read(&self, chunk: usize, stream: &Stream) -> Result<Vec<Digit>> {
        let has_charge = |digit: &Digit| digit.charge > 0;
        if let Content::Packed { .. } = self.chunks[chunk].content {
            return Ok(self.digits_of(&self.chunks[chunk]).filter(has_charge).collect());
        }
        let Planes { low, middle, top } = self.send(chunk, stream, stream)?;
        let (low, middle, top) = (stream.read(&low)?, stream.read(&middle)?, stream.read(&top)?);
        Ok(unpacked(self.format, &low, &middle, &top).filter(has_charge).collect())
    }

    /// None if it is coded.
    pub fn digits_of<'a>(&self, chunk: &'a Chunk) -> impl Iterator<Item = Digit> + use<'a> {
        match &chunk.content {
            Content::Packed { low, middle, top } => unpacked(self.format, low, middle, top),
            Content::Coded(_) => unpacked(self.format, &[], &[], &[]),
        }
    }

    /// At most so many digits of a chunk are in these lines.
    pub fn count_in(&self, chunk: &Chunk, lines: &Range<u32>) -> u64 {
        match chunk.content {
            Content::Packed { .. } => {
                self.digits_of(chunk).filter(|digit| lines.contains(&digit.line)).count() as u64
            }
            Content::Coded(_) => chunk.len,
        }
    }

    /// Whether it holds a table's rows, which unlike coded digits may repeat one another.
    pub fn is_table(&self) -> bool {
        self.chunks.iter().all(|chunk| matches!(chunk.content, Content::Packed { .. }))
    }
}

fn unpacked<'a>(
    format: DigitFormat,
    low: &'a [u32],
    middle: &'a [u16],
    top: &'a [u16],
) -> impl Iterator<Item = Digit> {
    (0..low.len()).map(move |at| format.unpack(low[at], middle.get(at).copied().unwrap_or(0), top[at]))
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
