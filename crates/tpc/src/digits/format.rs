//! A digit as one integer, with each field as wide as the frame needs.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Scatter};

use crate::Digit;

/// From the lowest bit: charge, pad, time, line. The integer is stored in planes: its low 32 bits,
/// its top 16, and the 16 between them if it needs more than 48.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct DigitFormat {
    /// Low bits that are 0 in every charge.
    pub charge_shift: u32,
    /// The lowest bit of the pad.
    pub pad_at: u32,
    /// The lowest bit of the time.
    pub time_at: u32,
    /// The lowest bit of the line.
    pub line_at: u32,
    /// 32 or 48.
    pub top_at: u32,
    /// The time that is stored as 0.
    pub first_time: u32,
}

#[inline(always)]
fn bit_field(word: u64, from: u32, to: u32) -> u32 {
    ((word & ((1_u64 << to) - 1)) >> from) as u32
}

impl DigitFormat {
    /// The integer of a digit.
    #[inline(always)]
    pub fn pack(&self, digit: Digit) -> u64 {
        (u64::from(digit.charge) >> self.charge_shift)
            | (u64::from(digit.pad) << self.pad_at)
            | (u64::from(digit.time - self.first_time) << self.time_at)
            | (u64::from(digit.line) << self.line_at)
    }

    /// The digit that has these parts.
    #[inline(always)]
    pub fn unpack(&self, low: u32, middle: u16, top: u16) -> Digit {
        let word = u64::from(low) | (u64::from(middle) << 32) | (u64::from(top) << self.top_at);
        Digit {
            line: (word >> self.line_at) as u32,
            time: bit_field(word, self.time_at, self.line_at) + self.first_time,
            pad: bit_field(word, self.pad_at, self.time_at) as u16,
            charge: (bit_field(word, 0, self.pad_at) << self.charge_shift) as u16,
        }
    }

    /// Puts an integer into the planes.
    #[inline(always)]
    pub fn store(&self, low: Scatter<u32>, middle: Scatter<u16>, top: Scatter<u16>, index: u32, word: u64) {
        low.set(index, word as u32);
        if self.top_at != 32 {
            middle.set(index, (word >> 32) as u16);
        }
        top.set(index, (word >> self.top_at) as u16);
    }

    /// The digit at a place in the planes.
    #[inline(always)]
    pub fn load(&self, low: In<u32>, middle: In<u16>, top: In<u16>, index: u32) -> Digit {
        let between = if self.top_at == 32 { 0 } else { middle.at(index) };
        self.unpack(low.at(index), between, top.at(index))
    }
}
