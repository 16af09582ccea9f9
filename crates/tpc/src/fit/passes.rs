//! The Kalman fit of a run: along the flight, then back, rejecting outliers on the way.

use bytemuck::Zeroable;
use driftline_kernel::math::{max, square};
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::{Helix, Hypothesis, State};

use super::filter::{Fit, FitCuts, FitHit, Prediction, RunFilter, is_refresh_due};
use super::kinks::{Checkpoint, KinkSearch, is_kink_tested, looks_slow};
use super::runs::{MIRRORED, OUTLIER, Run, Slot};
use crate::geometry::{Axis, Geometry, Layout, Row};
use crate::hits::index::Hit;

/// What a step reads of its slot, and of the first pass. It holds whole words only, since a GPU would wait for
/// the load in order to split one.
#[derive(Clone, Copy)]
pub struct Fetched {
    hit: Hit,
    charge: f32,
    sector_and_row: u32,
    pub marks: u32,
    before: Prediction,
}

/// What the passes read and write.
#[derive(Clone, Copy)]
pub struct RunFitter<'a> {
    pub cuts: FitCuts,
    pub particle: Hypothesis,
    pub geometry: Geometry<'a>,
    pub slots: Scatter<'a, Slot>,
    /// One for each slot.
    pub predictions: Scatter<'a, Prediction>,
    pub fits: Scatter<'a, Fit>,
}

impl RunFitter<'_> {
    #[inline(always)]
    pub fn begin(&self, run: &Run, helix: Helix, back: bool) -> RunFilter {
        let (near, far) = (self.slots.get(run.first), self.slots.get(run.place(0, true)));
        let inner = self.geometry.rows.at(u32::from(near.row));
        let length = (square(far.hit.x - near.hit.x) + square(far.hit.y - near.hit.y)).sqrt();
        let row = self.geometry.rows.at(u32::from(if back { far.row } else { near.row }));
        RunFilter::new(self.cuts, self.particle, helix, &row, max(length, inner.pad_height))
    }

    #[inline(always)]
    pub fn fetch(&self, place: u32, back: bool) -> Fetched {
        let Slot { hit, charge, row, sector, marks, .. } = self.slots.get(place);
        let before = if back { self.predictions.get(place) } else { Prediction::zeroed() };
        Fetched { hit, charge, sector_and_row: (u32::from(sector) << 16) | u32::from(row), marks, before }
    }

    #[inline(always)]
    pub fn hit(&self, run: &Run, slot: Fetched) -> FitHit {
        let (hit, row) = (slot.hit, self.geometry.rows.at(slot.sector_and_row & 0xffff));
        FitHit {
            before: slot.before,
            normal: self.geometry.normal(&row, slot.sector_and_row >> 16, hit.x, hit.y),
            shells: row.shells,
            error: hit.error(row.error),
            x: hit.x,
            y: hit.y,
            z: if slot.marks & MIRRORED != 0 { 2.0 * run.cathode - hit.z } else { hit.z },
            charge: slot.charge,
            pad_height: row.pad_height,
        }
    }

    /// Leaves a prediction for the way back, or on that way marks whether the hit is an outlier.
    #[inline(always)]
    pub fn record(&self, place: u32, marks: u32, fitting: bool, prediction: Prediction, back: bool) {
        if !back {
            self.predictions.set(place, prediction);
        } else if fitting == (marks & OUTLIER != 0) {
            self.slots.set(place, Slot { marks: marks ^ OUTLIER, ..self.slots.get(place) });
        }
    }

    /// Stores where the first pass ended, which spares a GPU its registers, and gives the way back its guess.
    #[inline(always)]
    pub fn turn(&self, number: u32, end: State) -> Helix {
        self.fits.set(number, Fit { end, ..Fit::zeroed() });
        end.helix.reversed()
    }

    #[inline(always)]
    pub fn finish(&self, number: u32, run: &Run, filter: RunFilter, kinks: KinkSearch) {
        let RunFilter { state, chi2, accepted, .. } = filter;
        let end = self.fits.get(number).end;
        let finite =
            (chi2 + state.helix.x + state.helix.z + state.helix.cos + end.helix.x + end.helix.z).is_finite();
        let sound = finite
            && accepted >= self.cuts.min_hits
            && state.covariance.is_sound()
            && end.covariance.is_sound();
        let (hits, kink) = if sound { (accepted, kinks.kink(self.cuts, run.count)) } else { (0, 0) };
        self.fits.set(number, Fit { start: state.reversed(), end, chi2, hits, kink });
    }
}

/// One thread a run, in an order that gives a warp runs of like length.
#[kernel(block = 64, blocks = 8)]
pub fn fit_runs(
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
    let number = order.at(index);
    let run = runs.at(number);
    if run.count == 0 {
        return;
    }
    let (mut filter, mut kinks) = (RunFilter::zeroed(), KinkSearch::zeroed());
    for pass in 0..2 {
        let back = pass == 1;
        filter = fitter.begin(&run, if back { fitter.turn(number, filter.state) } else { run.helix }, back);
        let mut next = fitter.fetch(run.place(0, back), back);
        for passed in 0..run.count {
            let (place, slot) = (run.place(passed, back), next);
            // The next hit is on its way while this one is worked on.
            next = fitter.fetch(run.place((passed + 1).min(run.count - 1), back), back);
            if is_refresh_due(passed) {
                filter.refresh(particle);
            }
            let hit = fitter.hit(&run, slot);
            let arrival = if cuts.in_field == 1 {
                filter.arrive_in_field(geometry, &hit, fields.at(place), back)
            } else {
                filter.arrive(geometry, &hit, back)
            };
            if is_kink_tested(cuts, &run, place) {
                kinks.test(checkpoints, &run, place, &arrival.state, back);
            }
            if back {
                kinks.count(slot.marks, looks_slow(cuts, &arrival, &hit));
            }
            let (fitting, prediction) = filter.weigh(cuts, arrival, &hit, back);
            fitter.record(place, slot.marks, fitting, prediction, back);
        }
    }
    fitter.finish(number, &run, filter, kinks);
}
