//! A table of fitted tracks with the columns of this program's results.

use driftline_io::{Batch, Flaw};
use driftline_kernel::math::sin_cos;
use driftline_runtime::Tally;
use driftline_track::{Bend, Covariance, Helix, Hypothesis, State, Timing, Trajectory};

use super::pack::{MAX_VALUE, amounts, positions, ticks};

/// The state, and then the lower triangle of its covariance.
#[rustfmt::skip]
pub(super) const COLUMNS: [&str; 21] = [
    "x", "y", "z", "phi", "tan_lambda", "q_over_pt",
    "cov_u_u",
    "cov_u_z", "cov_z_z",
    "cov_u_phi", "cov_z_phi", "cov_phi_phi",
    "cov_u_tan_lambda", "cov_z_tan_lambda", "cov_phi_tan_lambda", "cov_tan_lambda_tan_lambda",
    "cov_u_q_over_pt", "cov_z_q_over_pt", "cov_phi_q_over_pt", "cov_tan_lambda_q_over_pt", "cov_q_over_pt_q_over_pt",
];
pub(super) const OPTIONAL: &[&str] =
    &["chi2", "ndf", "t0", "t0_min", "t0_max", "t0_sigma", "its_hits", "legs"];

/// The greatest |q/pT| in 1/GeV, and the greatest |tan λ|.
const STEEPEST: f64 = 1e4;

pub(super) const TALLIES: &[Tally] = &[Tally::kind(
    "tracks_without_z",
    "given tracks were the TPC's alone, with a z that depends on their time",
    false,
)];

/// The numbers of a state as tables have them.
pub(crate) struct Parameters {
    pub(crate) position: [f32; 3],
    pub(crate) phi: f32,
    pub(crate) tan_lambda: f32,
    pub(crate) q_over_pt: f32,
    /// The lower triangle for u, z, phi, tan λ and q/pT.
    pub(crate) covariance: [f32; 15],
}

impl Parameters {
    fn to_state(&self, particle: Hypothesis) -> State {
        let Self { position: [x, y, z], phi, tan_lambda, q_over_pt, covariance: c } = *self;
        let scale = particle.q_over_pt_per_curvature;
        let k = if scale == 0.0 { 0.0 } else { 1.0 / scale };
        let (sin, cos) = sin_cos(phi);
        let covariance = Covariance {
            u_u: c[0],
            u_phi: c[3],
            u_k: c[10] * k,
            phi_phi: c[5],
            phi_k: c[12] * k,
            k_k: c[14] * k * k,
            z_bend: Bend { u: c[1], phi: c[4], k: c[11] * k },
            t_bend: Bend { u: c[6], phi: c[8], k: c[13] * k },
            z_z: c[2],
            z_t: c[7],
            t_t: c[9],
        };
        State { helix: Helix { x, y, z, cos, sin, curvature: q_over_pt * k, tan_lambda }, covariance }
    }
}

pub(super) fn pack(particle: Hypothesis, batch: &Batch) -> Result<(Vec<Trajectory>, Vec<u64>), Flaw> {
    let (x, y, z) = (positions(batch, "x", 1.0)?, positions(batch, "y", 1.0)?, positions(batch, "z", 1.0)?);
    let phi = batch.floats("phi", 6.3, "the range of an angle in radians")?;
    let tan_lambda = batch.floats("tan_lambda", STEEPEST, "its range")?;
    let q_over_pt = batch.floats("q_over_pt", STEEPEST, "its range in 1/GeV")?;
    let covariances = COLUMNS[6..].iter().map(|column| batch.floats(column, MAX_VALUE, "its range"));
    let covariances = covariances.collect::<Result<Vec<_>, _>>()?;
    let (timings, chi2, ndf) = (timings(batch)?, amounts(batch, "chi2")?, amounts(batch, "ndf")?);
    // Only a table with TPC tracks has either column.
    let (has_tpc, silicon_hits) = (batch.has("its_hits") || batch.has("legs"), amounts(batch, "its_hits")?);
    let mut without_z = 0;
    let track = |i: usize| {
        let covariance = std::array::from_fn(|entry| covariances[entry][i]);
        let (position, timing) = ([x[i], y[i], z[i]], timings[i]);
        let given = Parameters {
            position,
            phi: phi[i],
            tan_lambda: tan_lambda[i],
            q_over_pt: q_over_pt[i],
            covariance,
        };
        let state = given.to_state(particle);
        let drifts = has_tpc && silicon_hits[i] == 0.0 && timing.earliest < timing.latest;
        without_z += u64::from(drifts);
        // The finder skips a track with no degree of freedom.
        let ndf = if drifts {
            0
        } else if batch.has("ndf") {
            ndf[i] as u32
        } else {
            1
        };
        Trajectory { inner: state, outer: state, timing, event: 0, hits: 0, chi2: chi2[i] as f32, ndf }
    };
    Ok(((0..batch.rows()).map(track).collect(), vec![without_z]))
}

/// An absent time is 0, and an absent bound is the time itself.
fn timings(batch: &Batch) -> Result<Vec<Timing>, Flaw> {
    let or =
        |column, absent: &[i64]| if batch.has(column) { ticks(batch, column) } else { Ok(absent.to_vec()) };
    let estimates = or("t0", &vec![0; batch.rows()])?;
    let (earliest, latest) = (or("t0_min", &estimates)?, or("t0_max", &estimates)?);
    if let Some(row) = earliest.iter().zip(&latest).position(|(earliest, latest)| earliest > latest) {
        return Err(Flaw::new(row, "t0_min", "it is after t0_max"));
    }
    let sigmas = amounts(batch, "t0_sigma")?;
    let timing = |i: usize| Timing {
        estimate: estimates[i],
        earliest: earliest[i],
        latest: latest[i],
        sigma: sigmas[i] as f32,
        drift: 0.0,
    };
    Ok((0..batch.rows()).map(timing).collect())
}
