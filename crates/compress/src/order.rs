//! Puts clusters in canonical order: by line, time, pad and then all the rest.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Scatter, kernel};
use driftline_runtime::primitives::{scan, sort};
use driftline_runtime::{Buffer, Stream};
use driftline_tpc::Cluster;

use crate::error::Result;
use crate::survey::{Survey, shape_word};

/// Ranking within a bucket takes the square of its size; past this, a radix sort does it all.
const MAX_BUCKET: u32 = 512;
const SORT_KEYS: u32 = 5;

/// Cuts the lines, laid end to end, into equal stretches of time.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Buckets {
    first_line: u32,
    first_time: u32,
    times: u32,
    shift: u32,
}

/// The clusters in order, and the new place of each. There must be some, and none outside the chamber.
pub fn ordered(
    stream: &Stream,
    clusters: &Buffer<Cluster>,
    range: &Survey,
) -> Result<(Buffer<Cluster>, Buffer<u32>)> {
    let (count, Survey { lines, times, .. }) = (clusters.len(), range);
    let duration = times.end() - times.start() + 1;
    let last = u64::from(lines.end() - lines.start() + 1) * u64::from(duration) - 1;
    let shift = u64::BITS - (last / u64::from(count)).leading_zeros();
    let buckets = Buckets { first_line: *lines.start(), first_time: *times.start(), times: duration, shift };

    let (mut places, mut sizes) = (stream.buffer(count)?, stream.zeros((last >> shift) as u32 + 1)?);
    let mut crowded = stream.zeros(1)?;
    size_buckets::launch(stream, count, buckets, clusters, &mut places, &mut sizes, &mut crowded)?;
    if stream.read_at(&crowded, 0)? == 0 {
        let (starts, mut listed) = (scan(stream, &sizes)?, stream.buffer(count)?);
        list_buckets::launch(stream, count, buckets, clusters, &starts, &places, &mut listed)?;
        rank_in_buckets::launch(stream, count, buckets, clusters, &starts, &listed, &mut places)?;
    } else {
        let (mut keys, mut order) = (stream.buffer(count)?, None);
        for which in (0..SORT_KEYS).rev() {
            take_key::launch(stream, count, which, clusters, &mut keys)?;
            order = Some(sort(stream, &keys, u32::BITS, order.as_ref())?);
        }
        invert_order::launch(stream, count, &order.expect("there is a key"), &mut places)?;
    }
    let mut sorted = stream.buffer(count)?;
    move_clusters::launch(stream, count, clusters, &places, &mut sorted)?;
    Ok((sorted, places))
}

impl Buckets {
    #[inline(always)]
    fn of(&self, cluster: Cluster) -> u32 {
        let before = u64::from(cluster.line - self.first_line) * u64::from(self.times);
        ((before + u64::from(cluster.time_steps - self.first_time)) >> self.shift) as u32
    }
}

/// The first counts most.
#[inline(always)]
fn sort_key(cluster: Cluster, which: u32) -> u32 {
    match which {
        0 => cluster.line,
        1 => cluster.time_steps,
        2 => cluster.pad_and_flags,
        3 => shape_word(cluster),
        _ => cluster.total,
    }
}

/// One thread a cluster: takes a place in its bucket.
#[kernel]
pub fn size_buckets(
    index: u32,
    buckets: Buckets,
    clusters: In<Cluster>,
    ticket: &mut u32,
    sizes: Scatter<u32>,
    crowded: Scatter<u32>,
) {
    *ticket = sizes.fetch_add(buckets.of(clusters.at(index)), 1);
    if *ticket == MAX_BUCKET {
        crowded.or(0, 1);
    }
}

/// One thread a cluster.
#[kernel]
pub fn list_buckets(
    index: u32,
    buckets: Buckets,
    clusters: In<Cluster>,
    starts: In<u32>,
    tickets: In<u32>,
    listed: Scatter<u32>,
) {
    listed.set(starts.at(buckets.of(clusters.at(index))) + tickets.at(index), index);
}

/// One thread a cluster: counts those that come before it.
#[kernel]
pub fn rank_in_buckets(
    index: u32,
    buckets: Buckets,
    clusters: In<Cluster>,
    starts: In<u32>,
    listed: In<u32>,
    place: &mut u32,
) {
    let cluster = clusters.at(index);
    let (first, end) = (starts.at(buckets.of(cluster)), starts.at(buckets.of(cluster) + 1));
    let mut before = first;
    for entry in first..end {
        let other = clusters.at(listed.at(entry));
        let mut is_before = listed.at(entry) < index;
        for which in (0..SORT_KEYS).rev() {
            let (theirs, own) = (sort_key(other, which), sort_key(cluster, which));
            is_before = (theirs < own) | ((theirs == own) & is_before);
        }
        before += u32::from(is_before);
    }
    *place = before;
}

/// One thread a cluster.
#[kernel]
pub fn take_key(index: u32, which: u32, clusters: In<Cluster>, key: &mut u32) {
    *key = sort_key(clusters.at(index), which);
}

/// One thread a place in the order.
#[kernel]
pub fn invert_order(index: u32, order: In<u32>, places: Scatter<u32>) {
    places.set(order.at(index), index);
}

/// One thread a cluster.
#[kernel]
pub fn move_clusters(index: u32, clusters: In<Cluster>, places: In<u32>, sorted: Scatter<Cluster>) {
    sorted.set(places.at(index), clusters.at(index));
}
