//! Block arrays, phases, repeats and atomics.

use driftline_kernel::{Block, In, Local, Out, Scatter, kernel};

use crate::record::Case;

/// More than a block has threads.
const CELLS: usize = 300;

#[kernel]
pub fn tally(index: u32, cases: In<Case>, totals: Scatter<u32>) {
    let word = cases.at(index).a as u32;
    totals.add(0, word >> 8);
    totals.max(1, word >> 1);
    totals.or(2, 1 << (word % 29));
    totals.min(3, word);
    totals.add(4, totals.fetch_add(5, 2));
    if index == 0 {
        totals.set(6, totals.get(7) + totals.len());
    }
}

/// A helper with phases of its own.
fn summarise(block: Block, n: u32, cells: &Local<u32, CELLS>, summary: &mut Local<u32, 4>) -> u32 {
    block.phase(4, |i| summary.set(i, if i == 1 { u32::MAX } else { 0 }));
    block.phase(n, |i| {
        let cell = cells.get(i);
        summary.max(0, cell);
        summary.min(1, cell);
        summary.fetch_or(2, 1 << (cell % 32));
        for bit in 0..4 {
            if cell >> bit & 1 == 0 {
                return;
            }
            summary.fetch_add(3, 1);
        }
    });
    summary.get(0) ^ summary.get(1) ^ summary.get(2) ^ summary.get(3)
}

#[kernel(block = 64)]
pub fn blocks(block: Block, cases: In<Case>, totals: In<u32>, mut words: Out<u32>) {
    let mut cells = block.local::<u32, CELLS>();
    let mut summary: Local<u32, 4> = block.local();
    let mut shared = block.local::<Case, 1>();
    let case = cases.at(block.index());
    let n = (case.a % CELLS as u64) as u32;
    block.phase(n, |i| cells.set(i, (case.b as u32 ^ i).wrapping_mul(2_654_435_761) >> 12));

    let mut rounds = 0;
    block.repeat(|| {
        block.phase(1, |_| summary.set(0, 0));
        block.phase(n, |i| {
            if cells.get(i) < 1000 {
                return;
            }
            cells.set(i, cells.get(i) / 3);
            summary.max(0, 1);
        });
        rounds += 1;
        // The next phase overwrites this, so all threads must have read it first.
        summary.get(0) != 0
    });

    let digest = summarise(block, n, &cells, &mut summary);
    block.phase(1, |_| {
        summary.set(0, 0);
        shared.set(0, Case { a: rounds, ..case });
    });
    block.phase(n, |i| words.set(i, cells.get(n - 1 - i) ^ digest));
    block.phase(totals.len(), |i| words.set(n + i, totals.at(i) ^ words.get(n + i) ^ shared.get(0).a as u32));
}
