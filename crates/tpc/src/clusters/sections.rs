//! Cuts a frame into ranges of lines that are clustered one after the other.
//!
//! Lines are independent, or for a network sectors are, so the cut never changes a result. It bounds the memory and the device's
//! indices, and lets the first sectors of an ordered frame be clustered while the rest arrive.

use std::ops::Range;

use rayon::prelude::*;

use crate::digits::PackedDigits;
use crate::error::{Result, within};

/// Digits that a section should hold.
const USUAL_DIGITS: u64 = 24 << 20;
/// Digits that it may hold: each goes into four tiles at most.
const MAX_DIGITS: u32 = (1 << 30) - 1;
/// Counters that a section's tables should need.
const USUAL_COUNTERS: u64 = 1 << 26;
/// Device memory for each digit and each counter of a section.
const DIGIT_BYTES: u64 = 40;
const COUNTER_BYTES: u64 = 16;

pub struct Sections<'a> {
    digits: &'a PackedDigits,
    rows: u32,
    counters_per_line: u64,
    /// Device memory that a section may use for its digits, and again for its tables.
    bytes: u64,
}

fn overlap(a: &Range<u32>, b: &Range<u32>) -> u64 {
    a.end.min(b.end).saturating_sub(a.start.max(b.start)).into()
}

impl<'a> Sections<'a> {
    pub fn new(digits: &'a PackedDigits, rows: u32, counters_per_line: u64, bytes: u64) -> Self {
        Self { digits, rows, counters_per_line, bytes }
    }

    /// The chunks that may hold digits of these lines.
    pub fn chunks_of(&self, lines: &Range<u32>) -> Vec<usize> {
        let chunks = &self.digits.chunks;
        (0..chunks.len()).filter(|&chunk| overlap(&chunks[chunk].lines, lines) > 0).collect()
    }

    /// Whether a chunk may hold digits of this line or a later one.
    pub fn is_needed_from(&self, chunk: usize, line: u32) -> bool {
        self.digits.chunks[chunk].lines.end > line
    }

    /// The sections, in order. None reaches across the line `cut`.
    pub fn plan(&self, cut: Option<u32>) -> Result<Vec<Range<u32>>> {
        self.plan_in(1, cut)
    }

    /// The same, with no sector cut.
    pub fn plan_of_sectors(&self, cut: Option<u32>) -> Result<Vec<Range<u32>>> {
        within("buckets of time in one sector", self.counters_per_line * u64::from(self.rows), u32::MAX / 2)?;
        self.plan_in(self.rows, cut)
    }

    /// Each section has `least` lines or more.
    fn plan_in(&self, least: u32, cut: Option<u32>) -> Result<Vec<Range<u32>>> {
        // Every section reads all of a shuffled frame, so their number must not grow with its size.
        let (usual, mut sections) = (USUAL_DIGITS.max(self.digits.count() / 24), Vec::new());
        let (cut, end) = (cut.unwrap_or(0), self.digits.lines.next_multiple_of(self.rows));
        self.split(0..cut, usual, least, &mut sections)?;
        self.split(cut..end, usual, least, &mut sections)?;
        Ok(sections)
    }

    fn split(&self, lines: Range<u32>, usual: u64, least: u32, sections: &mut Vec<Range<u32>>) -> Result<()> {
        let chunks = self.chunks_of(&lines);
        if chunks.is_empty() {
            return Ok(());
        }
        let size = |chunk: usize| self.digits.chunks[chunk].len;
        let share = |&chunk: &usize| {
            let own = &self.digits.chunks[chunk].lines;
            size(chunk) * overlap(own, &lines) / own.len() as u64
        };
        let count = lines.len() as u32;
        let (expected, counters) =
            (chunks.iter().map(share).sum::<u64>(), u64::from(count) * self.counters_per_line);
        let digits: u64 = chunks.iter().map(|&chunk| size(chunk)).sum();
        let inside =
            || chunks.par_iter().map(|&chunk| self.digits.count_in(&self.digits.chunks[chunk], &lines)).sum();
        // A few digits far apart in time would have the tables of every line between them cleared.
        if counters > USUAL_COUNTERS && digits < self.counters_per_line && inside() == 0 {
            return Ok(());
        }
        let usual_size = (expected <= usual || count <= self.rows) && counters <= USUAL_COUNTERS;
        let fits = (expected * DIGIT_BYTES).max(counters * COUNTER_BYTES) <= self.bytes;
        if (usual_size && fits) || count == least {
            let digits = if digits > u64::from(MAX_DIGITS) { inside() } else { digits };
            if digits <= u64::from(MAX_DIGITS) || count == least {
                within(
                    if least == 1 { "digits in one pad row" } else { "digits in one sector" },
                    digits,
                    MAX_DIGITS,
                )?;
                sections.push(lines);
                return Ok(());
            }
        }
        let unit = if count > self.rows { self.rows } else { 1 };
        let middle = lines.start + count / unit / 2 * unit;
        self.split(lines.start..middle, usual, least, sections)?;
        self.split(middle..lines.end, usual, least, sections)
    }
}

#[cfg(test)]
mod tests {
    use driftline_runtime::{Backend, Device, DeviceOptions};

    use super::*;
    use crate::Digit;

    #[test]
    fn sections_cover_the_lines_in_whole_sectors_until_one_is_too_large() {
        let device = Device::open(Backend::Cpu, 0, &DeviceOptions::default()).unwrap();
        let digits = [0, 35].map(|line| Digit { line, time: 5, pad: 1, charge: 64 });
        let digits = PackedDigits::new(&device, &[digits.to_vec()]).unwrap();
        let plan =
            |counters_per_line| Sections::new(&digits, 10, counters_per_line, u64::MAX).plan(None).unwrap();
        assert_eq!(plan(USUAL_COUNTERS / 20), [0..20, 20..40]);
        assert_eq!(plan(USUAL_COUNTERS / 5), [0..5, 5..10, 30..35, 35..40]);
        assert_eq!(plan(2 * USUAL_COUNTERS), [0..1, 35..36]);
        assert_eq!(Sections::new(&digits, 10, 1, u64::MAX).plan(Some(10)).unwrap(), [0..10, 10..40]);
    }
}
