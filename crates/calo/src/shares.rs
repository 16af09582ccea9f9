//! Each cluster's list of cells, and the weights of those that two share.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{clamp, exp, min};
use driftline_kernel::{Block, In, Out, kernel};

use crate::eigen::{difference, length};
use crate::records::{Place, Rules, Signal};
use crate::split::{is_shared, owner_of};
use crate::sums::{LANES, lanes_for, put_sums, ratio, total_sums};

/// In a cluster's list, it flags a slot that has a second owner.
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

#[kernel]
pub fn count_shares(index: u32, members: In<u32>, labels: In<u32>, count: &mut u32) {
    *count = 1 + u32::from(is_shared(labels.at(members.at(index))));
}

#[kernel]
pub fn list_shares(
    index: u32,
    members: In<u32>,
    labels: In<u32>,
    partners: In<u32>,
    mut entries: Out<u32>,
    mut clusters: Out<u32>,
) {
    // A cell with one owner has its one share written twice, which spares a CPU a guess.
    let (slot, last) = (members.at(index), entries.len() - 1);
    entries.set(last, slot + last * SHARED);
    entries.set(0, slot + last * SHARED);
    clusters.set(last, partners.at(slot));
    clusters.set(0, owner_of(labels.at(slot)));
}

/// A block measures its cluster's core, if that is a maximum's.
#[kernel(block = 64)]
pub fn measure_cores(
    block: Block,
    rules: Rules,
    first_candidate: u32,
    places: In<Place>,
    signals: In<Signal>,
    starts: In<u32>,
    entries: In<u32>,
    anchors: In<u32>,
    mut core: Out<Core>,
) {
    let mut partial = block.local::<f32, { 5 * LANES as usize }>();
    let (first, end) = (starts.at(block.index()), starts.at(block.index() + 1));
    let lanes = if block.index() < first_candidate { 0 } else { lanes_for(end - first) };
    let origin = places.at(rules.cell(anchors.at(block.index()))).position;
    block.phase(lanes, |lane| {
        let mut sums = [0.0f32; 5];
        let mut at = first + lane;
        while at < end {
            let slot = entries.at(at) % SHARED;
            let energy = signals.at(slot).energy * (1 - entries.at(at) / SHARED) as f32;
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

/// The part of a shared cell at `position` that goes to the first of its owners or, if not `of_first`, to the second.
#[inline(always)]
pub fn shared_weight(rules: &Rules, position: [f32; 3], first: Core, second: Core, of_first: bool) -> f32 {
    let further = length(difference(position, first.centre)) - length(difference(position, second.centre));
    let rival = second.energy * exp(clamp(further / rules.share_distance, -MAX_LOG_ODDS, MAX_LOG_ODDS));
    // The smaller weight is the one that needs the precision.
    let smaller = min(first.energy, rival) / (first.energy + rival);
    if (first.energy < rival) == of_first { smaller } else { 1.0 - smaller }
}
