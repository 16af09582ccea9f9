//! What the tests share: detectors, frames with truth, and a run with its results in plain lists.

use std::collections::HashMap;
use std::sync::Arc;

use driftline_calibration::{Calibration, Maps};
use driftline_detector::{Detector, presets};
use driftline_runtime::{Device, testing};
use driftline_sim::{Launch, Options, Simulated};
use driftline_tpc::{
    Chain, ChargeScale, Cluster, ClusterNetwork, Config, Digit, Error, Handover, Input, Lines, Member, Point,
    Tally, Track, Until,
};
use driftline_track::{Measurement, Trajectory};

pub fn parse(text: &str) -> Detector {
    let mut table: toml::Table = text.parse().unwrap();
    table.retain(|key, _| !["version", "merging"].contains(&key));
    let detector: Detector = table.try_into().unwrap();
    detector.validate().unwrap();
    detector
}

pub fn preset(name: &str) -> Detector {
    parse(presets::text(name).unwrap())
}

pub fn test_beam() -> Detector {
    parse(include_str!("../../../detector/examples/test-beam.toml"))
}

pub fn simulate(detector: &Detector, options: &Options) -> Simulated {
    driftline_sim::simulate(detector, options, &|_| {}).unwrap()
}

pub fn launch(detector: &Detector, launches: &[Launch]) -> Simulated {
    driftline_sim::simulate_particles(detector, launches, &Options::default(), &|_| {}).unwrap()
}

#[derive(Clone)]
pub enum Rows {
    Digits(Vec<Digit>),
    Clusters(Vec<Cluster>),
    Points(Vec<Point>),
}

#[derive(Clone)]
pub struct Job {
    pub detector: Detector,
    pub config: Config,
    pub calibration: Arc<Calibration>,
    pub network: Option<ClusterNetwork>,
    pub rows: Rows,
    pub events: Option<u32>,
    /// Tracks to fit, and whether their legs are given.
    pub lists: Option<(Vec<Vec<Member>>, bool)>,
    pub hand_over: bool,
}

#[derive(Debug, PartialEq)]
pub struct Found {
    pub clusters: Vec<Cluster>,
    pub tracks: Vec<Track>,
    pub members: Vec<Member>,
    pub tallies: Vec<Tally>,
    /// Each track that is handed over, with its hits and their rows.
    pub handed: Vec<Handed>,
}

pub type Handed = (Trajectory, Vec<(u32, Measurement)>);

impl Job {
    pub fn new(detector: &Detector, rows: Rows) -> Self {
        Self {
            detector: detector.clone(),
            config: Config::default(),
            calibration: Arc::default(),
            network: None,
            rows,
            events: None,
            lists: None,
            hand_over: false,
        }
    }

    pub fn digits(detector: &Detector, frame: &Simulated) -> Self {
        let (lines, scale) = (Lines::new(&detector.tpc), ChargeScale::new(&detector.tpc.electronics));
        let digits = frame.digits.iter().map(|digit| Digit {
            line: lines.line(digit.event, digit.sector.into(), digit.row.into()),
            time: digit.time,
            pad: digit.pad,
            charge: scale.quantise(digit.adc.into()),
        });
        Self { events: frame.events, ..Self::new(detector, Rows::Digits(digits.collect())) }
    }

    pub fn points(detector: &Detector, frame: &Simulated) -> Self {
        let points =
            frame.points.iter().map(|p| Point { x: p.x, y: p.y, z: p.z, charge: 0.0, event: p.event });
        Self { events: frame.events, ..Self::new(detector, Rows::Points(points.collect())) }
    }

