//! Clusters to records and back: heads as differences to the last head, followers as residuals to a prediction.

use driftline_kernel::{Faults, In, Out, Scatter, kernel};
use driftline_tpc::Cluster;

use super::predictor::{Gains, Predictor, RowPlace};
use super::record::Record;
use crate::precision::Precision;

const BROKEN_TRACK: u32 = 1;

/// The differences 0, -1, 1, -2, ... as 0, 1, 2, 3, ...
#[inline(always)]
fn folded(value: u32, base: u32) -> u32 {
    let difference = value.wrapping_sub(base);
    (difference << 1) ^ (difference >> 31).wrapping_neg()
}

#[inline(always)]
fn unfolded(code: u32, base: u32) -> u32 {
    base.wrapping_add((code >> 1) ^ (code & 1).wrapping_neg())
}

/// One thread a head.
#[kernel]
pub fn describe_heads(
    index: u32,
    precision: Precision,
    clusters: In<Cluster>,
    heads: In<u32>,
    links: In<u32>,
    record: &mut Record,
) {
    let cluster = precision.rounded(clusters.at(heads.at(index)));
    let (mut line, mut time) = (0, 0);
    if index > 0 {
        let last = clusters.at(heads.at(index - 1));
        (line, time) = (last.line, last.time_steps);
    }
    *record = Record {
        link: u32::from(links.at(heads.at(index)) != 0),
        step: cluster.line - line,
        time: if cluster.line == line { cluster.time_steps - time } else { folded(cluster.time_steps, time) },
        pad: cluster.pad_and_flags >> 8,
        ..Record::of(cluster)
    };
}

/// One thread a leader.
#[kernel(block = 64)]
pub fn describe_followers(
    index: u32,
    precision: Precision,
    rows: In<RowPlace>,
    gains: In<Gains>,
    clusters: In<Cluster>,
    leaders: In<u32>,
    links: In<u32>,
    mut records: Out<Record>,
) {
    let mut place = leaders.at(index);
    let head = clusters.at(place);
    let (mut line, mut row) = (head.line, head.line % rows.len());
    let mut predictor = Predictor::new(rows.at(row), head);
    for follower in 0..records.len() {
        place = links.at(place);
        let cluster = precision.rounded(clusters.at(place));
        row += cluster.line - line;
        let (time, pad) = predictor.predict(rows.at(row));
        let record = Record {
            link: u32::from(follower == 0),
            step: cluster.line - line - 1,
            time: folded(cluster.time_steps, time),
            pad: folded(cluster.pad_and_flags >> 8, pad),
            ..Record::of(cluster)
        };
        records.set(follower, record);
        predictor.follow(gains, cluster);
        line = cluster.line;
    }
}

/// One thread a record.
#[kernel]
pub fn take_links(index: u32, records: In<Record>, link: &mut u32) {
    *link = records.at(index).link;
}

/// One thread a head: what it adds to the last head's line and time.
#[kernel]
pub fn take_differences(index: u32, records: In<Record>, lines: &mut u32, time: &mut u32) {
    let record = records.at(index);
    *lines = record.step;
    *time = if record.step == 0 { record.time } else { unfolded(record.time, 0) };
}

/// One thread a head. `lines` and `times` are the prefix sums of its differences.
#[kernel]
pub fn restore_heads(index: u32, records: In<Record>, lines: In<u32>, times: In<u32>, cluster: &mut Cluster) {
    let record = records.at(index);
    *cluster = record.placed(lines.at(index + 1), times.at(index + 1), record.pad);
}

/// One thread a leader. Its followers are the records from its start to the next one's.
#[kernel(block = 64)]
pub fn restore_followers(
    index: u32,
    rows: In<RowPlace>,
    gains: In<Gains>,
    heads: In<Cluster>,
    leaders: In<u32>,
    starts: In<u32>,
    records: In<Record>,
    followers: Scatter<Cluster>,
    faults: Faults,
) {
    let head = heads.at(leaders.at(index));
    let (mut line, mut row) = (head.line, head.line % rows.len());
    let mut predictor = Predictor::new(rows.at(row), head);
    let first = if index == 0 { 0 } else { starts.at(index) };
    let end = if index + 1 < starts.len() { starts.at(index + 1) } else { records.len() };
    for place in first..end {
        let record = records.at(place);
        if record.step >= rows.len() - 1 - row || (place == first && record.link == 0) {
            faults.report(BROKEN_TRACK, place, 0, 0);
            return;
        }
        row += record.step + 1;
        line = line.wrapping_add(record.step + 1);
        let (time, pad) = predictor.predict(rows.at(row));
        let cluster = record.placed(line, unfolded(record.time, time), unfolded(record.pad, pad));
        followers.set(place, cluster);
        predictor.follow(gains, cluster);
    }
}
