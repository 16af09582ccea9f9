//! Cuts pieces where they kink, as a pion does where it decays to a muon.

use driftline_kernel::{In, Scatter, kernel};

use super::filter::Fit;
use super::runs::{Run, Slot};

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
