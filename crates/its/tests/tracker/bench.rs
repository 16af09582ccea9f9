//! Simulates, tracks and compares with the truth.

use std::collections::{BTreeMap, BTreeSet};

use driftline_detector::{Detector, presets};
use driftline_its::{Config, Error, Found, Input, RawHit, Tracker};
use driftline_runtime::{Backend, Device, DeviceOptions, Stream};
use driftline_sim::{Launch, Options, Simulated, simulate, simulate_particles};
use driftline_track::{Hypothesis, NONE, Trajectory};

pub const PION_MASS: f32 = 0.139_57;

pub struct Bench {
    pub detector: Detector,
    pub config: Config,
    pub device: Device,
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub tracks: Vec<Trajectory>,
    pub lists: Vec<Vec<u32>>,
    pub tallies: BTreeMap<&'static str, u64>,
}

#[derive(Debug)]
pub struct Score {
    pub findable: usize,
    pub efficiency: f32,
    pub fakes: f32,
    pub clones: f32,
}

pub fn raw_hits(frame: &Simulated) -> Vec<RawHit> {
    let raw = |hit: &driftline_sim::SiliconHit| {
        let [x, y, z] = hit.position;
        RawHit { x, y, z, event: hit.event, frame: hit.frame, layer: NONE, ..RawHit::default() }
    };
    frame.silicon_hits.iter().map(raw).collect()
}

/// Evenly spread numbers from -1 to 1, a different sequence for each `kind`.
pub fn spread(number: usize, kind: usize) -> f32 {
    (2.0 * ((number + 1) as f64 * [2.0_f64, 3.0, 5.0, 7.0][kind].sqrt()).fract() - 1.0) as f32
}

pub fn launch(number: usize, pt: f32, phi: f32, tan_lambda: f32) -> Launch {
    let charge = if number.is_multiple_of(2) { 1 } else { -1 };
    Launch { momentum: [pt * phi.cos(), pt * phi.sin(), pt * tan_lambda], charge, ..Launch::default() }
}

/// Pions all round the beam, of `pt` GeV and up to twice that.
pub fn pions(count: usize, pt: f32, steepest: f32) -> Vec<Launch> {
    let pion = |n| {
        launch(
            n,
            pt * (1.5 + 0.5 * spread(n, 0)),
            std::f32::consts::PI * spread(n, 1),
            steepest * spread(n, 2),
        )
    };
    (0..count).map(pion).collect()
}

impl Bench {
    pub fn new(text: &str) -> Self {
        let mut table: toml::Table = presets::text(text).unwrap_or(text).parse().unwrap();
        let config =
            table.remove("silicon_tracking").map_or_else(Config::default, |value| value.try_into().unwrap());
        table.retain(|key, _| ["field", "beam", "silicon", "material"].contains(&key));
        let detector: Detector = table.try_into().unwrap();
        detector.validate().unwrap();
        Self { detector, config, device: Device::open(Backend::Cpu, 0, &DeviceOptions::default()).unwrap() }
    }

    pub fn collide(&self, options: Options) -> Simulated {
        simulate(&self.detector, &options, &|_| {}).unwrap()
    }

    pub fn shoot(&self, launches: &[Launch]) -> Simulated {
        simulate_particles(
            &self.detector,
            launches,
            &Options { silicon_noise: 0.0, ..Options::default() },
            &|_| {},
        )
        .unwrap()
    }

    pub fn particle(&self) -> Hypothesis {
        Hypothesis::new(self.detector.field.bz, PION_MASS, 2.0)
    }

    pub fn input(&self, hits: &[RawHit]) -> Input {
        let events = hits.iter().map(|hit| hit.event + 1).max().unwrap_or(0);
        Input::new(&self.device, &[hits.to_vec()], events, self.detector.silicon.frame_length > 0.0).unwrap()
    }

    pub fn start(&self, input: &Input) -> Result<(Tracker, Stream, Found), Error> {
        let tracker = Tracker::new(&self.device, &self.detector, &self.config, self.particle())?;
        let stream = self.device.stream()?;
        let found = tracker.find(&stream, input.upload(&stream)?)?;
        Ok((tracker, stream, found))
    }

    pub fn run(&self, input: &Input) -> Outcome {
        let (_, stream, found) = self.start(input).unwrap();
        Outcome {
            tracks: stream.read(&found.tracks).unwrap(),
            lists: split(&stream.read(&found.starts).unwrap(), &stream.read(&found.rows).unwrap()),
            tallies: found.tallies.iter().map(|tally| (tally.name, tally.count)).collect(),
        }
    }

    pub fn track(&self, hits: &[RawHit]) -> Outcome {
        self.run(&self.input(hits))
    }

    pub fn fit(&self, hits: &[RawHit], lists: &[Vec<u32>]) -> Outcome {
        let ends = lists.iter().scan(0, |end, list| {
            *end += list.len() as u32;
            Some(*end)
        });
        self.run(&self.input(hits).with_lists([0].into_iter().chain(ends).collect(), lists.concat()))
    }

    /// Of the particles with at least `layers` layers and `pt` GeV. A track with one wrong hit is a fake.
    pub fn score(&self, frame: &Simulated, layers: usize, pt: f32) -> Score {
        let outcome = self.track(&raw_hits(frame));
        let owner = |row: &u32| frame.silicon_hits[*row as usize].particle_id;
        let pure = outcome.lists.iter().filter(|list| list.iter().all(|row| owner(row) == owner(&list[0])));
        let owners: Vec<_> = pure.map(|list| owner(&list[0])).collect();
        let is_findable = |(id, rows): &(i32, Vec<u32>)| {
            let particle = frame.particles[*id as usize];
            let hit: BTreeSet<_> = rows.iter().map(|&row| frame.silicon_hits[row as usize].layer).collect();
            hit.len() >= layers && particle.momentum[0].hypot(particle.momentum[1]) >= pt
        };
        let findable: Vec<_> = true_lists(frame).into_iter().filter(is_findable).collect();
        let share = |least| {
            let has = |(id, _): &&(i32, _)| owners.iter().filter(|&owner| owner == id).count() >= least;
            findable.iter().filter(has).count() as f32 / findable.len() as f32
        };
        let fakes = 1.0 - owners.len() as f32 / outcome.lists.len() as f32;
        Score { findable: findable.len(), efficiency: share(1), fakes, clones: share(2) }
    }
}

pub fn split(starts: &[u32], rows: &[u32]) -> Vec<Vec<u32>> {
    starts.windows(2).map(|ends| rows[ends[0] as usize..ends[1] as usize].to_vec()).collect()
}

/// Each particle's rows.
pub fn true_lists(frame: &Simulated) -> BTreeMap<i32, Vec<u32>> {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    for (row, hit) in (0..).zip(&frame.silicon_hits).filter(|(_, hit)| hit.particle_id >= 0) {
        lists.entry(hit.particle_id).or_default().push(row);
    }
    lists
}
