//! Fits runs of hits.

pub mod filter;
mod kinks;
mod lanes;
mod passes;
pub mod runs;

use driftline_kernel::LANES;
use driftline_runtime::primitives::bits_for;
use driftline_runtime::{Buffer, Stream, primitives};
use driftline_track::Hypothesis;

use crate::correct::{self, Fields};
use crate::error::Result;
use crate::setup::Setup;

use crate::parts::joined;
use filter::Fit;
use kinks::{KINK_SPACING, cut_at_kinks, flag_kinks};
use lanes::fit_runs_in_lanes;
use passes::fit_runs;
use runs::{Run, Slot, measure_runs};

/// Runs, and the slots that they refer to.
pub struct Runs {
    pub runs: Buffer<Run>,
    pub slots: Buffer<Slot>,
}

/// Fits the pieces of a window, after cutting those with a kink in two.
pub fn fit_pieces(
    stream: &Stream,
    setup: &Setup,
    triggered: bool,
    mut pieces: Runs,
) -> Result<(Runs, Buffer<Fit>)> {
    let corrected = correct::pieces(stream, setup, triggered, &mut pieces)?;
    let (particle, fields) = (correct::piece_particle(setup, triggered), &corrected.fields);
    let Runs { runs, mut slots } = pieces;
    let count = runs.len();
    let mut fits = stream.buffer(count)?;
    fit(stream, setup, particle, &runs, fields, &mut slots, &mut fits)?;
    let mut flags = stream.buffer(count)?;
    flag_kinks::launch(stream, count, &fits, &mut flags)?;
    let kinked = primitives::compact(stream, &flags)?;

    let mut runs = joined(stream, "pieces", vec![runs, stream.zeros(kinked.len())?])?;
    let mut changed = stream.zeros(runs.len())?;
    cut_at_kinks::launch(stream, kinked.len(), count, &kinked, &fits, &slots, &mut runs, &mut changed)?;
    let mut fits = joined(stream, "pieces", vec![fits, stream.zeros(kinked.len())?])?;
    fit(stream, setup, particle, &changed, fields, &mut slots, &mut fits)?;
    corrected.undo(stream, &mut slots)?;
    stream.keep(&crate::SOURCES, "tpc.piece_fits", &fits)?;
    Ok((Runs { runs, slots }, fits))
}

/// Fits each run that has hits into its place in `fits`, and marks its outliers.
pub fn fit(
    stream: &Stream,
    setup: &Setup,
    particle: Hypothesis,
    runs: &Buffer<Run>,
    fields: &Fields,
    slots: &mut Buffer<Slot>,
    fits: &mut Buffer<Fit>,
) -> Result<()> {
    stream.stage("fit");
    let Setup { fit, layout, rows, axes, .. } = setup;
    let mut keys = stream.buffer(runs.len())?;
    measure_runs::launch(stream, runs.len(), layout.rows, runs, &mut keys)?;
    let order = primitives::sort(stream, &keys, bits_for(layout.rows), None)?;
    let (mut predictions, mut checkpoints) =
        (stream.buffer(slots.len())?, stream.buffer(slots.len() / KINK_SPACING)?);
    let in_lanes = stream.device().has_lanes();
    let launch = if in_lanes { fit_runs_in_lanes::launch } else { fit_runs::launch };
    launch(
        stream,
        if in_lanes { runs.len().div_ceil(LANES as u32) } else { runs.len() },
        *fit,
        particle,
        *layout,
        rows,
        axes,
        &order,
        runs,
        fields,
        slots,
        &mut predictions,
        &mut checkpoints,
        fits,
    )?;
    Ok(())
}
