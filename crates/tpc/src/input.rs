//! A frame, ready to be sent to a device, and how far to take it.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use driftline_runtime::{Device, HostBuffer, Stream};
use rayon::prelude::*;

use crate::digits::PackedDigits;
use crate::digits::coded::CodedDigits;
use crate::error::{Result, within};
use crate::records::POSITION_STEPS;
use crate::{Cluster, Digit, DigitNames, Member, Point};

/// The rows of one table, in their own order, in pinned host memory. The caller has checked them
/// against the detector. `events` is `None` for a table with no event column.
pub struct Input {
    pub(crate) rows: Rows,
    pub(crate) events: Option<u32>,
    pub(crate) lists: Option<Lists>,
}

/// How far to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// Stop after the cluster finder.
    Clusters,
    /// Find and fit the tracks.
    Tracks,
    /// Also leave them on the device, for the other detectors.
    Handover,
}

/// The user's own tracks.
pub struct Lists {
    pub starts: Vec<u32>,
    pub members: Vec<Member>,
    pub has_legs: bool,
}

pub enum Rows {
    Digits(PackedDigits),
    Clusters { clusters: Arc<HostBuffer<Cluster>>, times: Range<u32> },
    Points(Arc<HostBuffer<Point>>),
}

impl Input {
    /// Packs digits.
    pub fn digits(device: &Device, batches: &[Vec<Digit>], events: Option<u32>) -> Result<Self> {
        Ok(Self { rows: Rows::Digits(PackedDigits::new(device, batches)?), events, lists: None })
    }

    /// Packs digits that come in batches of `counts` rows; `columns` gives a batch's lines, times, pads
    /// and charges. `last` has the highest line and time, a bound on the pads, and each bit set in a charge.
    pub fn digit_columns(
        device: &Device,
        counts: &[usize],
        first_time: u32,
        last: Digit,
        events: Option<u32>,
        columns: impl Fn(usize) -> [Vec<u32>; 4] + Sync,
    ) -> Result<Self> {
        let digits = PackedDigits::from_columns(device, counts, first_time, last, columns)?;
        Ok(Self { rows: Rows::Digits(digits), events, lists: None })
    }

    /// Digits that are decoded on the device, in parts that come by rising line. Their times are from
    /// `first_time` on, and `last` bounds them as in [`digit_columns`](Self::digit_columns).
    pub fn coded_digits(parts: Vec<Arc<dyn CodedDigits>>, first_time: u32, last: Digit) -> Result<Self> {
        Ok(Self {
            rows: Rows::Digits(PackedDigits::coded(parts, first_time, last)?),
            events: None,
            lists: None,
        })
    }

    /// Makes the chain list the digits behind each cluster, if the rows are digits.
    pub fn name_digits(&mut self, names: DigitNames) {
        if let Rows::Digits(digits) = &mut self.rows {
            digits.names = Some(names);
        }
    }

    /// The number of chunks in which its digits are held.
    pub fn digit_chunks(&self) -> usize {
        if let Rows::Digits(digits) = &self.rows { digits.chunks.len() } else { 0 }
    }

    /// The digits of one chunk that have a charge.
    pub fn read_digits(&self, chunk: usize, stream: &Stream) -> Result<Vec<Digit>> {
        if let Rows::Digits(digits) = &self.rows { digits.read(chunk, stream) } else { Ok(Vec::new()) }
    }

    /// Copies clusters.
    pub fn clusters(device: &Device, batches: &[Vec<Cluster>], events: Option<u32>) -> Result<Self> {
        let clusters = pinned(device, "clusters", batches)?;
        let bins = || clusters.par_iter().map(|cluster| cluster.time_steps / POSITION_STEPS);
        let times = bins().min().unwrap_or(0)..bins().max().map_or(0, |last| last + 1);
        Ok(Self { rows: Rows::Clusters { clusters, times }, events, lists: None })
    }

    /// Copies points.
    pub fn points(device: &Device, batches: &[Vec<Point>], events: Option<u32>) -> Result<Self> {
        Ok(Self { rows: Rows::Points(pinned(device, "points", batches)?), events, lists: None })
    }

    /// Makes the chain fit these lists of rows, one track each, and search for nothing. `starts` ends with
    /// the number of members. A list's order is free, and its hits share an event. Without `has_legs`, a
    /// looper's legs are found from its hits.
    ///
    /// # Panics
    /// If the rows are digits.
    pub fn with_lists(self, starts: Vec<u32>, members: Vec<Member>, has_legs: bool) -> Self {
        assert!(!matches!(self.rows, Rows::Digits(_)), "lists name clusters or points");
        Self { lists: Some(Lists { starts, members, has_legs }), ..self }
    }
}

fn pinned<T: Pod + Send + Sync>(
    device: &Device,
    what: &'static str,
    batches: &[Vec<T>],
) -> Result<Arc<HostBuffer<T>>> {
    let count = within(what, batches.iter().map(|batch| batch.len() as u64).sum(), u32::MAX - 1)?;
    let mut rows = device.host_buffer(count as usize)?;
    let mut rest = &mut *rows;
    let places: Vec<_> = batches.iter().filter_map(|batch| rest.split_off_mut(..batch.len())).collect();
    places.into_par_iter().zip(batches).for_each(|(to, from)| to.copy_from_slice(from));
    Ok(rows.into())
}
