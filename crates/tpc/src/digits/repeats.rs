//! Adds up the digits that share a pad and a time. It is done only after the cluster finder has met such a pair.

use driftline_runtime::Device;
use rayon::prelude::*;

use super::{CHUNK, PackedDigits};
use crate::Digit;
use crate::error::Result;

/// The digits are sorted in parts of about this size, which bounds the memory, and in few, which bounds the time.
const USUAL_PART: u64 = 1 << 25;
const MAX_PARTS: u64 = 8;

impl PackedDigits {
    /// The same rows, and how many were repeats. The highest digit of each pad and time has the sum of their
    /// charges, up to `most`, and the others have none.
    pub fn without_repeats(&self, device: &Device, most: u16) -> Result<(Self, u64)> {
        let parts = self.count().div_ceil(USUAL_PART).min(MAX_PARTS) as u32;
        let mut changes: Vec<_> = (0..parts).flat_map(|part| self.new_charges(part, parts, most)).collect();
        changes.par_sort_unstable();
        let repeats = changes.iter().filter(|(_, charge)| *charge == 0).count() as u64;

        // Every bit of the pad and the charge, which lie below the time.
        let widest = self.format.unpack(((1_u64 << self.format.time_at) - 1) as u32, 0, 0);
        let charge = changes.iter().fold(widest.charge, |bits, (_, charge)| bits | charge);
        let last = Digit { line: self.lines - 1, time: self.times.end - 1, pad: widest.pad, charge };
        let counts: Vec<_> = self.chunks.iter().map(|chunk| chunk.len as usize).collect();
        let merged = Self::from_columns(device, &counts, self.times.start, last, |chunk| {
            let fields =
                |digit: Digit| (digit.line, digit.time, u32::from(digit.pad), u32::from(digit.charge));
            let (lines, times, pads, mut charges): (_, _, _, Vec<_>) =
                self.digits_of(&self.chunks[chunk]).map(fields).collect();
            let later = &changes[changes.partition_point(|(row, _)| row / CHUNK < chunk)..];
            for &(row, charge) in later.iter().take_while(|(row, _)| row / CHUNK == chunk) {
                charges[row % CHUNK] = charge.into();
            }
            [lines, times, pads, charges]
        })?;
        Ok((Self { names: self.names, ..merged }, repeats))
    }

    /// The rows whose charge changes, among the lines that are `part` modulo `parts`.
    fn new_charges(&self, part: u32, parts: u32, most: u16) -> Vec<(usize, u16)> {
        let of_chunk = |(number, chunk)| {
            let digits = self.digits_of(chunk).zip(number * CHUNK..);
            let own = digits.filter(move |(digit, _)| digit.charge > 0 && digit.line % parts == part);
            own.map(|(digit, row)| (self.format.pack(digit) >> self.format.pad_at, digit.charge, row))
        };
        let mut digits: Vec<(u64, u16, usize)> =
            self.chunks.par_iter().enumerate().flat_map_iter(of_chunk).collect();
        digits.par_sort_unstable();
        let mut changes = Vec::new();
        for same in digits.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() > 1) {
            let sum = same.iter().fold(0_u16, |sum, (_, charge, _)| sum.saturating_add(*charge)).min(most);
            changes.extend(
                same.iter()
                    .rev()
                    .enumerate()
                    .map(|(rank, (.., row))| (*row, if rank == 0 { sum } else { 0 })),
            );
        }
        changes
    }
}
