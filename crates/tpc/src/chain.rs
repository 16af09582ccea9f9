//! Runs the stages on a frame.

use std::sync::Arc;
use std::thread;

use driftline_calibration::{Calibration, Maps};
use driftline_detector::{Detector, Readout};
use driftline_runtime::{Buffer, Device, HostBuffer};

use crate::clusters::network::{Judge, samples};
use crate::error::{Error, Result};
use crate::harvest::Harvest;
use crate::head_start::HeadStart;
use crate::hits::index::MAX_DENSITY;
use crate::input::Rows;
use crate::parts::arrived;
use crate::pass::Pass;
use crate::setup::{Setup, Signal};
use crate::store::{OrderedClusters, Store};
use crate::tally::Tallies;
use crate::tally::kinds::{DUPLICATE_DIGIT, REPEATED_DIGITS, TOO_DENSE};
use crate::{
    Cluster, ClusterNetwork, Config, DigitShare, Handover, Input, Member, PeakWindow, SOURCES, Samples,
    Summit, Tally, Track, Until, lists, plan,
};

/// The cluster finder's share of the progress on digits.
const CLUSTER_SHARE: f32 = 0.35;

const EVEN_ODDS: f32 = 0.5;

/// The results of a frame, in the parts in which they left the device.
#[derive(Default)]
pub struct Output {
    /// Found in digits; ordered by event, sector, row, time and pad.
    pub clusters: Vec<HostBuffer<Cluster>>,
    /// The same on the device, after [`Until::Tracks`], if there was room for them.
    pub resident: Option<Buffer<Cluster>>,
    /// After [`Input::name_digits`], the digits behind each cluster, by time and pad.
    pub shares: Vec<HostBuffer<DigitShare>>,
    /// The input's rows instead, if they were clusters.
    pub given: Option<Arc<HostBuffer<Cluster>>>,
    /// Ordered by event.
    pub tracks: Vec<Arc<HostBuffer<Track>>>,
    /// For each part of `tracks`, each track's clusters in flight order.
    pub members: Vec<Arc<HostBuffer<Member>>>,
    /// Only for [`Until::Handover`].
    pub handover: Option<Handover>,
    /// What was dropped.
    pub tallies: Vec<Tally>,
}

/// The reconstruction for one detector on one device.
pub struct Chain {
    device: Device,
    readout: Readout,
    /// For clusters and for points.
    searching: [Setup; 2],
    /// The same, for given lists.
    fitting: [Setup; 2],
    overlap: bool,
}

impl Chain {
    /// Derives the cuts and compiles the kernels. The detector must be valid.
    pub fn new(device: &Device, detector: &Detector, config: &Config) -> Result<Self> {
        Self::calibrated(
            device,
            detector,
            config,
            &Arc::new(Maps::new(device, detector, &Calibration::default())?),
        )
    }

    /// The same, with a calibration that is on this device.
    pub fn calibrated(
        device: &Device,
        detector: &Detector,
        config: &Config,
        maps: &Arc<Maps>,
    ) -> Result<Self> {
        config.validate()?;

        let stream = device.stream()?;
        let setup = |signal| Setup::new(&stream, detector, config, signal, maps.clone());
        let both = || Ok::<_, Error>([setup(Signal::Clusters)?, setup(Signal::Points)?]);
        let (searching, fitting) = (both()?, both()?.map(Setup::keeping_all_hits));
        stream.synchronize()?;
        device.specialise(&SOURCES, &searching.each_ref().map(Setup::constants))?;
        Ok(Self { device: device.clone(), readout: detector.tpc.readout, searching, fitting, overlap: true })
    }

    /// With `false`, copies and windows take turns, which shows what their overlap gains.
    pub fn set_overlap(&mut self, overlap: bool) {
        self.overlap = overlap;
    }

    /// From now on `model` judges each peak, and keeps those above the probability `threshold`. A chain takes one
    /// network in its life.
    pub fn use_network(&self, model: &ClusterNetwork, threshold: Option<f32>) -> Result<()> {
        let stream = self.device.stream()?;
        let judge = Judge::new(&stream, model, threshold.unwrap_or(EVEN_ODDS))?;
        stream.synchronize()?;
        self.searching[0].judge.get_or_init(|| judge);
        Ok(())
    }

    /// Every peak of the digits that a network would judge, with its moments, by line, time and pad, and the number of
    /// digits that repeat another.
    pub fn peaks(&self, input: &Input) -> Result<(Vec<(Summit, Cluster)>, u64)> {
        let peaks = |input: &Input| match &input.rows {
            Rows::Digits(digits) => samples::peaks(&self.pass(input)?, digits),
            _ => Ok(Vec::new()),
        };
        self.without_repeats(input, peaks)
    }

    /// The windows of some of those peaks, in that order. No digit may repeat another.
    pub fn samples(&self, input: &Input, window: PeakWindow, peaks: &[Summit]) -> Result<Samples> {
        let Rows::Digits(digits) = &input.rows else { return Ok(Samples::default()) };
        samples::samples(&self.pass(input)?, digits, window, peaks)
    }

    /// Does `work` on the input or, if that meets a digit twice, on the sums of such digits. Also counts them.
    fn without_repeats<T>(&self, input: &Input, work: impl Fn(&Input) -> Result<T>) -> Result<(T, u64)> {
        match (work(input), &input.rows) {
            (Err(error), Rows::Digits(digits))
                if fault_in(&error, DUPLICATE_DIGIT).is_some() && digits.is_table() =>
            {
                let (digits, repeats) =
                    digits.without_repeats(&self.device, self.searching[0].most_charge)?;
                Ok((work(&Input { rows: Rows::Digits(digits), events: input.events, lists: None })?, repeats))
            }
            (outcome, _) => Ok((outcome?, 0)),
        }
    }

