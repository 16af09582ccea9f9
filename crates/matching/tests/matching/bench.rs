//! Toy particles as each detector would hand them over, and a run with its results in plain lists.

use driftline_detector::Detector;
use driftline_matching::{
    Added, HitResidual, Hits, Match, Matcher, MatchingConfig, Others, RefitConfig, Refitter, Source,
};
use driftline_runtime::{Buffer, Device, Stream, Tally, testing};
use driftline_track::{Hypothesis, Measurement, State, Timing, Trajectory, to_microseconds};

use crate::toy::{Crossing, Particle, pion};

pub type Lists = Vec<Vec<Measurement>>;

#[derive(Clone)]
pub struct Job {
    pub detector: Detector,
    pub particle: Hypothesis,
    pub matching: MatchingConfig,
    pub refit: RefitConfig,
    pub tpc: Vec<Trajectory>,
    pub silicon: Vec<Trajectory>,
    pub tpc_hits: Lists,
    pub silicon_hits: Lists,
    /// Beside the TPC tracks, or empty.
    pub extension_hits: Lists,
    pub trd_hits: Lists,
    pub true_timings: Vec<Timing>,
    /// TPC tracks in a batch.
    pub batch: usize,
}

#[derive(Debug, PartialEq)]
pub struct Found {
    pub matches: Vec<Match>,
    pub timed: Vec<Trajectory>,
    pub sources: Vec<Source>,
    pub tracks: Vec<Trajectory>,
    pub residuals: Vec<HitResidual>,
    pub tallies: Vec<Tally>,
}

struct Uploaded(Buffer<u32>, Buffer<u32>, Buffer<Measurement>);

impl Uploaded {
    /// A hit's row is its place in its list.
    fn new(stream: &Stream, lists: &[Vec<Measurement>]) -> Self {
        let mut starts = vec![0];
        lists.iter().for_each(|list| starts.push(starts[starts.len() - 1] + list.len() as u32));
        let rows: Vec<_> = lists.iter().flat_map(|list| 0..list.len() as u32).collect();
        Self(
            stream.upload(&starts).unwrap(),
            stream.upload(&rows).unwrap(),
            stream.upload(&lists.concat()).unwrap(),
        )
    }

    fn hits(&self) -> Option<Hits<'_>> {
        (self.0.len() > 1).then_some(Hits { starts: &self.0, rows: &self.1, measurements: &self.2 })
    }
}

pub fn hits_of(crossings: &[Crossing]) -> Vec<Measurement> {
    crossings.iter().map(|crossing| crossing.hit).collect()
}

impl Job {
    /// Track `n` of both detectors is particle `n`, fitted to that detector's hits alone.
    pub fn new(detector: &Detector, particles: &[Particle]) -> Self {
        let seed = |particle: &Particle, crossings: &[Crossing], timing| {
            let outer = State { helix: crossings[crossings.len() - 1].truth, ..State::default() };
            Trajectory { outer, timing, event: particle.event, ndf: 1, ..Trajectory::default() }
        };
        let (mut tpc, mut tpc_hits) = (Vec::new(), Vec::new());
        for particle in particles {
            let timing = particle.tpc_timing();
            let rise = timing.drift * to_microseconds(timing.estimate - particle.time.unwrap_or(0));
            tpc.push(seed(particle, &particle.tpc, timing));
            tpc.last_mut().unwrap().outer.helix.z += rise;
            tpc_hits.push(particle.tpc.iter().map(|c| Measurement { z: c.hit.z + rise, ..c.hit }).collect());
        }
        let known = |p: &Particle| Timing { estimate: p.time.unwrap_or(0), sigma: 1e-3, ..Timing::default() };
        let mut job = Self {
            detector: detector.clone(),
            particle: pion(detector),
            matching: MatchingConfig::default(),
            refit: RefitConfig { direction: driftline_matching::Direction::Outward, trd: false },
            tpc,
            silicon: particles.iter().map(|p| seed(p, &p.silicon, p.frame(detector))).collect(),
            tpc_hits,
            silicon_hits: particles.iter().map(|p| hits_of(&p.silicon)).collect(),
            extension_hits: Vec::new(),
            trd_hits: Vec::new(),
            true_timings: particles.iter().map(known).collect(),
            batch: usize::MAX,
        };
        // The seeds have no errors, so none is paired.
        let mut alone = job.on(&testing::devices()[0]).tracks;
        job.silicon = alone.split_off(particles.len());
        job.tpc = alone;
        job.trd_hits = particles.iter().map(|p| hits_of(&p.trd)).collect();
        job
    }

