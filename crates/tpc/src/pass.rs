//! One frame on its way through a device. Uploads, downloads and each window in flight have a stream
//! of their own, so they overlap.

use std::sync::mpsc;
use std::thread;

use bytemuck::Pod;
use driftline_runtime::{Buffer, Device, Download, Stream};

use crate::derived::Setup;
use crate::digits::PackedDigits;
use crate::error::{Result, within};
use crate::hits::Ordered;
use crate::hits::windows::Window;
use crate::launch::joined;
use crate::merge::Chains;
use crate::store::Store;
use crate::tally::Tallies;
use crate::{Cluster, Member, Track, clusters, finder, fit, merge, tracks};

/// Windows that keep a GPU busy while others wait for the host or for their last few tracks.
const MAX_IN_FLIGHT: u64 = 4;

pub struct Pass<'a> {
    device: &'a Device,
    pub setup: &'a Setup,
    /// The number of triggered events; none in continuous readout.
    pub events: Option<u32>,
    /// Device memory that the frame may use, in bytes.
    pub budget: u64,
    pub stream: Stream,
    /// For uploads and for downloads; none if nothing is to overlap.
    copies: Option<[Stream; 2]>,
}

/// The windows of a frame, and the device memory that the largest needs.
pub struct Plan {
    windows: Vec<Window>,
    pub window_bytes: u64,
    /// 0 if memory seems too short even for one; then one is tried.
    pub in_flight: usize,
}

/// Each window's tracks and members, on their way to the host.
pub type TrackDownloads = (Vec<Download<Track>>, Vec<Download<Member>>);

impl<'a> Pass<'a> {
    pub fn new(device: &'a Device, setup: &'a Setup, events: Option<u32>, overlap: bool) -> Result<Self> {
        let copies = if overlap { Some([device.stream()?, device.stream()?]) } else { None };
        let budget = device.memory_budget().saturating_sub(device.used_bytes());
        Ok(Self { device, setup, events, budget, stream: device.stream()?, copies })
    }

    pub fn uploads(&self) -> &Stream {
        self.copies.as_ref().map_or(&self.stream, |[uploads, _]| uploads)
    }

    pub fn stage(&self, name: &'static str) {
        self.copies.iter().flatten().chain([&self.stream]).for_each(|stream| stream.stage(name));
    }

    fn send_back<T: Pod + Send + Sync>(&self, buffer: &Buffer<T>) -> Result<Download<T>> {
        let Some([_, downloads]) = &self.copies else { return Ok(self.stream.download(buffer)?) };
        downloads.wait(&self.stream.record()?)?;
        Ok(downloads.download(buffer)?)
    }

    /// Finds the clusters and sends them back. If `keep`, they also stay on the device, if it has
    /// room for them.
    pub fn find_clusters(
        &self,
        digits: &PackedDigits,
        keep: bool,
        tallies: &mut Tallies,
        progress: &dyn Fn(f32),
    ) -> Result<(Vec<Download<Cluster>>, Option<Ordered>)> {
        let (mut downloads, mut kept, mut count) = (Vec::new(), keep.then(Vec::new), 0);
        clusters::find(self, digits, tallies, |part, done| {
            downloads.push(self.send_back(&part)?);
            count += u64::from(part.len());
            // Joining the parts holds them twice, and the sections need their share meanwhile.
            kept.take_if(|_| count * size_of::<Cluster>() as u64 > self.budget / 5 * 2);
            if let Some(kept) = &mut kept {
                kept.push(part);
            }
            progress(done);
            Ok(())
        })?;
        within("clusters", count, u32::MAX - 1)?;
        let Some(kept) = kept else { return Ok((downloads, None)) };
        let clusters = joined(&self.stream, "clusters", kept)?;
        Ok((downloads, Some(Ordered::new(clusters, self.stream.buffer(0)?, digits.times.clone()))))
    }

    /// Cuts the frame into windows, and decides how many of them memory allows in flight.
    pub fn plan(&self, store: &Store) -> Result<Plan> {
        self.stream.synchronize()?;
        let room = self.device.memory_budget().saturating_sub(self.device.used_bytes());
        let windows = store.windows(&self.stream, self.setup, self.events, room)?;
        let mut window_bytes = 1;
        for window in &windows {
            window_bytes = store.bytes_for(&self.stream, self.setup, window)?.max(window_bytes);
        }
        // A CPU's cores are busy with one window.
        let most = if self.copies.is_some() && self.device.info().is_gpu { MAX_IN_FLIGHT } else { 1 };
        let in_flight = (room / window_bytes).min(most).min(windows.len().max(1) as u64) as usize;
        Ok(Plan { windows, window_bytes, in_flight })
    }

    /// Tracks the windows, each lane of them in a thread of its own, and reports them in order, as each
    /// must know what the last one reported.
    pub fn find_tracks(
        &self,
        store: &Store,
        plan: &Plan,
        tallies: &mut Tallies,
        progress: &dyn Fn(f32),
    ) -> Result<TrackDownloads> {
        let Self { device, setup, stream, .. } = self;
        let overlapping = self.events.is_none() && plan.windows.len() > 1;
        let mut reported = stream.zeros(if overlapping { store.len().div_ceil(32) } else { 0 })?;
        let (mut tracks, mut members) = (Vec::new(), Vec::new());
        let in_flight = plan.in_flight.max(1);
        self.stage("tracks");
        thread::scope(|scope| {
            let start_lane = |lane| {
                let (results, receiver) = mpsc::sync_channel(0);
                let (permit, permits) = mpsc::channel();
                scope.spawn(move || {
                    for window in plan.windows.iter().skip(lane).step_by(in_flight) {
                        // The next window waits until this one's memory is free.
                        if results.send(track_window(device, setup, store, window)).is_err()
                            || permits.recv().is_err()
                        {
                            break;
                        }
                    }
                });
                (receiver, permit)
            };
            let lanes: Vec<_> = (0..in_flight).map(start_lane).collect();
            for ((done, window), (results, permit)) in (1..).zip(&plan.windows).zip(lanes.iter().cycle()) {
                // A lane hangs up only by panicking, which the scope passes on.
                let Ok(result) = results.recv() else { break };
                if let Some((chains, mut counters)) = result? {
                    let found = tracks::report(stream, setup, window, &chains, &mut reported, &mut counters)?;
                    tracks.push(self.send_back(&found.0)?);
                    members.push(self.send_back(&found.1)?);
                    tallies.add(stream, &counters)?;
                }
                progress(done as f32 / plan.windows.len() as f32);
                permit.send(()).ok();
            }
            Ok((tracks, members))
        })
    }
}

/// A window's fitted chains and its counters, if it has hits.
fn track_window(
    device: &Device,
    setup: &Setup,
    store: &Store,
    window: &Window,
) -> Result<Option<(Chains, Buffer<u32>)>> {
    let stream = &device.stream()?;
    stream.stage("hits");
    let Some(hits) = store.hits(stream, setup, window)? else { return Ok(None) };
    let mut counters = Tallies::counters(stream)?;
    let (pieces, fits) = fit::fit_pieces(stream, setup, finder::find(stream, setup, hits, &mut counters)?)?;
    let volumes = window.events.len() as u32 * setup.layout.sides;
    let mut chains =
        merge::merge(stream, setup, window.stretch.is_none(), volumes, pieces, &fits, &mut counters)?;
    fit::fit(stream, setup, &chains.runs.runs, &mut chains.runs.slots, &mut chains.fits)?;
    stream.synchronize()?;
    Ok(Some((chains, counters)))
}
