//! Finds where a piece kinks, as a pion does where it decays to a muon, and cuts it there.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::square;
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::State;

use super::filter::{Fit, FitArrival, FitCuts, FitHit};
use super::runs::{Run, Slot};
use crate::records::{SPLIT_IN_PAD, SPLIT_IN_TIME};

/// Hits between the places that are tested for a kink.
pub const KINK_SPACING: u32 = 8;
/// A neighbouring track pulls many hits the same way, which looks like a kink. If all hits share
/// charge, the cut rises by this many times itself.
const CROWDED_KINK_FACTOR: f32 = 4.0;

/// The first pass's state at a tested slot, padded for wide loads and stores.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Checkpoint {
    state: State,
    padding: [u32; 2],
}

/// Where the two passes of a fit disagree most, and what may excuse that.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct KinkSearch {
    hits_before: u32,
    chi2: f32,
    slow_hits: u32,
    split_hits: u32,
}

/// Whether the passes are compared at a slot.
#[inline(always)]
pub fn is_kink_tested(cuts: FitCuts, run: &Run, place: u32) -> bool {
    let (before, after) = (place - run.first, run.first + run.count - place);
    after.is_multiple_of(KINK_SPACING) && before.min(after) >= cuts.min_hits.max(KINK_SPACING)
}

/// Whether a hit has the charge of a slow particle.
#[inline(always)]
pub fn looks_slow(cuts: FitCuts, arrival: &FitArrival, hit: &FitHit) -> bool {
    let tan_lambda = arrival.state.helix.tan_lambda;
    square(hit.charge * arrival.ahead)
        > square(cuts.slow_charge * hit.pad_height) * tan_lambda.mul_add(tan_lambda, 1.0)
}

impl KinkSearch {
    /// Leaves the first pass's state at a slot, or on the way `back` compares with it.
    #[inline(always)]
    pub fn test(
        &mut self,
        checkpoints: Scatter<Checkpoint>,
        run: &Run,
        place: u32,
        there: &State,
        back: bool,
    ) {
        if !back {
            checkpoints.set(place / KINK_SPACING, Checkpoint { state: *there, padding: [0; 2] });
            return;
        }
        let chi2 = checkpoints.get(place / KINK_SPACING).state.reversed().compare(there).chi2;
        if chi2 > self.chi2 && chi2.is_finite() {
            self.hits_before = place - run.first;
            self.chi2 = chi2;
        }
    }

    /// Notes a hit, once.
    #[inline(always)]
    pub fn count(&mut self, marks: u32, slow: bool) {
        self.slow_hits += u32::from(slow);
        self.split_hits += u32::from(marks & (SPLIT_IN_PAD | SPLIT_IN_TIME) != 0);
    }

    /// The hits before the kink of a run of `hits`; 0 if there is none.
    #[inline(always)]
    pub fn kink(&self, cuts: FitCuts, hits: u32) -> u32 {
        let crowding = 1.0 + CROWDED_KINK_FACTOR * self.split_hits as f32 / hits as f32;
        let kinked = self.chi2 / crowding > cuts.kink_chi2 && 2 * self.slow_hits < hits;
        if kinked { self.hits_before } else { 0 }
    }
}

/// One thread a piece.
#[kernel]
pub fn flag_kinks(index: u32, fits: In<Fit>, flag: &mut u32) {
    *flag = fits.at(index).kink;
}

/// One thread a kinked piece: shortens it, and appends the rest after the first `pieces` runs. Both go
/// into `changed` too, whose other runs are empty.
#[kernel]
pub fn cut_at_kinks(
    index: u32,
    pieces: u32,
    kinked: In<u32>,
    fits: In<Fit>,
    slots: In<Slot>,
    runs: Scatter<Run>,
    changed: Scatter<Run>,
) {
    let (number, twin) = (kinked.at(index), pieces + index);
    let (whole, fit) = (runs.get(number), fits.at(number));
    let (hit, end) = (slots.at(whole.first + fit.kink).hit, fit.end.helix);
    let inner = Run { helix: fit.start.helix, count: fit.kink, twin, ..whole };
    let helix = end.advanced(end.step_towards(hit.x, hit.y));
    let outer =
        Run { helix, first: whole.first + fit.kink, count: whole.count - fit.kink, twin: number, ..whole };
    runs.set(number, inner);
    runs.set(twin, outer);
    changed.set(number, inner);
    changed.set(twin, outer);
}
