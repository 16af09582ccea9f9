//! Writes each reported track with its collision time and dE/dx.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{asinh, atan2, clamp, max, min, square};
use driftline_kernel::{In, Out, kernel};
use driftline_track::{Covariance, Helix, State};

use super::dedx::{DedxCuts, truncated_mean};
use super::judge::Extent;
use crate::Track;
use crate::fit::filter::Fit;
use crate::fit::runs::Run;
use crate::geometry::{Layout, PLANE};
use crate::hits::convert::Drift;
use crate::merge::assemble::Chain;
use crate::records::CROSSES_CATHODE;

/// What turns a window's tracks into the frame's.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Placement {
    pub first_event: u32,
    pub origin_bin: u32,
    /// 1 if the collision is at time 0.
    pub triggered: u32,
    /// 0 with no field.
    pub q_over_pt_per_curvature: f32,
}

/// How far a track must move along z for its true collision time: the estimate, the least and the most.
#[inline(always)]
pub fn collision_shift(
    placement: Placement,
    layout: Layout,
    drift: Drift,
    chain: Chain,
    run: &Run,
    start: &Helix,
    extent: Extent,
) -> (f32, f32, f32) {
    if placement.triggered == 1 {
        return (0.0, 0.0, 0.0);
    }
    if chain.flags & CROSSES_CATHODE != 0 {
        return (-run.cathode, -run.cathode, -run.cathode);
    }
    let middle = 0.5 * (drift.length - extent.top - extent.bottom);
    let (least, most) = (min(-extent.bottom, middle), max(drift.length - extent.top, middle));
    let from_origin = -start.advanced(start.step_towards(0.0, 0.0)).z;
    (if layout.shape == PLANE { middle } else { clamp(from_origin, least, most) }, least, most)
}

#[inline(always)]
fn lower_triangle(c: &Covariance, scale: f32) -> [f32; 15] {
    // Adding 0 turns the -0 of a fixed curvature into 0.
    [
        c.u_u,
        c.z_bend.u,
        c.z_z,
        c.u_phi,
        c.z_bend.phi,
        c.phi_phi,
        c.t_bend.u,
        c.z_t,
        c.t_bend.phi,
        c.t_t,
        c.u_k * scale + 0.0,
        c.z_bend.k * scale + 0.0,
        c.phi_k * scale + 0.0,
        c.t_bend.k * scale + 0.0,
        c.k_k * square(scale),
    ]
}

/// One thread a reported track: its number of clusters.
#[kernel]
pub fn size_tracks(index: u32, order: In<u32>, counts: In<u32>, size: &mut u32) {
    *size = counts.at(order.at(index));
}

/// One thread a reported track. `samples` has an element for each of its clusters, of which the first are filled.
#[kernel(block = 64)]
pub fn emit_tracks(
    index: u32,
    placement: Placement,
    layout: Layout,
    drift: Drift,
    dedx: DedxCuts,
    order: In<u32>,
    chains: In<Chain>,
    runs: In<Run>,
    fits: In<Fit>,
    extents: In<Extent>,
    sample_counts: In<u32>,
    samples: Out<f32>,
    track: &mut Track,
) {
    let (number, sampled) = (order.at(index), sample_counts.at(index));
    let (chain, run, fit) = (chains.at(number), runs.at(number), fits.at(number));
    let start = fit.start.helix;
    let (shift, least, most) =
        collision_shift(placement, layout, drift, chain, &run, &start, extents.at(number));
    let volume = run.volume;
    let placed = State { helix: Helix { z: start.z + shift, ..start }, ..fit.start };
    let State { helix, covariance } = if volume % layout.sides == 0 { placed } else { placed.mirrored(0.0) };
    let q_over_pt = helix.curvature * placement.q_over_pt_per_curvature + 0.0;
    let parameters = if placement.q_over_pt_per_curvature == 0.0 { 4 } else { 5 };
    *track = Track {
        event: placement.first_event + volume / layout.sides,
        x: helix.x,
        y: helix.y,
        z: helix.z,
        phi: atan2(helix.sin, helix.cos),
        tan_lambda: helix.tan_lambda,
        q_over_pt,
        covariance: lower_triangle(&covariance, placement.q_over_pt_per_curvature),
        pt: if q_over_pt.abs() < 1e-30 { 0.0 } else { 1.0 / q_over_pt.abs() },
        eta: asinh(helix.tan_lambda),
        chi2: fit.chi2,
        ndf: (2 * fit.hits).saturating_sub(parameters),
        clusters: samples.len(),
        legs: chain.legs,
        dedx: truncated_mean(dedx, &samples, sampled)
            / start.tan_lambda.mul_add(start.tan_lambda, 1.0).sqrt(),
        dedx_clusters: sampled,
        origin_bin: placement.origin_bin,
        time: shift / drift.velocity,
        time_min: least / drift.velocity,
        time_max: most / drift.velocity,
        flags: chain.flags,
    };
}
