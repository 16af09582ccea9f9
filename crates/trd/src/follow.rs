//! Chooses each track's trigger and tracklets.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::max;
use driftline_kernel::{In, Scatter, kernel, segment_of};
use driftline_track::{
    Collision, Matter, Medium, NONE, Sheet, State, Timing, Trajectory, collisions_before, to_microseconds,
};

use crate::geometry::{Plane, Sectors, Stub};
use crate::road::{Chambers, Road};
use crate::search::{Contest, LAYER_SLOTS, Rules};
use crate::tallies::{CROWDED_ROADS, UNTRIED_TRIGGERS};

/// The most triggers tried for a track.
pub const MAX_TRIGGERS: u32 = 256;
const MASK_WORDS: usize = MAX_TRIGGERS as usize / 32;
/// A road with more tracklets is taken to have one at the right z.
const MOST_GLANCES: u32 = 32;
/// How many errors a trigger may lie from a track's fixed time.
const TIME_SIGMAS: f32 = 5.0;

/// What a track found. All 0 if it has no tracklets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct TrdMatch {
    /// Of the chosen trigger, in ticks.
    pub time: i64,
    /// Of its tracklets' y, z and slope.
    pub chi2: f32,
    /// How many it has.
    pub tracklets: u32,
    /// Bit `n` is set if one is in layer `n`.
    pub layers: u32,
    /// 1 if another trigger, or other tracklets, fit almost as well.
    pub ambiguous: u32,
}

/// How far a track moves in z if its collision was at `time`.
#[inline(always)]
fn drift_shift(timing: &Timing, time: i64) -> f32 {
    timing.drift * to_microseconds(time - timing.estimate)
}

/// The state with which a track leaves for the TRD, if its collision was at `time`.
#[inline(always)]
pub fn departure(track: &Trajectory, rules: &Rules, time: i64) -> State {
    let mut state = track.outer;
    state.helix.z += drift_shift(&track.timing, time);
    state.covariance.u_u += rules.position_variance;
    state.covariance.z_z += rules.position_variance;
    state
}

/// The triggers that a track may belong to, and whether those furthest from its estimate were left out.
#[inline(always)]
fn triggers_for(track: &Trajectory, rules: &Rules, triggers: In<Collision>) -> (u32, u32, bool) {
    let (earliest, latest) = track.timing.allowed(TIME_SIGMAS, rules.time_margin);
    let first = collisions_before(triggers, track.event, earliest);
    let end = collisions_before(triggers, track.event, latest + 1);
    if end - first <= rules.max_triggers {
        return (first, end - first, false);
    }
    let middle = collisions_before(triggers, track.event, track.timing.estimate);
    let from = middle.saturating_sub(rules.max_triggers / 2).clamp(first, end - rules.max_triggers);
    (from, rules.max_triggers, true)
}

/// The roads in which a track's first tracklet may lie. They are the same for every trigger, but for a shift
/// in z, so they rule out most triggers with no transport at all.
struct Entrance {
    roads: [Road; LAYER_SLOTS],
    count: u32,
}

impl Entrance {
    #[inline(always)]
    fn new(chambers: &Chambers, rules: &Rules, track: &Trajectory) -> Entrance {
        let mut entrance = Entrance { roads: [Road::default(); LAYER_SLOTS], count: 0 };
        let mut state = departure(track, rules, track.timing.estimate);
        let response = chambers.matter.medium.particle.response(&state.helix);
        for layer in 0..(chambers.planes.len() + 1).saturating_sub(rules.min_tracklets) {
            let Some((next, road)) = chambers.reach(&state, response, layer, rules.max_chi2.sqrt()) else {
                break;
            };
            state = next;
            entrance.roads[layer as usize] = road;
            entrance.count += 1;
        }
        entrance
    }

    #[inline(always)]
    fn is_open(&self, chambers: &Chambers, trigger: u32, shift: f32) -> bool {
        for layer in 0..self.count {
            let road = self.roads[layer as usize];
            let candidates = chambers.candidates(trigger, layer, &road);
            if candidates.narrowed || candidates.count > MOST_GLANCES {
                return true;
            }
            for number in 0..candidates.count {
                if (chambers.stubs.at(candidates.place(number)).z - shift - road.z).abs() < road.half_length {
                    return true;
                }
            }
        }
        false
    }
}

/// The triggers that a track is followed for: a bit for each from `first` on.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Prospects {
    first: u32,
    promising: [u32; MASK_WORDS],
}

