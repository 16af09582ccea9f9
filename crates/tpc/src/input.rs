//! A frame, ready to be sent to a device.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use driftline_runtime::{Device, HostBuffer};

use crate::digits::PackedDigits;
use crate::error::{Result, within};
use crate::records::POSITION_STEPS;
use crate::{Cluster, Digit, Point};

/// The rows of one table, in their own order, in pinned host memory. The caller has checked them
/// against the detector. `events` is `None` for a table with no event column.
pub struct Input {
    pub(crate) rows: Rows,
    pub(crate) events: Option<u32>,
}

pub enum Rows {
    Digits(PackedDigits),
    Clusters { clusters: Arc<HostBuffer<Cluster>>, times: Range<u32> },
    Points(Arc<HostBuffer<Point>>),
}

impl Input {
    /// Packs digits.
    pub fn digits(device: &Device, batches: &[Vec<Digit>], events: Option<u32>) -> Result<Self> {
        Ok(Self { rows: Rows::Digits(PackedDigits::new(device, batches)?), events })
    }

    /// Copies clusters.
    pub fn clusters(device: &Device, batches: &[Vec<Cluster>], events: Option<u32>) -> Result<Self> {
        let clusters = pinned(device, "clusters", batches)?;
        let bins = || clusters.iter().map(|cluster| cluster.time_steps / POSITION_STEPS);
        let times = bins().min().unwrap_or(0)..bins().max().map_or(0, |last| last + 1);
        Ok(Self { rows: Rows::Clusters { clusters, times }, events })
    }

    /// Copies points.
    pub fn points(device: &Device, batches: &[Vec<Point>], events: Option<u32>) -> Result<Self> {
        Ok(Self { rows: Rows::Points(pinned(device, "points", batches)?), events })
    }
}

fn pinned<T: Pod + Send + Sync>(
    device: &Device,
    what: &'static str,
    batches: &[Vec<T>],
) -> Result<Arc<HostBuffer<T>>> {
    let count = within(what, batches.iter().map(|batch| batch.len() as u64).sum(), u32::MAX - 1)?;
    let mut rows = device.host_buffer(count as usize)?;
    rows.iter_mut().zip(rows_from(batches, 0)).for_each(|(to, from)| *to = *from);
    Ok(rows.into())
}

/// The rows of all batches, from row `start` on.
pub fn rows_from<T>(batches: &[Vec<T>], mut start: usize) -> impl Iterator<Item = &T> {
    batches.iter().flat_map(move |batch| {
        let skipped = start.min(batch.len());
        start -= skipped;
        &batch[skipped..]
    })
}
