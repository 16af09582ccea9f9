//! Starts tracks from pairs of hits, with no assumption on where they come from.

use bytemuck::{Pod, Zeroable};
use driftline_calibration::PadGain;
use driftline_kernel::math::max;
use driftline_kernel::{In, Scatter, kernel, segment_of};

use driftline_track::Hypothesis;

use super::walk::{Outcome, Search, SearchCuts};
use crate::geometry::{Axis, Geometry, Layout, Row};
use crate::hits::index::{Cells, Hit, HitIndex, Origin};
use crate::pads::{PadPlane, Pads};
use crate::records::NONE;
use crate::tally::kinds::CROWDED_SEEDS;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct SeedCuts {
    /// Hits that confirm a pair, itself included.
    pub hits: u32,
    /// Largest step along the row for a step across it.
    pub max_slope_y: f32,
    /// Largest step in z for a step across the row.
    pub max_slope_z: f32,
    pub max_partners: u32,
}

/// Two hits from which a track is followed inward.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Seed {
    pub inner: u32,
    pub outer: u32,
}

/// One thread a line: counts its hits if its row is seeded in this round.
#[kernel]
pub fn count_seeded_hits(
    line: u32,
    round: u32,
    cells: Cells,
    row_rounds: In<u32>,
    starts: In<u32>,
    count: &mut u32,
) {
    let seeded = (row_rounds.at(line % row_rounds.len()) >> round) & 1 != 0;
    *count =
        if seeded { starts.at((line + 1) * cells.per_line) - starts.at(line * cells.per_line) } else { 0 };
}

/// One thread a hit of the seeded rows: lists it, and flags it if it is free.
#[kernel]
pub fn flag_seed_hits(
    index: u32,
    cells: Cells,
    line_starts: In<u32>,
    starts: In<u32>,
    hits: In<Hit>,
    hit: &mut u32,
    flag: &mut u32,
) {
    let (line, place) = segment_of(line_starts, index);
    *hit = starts.at(line * cells.per_line) + place;
    *flag = u32::from(!hits.at(*hit).is_used());
}

/// One thread a flagged hit: pairs it with each free hit `gap` rows further out, follows each pair inward for a
/// few rows, and keeps the partner that does best.
#[kernel(block = 32, blocks = 16)]
pub fn find_partners(
    index: u32,
    cuts: SearchCuts,
    particle: Hypothesis,
    seeding: SeedCuts,
    gap: u32,
    layout: Layout,
    cells: Cells,
    rows: In<Row>,
    axes: In<Axis>,
    plane: PadPlane,
    gains: In<PadGain>,
    starts: In<u32>,
    hits: In<Hit>,
    origins: In<Origin>,
    seeded: In<u32>,
    free: In<u32>,
    seed: &mut Seed,
    confirmed: &mut u32,
    tallies: Scatter<u32>,
) {
    let search = Search {
        cuts,
        particle,
        geometry: Geometry { layout, rows, axes },
        index: HitIndex { cells, starts, hits },
        pads: Pads { plane, gains },
    };
    let number = seeded.at(free.at(index));
    let (inner, at) = (hits.at(number), origins.at(number));
    let (row, outer_row) = (u32::from(at.row), u32::from(at.row) + gap);
    let normal = search.geometry.normal(&rows.at(row), u32::from(at.sector), inner.x, inner.y);
    let lever = rows.at(outer_row).x - rows.at(row).x;
    let line = search.geometry.layout.line(u32::from(at.volume), u32::from(at.sector), outer_row);
    let (mut next, end) = search.index.near(line, inner.z, seeding.max_slope_z * lever);

    let mut best = NONE;
    let mut best_score = f32::MAX;
    let mut tried = 0;
    loop {
        // Skipping to the next partner in a loop of its own keeps a warp's threads in step.
        let mut outer = inner;
        let mut paired = false;
        while next < end && !paired {
            outer = hits.at(next);
            next += 1;
            let (across, along) = normal.local(outer.x - inner.x, outer.y - inner.y);
            let steepness =
                max(along.abs() / seeding.max_slope_y, (outer.z - inner.z).abs() / seeding.max_slope_z);
            paired = !outer.is_used() && across > 0.0 && steepness <= lever;
        }
        if !paired {
            break;
        }
        tried += 1;
        if tried > seeding.max_partners {
            tallies.add(CROWDED_SEEDS, 1);
            break;
        }
        let mut walk = search.begin(outer, inner, at);
        let mut passed = 0;
        while walk.hits < seeding.hits && passed < 2 {
            passed += match search.advance(&mut walk, 1) {
                Outcome::Found => 0,
                Outcome::Passed => 1,
                Outcome::Ended => 2,
            };
        }
        let score = (passed as f32).mul_add(cuts.gate, walk.chi2);
        if passed < 2 && score < best_score {
            best = next - 1;
            best_score = score;
        }
    }
    *seed = Seed { inner: number, outer: best };
    *confirmed = u32::from(best != NONE);
}
