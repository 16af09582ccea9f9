//! One pass of a stable radix sort: count each tile's digits, scan the counts digit by digit, and move the keys.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{Block, In, Scatter, kernel};

use super::scan::{FAN, scan_cells, sum_cells};

pub const MAX_DIGIT_BITS: u32 = 8;
const BINS: u32 = 256;
/// The keys ranked at once, and the words of a mask with a bit for each.
const ROUND: u32 = 256;
const MASK_WORDS: u32 = ROUND / 32;
const ROUNDS: u32 = 8;
pub const SORT_TILE: u32 = ROUNDS * ROUND;

/// The bits of a key that one pass sorts by.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct KeyDigit {
    pub shift: u32,
    pub bits: u32,
}

impl KeyDigit {
    #[inline(always)]
    pub fn bins(&self) -> u32 {
        1u32 << self.bits
    }

    #[inline(always)]
    pub fn of(&self, key: u32) -> u32 {
        (key >> self.shift) & (self.bins() - 1)
    }
}

/// An item fetches the key of one index.
#[kernel(block = 256)]
pub fn gather_keys(index: u32, keys: In<u32>, order: In<u32>, key: &mut u32) {
    *key = keys.at(order.at(index));
}

/// A block counts the digits of its tile into `counts[bin * tiles + tile]`.
#[kernel(block = 256)]
pub fn count_digits(block: Block, tiles: u32, digit: KeyDigit, keys: In<u32>, counts: Scatter<u32>) {
    let mut histogram = block.local::<u32, 256>();
    let first = block.index() * SORT_TILE;
    let len = (keys.len() - first).min(SORT_TILE);
    block.phase(BINS, |bin| {
        histogram.set(bin, 0);
    });
    block.phase(ROUND, |lane| {
        // All loads first: an atomic between them would make each wait for the last.
        let mut loaded = [0u32; 8];
        for round in 0..ROUNDS {
            loaded[round as usize] = keys.at(first + (round * ROUND + lane).min(len - 1));
        }
        for round in 0..ROUNDS {
            if round * ROUND + lane < len {
                histogram.fetch_add(digit.of(loaded[round as usize]), 1);
            }
        }
    });
    block.phase(digit.bins(), |bin| {
        counts.set(bin * tiles + block.index(), histogram.get(bin));
    });
}

/// A block sorts its tile in block memory, then writes each digit's keys side by side from `starts`.
///
/// In each round, every key sets its bit in its digit's mask; its rank among equals is the number of lower bits.
/// Empty `indices` stand for 0, 1, 2, ...; with empty `next_keys`, only the indices move.
#[kernel(block = 256)]
pub fn place_digits(
    block: Block,
    tiles: u32,
    digit: KeyDigit,
    keys: In<u32>,
    indices: In<u32>,
    starts: In<u32>,
    next_keys: Scatter<u32>,
    next_indices: Scatter<u32>,
) {
    let mut tile = block.local::<u32, 2048>();
    // For each place in the sorted tile, where its key lies in `tile`.
    let mut origins = block.local::<u16, 2048>();
    let mut masks = block.local::<u32, 2048>();
    // For each digit, its next free place in the sorted tile, and the step from there to the output.
    let mut places = block.local::<u32, 256>();
    let mut steps = block.local::<u32, 256>();
    let mut groups = block.local::<u32, 16>();
    let first = block.index() * SORT_TILE;
    let len = (keys.len() - first).min(SORT_TILE);

    block.phase(ROUND, |lane| {
        for round in 0..ROUNDS {
            let origin = round * ROUND + lane;
            tile.set(origin, keys.at(first + origin.min(len - 1)));
        }
        for word in 0..MASK_WORDS {
            masks.set(word * BINS + lane, 0);
        }
        let counter = lane.min(digit.bins() - 1) * tiles + block.index();
        let start = starts.at(counter);
        steps.set(lane, start);
        places.set(lane, if lane < digit.bins() { starts.at(counter + 1) - start } else { 0 });
    });
    block.phase(FAN, |group| {
        groups.set(group, scan_cells(&mut places, group * FAN));
    });
    block.phase(digit.bins(), |bin| {
        let place = places.get(bin) + sum_cells(&groups, bin / FAN);
        places.set(bin, place);
        steps.set(bin, steps.get(bin).wrapping_sub(place));
    });

    let mut ranked = 0u32;
    block.repeat(|| {
        let lanes = (len - ranked).min(ROUND);
        block.phase(lanes, |lane| {
            masks.fetch_or(lane / 32 * BINS + digit.of(tile.get(ranked + lane)), 1u32 << (lane % 32));
        });
        block.phase(lanes, |lane| {
            let bin = digit.of(tile.get(ranked + lane));
            let lower = masks.get(lane / 32 * BINS + bin) & ((1u32 << (lane % 32)) - 1);
            let mut place = places.get(bin) + lower.count_ones();
            for word in 0..lane / 32 {
                place += masks.get(word * BINS + bin).count_ones();
            }
            origins.set(place, (ranked + lane) as u16);
        });
        block.phase(digit.bins(), |bin| {
            let mut place = places.get(bin);
            for word in 0..MASK_WORDS {
                place += masks.get(word * BINS + bin).count_ones();
                masks.set(word * BINS + bin, 0);
            }
            places.set(bin, place);
        });
        ranked += ROUND;
        ranked < len
    });

    block.phase(ROUND, |lane| {
        // All loads first: a store between them might alias, and would make each wait for the last.
        let mut loaded = [0u32; 8];
        for round in 0..ROUNDS {
            let position = first + u32::from(origins.get((round * ROUND + lane).min(len - 1)));
            loaded[round as usize] = if indices.is_empty() { position } else { indices.at(position) };
        }
        for round in 0..ROUNDS {
            let place = round * ROUND + lane;
            if place < len {
                let key = tile.get(u32::from(origins.get(place)));
                let to = place.wrapping_add(steps.get(digit.of(key)));
                next_indices.set(to, loaded[round as usize]);
                if next_keys.len() > to {
                    next_keys.set(to, key);
                }
            }
        }
    });
}
