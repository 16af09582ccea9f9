//! Carries silicon tracks to the common radius, and indexes them by dip, azimuth, event and time.

use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::atan2;
use driftline_kernel::{Bisection, In, kernel};
use driftline_track::{Matter, Medium, Sheet, State, Trajectory};

pub const DIP_BINS: u32 = 64;
pub const AZIMUTH_BINS: u32 = 128;
/// Tracks that do not reach the radius lie in one more cell, which no one searches.
pub const CELLS: u32 = DIP_BINS * AZIMUTH_BINS;

/// What the search reads of a silicon track before it looks closer.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Entry {
    pub event: u32,
    pub time_key: u32,
    pub track: u32,
    pub cell: u32,
    /// Silicon tracks in its event and readout frame.
    pub company: u32,
    pub x: f32,
    pub y: f32,
    pub tan_lambda: f32,
}

/// A key that rises with the time, in steps of about a microsecond.
#[inline(always)]
pub fn time_key(ticks: i64) -> u32 {
    (ticks >> 20).clamp(0, u32::MAX as i64) as u32
}

#[inline(always)]
pub fn dip_bin(tan_lambda: f32) -> u32 {
    let sine = tan_lambda / tan_lambda.mul_add(tan_lambda, 1.0).sqrt();
    (((sine + 1.0) * (0.5 * DIP_BINS as f32)) as u32).min(DIP_BINS - 1)
}

/// Counted from a whole turn back, so that a window's bins rise through it.
#[inline(always)]
pub fn azimuth_bin(azimuth: f32) -> u32 {
    azimuth.mul_add(AZIMUTH_BINS as f32 / TAU, AZIMUTH_BINS as f32) as u32
}

/// A state where it runs outward through the radius, with `scale` on its covariance.
#[inline(always)]
pub fn carried_to(matter: Matter, state: &State, radius: f32, scale: f32) -> Option<State> {
    if state.helix.components_of(state.helix.x, state.helix.y).0 <= 0.0 {
        return None;
    }
    let step = state.helix.step_to_radius(radius, 1.0)?;
    let there = matter.carry(state, step, matter.medium.particle.response(&state.helix), 1.0);
    let covariance = there.covariance.plus(scale - 1.0, &there.covariance);
    let finite = (there.helix.x + there.helix.y + there.helix.z + there.helix.cos).is_finite();
    (finite && covariance.is_sound()).then_some(State { covariance, ..there })
}

/// One thread a silicon track: its state at the radius, and its three sort keys.
#[kernel]
pub fn carry_silicon_tracks(
    index: u32,
    radius: f32,
    scale: f32,
    medium: Medium,
    sheets: In<Sheet>,
    tracks: In<Trajectory>,
    state: &mut State,
    time: &mut u32,
    event: &mut u32,
    cell: &mut u32,
) {
    let track = tracks.at(index);
    *state = track.outer;
    *time = time_key(track.timing.earliest);
    *event = track.event;
    *cell = CELLS;
    if track.ndf > 0
        && let Some(there) = carried_to(Matter { medium, sheets }, &track.outer, radius, scale)
    {
        let azimuth = azimuth_bin(atan2(there.helix.y, there.helix.x)) % AZIMUTH_BINS;
        *state = there;
        *cell = dip_bin(there.helix.tan_lambda) * AZIMUTH_BINS + azimuth;
    }
}

#[inline(always)]
pub fn moment(event: u32, time_key: u32) -> u64 {
    (u64::from(event) << 32) | u64::from(time_key)
}

/// The tracks whose event and time are before `key`.
#[inline(always)]
fn tracks_before(by_time: In<u32>, events: In<u32>, times: In<u32>, key: u64) -> u32 {
    let mut search = Bisection::new(0, by_time.len());
    while search.is_open() {
        let middle = search.middle();
        search.narrow(moment(events.at(by_time.at(middle)), times.at(by_time.at(middle))) < key);
    }
    search.place()
}

/// One thread a place in the index.
#[kernel]
pub fn fill_entries(
    place: u32,
    order: In<u32>,
    by_time: In<u32>,
    events: In<u32>,
    times: In<u32>,
    cells: In<u32>,
    states: In<State>,
    entry: &mut Entry,
) {
    let track = order.at(place);
    let (event, time_key, helix) = (events.at(track), times.at(track), states.at(track).helix);
    let key = moment(event, time_key);
    let company = tracks_before(by_time, events, times, key + 1) - tracks_before(by_time, events, times, key);
    let (x, y, tan_lambda) = (helix.x, helix.y, helix.tan_lambda);
    *entry = Entry { event, time_key, track, cell: cells.at(track), company, x, y, tan_lambda };
}

/// One thread a cell, and one more: finds its first entry.
#[kernel]
pub fn find_cell_starts(cell: u32, entries: In<Entry>, start: &mut u32) {
    let mut search = Bisection::new(0, entries.len());
    while search.is_open() {
        search.narrow(entries.at(search.middle()).cell < cell);
    }
    *start = search.place();
}

/// The first of a cell's entries whose event and time are not before `key`.
#[inline(always)]
pub fn first_entry_from(entries: In<Entry>, first: u32, end: u32, key: u64) -> u32 {
    let mut search = Bisection::new(first, end);
    while search.is_open() {
        let middle = search.middle();
        search.narrow(moment(entries.at(middle).event, entries.at(middle).time_key) < key);
    }
    search.place()
}
