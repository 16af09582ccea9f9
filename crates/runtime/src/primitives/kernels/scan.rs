//! Prefix sums in two launches. A block owns a *span* of whole tiles: the first launch totals each span, and the
//! second adds up the totals before its span and scans on from there.

use driftline_kernel::{Block, In, Local, Scatter, kernel};

/// Sums are formed in a tree of three levels, each this wide: a run, a group of runs, a tile of groups.
pub const FAN: u32 = 16;
pub const RUNS: u32 = FAN * FAN;
pub const SCAN_TILE: u32 = RUNS * FAN;

/// The value at `index`, or with `flags` whether it is set; 0 past the end. `values` is not empty.
///
/// The load is under no branch, so that a thread's loads can all be in flight at once.
#[inline(always)]
fn addend(values: In<u32>, flags: u32, index: u32) -> u32 {
    let most = if flags != 0 { 1 } else { u32::MAX };
    values.at(index.min(values.len() - 1)).min(most * u32::from(index < values.len()))
}

/// Skips a word in every 32, so that threads walking neighbouring runs use different banks.
#[inline(always)]
fn spread(index: u32) -> u32 {
    index + index / 32
}

/// Replaces the `FAN` cells from `first` by their exclusive sums, and returns their total.
#[inline(always)]
pub fn scan_cells<const N: usize>(cells: &mut Local<u32, N>, first: u32) -> u32 {
    let mut sum = 0u32;
    for k in 0..FAN {
        let value = cells.get(first + k);
        cells.set(first + k, sum);
        sum = sum.wrapping_add(value);
    }
    sum
}

/// The sum of the first `count` of `FAN` cells.
#[inline(always)]
pub fn sum_cells<const N: usize>(cells: &Local<u32, N>, count: u32) -> u32 {
    let mut sum = 0u32;
    for k in 0..FAN {
        sum = sum.wrapping_add(if k < count { cells.get(k) } else { 0 });
    }
    sum
}

/// A block totals its `span` tiles.
#[kernel(block = 256)]
pub fn sum_spans(block: Block, span: u32, flags: u32, values: In<u32>, totals: Scatter<u32>) {
    let mut runs = block.local::<u32, 264>();
    let mut groups = block.local::<u32, 16>();
    let first = block.index() * span;
    let end = (first + span).min(values.len().div_ceil(SCAN_TILE));
    block.phase(RUNS, |run| {
        let mut sum = 0u32;
        for tile in first..end {
            for k in 0..FAN {
                sum = sum.wrapping_add(addend(values, flags, tile * SCAN_TILE + k * RUNS + run));
            }
        }
        runs.set(spread(run), sum);
    });
    block.phase(FAN, |group| {
        groups.set(group, scan_cells(&mut runs, spread(group * FAN)));
    });
    block.phase(1, |_only| {
        totals.set(block.index(), sum_cells(&groups, FAN));
    });
}

/// A block writes the exclusive sums of its `span` tiles or, with `flags`, each set flag's index at its sum.
#[kernel(block = 256)]
pub fn scan_spans(
    block: Block,
    span: u32,
    flags: u32,
    values: In<u32>,
    totals: In<u32>,
    output: Scatter<u32>,
) {
    let mut cells = block.local::<u32, 4224>();
    let mut runs = block.local::<u32, 264>();
    let mut groups = block.local::<u32, 16>();
    // The sum before each group of this tile and, last, before the next tile.
    let mut bases = block.local::<u32, 17>();
    let len = if flags != 0 { values.len() } else { output.len() };
    let mut tile = block.index() * span;
    let end = (tile + span).min(len.div_ceil(SCAN_TILE));

    block.phase(RUNS, |run| {
        let mut sum = 0u32;
        let mut earlier = run;
        while earlier < block.index() {
            sum = sum.wrapping_add(totals.at(earlier));
            earlier += RUNS;
        }
        runs.set(spread(run), sum);
    });
    block.phase(FAN, |group| {
        groups.set(group, scan_cells(&mut runs, spread(group * FAN)));
    });
    block.phase(1, |_only| {
        bases.set(FAN, sum_cells(&groups, FAN));
    });

    block.repeat(|| {
        let first = tile * SCAN_TILE;
        // Neighbouring threads load neighbouring words; in the next phase each walks a run.
        block.phase(RUNS, |lane| {
            for k in 0..FAN {
                cells.set(spread(k * RUNS + lane), addend(values, flags, first + k * RUNS + lane));
            }
        });
        block.phase(RUNS, |run| {
            runs.set(spread(run), scan_cells(&mut cells, spread(run * FAN)));
        });
        block.phase(FAN, |group| {
            groups.set(group, scan_cells(&mut runs, spread(group * FAN)));
        });
        block.phase(1, |_only| {
            let mut sum = bases.get(FAN);
            for group in 0..FAN {
                bases.set(group, sum);
                sum = sum.wrapping_add(groups.get(group));
            }
            bases.set(FAN, sum);
        });
        block.phase(RUNS, |lane| {
            let mut set = 0u32;
            if flags != 0 {
                for group in 0..FAN {
                    set |= addend(values, flags, first + group * RUNS + lane) << group;
                }
            }
            for group in 0..FAN {
                let cell = group * RUNS + lane;
                let in_group = runs.get(spread(cell / FAN)).wrapping_add(cells.get(spread(cell)));
                let sum = bases.get(group).wrapping_add(in_group);
                let index = first + cell;
                if flags == 0 && index < len {
                    output.set(index, sum);
                } else if (set >> group) & 1 != 0 {
                    output.set(sum, index);
                }
            }
        });
        tile += 1;
        tile < end
    });
}
