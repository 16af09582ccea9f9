//! Seeds whose cores touch are joined in trees, with the most significant at the root. A whole tree is a *parent*:
//! a cluster before splitting.

use driftline_kernel::{In, Scatter, kernel};

use crate::grow::GROWS;
use crate::records::{Rules, SPREADS};
use crate::rounds::{begin_round, next_turn};

/// Hangs the lower of two roots whose cores touch under the higher. Of several offers only the highest holds, so a
/// core cell tries again until all its neighbours have its own root.
#[kernel]
pub fn hook_seeds(
    index: u32,
    rules: Rules,
    round: u32,
    link_starts: In<u32>,
    links: In<u32>,
    cores: In<u32>,
    marks: In<u32>,
    labels: In<u32>,
    roots: In<u32>,
    superiors: Scatter<u32>,
    ledger: Scatter<u32>,
    is_unsettled: &mut u32,
) {
    if begin_round(ledger, round, index) == 0 || (round > 0 && *is_unsettled == 0) {
        return;
    }
    let slot = cores.at(index);
    let (cell, label) = (rules.cell(slot), labels.at(slot));
    let own = roots.at(label - 1);
    let mut highest = own;
    let mut lowest = own;
    for place in link_starts.at(cell)..link_starts.at(cell + 1) {
        let link = links.at(place);
        let other = rules.across(slot, link);
        let theirs = labels.at(other);
        let is_core = (link & SPREADS != 0) & (marks.at(other) & GROWS != 0);
        let root = roots.at(if is_core { theirs } else { label } - 1);
        highest = highest.max(root);
        lowest = lowest.min(root);
    }
    *is_unsettled = u32::from(lowest != highest);
    if lowest != highest {
        superiors.max(own, highest);
        superiors.max(lowest, highest);
        ledger.set(next_turn(round), 1);
    }
}

/// Finds each seed's root. Items shorten each other's paths, and a CPU takes the seeds nearest to the roots first.
#[kernel]
pub fn flatten_seeds(index: u32, superiors: Scatter<u32>, roots: Scatter<u32>, is_root: Scatter<u32>) {
    let seed = roots.len() - 1 - index;
    let mut root = superiors.get(seed);
    loop {
        let next = superiors.get(root);
        if next == root {
            break;
        }
        root = next;
        superiors.set(seed, root);
    }
    roots.set(seed, root);
    is_root.set(seed, u32::from(root == seed));
}

/// Changes each member's label to one more than its parent's number, and notes each parent's best seed.
#[kernel]
pub fn label_members(
    index: u32,
    members: In<u32>,
    ranked: In<u32>,
    roots: In<u32>,
    numbers: In<u32>,
    labels: Scatter<u32>,
    anchors: Scatter<u32>,
    parent: &mut u32,
) {
    let slot = members.at(index);
    let root = roots.at(labels.get(slot) - 1);
    *parent = numbers.at(root);
    labels.set(slot, *parent + 1);
    if ranked.at(root) == slot {
        anchors.set(*parent, slot);
    }
}
