//! Runs the stages on a frame.

use bytemuck::Pod;
use driftline_detector::{Detector, Readout};
use driftline_runtime::{Device, Download, HostBuffer};

use crate::derived::{Setup, Signal};
use crate::error::{Error, Result};
use crate::hits::index::MAX_DENSITY;
use crate::hits::{Ordered, windows};
use crate::input::Rows;
use crate::pass::Pass;
use crate::store::Store;
use crate::tally::Tallies;
use crate::tally::kinds::{DUPLICATE_DIGIT, TOO_DENSE};
use crate::{Cluster, Config, Digit, Input, Member, SOURCES, Tally, Track};

/// The cluster finder's share of the progress on digits.
const CLUSTER_SHARE: f32 = 0.35;
/// Digits to a cluster, at the least, for stating the memory that a frame needs before it is clustered.
const DIGITS_PER_CLUSTER: u64 = 4;
/// Device memory for each cluster or point that is given, while they are sorted and tracked.
const GIVEN_BYTES: u64 = 100;

/// How far to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// Stop after the cluster finder.
    Clusters,
    /// Do everything.
    Tracks,
}

/// The results of a frame, in the parts in which they left the device.
pub struct Output {
    /// Found in digits; ordered by event, sector, row, time and pad.
    pub clusters: Vec<HostBuffer<Cluster>>,
    /// Ordered by event.
    pub tracks: Vec<HostBuffer<Track>>,
    /// For each part of `tracks`, each track's clusters in flight order.
    pub members: Vec<HostBuffer<Member>>,
    /// What was dropped.
    pub tallies: Vec<Tally>,
}

/// The reconstruction for one detector on one device.
pub struct Chain {
    device: Device,
    readout: Readout,
    for_clusters: Setup,
    for_points: Setup,
    overlap: bool,
}

impl Chain {
    /// Derives the cuts and compiles the kernels. The detector must be valid.
    pub fn new(device: &Device, detector: &Detector, config: &Config) -> Result<Self> {
        config.validate()?;

        let stream = device.stream()?;
        let for_clusters = Setup::new(&stream, detector, config, Signal::Clusters)?;
        let for_points = Setup::new(&stream, detector, config, Signal::Points)?;
        stream.synchronize()?;
        device.specialise(&SOURCES, &[for_clusters.constants(), for_points.constants()])?;
        Ok(Self {
            device: device.clone(),
            readout: detector.tpc.readout,
            for_clusters,
            for_points,
            overlap: true,
        })
    }

    /// With `false`, copies and windows take turns, which shows what their overlap gains.
    pub fn set_overlap(&mut self, overlap: bool) {
        self.overlap = overlap;
    }

    /// Reconstructs a frame, telling `progress` the share that is done.
    pub fn run(&self, input: &Input, until: Until, progress: &dyn Fn(f32)) -> Result<Output> {
        let points = matches!(input.rows, Rows::Points(_));
        let setup = if points { &self.for_points } else { &self.for_clusters };
        let events = input.events.or((points || self.readout == Readout::Triggered).then_some(1));
        let pass = Pass::new(&self.device, setup, events, self.overlap)?;
        let mut needed = self.device.used_bytes() + foreseen_bytes(&pass, &input.rows);
        // With less than one chunk of digits, every line would be clustered on its own before the refusal came.
        if let Rows::Digits(digits) = &input.rows
            && digits.chunks.first().is_some_and(|chunk| 8 * chunk.low.len() as u64 > pass.budget)
        {
            return Err(Error::MemoryLimit { limit: self.device.memory_budget(), needed });
        }
        let output = self.run_stages(&pass, &input.rows, until, &mut needed, progress);
        let output = output.map_err(|error| explained(error, input, needed))?;
        progress(1.0);
        Ok(output)
    }

