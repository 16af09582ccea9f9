//! Starts tracks from pairs of hits, with no assumption on where they come from.

use bytemuck::{Pod, Zeroable};
use driftline_calibration::PadGain;
use driftline_kernel::{Block, In, ItemSpan, Out, Scatter, kernel};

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

/// One block a span of the seeded rows' hits: lists them, and flags the free ones.
#[kernel]
pub fn flag_seed_hits(
    block: Block,
    cells: Cells,
    line_starts: In<u32>,
    starts: In<u32>,
    hits: In<Hit>,
    seeded: Scatter<u32>,
    flags: Scatter<u32>,
) {
    let span = ItemSpan::new(line_starts, block.index());
    block.phase(span.count, |at| {
        let (line, place) = span.segment_of(line_starts, at);
        let hit = starts.at(line * cells.per_line) + place;
        seeded.set(span.first + at, hit);
        flags.set(span.first + at, u32::from(!hits.at(hit).is_used()));
    });
}

/// The free hits that a free hit may be paired with, some rows further out.
#[derive(Clone, Copy)]
struct Partners {
    inner: Hit,
    normal: Axis,
    lever: f32,
    /// The hits that are left to look at.
    next: u32,
    end: u32,
}

impl Partners {
    #[inline(always)]
    fn new(
        seeding: SeedCuts,
        gap: u32,
        geometry: Geometry,
        index: HitIndex,
        inner: Hit,
        at: Origin,
    ) -> Partners {
        let (row, sector) = (u32::from(at.row), u32::from(at.sector));
        let normal = geometry.normal(&geometry.rows.at(row), sector, inner.x, inner.y);
        let lever = geometry.rows.at(row + gap).x - geometry.rows.at(row).x;
        let line = geometry.layout.line(u32::from(at.volume), sector, row + gap);
        let (next, end) = index.near(line, inner.z, seeding.max_slope_z * lever);
        Partners { inner, normal, lever, next, end }
    }

    #[inline(always)]
    fn holds(&self, seeding: SeedCuts, outer: Hit) -> bool {
        let (across, along) = self.normal.local(outer.x - self.inner.x, outer.y - self.inner.y);
        let reach = seeding.max_slope_z * self.lever;
        !outer.is_used()
            & (across > 0.0)
            & (along.abs() <= seeding.max_slope_y * self.lever)
            & (outer.z <= self.inner.z + reach)
            & (outer.z >= self.inner.z - reach)
    }
}

/// One thread a flagged hit: counts its partners `gap` rows further out.
#[kernel]
pub fn count_partners(
    index: u32,
    seeding: SeedCuts,
    gap: u32,
    layout: Layout,
    cells: Cells,
    rows: In<Row>,
    axes: In<Axis>,
    starts: In<u32>,
    hits: In<Hit>,
    origins: In<Origin>,
    seeded: In<u32>,
    free: In<u32>,
    count: &mut u32,
    tallies: Scatter<u32>,
) {
    let (geometry, inner) = (Geometry { layout, rows, axes }, seeded.at(free.at(index)));
    let partners = Partners::new(
        seeding,
        gap,
        geometry,
        HitIndex { cells, starts, hits },
        hits.at(inner),
        origins.at(inner),
    );
    let (mut outer, mut found) = (partners.next, 0);
    while (outer < partners.end) & (found <= seeding.max_partners) {
        found += u32::from(partners.holds(seeding, hits.at(outer)));
        outer += 1;
    }
    if found > seeding.max_partners {
        tallies.add(CROWDED_SEEDS, 1);
    }
    *count = found.min(seeding.max_partners);
}

/// One thread a flagged hit: lists them.
#[kernel]
pub fn find_partners(
    index: u32,
    seeding: SeedCuts,
    gap: u32,
    layout: Layout,
    cells: Cells,
    rows: In<Row>,
    axes: In<Axis>,
    starts: In<u32>,
    hits: In<Hit>,
    origins: In<Origin>,
    seeded: In<u32>,
    free: In<u32>,
    mut pairs: Out<Seed>,
) {
    if pairs.is_empty() {
        return;
    }
    let (geometry, inner) = (Geometry { layout, rows, axes }, seeded.at(free.at(index)));
    let partners = Partners::new(
        seeding,
        gap,
        geometry,
        HitIndex { cells, starts, hits },
        hits.at(inner),
        origins.at(inner),
    );
    let (mut outer, mut found) = (partners.next, 0);
    while found < pairs.len() {
        if partners.holds(seeding, hits.at(outer)) {
            pairs.set(found, Seed { inner, outer });
            found += 1;
        }
        outer += 1;
    }
}

/// One thread a pair, since hits differ widely in their number of partners: follows it inward for a few rows, and
/// scores it, the best lowest.
#[kernel(block = 32, blocks = 16)]
pub fn try_pairs(
    index: u32,
    cuts: SearchCuts,
    particle: Hypothesis,
    seeding: SeedCuts,
    layout: Layout,
    cells: Cells,
    rows: In<Row>,
    axes: In<Axis>,
    plane: PadPlane,
    gains: In<PadGain>,
    starts: In<u32>,
    hits: In<Hit>,
    origins: In<Origin>,
    pairs: In<Seed>,
    score: &mut f32,
) {
    let (geometry, Seed { inner, outer }) = (Geometry { layout, rows, axes }, pairs.at(index));
    let search = Search {
        cuts,
        particle,
        geometry,
        index: HitIndex { cells, starts, hits },
        pads: Pads { plane, gains },
    };
    let (mut walk, mut passed) = (search.begin(hits.at(outer), hits.at(inner), origins.at(inner)), 0);
    while walk.hits < seeding.hits && passed < 2 {
        passed += match search.advance(&mut walk, 1) {
            Outcome::Found => 0,
            Outcome::Passed => 1,
            Outcome::Ended => 2,
        };
    }
    *score = if passed < 2 { (passed as f32).mul_add(cuts.gate, walk.chi2) } else { f32::MAX };
}

/// One thread a flagged hit: keeps the pair that did best.
#[kernel]
pub fn choose_partners(
    index: u32,
    pair_starts: In<u32>,
    pairs: In<Seed>,
    scores: In<f32>,
    seed: &mut Seed,
    confirmed: &mut u32,
) {
    let (mut best, mut best_score) = (NONE, f32::MAX);
    for pair in pair_starts.at(index)..pair_starts.at(index + 1) {
        if scores.at(pair) < best_score {
            (best, best_score) = (pair, scores.at(pair));
        }
    }
    *seed = if best == NONE { Seed { inner: NONE, outer: NONE } } else { pairs.at(best) };
    *confirmed = u32::from(best != NONE);
}
