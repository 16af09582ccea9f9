//! Each local maximum takes the cells of its parent that it reaches first. A cell that two reach at once is shared.
//!
//! A parent's clusters are numbered in a row: first one for the cells that no maximum reaches, then the maxima's.
//! Each slot has two `owners`, of which the second may be [`NO_OWNER`].

use driftline_kernel::{Block, In, Scatter, kernel};

use crate::records::{INWARD, OUTWARD, Rules, Signal};

pub const NO_OWNER: u32 = u32::MAX;
/// A slot's state counts the claims on it, and has one of four flags once it is on a front: this one or the next if
/// it has one owner, and the two after if it has two. Rounds take the two in turn, which is enough to tell the last
/// round's front from this one's; an older front would have reached the slot earlier.
const FRONT: u32 = 1 << 28;

#[inline(always)]
fn front_flag(of_shared: u32, round: u32) -> u32 {
    FRONT << (2 * of_shared + round % 2)
}

/// With one maximum, and neighbours that are mutual, the outcome is known.
#[inline(always)]
fn is_contested(rules: &Rules, maxima: u32) -> bool {
    maxima + rules.is_directed > 1
}

/// `numbers` counts the maxima before each member.
#[kernel]
pub fn number_maxima(
    index: u32,
    rules: Rules,
    starts: In<u32>,
    members: In<u32>,
    parents: In<u32>,
    seeds: In<u32>,
    numbers: In<u32>,
    states: Scatter<u32>,
    owners: Scatter<u32>,
    anchors: Scatter<u32>,
) {
    let (slot, parent) = (members.at(index), parents.at(index));
    let before = numbers.at(starts.at(parent));
    let maxima = numbers.at(starts.at(parent + 1)) - before;
    let rest = parent + before;
    if index == starts.at(parent) {
        anchors.set(rest, seeds.at(parent));
    }
    let mut owner = if is_contested(&rules, maxima) { rest } else { rest + maxima };
    let is_maximum = numbers.at(index + 1) > numbers.at(index);
    if is_maximum {
        owner = parent + numbers.at(index + 1);
        anchors.set(owner, slot);
    }
    states.set(slot, if is_maximum { front_flag(0, 0) } else { 0 });
    owners.set(2 * slot, owner);
    owners.set(2 * slot + 1, NO_OWNER);
}

/// Rises with the energy, and then with the slot; never 0.
#[inline(always)]
fn precedence(height: f32, slot: u32) -> u64 {
    (u64::from(rising_bits(height)) << 32) | u64::from(slot)
}

/// Bits that are in the order of the numbers.
#[inline(always)]
pub fn rising_bits(value: f32) -> u32 {
    let bits = (value + 0.0).to_bits();
    if bits >> 31 == 0 { bits | (1 << 31) } else { !bits }
}

/// A block spreads its parent's maxima or, if `of_shared`, its shared cells, until nothing is left in reach.
#[kernel]
pub fn spread_maxima(
    block: Block,
    rules: Rules,
    of_shared: u32,
    link_starts: In<u32>,
    links: In<u32>,
    signals: In<Signal>,
    labels: In<u32>,
    starts: In<u32>,
    members: In<u32>,
    numbers: In<u32>,
    queue: Scatter<u32>,
    states: Scatter<u32>,
    owners: Scatter<u32>,
) {
    let mut queued = block.local::<u32, 2>();
    let (first, end, label) = (starts.at(block.index()), starts.at(block.index() + 1), block.index() + 1);
    let count = if is_contested(&rules, numbers.at(end) - numbers.at(first)) { end - first } else { 0 };
    block.phase(2, |word| queued.set(word, 0));
    block.phase(count, |member| {
        let slot = members.at(first + member);
        let state = states.get(slot);
        if state & front_flag(of_shared, 0) != 0 {
            queue.set(first + queued.fetch_add(0, 1), slot);
        } else if state == 0 {
            queued.set(1, 1);
        }
    });
    let has_free_cells = queued.get(1) != 0;
    let mut head = 0u32;
    let mut round = 0u32;
    block.repeat(|| {
        let front = if has_free_cells { queued.get(0) - head } else { 0 };
        block.phase(front, |item| {
            let slot = queue.get(first + head + item);
            let (first_link, last_link) =
                (link_starts.at(rules.cell(slot)), link_starts.at(rules.cell(slot) + 1));
            if round > 0 {
                let flag = front_flag(of_shared, round - 1);
                let (mut best, mut next) = (0u64, 0u64);
                let (mut owner, mut partner) = (NO_OWNER, NO_OWNER);
                for place in first_link..last_link {
                    let link = links.at(place);
                    let other = rules.across(slot, link);
                    if (link & INWARD == 0) | (states.get(other) & flag == 0) | (labels.at(other) != label) {
                        continue;
                    }
                    let (key, theirs) =
                        (precedence(rules.height(signals.at(other).energy), other), owners.get(2 * other));
                    if key > best {
                        if theirs != owner {
                            next = best;
                            partner = owner;
                        }
                        best = key;
                        owner = theirs;
                    } else if key > next && theirs != owner {
                        next = key;
                        partner = theirs;
                    }
                }
                if of_shared != 0 {
                    partner = owners.get(2 * (best as u32) + 1);
                }
                owners.set(2 * slot, owner);
                owners.set(2 * slot + 1, partner);
                let waits = of_shared == 0 && partner != NO_OWNER;
                states.or(slot, if waits { front_flag(1, 0) } else { front_flag(of_shared, round) });
                if waits {
                    return;
                }
            }
            for place in first_link..last_link {
                let link = links.at(place);
                let other = rules.across(slot, link);
                let is_free = (link & OUTWARD != 0) & (states.get(other) == 0) & (labels.at(other) == label);
                if is_free && states.fetch_add(other, 1) == 0 {
                    queue.set(first + queued.fetch_add(0, 1), other);
                }
            }
        });
        head += front;
        round += 1;
        front > 0
    });
}
