//! A particle in flight through a field along z, or nearly so.

use crate::Particle;
use crate::matter::{self, Medium};
use crate::random::Random;

/// Curvature of a unit charge of 1 GeV in 1 T, in 1/cm.
const CURVATURE: f64 = 0.002_997_924_58;

#[derive(Clone, Copy)]
pub(crate) struct State {
    pub position: [f64; 3],
    /// A unit vector.
    pub direction: [f64; 3],
    pub momentum: f64,
    /// Anticlockwise turn per cm of path, times the momentum.
    pub bending: f64,
}

impl State {
    pub fn at_production(particle: &Particle, bz: f32) -> Self {
        let momentum = length(particle.momentum.map(f64::from));
        Self {
            position: particle.vertex.map(f64::from),
            direction: particle.momentum.map(|component| f64::from(component) / momentum),
            momentum,
            bending: -CURVATURE * f64::from(particle.charge) * f64::from(bz),
        }
    }

    pub fn advanced(&self, path: f64) -> Self {
        let half_turn = 0.5 * path * self.bending / self.momentum;
        let (sin, cos) = libm::sincos(half_turn);
        let turned = |[x, y, z]: [f64; 3]| [x * cos - y * sin, x * sin + y * cos, z];
        let chord = if half_turn == 0.0 { path } else { path * sin / half_turn };
        let ([x, y, z], midway) = (self.position, turned(self.direction));
        let position = [x + chord * midway[0], y + chord * midway[1], z + path * midway[2]];
        Self { position, direction: turned(midway), ..*self }
    }

    /// Turns the direction by the Lorentz force of a field across z, over `path`. The field is given as the
    /// `bending` that it would cause if it lay along z.
    pub fn push(&mut self, [bx, by]: [f64; 2], path: f64) {
        let ([x, y, z], turn) = (self.direction, path / self.momentum);
        let change = [turn * z * by, -turn * z * bx, turn * (y * bx - x * by)];
        let turned = [x + change[0], y + change[1], z + change[2]];
        let norm = length(turned);
        self.direction = turned.map(|component| component / norm);
    }

    /// The path within the next `step` at which `distance`, which changes sign over it, is zero.
    pub fn path_to_zero(&self, step: f64, distance: impl Fn([f64; 3]) -> f64) -> f64 {
        let mut ends = [(0.0, distance(self.position)), (step, distance(self.advanced(step).position))];
        let mut path = 0.0;
        for _ in 0..30 {
            let [(near, before), (far, after)] = ends;
            path = near + (far - near) * before / (before - after);
            let miss = distance(self.advanced(path).position);
            if miss.abs() < 1e-6 || path == near || path == far {
                break;
            }
            ends[usize::from((miss < 0.0) != (before < 0.0))] = (path, miss);
        }
        path
    }

    /// Turns the direction by two angles, across it in the bending plane and out of that plane.
    fn deflect(&mut self, [sideways, up]: [f64; 2]) {
        let [x, y, z] = self.direction;
        let flat = radius(self.direction);
        let (cos, sin) = if flat > 0.0 { (x / flat, y / flat) } else { (1.0, 0.0) };
        let turned = [x - sideways * sin - up * z * cos, y + sideways * cos - up * z * sin, z + up * flat];
        let norm = length(turned);
        self.direction = turned.map(|component| component / norm);
    }

    /// Scatters and slows the particle; false if it stops.
    pub fn cross(
        &mut self,
        particle: &Particle,
        medium: Medium,
        x_over_x0: f64,
        areal_density: f64,
        random: &mut Random,
    ) -> bool {
        let (mass, charge) = (f64::from(particle.mass), f64::from(particle.charge));
        let angle = charge * matter::scattering_angle(self.momentum, mass, x_over_x0);
        self.deflect(random.normals().map(|normal| normal * angle));
        let loss = charge * charge * areal_density * medium.stopping_power(self.momentum / mass, mass);
        let energy = ((self.momentum * self.momentum + mass * mass).sqrt() - loss).max(mass);
        self.momentum = (energy * energy - mass * mass).sqrt();
        self.momentum >= matter::SLOWEST * mass
    }
}

pub(crate) fn radius([x, y, _]: [f64; 3]) -> f64 {
    (x * x + y * y).sqrt()
}

fn length([x, y, z]: [f64; 3]) -> f64 {
    (x * x + y * y + z * z).sqrt()
}
