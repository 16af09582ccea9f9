//! Seeds whose cores touch are joined in trees, with the most significant at the root. A whole tree is a *parent*:
//! a cluster before splitting.

use driftline_kernel::{In, Scatter, kernel};

/// Items shorten each other's paths on the way. A superior only ever rises, so an outdated one still leads there.
#[inline(always)]
fn root_of(superiors: Scatter<u32>, mut seed: u32) -> u32 {
    loop {
        let superior = superiors.get(seed);
        let next = superiors.get(superior);
        if next == superior {
            return superior;
        }
        superiors.max(seed, next);
        seed = next;
    }
}

/// Hangs the lower of two roots under the higher. If another item was first, that one's choice is joined instead.
#[inline(always)]
pub fn join_seeds(superiors: Scatter<u32>, mut one: u32, mut other: u32) {
    while one != other {
        let (first, second) = (root_of(superiors, one), root_of(superiors, other));
        let (lower, higher) = (first.min(second), first.max(second));
        if lower == higher {
            break;
        }
        let earlier = superiors.fetch_max(lower, higher);
        one = if earlier == lower { higher } else { earlier };
        other = higher;
    }
}

/// `order` has each rank's place among the seeds. Parents follow that, so that those near in number share cache lines.
#[kernel]
pub fn find_roots(
    rank: u32,
    order: In<u32>,
    superiors: Scatter<u32>,
    are_roots: Scatter<u32>,
    root: &mut u32,
) {
    *root = order.at(root_of(superiors, rank));
    are_roots.set(order.at(rank), u32::from(*root == order.at(rank)));
}

/// Changes each member's label to one more than its parent's number, and notes each parent's best seed.
#[kernel]
pub fn label_members(
    index: u32,
    members: In<u32>,
    seeds: In<u32>,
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
    if seeds.at(root) == slot {
        anchors.set(*parent, slot);
    }
}
