//! What the tracks say of each cluster: whether it is dropped, and which one follows it.
//!
//! Links always point to a later cluster, so they form no ring, whatever the tracks.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{Block, In, Scatter, kernel};
use driftline_tpc::{Cluster, Member, Track};

/// A cluster's fate. Of several tracks' claims the highest holds; 0 is that of a cluster on no track.
pub const ON_LATER_LEG: u32 = 1;
pub const ON_SLOW_TRACK: u32 = 2;
/// Plus the distance to the next cluster, if there is one.
const ON_KEPT_TRACK: u32 = 3;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct DropCuts {
    /// In GeV.
    pub min_pt: f32,
    /// Legs that start after so many clusters are dropped; at least 1.
    pub looper_clusters: u32,
}

#[inline(always)]
pub fn is_dropped(fate: u32) -> bool {
    fate == ON_LATER_LEG || fate == ON_SLOW_TRACK
}

/// One thread a track.
#[kernel]
pub fn count_members(index: u32, tracks: In<Track>, count: &mut u32) {
    *count = tracks.at(index).clusters;
}

#[inline(always)]
fn place_in_order(ranks: In<u32>, member: Member) -> u32 {
    if ranks.is_empty() { member.cluster } else { ranks.at(member.cluster) }
}

/// One block a track. `fates` are those of the ordered clusters from `first` on, and `ranks` is empty if members
/// name clusters by their place in the order.
#[kernel(block = 64)]
pub fn mark_fates(
    block: Block,
    cuts: DropCuts,
    first: u32,
    tracks: In<Track>,
    starts: In<u32>,
    members: In<Member>,
    ranks: In<u32>,
    fates: Scatter<u32>,
) {
    let (start, end) = (starts.at(block.index()), starts.at(block.index() + 1));
    let pt = tracks.at(block.index()).pt;
    block.phase(end - start, |step| {
        let member = members.at(start + step);
        let place = place_in_order(ranks, member);
        if place.wrapping_sub(first) >= fates.len() {
            return;
        }
        let mut next = place;
        for beside in [start + step.saturating_sub(1), (start + step + 1).min(end - 1)] {
            let neighbour = members.at(beside);
            if neighbour.leg == member.leg {
                next = next.max(place_in_order(ranks, neighbour));
            }
        }
        let last_leg = members.at(start + step.min(cuts.looper_clusters - 1)).leg;
        let fate = if pt > 0.0 && pt < cuts.min_pt {
            ON_SLOW_TRACK
        } else if member.leg > last_leg {
            ON_LATER_LEG
        } else {
            ON_KEPT_TRACK.saturating_add(next - place)
        };
        fates.max(place - first, fate);
    });
}

/// One thread a cluster of a block: bids to precede its track's next, if that is in a later row of the same sector
/// and block. 0 is no next, and no predecessor.
#[kernel]
pub fn propose_links(
    index: u32,
    rows: u32,
    clusters: In<Cluster>,
    fates: In<u32>,
    next: &mut u32,
    predecessors: Scatter<u32>,
) {
    *next = 0;
    let distance = fates.at(index).saturating_sub(ON_KEPT_TRACK);
    if distance > 0 && distance < clusters.len() - index {
        let (from, to) = (clusters.at(index).line, clusters.at(index + distance).line);
        if from < to && from / rows == to / rows {
            *next = index + distance;
            predecessors.max(index + distance, index + 1);
        }
    }
}

/// One thread a cluster: keeps the link if its bid won. A head follows no cluster, and a leader is a head that
/// is followed.
#[kernel]
pub fn settle_links(
    index: u32,
    fates: In<u32>,
    predecessors: In<u32>,
    next: &mut u32,
    is_head: &mut u32,
    is_leader: &mut u32,
) {
    if predecessors.at(*next) != index + 1 {
        *next = 0;
    }
    *is_head = u32::from(predecessors.at(index) == 0 && !is_dropped(fates.at(index)));
    *is_leader = *is_head & u32::from(*next != 0);
}

/// One thread a leader.
#[kernel]
pub fn count_followers(index: u32, leaders: In<u32>, links: In<u32>, count: &mut u32) {
    let (mut next, mut found) = (links.at(leaders.at(index)), 0);
    while next != 0 {
        next = links.at(next);
        found += 1;
    }
    *count = found;
}
