//! Follows a track from outside into the hits that no silicon track took.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{ln, max, square};
use driftline_kernel::{Bisection, In, Out, Scatter, kernel, segment_of};
use driftline_track::{
    Collision, Hypothesis, Matter, Medium, NONE, Sheet, State, Timing, Trajectory, collisions_before,
    to_microseconds,
};

use crate::finder::follow::{START_SCORE, rank_of};
use crate::finder::walk::{Course, Haul, SearchCuts, Walker};
use crate::index::grid::{Grid, Hit, Index, Origin};
use crate::index::groups::{Clock, Group};
use crate::surfaces::{Geometry, Layout, Luminous, Surface};
use crate::tallies::CROWDED_SEARCHES;

/// Least score of an extension, after sharing the chance among the collisions tried.
const MIN_SCORE: f32 = 1.0;
/// The most collisions tried for one track.
pub const MAX_COLLISIONS: u32 = 512;
/// A collision may lie this many ticks outside a track's range.
const TIME_SLACK: i64 = 500_000;

/// A leftover track just outside the layers, pointing inward, and the collisions that it may come from.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Approach {
    state: State,
    first_collision: u32,
    collisions: u32,
}

impl Approach {
    /// A track whose z is fixed has one time, and needs no vertex to give it.
    #[inline(always)]
    fn collision(&self, track: &Trajectory, collisions: In<Collision>, number: u32) -> Collision {
        if track.timing.drift == 0.0 {
            Collision { time: track.timing.estimate, sigma: track.timing.sigma, event: track.event }
        } else {
            collisions.at(self.first_collision + number)
        }
    }
}

/// The group that holds a collision's hits, or `NONE`.
#[inline(always)]
fn group_at(groups: In<Group>, clock: Clock, collision: Collision) -> u32 {
    let mut search = Bisection::new(0, groups.len());
    while search.is_open() {
        let group = groups.at(search.middle());
        let over = clock.length > 0 && clock.start_of(group.frame + 1) <= collision.time;
        search.narrow(group.event < collision.event || (group.event == collision.event && over));
    }
    let place = search.place();
    let found = place < groups.len() && groups.at(place).event == collision.event;
    if found && (clock.length == 0 || clock.start_of(groups.at(place).frame) <= collision.time) {
        place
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

/// One thread a leftover track: its approach, and for how many collisions it is followed.
#[kernel(block = 64)]
pub fn plan_approaches(
    item: u32,
    medium: Medium,
    radius: f32,
    most: u32,
    sheets: In<Sheet>,
    collisions: In<Collision>,
    tracks: In<Trajectory>,
    leftovers: In<u32>,
    approach: &mut Approach,
    tries: &mut u32,
    haul: &mut Haul,
    rank: &mut u32,
    tallies: Scatter<u32>,
) {
    let track = tracks.at(leftovers.at(item));
    *approach = Approach::zeroed();
    *tries = 0;
    *haul = Haul::zeroed();
    *rank = 0;
    let Some(state) = entry_of(Matter { medium, sheets }, radius, &track) else { return };
    let first = collisions_before(collisions, track.event, track.timing.earliest - TIME_SLACK);
    let end = collisions_before(collisions, track.event, track.timing.latest + TIME_SLACK);
    let count = if track.timing.drift == 0.0 { 1 } else { end - first };
    *approach = Approach { state, first_collision: first, collisions: count };
    *tries = count.min(most);
    if count > most {
        tallies.add(CROWDED_SEARCHES, 1);
    }
}

/// One thread a try from `first_try` on: a leftover track's best way in, if it came from one collision.
#[kernel(block = 64, blocks = 8)]
pub fn follow_leftovers(
    item: u32,
    first_try: u32,
    layout: Layout,
    cuts: SearchCuts,
    beam: Luminous,
    particle: Hypothesis,
    clock: Clock,
    scattering: f32,
    surfaces: In<Surface>,
    grids: In<Grid>,
    starts: In<u32>,
    loose: In<u32>,
    hits: In<Hit>,
    origins: In<Origin>,
    groups: In<Group>,
    collisions: In<Collision>,
    tracks: In<Trajectory>,
    leftovers: In<u32>,
    approaches: In<Approach>,
    try_starts: In<u32>,
    haul: &mut Haul,
    mut list: Out<u32>,
    mut scratch: Out<u32>,
    tallies: Scatter<u32>,
) {
    let (leftover, number) = segment_of(try_starts, first_try + item);
    let (track, approach) = (tracks.at(leftovers.at(leftover)), approaches.at(leftover));
    let collision = approach.collision(&track, collisions, number);
    let group = group_at(groups, clock, collision);
    *haul = Haul::zeroed();
    if group == NONE {
        return;
    }
    let mut walker = Walker {
        geometry: Geometry { layout, surfaces },
        index: Index { grids, starts, loose, hits, origins },
        cuts,
        beam,
        particle,
        scattering,
        grids: group * layout.surfaces,
        trials: cuts.max_trials,
    };
    let (mut state, timing) = (approach.state, track.timing);
    state.helix.z += timing.drift * to_microseconds(collision.time - timing.estimate);
    state.covariance.z_z += square(timing.drift * collision.sigma);
    let course = Course { given: [NONE; 3], sense: -1, stop_score: 0.5 * START_SCORE, impact_variance: 0.0 };
    let found = walker.walk(&mut state, Haul::zeroed(), course, &mut list, &mut scratch);
    if found.layers >= cuts.min_layers {
        *haul = Haul { score: found.score - ln(approach.collisions as f32), ..found };
    }
    if walker.trials == 0 {
        tallies.add(CROWDED_SEARCHES, 1);
    }
}

/// One thread a leftover track: takes the best of its tries among those from `first_try` on, if that beats the
/// earlier ones.
#[kernel]
pub fn keep_best_tries(
    item: u32,
    first_try: u32,
    collisions: In<Collision>,
    tracks: In<Trajectory>,
    leftovers: In<u32>,
    approaches: In<Approach>,
    try_starts: In<u32>,
    hauls: In<Haul>,
    lists: In<u32>,
    haul: &mut Haul,
    rank: &mut u32,
    mut best: Out<u32>,
    timings: Scatter<Timing>,
) {
    let own = try_starts.at(item);
    for number in own.max(first_try)..try_starts.at(item + 1).min(first_try + hauls.len()) {
        let found = hauls.at(number - first_try);
        if found.score > max(haul.score, MIN_SCORE) {
            *haul = found;
            *rank = rank_of(found.score);
            for place in 0..found.hits {
                best.set(place, lists.at((number - first_try) * best.len() + place));
            }
            let track = tracks.at(leftovers.at(item));
            let Collision { time, sigma, .. } =
                approaches.at(item).collision(&track, collisions, number - own);
            let fixed = Timing { estimate: time, earliest: time, latest: time, sigma, drift: 0.0 };
            timings.set(leftovers.at(item), if track.timing.drift == 0.0 { track.timing } else { fixed });
        }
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
