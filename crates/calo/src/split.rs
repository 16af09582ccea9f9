//! Each local maximum takes the cells of its parent that it reaches first. A cell that two reach at once is shared.
//!
//! A cluster has the number of its parent if that has one maximum or none, and so do the cells that no maximum
//! reaches. A number for each candidate follows. A label is one more than its slot's first owner, and a state above.

use driftline_kernel::math::rising_bits;
use driftline_kernel::{In, Round, Scatter, kernel};

use crate::links::{MASK_LINKS, Walk, look_ahead};
use crate::records::{INWARD, OUTWARD, Rules, Signal};

const STATE: u32 = 1 << 29;
const QUEUED: u32 = STATE;
/// Shared, with no free neighbour to pass that on to.
const ENCLOSED: u32 = 6 * STATE;

/// The state of a slot on a front. Cells with one owner and with two each have two, which rounds take in turn. That is
/// enough to tell the last round's front from this one's; an older front would have reached the slot earlier.
#[inline(always)]
fn front(of_shared: u32, round: u32) -> u32 {
    STATE * (2 + 2 * of_shared + round % 2)
}

#[inline(always)]
pub fn owner_of(label: u32) -> u32 {
    label % STATE - 1
}

/// Whether the slot has a partner: a second owner.
#[inline(always)]
pub fn is_shared(label: u32) -> bool {
    label >= front(1, 0)
}

/// Starts the clusters of the candidates that stand. `counts` has how many do in each parent.
#[kernel]
pub fn plant_maxima(
    index: u32,
    rules: Rules,
    slots: In<u32>,
    parents: In<u32>,
    stand: In<u32>,
    counts: In<u32>,
    labels: Scatter<u32>,
    anchors: Scatter<u32>,
) {
    let (slot, parent, own) = (slots.at(index), parents.at(index), counts.len() + index);
    anchors.set(own, slot);
    if stand.at(index) == 0 {
        return;
    }
    // With one maximum, and neighbours that are mutual, the outcome is known.
    if counts.at(parent) + rules.is_directed > 1 {
        labels.set(slot, front(0, 0) + own + 1);
    } else {
        anchors.set(parent, slot);
    }
}

/// Rises with the energy, and then with the slot; never 0.
#[inline(always)]
fn precedence(height: f32, slot: u32) -> u64 {
    (u64::from(rising_bits(height + 0.0)) << 32) | u64::from(slot)
}

/// The parents of the candidates' clusters.
#[derive(Clone, Copy)]
struct Lineage<'a> {
    first: u32,
    parents: In<'a, u32>,
}

impl Lineage<'_> {
    /// The label that the free cells have in the parent of a slot on a front.
    #[inline(always)]
    fn free_label(&self, label: u32) -> u32 {
        self.parents.at(owner_of(label) - self.first) + 1
    }
}

/// Of the neighbours on the front `state` in the parent of `free`: the foremost, its label, and the label of the foremost
/// with another, or 0.
#[inline(always)]
fn foremost(
    rules: &Rules,
    walk: Walk,
    state: u32,
    free: u32,
    lineage: Lineage,
    links: In<u32>,
    signals: In<Signal>,
    labels: Scatter<u32>,
) -> (u32, u32, u32) {
    let (mut best, mut next, mut first, mut second) = (0u64, 0u64, 0u32, 0u32);
    for place in walk.first..walk.end {
        let other = walk.across(links.at(place));
        let theirs = labels.get(other);
        if (links.at(place) & INWARD != 0) & ((theirs ^ state) < STATE) && lineage.free_label(theirs) == free
        {
            let key = precedence(rules.height(signals.at(other).energy), other);
            let (leads, runner_up) = (key > best, key.min(best));
            let (follows, loser) =
                ((theirs != first) & (runner_up > next), if leads { first } else { theirs });
            second = if follows { loser } else { second };
            next = if follows { runner_up } else { next };
            first = if leads { theirs } else { first };
            best = best.max(key);
        }
    }
    (best as u32, first, second)
}

/// Spreads the maxima or, if `of_shared`, the shared cells, until nothing is left in reach. The first round looks for
/// them among `sources`; later ones have an item for each cell that has just been reached.
#[kernel]
pub fn spread_maxima(
    index: u32,
    round: Round,
    rules: Rules,
    of_shared: u32,
    first_candidate: u32,
    parents: In<u32>,
    link_starts: In<u32>,
    links: In<u32>,
    signals: In<Signal>,
    sources: In<u32>,
    queue: Scatter<u32>,
    labels: Scatter<u32>,
    partners: Scatter<u32>,
) {
    let (number, lineage) = (round.number(), Lineage { first: first_candidate, parents });
    let slot = if number == 0 { sources.at(index) } else { queue.get(index - sources.len()) };
    let label = labels.get(slot);
    if number == 0 && (label ^ front(of_shared, 0)) >= STATE {
        return;
    }
    let free = if number == 0 { lineage.free_label(label) } else { label - QUEUED };
    let (mut walk, mut ahead) = (Walk::of(&rules, link_starts, slot), 0u32);
    let is_scanned = number > 0 && walk.end - walk.first <= MASK_LINKS;
    if number > 0 {
        look_ahead(&rules, link_starts, links, queue, index - sources.len(), round.end() - index);
        // Mostly, all neighbours on the last front have one owner: the least and, with inverted bits, the greatest.
        let (behind, mut least, mut inverted) = (front(of_shared, number - 1), u32::MAX, u32::MAX);
        let is_mutual = rules.is_directed == 0;
        for place in walk.first..walk.end {
            let link = links.at(place);
            let theirs = labels.get(walk.across(link));
            let seen = if is_mutual || link & INWARD != 0 { theirs ^ behind } else { STATE };
            least = least.min(seen);
            inverted = inverted.min(seen ^ (STATE - 1));
            ahead |= u32::from((is_mutual || link & OUTWARD != 0) & (theirs == free))
                .wrapping_shl(place - walk.first);
        }
        let mut own = front(of_shared, number) + least;
        if of_shared != 0 || least != (inverted ^ (STATE - 1)) {
            let (leader, first, second) =
                foremost(&rules, walk, behind, free, lineage, links, signals, labels);
            own = front(of_shared, number) + first % STATE;
            if of_shared != 0 {
                partners.set(slot, partners.get(leader));
            } else if second != 0 {
                partners.set(slot, owner_of(second));
                labels.set(slot, first % STATE + if ahead == 0 { ENCLOSED } else { front(1, 0) });
                return;
            }
        }
        labels.set(slot, own);
    }
    while walk.count() > 0 {
        if !is_scanned {
            ahead = walk.leading_to(links, OUTWARD, labels, free);
        }
        while ahead != 0 {
            let other = walk.take(links, &mut ahead);
            if labels.fetch_max(other, free + QUEUED) == free {
                queue.set(round.append() - sources.len(), other);
            }
        }
        walk.advance();
    }
}
