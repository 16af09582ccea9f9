//! Each cluster's list of cells, and the weights of those that two share.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{clamp, exp};
use driftline_kernel::{Block, In, Out, Scatter, kernel};

use crate::eigen::{difference, length};
use crate::records::{Place, Rules, Share, Signal};
use crate::split::NO_OWNER;
use crate::sums::{LANES, lanes_for, put_sums, ratio, total_sums};

/// A flag in the label of a slot that has a second owner.
pub const SHARED: u32 = 1 << 31;
/// A core with no positive energy counts as this, in GeV.
const LEAST_ENERGY: f32 = 1e-3;
const MAX_LOG_ODDS: f32 = 10.0;

/// A cluster without its shared cells.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Core {
    pub centre: [f32; 3],
    pub energy: f32,
}

/// Changes each member's label to one more than its first owner. `have_shared` starts as zeros.
#[kernel]
pub fn count_shares(
    index: u32,
    members: In<u32>,
    owners: In<u32>,
    labels: Scatter<u32>,
    have_shared: Scatter<u32>,
    count: &mut u32,
) {
    let slot = members.at(index);
    let (owner, partner) = (owners.at(2 * slot), owners.at(2 * slot + 1));
    let is_shared = u32::from(partner != NO_OWNER);
    labels.set(slot, (owner + 1) | (is_shared * SHARED));
    *count = 1 + is_shared;
    if is_shared != 0 {
        have_shared.or(owner, 1);
        have_shared.or(partner, 1);
    }
}

#[kernel]
pub fn list_shares(
    index: u32,
    members: In<u32>,
    owners: In<u32>,
    mut slots: Out<u32>,
    mut clusters: Out<u32>,
) {
    let slot = members.at(index);
    for share in 0..slots.len() {
        slots.set(share, slot);
        clusters.set(share, owners.at(2 * slot + share));
    }
}

/// A block measures its cluster's core, if it shares any cell.
#[kernel(block = 64)]
pub fn measure_cores(
    block: Block,
    rules: Rules,
    places: In<Place>,
    signals: In<Signal>,
    labels: In<u32>,
    starts: In<u32>,
    slots: In<u32>,
    anchors: In<u32>,
    have_shared: In<u32>,
    mut core: Out<Core>,
) {
    let mut partial = block.local::<f32, { 5 * LANES as usize }>();
    let (first, end) = (starts.at(block.index()), starts.at(block.index() + 1));
    let lanes = have_shared.at(block.index()) * lanes_for(end - first);
    let origin = places.at(rules.cell(anchors.at(block.index()))).position;
    block.phase(lanes, |lane| {
        let mut sums = [0.0f32; 5];
        let mut at = first + lane;
        while at < end {
            let slot = slots.at(at);
            let energy = if labels.at(slot) & SHARED == 0 { signals.at(slot).energy } else { 0.0 };
            let offset = difference(places.at(rules.cell(slot)).position, origin);
            for axis in 0..3 {
                sums[axis] += energy.abs() * offset[axis];
            }
            sums[3] += energy.abs();
            sums[4] += rules.height(energy);
            at += lanes;
        }
        put_sums(&mut partial, lane, sums);
    });
    block.phase(lanes.min(1), |_only| {
        let [x, y, z, size, energy] = total_sums(&partial, lanes, [0.0f32; 5]);
        let centre = [origin[0] + ratio(x, size), origin[1] + ratio(y, size), origin[2] + ratio(z, size)];
        core.set(0, Core { centre, energy: if energy > 0.0 { energy } else { LEAST_ENERGY } });
    });
}

#[kernel]
pub fn weigh_shares(
    index: u32,
    rules: Rules,
    places: In<Place>,
    labels: In<u32>,
    owners: In<u32>,
    cores: In<Core>,
    slots: In<u32>,
    clusters: In<u32>,
    share: &mut Share,
) {
    let slot = slots.at(index);
    *share = Share { cell: rules.cell(slot), weight: 1.0 };
    if labels.at(slot) & SHARED == 0 {
        return;
    }
    let owner = owners.at(2 * slot);
    let (first, second) = (cores.at(owner), cores.at(owners.at(2 * slot + 1)));
    let position = places.at(share.cell).position;
    let further = length(difference(position, first.centre)) - length(difference(position, second.centre));
    let rival = second.energy * exp(clamp(further / rules.share_distance, -MAX_LOG_ODDS, MAX_LOG_ODDS));
    // The smaller weight is the one that needs the precision.
    let is_first_smaller = first.energy < rival;
    let smaller = if is_first_smaller { first.energy } else { rival } / (first.energy + rival);
    share.weight = if is_first_smaller == (clusters.at(index) == owner) { smaller } else { 1.0 - smaller };
}
