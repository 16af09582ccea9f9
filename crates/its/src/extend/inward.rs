//! Follows a track from outside into the hits that no silicon track took.

use driftline_kernel::math::{ln, max, square};
use driftline_kernel::{In, Out, Scatter, kernel};
use driftline_track::{Collision, Matter, Medium, NONE, Sheet, State, Timing, Trajectory, to_microseconds};

use crate::finder::follow::{START_SCORE, rank_of};
use crate::finder::walk::{Course, Haul, SearchCuts, Walker};
use crate::index::grid::{Grid, Hit, Index, Origin};
use crate::index::groups::{Clock, Group};
use crate::surfaces::{Geometry, Layout, Luminous, Surface};
use crate::tallies::CROWDED_SEARCHES;

/// Least score of an extension, after sharing the chance among the collisions tried.
const MIN_SCORE: f32 = 1.0;
/// The most collisions tried for one track.
const MAX_COLLISIONS: u32 = 512;
/// A collision may lie this many µs outside a track's range.
const TIME_SLACK: i64 = 500_000;

/// The first collision that is not before `time` in `event`.
#[inline(always)]
fn first_collision(collisions: In<Collision>, event: u32, time: i64) -> u32 {
    let (mut low, mut high) = (0, collisions.len());
    while low < high {
        let middle = low + (high - low) / 2;
        let collision = collisions.at(middle);
        if collision.event < event || (collision.event == event && collision.time < time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// The group that holds a collision's hits, or `NONE`.
#[inline(always)]
fn group_at(groups: In<Group>, clock: Clock, collision: Collision) -> u32 {
    let (mut low, mut high) = (0, groups.len());
    while low < high {
        let middle = low + (high - low) / 2;
        let group = groups.at(middle);
        let over = clock.length > 0 && clock.start_of(group.frame + 1) <= collision.time;
        if group.event < collision.event || (group.event == collision.event && over) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    let found = low < groups.len() && groups.at(low).event == collision.event;
    if found && (clock.length == 0 || clock.start_of(groups.at(low).frame) <= collision.time) {
        low
    } else {
        NONE
    }
}

/// A track just outside the layers, pointing inward.
#[inline(always)]
fn entry_of(matter: Matter, radius: f32, track: &Trajectory) -> Option<State> {
    let state = track.inner.reversed();
    let step = state.helix.step_to_radius(radius, -1.0)?;
    if step.length < 0.0 {
        return None;
    }
    Some(matter.carry(&state, step, matter.medium.particle.response(&state.helix), -1.0))
}

/// One thread a track: flags it if it has no partner, and comes from within `radius`.
#[kernel]
pub fn flag_leftovers(index: u32, radius: f32, tracks: In<Trajectory>, partners: In<u32>, flag: &mut u32) {
    *flag = 0;
    if partners.at(index) == NONE && tracks.at(index).ndf > 0 {
        *flag = u32::from(tracks.at(index).inner.helix.reversed().step_to_radius(radius, -1.0).is_some());
    }
}

/// One thread a leftover track: its best way in, over the collisions that it may come from.
#[kernel(block = 64)]
pub fn follow_leftovers(
    item: u32,
    layout: Layout,
    cuts: SearchCuts,
    beam: Luminous,
    medium: Medium,
    clock: Clock,
    radius: f32,
    scattering: f32,
    surfaces: In<Surface>,
    sheets: In<Sheet>,
    grids: In<Grid>,
    starts: In<u32>,
    hits: In<Hit>,
    origins: In<Origin>,
    groups: In<Group>,
    collisions: In<Collision>,
    tracks: In<Trajectory>,
    leftovers: In<u32>,
    haul: &mut Haul,
    rank: &mut u32,
    mut best: Out<u32>,
    mut list: Out<u32>,
    mut scratch: Out<u32>,
    timings: Scatter<Timing>,
    tallies: Scatter<u32>,
) {
    let track = tracks.at(leftovers.at(item));
    let (timing, nothing) = (track.timing, Haul { hits: 0, layers: 0, score: 0.0 });
    *haul = nothing;
    *rank = 0;
    let Some(entry) = entry_of(Matter { medium, sheets }, radius, &track) else { return };
    let (geometry, index) = (Geometry { layout, surfaces }, Index { grids, starts, hits, origins });
    let mut walker = Walker {
        geometry,
        index,
        cuts,
        beam,
        particle: medium.particle,
        scattering,
        grids: 0,
        trials: cuts.max_trials,
    };
    let course = Course { given: [NONE; 3], sense: -1, stop_score: 0.5 * START_SCORE, impact_variance: 0.0 };

    // A track whose z is fixed has one time, and needs no vertex to give it.
    let drifts = timing.drift != 0.0;
    let first = first_collision(collisions, track.event, timing.earliest - TIME_SLACK);
    let count =
        if drifts { first_collision(collisions, track.event, timing.latest + TIME_SLACK) - first } else { 1 };
    for number in first..first + count.min(MAX_COLLISIONS) {
        let collision = if drifts {
            collisions.at(number)
        } else {
            Collision { time: timing.estimate, sigma: timing.sigma, event: track.event }
        };
        let group = group_at(groups, clock, collision);
        if group == NONE {
            continue;
        }
        let mut state = entry;
        state.helix.z += timing.drift * to_microseconds(collision.time - timing.estimate);
        state.covariance.z_z += square(timing.drift * collision.sigma);
        walker.grids = group * layout.surfaces;
        let found = walker.walk(&mut state, nothing, course, &mut list, &mut scratch);
        let score = found.score - ln(count as f32);
        if found.layers >= cuts.min_layers && score > max(haul.score, MIN_SCORE) {
            *haul = Haul { score, ..found };
            *rank = rank_of(score);
            for place in 0..found.hits {
                best.set(place, list.get(place));
            }
            let Collision { time, sigma, .. } = collision;
            timings.set(
                leftovers.at(item),
                if drifts {
                    Timing { estimate: time, earliest: time, latest: time, sigma, drift: 0.0 }
                } else {
                    timing
                },
            );
        }
    }
    if walker.trials == 0 || count > MAX_COLLISIONS {
        tallies.add(CROWDED_SEARCHES, 1);
    }
}

/// One thread a leftover that bid: gives its track the number of hits that it took, and says which it was.
#[kernel]
pub fn size_extensions(
    rank: u32,
    order: In<u32>,
    won: In<u32>,
    leftovers: In<u32>,
    sizes: Scatter<u32>,
    sources: Scatter<u32>,
) {
    sizes.set(leftovers.at(order.at(rank)), won.at(rank));
    sources.set(leftovers.at(order.at(rank)), order.at(rank));
}