    /// Lowers `needed` once the windows are known.
    fn run_stages(
        &self,
        pass: &Pass,
        rows: &Rows,
        until: Until,
        needed: &mut u64,
        progress: &dyn Fn(f32),
    ) -> Result<Output> {
        let (stream, tracking) = (&pass.stream, until == Until::Tracks);
        let (mut tallies, mut known_plan) = (Tallies::default(), None);
        let (mut downloads, mut clusters, mut share) = (Vec::new(), Vec::new(), 0.0);
        pass.stage(if matches!(rows, Rows::Digits(_)) { "clusters" } else { "hits" });
        let store = match rows {
            Rows::Digits(digits) => {
                share = if tracking { CLUSTER_SHARE } else { 1.0 };
                let (sent, kept) =
                    pass.find_clusters(digits, tracking, &mut tallies, &|done| progress(done * share))?;
                let kept = kept.map(|ordered| Store::Device(ordered.into()));
                let planned = kept.map(|store| pass.plan(&store).map(|plan| (store, plan))).transpose()?;
                match planned.filter(|(_, plan)| plan.in_flight > 0) {
                    Some((store, plan)) => {
                        (downloads, known_plan) = (sent, Some(plan));
                        store
                    }
                    _ => {
                        clusters = arrived(sent)?;
                        Store::Host { parts: &clusters, times: digits.times.clone() }
                    }
                }
            }
            Rows::Clusters { clusters, times } => Store::Device(
                Ordered::from_clusters(stream, &stream.upload_shared(clusters)?, times.clone())?.into(),
            ),
            Rows::Points(points) => {
                let mut counters = Tallies::counters(stream)?;
                let ordered =
                    Ordered::from_points(stream, pass.setup, stream.upload_shared(points)?, &mut counters)?;
                tallies.add(stream, &counters)?;
                Store::Device(ordered.into())
            }
        };

        let (mut tracks, mut members) = (Vec::new(), Vec::new());
        if tracking {
            let mut plan = known_plan.map_or_else(|| pass.plan(&store), Ok)?;
            if matches!(rows, Rows::Digits(_)) {
                *needed = self.device.memory_budget() - pass.budget + plan.window_bytes;
            }
            let progress = |done| progress(share + done * (1.0 - share));
            let before = tallies.clone();
            (tracks, members) = match pass.find_tracks(&store, &plan, &mut tallies, &progress) {
                Err(error) if error.is_memory() && plan.in_flight > 1 => {
                    (plan.in_flight, tallies) = (1, before);
                    pass.find_tracks(&store, &plan, &mut tallies, &progress)
                }
                outcome => outcome,
            }?;
        }
        drop(store);
        stream.synchronize()?;
        clusters.extend(arrived(downloads)?);
        Ok(Output { clusters, tracks: arrived(tracks)?, members: arrived(members)?, tallies: tallies.list() })
    }
}

/// Device memory that is enough for a frame, as far as its size alone tells.
fn foreseen_bytes(pass: &Pass, rows: &Rows) -> u64 {
    let (hits, besides) = match rows {
        Rows::Digits(digits) => {
            let count: u64 = digits.chunks.iter().map(|chunk| chunk.low.len() as u64).sum();
            let seen = u64::from(pass.setup.window_bins + 2 * pass.setup.overlap_bins);
            let bins = if pass.events.is_some() { seen } else { seen.max(digits.times.len() as u64) };
            (
                count * seen / bins / DIGITS_PER_CLUSTER,
                digits.chunks.first().map_or(0, |chunk| 16 * chunk.low.len() as u64),
            )
        }
        Rows::Clusters { clusters, .. } => (clusters.len() as u64, GIVEN_BYTES * clusters.len() as u64),
        Rows::Points(points) => (points.len() as u64, GIVEN_BYTES * points.len() as u64),
    };
    windows::bytes_for(hits, 1, pass.setup.lines_per_event()) + besides
}

fn arrived<T: Pod + Send + Sync>(downloads: Vec<Download<T>>) -> Result<Vec<HostBuffer<T>>> {
    downloads.into_iter().map(|download| Ok(download.wait()?)).collect()
}

/// Turns what the device reported into what the user can mend.
fn explained(error: Error, input: &Input, needed: u64) -> Error {
    if let Error::Runtime(driftline_runtime::Error::MemoryLimit { needed: reached, limit }) = error {
        return Error::MemoryLimit { limit, needed: needed.max(reached + reached / 2) };
    }
    let Error::Runtime(driftline_runtime::Error::Kernel { faults, .. }) = &error else { return error };
    match (faults.first().map(|fault| (fault.code, fault.values)), &input.rows) {
        (Some((DUPLICATE_DIGIT, [line, pad, time])), Rows::Digits(digits)) => {
            let rows = digits.rows_at(Digit { line, time, pad: pad as u16, charge: 0 });
            rows.map_or(error, |(first, second)| Error::DuplicateDigit { first, second })
        }
        (Some((TOO_DENSE, [row, ..])), _) => Error::TooDense { row, limit: MAX_DENSITY },
        _ => error,
    }
}
