//! The tracklets of a TRD.

use driftline_detector::Trd;
use driftline_io::{Batch, Flaw};
use driftline_trd::Tracklet;

use super::pack::{positions, ticks};

/// The steepest dy/dx.
const MAX_SLOPE: f64 = 1e3;

/// All in event 0.
pub(super) fn pack(trd: &Trd, batch: &Batch) -> Result<(Vec<Tracklet>, Vec<u64>), Flaw> {
    let sectors = batch.integers("sector", 0..=i64::from(trd.sectors) - 1, "the TRD's sectors")?;
    let layers = batch.integers("layer", 0..=trd.layers.len() as i64 - 1, "the TRD's layers")?;
    let axis = |column| positions(batch, column, 1.0);
    let (times, x, y, z) = (ticks(batch, "time")?, axis("x")?, axis("y")?, axis("z")?);
    let slopes = batch.floats("slope", MAX_SLOPE, "its range")?;
    let tracklet = |i: usize| Tracklet {
        time: times[i],
        event: 0,
        sector: sectors[i] as u16,
        layer: layers[i] as u16,
        x: x[i],
        y: y[i],
        z: z[i],
        slope: slopes[i],
    };
    Ok(((0..batch.rows()).map(tracklet).collect(), Vec::new()))
}
