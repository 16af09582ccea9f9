//! Seeded damage. `DRIFTLINE_FUZZ=TIMES[:SEED]` makes each test of it so many times as long, and draws other cases.

use std::env;

/// Where counts and offsets go wrong.
const EDGES: [u64; 10] = [0, 1, 0x7f, 0x80, 0xff, 0x7fff, 0xffff, 0x7fff_ffff, 0xffff_ffff, u64::MAX];
/// The longest stretch that is moved or overwritten.
const STRETCH: usize = 200;

fn setting(place: usize) -> Option<u64> {
    let text = env::var("DRIFTLINE_FUZZ").ok().filter(|text| !text.is_empty())?;
    Some(text.split(':').nth(place)?.parse().expect("DRIFTLINE_FUZZ is TIMES or TIMES:SEED"))
}

/// The rounds of a test that usually has so many.
pub fn times(usual: usize) -> usize {
    usual * setting(0).unwrap_or(1) as usize
}

/// The seed of a test that usually has this one.
pub fn seed(usual: u64) -> u64 {
    usual ^ setting(1).unwrap_or(0) << 16
}

/// Random numbers (SplitMix64), and the damage that they choose.
pub struct Fuzz(u64);

impl Fuzz {
    /// From the [`seed`] for `usual`.
    pub fn new(usual: u64) -> Self {
        Self(seed(usual))
    }

    /// A number from 0.
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % end as u64) as usize
    }

    /// Changes a few bytes, and keeps the length.
    pub fn overwrite(&mut self, bytes: &mut [u8]) {
        let at = self.below(bytes.len());
        let edge = EDGES[self.below(EDGES.len())].to_le_bytes();
        let new: &[u8] = match self.below(5) {
            0 => &[bytes[at] ^ 1 << self.below(8)],
            1 => &[self.below(256) as u8],
            // Nearly 2³¹, as a number of seven bits a byte: with a sign, and without.
            2 => &[0xfe, 0xff, 0xff, 0xff, [0x0f, 0x07][self.below(2)]],
            _ => &edge[..1 << self.below(4)],
        };
        bytes[at..].iter_mut().zip(new).for_each(|(byte, new)| *byte = *new);
    }

    /// A copy with one to three faults: bytes overwritten, a stretch moved, lost or doubled, or the end cut off.
    pub fn damaged(&mut self, sound: &[u8]) -> Vec<u8> {
        let mut bytes = sound.to_vec();
        for _ in 0..=self.below(3) {
            let length = self.below(STRETCH.min(bytes.len()));
            let [from, to] = [(); 2].map(|()| self.below(bytes.len() - length));
            match self.below(16) {
                0 => bytes.truncate(from + 1),
                1 => drop(bytes.drain(from..from + length)),
                2 => bytes.copy_within(from..from + length, to),
                3 => drop(bytes.splice(to..to, bytes[from..from + length].to_vec())),
                _ => self.overwrite(&mut bytes),
            }
        }
        bytes
    }
}
