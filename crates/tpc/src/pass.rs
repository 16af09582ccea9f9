//! One frame on its way through a device. Uploads, downloads and each window in flight have a stream
//! of their own, so they overlap.

use std::sync::mpsc;
use std::thread;

use bytemuck::Pod;
use driftline_runtime::{Buffer, Device, Download, Stream, primitives};

use crate::digits::PackedDigits;
use crate::error::{Result, within};
use crate::harvest::Harvest;
use crate::head_start::HeadStart;
use crate::hits::Ordered;
use crate::input::Rows;
use crate::parts::arrived;
use crate::plan::{self, Plan, Task};
use crate::setup::Setup;
use crate::store::Store;
use crate::tally::Tallies;
use crate::window::{Tracked, track_window};
use crate::{Until, clusters, tracks};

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

impl<'a> Pass<'a> {
    pub fn new(device: &'a Device, setup: &'a Setup, events: Option<u32>, overlap: bool) -> Result<Self> {
        let copies = if overlap { Some([device.stream()?, device.stream()?]) } else { None };
        let budget = device.free_bytes();
        Ok(Self { device, setup, events, budget, stream: device.stream_with_priority(u8::MAX)?, copies })
    }

    pub fn overlaps(&self) -> bool {
        self.copies.is_some()
    }

    pub fn uploads(&self) -> &Stream {
        self.copies.as_ref().map_or(&self.stream, |[uploads, _]| uploads)
    }

    pub fn stage(&self, name: &'static str) {
        self.copies.iter().flatten().chain([&self.stream]).for_each(|stream| stream.stage(name));
    }

    pub fn send_back<T: Pod + Send + Sync>(&self, buffer: &Buffer<T>) -> Result<Download<T>> {
        let Some([_, downloads]) = &self.copies else { return Ok(self.stream.download(buffer)?) };
        downloads.wait(&self.stream.record()?)?;
        Ok(downloads.download(buffer)?)
    }

    /// The frame's clusters or points, in order. `near_side` may be given those of side 0 before the rest are found.
    pub fn store(
        &self,
        rows: &Rows,
        keep: bool,
        tallies: &mut Tallies,
        near_side: &dyn Fn(Ordered) -> Result<()>,
        progress: &dyn Fn(f32),
    ) -> Result<Store> {
        let stream = &self.stream;
        self.stage(if matches!(rows, Rows::Digits(_)) { "clusters" } else { "hits" });
        let ordered = match rows {
            Rows::Digits(digits) => return self.find_clusters(digits, keep, tallies, near_side, progress),
            Rows::Clusters { clusters, times } => {
                Ordered::from_clusters(stream, &stream.upload_shared(clusters)?, times.clone(), tallies)?
            }
            Rows::Points(points) => {
                Ordered::from_points(stream, self.setup, stream.upload_shared(points)?, tallies)?
            }
        };
        Ok(Store::given(ordered))
    }

    /// Finds the clusters and sends them back. If `keep`, they also stay on the device, if it has
    /// room for them.
    fn find_clusters(
        &self,
        digits: &PackedDigits,
        keep: bool,
        tallies: &mut Tallies,
        near_side: &dyn Fn(Ordered) -> Result<()>,
        progress: &dyn Fn(f32),
    ) -> Result<Store> {
        let (mut downloads, mut kept, mut count) = (Vec::new(), keep.then(Vec::new), 0);
        let mut shares = Vec::new();
        let far_side = plan::far_side(self, digits).filter(|_| keep);
        let ordered = |clusters| -> Result<Ordered> {
            Ok(Ordered::new(clusters, self.stream.buffer(0)?, digits.times.clone()))
        };
        clusters::find(self, digits, far_side, tallies, |part, behind, lines, done| {
            shares.extend(behind.map(|behind| self.send_back(&behind)).transpose()?);
            downloads.push(self.send_back(&part)?);
            count += u64::from(part.len());
            kept.take_if(|_| !plan::clusters_can_stay(self, count));
            if let Some(kept) = &mut kept {
                kept.push(part);
                if far_side == Some(lines.end) {
                    near_side(ordered(primitives::join(&self.stream, kept.iter().collect())?)?)?;
                }
            }
            progress(done);
            Ok(())
        })?;
        within("clusters", count, u32::MAX - 1)?;
        let whole = kept.map(|parts| ordered(primitives::join(&self.stream, parts)?)).transpose()?;
        Store::found(downloads, arrived(shares)?, whole, digits.times.clone())
    }

    /// Tracks the frame as planned or, if memory turns out too short for that, one window at a time.
    pub fn find_tracks(
        &self,
        store: &mut Store,
        head_start: &HeadStart,
        until: Until,
        tallies: &Tallies,
        progress: &dyn Fn(f32),
    ) -> Result<Harvest> {
        let plan = Plan::new(self, store, until)?;
        let attempt = |in_flight| {
            let harvest = Harvest::new(until, plan.hits_stay, tallies.clone());
            self.track_windows(store, head_start, &plan.tasks, in_flight, harvest, progress)
        };
        let has_company = plan.in_flight > 1 || !head_start.is_empty();
        let outcome = match attempt(plan.in_flight.max(1)) {
            Err(error) if error.is_memory() && has_company => {
                head_start.abandon();
                attempt(1)
            }
            outcome => outcome,
        };
        outcome.map_err(|error| plan.explain(error))
    }

    /// Tracks the windows, each lane of them in a thread of its own, and reports them in order, as each
    /// must know what the last one reported.
    fn track_windows(
        &self,
        store: &Store,
        head_start: &HeadStart,
        tasks: &[Task],
        in_flight: usize,
        mut harvest: Harvest,
        progress: &dyn Fn(f32),
    ) -> Result<Harvest> {
        let Self { device, setup, stream, .. } = self;
        let overlapping = self.events.is_none() && tasks.len() > 1;
        let mut reported = stream.zeros(if overlapping { store.len().div_ceil(32) } else { 0 })?;
        self.stage("tracks");
        thread::scope(|scope| {
            let start_lane = |lane| {
                // Earlier windows end first, and are reported while the others run.
                let priority = (in_flight - lane) as u8;
                let (results, receiver) = mpsc::sync_channel(0);
                let (permit, permits) = mpsc::channel();
                scope.spawn(move || {
                    for task in tasks.iter().skip(lane).step_by(in_flight) {
                        // The next window waits until this one's memory is free.
                        if results
                            .send(track_window(device, priority, setup, store, head_start, task))
                            .is_err()
                            || permits.recv().is_err()
                        {
                            break;
                        }
                    }
                });
                (receiver, permit)
            };
            let lanes: Vec<_> = (0..in_flight).map(start_lane).collect();
            for ((done, Task { window, .. }), (results, permit)) in (1..).zip(tasks).zip(lanes.iter().cycle())
            {
                // A lane hangs up only by panicking, which the scope passes on.
                let Ok(result) = results.recv() else { break };
                if let Some(Tracked { chains, mut counters, tallies }) = result? {
                    let found = tracks::report(stream, setup, window, &chains, &mut reported, &mut counters)?;
                    harvest.add(self, &chains, &found)?;
                    harvest.tallies.add(stream, &counters)?;
                    harvest.tallies.add_all(&tallies);
                }
                progress(done as f32 / tasks.len() as f32);
                permit.send(()).ok();
            }
            Ok(harvest)
        })
    }
}
