//! Settles which candidates keep which hits.

use driftline_kernel::{In, Out, Scatter, kernel};

use super::follow::Candidate;
use crate::fit::runs::Run;
use crate::hits::index::{Hit, Origin};
use crate::records::NONE;

/// The share of its hits that a candidate must win.
const MIN_SHARE: f32 = 0.6;

/// One thread a candidate, from the worst to the best: bids for its hits with its rank.
#[kernel]
pub fn claim_hits(
    rank: u32,
    rows: u32,
    order: In<u32>,
    candidates: In<Candidate>,
    lists: In<u32>,
    owners: Scatter<u32>,
) {
    let candidate = order.at(rank);
    for place in 0..candidates.at(candidate).hits {
        owners.max(lists.at(candidate * rows + place), rank + 1);
    }
}

/// One thread a candidate: counts the hits that it won, or 0 if they are too few to accept it.
#[kernel]
pub fn count_won_hits(
    rank: u32,
    rows: u32,
    min_hits: u32,
    order: In<u32>,
    candidates: In<Candidate>,
    lists: In<u32>,
    owners: In<u32>,
    count: &mut u32,
) {
    let candidate = order.at(rank);
    let hits = candidates.at(candidate).hits;
    let mut won = 0;
    for place in 0..hits {
        won += u32::from(owners.at(lists.at(candidate * rows + place)) == rank + 1);
    }
    *count = if won >= min_hits && won as f32 >= MIN_SHARE * hits as f32 { won } else { 0 };
}

/// One thread a candidate: if accepted, lists the hits that it won from the inside out.
#[kernel]
pub fn keep_won_hits(
    rank: u32,
    rows: u32,
    order: In<u32>,
    lists: In<u32>,
    owners: In<u32>,
    mut listed: Out<u32>,
) {
    let candidate = order.at(rank);
    let mut left = listed.len();
    let mut place = candidate * rows;
    while left > 0 {
        let hit = lists.at(place);
        place += 1;
        if owners.at(hit) == rank + 1 {
            left -= 1;
            listed.set(left, hit);
        }
    }
}

/// One thread a hit: marks it as used if its owner was accepted, and clears the bid for the next round.
#[kernel]
pub fn mark_used_hits(index: u32, won: In<u32>, owner: &mut u32, hits: Scatter<Hit>) {
    if *owner != 0 && won.at(*owner - 1) != 0 {
        hits.set(index, hits.get(index).used());
    }
    *owner = 0;
}

/// One thread an accepted candidate: describes it for the fit.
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
    let rank = accepted.at(index);
    let key = listed.at(offsets.at(rank));
    *piece = Run {
        helix: candidates.at(order.at(rank)).helix,
        first: first_slot + offsets.at(rank),
        count: offsets.at(rank + 1) - offsets.at(rank),
        volume: u32::from(origins.at(key).volume),
        key,
        twin: NONE,
        cathode: 0.0,
    };
}
