//! Puts a window's tracks and their hits into the detector's frame.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, square};
use driftline_kernel::{In, Out, kernel};
use driftline_track::{Helix, Measurement, State, Timing, Trajectory, to_ticks};

use crate::Track;
use crate::fit::filter::Fit;
use crate::fit::runs::{MIRRORED, OUTLIER, Run, Slot};
use crate::geometry::{Axis, Geometry, Layout, Row};
use crate::records::CROSSES_CATHODE;

/// Bits below the point of [`Clock::bin_ticks`].
pub const BIN_FRACTION_BITS: u32 = 10;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Clock {
    /// Ticks in a time bin, in fixed point.
    pub bin_ticks: i64,
    /// In cm/µs.
    pub velocity: f32,
    /// 1 if the collision is at time 0.
    pub triggered: u32,
}

/// A state moved to its collision's time and to its own side, with a doubt about that move, in cm².
#[inline(always)]
fn placed_state(state: &State, rise: f32, variance: f32, far_side: bool) -> State {
    let mut placed = State { helix: Helix { z: state.helix.z + rise, ..state.helix }, ..*state };
    placed.covariance.z_z += variance;
    if far_side { placed.mirrored(0.0) } else { placed }
}

/// One thread a reported track.
#[kernel]
pub fn describe_tracks(
    index: u32,
    clock: Clock,
    layout: Layout,
    order: In<u32>,
    runs: In<Run>,
    fits: In<Fit>,
    tracks: In<Track>,
    trajectory: &mut Trajectory,
    count: &mut u32,
) {
    let (track, fit) = (tracks.at(index), fits.at(order.at(index)));
    let far_side = runs.at(order.at(index)).volume % layout.sides == 1;
    let mut timing = Timing::zeroed();
    if clock.triggered == 0 {
        let origin = (i64::from(track.origin_bin) * clock.bin_ticks) >> BIN_FRACTION_BITS;
        timing.estimate = origin + to_ticks(track.time);
        timing.earliest = origin + to_ticks(track.time_min);
        timing.latest = origin + to_ticks(track.time_max);
        if track.flags & CROSSES_CATHODE == 0 {
            timing.drift = if far_side { -clock.velocity } else { clock.velocity };
        } else {
            // The cathode is the mean of two ends, each about as well known as the track's own.
            timing.sigma = max(fit.start.covariance.z_z, fit.end.covariance.z_z).sqrt() / clock.velocity;
        }
    }
    let (rise, variance) = (track.time * clock.velocity, square(timing.sigma * clock.velocity));
    *trajectory = Trajectory {
        inner: placed_state(&fit.start, rise, variance, far_side),
        outer: placed_state(&fit.end, rise, variance, far_side),
        timing,
        event: track.event,
        hits: fit.hits,
        chi2: track.chi2,
        ndf: track.ndf,
    };
    *count = fit.hits;
}

/// One thread a reported track: the hits that its fit accepted, which are its first.
#[kernel(block = 64)]
pub fn describe_hits(
    index: u32,
    clock: Clock,
    layout: Layout,
    rows: In<Row>,
    axes: In<Axis>,
    order: In<u32>,
    runs: In<Run>,
    tracks: In<Track>,
    slots: In<Slot>,
    mut clusters: Out<u32>,
    mut measurements: Out<Measurement>,
) {
    let (geometry, run) = (Geometry { layout, rows, axes }, runs.at(order.at(index)));
    let rise = tracks.at(index).time * clock.velocity;
    let side = if run.volume % layout.sides == 1 { -1.0 } else { 1.0 };
    let (mut place, mut listed) = (run.first, 0);
    while listed < clusters.len() {
        let slot = slots.at(place);
        place += 1;
        if slot.marks & OUTLIER != 0 {
            continue;
        }
        let (hit, row) = (slot.hit, rows.at(u32::from(slot.row)));
        let z = if slot.marks & MIRRORED == 0 { hit.z } else { 2.0 * run.cathode - hit.z };
        let Axis { cos, sin } = geometry.normal(&row, u32::from(slot.sector), hit.x, hit.y);
        let error = hit.error(row.error);
        clusters.set(listed, slot.cluster);
        measurements.set(listed, Measurement { x: hit.x, y: hit.y, z: side * (z + rise), cos, sin, error });
        listed += 1;
    }
}
