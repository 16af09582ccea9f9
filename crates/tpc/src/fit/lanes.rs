//! The fit as a CPU runs it: one run in each lane. It takes the steps of [`super::passes`] in the same order.

use bytemuck::Zeroable;
use driftline_kernel::{In, LANES, Lanes, Scatter, kernel};
use driftline_track::Hypothesis;

use super::filter::{Fit, FitCuts, Prediction, RunFilter, is_refresh_due};
use super::kinks::{Checkpoint, KinkSearch, is_kink_tested, looks_slow};
use super::passes::RunFitter;
use super::runs::{Run, Slot};
use crate::geometry::{Axis, Geometry, Layout, Row};

/// One item for each [`LANES`] runs, in an order that gives it runs of like length.
#[kernel]
pub fn fit_runs_in_lanes(
    index: u32,
    cuts: FitCuts,
    particle: Hypothesis,
    layout: Layout,
    rows: In<Row>,
    axes: In<Axis>,
    order: In<u32>,
    runs: In<Run>,
    fields: In<[f32; 3]>,
    slots: Scatter<Slot>,
    predictions: Scatter<Prediction>,
    checkpoints: Scatter<Checkpoint>,
    fits: Scatter<Fit>,
) {
    let geometry = Geometry { layout, rows, axes };
    let fitter = RunFitter { cuts, particle, geometry, slots, predictions, fits };
    let first = index * LANES as u32;
    let numbers: [u32; LANES] = order.batch(first);
    let mut own = [Run::zeroed(); LANES];
    for lane in 0..LANES.min((order.len() - first) as usize) {
        own[lane] = runs.at(numbers[lane]);
    }
    let filled = (0..LANES).filter(|&lane| own[lane].count > 0);
    if filled.clone().next().is_none() {
        return;
    }

    let (mut filters, mut kinks) = (Lanes::<RunFilter>::zeroed(), [KinkSearch::zeroed(); LANES]);
    for lane in filled.clone() {
        filters.set(lane, fitter.begin(&own[lane], own[lane].helix, false));
    }
    pass::<false>(fitter, fields, checkpoints, &own, &mut filters, &mut kinks);
    for lane in filled.clone() {
        let guess = fitter.turn(numbers[lane], filters.get(lane).state);
        filters.set(lane, fitter.begin(&own[lane], guess, true));
    }
    pass::<true>(fitter, fields, checkpoints, &own, &mut filters, &mut kinks);
    for lane in filled {
        fitter.finish(numbers[lane], &own[lane], filters.get(lane), kinks[lane]);
    }
}

/// Loops over all lanes are vector instructions; those over the `busy` ones reach into buffers.
#[inline(always)]
fn pass<const BACK: bool>(
    fitter: RunFitter,
    fields: In<[f32; 3]>,
    checkpoints: Scatter<Checkpoint>,
    runs: &[Run; LANES],
    filters: &mut Lanes<RunFilter>,
    kinks: &mut [KinkSearch; LANES],
) {
    let (cuts, counts) = (fitter.cuts, runs.map(|run| run.count));
    let (mut hits, mut arrivals, mut predictions) = (Lanes::zeroed(), Lanes::zeroed(), Lanes::zeroed());
    let (mut marks, mut slow, mut fitting) = ([0; LANES], [false; LANES], [false; LANES]);
    for passed in 0..counts.into_iter().fold(0, u32::max) {
        let busy = (0..LANES).filter(|&lane| passed < counts[lane]);
        for lane in busy.clone() {
            let slot = fitter.fetch(runs[lane].place(passed, BACK), BACK);
            hits.set(lane, fitter.hit(&runs[lane], slot));
            marks[lane] = slot.marks;
        }
        if is_refresh_due(passed) {
            for lane in 0..LANES {
                let mut filter = filters.get(lane);
                filter.refresh(fitter.particle);
                filters.set(lane, filter);
            }
        }
        if cuts.in_field == 1 {
            let mut near = Lanes::zeroed();
            for lane in busy.clone() {
                near.set(lane, fields.at(runs[lane].place(passed, BACK)));
            }
            for lane in 0..LANES {
                let (filter, hit) = (filters.get(lane), hits.get(lane));
                arrivals.set(lane, filter.arrive_in_field(fitter.geometry, &hit, near.get(lane), BACK));
            }
        } else {
            for lane in 0..LANES {
                arrivals.set(lane, filters.get(lane).arrive(fitter.geometry, &hits.get(lane), BACK));
            }
        }
        let before = *filters;
        for lane in 0..LANES {
            let (mut filter, arrival, hit) = (before.get(lane), arrivals.get(lane), hits.get(lane));
            slow[lane] = looks_slow(cuts, &arrival, &hit);
            let (fits, prediction) = filter.weigh(cuts, arrival, &hit, BACK);
            fitting[lane] = fits;
            predictions.set(lane, prediction);
            filters.set(lane, if passed < counts[lane] { filter } else { before.get(lane) });
        }
        for lane in busy {
            let (run, place) = (&runs[lane], runs[lane].place(passed, BACK));
            if is_kink_tested(cuts, run, place) {
                kinks[lane].test(checkpoints, run, place, &arrivals.get(lane).state, BACK);
            }
            if BACK {
                kinks[lane].count(marks[lane], slow[lane]);
            }
            fitter.record(place, marks[lane], fitting[lane], predictions.get(lane), BACK);
        }
    }
}
