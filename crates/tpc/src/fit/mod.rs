//! Fits runs of hits.

pub mod filter;
pub mod runs;

use driftline_runtime::{Buffer, Stream, primitives};

use crate::derived::Setup;
use crate::error::Result;

use crate::launch::bits_for;
use filter::{Fit, fit_runs};
use runs::{Run, Slot, measure_runs};

/// Runs, and the slots that they refer to.
pub struct Runs {
    pub runs: Buffer<Run>,
    pub slots: Buffer<Slot>,
}

/// Fits each run that has hits into its place in `fits`, and marks its outliers.
pub fn fit(stream: &Stream, setup: &Setup, runs: &mut Runs, fits: &mut Buffer<Fit>) -> Result<()> {
    stream.stage("fit");
    let Setup { fit, layout, rows, axes, .. } = setup;
    let count = runs.runs.len();
    let mut keys = stream.buffer(count)?;
    measure_runs::launch(stream, count, layout.rows, &runs.runs, &mut keys)?;
    let order = primitives::sort(stream, &keys, bits_for(layout.rows), None)?;
    let mut predictions = stream.buffer(runs.slots.len())?;
    fit_runs::launch(
        stream,
        count,
        *fit,
        setup.particle,
        *layout,
        rows,
        axes,
        &order,
        &runs.runs,
        &mut runs.slots,
        &mut predictions,
        fits,
    )?;
    Ok(())
}
