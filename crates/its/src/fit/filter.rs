//! The Kalman fit: a function of the hits alone, so that fitting a result again changes nothing.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, min};
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::{
    Covariance, Helix, Matter, Measurement, Medium, Sheet, Spread, State, Trajectory, unbiased,
};

use crate::index::grid::Origin;
use crate::index::groups::{Clock, Group};

/// The least transverse path over a track's hits, in cm.
const LEAST_LENGTH: f32 = 1e-3;

/// Where a track's other hits put one of them, and the covariance of its residual to that.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Expectation {
    pub helix: Helix,
    pub spread: Spread,
}

impl Expectation {
    /// From the states of both passes, before they take the hit.
    #[inline(always)]
    fn new(before: &State, after: &State, hit: &Measurement, first: bool, last: bool) -> Expectation {
        let (residual, spread) = unbiased(before, after, hit, first, last);
        let way = if first { after.helix } else { before.helix };
        let (x, y) = (residual.u.mul_add(way.sin, hit.x), (-residual.u).mul_add(way.cos, hit.y));
        Expectation { helix: Helix { x, y, z: hit.z - residual.z, ..way }, spread }
    }
}

/// The helix through three hits, at the first, and the path to the last.
#[inline(always)]
fn first_guess(first: Measurement, middle: Measurement, last: Measurement, bent: bool) -> (Helix, f32) {
    let between =
        if bent { [middle.x, middle.y] } else { [0.5 * (first.x + last.x), 0.5 * (first.y + last.y)] };
    let mut helix = Helix::through([first.x, first.y], between, [last.x, last.y]);
    helix.curvature = if bent { helix.curvature } else { 0.0 };
    let length = helix.path_to(last.x, last.y) - helix.path_to(first.x, first.y);
    let start = helix.advanced(helix.step_towards(first.x, first.y));
    (Helix { z: first.z, tan_lambda: (last.z - first.z) / max(length, LEAST_LENGTH), ..start }, length)
}

/// The hit that is farthest from both ends.
#[inline(always)]
fn middle_of(hits: In<Measurement>, first: u32, last: u32) -> Measurement {
    let (start, end) = (hits.at(first), hits.at(last));
    let (mut middle, mut farthest) = (start, 0.0);
    for place in first + 1..last {
        let hit = hits.at(place);
        let distance = min(
            (hit.x - start.x).abs() + (hit.y - start.y).abs(),
            (hit.x - end.x).abs() + (hit.y - end.y).abs(),
        );
        if distance > farthest {
            middle = hit;
            farthest = distance;
        }
    }
    middle
}

/// One thread a track: fits it outward, and then inward with the momentum that this gave. `states` and
/// `expectations` are empty, or have room for every hit.
#[kernel(block = 64)]
pub fn fit_tracks(
    index: u32,
    medium: Medium,
    clock: Clock,
    field_doubt: f32,
    surfaces: u32,
    sheets: In<Sheet>,
    groups: In<Group>,
    origins: In<Origin>,
    starts: In<u32>,
    listed: In<u32>,
    hits: In<Measurement>,
    track: &mut Trajectory,
    states: Scatter<State>,
    expectations: Scatter<Expectation>,
) {
    let (matter, bent) = (Matter { medium, sheets }, medium.particle.has_field());
    let (first, count) = (starts.at(index), starts.at(index + 1) - starts.at(index));
    let last = first + count - 1;
    let (mut first_frame, mut last_frame, mut event) = (u32::MAX, 0, 0);
    for place in first..=last {
        let group = groups.at(origins.at(listed.at(place)).grid / surfaces);
        first_frame = first_frame.min(group.frame);
        last_frame = last_frame.max(group.frame);
        event = group.event;
    }
    *track = Trajectory {
        timing: clock.timing(first_frame, last_frame),
        event,
        hits: count,
        ..Trajectory::zeroed()
    };

    let (mut helix, length) = first_guess(hits.at(first), middle_of(hits, first, last), hits.at(last), bent);
    let (mut outer, mut inner, mut chi2) = (track.outer, track.inner, 0.0);
    for pass in 0..2 {
        let mut hit = hits.at(if pass == 0 { first } else { last });
        let variance = max(hit.error.y_y, 0.1 * (hit.error.x_x + hit.error.z_z));
        let mut state = State {
            helix,
            covariance: Covariance::vague(&helix, variance, max(0.3 * length, LEAST_LENGTH), bent),
        };
        let response = medium.particle.response(&helix);
        state.covariance.phi_phi = max(state.covariance.phi_phi, response.scattering);
        state.covariance.t_t = max(state.covariance.t_t, response.scattering);
        chi2 = 0.0;
        for step in 0..count {
            let from = hit.place();
            let place = if pass == 0 { first + step } else { last - step };
            hit = hits.at(place);
            state.doubt_field(field_doubt, hit.z);
            state = matter.carry_to(&state, from, &hit, response, if pass == 0 { 1.0 } else { -1.0 });
            if !states.is_empty() {
                if pass == 0 {
                    states.set(place, state);
                } else {
                    expectations.set(
                        place,
                        Expectation::new(
                            &states.get(place),
                            &state.reversed(),
                            &hit,
                            place == first,
                            place == last,
                        ),
                    );
                }
            }
            chi2 += state.absorb(&hit);
        }
        helix = state.helix.reversed();
        outer = if pass == 0 { state } else { outer };
        inner = state.reversed();
    }

    let parameters = 4 + u32::from(bent);
    let sum = chi2 + inner.helix.x + inner.helix.z + inner.helix.cos + outer.helix.x + outer.helix.z;
    let sound = sum.is_finite() && inner.covariance.is_sound() && outer.covariance.is_sound();
    if sound && length > LEAST_LENGTH && 2 * count > parameters {
        *track = Trajectory { inner, outer, chi2, ndf: 2 * count - parameters, ..*track };
    } else {
        let hit = hits.at(first);
        track.inner.helix =
            Helix { x: hit.x, y: hit.y, z: hit.z, cos: hit.cos, sin: hit.sin, ..Helix::zeroed() };
        track.outer = track.inner;
    }
}