    pub fn on(&self, device: &Device) -> Result<Found, Error> {
        let mut input = match &self.rows {
            Rows::Digits(rows) => Input::digits(device, std::slice::from_ref(rows), self.events),
            Rows::Clusters(rows) => Input::clusters(device, std::slice::from_ref(rows), self.events),
            Rows::Points(rows) => Input::points(device, std::slice::from_ref(rows), self.events),
        }?;
        if let Some((lists, has_legs)) = &self.lists {
            let mut starts = vec![0];
            lists.iter().for_each(|list| starts.push(starts[starts.len() - 1] + list.len() as u32));
            input = input.with_lists(starts, lists.concat(), *has_legs);
        }
        let until = if self.hand_over { Until::Handover } else { Until::Tracks };
        let maps = Arc::new(Maps::new(device, &self.detector, &self.calibration)?);
        let chain = Chain::calibrated(device, &self.detector, &self.config, &maps)?;
        if let Some(model) = &self.network {
            chain.use_network(model, self.config.clusters.network_threshold)?;
        }
        let output = chain.run(&input, until, &|_| {})?;
        Ok(Found {
            handed: output.handover.map_or(Ok(Vec::new()), |handover| read_back(device, &handover))?,
            clusters: output.clusters.iter().flat_map(|part| part.to_vec()).collect(),
            tracks: output.tracks.iter().flat_map(|part| part.to_vec()).collect(),
            members: output.members.iter().flat_map(|part| part.to_vec()).collect(),
            tallies: output.tallies,
        })
    }

    /// The results, which every device must give bit for bit.
    pub fn run(&self) -> Found {
        let mut results = testing::devices().iter().map(|device| (device.name(), self.on(device).unwrap()));
        let (_, first) = results.next().unwrap();
        for (name, other) in results {
            assert!(first.bits() == other.bits(), "{name} differs");
            assert!(first.handed == other.handed, "{name} hands over something else");
            assert_eq!(first.tallies, other.tallies, "{name}");
        }
        first
    }
}

fn read_back(device: &Device, handover: &Handover) -> Result<Vec<Handed>, Error> {
    let (stream, mut lists) = (device.stream()?, Vec::new());
    for batch in handover.batches(&stream) {
        let batch = batch?;
        let hits: Vec<_> =
            stream.read(&batch.rows)?.into_iter().zip(stream.read(&batch.measurements)?).collect();
        lists.extend(
            stream
                .read(&batch.starts)?
                .windows(2)
                .map(|span| hits[span[0] as usize..span[1] as usize].to_vec()),
        );
    }
    Ok(stream.read(&handover.tracks)?.into_iter().zip(lists).collect())
}

impl Found {
    pub fn bits(&self) -> [&[u8]; 3] {
        [
            bytemuck::cast_slice(&self.clusters),
            bytemuck::cast_slice(&self.tracks),
            bytemuck::cast_slice(&self.members),
        ]
    }

    pub fn tally(&self, name: &str) -> u64 {
        self.tallies.iter().find(|tally| tally.name == name).unwrap().count
    }

    pub fn each(&self) -> impl Iterator<Item = (&Track, &[Member])> {
        let mut rest = &self.members[..];
        self.tracks.iter().map(move |track| (track, rest.split_off(..track.clusters as usize).unwrap()))
    }

    /// The particle of each cluster: that of the digit at its centre. For points, their own.
    fn labels(&self, detector: &Detector, frame: &Simulated) -> Vec<i32> {
        if self.clusters.is_empty() {
            return frame.points.iter().map(|point| point.particle_id).collect();
        }
        let lines = Lines::new(&detector.tpc);
        let cell =
            |d: &driftline_sim::Digit| (lines.line(d.event, d.sector.into(), d.row.into()), d.pad, d.time);
        let owners: HashMap<_, _> =
            frame.digits.iter().map(|digit| (cell(digit), digit.particle_id)).collect();
        let owner =
            |c: &Cluster| owners.get(&(c.line, c.pad().round() as u16, c.time().round() as u32)).copied();
        self.clusters.iter().map(|cluster| owner(cluster).unwrap_or(-1)).collect()
    }

    /// Each track with the particle that has four fifths of its clusters, if one does.
    pub fn matched(&self, detector: &Detector, frame: &Simulated) -> Vec<(Track, Option<i32>)> {
        let labels = self.labels(detector, frame);
        let leader = |members: &[Member]| {
            let mut votes: Vec<_> = members.iter().map(|member| labels[member.cluster as usize]).collect();
            votes.sort_unstable();
            let median = votes[votes.len() / 2];
            (median >= 0 && 5 * votes.iter().filter(|&&vote| vote == median).count() >= 4 * votes.len())
                .then_some(median)
        };
        self.each().map(|(track, members)| (*track, leader(members))).collect()
    }
}

/// A seeded permutation of `0..len`.
pub fn permutation(len: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..len).collect();
    order.sort_by_key(|&index| (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    order
}
