//! A simulated frame, and a run of the tracker on the host's lists.

use driftline_detector::{Detector, presets};
use driftline_runtime::{Device, Tally, testing};
use driftline_sim::{Options, Simulated};
use driftline_track::{
    Bend, CURVATURE_PER_TESLA, Covariance, Helix, Hypothesis, Measurement, State, Timing, Trajectory,
    to_ticks,
};
use driftline_trd::{Config, Input, Tracker, Tracklet, TrdMatch};

/// In cm/µs.
pub const DRIFT: f32 = 2.58;

pub struct Bench {
    pub device: &'static Device,
    pub detector: Detector,
    pub config: Config,
    pub tracklets: Vec<Tracklet>,
    pub tracks: Vec<Trajectory>,
    /// Each track's particle.
    particles: Vec<i32>,
    frame: Simulated,
}

pub struct Found {
    pub lists: Vec<Vec<u32>>,
    pub measurements: Vec<Vec<Measurement>>,
    pub matches: Vec<TrdMatch>,
    pub timings: Vec<Timing>,
    pub tallies: Vec<Tally>,
}

impl Found {
    pub fn tally(&self, name: &str) -> u64 {
        self.tallies.iter().find(|tally| tally.name == name).unwrap().count
    }
}

fn ticks(microseconds: f64) -> i64 {
    (microseconds * 1e6) as i64
}

impl Bench {
    /// So many collisions of so many primaries, in the `alice` preset after a `change`. A track is a particle's
    /// true state at its last pad row, with the errors of a TPC's fit.
    pub fn new(collisions: u32, primaries: u32, change: impl Fn(&mut Detector)) -> Self {
        let mut table: toml::Table = presets::text("alice").unwrap().parse().unwrap();
        table.retain(|key, _| ["field", "tpc", "trd", "material"].contains(&key));
        let mut detector: Detector = table.try_into().unwrap();
        change(&mut detector);
        let options = Options { collisions, primaries: Some(primaries), digits: false, ..Options::default() };
        let frame = driftline_sim::simulate(&detector, &options, &|_| ()).unwrap();

        let paths = frame.crossings.chunk_by(|a, b| a.particle_id == b.particle_id);
        let ends = paths.map(|path| path[path.len() - 1]).filter(|last| last.row > 140);
        let track = |last: &driftline_sim::Crossing| {
            let particle = frame.particles[last.particle_id as usize];
            let ([x, y, z], [px, py, pz]) = (last.position, last.momentum);
            let (pt, bending) = (px.hypot(py), CURVATURE_PER_TESLA * detector.field.bz);
            let curvature = bending * f32::from(particle.charge) / pt;
            let helix = Helix { x, y, z, cos: px / pt, sin: py / pt, curvature, tan_lambda: pz / pt };
            let bend = Bend { u: 1e-3, phi: 1e-6, k: (0.01 * curvature).powi(2) };
            let outer = State { helix, covariance: Covariance::diagonal(bend, 1e-3, 1e-6) };
            let timing = Timing { estimate: ticks(particle.time), sigma: 0.1, ..Timing::default() };
            Trajectory { outer, timing, ndf: 1, ..Trajectory::default() }
        };
        let (tracks, particles) = ends.map(|last| (track(&last), last.particle_id)).unzip();
        let tracklet = |from: &driftline_sim::Tracklet| {
            let ([x, y, z], layer) = (from.position, from.layer.into());
            Tracklet {
                time: ticks(from.time),
                event: 0,
                sector: from.sector,
                layer,
                x,
                y,
                z,
                slope: from.slope,
            }
        };
        let tracklets = frame.tracklets.iter().map(tracklet).collect();
        Self {
            device: &testing::devices()[0],
            detector,
            config: Config::default(),
            tracklets,
            tracks,
            particles,
            frame,
        }
    }

    /// Leaves each track with 80 µs to choose from, and its z for a time that is 15 µs late.
    pub fn forget_times(&mut self) {
        for Trajectory { outer, timing, .. } in &mut self.tracks {
            let (drift, estimate) = (DRIFT.copysign(outer.helix.z), timing.estimate + to_ticks(15.0));
            outer.helix.z += 15.0 * drift;
            let reach = to_ticks(40.0);
            *timing =
                Timing { estimate, earliest: estimate - reach, latest: estimate + reach, sigma: 0.0, drift };
        }
    }

    pub fn run(&self) -> Found {
        let particle = Hypothesis::new(self.detector.field.bz, 0.139_57, 1.0);
        let tracker = Tracker::new(self.device, &self.detector, &self.config, particle).unwrap();
        let input = Input::new(self.device, std::slice::from_ref(&self.tracklets)).unwrap();
        let stream = self.device.stream().unwrap();
        let attached = tracker.follow(&stream, &input, &stream.upload(&self.tracks).unwrap()).unwrap();
        let (rows, hits) =
            (stream.read(&attached.rows).unwrap(), stream.read(&attached.measurements).unwrap());
        let starts = stream.read(&attached.starts).unwrap();
        let ranges = || starts.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
        Found {
            lists: ranges().map(|range| rows[range].into()).collect(),
            measurements: ranges().map(|range| hits[range].into()).collect(),
            matches: stream.read(&attached.matches).unwrap(),
            timings: stream.read(&attached.timings).unwrap(),
            tallies: attached.tallies,
        }
    }

    /// Efficiency and purity for the tracklets of tracks above 1 GeV.
    pub fn score(&self, found: &Found) -> (f32, f32) {
        let (mut made, mut taken, mut right) = (0, 0, 0);
        for (list, &particle) in found.lists.iter().zip(&self.particles) {
            let [px, py, _] = self.frame.particles[particle as usize].momentum;
            if px.hypot(py) > 1.0 {
                made +=
                    self.frame.tracklets.iter().filter(|tracklet| tracklet.particle_id == particle).count();
                taken += list.len();
                right += list
                    .iter()
                    .filter(|&&row| self.frame.tracklets[row as usize].particle_id == particle)
                    .count();
            }
        }
        assert!(made > 300);
        (right as f32 / made as f32, right as f32 / taken as f32)
    }
}
