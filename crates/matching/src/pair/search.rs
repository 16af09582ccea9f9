//! Finds each TPC track's likeliest silicon tracks.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{atan2, ln, max, min, square};
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::{Hypothesis, Matter, Medium, NONE, Sheet, State, Timing, Trajectory, to_ticks};

use super::index::{
    AZIMUTH_BINS, Entry, azimuth_bin, carried_to, dip_bin, first_entry_from, moment, time_key,
};
use super::odds::{Half, MatchCuts, weigh_pair};
use crate::Match;

/// Candidates kept for a TPC track.
pub const KEPT: u32 = 4;
/// The place among the counters.
pub const CROWDED: u32 = 0;
/// Bounds of a window in azimuth, in radians, and in dip. The least is for the silicon track's errors; a
/// track that needs more than the most could not be told from chance.
const LEAST_WINDOW: f32 = 0.015;
const MOST_WINDOW: f32 = 0.25;
/// Bits of the key that orders windows by size.
pub const REACH_BITS: u32 = 5;

/// A silicon track that a TPC track may belong to.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Candidate {
    pub found: Match,
    /// `NONE` after the last.
    pub silicon: u32,
    /// Rises with the odds, from 1.
    pub rank: u32,
}

/// Puts a candidate into the list at `first`, which falls in rank.
#[inline(always)]
fn keep_candidate(kept: Scatter<Candidate>, first: u32, candidate: Candidate) {
    let mut place = first + KEPT;
    while place > first && kept.get(place - 1).rank < candidate.rank {
        place -= 1;
        if place + 1 < first + KEPT {
            kept.set(place + 1, kept.get(place));
        }
    }
    if place < first + KEPT {
        kept.set(place, candidate);
    }
}

/// The keys of the first and last readout frame that a TPC track's time allows.
#[inline(always)]
fn frames_for(cuts: MatchCuts, tpc: Timing, silicon: Timing) -> (u32, u32) {
    if !(tpc.has_clock() && silicon.has_clock()) {
        return (0, u32::MAX);
    }
    let margin = to_ticks((cuts.max_chi2 * (square(tpc.sigma) + square(cuts.time_tolerance))).sqrt());
    (time_key(tpc.earliest - margin - to_ticks(cuts.frame_length)), time_key(tpc.latest + margin))
}

/// A TPC track at the common radius, and how far from it a partner may lie.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Reach {
    state: State,
    /// In azimuth; 0 if it looks for none.
    turn: f32,
    /// In tan λ.
    tilt: f32,
}

/// One thread a TPC track. The key falls as its window grows.
#[kernel(block = 64)]
pub fn find_reaches(
    index: u32,
    cuts: MatchCuts,
    medium: Medium,
    sheets: In<Sheet>,
    tpc: In<Trajectory>,
    reach: &mut Reach,
    key: &mut u32,
) {
    *reach = Reach::zeroed();
    *key = (1 << REACH_BITS) - 1;
    let track = tpc.at(index);
    if track.ndf == 0 || track.hits < cuts.min_hits {
        return;
    }
    let Some(state) = carried_to(Matter { medium, sheets }, &track.inner, cuts.radius, cuts.scale) else {
        return;
    };
    let helix = state.helix;
    let outward = max(helix.components_of(helix.x, helix.y).0, 0.1 * cuts.radius);
    let turn = min((cuts.max_chi2 * state.covariance.u_u).sqrt() / outward + LEAST_WINDOW, MOST_WINDOW);
    let secant2 = helix.tan_lambda.mul_add(helix.tan_lambda, 1.0);
    let dip = min((cuts.max_chi2 * state.covariance.t_t).sqrt() / secant2 + LEAST_WINDOW, MOST_WINDOW);
    *reach = Reach { state, turn, tilt: dip * secant2 };
    *key = ((4.0 * ln(square(MOST_WINDOW) / (turn * dip))) as u32).min(*key);
}

/// One thread a TPC track, in an order that gives a warp windows of like size.
#[kernel(block = 64)]
pub fn find_candidates(
    item: u32,
    cuts: MatchCuts,
    particle: Hypothesis,
    order: In<u32>,
    reaches: In<Reach>,
    tpc: In<Trajectory>,
    silicon: In<Trajectory>,
    states: In<State>,
    starts: In<u32>,
    entries: In<Entry>,
    kept: Scatter<Candidate>,
    counters: Scatter<u32>,
) {
    let index = order.at(item);
    for place in index * KEPT..(index + 1) * KEPT {
        kept.set(place, Candidate { found: Match::zeroed(), silicon: NONE, rank: 0 });
    }
    let (track, Reach { state, turn, tilt }) = (tpc.at(index), reaches.at(index));
    if turn == 0.0 {
        return;
    }
    let (own, helix) = (Half { state, timing: track.timing }, state.helix);
    let azimuth = atan2(helix.y, helix.x);
    let (first_frame, last_frame) = frames_for(cuts, track.timing, silicon.at(0).timing);

    let mut seen = 0;
    for dip in dip_bin(helix.tan_lambda - tilt)..dip_bin(helix.tan_lambda + tilt) + 1 {
        for bin in azimuth_bin(azimuth - turn)..azimuth_bin(azimuth + turn) + 1 {
            let cell = dip * AZIMUTH_BINS + bin % AZIMUTH_BINS;
            let end = starts.at(cell + 1);
            for place in
                first_entry_from(entries, starts.at(cell), end, moment(track.event, first_frame))..end
            {
                let entry = entries.at(place);
                if entry.event != track.event || entry.time_key > last_frame {
                    break;
                }
                if seen == cuts.max_candidates {
                    counters.add(CROWDED, 1);
                    return;
                }
                seen += 1;
                let near = square(entry.x - helix.x) + square(entry.y - helix.y) < square(turn * cuts.radius);
                if !near || (entry.tan_lambda - helix.tan_lambda).abs() > tilt {
                    continue;
                }
                let other = Half { state: states.at(entry.track), timing: silicon.at(entry.track).timing };
                if let Some(found) = weigh_pair(cuts, particle, &own, &other, entry.company) {
                    let rank = (found.log_odds - cuts.min_log_odds).to_bits();
                    keep_candidate(kept, index * KEPT, Candidate { found, silicon: entry.track, rank });
                }
            }
        }
    }
}
