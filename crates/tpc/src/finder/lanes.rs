//! Following as a CPU runs it: one seed in each lane, which takes the next when it is done. The steps
//! are those of [`Search::advance`], and a lane that needs more than its own sector makes that call alone.

use bytemuck::Zeroable;
use driftline_calibration::PadGain;
use driftline_kernel::{In, LANES, Lanes, Scatter, kernel, lanes_in};
use driftline_track::Hypothesis;

use super::choice::Choice;
use super::follow::{Candidate, Follower, LAST_PASS, REFRESH_ROWS, TURN_DOUBT, ends_pass};
use super::seed::Seed;
use super::walk::{Outcome, Search, SearchCuts, Sight, Walk};
use crate::geometry::{Axis, Crossing, Geometry, Layout, Row};
use crate::hits::index::{Cells, Hit, HitIndex, Origin};
use crate::pads::{PadPlane, Pads};
use crate::records::NONE;

/// Hits of one row that are rated together.
const BATCH: usize = 8;

/// Seeds that one item follows: enough items to share out, and so many seeds that its lanes seldom idle.
pub fn seeds_per_item(seeds: u32) -> u32 {
    (seeds / 64).clamp(4 * LANES as u32, 1024)
}

/// Walks side by side, and what they pass from one part of a step to the next.
struct Party {
    walks: Lanes<Walk>,
    /// Beyond the last for an idle lane.
    passes: [u32; LANES],
    /// Whether a lane's step is one that the lanes take together.
    together: [bool; LANES],
    rows: Lanes<Row>,
    sights: Lanes<Sight>,
    batches: [[Hit; BATCH]; LANES],
    choices: Lanes<Choice>,
    outcomes: [Outcome; LANES],
}

impl Party {
    #[inline(always)]
    fn refresh(&mut self, search: Search) {
        for lane in 0..LANES {
            let mut walk = self.walks.get(lane);
            search.refresh(&mut walk);
            self.walks.set(lane, walk);
        }
    }

    #[inline(always)]
    fn look_ahead(&mut self, search: Search) {
        let geometry = search.geometry;
        let mut axes = Lanes::zeroed();
        for lane in 0..LANES {
            let Walk { row, sector, .. } = self.walks.get(lane);
            self.rows.set(lane, geometry.rows.at(row.min(geometry.layout.rows - 1)));
            axes.set(lane, geometry.axes.at(sector));
        }
        for lane in 0..LANES {
            let (walk, row, axis) = (self.walks.get(lane), self.rows.get(lane), axes.get(lane));
            let helix = walk.state.helix;
            let reach = geometry.reach_to(&helix, &row, axis, walk.sense);
            let step = helix.step_of_reach(reach.unwrap_or(0.0));
            let lateral = geometry.lateral(&helix.advanced(step), &row, axis);
            let sight = search.sight(&walk, &row, Crossing { step, sector: walk.sector, lateral }, axis);
            self.sights.set(lane, sight);
            self.together[lane] = (self.passes[lane] <= LAST_PASS)
                & (walk.row < geometry.layout.rows)
                & reach.is_some()
                & (lateral.abs() <= row.edge)
                & !sight.window.spills(&row, search.cuts)
                & search.is_followed(&sight);
        }
    }

    #[inline(always)]
    fn choose(&mut self, search: Search) {
        let Search { geometry, index, .. } = search;
        // Each loop asks memory for all lanes' data before the next one needs it.
        let (mut ranges, batches) = ([(0, 0); LANES], &mut self.batches);
        for lane in (0..LANES).filter(|&lane| self.together[lane]) {
            let (walk, sight) = (self.walks.get(lane), self.sights.get(lane));
            let line = geometry.layout.line(walk.volume, walk.sector, walk.row);
            ranges[lane] = index.near(line, sight.state.helix.z, sight.window.height);
            search.prefetch_ahead(line, walk.sense, sight.state.helix.z, sight.window);
        }
        for lane in 0..LANES {
            batches[lane] = index.hits.batch(ranges[lane].0);
        }
        for lane in 0..LANES {
            let Sight { state, window, .. } = self.sights.get(lane);
            let ((mut first, end), mut choice) = (ranges[lane], search.no_choice());
            while first < end {
                let (mut chi2s, mut shadows, mut free) = ([0.0; BATCH], 0, 0_u32);
                for at in 0..BATCH {
                    let offer = search.rate(&state.helix, window, 0, batches[lane][at]);
                    let inside = u32::from(
                        ((at as u32) < end - first) & window.holds(&state.helix, batches[lane][at]),
                    );
                    chi2s[at] = offer.chi2;
                    shadows |= offer.shadowed & inside;
                    free |= (u32::from(offer.chi2 < search.cuts.gate) & inside) << at;
                }
                choice.shadowed |= shadows;
                for at in lanes_in(free) {
                    choice =
                        choice.or_better(Choice { hit: first + at as u32, chi2: chi2s[at], shadowed: 0 });
                }
                first += BATCH as u32;
                if first < end {
                    batches[lane] = index.hits.batch(first);
                }
            }
            self.choices.set(lane, choice);
        }
    }

