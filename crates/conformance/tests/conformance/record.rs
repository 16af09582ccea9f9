//! The input and the output of the test kernels.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::Out;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Case {
    pub a: u64,
    pub b: u64,
}

pub struct Record<'a> {
    words: Out<'a, u32>,
    used: u32,
}

impl<'a> Record<'a> {
    pub fn new(words: Out<'a, u32>) -> Self {
        Self { words, used: 0 }
    }

    pub fn word(&mut self, word: u32) {
        self.words.set(self.used, word);
        self.used += 1;
    }

    pub fn long(&mut self, long: u64) {
        self.word(long as u32);
        self.word((long >> 32) as u32);
    }

    pub fn flag(&mut self, flag: bool) {
        self.word(flag.into());
    }

    /// Which NaN an operation gives differs between devices.
    pub fn float(&mut self, float: f32) {
        self.word(if float.is_nan() { u32::MAX } else { float.to_bits() });
    }
}
