//! The local maxima at which a parent is split.

use driftline_kernel::{Block, In, Scatter, kernel};

use crate::records::{DEEPER, Gauge, INWARD, LAYER, OUTWARD, PRIMARY, Rules, SECONDARY, SHALLOWER, Signal};

/// The rank of a primary maximum. That of a secondary one is the bits of its energy, and that of any other cell 0.
const UNBEATEN: u32 = u32::MAX;

/// Ranks each member of a parent, and clears the two `covers` of its slot.
#[kernel]
pub fn find_maxima(
    index: u32,
    rules: Rules,
    link_starts: In<u32>,
    links: In<u32>,
    gauges: In<Gauge>,
    signals: In<Signal>,
    labels: In<u32>,
    members: In<u32>,
    covers: Scatter<u32>,
    layer: &mut u8,
    rank: &mut u32,
    is_maximum: &mut u32,
) {
    let slot = members.at(index);
    let (cell, height) = (rules.cell(slot), rules.height(signals.at(slot).energy));
    let traits = gauges.at(cell).traits;
    covers.set(2 * slot, 0);
    covers.set(2 * slot + 1, 0);
    *layer = (traits & LAYER) as u8;
    *rank = 0;
    *is_maximum = 0;
    if height < rules.maximum_energy || traits & (PRIMARY | SECONDARY) == 0 {
        return;
    }
    let rivals = PRIMARY | (traits & SECONDARY);
    let mut neighbours = 0u32;
    for place in link_starts.at(cell)..link_starts.at(cell + 1) {
        let link = links.at(place);
        let other = rules.across(slot, link);
        if link & OUTWARD != 0 && labels.at(other) == labels.at(slot) {
            let is_rival = gauges.at(rules.cell(other)).traits & rivals != 0;
            if is_rival && rules.height(signals.at(other).energy) >= height {
                return;
            }
            neighbours += 1;
        }
    }
    if neighbours >= rules.maximum_neighbours {
        *rank = if traits & PRIMARY != 0 { UNBEATEN } else { height.to_bits() };
        *is_maximum = 1;
    }
}

/// A block drops its parent's secondary maxima from which a walk through the parent, ever deeper or ever shallower,
/// meets one of a higher rank. Ranks are handed down the layers in each slot's first cover, and up in its second.
#[kernel]
pub fn cover_maxima(
    block: Block,
    rules: Rules,
    link_starts: In<u32>,
    links: In<u32>,
    labels: In<u32>,
    starts: In<u32>,
    members: In<u32>,
    layers: In<u8>,
    ranks: In<u32>,
    covers: Scatter<u32>,
    are_maxima: Scatter<u32>,
) {
    let mut extremes = block.local::<u32, 2>();
    let first = starts.at(block.index());
    let count = starts.at(block.index() + 1) - first;
    block.phase(1, |_only| {
        extremes.set(0, UNBEATEN);
        extremes.set(1, 0);
    });
    block.phase(count, |member| {
        let rank = ranks.at(first + member);
        if rank != 0 {
            extremes.min(0, rank);
            extremes.max(1, rank);
        }
    });
    let at_stake = if extremes.get(0) < extremes.get(1) { count } else { 0 };
    let mut step = 0u32;
    block.repeat(|| {
        block.phase(at_stake, |member| {
            let layer = u32::from(layers.at(first + member));
            for side in 0..2u32 {
                let (due, way) =
                    if side == 0 { (step, DEEPER) } else { (rules.layers - 1 - step, SHALLOWER) };
                if layer != due {
                    continue;
                }
                let slot = members.at(first + member);
                let rank = ranks.at(first + member).max(covers.get(2 * slot + side));
                if rank == 0 {
                    continue;
                }
                for place in link_starts.at(rules.cell(slot))..link_starts.at(rules.cell(slot) + 1) {
                    let link = links.at(place);
                    let other = rules.across(slot, link);
                    if link & (INWARD | way) == (INWARD | way) && labels.at(other) == block.index() + 1 {
                        covers.max(2 * other + side, rank);
                    }
                }
            }
        });
        step += 1;
        at_stake > 0 && step + 1 < rules.layers
    });
    block.phase(at_stake, |member| {
        let (slot, rank) = (members.at(first + member), ranks.at(first + member));
        if rank != 0 && covers.get(2 * slot).max(covers.get(2 * slot + 1)) > rank {
            are_maxima.set(first + member, 0);
        }
    });
}
