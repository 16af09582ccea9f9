//! Runs the stages on a frame.

use bytemuck::Pod;
use driftline_detector::{Detector, Readout};
use driftline_runtime::{Buffer, Device, Download, HostBuffer, Stream};

use crate::derived::{Setup, Signal};
use crate::error::{Error, Result};
use crate::hits::Ordered;
use crate::hits::index::MAX_DENSITY;
use crate::input::Rows;
use crate::launch::joined;
use crate::tally::Tallies;
use crate::tally::kinds::{DUPLICATE_DIGIT, TOO_DENSE};
use crate::{
    Cluster, Config, Digit, Input, Member, SOURCES, Tally, Track, clusters, finder, fit, merge, tracks,
};

/// The cluster finder's share of the progress on digits.
const CLUSTER_SHARE: f32 = 0.35;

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
}

/// One frame on its way through. Uploads, kernels and downloads each have a stream, so they overlap.
struct Pass<'a> {
    setup: &'a Setup,
    stream: Stream,
    uploads: Stream,
    downloads: Stream,
    tallies: Tallies,
    clusters: Vec<Download<Cluster>>,
    tracks: Vec<Download<Track>>,
    members: Vec<Download<Member>>,
}

impl Chain {
    /// Derives the cuts and compiles the kernels. The detector must be valid.
    pub fn new(device: &Device, detector: &Detector, config: &Config) -> Result<Self> {
        config.validate()?;
        device.prepare(&SOURCES)?;
        let stream = device.stream()?;
        let for_clusters = Setup::new(&stream, detector, config, Signal::Clusters)?;
        let for_points = Setup::new(&stream, detector, config, Signal::Points)?;
        stream.synchronize()?;
        Ok(Self { device: device.clone(), readout: detector.tpc.readout, for_clusters, for_points })
    }

    /// Reconstructs a frame, telling `progress` the share that is done.
    pub fn run(&self, input: &Input, until: Until, progress: &dyn Fn(f32)) -> Result<Output> {
        let points = matches!(input.rows, Rows::Points(_));
        let events = input.events.or((points || self.readout == Readout::Triggered).then_some(1));
        let mut pass = Pass {
            setup: if points { &self.for_points } else { &self.for_clusters },
            stream: self.device.stream()?,
            uploads: self.device.stream()?,
            downloads: self.device.stream()?,
            tallies: Tallies::default(),
            clusters: Vec::new(),
            tracks: Vec::new(),
            members: Vec::new(),
        };
        let share = match (&input.rows, until) {
            (_, Until::Clusters) => 1.0,
            (Rows::Digits(_), _) => CLUSTER_SHARE,
            _ => 0.0,
        };
        let explain = |error| explained(error, input);
        let ordered =
            pass.order(&input.rows, events.is_some(), &|done| progress(done * share)).map_err(explain)?;
        if until == Until::Tracks {
            pass.track(&ordered, events, &|done| progress(share + done * (1.0 - share))).map_err(explain)?;
        }
        pass.stream.synchronize()?;
        progress(1.0);
        Ok(Output {
            clusters: arrived(pass.clusters)?,
            tracks: arrived(pass.tracks)?,
            members: arrived(pass.members)?,
            tallies: pass.tallies.list(),
        })
    }
}

impl Pass<'_> {
    fn order(&mut self, rows: &Rows, triggered: bool, progress: &dyn Fn(f32)) -> Result<Ordered> {
        let Self { setup, stream, uploads, downloads, tallies, .. } = self;
        let stage = if matches!(rows, Rows::Digits(_)) { "clusters" } else { "hits" };
        [&stream, &uploads, &downloads].iter().for_each(|stream| stream.stage(stage));
        match rows {
            Rows::Digits(digits) => {
                let mut parts = Vec::new();
                clusters::find(stream, uploads, setup, digits, triggered, tallies, |part, done| {
                    self.clusters.push(sent_back(stream, downloads, &part)?);
                    parts.push(part);
                    progress(done);
                    Ok(())
                })?;
                Ordered::found(stream, joined(stream, "clusters", &parts)?, digits.times.clone())
            }
            Rows::Clusters { clusters, times } => {
                Ordered::from_clusters(stream, &stream.upload_shared(clusters)?, times.clone())
            }
            Rows::Points(points) => {
                let mut counters = Tallies::counters(stream)?;
                let ordered =
                    Ordered::from_points(stream, setup, stream.upload_shared(points)?, &mut counters)?;
                tallies.add(stream, &counters)?;
                Ok(ordered)
            }
        }
    }

    fn track(&mut self, ordered: &Ordered, events: Option<u32>, progress: &dyn Fn(f32)) -> Result<()> {
        let Self { setup, stream, downloads, .. } = self;
        downloads.stage("tracks");
        let windows = ordered.windows(stream, setup, events)?;
        let overlapping = events.is_none() && windows.len() > 1;
        let mut reported = stream.zeros(if overlapping { ordered.clusters.len().div_ceil(32) } else { 0 })?;
        for (done, window) in (1..).zip(&windows) {
            stream.stage("hits");
            let Some(mut hits) = ordered.hits(stream, setup, window)? else { continue };
            let mut counters = Tallies::counters(stream)?;
            let mut pieces = finder::find(stream, setup, &mut hits, &mut counters)?;
            let mut fits = stream.buffer(pieces.runs.len())?;
            fit::fit(stream, setup, &hits, &mut pieces, &mut fits)?;
            let mut chains = merge::merge(stream, setup, events.is_some(), &hits, &pieces, &fits)?;
            fit::fit(stream, setup, &hits, &mut chains.runs, &mut chains.fits)?;
            let (tracks, members) =
                tracks::report(stream, setup, window, &hits, &chains, &mut reported, &mut counters)?;
            self.tracks.push(sent_back(stream, downloads, &tracks)?);
            self.members.push(sent_back(stream, downloads, &members)?);
            self.tallies.add(stream, &counters)?;
            progress(done as f32 / windows.len() as f32);
        }
        Ok(())
    }
}

fn sent_back<T: Pod + Send + Sync>(
    stream: &Stream,
    downloads: &Stream,
    buffer: &Buffer<T>,
) -> Result<Download<T>> {
    downloads.wait(&stream.record()?)?;
    Ok(downloads.download(buffer)?)
}

fn arrived<T: Pod + Send + Sync>(downloads: Vec<Download<T>>) -> Result<Vec<HostBuffer<T>>> {
    downloads.into_iter().map(|download| Ok(download.wait()?)).collect()
}

/// Turns what a kernel reported into what is wrong with the input.
fn explained(error: Error, input: &Input) -> Error {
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
