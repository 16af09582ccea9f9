//! Gives each track a vertex, and its parameters there.

use driftline_kernel::math::{ln, max, min, square};
use driftline_kernel::{In, kernel};
use driftline_track::{
    Collision, Matter, Medium, NONE, Sheet, State, Timing, Trajectory, collisions_before, to_microseconds,
};

use crate::rays::{Rules, at_beam, has_place};
use crate::records::{AtVertex, Vertex};

/// How many errors a vertex may lie from a track, in time and in z.
const ATTACH_SIGMAS: f32 = 5.0;
/// A vertex that has only its readout frame is this many errors from the frame's ends.
const FRAME_SIGMAS: f32 = 1.733;
/// The error in z that a track's change of time is taken to bring, as a share of the shift.
const DRIFT_DOUBT: f32 = 1e-3;

/// How far a track moves in z if its collision was at `time`.
#[inline(always)]
fn shift_for(timing: &Timing, time: i64) -> f32 {
    timing.drift * to_microseconds(time - timing.estimate)
}

/// Twice the negative log-likelihood of a vertex for a track at the beam line, if they are near enough. In z it has
/// Cauchy's tails, for decays; and a small vertex, or one whose time is vague, counts less.
#[inline(always)]
fn mismatch(state: &State, timing: &Timing, vertex: &Vertex, rules: &Rules) -> Option<f32> {
    let shift = shift_for(timing, vertex.time);
    let distance = state.helix.residual(vertex.x, vertex.y, vertex.z).z - shift;
    let drifted = square(timing.drift * vertex.time_error) + square(DRIFT_DOUBT * shift);
    let variance = state.covariance.z_z + vertex.covariance[5] + drifted;
    let late = to_microseconds(vertex.time - timing.estimate).abs();
    let mut in_time = 0.0;
    if timing.sigma > 0.0 && timing.drift == 0.0 {
        let slack = if vertex.timed_tracks == 0 { FRAME_SIGMAS * vertex.time_error } else { 0.0 };
        let time_variance = square(timing.sigma) + if slack > 0.0 { 0.0 } else { square(vertex.time_error) };
        in_time = square(max(late - slack, 0.0)) / time_variance;
    }
    let is_near = distance.abs() < ATTACH_SIGMAS.mul_add(variance.sqrt(), rules.attach_distance);
    // Within its range a track may have any time, if it was matched wrongly.
    let in_range = timing.earliest <= vertex.time && vertex.time <= timing.latest;
    let most = square(ATTACH_SIGMAS);
    let in_z = 2.0 * ln((1.0 + square(distance) / variance) * variance.sqrt() / vertex.tracks as f32);
    (is_near && (in_range || in_time < most)).then_some(in_z + min(in_time, most))
}

/// The vertex that fits a track best, or `NONE`.
#[inline(always)]
fn likeliest_vertex(
    state: &State,
    track: &Trajectory,
    rules: &Rules,
    collisions: In<Collision>,
    vertices: In<Vertex>,
) -> u32 {
    let timing = track.timing;
    let margin = if timing.drift == 0.0 { 0.0 } else { rules.attach_distance / timing.drift.abs() };
    let (mut from, mut to) = timing.allowed(ATTACH_SIGMAS, margin);
    let sharp = timing.sigma > 0.0 && timing.drift == 0.0;
    if sharp && timing.earliest < timing.latest {
        from = from.min(timing.earliest);
        to = to.max(timing.latest);
    }
    // A vertex with only a readout frame stands at its middle, which may be outside a sharp time's window.
    let (first, end) = (
        collisions_before(collisions, track.event, from),
        collisions_before(collisions, track.event, to + 1),
    );
    let beyond = if sharp { NEIGHBOURS } else { 0 };
    let (mut best, mut least) = (NONE, f32::MAX);
    for index in first.saturating_sub(beyond)..(end + beyond).min(vertices.len()) {
        let vertex = vertices.at(index);
        if let Some(cost) = mismatch(state, &timing, &vertex, rules)
            && cost < least
            && vertex.event == track.event
        {
            best = index;
            least = cost;
        }
    }
    best
}

/// On each side of a sharp time's window, so many vertices are looked at too.
const NEIGHBOURS: u32 = 8;

/// One item a track. One that has no fit, or cannot be carried to the beam, keeps its first state, and gets no vertex.
#[kernel]
pub fn attach_tracks(
    index: u32,
    rules: Rules,
    medium: Medium,
    sheets: In<Sheet>,
    collisions: In<Collision>,
    vertices: In<Vertex>,
    owners: In<u32>,
    weights: In<f32>,
    tracks: In<Trajectory>,
    sources: In<u32>,
    attached: &mut AtVertex,
) {
    let (track, source) = (tracks.at(index), sources.at(index));
    let mut state = at_beam(&track.inner, &Matter { medium, sheets }, &rules);
    if track.ndf == 0 || !has_place(&state) {
        *attached = AtVertex { state: track.inner, vertex: NONE, ..AtVertex::default() };
        return;
    }
    let (mut vertex, weight) =
        if source == NONE { (NONE, 0.0) } else { (owners.at(source), weights.at(source)) };
    if vertex == NONE {
        vertex = likeliest_vertex(&state, &track, &rules, collisions, vertices);
    }
    let mut target = [rules.beam_x, rules.beam_y, rules.beam_z];
    if vertex != NONE {
        let found = vertices.at(vertex);
        target = [found.x, found.y, found.z];
        state.helix.z += shift_for(&track.timing, found.time);
        state.covariance.z_z += square(track.timing.drift * found.time_error);
    }
    state = state.transported(state.helix.step_towards(target[0], target[1]));
    *attached = AtVertex {
        state,
        vertex,
        weight,
        d0: -state.helix.offset_of(target[0], target[1]).1,
        z0: state.helix.z - target[2],
        d0_error: max(state.covariance.u_u, 0.0).sqrt(),
        z0_error: max(state.covariance.z_z, 0.0).sqrt(),
    };
}
