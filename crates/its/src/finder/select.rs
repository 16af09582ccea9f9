//! Settles which candidates keep their hits: the best first, as if one by one.

use driftline_kernel::{In, Out, Scatter, kernel};

use super::walk::Haul;
use crate::index::grid::Hit;

const OPEN: u32 = 0;
const ACCEPTED: u32 = 1;
const REJECTED: u32 = 2;

/// One thread a candidate, from the worst to the best. If all its hits are still free, it bids for them.
/// Each turn's bids start above the last one's.
#[kernel]
pub fn bid_for_hits(
    rank: u32,
    least_bid: u32,
    room: u32,
    order: In<u32>,
    hauls: In<Haul>,
    lists: In<u32>,
    hits: In<Hit>,
    fate: &mut u32,
    bids: Scatter<u32>,
) {
    let (first, count) = (order.at(rank) * room, hauls.at(order.at(rank)).hits);
    for place in first..first + count {
        if *fate == OPEN && hits.at(lists.at(place)).room == 0.0 {
            *fate = REJECTED;
        }
    }
    if *fate == OPEN {
        for place in first..first + count {
            bids.max(lists.at(place), least_bid + rank);
        }
    }
}

/// One thread a candidate: if it won all its hits, it takes them and gives their number.
#[kernel]
pub fn take_won_hits(
    rank: u32,
    least_bid: u32,
    room: u32,
    order: In<u32>,
    hauls: In<Haul>,
    lists: In<u32>,
    bids: In<u32>,
    fate: &mut u32,
    size: &mut u32,
    hits: Scatter<Hit>,
) {
    let (first, count) = (order.at(rank) * room, hauls.at(order.at(rank)).hits);
    let mut won = *fate == OPEN;
    for place in first..first + count {
        won = won && bids.at(lists.at(place)) == least_bid + rank;
    }
    if won {
        *fate = ACCEPTED;
        *size = count;
        for place in first..first + count {
            hits.set(lists.at(place), Hit { room: 0.0, ..hits.get(lists.at(place)) });
        }
    }
}

/// One thread a candidate: lists its hits if it was accepted.
#[kernel]
pub fn list_won_hits(rank: u32, room: u32, order: In<u32>, lists: In<u32>, mut listed: Out<u32>) {
    for place in 0..listed.len() {
        listed.set(place, lists.at(order.at(rank) * room + place));
    }
}
