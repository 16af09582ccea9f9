//! Lists each reported track's clusters, and the charges that its dE/dx is taken from.

use driftline_kernel::math::{clamp, exp, min};
use driftline_kernel::{Block, In, Out, Scatter, kernel};
use driftline_track::Helix;

use super::dedx::DedxCuts;
use super::emit::{Placement, collision_shift};
use super::judge::Extent;
use super::slices::{SLICES, slice_of_slots};
use crate::Member;
use crate::fit::filter::Fit;
use crate::fit::runs::{LEG_SHIFT, OUTLIER, Run, Slot};
use crate::geometry::{Axis, Geometry, Layout, Row};
use crate::hits::convert::Drift;
use crate::merge::assemble::Chain;
use crate::records::AT_EDGE;

/// Above this, a charge could overflow a sum; no electronics give one.
const MAX_CHARGE: f32 = 1e30;

/// The transverse path over a hit's pad, taking the direction from the track's circle.
#[inline(always)]
fn path_over_pad(geometry: Geometry, start: &Helix, slot: Slot) -> f32 {
    let row = geometry.rows.at(u32::from(slot.row));
    let normal = geometry.normal(&row, u32::from(slot.sector), slot.hit.x, slot.hit.y);
    let (cos, sin) = start.flow_at(slot.hit.x, slot.hit.y);
    row.pad_height / clamp(normal.local(cos, sin).0.abs(), 0.2, 1.0)
}

/// Whether a slot's charge counts for dE/dx.
#[inline(always)]
fn is_sampled(slot: Slot) -> bool {
    (slot.marks >> LEG_SHIFT == 0) & (slot.marks & (OUTLIER | AT_EDGE) == 0) & (slot.charge > 0.0)
}

/// One block a reported track. Sets its clusters' bits in `reported`, unless that is empty.
#[kernel(block = 32)]
pub fn list_members(
    block: Block,
    placement: Placement,
    layout: Layout,
    drift: Drift,
    dedx: DedxCuts,
    rows: In<Row>,
    axes: In<Axis>,
    order: In<u32>,
    chains: In<Chain>,
    runs: In<Run>,
    fits: In<Fit>,
    extents: In<Extent>,
    slots: In<Slot>,
    mut members: Out<Member>,
    mut samples: Out<f32>,
    sample_counts: Scatter<u32>,
    reported: Scatter<u32>,
) {
    let mut counts = block.local::<[u32; 2], SLICES>();
    let (geometry, number) = (Geometry { layout, rows, axes }, order.at(block.index()));
    let (chain, run, start) = (chains.at(number), runs.at(number), fits.at(number).start.helix);
    let (shift, _, _) = collision_shift(placement, layout, drift, chain, &run, &start, extents.at(number));
    block.phase(SLICES as u32, |slice| {
        let ((first, end), mut listed, mut sampled) = (slice_of_slots(run.first, chain.count, slice), 0, 0);
        for place in first..end {
            listed += u32::from(slots.at(place).marks & OUTLIER == 0);
            sampled += u32::from(is_sampled(slots.at(place)));
        }
        counts.set(slice, [listed, sampled]);
    });
    // Every slice is counted.
    block.phase(1, |_| {
        let (mut listed, mut sampled) = (0, 0);
        for slice in 0..SLICES as u32 {
            let own = counts.get(slice);
            counts.set(slice, [listed, sampled]);
            (listed, sampled) = (listed + own[0], sampled + own[1]);
        }
        sample_counts.set(block.index(), sampled);
    });
    // Every slice has its first places.
    block.phase(SLICES as u32, |slice| {
        let (first, end) = slice_of_slots(run.first, chain.count, slice);
        let [mut listed, mut sampled] = counts.get(slice);
        for place in first..end {
            let slot = slots.at(place);
            if slot.marks & OUTLIER == 0 {
                members.set(listed, Member { cluster: slot.cluster, leg: slot.marks >> LEG_SHIFT });
                listed += 1;
                if !reported.is_empty() {
                    reported.or(slot.cluster >> 5, 1 << (slot.cluster & 31));
                }
            }
            if is_sampled(slot) {
                let drifted = clamp(drift.length - (slot.hit.z + shift).abs(), 0.0, drift.length);
                let charge = min(slot.charge * exp(dedx.attachment * drifted), MAX_CHARGE);
                samples.set(sampled, charge / path_over_pad(geometry, &start, slot));
                sampled += 1;
            }
        }
    });
}
