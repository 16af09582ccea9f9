//! Where a frame's ordered clusters wait for their windows.

use std::ops::Range;

use driftline_runtime::{Buffer, Download, HostBuffer, Stream};
use rayon::prelude::*;

use crate::error::Result;
use crate::hits::windows::Window;
use crate::hits::{Hits, LineRanges, Ordered};
use crate::parts::arrived;
use crate::setup::Setup;
use crate::{Cluster, DigitShare};

/// Clusters that were given are on the device only. Those found there also go to the host, in parts,
/// and for want of device memory may be only there.
pub struct Store {
    device: Option<Ordered>,
    sent: Vec<Download<Cluster>>,
    host: Vec<HostBuffer<Cluster>>,
    times: Range<u32>,
    /// The digits behind the clusters, if they were asked for.
    pub shares: Vec<HostBuffer<DigitShare>>,
}

/// A frame's clusters, ordered by line and time, and checked against the detector.
pub struct OrderedClusters {
    /// In parts.
    pub host: Vec<HostBuffer<Cluster>>,
    /// The same in one piece, if the device has room.
    pub resident: Option<Buffer<Cluster>>,
    /// The time bins that hold them.
    pub times: Range<u32>,
}

/// Where a window's clusters lie in a store.
pub enum Selection {
    Device(LineRanges),
    Host(Vec<HostRun>),
}

/// Consecutive clusters of one line.
pub struct HostRun {
    part: usize,
    within: Range<usize>,
    /// The place of the first in the whole frame.
    first: u32,
}

impl Selection {
    pub fn len(&self) -> u64 {
        match self {
            Self::Device(ranges) => ranges.count.into(),
            Self::Host(runs) => runs.iter().map(|run| run.within.len() as u64).sum(),
        }
    }
}

impl Store {
    pub fn given(ordered: Ordered) -> Self {
        Self {
            times: ordered.times.clone(),
            device: Some(ordered),
            sent: Vec::new(),
            host: Vec::new(),
            shares: Vec::new(),
        }
    }

    pub fn found(
        sent: Vec<Download<Cluster>>,
        shares: Vec<HostBuffer<DigitShare>>,
        kept: Option<Ordered>,
        times: Range<u32>,
    ) -> Result<Self> {
        let (sent, host) = if kept.is_some() { (sent, Vec::new()) } else { (Vec::new(), arrived(sent)?) };
        Ok(Self { device: kept, sent, host, times, shares })
    }

    pub fn ordered(stream: &Stream, clusters: OrderedClusters) -> Result<Self> {
        let (OrderedClusters { host, resident, times }, no_ids) = (clusters, stream.buffer(0)?);
        let device = resident.map(|clusters| Ordered::new(clusters, no_ids, times.clone()));
        Ok(Self { device, sent: Vec::new(), host, times, shares: Vec::new() })
    }

    /// Frees the device's copy, if the host has one, and says whether it did.
    pub fn evict(&mut self) -> Result<bool> {
        Ok(self.take_resident()?.is_some())
    }

    fn take_resident(&mut self) -> Result<Option<Buffer<Cluster>>> {
        self.host.extend(arrived(std::mem::take(&mut self.sent))?);
        Ok(self.device.take_if(|_| !self.host.is_empty()).map(|ordered| ordered.clusters))
    }

    /// The clusters that were found.
    pub fn into_found(mut self) -> Result<OrderedClusters> {
        let resident = self.take_resident()?;
        Ok(OrderedClusters { host: self.host, resident, times: self.times })
    }

    /// With the repeats that were left out.
    pub fn len(&self) -> u32 {
        let on_host = || self.host.iter().map(|part| part.len() as u32).sum();
        self.device.as_ref().map_or_else(on_host, |ordered| ordered.rows)
    }

    /// The time bins that hold the clusters.
    pub fn times(&self) -> &Range<u32> {
        &self.times
    }

    /// Each event's first cluster, and the end of the last.
    pub fn event_starts(&self, stream: &Stream, setup: &Setup, events: u32) -> Result<Vec<u32>> {
        if let Some(ordered) = &self.device {
            return ordered.event_starts(stream, setup, events);
        }
        let before = |line| self.host.iter().map(|part| part.partition_point(|c| c.line < line) as u32).sum();
        Ok((0..=events).map(|event| before(event * setup.lines_per_event())).collect())
    }

    pub fn select(&self, stream: &Stream, setup: &Setup, window: &Window) -> Result<Selection> {
        Ok(match &self.device {
            Some(ordered) => Selection::Device(ordered.ranges(stream, setup, window)?),
            None => Selection::Host(self.runs_in(setup, window)),
        })
    }

    /// The hits of a window, if it has any.
    pub fn hits(
        &self,
        stream: &Stream,
        setup: &Setup,
        window: &Window,
        selection: &Selection,
    ) -> Result<Option<Hits>> {
        match (selection, &self.device) {
            (Selection::Device(ranges), Some(ordered)) => ordered.hits(stream, setup, window, ranges),
            (Selection::Host(runs), _) => {
                let ordered = self.send(stream, runs)?;
                ordered.hits(stream, setup, window, &ordered.ranges(stream, setup, window)?)
            }
            (Selection::Device(_), None) => unreachable!("a plan is made after the clusters have moved"),
        }
    }

    /// Puts the clusters of some runs on the device.
    fn send(&self, stream: &Stream, runs: &[HostRun]) -> Result<Ordered> {
        let (device, count) = (stream.device(), runs.iter().map(|run| run.within.len()).sum());
        let (mut clusters, mut ids) = (device.host_buffer(count)?, device.host_buffer(count)?);
        let (mut clusters_left, mut ids_left) = (&mut *clusters, &mut *ids);
        let targets: Vec<_> = (runs.iter().map(|run| run.within.len()))
            .filter_map(|len| clusters_left.split_off_mut(..len).zip(ids_left.split_off_mut(..len)))
            .collect();
        targets.into_par_iter().zip(runs).for_each(|((clusters, ids), run)| {
            clusters.copy_from_slice(&self.host[run.part][run.within.clone()]);
            ids.iter_mut().zip(run.first..).for_each(|(id, place)| *id = place);
        });
        let (clusters, ids) = (stream.upload_shared(&clusters.into())?, stream.upload_shared(&ids.into())?);
        Ok(Ordered::new(clusters, ids, self.times.clone()))
    }

    /// A window's clusters on the host, line by line.
    fn runs_in(&self, setup: &Setup, window: &Window) -> Vec<HostRun> {
        let (lines, (from, to)) = (window.lines(setup.lines_per_event()), window.time_steps());
        let mut runs = Vec::new();
        let mut part_start = 0;
        for (number, part) in self.host.iter().enumerate() {
            let mut start = part.partition_point(|cluster| cluster.line < lines.start);
            while let Some(&Cluster { line, .. }) = part.get(start).filter(|cluster| cluster.line < lines.end)
            {
                let rest = &part[start..];
                let whole = &rest[..rest.partition_point(|cluster| cluster.line == line)];
                let first = start + whole.partition_point(|cluster| cluster.time_steps < from);
                let end = start + whole.partition_point(|cluster| cluster.time_steps <= to);
                runs.push(HostRun { part: number, within: first..end, first: part_start + first as u32 });
                start += whole.len();
            }
            part_start += part.len() as u32;
        }
        runs
    }
}
