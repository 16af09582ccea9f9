//! The local maxima at which a parent is split.

use driftline_kernel::{In, Round, Scatter, kernel};

use crate::links::Walk;
use crate::records::{DEEPER, Gauge, INWARD, OUTWARD, PRIMARY, Rules, SECONDARY, SHALLOWER, Signal};

/// The rank of a primary maximum. That of a secondary one is the bits of its energy, and that of any other cell 0.
const UNBEATEN: u32 = u32::MAX;
/// With the round added, it is above any mark that growing or an earlier round has left.
const QUEUED_IN_ROUND: u32 = 1 << 31;

#[inline(always)]
fn rank_of(
    rules: &Rules,
    slot: u32,
    link_starts: In<u32>,
    links: In<u32>,
    gauges: In<Gauge>,
    signals: In<Signal>,
    labels: In<u32>,
) -> u32 {
    let (cell, height) = (rules.cell(slot), rules.height(signals.at(slot).energy));
    if height < rules.maximum_energy || gauges.at(cell).traits & (PRIMARY | SECONDARY) == 0 {
        return 0;
    }
    let rivals = PRIMARY | (gauges.at(cell).traits & SECONDARY);
    let mut neighbours = 0u32;
    for place in link_starts.at(cell)..link_starts.at(cell + 1) {
        let link = links.at(place);
        let other = rules.across(slot, link);
        let is_neighbour = (link & OUTWARD != 0) & (labels.at(other) == labels.at(slot));
        // Only a member is sure to have a signal.
        let is_higher = rules.height(signals.at(if is_neighbour { other } else { slot }).energy) >= height;
        if is_neighbour & is_higher && gauges.at(rules.cell(other)).traits & rivals != 0 {
            return 0;
        }
        neighbours += u32::from(is_neighbour);
    }
    if neighbours < rules.maximum_neighbours {
        0
    } else if rivals == PRIMARY {
        UNBEATEN
    } else {
        height.to_bits()
    }
}

/// Ranks each member of a parent, and starts the two `covers` of its slot with that.
#[kernel]
pub fn rank_members(
    index: u32,
    rules: Rules,
    link_starts: In<u32>,
    links: In<u32>,
    gauges: In<Gauge>,
    signals: In<Signal>,
    labels: In<u32>,
    members: In<u32>,
    covers: Scatter<u32>,
    rank: &mut u32,
) {
    let slot = members.at(index);
    *rank = rank_of(&rules, slot, link_starts, links, gauges, signals, labels);
    covers.set(2 * slot, *rank);
    covers.set(2 * slot + 1, *rank);
}

/// A secondary maximum is dropped if a walk from it through its parent, ever deeper or ever shallower, meets one of a
/// higher rank. So ranks are handed down the layers in each slot's first cover, and up in its second, until none rises.
///
/// The first round has the candidates. A slot is queued at most once a round, so a `ring` has room for two rounds.
#[kernel]
pub fn cover_maxima(
    index: u32,
    round: Round,
    rules: Rules,
    link_starts: In<u32>,
    links: In<u32>,
    members: In<u32>,
    candidates: In<u32>,
    ring: Scatter<u32>,
    marks: Scatter<u32>,
    labels: Scatter<u32>,
    covers: Scatter<u32>,
) {
    let slot =
        if round.number() == 0 { members.at(candidates.at(index)) } else { ring.get(index % ring.len()) };
    let stamp = QUEUED_IN_ROUND + round.number();
    for side in 0..2u32 {
        let (rank, way) = (covers.get(2 * slot + side), if side == 0 { DEEPER } else { SHALLOWER });
        let mut walk = Walk::of(&rules, link_starts, slot);
        while rank != 0 && walk.count() > 0 {
            let mut onward = walk.leading_to(links, INWARD | way, labels, labels.get(slot));
            while onward != 0 {
                let other = walk.take(links, &mut onward);
                if covers.fetch_max(2 * other + side, rank) < rank && marks.fetch_max(other, stamp) < stamp {
                    ring.set(round.append() % ring.len(), other);
                }
            }
            walk.advance();
        }
    }
}

/// Flags the candidates that nothing covers, and counts each parent's. `counts` start as zeros.
#[kernel]
pub fn keep_maxima(
    index: u32,
    members: In<u32>,
    candidates: In<u32>,
    ranks: In<u32>,
    covers: In<u32>,
    labels: In<u32>,
    counts: Scatter<u32>,
    slot: &mut u32,
    parent: &mut u32,
    stands: &mut u32,
) {
    *slot = members.at(candidates.at(index));
    *parent = labels.at(*slot) - 1;
    *stands = u32::from(covers.at(2 * *slot).max(covers.at(2 * *slot + 1)) == ranks.at(candidates.at(index)));
    counts.add(*parent, *stands);
}
