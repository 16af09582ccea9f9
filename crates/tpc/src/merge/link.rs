//! Links ends that continue one another: over a gap, round a turn, or through the cathode.

use driftline_kernel::math::{ln, max, square};
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::Hypothesis;

use super::ends::doubted_end;
use super::gap::{MergeCuts, Wall, carried};
use super::pairs::Pair;
use crate::fit::filter::Fit;
use crate::fit::runs::Run;
use crate::records::NONE;

/// A bid holds a score above the number of the end that it is for.
pub const END_BITS: u32 = 24;
/// Steps of that score for a factor e in the odds.
const SCORE_STEPS: f32 = 8.0;
const WORST_SCORE: u32 = 254;
/// (2π)^(5/2), which norms a Gaussian of five parameters.
const GAUSSIAN_VOLUME: f32 = 98.96;

/// One thread a pair: scores its odds against a chance agreement, the best lowest. Long links are held
/// less likely, so that no piece is skipped.
#[kernel(block = 64)]
pub fn score_pairs(
    index: u32,
    cuts: MergeCuts,
    particle: Hypothesis,
    triggered: u32,
    walls: In<Wall>,
    pairs: In<Pair>,
    pieces: In<Run>,
    fits: In<Fit>,
    score: &mut u32,
) {
    let pair = pairs.at(index);
    let (from, other) =
        (doubted_end(fits, pair.from, cuts.error_scale), doubted_end(fits, pair.to, cuts.error_scale));
    let path = cuts.path(&from.helix, &other.helix);
    let cathode = cuts.cathode(&from.helix, &other.helix, path, triggered == 1);
    let to = if pair.through == 1 { other.reversed().mirrored(cathode) } else { other.reversed() };
    let sense = 1.0_f32.copysign(to.helix.curvature.abs() - from.helix.curvature.abs());
    let there = carried(cuts, walls, &from, particle.response(&from.helix), path, sense);
    let agreement = there.transported(there.helix.step_towards(to.helix.x, to.helix.y)).compare(&to);
    // Without a trigger the cathode is put wherever it suits, so any z in the rise agrees.
    let free_z =
        if pair.through == 1 && triggered == 0 { 1.0 + (from.helix.tan_lambda * path).abs() } else { 1.0 };
    let crowd = pair.crowd * free_z * square(1.0 + path.abs() / cuts.max_overlap);
    let odds = -0.5 * agreement.chi2 - ln(max(GAUSSIAN_VOLUME * agreement.volume * crowd, 1e-35));
    let good = pieces.at(pair.from >> 1).twin != pair.to >> 1
        && agreement.chi2 < cuts.max_chi2
        && odds > cuts.min_odds;
    *score =
        if good { WORST_SCORE.saturating_sub(((odds - cuts.min_odds) * SCORE_STEPS) as u32) } else { NONE };
}

/// One thread a pair: if it is good and both its ends are free, bids at each for the other.
#[kernel]
pub fn bid_for_links(index: u32, pairs: In<Pair>, scores: In<u32>, links: In<u32>, bids: Scatter<u32>) {
    let (Pair { from, to, .. }, score) = (pairs.at(index), scores.at(index));
    if score != NONE && links.at(from) == NONE && links.at(to) == NONE {
        bids.min(from, (score << END_BITS) | to);
        bids.min(to, (score << END_BITS) | from);
    }
}

/// One thread an end: links it if the end of its best bid has the same best bid.
#[kernel]
pub fn accept_links(end: u32, bids: In<u32>, link: &mut u32) {
    let bid = bids.at(end);
    let other = bid & ((1 << END_BITS) - 1);
    if bid != NONE && bids.at(other) & ((1 << END_BITS) - 1) == end {
        *link = other;
    }
}