impl Prospects {
    #[inline(always)]
    fn trigger(&self, number: u32) -> u32 {
        let (mut word, mut rest) = (0, number);
        while rest >= self.promising[word].count_ones() {
            rest -= self.promising[word].count_ones();
            word += 1;
        }
        let mut bits = self.promising[word];
        for _ in 0..rest {
            bits &= bits - 1;
        }
        self.first + 32 * word as u32 + bits.trailing_zeros()
    }
}

/// One item a track: the triggers that have a tracklet in its way, and their number.
#[kernel(block = 64)]
pub fn find_prospects(
    index: u32,
    rules: Rules,
    sectors: Sectors,
    medium: Medium,
    sheets: In<Sheet>,
    planes: In<Plane>,
    triggers: In<Collision>,
    starts: In<u32>,
    keys: In<u32>,
    stubs: In<Stub>,
    tracks: In<Trajectory>,
    prospects: &mut Prospects,
    tries: &mut u32,
    contest: &mut Contest,
    counters: Scatter<u32>,
) {
    let chambers = Chambers { sectors, planes, matter: Matter { medium, sheets }, starts, keys, stubs };
    let track = tracks.at(index);
    let (first, count, truncated) = triggers_for(&track, &rules, triggers);
    *prospects = Prospects { first, promising: [0; MASK_WORDS] };
    *tries = 0;
    *contest = Contest::open();
    if count == 0 || !track.outer.covariance.is_sound() {
        return;
    }
    let entrance = Entrance::new(&chambers, &rules, &track);
    if truncated && entrance.count > 0 {
        counters.add(UNTRIED_TRIGGERS, 1);
    }
    // Indexed in place, `prospects` would be loaded before anything has written it.
    let mut promising = [0; MASK_WORDS];
    for number in 0..count {
        let shift = drift_shift(&track.timing, triggers.at(first + number).time);
        if entrance.is_open(&chambers, first + number, shift) {
            promising[(number / 32) as usize] |= 1 << (number % 32);
            *tries += 1;
        }
    }
    prospects.promising = promising;
}

/// One item a try from `first_try` on: a track's tracklets for one trigger.
#[kernel(block = 64)]
pub fn follow_tracks(
    item: u32,
    first_try: u32,
    rules: Rules,
    sectors: Sectors,
    medium: Medium,
    sheets: In<Sheet>,
    planes: In<Plane>,
    triggers: In<Collision>,
    starts: In<u32>,
    keys: In<u32>,
    stubs: In<Stub>,
    tracks: In<Trajectory>,
    prospects: In<Prospects>,
    try_starts: In<u32>,
    outcome: &mut Contest,
) {
    let chambers = Chambers { sectors, planes, matter: Matter { medium, sheets }, starts, keys, stubs };
    let (track, number) = segment_of(try_starts, first_try + item);
    let trigger = prospects.at(track).trigger(number);
    let mut contest = Contest::open();
    contest.try_trigger(
        &chambers,
        &rules,
        &departure(&tracks.at(track), &rules, triggers.at(trigger).time),
        trigger,
    );
    *outcome = contest;
}

/// One item a track: takes in its tries among those from `first_try` on.
#[kernel]
pub fn join_contests(
    index: u32,
    first_try: u32,
    try_starts: In<u32>,
    outcomes: In<Contest>,
    contest: &mut Contest,
) {
    for number in
        try_starts.at(index).max(first_try)..try_starts.at(index + 1).min(first_try + outcomes.len())
    {
        contest.join(&outcomes.at(number - first_try));
    }
}

/// One item a track: what its contest came to.
#[kernel]
pub fn describe_matches(
    index: u32,
    rules: Rules,
    planes: In<Plane>,
    triggers: In<Collision>,
    tracks: In<Trajectory>,
    contests: In<Contest>,
    count: &mut u32,
    found: &mut TrdMatch,
    timing: &mut Timing,
    counters: Scatter<u32>,
) {
    let contest = contests.at(index);
    *count = contest.best.count;
    *found = TrdMatch::default();
    *timing = tracks.at(index).timing;
    if contest.narrowed == 1 {
        counters.add(CROWDED_ROADS, 1);
    }
    let best = contest.best;
    if best.count == 0 {
        return;
    }
    let Collision { time, sigma, .. } = triggers.at(contest.trigger);
    let mut layers = 0;
    for layer in 0..LAYER_SLOTS {
        layers |= u32::from(best.stubs[layer] != NONE) << layer as u32;
    }
    *found = TrdMatch {
        time,
        chi2: max(best.cost - rules.max_chi2 * (planes.len() - best.count) as f32, 0.0),
        tracklets: best.count,
        layers,
        ambiguous: u32::from(contest.runner_up - best.cost < rules.ambiguity_chi2),
    };
    *timing = Timing { estimate: time, earliest: time, latest: time, sigma, drift: 0.0 };
}
