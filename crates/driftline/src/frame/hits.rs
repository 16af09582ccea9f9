//! Silicon hits, ours and other programs'.

use driftline_detector::Silicon;
use driftline_io::{Batch, Flaw};
use driftline_its::{MAX_FRAME, RawHit};
use driftline_track::NONE;

use super::foreign::MM_PER_CM;
use super::kind::Dialect;
use super::pack::{amounts, positions};

/// The widest error of a hit, in cm.
const MAX_SIGMA: f64 = 100.0;

pub(super) fn pack(
    silicon: &Silicon,
    dialect: Dialect,
    batch: &Batch,
) -> Result<(Vec<RawHit>, Vec<u64>), Flaw> {
    let per_cm = if dialect == Dialect::Own { 1.0 } else { MM_PER_CM };
    let [x, y, z] = match dialect {
        Dialect::ActsMeasurements => ["global_x", "global_y", "global_z"],
        _ => ["x", "y", "z"],
    }
    .map(|axis| positions(batch, axis, per_cm));
    let (x, y, z) = (x?, y?, z?);
    let numbers = |column, last: i64, what, absent: u32| match batch.has(column) {
        true => batch.integers(column, 0..=last, what),
        false => Ok(vec![absent.into(); batch.rows()]),
    };
    let layers = numbers("layer", silicon.layers.len() as i64 - 1, "the detector's silicon layers", NONE)?;
    let frames = numbers("rof", MAX_FRAME.into(), "the readout frames", 0)?;
    let [sigma_u, sigma_v] = errors(dialect, batch)?;
    let hit = |i: usize| RawHit {
        x: x[i],
        y: y[i],
        z: z[i],
        event: 0,
        frame: frames[i] as u32,
        layer: layers[i] as u32,
        sigma_u: sigma_u[i] as f32,
        sigma_v: sigma_v[i] as f32,
    };
    Ok(((0..batch.rows()).map(hit).collect(), Vec::new()))
}

/// In cm; 0 where the layer's resolution holds.
fn errors(dialect: Dialect, batch: &Batch) -> Result<[Vec<f64>; 2], Flaw> {
    let sigmas = |column| match batch.has(column) {
        true => batch.reals(column, 0.0..=MAX_SIGMA, "the range of an error in cm"),
        false => Ok(vec![0.0; batch.rows()]),
    };
    let roots = |column| -> Result<Vec<f64>, Flaw> {
        let root = |variance: f64| (variance.sqrt() / MM_PER_CM).min(MAX_SIGMA);
        Ok(amounts(batch, column)?.into_iter().map(root).collect())
    };
    Ok(match dialect {
        Dialect::ActsMeasurements => [roots("var_local0")?, roots("var_local1")?],
        // The larger is the one that lies in the layer.
        Dialect::ActsSpacePoints => {
            let along = roots("var_r")?.into_iter().zip(roots("var_z")?).map(|(r, z)| r.max(z));
            [vec![0.0; batch.rows()], along.collect()]
        }
        _ => [sigmas("sigma_u")?, sigmas("sigma_v")?],
    })
}
