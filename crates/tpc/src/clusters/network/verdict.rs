//! Which peaks a network judges, and what its outputs do to their clusters.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Scatter, kernel};

use crate::Cluster;
use crate::clusters::find::ClusterCuts;
use crate::clusters::summit::Summit;
use crate::clusters::tile::position_steps;
use crate::clusters::tiles::HALO;
use crate::geometry::Row;
use crate::records::{NONE, POSITION_STEPS, SINGLE, width_steps};
use crate::tally::kinds::{NETWORK_FALLBACKS, REJECTED_PEAKS, stripe_of};

/// No window shows a centroid further from its peak than this, in pads or time bins.
pub const MAX_OFFSET: u32 = HALO;
/// More than the largest window holds in one row, as its charge over the peak's.
const MAX_CHARGE_RATIO: f32 = 1024.0;

/// How the outputs are read.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Reading {
    /// The classifier's output, or `NONE`.
    pub logit_at: u32,
    /// The regressor's first, or `NONE`.
    pub shape_at: u32,
    /// A peak is kept above it.
    pub least_logit: f32,
    /// The frame's first and last time bin.
    pub times: [u32; 2],
}

/// The cluster that a regressor describes, unless no cluster can be like that.
#[inline(always)]
fn reshaped(
    cluster: Cluster,
    summit: Summit,
    shape: [f32; 5],
    reading: Reading,
    cuts: ClusterCuts,
    pads: u32,
) -> Option<Cluster> {
    let [pad_offset, time_offset, pad_width, time_width, ratio] = shape;
    // A NaN fails each of these.
    let is_near = pad_offset.abs() <= MAX_OFFSET as f32 && time_offset.abs() <= MAX_OFFSET as f32;
    let has_widths = pad_width >= 0.0 && time_width >= 0.0 && (pad_width + time_width).is_finite();
    if !(is_near && has_widths && ratio > 0.0 && ratio <= MAX_CHARGE_RATIO) {
        return None;
    }
    let pad_width = if summit.spreads_in_pad == 0 { 0.0 } else { pad_width };
    let time_width = if summit.spreads_in_time == 0 { 0.0 } else { time_width };
    let (steps, total) = (POSITION_STEPS as i32, f32::from(summit.height) * ratio);
    let pad = (position_steps(summit.pad.into(), pad_offset) as i32).clamp(0, (pads as i32 - 1) * steps);
    let time = (position_steps(summit.time, time_offset) as i32)
        .clamp(reading.times[0] as i32 * steps, reading.times[1] as i32 * steps);
    let single = u32::from(pad_width == 0.0 || time_width == 0.0) * SINGLE;
    Some(Cluster {
        line: cluster.line,
        time_steps: time as u32,
        pad_and_flags: ((pad as u32) << 8) | (u32::from(cluster.flags()) & !SINGLE) | single,
        total: ((total * cuts.adc_per_step + 0.5) as u32).max(1),
        peak: cluster.peak,
        pad_width_steps: width_steps(pad_width),
        time_width_steps: width_steps(time_width),
    })
}

/// One thread a place that the tiles filled: 1 unless it is a hole. Noise leaves more holes than there are clusters.
#[kernel]
pub fn flag_candidates(index: u32, clusters: In<Cluster>, flag: &mut u32) {
    *flag = u32::from(clusters.at(index).line != NONE);
}

/// One thread a candidate.
#[kernel]
pub fn pick_summits(index: u32, places: In<u32>, summits: In<Summit>, picked: &mut Summit) {
    *picked = summits.at(places.at(index));
}

/// One thread a candidate: leaves a hole if it is rejected, and else gives its cluster the regressor's values.
#[kernel]
pub fn apply_verdicts(
    index: u32,
    reading: Reading,
    cuts: ClusterCuts,
    rows: In<Row>,
    places: In<u32>,
    summits: In<Summit>,
    outputs: In<f32>,
    clusters: Scatter<Cluster>,
    tallies: Scatter<u32>,
) {
    let (count, stripe, place, mut is_sound) = (summits.len(), stripe_of(index), places.at(index), true);
    if reading.logit_at != NONE {
        let logit = outputs.at(reading.logit_at * count + index);
        if logit <= reading.least_logit {
            let mut hole = clusters.get(place);
            hole.line = NONE;
            clusters.set(place, hole);
            tallies.add(stripe + REJECTED_PEAKS, 1);
            return;
        }
        is_sound = !logit.is_nan();
    }
    if reading.shape_at != NONE && is_sound {
        let (mut shape, cluster) = ([0.0; 5], clusters.get(place));
        for part in 0..5 {
            shape[part] = outputs.at((reading.shape_at + part as u32) * count + index);
        }
        let pads = rows.at(cluster.line % rows.len()).pads;
        let changed = reshaped(cluster, summits.at(index), shape, reading, cuts, pads);
        is_sound = changed.is_some();
        clusters.set(place, changed.unwrap_or(cluster));
    }
    if !is_sound {
        tallies.add(stripe + NETWORK_FALLBACKS, 1);
    }
}