    pub fn on(&self, device: &Device) -> Found {
        let stream = &device.stream().unwrap();
        let matcher = Matcher::new(device, &self.detector, &self.matching, self.particle).unwrap();
        let refitter = Refitter::new(device, &self.detector, &self.refit, self.particle).unwrap();
        let (tpc, silicon) = (&stream.upload(&self.tpc).unwrap(), &stream.upload(&self.silicon).unwrap());
        let timings = &stream.upload(&self.true_timings).unwrap();
        let lists = [&self.silicon_hits, &self.extension_hits, &self.trd_hits]
            .map(|lists| Uploaded::new(stream, lists));
        let [extensions, trd] =
            [&lists[1], &lists[2]].map(|lists| lists.hits().map(|hits| Added { hits, timings }));

        let pairs = matcher.pair(stream, tpc, silicon).unwrap();
        let combined = matcher.combine(stream, tpc, silicon, &pairs, extensions).unwrap();
        let others = Others { silicon, silicon_hits: lists[0].hits(), extensions, trd };
        let mut refit = refitter.begin(stream, &combined, others, true).unwrap();
        for batch in self.tpc_hits.chunks(self.batch) {
            refit.add_tpc(Uploaded::new(stream, batch).hits().unwrap()).unwrap();
        }
        let refitted = refit.finish().unwrap();
        Found {
            matches: stream.read(&pairs.matches).unwrap(),
            timed: stream.read(&pairs.timed).unwrap(),
            sources: stream.read(&combined.sources).unwrap(),
            tracks: stream.read(&refitted.tracks).unwrap(),
            residuals: refitted.residuals.iter().flat_map(|part| part.to_vec()).collect(),
            tallies: [pairs.tallies, refitted.tallies].concat(),
        }
    }

    /// The results, which every device must give bit for bit.
    pub fn run(&self) -> Found {
        let mut results = testing::devices().iter().map(|device| (device.name(), self.on(device)));
        let (_, first) = results.next().unwrap();
        for (name, other) in results {
            assert!(first == other && first.bits() == other.bits(), "{name} differs");
        }
        first
    }
}

impl Found {
    fn bits(&self) -> [&[u8]; 2] {
        [bytemuck::cast_slice(&self.tracks), bytemuck::cast_slice(&self.residuals)]
    }

    pub fn tally(&self, name: &str) -> u64 {
        self.tallies.iter().find(|tally| tally.name == name).unwrap().count
    }

    /// The pairs whose tracks have the same number, and those whose tracks have not.
    pub fn right_and_wrong(&self) -> (usize, usize) {
        let pairs = self.sources.iter().filter(|s| s.tpc.max(s.silicon) != driftline_track::NONE);
        let (right, wrong): (Vec<&Source>, _) = pairs.partition(|source| source.tpc == source.silicon);
        (right.len(), wrong.len())
    }
}

/// Asserts a mean near 0 and an rms near 1.
pub fn assert_unit_pulls(name: &str, pulls: impl IntoIterator<Item = f32>) {
    let pulls: Vec<_> = pulls.into_iter().collect();
    assert!(pulls.len() >= 500, "{name}: only {}", pulls.len());
    let mean = pulls.iter().sum::<f32>() / pulls.len() as f32;
    let rms = (pulls.iter().map(|pull| pull * pull).sum::<f32>() / pulls.len() as f32).sqrt();
    assert!(mean.abs() < 0.12 && (0.9..1.1).contains(&rms), "{name}: mean {mean}, rms {rms}");
}