    fn pass(&self, input: &Input) -> Result<Pass<'_>> {
        let points = matches!(input.rows, Rows::Points(_));
        let setups = if input.lists.is_some() { &self.fitting } else { &self.searching };
        let events = input.events.or((points || self.readout == Readout::Triggered).then_some(1));
        Pass::new(&self.device, &setups[usize::from(points)], events, self.overlap)
    }

    /// Reconstructs a frame, telling `progress` the share that is done.
    pub fn run(&self, input: &Input, until: Until, progress: &dyn Fn(f32)) -> Result<Output> {
        let (mut output, repeats) = self.without_repeats(input, |input| {
            let pass = self.pass(input)?;
            let needed = self.device.used_bytes() + plan::foreseen_bytes(&pass, &input.rows);
            if plan::first_chunk_bytes(&input.rows) > pass.budget {
                return Err(Error::MemoryLimit { limit: self.device.memory_budget(), needed });
            }
            run_stages(&pass, input, until, progress)
                .map_err(|error| explained(plan::with_need(error, needed)))
        })?;
        output.tallies[REPEATED_DIGITS as usize].count = repeats;
        if let Rows::Clusters { clusters, .. } = &input.rows {
            output.given = Some(clusters.clone());
        }
        progress(1.0);
        Ok(output)
    }

    /// As [`run`](Self::run), but digits are clustered by `finder`, which may be on another device.
    pub fn run_after(
        &self,
        finder: &Self,
        input: &Input,
        until: Until,
        progress: &dyn Fn(f32),
    ) -> Result<Output> {
        let Rows::Digits(digits) = &input.rows else { return self.run(input, until, progress) };
        let found = finder.run(input, Until::Clusters, &|done| progress(done * CLUSTER_SHARE))?;
        let clusters = OrderedClusters { host: found.clusters, resident: None, times: digits.times.clone() };
        let progress = |done| progress(CLUSTER_SHARE + done * (1.0 - CLUSTER_SHARE));
        let mut output = self.track(clusters, input.events, until, &progress).map_err(explained)?;
        output.tallies.iter_mut().zip(found.tallies).for_each(|(sum, own)| sum.count += own.count);
        Ok(output)
    }

    /// Tracks clusters that are in order already, and returns them as if it had found them.
    pub fn track(
        &self,
        clusters: OrderedClusters,
        events: Option<u32>,
        until: Until,
        progress: &dyn Fn(f32),
    ) -> Result<Output> {
        let events = events.or((self.readout == Readout::Triggered).then_some(1));
        let pass = Pass::new(&self.device, &self.searching[0], events, self.overlap)?;
        let mut store = Store::ordered(&pass.stream, clusters)?;
        let harvest =
            pass.find_tracks(&mut store, &HeadStart::default(), until, &Tallies::default(), progress)?;
        collect(&pass, Some(store), harvest, until)
    }
}

fn run_stages(pass: &Pass, input: &Input, until: Until, progress: &dyn Fn(f32)) -> Result<Output> {
    let (store, harvest) = match &input.lists {
        Some(lists) => (None, lists::fit_lists(pass, &input.rows, lists, until, progress)?),
        None => search(pass, &input.rows, until, progress)?,
    };
    collect(pass, store, harvest, until)
}

fn collect(pass: &Pass, mut store: Option<Store>, harvest: Harvest, until: Until) -> Result<Output> {
    let shares = store.as_mut().map(|store| std::mem::take(&mut store.shares)).unwrap_or_default();
    let found = store.map(Store::into_found).transpose()?;
    let (clusters, resident) = found.map_or((Vec::new(), None), |found| (found.host, found.resident));
    let resident = resident.filter(|_| until == Until::Tracks);
    let handover = harvest.handed.map(|parts| Handover::new(&pass.stream, parts)).transpose()?;
    pass.stream.synchronize()?;
    let tracks = arrived(harvest.tracks)?.into_iter().map(Arc::new).collect();
    let members = arrived(harvest.members)?.into_iter().map(Arc::new).collect();
    let tallies = harvest.tallies.list();
    Ok(Output { clusters, resident, shares, given: None, tracks, members, handover, tallies })
}

/// The clusters that are found, and the tracks.
fn search(
    pass: &Pass,
    rows: &Rows,
    until: Until,
    progress: &dyn Fn(f32),
) -> Result<(Option<Store>, Harvest)> {
    let tracking = until != Until::Clusters;
    let share = match rows {
        Rows::Digits(_) if tracking => CLUSTER_SHARE,
        Rows::Digits(_) => 1.0,
        _ => 0.0,
    };
    let (mut tallies, head_start) = (Tallies::default(), HeadStart::default());
    thread::scope(|scope| {
        let near_side = |near| head_start.begin(scope, pass, near);
        let mut store =
            pass.store(rows, tracking, &mut tallies, &near_side, &|done| progress(done * share))?;
        let harvest = if tracking {
            let progress = |done| progress(share + done * (1.0 - share));
            pass.find_tracks(&mut store, &head_start, until, &tallies, &progress)?
        } else {
            Harvest::new(until, false, tallies)
        };
        Ok((Some(store), harvest))
    })
}

/// The values of a fault with this code, if the device reported one.
fn fault_in(error: &Error, code: u32) -> Option<[u32; 3]> {
    let Error::Runtime(driftline_runtime::Error::Kernel { faults, .. }) = error else { return None };
    faults.iter().find(|fault| fault.code == code).map(|fault| fault.values)
}

/// Turns what the device reported into what the user can mend.
fn explained(error: Error) -> Error {
    fault_in(&error, TOO_DENSE).map_or(error, |[row, ..]| Error::TooDense { row, limit: MAX_DENSITY })
}
