//! Fronts spread from all seeds at once, one step a round. A cell goes to the first to arrive, and of several to the
//! most significant seed's. A slot's *label* is that seed's rank, from 1 for the least significant; 0 for none.

use driftline_kernel::{In, Round, Scatter, kernel};

use crate::links::{Walk, look_ahead};
use crate::merge::join_seeds;
use crate::records::{BAD, Gauge, MAY_SEED, NO_TIME, Rules, SPREADS, Signal, TIMED};
use crate::tallies::{LATE_SEEDS, REPEATED_CELLS};

// A slot's mark is these flags and, once it is reached, one more than its steps from a seed. Its top bit stays 0.
const PRESENT: u32 = 1;
const JOINS: u32 = 2;
const GROWS: u32 = 4;
const STEP: u32 = 8;
/// A bad cell can lie on a cluster's edge, as if it had this significance.
const BAD_SIGNIFICANCE: f32 = 1e-5;

#[inline(always)]
fn passes(significance: f32, threshold: f32, is_signed: u32) -> bool {
    let size = if is_signed != 0 { significance } else { significance.abs() };
    size > threshold
}

/// Gives each reading's slot its signal and mark, and a seed's a label of 1. `marks` and `labels` start as zeros.
/// `slots` and `times` may be empty, as in a [`Part`](crate::input::Part).
#[kernel]
pub fn place_cells(
    index: u32,
    rules: Rules,
    slots: In<u32>,
    energies: In<f32>,
    times: In<f32>,
    gauges: In<Gauge>,
    signals: Scatter<Signal>,
    marks: Scatter<u32>,
    labels: Scatter<u32>,
    counters: Scatter<u32>,
) {
    let slot = if slots.is_empty() { rules.nth_slot(index) } else { slots.at(index) };
    let (energy, time) = (energies.at(index), if times.is_empty() { NO_TIME } else { times.at(index) });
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
    signals.set(slot, Signal { energy, time });
    if slots.is_empty() {
        marks.set(slot, mark);
    } else if marks.fetch_max(slot, mark) != 0 {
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
    superior: &mut u32,
) {
    labels.set(seeds.at(order.at(index)), index + 1);
    queue.set(index, seeds.at(index));
    *superior = index;
}

/// One item a core cell: it labels the neighbours that no earlier round has reached, and queues those that grow.
/// Wherever two labels meet in a core, their seeds are joined.
#[kernel]
pub fn spread_fronts(
    index: u32,
    round: Round,
    rules: Rules,
    link_starts: In<u32>,
    links: In<u32>,
    queue: Scatter<u32>,
    marks: Scatter<u32>,
    labels: Scatter<u32>,
    superiors: Scatter<u32>,
) {
    look_ahead(&rules, link_starts, links, queue, index, round.end() - index);
    let (slot, stamp) = (queue.get(index), (round.number() + 2) * STEP);
    let (label, mut walk) = (labels.get(slot), Walk::of(&rules, link_starts, slot));
    while walk.count() > 0 {
        let (mut open, mut cores, mut foreign) = (0u32, 0u32, 0u32);
        for bit in 0..walk.count() {
            let link = links.at(walk.first + bit);
            // Whether another item has just stamped it makes no difference.
            let (mark, theirs) = (marks.get(walk.across(link)), labels.get(walk.across(link)));
            let is_wanted = (link & SPREADS != 0) & (mark & JOINS != 0) & (theirs != label);
            open |= u32::from((mark < STEP) | (mark >= stamp)) << bit;
            cores |= u32::from(mark & GROWS != 0) << bit;
            foreign |= u32::from(is_wanted) << bit;
        }
        let mut edges = foreign & open & !cores;
        while edges != 0 {
            let other = walk.take(links, &mut edges);
            labels.max(other, label);
            marks.set(other, PRESENT | JOINS | stamp);
        }
        let mut left = foreign & cores;
        while left != 0 {
            let is_open = (open >> left.trailing_zeros()) & 1 != 0;
            let other = walk.take(links, &mut left);
            let theirs = if is_open { labels.fetch_max(other, label) } else { labels.get(other) };
            if theirs == 0 {
                marks.set(other, PRESENT | JOINS | GROWS | stamp);
                queue.set(round.append(), other);
            } else {
                join_seeds(superiors, label - 1, theirs - 1);
            }
        }
        walk.advance();
    }
}
