//! Links ends that continue one another: over a gap, round a turn, or through the cathode.

use driftline_kernel::math::{ln, max, min, square};
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::{Hypothesis, State};

use super::ends::{End, GROUPS_PER_VOLUME, end_state, first_end_from};
use super::gap::{HALF_TURN, MergeCuts, Wall, carried};
use super::road::Road;
use crate::fit::filter::Fit;
use crate::records::NONE;

/// A bid holds a score above the number of the end that it is for.
pub const END_BITS: u32 = 24;
/// Steps of that score for a factor e in the odds.
const SCORE_STEPS: f32 = 8.0;
/// (2π)^(5/2), which norms a Gaussian of five parameters.
const GAUSSIAN_VOLUME: f32 = 98.96;

#[inline(always)]
fn doubted(state: State, scale: f32) -> State {
    State { covariance: state.covariance.plus(scale - 1.0, &state.covariance), ..state }
}

/// One thread a place in the order: flags its end if that is free and has not yet bid in vain.
#[kernel]
pub fn flag_bidders(
    index: u32,
    ends: In<End>,
    starts: In<u32>,
    links: In<u32>,
    hopeful: In<u32>,
    flag: &mut u32,
) {
    let end = ends.at(index).number;
    *flag = u32::from(index < starts.at(starts.len() - 1) && links.at(end) == NONE && hopeful.at(end) != 0);
}

/// One thread a flagged end: bids for every free end that could continue it, at both ends of the link.
/// The best bid is the lowest: that with the best odds against a chance agreement. Long links are held
/// less likely, so that no piece is skipped.
#[kernel(block = 64)]
pub fn bid_for_links(
    index: u32,
    cuts: MergeCuts,
    particle: Hypothesis,
    triggered: u32,
    walls: In<Wall>,
    bidders: In<u32>,
    ends: In<End>,
    groups: In<u32>,
    starts: In<u32>,
    fits: In<Fit>,
    links: In<u32>,
    bids: Scatter<u32>,
) {
    let End { helix, number: own } = ends.at(bidders.at(index));
    let response = particle.response(&helix);
    let road = Road::new(cuts, walls, &doubted(end_state(fits, own), cuts.error_scale), response);
    let volume = groups.at(own) / GROUPS_PER_VOLUME;
    let mut stretch = road.stretch(cuts, volume, 0);
    let (mut searched, mut first, mut next, mut last) = (0, 0, 0, 0);
    loop {
        // Skipping to the next end on the road in a loop of its own keeps a warp's threads in step.
        let mut found = false;
        while !found && (next < last || searched < road.stretches) {
            if next < last {
                found = road.passes(&ends.at(next).helix);
                next += 1;
            } else {
                stretch = road.stretch(cuts, volume, searched);
                searched += 1;
                last = first_end_from(
                    ends,
                    starts.at(stretch.group),
                    starts.at(stretch.group + 1),
                    stretch.highest,
                );
                first = first_end_from(ends, starts.at(stretch.group), last, stretch.lowest);
                next = first;
            }
        }
        if !found {
            break;
        }
        let End { helix: other, number } = ends.at(next - 1);
        let path = cuts.path(&helix, &other);
        let cathode = cuts.cathode(&helix, &other, path, triggered == 1);
        let level = if stretch.through {
            cathode < min(helix.z, other.z) + cuts.cathode_tolerance
        } else {
            road.rises_to(cuts, &other, path)
        };
        let turns = (number ^ own) & 1 == 0 || path * helix.curvature.abs() > HALF_TURN;
        if !level
            || (turns && cuts.loopers == 0)
            || path > stretch.length
            || path < -cuts.max_overlap
            || number >> 1 == own >> 1
            || links.at(number) != NONE
        {
            continue;
        }
        let to = doubted(end_state(fits, number), cuts.error_scale).reversed();
        let to = if stretch.through { to.mirrored(cathode) } else { to };
        let sense = 1.0_f32.copysign(other.curvature.abs() - helix.curvature.abs());
        let there =
            carried(cuts, walls, &doubted(end_state(fits, own), cuts.error_scale), response, path, sense);
        let agreement = there.transported(there.helix.step_towards(other.x, other.y)).compare(&to);
        // Without a trigger the cathode is put wherever it suits, so any z in the rise agrees.
        let free_z =
            if stretch.through && triggered == 0 { 1.0 + (helix.tan_lambda * path).abs() } else { 1.0 };
        let crowd =
            road.crowd(cuts, stretch, last - first) * free_z * square(1.0 + path.abs() / cuts.max_overlap);
        let odds = -0.5 * agreement.chi2 - ln(max(GAUSSIAN_VOLUME * agreement.volume * crowd, 1e-35));
        if agreement.chi2 < cuts.max_chi2 && odds > cuts.min_odds {
            let bid = 254_u32.saturating_sub(((odds - cuts.min_odds) * SCORE_STEPS) as u32) << END_BITS;
            bids.min(own, bid | number);
            bids.min(number, bid | own);
        }
    }
}

/// One thread an end: links it if the end of its best bid has the same best bid. An end that was
/// outbid is hopeful, and bids again.
#[kernel]
pub fn accept_links(end: u32, bids: In<u32>, link: &mut u32, hopeful: &mut u32) {
    let bid = bids.at(end);
    *hopeful = u32::from(bid != NONE);
    let other = bid & ((1 << END_BITS) - 1);
    if bid != NONE && bids.at(other) & ((1 << END_BITS) - 1) == end {
        *link = other;
    }
}
