//! Settles which candidates keep which hits. They stay in the order of their seeds, in which neighbours
//! share the cache.

use driftline_kernel::{Block, In, Out, Scatter, kernel};

use super::follow::Candidate;
use crate::fit::runs::Run;
use crate::hits::index::{Hit, Origin};
use crate::records::NONE;

/// The share of its hits that a candidate must win.
const MIN_SHARE: f32 = 0.6;
/// Hits whose owners are asked for together, so that their delays overlap.
const OWNERS_AT_ONCE: u32 = 8;

/// One thread a rank, from the worst candidate to the best: gives that candidate its bid.
#[kernel]
pub fn rank_candidates(rank: u32, order: In<u32>, bids: Scatter<u32>) {
    bids.set(order.at(rank), rank + 1);
}

/// One block a candidate: bids for its hits.
#[kernel(block = 32)]
pub fn claim_hits(
    block: Block,
    rows: u32,
    candidates: In<Candidate>,
    bids: In<u32>,
    lists: In<u32>,
    owners: Scatter<u32>,
) {
    let (number, bid) = (block.index(), bids.at(block.index()));
    block.phase(candidates.at(number).hits, |place| owners.max(lists.at(number * rows + place), bid));
}

/// One thread a candidate: keeps the hits that it won, and counts them, or 0 if they are too few to accept it.
#[kernel]
pub fn count_won_hits(
    number: u32,
    min_hits: u32,
    candidates: In<Candidate>,
    bids: In<u32>,
    owners: In<u32>,
    mut list: Out<u32>,
    count: &mut u32,
    counts_by_rank: Scatter<u32>,
) {
    let (hits, bid) = (candidates.at(number).hits, bids.at(number));
    let mut won = 0;
    for first in (0..hits).step_by(OWNERS_AT_ONCE as usize) {
        let mut claims = [(0, 0); OWNERS_AT_ONCE as usize];
        for at in 0..OWNERS_AT_ONCE {
            let hit = list.get((first + at).min(hits - 1));
            claims[at as usize] = (hit, owners.at(hit));
        }
        for at in 0..OWNERS_AT_ONCE {
            let (hit, owner) = claims[at as usize];
            if (owner == bid) & (first + at < hits) {
                if won < first + at {
                    list.set(won, hit);
                }
                won += 1;
            }
        }
    }
    *count = if won >= min_hits && won as f32 >= MIN_SHARE * hits as f32 { won } else { 0 };
    counts_by_rank.set(bid - 1, *count);
}

/// One block a candidate: if accepted, lists its hits from the inside out, and marks them as used.
#[kernel(block = 32)]
pub fn keep_won_hits(block: Block, rows: u32, lists: In<u32>, mut listed: Out<u32>, hits: Scatter<Hit>) {
    let count = listed.len();
    block.phase(count, |place| {
        let hit = lists.at(block.index() * rows + count - 1 - place);
        listed.set(place, hit);
        hits.set(hit, hits.get(hit).used());
    });
}

/// One thread an accepted candidate, from the worst to the best: describes it for the fit.
#[kernel]
pub fn describe_pieces(
    index: u32,
    first_slot: u32,
    accepted: In<u32>,
    order: In<u32>,
    candidates: In<Candidate>,
    offsets: In<u32>,
    listed: In<u32>,
    origins: In<Origin>,
    piece: &mut Run,
) {
    let number = order.at(accepted.at(index));
    let key = listed.at(offsets.at(number));
    *piece = Run {
        helix: candidates.at(number).helix,
        first: first_slot + offsets.at(number),
        count: offsets.at(number + 1) - offsets.at(number),
        volume: u32::from(origins.at(key).volume),
        key,
        twin: NONE,
        cathode: 0.0,
    };
}
