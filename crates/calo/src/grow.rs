//! Fronts spread from all seeds at once, one step a round. A cell goes to the first to arrive, and of several to the
//! most significant seed's. A slot's *label* is that seed's rank, from 1 for the least significant; 0 for none.

use driftline_kernel::{In, Scatter, kernel};

use crate::records::{BAD, Gauge, MAY_SEED, NO_TIME, Reading, Rules, SPREADS, Signal, TIMED};
use crate::rounds::{TURNS, begin_round, next_turn};
use crate::tallies::{LATE_SEEDS, REPEATED_CELLS};

// A slot's mark is these flags and, once it is reached, one more than its steps from a seed.
const PRESENT: u32 = 1;
const JOINS: u32 = 2;
pub const GROWS: u32 = 4;
const STEP: u32 = 8;
/// A bad cell can lie on a cluster's edge, as if it had this significance.
const BAD_SIGNIFICANCE: f32 = 1e-5;

#[inline(always)]
fn passes(significance: f32, threshold: f32, is_signed: u32) -> bool {
    let size = if is_signed != 0 { significance } else { significance.abs() };
    size > threshold
}

/// Gives each reading's slot its signal and mark, and a seed's a label of 1. `marks` and `labels` start as zeros.
#[kernel]
pub fn place_cells(
    index: u32,
    rules: Rules,
    readings: In<Reading>,
    gauges: In<Gauge>,
    signals: Scatter<Signal>,
    marks: Scatter<u32>,
    labels: Scatter<u32>,
    counters: Scatter<u32>,
) {
    let Reading { slot, energy, time } = readings.at(index);
    let Gauge { noise, traits } = gauges.at(rules.cell(slot));
    let is_good = traits & BAD == 0;
    let significance = if is_good { energy / noise } else { BAD_SIGNIFICANCE };
    let grows = is_good && passes(significance, rules.grow_threshold, rules.signed_growing);
    let joins = passes(significance, rules.edge_threshold, rules.signed_edges);
    let mut mark = PRESENT | (u32::from(joins) * JOINS) | (u32::from(grows) * (JOINS | GROWS));
    if passes(significance, rules.seed_threshold, rules.signed_seeds) && traits & MAY_SEED != 0 {
        let is_exempt = traits & TIMED == 0 || time == NO_TIME || significance > rules.time_exempt_threshold;
        if is_exempt || time.abs() < rules.max_time {
            mark |= STEP;
            labels.set(slot, 1);
        } else {
            counters.add(LATE_SEEDS, 1);
            mark = if rules.bar_late_seeds != 0 { PRESENT } else { mark };
        }
    }
    if marks.fetch_add(slot, mark) == 0 {
        signals.set(slot, Signal { energy, time });
    } else {
        counters.add(REPEATED_CELLS, 1);
    }
}

#[kernel]
pub fn key_seeds(
    index: u32,
    rules: Rules,
    seeds: In<u32>,
    gauges: In<Gauge>,
    signals: In<Signal>,
    key: &mut u32,
) {
    let slot = seeds.at(index);
    *key = (signals.at(slot).energy / gauges.at(rules.cell(slot)).noise).abs().to_bits();
}

/// Labels the seeds, which `order` ranks, and starts the queue with them.
#[kernel]
pub fn plant_seeds(
    index: u32,
    seeds: In<u32>,
    order: In<u32>,
    labels: Scatter<u32>,
    queue: Scatter<u32>,
    ranked: &mut u32,
    root: &mut u32,
    superior: &mut u32,
) {
    *ranked = seeds.at(order.at(index));
    labels.set(*ranked, index + 1);
    queue.set(index, seeds.at(index));
    *root = index;
    *superior = index;
}

/// So many `workers` share this round's part of the queue, and append the growing cells that they reach. Beside its
/// count, the ledger has where a round's part starts. `claims` start as zeros.
#[kernel(block = 64)]
pub fn spread_fronts(
    worker: u32,
    rules: Rules,
    round: u32,
    workers: u32,
    link_starts: In<u32>,
    links: In<u32>,
    ledger: Scatter<u32>,
    queue: Scatter<u32>,
    marks: Scatter<u32>,
    claims: Scatter<u32>,
    labels: Scatter<u32>,
) {
    let first = ledger.get(TURNS + round % TURNS);
    let end = first + begin_round(ledger, round, worker);
    if worker == 0 {
        ledger.set(TURNS + next_turn(round), end);
    }
    let stamp = (round + 2) * STEP;
    let mut at = first + worker;
    while at < end {
        let slot = queue.get(at);
        let (cell, label) = (rules.cell(slot), labels.get(slot));
        for place in link_starts.at(cell)..link_starts.at(cell + 1) {
            let link = links.at(place);
            let other = rules.across(slot, link);
            // Whether another item has just stamped it makes no difference.
            let mark = marks.get(other);
            if link & SPREADS == 0 || mark & JOINS == 0 || (STEP..stamp).contains(&mark) {
                continue;
            }
            labels.max(other, label);
            marks.set(other, mark | stamp);
            if mark & !(PRESENT | JOINS) == GROWS && claims.fetch_add(other, 1) == 0 {
                queue.set(end + ledger.fetch_add(next_turn(round), 1), other);
            }
        }
        at += workers;
    }
}
