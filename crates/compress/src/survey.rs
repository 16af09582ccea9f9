//! One pass over clusters, for their checksum, their range, and those that are dropped or impossible.

use std::ops::RangeInclusive;

use driftline_kernel::{Block, In, Scatter, kernel};
use driftline_runtime::{Buffer, Stream};
use driftline_tpc::Cluster;

use crate::error::Result;
use crate::fates::{ON_LATER_LEG, ON_SLOW_TRACK, is_dropped};
use crate::model::Model;
use crate::model::predictor::RowPlace;
use crate::precision::Precision;

/// No cluster is as late as this, in steps.
const END_TIME: u32 = 1 << 28;
const SURVEY_THREADS: u32 = 256;
const SURVEY_ROUNDS: u32 = 16;
/// The findings are so many sums, and then so many maxima.
const SUMS: usize = 5;
const FINDINGS: usize = 9;

pub struct Survey {
    /// Of those that are kept, in any order.
    pub checksum: [u32; 2],
    /// Of loopers and of slow tracks.
    pub dropped: [u32; 2],
    pub outside: u32,
    pub lines: RangeInclusive<u32>,
    /// In steps.
    pub times: RangeInclusive<u32>,
}

/// `fates` is empty if none is dropped.
pub fn survey(
    stream: &Stream,
    model: &Model,
    end_line: u32,
    clusters: &Buffer<Cluster>,
    fates: &Buffer<u32>,
) -> Result<Survey> {
    let blocks = clusters.len().div_ceil(SURVEY_THREADS * SURVEY_ROUNDS);
    let mut found = stream.zeros(FINDINGS as u32)?;
    survey_clusters::launch(
        stream,
        blocks,
        model.precision,
        end_line,
        &model.rows,
        clusters,
        fates,
        &mut found,
    )?;
    let found = stream.read(&found)?;
    Ok(Survey {
        checksum: [found[0], found[1]],
        dropped: [found[2], found[3]],
        outside: found[4],
        lines: !found[5]..=found[6],
        times: !found[7]..=found[8],
    })
}

#[inline(always)]
fn stirred(state: u64, high: u32, low: u32) -> u64 {
    let product = (state ^ ((u64::from(high) << 32) | u64::from(low))).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 32)
}

/// The widths and the peak as one number, by which clusters in the same place are ordered.
#[inline(always)]
pub fn shape_word(cluster: Cluster) -> u32 {
    (u32::from(cluster.time_width_steps) << 24)
        | (u32::from(cluster.pad_width_steps) << 16)
        | u32::from(cluster.peak)
}

#[inline(always)]
fn cluster_hash(cluster: Cluster) -> u64 {
    let place = stirred(stirred(1, cluster.line, cluster.time_steps), 0, cluster.pad_and_flags);
    stirred(stirred(place, shape_word(cluster), cluster.total), 0, 0)
}

/// One block a stretch of clusters.
#[kernel]
pub fn survey_clusters(
    block: Block,
    precision: Precision,
    end_line: u32,
    rows: In<RowPlace>,
    clusters: In<Cluster>,
    fates: In<u32>,
    findings: Scatter<u32>,
) {
    let mut shared = block.local::<u32, FINDINGS>();
    let first = block.index() * SURVEY_THREADS * SURVEY_ROUNDS;
    block.phase(FINDINGS as u32, |finding| shared.set(finding, 0));
    block.phase(SURVEY_THREADS, |thread| {
        let mut own = [0_u32; FINDINGS];
        for round in 0..SURVEY_ROUNDS {
            let place = round * SURVEY_THREADS + thread;
            if place >= clusters.len() - first {
                break;
            }
            let cluster = precision.rounded(clusters.at(first + place));
            let fate = if fates.is_empty() { 0 } else { fates.at(first + place) };
            let hash = if is_dropped(fate) { 0 } else { cluster_hash(cluster) };
            let is_on_row = cluster.pad_and_flags >> 8 <= 64 * rows.at(cluster.line % rows.len()).pads;
            own = [
                own[0].wrapping_add(hash as u32),
                own[1].wrapping_add((hash >> 32) as u32),
                own[2] + u32::from(fate == ON_LATER_LEG),
                own[3] + u32::from(fate == ON_SLOW_TRACK),
                own[4] + u32::from(!is_on_row || cluster.line >= end_line || cluster.time_steps >= END_TIME),
                own[5].max(!cluster.line),
                own[6].max(cluster.line),
                own[7].max(!cluster.time_steps),
                own[8].max(cluster.time_steps),
            ];
        }
        for finding in 0..SUMS {
            shared.fetch_add(finding as u32, own[finding]);
        }
        for finding in SUMS..FINDINGS {
            shared.max(finding as u32, own[finding]);
        }
    });
    // Every thread has added its own.
    block.phase(FINDINGS as u32, |finding| {
        if finding < SUMS as u32 {
            findings.add(finding, shared.get(finding));
        } else {
            findings.max(finding, shared.get(finding));
        }
    });
}
