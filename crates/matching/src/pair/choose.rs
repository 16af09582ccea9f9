//! Pairs the tracks that are each other's best, round after round.

use bytemuck::Zeroable;
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::{NONE, Trajectory};

use super::search::{Candidate, KEPT};
use crate::Match;

/// The place among the counters.
pub const UNSETTLED: u32 = 1;

/// One thread a TPC track: if it is free, it bids for each free candidate. A silicon track has a word in
/// `bids` for the best rank and, half way on, one for the complement of the first track to bid that.
/// `tie` is 0 for the first and 1 for the second.
#[kernel]
pub fn bid_for_silicon(
    index: u32,
    tie: u32,
    candidates: In<Candidate>,
    partners: In<u32>,
    owners: In<u32>,
    bids: Scatter<u32>,
) {
    if partners.at(index) != NONE {
        return;
    }
    for place in index * KEPT..(index + 1) * KEPT {
        let Candidate { silicon, rank, .. } = candidates.at(place);
        if silicon == NONE {
            return;
        }
        if owners.at(silicon) != NONE {
            continue;
        }
        if tie == 0 {
            bids.max(silicon, rank);
        } else if bids.get(silicon) == rank {
            bids.max(owners.len() + silicon, !index);
        }
    }
}

/// One thread a TPC track: takes its best free candidate, if it is that one's best too.
#[kernel]
pub fn accept_bids(
    index: u32,
    candidates: In<Candidate>,
    bids: In<u32>,
    partner: &mut u32,
    owners: Scatter<u32>,
) {
    if *partner != NONE {
        return;
    }
    for place in index * KEPT..(index + 1) * KEPT {
        let silicon = candidates.at(place).silicon;
        if silicon == NONE {
            return;
        }
        // Only a free track was bid for.
        if bids.at(silicon) != 0 {
            if bids.at(owners.len() + silicon) == !index {
                *partner = silicon;
                owners.set(silicon, index);
            }
            return;
        }
    }
}

/// One thread a TPC track: writes its match, and gives its silicon track their time.
#[kernel]
pub fn record_matches(
    index: u32,
    candidates: In<Candidate>,
    partners: In<u32>,
    owners: In<u32>,
    found: &mut Match,
    timed: Scatter<Trajectory>,
    counters: Scatter<u32>,
) {
    *found = Match::zeroed();
    let partner = partners.at(index);
    for place in index * KEPT..(index + 1) * KEPT {
        let candidate = candidates.at(place);
        if candidate.silicon == NONE {
            return;
        }
        if candidate.silicon == partner {
            *found = candidate.found;
            timed.set(partner, Trajectory { timing: candidate.found.timing, ..timed.get(partner) });
        } else if partner == NONE && owners.at(candidate.silicon) == NONE {
            counters.add(UNSETTLED, 1);
            return;
        }
    }
}
