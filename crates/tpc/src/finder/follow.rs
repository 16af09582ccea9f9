//! Follows each seed through the whole chamber.

use bytemuck::{Pod, Zeroable};
use driftline_calibration::PadGain;
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::{Helix, Hypothesis};

use super::seed::Seed;
use super::walk::{Outcome, Search, SearchCuts, Walk};
use crate::geometry::{Axis, Geometry, Layout, Row};
use crate::hits::index::{Cells, Hit, HitIndex, Origin};
use crate::pads::{PadPlane, Pads};

/// Hits that the first pass collects before it turns.
const SCOUTED_HITS: u32 = 12;
/// Factor on the covariance at each turn.
pub const TURN_DOUBT: f32 = 4.0;
/// The share of its hits that a candidate may have right beside those of accepted tracks.
const GHOST_SHARE: f32 = 0.6;
/// Rows between updates of the scattering angle.
pub const REFRESH_ROWS: u32 = 8;
/// The pass that knows the track best, and so records its hits.
pub const LAST_PASS: u32 = 2;
/// Steps of a candidate's quality for a perfect hit.
pub const QUALITY_STEPS: u32 = 16;

/// A followed seed. Its hits are listed from the outside in, one a row at most.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Candidate {
    /// At the inner end, facing out.
    pub helix: Helix,
    pub hits: u32,
}

/// A round's seeds, and where their candidates go. A seed is followed a little way in to learn the
/// track, out to its end, and then all the way in.
#[derive(Clone, Copy)]
pub struct Follower<'a> {
    pub search: Search<'a>,
    pub min_hits: u32,
    pub origins: In<'a, Origin>,
    /// The seeds that were confirmed.
    pub confirmed: In<'a, u32>,
    pub seeds: In<'a, Seed>,
    pub candidates: Scatter<'a, Candidate>,
    pub qualities: Scatter<'a, u32>,
    /// Room for one hit a row for each candidate.
    pub lists: Scatter<'a, u32>,
}

/// Whether a walk has finished its `pass`.
#[inline(always)]
pub fn ends_pass(pass: u32, outcome: Outcome, walk: &Walk) -> bool {
    (outcome == Outcome::Ended) | ((pass == 0) & (walk.hits >= SCOUTED_HITS))
}

impl Follower<'_> {
    #[inline(always)]
    pub fn begin(&self, number: u32) -> Walk {
        let (seed, hits) = (self.seeds.at(self.confirmed.at(number)), self.search.index.hits);
        self.search.begin(hits.at(seed.outer), hits.at(seed.inner), self.origins.at(seed.inner))
    }

    #[inline(always)]
    pub fn list_last_hit(&self, number: u32, walk: &Walk) {
        self.lists.set(number * self.search.geometry.layout.rows + walk.hits - 1, walk.hit);
    }

    #[inline(always)]
    pub fn finish(&self, number: u32, walk: &Walk) {
        // A steep track's signals break into several clusters a row. Those left over run beside it as a ghost.
        let ghost = walk.shadows as f32 > GHOST_SHARE * walk.hits as f32;
        let hits = if walk.hits < self.min_hits || ghost { 0 } else { walk.hits };
        let penalty = (walk.chi2 * QUALITY_STEPS as f32 / self.search.cuts.gate) as u32;
        self.candidates.set(number, Candidate { helix: walk.state.helix.reversed(), hits });
        self.qualities.set(number, (hits * QUALITY_STEPS).saturating_sub(penalty));
    }
}

/// One thread a seed. The passes share one loop, so that no thread of a warp waits for the others to turn.
#[kernel(block = 32, blocks = 16)]
pub fn follow_seeds(
    number: u32,
    cuts: SearchCuts,
    particle: Hypothesis,
    min_hits: u32,
    layout: Layout,
    cells: Cells,
    rows: In<Row>,
    axes: In<Axis>,
    plane: PadPlane,
    gains: In<PadGain>,
    starts: In<u32>,
    hits: In<Hit>,
    origins: In<Origin>,
    confirmed: In<u32>,
    seeds: In<Seed>,
    candidates: Scatter<Candidate>,
    qualities: Scatter<u32>,
    lists: Scatter<u32>,
) {
    let (geometry, index) = (Geometry { layout, rows, axes }, HitIndex { cells, starts, hits });
    let search = Search { cuts, particle, geometry, index, pads: Pads { plane, gains } };
    let follower = Follower { search, min_hits, origins, confirmed, seeds, candidates, qualities, lists };
    let (mut walk, mut pass) = (follower.begin(number), 0);
    while pass <= LAST_PASS {
        // A warp's threads meet after this loop, and refresh together.
        let mut steps = 0;
        while (steps < REFRESH_ROWS) & (pass <= LAST_PASS) {
            steps += 1;
            let outcome = search.advance(&mut walk, cuts.max_misses);
            if outcome == Outcome::Found && pass == LAST_PASS {
                follower.list_last_hit(number, &walk);
            }
            if ends_pass(pass, outcome, &walk) {
                if pass < LAST_PASS {
                    walk.turn_back(TURN_DOUBT);
                }
                pass += 1;
            }
        }
        search.refresh(&mut walk);
    }
    follower.finish(number, &walk);
}
