//! The kernels that the tests launch.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{Block, Faults, In, Out, Round, Scatter, kernel};

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Hit {
    pub x: f32,
    pub y: f32,
    pub row: u16,
    pub flags: [u8; 2],
    pub word: u32,
}

/// Its parameters have the names of those of `launch`.
#[kernel]
pub fn shift_hits(index: u32, stream: u8, by: Hit, count: u64, hits: In<Hit>, moved: &mut Hit) {
    let hit = hits.at(index);
    moved.x = hit.x.mul_add(by.x, by.y);
    moved.y += hit.y;
    moved.row = hit.row + by.row;
    moved.flags = [stream, hit.flags[0]];
    moved.word = hits.len() + (count >> 32) as u32;
}

#[kernel(block = 64, blocks = 16)]
pub fn number_slots(index: u32, mut slots: Out<u32>) {
    for slot in 0..slots.len() {
        slots.set(slot, index * 100);
        let own = slots.get(slot);
        slots.set(slot, own + slot);
    }
}

#[kernel]
pub fn tally(index: u32, values: In<u32>, sums: Scatter<u32>, tickets: Scatter<u32>) {
    let value = values.at(index);
    sums.add(0, value);
    sums.max(1, value);
    sums.min(2, value);
    sums.or(3, value & 0x0f0f);
    tickets.set(sums.fetch_add(4, 1), index);
}

#[kernel]
pub fn mirror(index: u32, hits: Scatter<Hit>, rows: Scatter<u16>, flags: Scatter<u8>) {
    let hit = hits.get(index);
    hits.set(index, Hit { word: hit.word + 1, ..hit });
    rows.set(rows.len() - 1 - index, hit.row);
    flags.set(flags.len() - 1 - index, hit.flags[0]);
}

/// A block sums its 300 values by halving, and finds their extremes and bits.
#[kernel]
pub fn summarise(block: Block, values: In<u32>, mut summary: Out<u32>) {
    let mut cells = block.local::<u32, 512>();
    let mut found = block.local::<u32, 4>();
    let first = block.index() * 300;
    block.phase(4, |i| {
        found.set(i, if i == 0 { u32::MAX } else { 0 });
    });
    block.phase(512, |i| {
        cells.set(i, 0);
        if i >= 300 {
            return;
        }
        let value = values.at(first + i);
        cells.set(i, value);
        found.min(0, value);
        found.max(1, value);
        found.fetch_or(2, value);
        found.fetch_add(3, 1);
    });
    let mut half = 256u32;
    block.repeat(|| {
        block.phase(half, |i| {
            cells.set(i, cells.get(i) + cells.get(i + half));
        });
        half /= 2;
        half > 0
    });
    block.phase(5, |i| {
        summary.set(i, if i < 4 { found.get(i) } else { cells.get(0) });
    });
}

#[kernel]
pub fn report_multiples(index: u32, of: u32, faults: Faults) {
    if index.is_multiple_of(of) {
        faults.report(7, index, of, 9);
    }
}

#[kernel]
pub fn increment(_index: u32, value: &mut u32) {
    *value += 1;
}

/// Slow enough to be still running when the host has moved on.
#[kernel]
pub fn churn(index: u32, steps: u32, seeds: In<u32>, result: &mut u32) {
    let mut state = 0u32;
    for step in 0..steps {
        state = state.wrapping_mul(31).wrapping_add(seeds.at((index + step) % seeds.len()));
    }
    *result = state;
}

/// Wrong on purpose: its result shows the order of a phase and of blocks.
#[kernel]
pub fn race(block: Block, last: Scatter<u32>) {
    block.phase(10, |i| {
        last.set(0, block.index() * 10 + i);
    });
}

/// Notes for each node one more than the round that reaches it.
#[kernel]
pub fn flood(
    index: u32,
    round: Round,
    links: In<[u32; 2]>,
    queue: Scatter<u32>,
    claims: Scatter<u32>,
    rounds: Scatter<u32>,
) {
    let node = queue.get(index);
    rounds.set(node, round.number() + 1);
    for other in links.at(node) {
        if claims.fetch_max(other, 1) == 0 {
            queue.set(round.append(), other);
        }
    }
}
