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

#[inline(always)]
fn mark_of(
    rules: &Rules,
    Gauge { noise, traits }: Gauge,
    Signal { energy, time }: Signal,
    counters: Scatter<u32>,
) -> u32 {
    let is_good = traits & BAD == 0;
    let significance = if is_good { energy / noise } else { BAD_SIGNIFICANCE };
    let mut mark =
        PRESENT | (u32::from(passes(significance, rules.edge_threshold, rules.signed_edges)) * JOINS);
    // Most cells are noise.
    if significance.abs() <= rules.grow_threshold || !is_good {
        return mark;
    }
    mark |= u32::from(passes(significance, rules.grow_threshold, rules.signed_growing)) * (JOINS | GROWS);
    if !passes(significance, rules.seed_threshold, rules.signed_seeds) || traits & MAY_SEED == 0 {
        return mark;
    }
    let is_exempt = traits & TIMED == 0 || time == NO_TIME || significance > rules.time_exempt_threshold;
    if is_exempt || time.abs() < rules.max_time {
        return mark | STEP;
    }
    counters.add(LATE_SEEDS, 1);
    if rules.bar_late_seeds != 0 { PRESENT } else { mark }
}

#[inline(always)]
fn signal_of(row: u32, energies: In<f32>, times: In<f32>) -> Signal {
    Signal { energy: energies.at(row), time: if row < times.len() { times.at(row) } else { NO_TIME } }
}

/// Gives each row's slot its signal and mark, and a seed's a label of 1. `marks` and `labels` start as zeros.
#[kernel]
pub fn place_listed_cells(
    row: u32,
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
    let (slot, signal) = (slots.at(row), signal_of(row, energies, times));
    let mark = mark_of(&rules, gauges.at(rules.cell(slot)), signal, counters);
    signals.set(slot, signal);
    if mark >= STEP {
        labels.set(slot, 1);
    }
    if marks.fetch_max(slot, mark) != 0 {
        counters.add(REPEATED_CELLS, 1);
    }
}

/// The same for rows that are all the cells in order.
#[kernel]
pub fn place_all_cells(
    slot: u32,
    rules: Rules,
    energies: In<f32>,
    times: In<f32>,
    gauges: In<Gauge>,
    counters: Scatter<u32>,
    signal: &mut Signal,
    mark: &mut u32,
    label: &mut u32,
) {
    let (cell, row) = (rules.cell(slot), (slot >> rules.cell_bits) * gauges.len() + rules.cell(slot));
    let (mut own, mut read) = (0u32, Signal { energy: 0.0, time: NO_TIME });
    if cell < gauges.len() && row < energies.len() {
        read = signal_of(row, energies, times);
        own = mark_of(&rules, gauges.at(cell), read, counters);
    }
    *signal = read;
    *mark = own;
    *label = own / STEP;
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
