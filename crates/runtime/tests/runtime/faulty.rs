//! Kernels that go out of range when they are told to, and that emit values.

use driftline_kernel::{Block, In, Out, Scatter, debug_values, kernel};

const PRIMES: [u32; 4] = [2, 3, 5, 7];

#[inline(always)]
fn prime(index: u32) -> u32 {
    PRIMES[index as usize] // a table
}

/// The item `culprit` takes the index `bad` at the access `which`.
#[kernel]
pub fn stray(
    index: u32,
    culprit: u32,
    which: u32,
    bad: u32,
    values: In<u32>,
    sums: Scatter<u32>,
    mut own: Out<u32>,
) {
    let mut at = [0; 8];
    at[which as usize] = if index >= culprit { bad } else { 0 };
    let mut private = [values.at(at[0]), 0, 0]; // a read
    sums.add(at[1], 1); // an atomic
    private[at[2] as usize] += prime(at[3]); // an array
    private.swap(0, at[4] as usize); // a swap
    own.set(at[5], private[0]); // a segment
    let mut next = at[6];
    loop {
        let value = values.at(next); // a search
        if value == 1 {
            break;
        }
        next += 1;
    }
}

#[kernel]
pub fn stray_in_block(block: Block, count: u32, mut firsts: Out<u32>) {
    let mut cells = block.local::<u32, 40>();
    block.phase(count + block.index(), |i| {
        cells.set(i, i + 1); // block memory
    });
    block.phase(1, |_| firsts.set(0, cells.get(0)));
}

#[kernel]
pub fn chatter(index: u32, every: u32, own: &mut u32) {
    *own = index;
    if index.is_multiple_of(every) {
        debug_values!(
            "kinds",
            index,
            0.5 * index as f32,
            -3 * index as i64,
            u64::MAX,
            index > 0,
            -1_i8,
            7_usize
        );
        debug_values!("a \"bare\" tag */");
    }
}
