//! Follows each seed through the whole chamber.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Out, kernel};
use driftline_track::{Helix, Hypothesis};

use super::walk::{Outcome, Search, SearchCuts};
use crate::geometry::{Axis, Geometry, Layout, Row};
use crate::hits::index::{Cells, Hit, HitIndex, Origin};

/// Hits that the first pass collects before it turns.
const SCOUTED_HITS: u32 = 12;
/// Factor on the covariance at each turn.
const TURN_DOUBT: f32 = 4.0;
/// The share of its hits that a candidate may have right beside those of accepted tracks.
const GHOST_SHARE: f32 = 0.6;
/// Rows between updates of the scattering angle.
const REFRESH_ROWS: u32 = 8;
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

/// One thread a seed: goes a little way in to learn the track, out to its end, and then all the way
/// in. Only the last pass, which knows the track best, records hits. The passes share one loop so
/// that no thread of a warp waits for the others to turn.
#[kernel(block = 64)]
pub fn follow_seeds(
    index: u32,
    cuts: SearchCuts,
    particle: Hypothesis,
    min_hits: u32,
    layout: Layout,
    cells: Cells,
    rows: In<Row>,
    axes: In<Axis>,
    starts: In<u32>,
    hits: In<Hit>,
    origins: In<Origin>,
    seeds: In<u32>,
    seed_hits: In<u32>,
    partners: In<u32>,
    candidate: &mut Candidate,
    quality: &mut u32,
    mut list: Out<u32>,
) {
    let search = Search {
        cuts,
        particle,
        geometry: Geometry { layout, rows, axes },
        index: HitIndex { cells, starts, hits },
    };
    let seed = seeds.at(index);
    let inner = seed_hits.at(seed);
    let mut walk = search.begin(hits.at(partners.at(seed)), hits.at(inner), origins.at(inner));
    let mut pass = 0;
    let mut steps = 0_u32;
    loop {
        steps += 1;
        if steps.is_multiple_of(REFRESH_ROWS) {
            search.refresh(&mut walk);
        }
        let outcome = search.advance(&mut walk, cuts.max_misses);
        if outcome == Outcome::Found && pass == 2 {
            list.set(walk.hits - 1, walk.hit);
        }
        if outcome == Outcome::Ended || (pass == 0 && walk.hits >= SCOUTED_HITS) {
            if pass == 2 {
                break;
            }
            pass += 1;
            walk.turn_back(TURN_DOUBT);
        }
    }
    // A steep track's signals break into several clusters a row. Those left over run beside it as a ghost.
    let ghost = walk.shadows as f32 > GHOST_SHARE * walk.hits as f32;
    let found = if walk.hits < min_hits || ghost { 0 } else { walk.hits };
    *candidate = Candidate { helix: walk.state.helix.reversed(), hits: found };
    *quality = (found * QUALITY_STEPS).saturating_sub((walk.chi2 * QUALITY_STEPS as f32 / cuts.gate) as u32);
}
