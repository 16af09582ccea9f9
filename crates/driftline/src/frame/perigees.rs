//! Other programs' tracks, given at their closest approach to a line along z.

use std::f64::consts::PI;

use driftline_detector::Detector;
use driftline_io::{Batch, Flaw};
use driftline_track::Trajectory;
use driftline_vertex::Perigee;

use super::foreign::MM_PER_CM;
use super::kind::Dialect;
use super::pack::{MAX_VALUE, positions};
use super::tracks::TALLIES;

/// The five parameters, and then the upper triangle of their covariance. In mm and 1/GeV.
#[rustfmt::skip]
pub(super) const ACTS: [&str; 20] = [
    "d0", "z0", "phi", "theta", "qop",
    "var_d0", "cov_d0z0", "cov_d0phi", "cov_d0theta", "cov_d0qop",
    "var_z0", "cov_z0phi", "cov_z0theta", "cov_z0qop",
    "var_phi", "cov_phitheta", "cov_phiqop",
    "var_theta", "cov_thetaqop",
    "var_qop",
];
/// The same in mm and 1/MeV.
#[rustfmt::skip]
pub(super) const ATLAS: [&str; 20] = [
    "d0", "z0", "phi", "theta", "q/p",
    "covd0d0", "covd0z0", "covd0phi", "covd0theta", "covd0qovp",
    "covz0z0", "covz0phi", "covz0theta", "covz0qovp",
    "covphiphi", "covphitheta", "covphiqovp",
    "covthetatheta", "covthetaqovp",
    "covqovpqovp",
];

/// A track that seems slower than this, in GeV, is in other units.
const LEAST_MOMENTUM: f64 = 0.01;

/// ACTS gives its perigees about the z axis, and ATLAS about the centre of the beam.
pub(super) fn pack(
    detector: &Detector,
    dialect: Dialect,
    batch: &Batch,
) -> Result<(Vec<Trajectory>, Vec<u64>), Flaw> {
    let beam = detector.beam;
    let (names, per_gev, what, centre) = match dialect {
        Dialect::AtlasPerigees => (ATLAS, 1e3, "the range of q/p in 1/MeV", [beam.x, beam.y, beam.z]),
        _ => (ACTS, 1.0, "the range of q/p in 1/GeV", [0.0; 3]),
    };
    let (d0, z0) = (positions(batch, "d0", MM_PER_CM)?, positions(batch, "z0", MM_PER_CM)?);
    let phi = batch.floats("phi", 6.3, "the range of an angle in radians")?;
    let theta = batch.reals("theta", 0.0..=PI, "the range of a polar angle in radians")?;
    let most = 1.0 / (LEAST_MOMENTUM * per_gev);
    let q_over_p = batch.reals(names[4], -most..=most, what)?;
    let units = [1.0 / MM_PER_CM, 1.0 / MM_PER_CM, 1.0, 1.0, per_gev];
    let scales: Vec<_> = (0..5).flat_map(|a| (a..5).map(move |b| units[a] * units[b])).collect();
    let entries = names[5..].iter().map(|column| batch.reals(column, -MAX_VALUE..=MAX_VALUE, "its range"));
    let entries = entries.collect::<Result<Vec<_>, _>>()?;
    let perigee = |i: usize| Perigee {
        d0: d0[i],
        z0: z0[i],
        phi: phi[i],
        theta: theta[i] as f32,
        q_over_p: (q_over_p[i] * per_gev) as f32,
        covariance: std::array::from_fn(|entry| (entries[entry][i] * scales[entry]) as f32),
        ..Perigee::default()
    };
    let tracks = (0..batch.rows()).map(|i| perigee(i).trajectory(centre, detector.field.bz));
    Ok((tracks.collect(), vec![0; TALLIES.len()]))
}