    #[inline(always)]
    fn excuse(&mut self, search: Search) {
        for lane in 0..LANES {
            let choice = self.choices.get(lane);
            if self.together[lane] && choice.hit == NONE {
                let (walk, row, sight) = (self.walks.get(lane), self.rows.get(lane), self.sights.get(lane));
                self.choices.set(lane, search.excused(&walk, &row, &sight, choice));
            }
        }
    }

    #[inline(always)]
    fn settle(&mut self, search: Search) {
        let mut hits = Lanes::zeroed();
        for lane in 0..LANES {
            let hit = self.choices.get(lane).hit;
            hits.set(lane, search.index.hits.at(if hit == NONE { 0 } else { hit }));
        }
        let walks = self.walks;
        for lane in 0..LANES {
            let (mut walk, row, sight) = (walks.get(lane), self.rows.get(lane), self.sights.get(lane));
            let (choice, hit, mut outcome) = (self.choices.get(lane), hits.get(lane), Outcome::Found);
            if self.together[lane] {
                if choice.hit == NONE {
                    outcome = search.pass(&mut walk, &row, &sight, choice, search.cuts.max_misses);
                } else {
                    walk.take(&row, sight, choice, hit);
                }
            }
            self.walks.set(lane, walk);
            self.outcomes[lane] = outcome;
        }
    }

    /// Steps the lanes that were left out.
    #[inline(always)]
    fn step_alone(&mut self, search: Search) {
        for lane in (0..LANES).filter(|&lane| !self.together[lane] & (self.passes[lane] <= LAST_PASS)) {
            let mut walk = self.walks.get(lane);
            self.outcomes[lane] = search.advance(&mut walk, search.cuts.max_misses);
            self.walks.set(lane, walk);
        }
    }

    /// Lists hits, and turns or finishes the walks that are at an end.
    #[inline(always)]
    fn conclude(&mut self, follower: Follower, numbers: &[u32; LANES]) {
        let (mut listing, mut ending) = (0, 0);
        for lane in 0..LANES {
            let (pass, outcome) = (self.passes[lane], self.outcomes[lane]);
            listing |= u32::from((outcome == Outcome::Found) & (pass == LAST_PASS)) << lane;
            ending |=
                u32::from((pass <= LAST_PASS) & ends_pass(pass, outcome, &self.walks.get(lane))) << lane;
        }
        for lane in lanes_in(listing) {
            follower.list_last_hit(numbers[lane], &self.walks.get(lane));
        }
        for lane in lanes_in(ending) {
            let mut walk = self.walks.get(lane);
            if self.passes[lane] == LAST_PASS {
                follower.finish(numbers[lane], &walk);
            }
            walk.turn_back(TURN_DOUBT);
            self.walks.set(lane, walk);
            self.passes[lane] += 1;
        }
    }
}

/// One item follows its share of the seeds, [`LANES`] at a time.
#[kernel]
pub fn follow_seeds_in_lanes(
    item: u32,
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
    let share = seeds_per_item(confirmed.len());
    let mut waiting = item * share..confirmed.len().min((item + 1) * share);
    let mut numbers = [0; LANES];
    let mut party = Party {
        walks: Lanes::zeroed(),
        passes: [LAST_PASS + 1; LANES],
        together: [false; LANES],
        rows: Lanes::zeroed(),
        sights: Lanes::zeroed(),
        batches: Zeroable::zeroed(),
        choices: Lanes::zeroed(),
        outcomes: [Outcome::Ended; LANES],
    };
    loop {
        for lane in 0..LANES {
            if party.passes[lane] > LAST_PASS
                && let Some(number) = waiting.next()
            {
                party.walks.set(lane, follower.begin(number));
                (numbers[lane], party.passes[lane]) = (number, 0);
            }
        }
        if party.passes.iter().all(|&pass| pass > LAST_PASS) {
            return;
        }
        for _ in 0..REFRESH_ROWS {
            party.look_ahead(search);
            party.choose(search);
            if !gains.is_empty() {
                party.excuse(search);
            }
            party.settle(search);
            party.step_alone(search);
            party.conclude(follower, &numbers);
        }
        party.refresh(search);
    }
}
