//! Toy collisions, and a run of the finder on the host's lists.

use std::f32::consts::{PI, TAU};

use driftline_detector::{Beam, Detector};
use driftline_kernel::math::{ln, sin_cos};
use driftline_runtime::{Device, Tally, testing};
use driftline_track::{Bend, Covariance, Helix, Hypothesis, State, Timing, Trajectory, to_ticks};
use driftline_vertex::{AtVertex, Config, Finder, Vertex};

/// The length of a readout frame, in µs.
pub const FRAME: f32 = 10.0;

pub struct Random(pub u64);

impl Random {
    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        low + (high - low) * ((self.0 >> 41) as f32 + 0.5) / (1 << 23) as f32
    }

    pub fn normal(&mut self) -> f32 {
        (-2.0 * ln(self.between(0.0, 1.0))).sqrt() * sin_cos(self.between(0.0, TAU)).0
    }

    /// A track from `place`, measured with errors of 20 to 200 µm that are truly `excess` times as large.
    pub fn track(&mut self, [x, y, z]: [f32; 3], excess: f32) -> Trajectory {
        let ((sin, cos), tan_lambda) = (sin_cos(self.between(-PI, PI)), self.between(-1.5, 1.5));
        let error = 0.002 / self.between(0.1, 1.0);
        let (u, z_error) = (excess * error * self.normal(), error * (1.0 + tan_lambda * tan_lambda).sqrt());
        let (z, curvature) = (z + excess * z_error * self.normal(), self.between(-0.005, 0.005));
        let helix = Helix { x: x - u * sin, y: y + u * cos, z, cos, sin, curvature, tan_lambda };
        let covariance =
            Covariance::diagonal(Bend { u: error * error, phi: 1e-6, k: 1e-10 }, z_error * z_error, 1e-6);
        let state = State { helix, covariance };
        Trajectory { inner: state, outer: state, ndf: 1, ..Trajectory::default() }
    }

    pub fn collision(&mut self, place: [f32; 3], tracks: u32) -> Vec<Trajectory> {
        (0..tracks).map(|_| self.track(place, 1.0)).collect()
    }

    /// Every tenth track has thrice its stated errors, and every tenth is from a decay up to a cm away.
    pub fn dirty_collision(&mut self, [x, y, z]: [f32; 3], tracks: u32) -> Vec<Trajectory> {
        let track = |number| match number % 10 {
            8 => self.track([x, y, z], 3.0),
            9 => {
                let reach = self.between(0.0, 1.0).powi(2);
                let place = [x, y, z].map(|at| at + reach * self.between(-1.0, 1.0));
                self.track(place, 1.0)
            }
            _ => self.track([x, y, z], 1.0),
        };
        (0..tracks).map(track).collect()
    }

    /// Puts tracks in the readout frame of `time`, and gives a `share` of them that time to 0.1 µs.
    pub fn timed(&mut self, mut tracks: Vec<Trajectory>, time: f32, share: f32) -> Vec<Trajectory> {
        let (length, start) = (to_ticks(FRAME), (time / FRAME) as i64 * to_ticks(FRAME));
        for track in &mut tracks {
            let frame = Timing {
                estimate: start + length / 2,
                earliest: start,
                latest: start + length,
                ..Timing::default()
            };
            let sharp = Timing { estimate: to_ticks(time + 0.1 * self.normal()), sigma: 0.1, ..frame };
            track.timing = if self.between(0.0, 1.0) < share { sharp } else { frame };
        }
        tracks
    }
}

pub struct Found {
    pub vertices: Vec<Vertex>,
    pub owners: Vec<u32>,
    pub weights: Vec<f32>,
    pub attached: Vec<AtVertex>,
    pub tallies: Vec<Tally>,
}

impl Found {
    pub fn tally(&self, name: &str) -> &Tally {
        self.tallies.iter().find(|tally| tally.name == name).unwrap()
    }
}

pub struct Bench {
    pub device: &'static Device,
    pub detector: Detector,
    pub seeds: Vec<Trajectory>,
    /// Attached after the tracks, without being in the fit.
    pub others: Vec<Trajectory>,
}

impl Bench {
    pub fn new() -> Self {
        let mut detector =
            Detector { beam: Beam { sigma_xy: 0.005, ..Beam::default() }, ..Detector::default() };
        detector.field.bz = 0.5;
        Self { device: &testing::devices()[0], detector, seeds: Vec::new(), others: Vec::new() }
    }

    pub fn run(&self, tracks: &[Trajectory]) -> Found {
        let particle = Hypothesis::new(self.detector.field.bz, 0.139_57, 1.0);
        let finder = Finder::new(self.device, &self.detector, &Config::default(), particle).unwrap();
        let stream = self.device.stream().unwrap();
        let upload = |tracks: &[Trajectory]| stream.upload(tracks).unwrap();
        let found = finder.find(&stream, &upload(tracks), &upload(&self.seeds)).unwrap();
        let sources: Vec<_> =
            (0..tracks.len() as u32).chain(self.others.iter().map(|_| driftline_track::NONE)).collect();
        let all = upload(&[tracks, &self.others].concat());
        let attached = finder.attach(&stream, &found, &all, &stream.upload(&sources).unwrap()).unwrap();
        Found {
            vertices: stream.read(&found.vertices).unwrap(),
            owners: stream.read(&found.owners).unwrap(),
            weights: stream.read(&found.weights).unwrap(),
            attached: stream.read(&attached).unwrap(),
            tallies: found.tallies,
        }
    }
}

pub fn rms(values: impl Iterator<Item = f32> + Clone) -> f32 {
    (values.clone().map(|value| value * value).sum::<f32>() / values.count() as f32).sqrt()
}
