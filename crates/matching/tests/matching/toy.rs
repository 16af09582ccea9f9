//! Particles, stepped from surface to surface, and the hits that they leave.

use driftline_detector::{Detector, presets};
use driftline_track::{
    CURVATURE_PER_TESLA, Helix, HitError, Hypothesis, Layer, Measurement, Medium, Timing, to_ticks,
};

pub const VELOCITY: f32 = 2.58;

pub fn alice() -> Detector {
    let mut table: toml::Table = presets::text("alice").unwrap().parse().unwrap();
    table.retain(|key, _| ["field", "beam", "tpc", "silicon", "material"].contains(&key));
    table.try_into().unwrap()
}

pub fn pion(detector: &Detector) -> Hypothesis {
    Hypothesis::new(detector.field.bz, 0.139_57, 1.0)
}

pub struct Random(pub u64);

impl Random {
    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        low + (high - low) * ((self.0 >> 40) as f32 + 0.5) / (1 << 24) as f32
    }

    pub fn normal(&mut self, sigma: f32) -> f32 {
        sigma * (-2.0 * self.between(0.0, 1.0).ln()).sqrt() * self.between(0.0, std::f32::consts::TAU).cos()
    }
}

/// A hit, and the particle as it was there.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub hit: Measurement,
    pub truth: Helix,
}

#[derive(Clone, Default)]
pub struct Particle {
    pub event: u32,
    /// In ticks; none if triggered.
    pub time: Option<i64>,
    pub silicon: Vec<Crossing>,
    pub tpc: Vec<Crossing>,
    pub trd: Vec<Crossing>,
}

#[derive(Clone, Copy)]
enum Surface {
    Matter(Layer),
    Silicon,
    Row,
    Trd,
}

pub struct Toy {
    pub detector: Detector,
    pub random: Random,
    /// Half the ranges of azimuth and of tan λ.
    pub cone: (f32, f32),
    surfaces: Vec<(f32, Surface)>,
    medium: Medium,
}

impl Toy {
    pub fn new(detector: Detector, particle: Hypothesis) -> Self {
        let (medium, sheets) = Medium::survey(&detector, particle);
        let mut surfaces: Vec<_> = sheets.iter().map(|s| (s.position, Surface::Matter(s.layer))).collect();
        surfaces.extend(detector.silicon.layers.iter().map(|layer| (layer.position(), Surface::Silicon)));
        surfaces.extend(detector.tpc.pad_rows().iter().step_by(4).map(|row| (row.x, Surface::Row)));
        surfaces.extend((0..6).map(|layer| (300.0 + 12.6 * layer as f32, Surface::Trd)));
        surfaces.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { detector, random: Random(1), cone: (std::f32::consts::PI, 0.8), surfaces, medium }
    }

    /// Particles from one vertex, with pT from 0.35 to 10 GeV.
    pub fn collision(&mut self, event: u32, time: Option<i64>, count: u32) -> Vec<Particle> {
        let z = self.random.normal(3.0);
        let particle = |_| {
            let (sin, cos) = self.random.between(-self.cone.0, self.cone.0).sin_cos();
            let q_over_pt = self.random.between(0.1, 2.85).copysign(self.random.normal(1.0));
            let curvature = q_over_pt * CURVATURE_PER_TESLA * self.detector.field.bz;
            let tan_lambda = self.random.between(-self.cone.1, self.cone.1);
            Particle {
                event,
                time,
                ..self.fly(Helix { x: 1e-3 * cos, y: 1e-3 * sin, z, cos, sin, curvature, tan_lambda })
            }
        };
        (0..count).map(particle).collect()
    }

    fn fly(&mut self, mut helix: Helix) -> Particle {
        let mut particle = Particle::default();
        for (radius, surface) in self.surfaces.clone() {
            let Some(step) = helix.step_to_radius(radius, 1.0) else { break };
            let in_gas = helix.radius() > self.medium.gas_from && radius < self.medium.gas_to;
            helix = helix.advanced(step);
            if in_gas {
                self.scatter(&mut helix, self.medium.gas.times(step.length));
            }
            let (list, sigma_y, sigma_z) = match surface {
                Surface::Matter(layer) => {
                    let path = radius / helix.components_of(helix.x, helix.y).0;
                    self.scatter(&mut helix, layer.times(path));
                    continue;
                }
                Surface::Silicon => (&mut particle.silicon, 5e-4, 5e-4),
                Surface::Row => (&mut particle.tpc, 0.06, 0.08),
                Surface::Trd => (&mut particle.trd, 0.04, 2.3),
            };
            let (cos, sin, along) = (helix.x / radius, helix.y / radius, self.random.normal(sigma_y));
            let (x, y, z) =
                (helix.x - along * sin, helix.y + along * cos, helix.z + self.random.normal(sigma_z));
            let error = HitError { x_x: 0.0, y_y: sigma_y * sigma_y, z_z: sigma_z * sigma_z };
            list.push(Crossing { hit: Measurement { x, y, z, cos, sin, error }, truth: helix });
        }
        particle
    }

    fn scatter(&mut self, helix: &mut Helix, layer: Layer) {
        let response = self.medium.particle.response(helix);
        let (angle, secant) = ((response.scattering * layer.x_over_x0).sqrt(), helix.tan_lambda.hypot(1.0));
        helix.turn(self.random.normal(angle * secant));
        helix.tan_lambda += self.random.normal(angle * secant * secant);
        helix.curvature *= helix.tan_lambda.hypot(1.0) / secant * (1.0 + response.loss * layer.areal_density);
    }
}

impl Particle {
    /// As the TPC alone would guess it, some microseconds off.
    pub fn tpc_timing(&self) -> Timing {
        let Some(time) = self.time else { return Timing::default() };
        let drift = VELOCITY.copysign(self.tpc[0].truth.z);
        let (estimate, earliest, latest) =
            (time + to_ticks(3.0), time - to_ticks(10.0), time + to_ticks(30.0));
        Timing { estimate, earliest, latest, sigma: 0.0, drift }
    }

    pub fn frame(&self, detector: &Detector) -> Timing {
        let Some(time) = self.time else { return Timing::default() };
        let length = (detector.silicon.frame_length * 1e6) as i64;
        let earliest = time / length * length;
        Timing {
            estimate: earliest + length / 2,
            earliest,
            latest: earliest + length,
            sigma: 0.0,
            drift: 0.0,
        }
    }
}
