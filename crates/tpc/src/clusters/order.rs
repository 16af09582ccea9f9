//! Puts clusters in canonical order: into small buckets by line and time, then ranked within each.

use driftline_kernel::{In, Scatter, kernel};

use super::tiles::{CORE_BUCKETS, HALO, Tiling};
use crate::Cluster;
use crate::records::{NONE, POSITION_STEPS};

/// `bin` counts from the frame's first.
#[inline(always)]
pub fn bucket_at(tiling: Tiling, line: u32, bin: u32) -> u32 {
    (line - tiling.first_line) * tiling.slabs * CORE_BUCKETS + bin / HALO
}

#[inline(always)]
fn bucket_of(tiling: Tiling, cluster: Cluster) -> u32 {
    bucket_at(tiling, cluster.line, cluster.time_steps / POSITION_STEPS - tiling.first_time)
}

/// The fields that order the clusters of a line: first where they are, then all the rest.
#[inline(always)]
fn order_keys(cluster: Cluster) -> (u64, u64) {
    let widths = (u64::from(cluster.time_width_steps) << 8) | u64::from(cluster.pad_width_steps);
    (
        (u64::from(cluster.time_steps) << 32) | u64::from(cluster.pad_and_flags),
        (widths << 48) | (u64::from(cluster.peak) << 32) | u64::from(cluster.total),
    )
}

/// How many clusters come before this one, if of those that equal it only the ones before `index` do.
#[inline(always)]
fn rank_of(tiling: Tiling, bucketed: In<Cluster>, offsets: In<u32>, cluster: Cluster, index: u32) -> u32 {
    let bucket = bucket_of(tiling, cluster);
    let (position, rest) = order_keys(cluster);
    let mut place = offsets.at(bucket);
    for other in offsets.at(bucket)..offsets.at(bucket + 1) {
        let (other_position, other_rest) = order_keys(bucketed.at(other));
        let wins_tie = (other_rest < rest) | ((other_rest == rest) & (other < index));
        place += u32::from((other_position < position) | ((other_position == position) & wins_tie));
    }
    place
}

/// The place of the first of the `ordered` that equals a cluster.
#[inline(always)]
pub fn first_place_of(tiling: Tiling, ordered: In<Cluster>, offsets: In<u32>, cluster: Cluster) -> u32 {
    rank_of(tiling, ordered, offsets, cluster, 0)
}

/// One thread a cluster: takes a place in its bucket.
#[kernel]
pub fn count_clusters(index: u32, tiling: Tiling, found: In<Cluster>, place: &mut u32, counts: Scatter<u32>) {
    let cluster = found.at(index);
    *place = if cluster.line == NONE { NONE } else { counts.fetch_add(bucket_of(tiling, cluster), 1) };
}

/// One thread a cluster: moves it to that place.
#[kernel]
pub fn bucket_clusters(
    index: u32,
    tiling: Tiling,
    found: In<Cluster>,
    places: In<u32>,
    offsets: In<u32>,
    bucketed: Scatter<Cluster>,
) {
    let cluster = found.at(index);
    if cluster.line != NONE {
        bucketed.set(offsets.at(bucket_of(tiling, cluster)) + places.at(index), cluster);
    }
}

/// One thread a cluster: moves it behind those of its bucket that come before it.
#[kernel]
pub fn rank_clusters(
    index: u32,
    tiling: Tiling,
    bucketed: In<Cluster>,
    offsets: In<u32>,
    ordered: Scatter<Cluster>,
) {
    let cluster = bucketed.at(index);
    ordered.set(rank_of(tiling, bucketed, offsets, cluster, index), cluster);
}
