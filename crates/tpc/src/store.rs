//! Where a frame's ordered clusters wait for their windows.

use std::ops::Range;

use driftline_runtime::{Device, HostBuffer, Stream};
use rayon::prelude::*;

use crate::Cluster;
use crate::derived::Setup;
use crate::error::Result;
use crate::hits::windows::{self, Window};
use crate::hits::{Hits, Ordered};
use crate::launch::offsets;

pub enum Store<'a> {
    Device(Box<Ordered>),
    /// For want of device memory, only on the host, in the parts in which they were found.
    Host {
        parts: &'a [HostBuffer<Cluster>],
        times: Range<u32>,
    },
}

impl Store<'_> {
    pub fn len(&self) -> u32 {
        match self {
            Self::Device(ordered) => ordered.clusters.len(),
            Self::Host { parts, .. } => parts.iter().map(|part| part.len() as u32).sum(),
        }
    }

    /// The frame's windows: of `events` triggered events, in `bytes` each, or else of continuous readout.
    pub fn windows(
        &self,
        stream: &Stream,
        setup: &Setup,
        events: Option<u32>,
        bytes: u64,
    ) -> Result<Vec<Window>> {
        let continuous = |times| windows::continuous(times, setup.window_bins, setup.overlap_bins);
        let starts = match (self, events) {
            (Self::Device(ordered), None) => return Ok(continuous(&ordered.times)),
            (Self::Host { times, .. }, None) => return Ok(continuous(times)),
            (Self::Device(ordered), Some(events)) => ordered.event_starts(stream, setup, events)?,
            (Self::Host { parts, .. }, Some(events)) => {
                let before =
                    |line| parts.iter().map(|part| part.partition_point(|c| c.line < line) as u32).sum();
                (0..=events).map(|event| before(event * setup.lines_per_event())).collect()
            }
        };
        Ok(windows::triggered(&starts, setup.lines_per_event(), bytes))
    }

    /// The device memory that tracking a window needs.
    pub fn bytes_for(&self, stream: &Stream, setup: &Setup, window: &Window) -> Result<u64> {
        let hits = match self {
            Self::Device(ordered) => offsets(stream, &ordered.ranges(stream, setup, window)?.1)?.1.into(),
            Self::Host { parts, .. } => {
                runs_in(parts, setup, window).iter().map(|(_, run)| run.len() as u64).sum()
            }
        };
        Ok(windows::bytes_for(hits, window.events.len() as u32, setup.lines_per_event()))
    }

    /// The hits of a window, if it has any.
    pub fn hits(&self, stream: &Stream, setup: &Setup, window: &Window) -> Result<Option<Hits>> {
        match self {
            Self::Device(ordered) => ordered.hits(stream, setup, window),
            Self::Host { parts, times } => {
                let (clusters, ids) = gather(stream.device(), &runs_in(parts, setup, window))?;
                let (clusters, ids) =
                    (stream.upload_shared(&clusters.into())?, stream.upload_shared(&ids.into())?);
                Ordered::new(clusters, ids, times.clone()).hits(stream, setup, window)
            }
        }
    }
}

/// The clusters of some runs, and their places in the whole frame.
fn gather(device: &Device, runs: &[(u32, &[Cluster])]) -> Result<(HostBuffer<Cluster>, HostBuffer<u32>)> {
    let count = runs.iter().map(|(_, run)| run.len()).sum();
    let (mut clusters, mut ids) = (device.host_buffer(count)?, device.host_buffer(count)?);
    let (mut clusters_left, mut ids_left) = (&mut *clusters, &mut *ids);
    let targets: Vec<_> = runs
        .iter()
        .filter_map(|(_, run)| {
            clusters_left.split_off_mut(..run.len()).zip(ids_left.split_off_mut(..run.len()))
        })
        .collect();
    targets.into_par_iter().zip(runs).for_each(|((clusters, ids), (first, run))| {
        clusters.copy_from_slice(run);
        ids.iter_mut().zip(*first..).for_each(|(id, place)| *id = place);
    });
    Ok((clusters, ids))
}

/// A window's clusters, line by line, each run with the place of its first in the whole frame.
fn runs_in<'a>(
    parts: &'a [HostBuffer<Cluster>],
    setup: &Setup,
    window: &Window,
) -> Vec<(u32, &'a [Cluster])> {
    let (lines, (from, to)) = (window.lines(setup.lines_per_event()), window.time_steps());
    let mut runs = Vec::new();
    let mut part_start = 0;
    for part in parts {
        let mut start = part.partition_point(|cluster| cluster.line < lines.start);
        while let Some(&Cluster { line, .. }) = part.get(start).filter(|cluster| cluster.line < lines.end) {
            let rest = &part[start..];
            let whole = &rest[..rest.partition_point(|cluster| cluster.line == line)];
            let first = whole.partition_point(|cluster| cluster.time_steps < from);
            let end = whole.partition_point(|cluster| cluster.time_steps <= to);
            runs.push((part_start + (start + first) as u32, &whole[first..end]));
            start += whole.len();
        }
        part_start += part.len() as u32;
    }
    runs
}
