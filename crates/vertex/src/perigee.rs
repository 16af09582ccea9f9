//! Tracks as other programs write them.

use driftline_kernel::math::sin_cos;
use driftline_track::{Bend, CURVATURE_PER_TESLA, Covariance, Helix, State, Timing, Trajectory};

/// A track at its closest approach to a line along z, as ACTS and ATLAS define it, but in cm and GeV.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Perigee {
    /// The track lies at `d0` × (-sin φ, cos φ) from the line, in cm.
    pub d0: f32,
    /// From the reference point, in cm.
    pub z0: f32,
    /// The direction's azimuth, in radians.
    pub phi: f32,
    /// Its angle to +z, in radians.
    pub theta: f32,
    /// In 1/GeV.
    pub q_over_p: f32,
    /// The upper triangle of the covariance of these five, row by row.
    pub covariance: [f32; 15],
    /// The collision's time in ticks and its error in µs, if they were measured.
    pub time: Option<(i64, f32)>,
    /// From 0.
    pub event: u32,
}

impl Perigee {
    /// The track in a field of `bz` tesla, if the parameters are about `reference`, in cm. Both its states are at
    /// the perigee. Parameters that describe no track give one with no fit, which the finder skips and counts.
    pub fn trajectory(&self, reference: [f32; 3], bz: f32) -> Trajectory {
        let ((sin, cos), (sin_theta, cos_theta)) = (sin_cos(self.phi), sin_cos(self.theta));
        let (bending, tan_lambda) = (CURVATURE_PER_TESLA * bz / sin_theta, cos_theta / sin_theta);
        let helix = Helix {
            x: reference[0] - self.d0 * sin,
            y: reference[1] + self.d0 * cos,
            z: reference[2] + self.z0,
            cos,
            sin,
            curvature: bending * self.q_over_p,
            tan_lambda,
        };
        // Turning the track slides its perigee along it by d0 times the angle.
        let u = [1.0, 0.0, 0.0, 0.0, 0.0];
        let phi = [0.0, 0.0, 1.0 + helix.curvature * self.d0, 0.0, 0.0];
        let k = [0.0, 0.0, 0.0, -helix.curvature * tan_lambda, bending];
        let z = [0.0, 1.0, tan_lambda * self.d0, 0.0, 0.0];
        let t = [0.0, 0.0, 0.0, -1.0 / (sin_theta * sin_theta), 0.0];
        let between = |a, b| self.covariance_between(a, b);
        let with_bend = |row| Bend { u: between(row, u), phi: between(row, phi), k: between(row, k) };
        let covariance = Covariance {
            u_u: between(u, u),
            u_phi: between(u, phi),
            u_k: between(u, k),
            phi_phi: between(phi, phi),
            phi_k: between(phi, k),
            k_k: between(k, k),
            z_bend: with_bend(z),
            t_bend: with_bend(t),
            z_z: between(z, z),
            z_t: between(z, t),
            t_t: between(t, t),
        };
        let (state, event) = (State { helix, covariance }, self.event);
        let (time, sigma) = self.time.unwrap_or_default();
        let numbers: [f32; 22] = bytemuck::cast(state);
        if !numbers.iter().all(|number| number.is_finite())
            || sin_theta <= 0.0
            || !(0.0..1e9).contains(&sigma)
        {
            return Trajectory { event, ..Trajectory::default() };
        }
        let timing = Timing { estimate: time, earliest: time, latest: time, sigma, drift: 0.0 };
        Trajectory { inner: state, outer: state, timing, event, hits: 0, chi2: 0.0, ndf: 1 }
    }

    /// The covariance of two linear forms in the parameters.
    fn covariance_between(&self, a: [f32; 5], b: [f32; 5]) -> f32 {
        let places = (0..5).flat_map(|row| (row..5).map(move |column| (row, column)));
        let terms = places.zip(self.covariance).map(|((row, column), value)| {
            let mirrored = if row == column { 0.0 } else { a[column] * b[row] };
            f64::from(a[row] * b[column] + mirrored) * f64::from(value)
        });
        terms.sum::<f64>() as f32
    }
}
