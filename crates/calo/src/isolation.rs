//! How many of the cells around a cluster are in no other.

use driftline_kernel::{Block, In, Scatter, kernel};

use crate::records::{RimPart, Rules, Share};
use crate::sums::ratio;

/// A cluster's positive energy in fixed point, so that threads may add their parts in any order.
const WHOLE: u32 = 1 << 23;
/// A block has a bit for each cell of a *window*, so that each bordering cell counts once.
const WINDOW_WORDS: u32 = 6144;
const NO_WINDOW: u32 = u32::MAX;

/// A cell's layer, and its `part` of its cluster's positive energy.
#[inline(always)]
pub fn portion(layer: u32, part: f32) -> u32 {
    layer * (2 * WHOLE) + part.mul_add(WHOLE as f32, 0.5) as u32
}

/// Sets a bit for each slot that is in a cluster. `clustered` starts as zeros.
#[kernel]
pub fn map_members(index: u32, members: In<u32>, clustered: Scatter<u32>) {
    clustered.or(members.at(index) / 32, 1 << (members.at(index) % 32));
}

/// A block measures one of the `kept` clusters. It takes the windows that hold a bordering cell in turn.
#[kernel(block = 128)]
pub fn isolate_clusters(
    block: Block,
    rules: Rules,
    rim_starts: In<u32>,
    rims: In<RimPart>,
    clustered: In<u32>,
    kept: In<u32>,
    anchors: In<u32>,
    starts: In<u32>,
    shares: In<Share>,
    portions: In<u32>,
    isolations: Scatter<f32>,
) {
    let mut seen = block.local::<u32, { WINDOW_WORDS as usize }>();
    // For each layer: bordering cells, the free ones among them, and energy.
    let mut sums = block.local::<u32, 768>();
    let mut next = block.local::<u32, 1>();
    let cluster = kept.at(block.index());
    let (first, cells) = (starts.at(cluster), starts.at(cluster + 1) - starts.at(cluster));
    let base = (anchors.at(cluster) - rules.cell(anchors.at(cluster))) / 32;
    let mut start = 0u32;
    block.phase(3 * rules.layers, |word| sums.set(word, 0));
    block.repeat(|| {
        block.phase(WINDOW_WORDS, |word| seen.set(word, 0));
        block.phase(1, |_only| next.set(0, NO_WINDOW));
        block.phase(cells, |at| {
            let cell = shares.at(first + at).cell;
            let word = (cell / 32).wrapping_sub(start);
            rim_starts.prefetch(cell);
            if word < WINDOW_WORDS {
                seen.fetch_or(word, 1 << (cell % 32));
            }
        });
        block.phase(cells, |at| {
            let (cell, own) = (shares.at(first + at).cell, portions.at(first + at));
            let (mut place, mut around, mut taken) = (rim_starts.at(cell), 0u32, 0u32);
            while rims.at(place).bits != 0 {
                let RimPart { step, bits } = rims.at(place);
                let word = (cell / 32).wrapping_add(step);
                if word.wrapping_sub(start) < WINDOW_WORDS {
                    let new = bits & !seen.fetch_or(word - start, bits);
                    around += new.count_ones();
                    taken += (new & clustered.at(base + word)).count_ones();
                } else if word > start {
                    next.min(0, word);
                }
                place += 1;
            }
            let words = 3 * (own / (2 * WHOLE));
            sums.fetch_add(words, around);
            sums.fetch_add(words + 1, around - taken);
            sums.fetch_add(words + 2, if start == 0 { own % (2 * WHOLE) } else { 0 });
        });
        start = next.get(0);
        start != NO_WINDOW
    });
    block.phase(1, |_only| {
        let (mut free, mut weights) = (0.0f32, 0.0f32);
        for layer in 0..rules.layers {
            let (around, energy) = (sums.get(3 * layer) as f32, sums.get(3 * layer + 2) as f32);
            free += energy * ratio(sums.get(3 * layer + 1) as f32, around);
            weights += if around > 0.0 { energy } else { 0.0 };
        }
        isolations.set(cluster, ratio(free, weights));
    });
}
