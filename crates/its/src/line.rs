//! A telescope's tracks in the detector's frame.

use driftline_track::{Bend, State, Trajectory};

/// A straight track at its first plane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    /// In cm.
    pub x: f32,
    /// In cm.
    pub y: f32,
    /// In cm.
    pub z: f32,
    /// dx/dz.
    pub slope_x: f32,
    /// dy/dz.
    pub slope_y: f32,
    /// Lower triangle, row by row, for (x, y, slope_x, slope_y) at that z.
    pub covariance: [f32; 10],
}

impl From<&Trajectory> for Line {
    /// A telescope is tracked in a frame whose x, y and z are the detector's z, x and y.
    fn from(track: &Trajectory) -> Self {
        let State { helix, covariance: c } = track.inner;
        let secant = 1.0 / helix.cos.max(1e-3);
        let (slope_x, slope_y) = (helix.sin * secant, helix.tan_lambda * secant);
        let (Bend { u: z_u, phi: z_phi, .. }, Bend { u: t_u, phi: t_phi, .. }) = (c.z_bend, c.t_bend);
        let turned = [
            [c.u_u, z_u, c.u_phi, t_u],
            [z_u, c.z_z, z_phi, c.z_t],
            [c.u_phi, z_phi, c.phi_phi, t_phi],
            [t_u, c.z_t, t_phi, c.t_t],
        ];
        let jacobian = [
            [secant, 0.0, 0.0, 0.0],
            [helix.tan_lambda * slope_x, 1.0, 0.0, 0.0],
            [0.0, 0.0, secant * secant, 0.0],
            [0.0, 0.0, slope_x * slope_y, secant],
        ];
        let dot = |a: [f32; 4], b: [f32; 4]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let places = [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1), (2, 2), (3, 0), (3, 1), (3, 2), (3, 3)];
        let covariance = places.map(|(a, b)| dot(jacobian[a], turned.map(|row| dot(row, jacobian[b]))));
        Self { x: helix.y, y: helix.z, z: helix.x, slope_x, slope_y, covariance }
    }
}
