//! How many of the cells around a cluster are in no other.

use driftline_kernel::math::max;
use driftline_kernel::{Block, In, Out, kernel};

use crate::records::{
    Cluster, DEEPER, Gauge, INWARD, LAYER, LINKED_CELL, OUTWARD, Rules, SHALLOWER, Share, Signal,
};
use crate::shares::SHARED;
use crate::sums::ratio;

/// A cluster's positive energy in fixed point, so that threads may add their parts in any order.
const WHOLE: f32 = 1_073_741_824.0;

#[inline(always)]
fn is_in(cluster: u32, slot: u32, labels: In<u32>, owners: In<u32>) -> bool {
    let label = labels.at(slot);
    label & !SHARED == cluster + 1 || (label & SHARED != 0 && owners.at(2 * slot + 1) == cluster)
}

/// Counts the cells next to a share, in its layer, that border on its cluster: all in the high half, and the free ones
/// in the low. Each is counted by the first of the cluster's cells that it borders on.
#[kernel]
pub fn count_borders(
    index: u32,
    rules: Rules,
    link_starts: In<u32>,
    links: In<u32>,
    labels: In<u32>,
    owners: In<u32>,
    slots: In<u32>,
    clusters: In<u32>,
    borders: &mut u32,
) {
    let (slot, cluster) = (slots.at(index), clusters.at(index));
    let cell = rules.cell(slot);
    let mut count = 0u32;
    for place in link_starts.at(cell)..link_starts.at(cell + 1) {
        let link = links.at(place);
        if link & (DEEPER | SHALLOWER) != 0 {
            break;
        }
        let other = rules.across(slot, link);
        if link & OUTWARD == 0 || is_in(cluster, other, labels, owners) {
            continue;
        }
        // This ends at the link back to the share, if not before.
        let mut back = link_starts.at(link & LINKED_CELL);
        while links.at(back) & INWARD == 0
            || !is_in(cluster, rules.across(slot, links.at(back)), labels, owners)
        {
            back += 1;
        }
        count +=
            u32::from(links.at(back) & LINKED_CELL == cell) * ((1 << 16) + u32::from(labels.at(other) == 0));
    }
    *borders = count;
}

/// A block adds the isolation to its cluster's record.
#[kernel(block = 64)]
pub fn isolate_clusters(
    block: Block,
    rules: Rules,
    gauges: In<Gauge>,
    signals: In<Signal>,
    starts: In<u32>,
    slots: In<u32>,
    shares: In<Share>,
    borders: In<u32>,
    mut cluster: Out<Cluster>,
) {
    // For each layer: bordering cells, the free ones among them, and energy.
    let mut sums = block.local::<u32, 768>();
    let (first, positive) = (starts.at(block.index()), cluster.get(0).eng_pos);
    block.phase(3 * rules.layers, |word| sums.set(word, 0));
    block.phase(starts.at(block.index() + 1) - first, |share| {
        let (Share { cell, weight }, counts) = (shares.at(first + share), borders.at(first + share));
        let energy = max(weight * signals.at(slots.at(first + share)).energy, 0.0);
        let words = 3 * (gauges.at(cell).traits & LAYER);
        sums.fetch_add(words, counts >> 16);
        sums.fetch_add(words + 1, counts & 0xffff);
        sums.fetch_add(words + 2, (WHOLE * ratio(energy, positive)) as u32);
    });
    block.phase(1, |_only| {
        let (mut free, mut weights) = (0.0f32, 0.0f32);
        for layer in 0..rules.layers {
            let (around, energy) = (sums.get(3 * layer) as f32, sums.get(3 * layer + 2) as f32);
            free += energy * ratio(sums.get(3 * layer + 1) as f32, around);
            weights += if around > 0.0 { energy } else { 0.0 };
        }
        let mut record = cluster.get(0);
        record.isolation = ratio(free, weights);
        cluster.set(0, record);
    });
}
