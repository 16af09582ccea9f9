//! From clusters or points to the indexed hits of each window.

pub mod convert;
pub mod index;
mod ranges;
pub mod resolution;
pub mod sort;
pub mod windows;

use std::ops::Range;

use driftline_kernel::ItemSpan;
use driftline_runtime::primitives::offsets;
use driftline_runtime::{Buffer, Stream, primitives};

use crate::error::{Result, within};
use crate::setup::Setup;
use crate::tally::Tallies;
use crate::tally::kinds::{REPEATED_CLUSTERS, REPEATED_POINTS};
use crate::{Cluster, Point};
use convert::{convert_clusters, convert_points};
use index::{Cells, Hit, Origin, check_density, count_cell_hits};
use ranges::{find_event_starts, find_line_ranges};
use sort::{flag_distinct, gather_clusters, key_points, take_sort_key};
use windows::Window;

/// Cells of the index for each hit.
const CELLS_PER_HIT: u32 = 1;
pub const MAX_WINDOW_HITS: u32 = 1 << 30;

/// A frame's clusters or points, ordered by line and time.
pub struct Ordered {
    /// For points, only their sort keys.
    pub clusters: Buffer<Cluster>,
    /// The input row of each; empty if a cluster is known by its place here.
    ids: Buffer<u32>,
    /// A bound on the ids.
    pub rows: u32,
    points: Option<Buffer<Point>>,
    /// The time bins that hold the clusters.
    pub times: Range<u32>,
}

/// Where the clusters of a window's lines lie among the ordered ones.
pub struct LineRanges {
    firsts: Buffer<u32>,
    /// Each line's first hit, and `count`.
    starts: Buffer<u32>,
    pub count: u32,
    /// The lines that may have hits.
    taken: u32,
}

/// The hits of one window.
pub struct Hits {
    pub cells: Cells,
    pub starts: Buffer<u32>,
    pub hits: Buffer<Hit>,
    pub origins: Buffer<Origin>,
}

impl Ordered {
    /// Clusters that are in order already.
    pub fn new(clusters: Buffer<Cluster>, ids: Buffer<u32>, times: Range<u32>) -> Self {
        Self { rows: clusters.len(), clusters, ids, points: None, times }
    }

    pub fn from_clusters(
        stream: &Stream,
        given: &Buffer<Cluster>,
        times: Range<u32>,
        tallies: &mut Tallies,
    ) -> Result<Self> {
        let mut counters = Tallies::counters(stream)?;
        let sorted = Self::sorted(stream, given, times, REPEATED_CLUSTERS, &mut counters)?;
        tallies.add(stream, &counters)?;
        Ok(sorted)
    }

    /// Of equal rows the first stays, and the others are counted as `repeats`.
    fn sorted(
        stream: &Stream,
        given: &Buffer<Cluster>,
        times: Range<u32>,
        repeats: u32,
        counters: &mut Buffer<u32>,
    ) -> Result<Self> {
        let count = given.len();
        let mut keys = stream.buffer(count)?;
        let mut sorted_by = |which, order| -> Result<Buffer<u32>> {
            take_sort_key::launch(stream, count, which, given, &mut keys)?;
            Ok(primitives::sort(stream, &keys, u32::BITS, Option::as_ref(&order))?)
        };
        let first = sorted_by(0, None)?;
        let mut ids = (1..4).try_fold(first, |order, which| sorted_by(which, Some(order)))?;
        let mut clusters = stream.buffer(count)?;
        gather_clusters::launch(stream, count, &ids, given, &mut clusters)?;
        flag_distinct::launch(stream, count, repeats, &ids, &clusters, &mut keys, counters)?;
        let distinct = primitives::compact(stream, &keys)?;
        if distinct.len() < count {
            ids = primitives::gather(stream, &ids, &distinct)?;
            clusters.truncate(ids.len());
            gather_clusters::launch(stream, ids.len(), &ids, given, &mut clusters)?;
        }
        Ok(Self { rows: count, clusters, ids, points: None, times })
    }

    pub fn from_points(
        stream: &Stream,
        setup: &Setup,
        points: Buffer<Point>,
        tallies: &mut Tallies,
    ) -> Result<Self> {
        let (mut keys, mut counters) = (stream.buffer(points.len())?, Tallies::counters(stream)?);
        key_points::launch(
            stream,
            points.len(),
            setup.layout,
            &setup.rows,
            &setup.axes,
            &points,
            &mut keys,
            &mut counters,
        )?;
        let sorted = Self::sorted(stream, &keys, 0..0, REPEATED_POINTS, &mut counters)?;
        tallies.add(stream, &counters)?;
        Ok(Self { points: Some(points), ..sorted })
    }

    /// Each event's first cluster, and the end of the last.
    pub fn event_starts(&self, stream: &Stream, setup: &Setup, events: u32) -> Result<Vec<u32>> {
        let mut starts = stream.buffer(events + 1)?;
        find_event_starts::launch(stream, events + 1, setup.lines_per_event(), &self.clusters, &mut starts)?;
        Ok(stream.read(&starts)?)
    }

    pub fn ranges(&self, stream: &Stream, setup: &Setup, window: &Window) -> Result<LineRanges> {
        let (lines, (from, to)) = (window.lines(setup.lines_per_event()), window.time_steps());
        let count = lines.len() as u32;
        let taken = if window.side.is_some() { count / setup.layout.sides } else { count };
        let (mut firsts, mut counts) = (stream.buffer(count)?, stream.buffer(count)?);
        find_line_ranges::launch(
            stream,
            count,
            lines.start,
            window.side.unwrap_or(0) * taken,
            taken,
            from,
            to,
            &self.clusters,
            &mut firsts,
            &mut counts,
        )?;
        let (starts, count) = offsets(stream, &counts)?;
        Ok(LineRanges { firsts, starts, count, taken })
    }

    /// The hits of a window, if it has any.
    pub fn hits(
        &self,
        stream: &Stream,
        setup: &Setup,
        window: &Window,
        ranges: &LineRanges,
    ) -> Result<Option<Hits>> {
        let (firsts, line_starts, count) = (&ranges.firsts, &ranges.starts, ranges.count);
        let lines = firsts.len();
        if within("hits in one event or time window", count.into(), MAX_WINDOW_HITS)? == 0 {
            return Ok(None);
        }

        let (mut hits, mut origins) = (stream.buffer(count)?, stream.buffer(count)?);
        let Setup { layout, drift, resolution, rows, axes, poses, .. } = setup;
        let (top, bottom) = if let Some(points) = &self.points {
            convert_points::launch(
                stream,
                ItemSpan::blocks(count),
                *layout,
                *drift,
                rows,
                axes,
                poses,
                line_starts,
                firsts,
                &self.ids,
                points,
                &mut hits,
                &mut origins,
            )?;
            (drift.length, -drift.length)
        } else {
            convert_clusters::launch(
                stream,
                ItemSpan::blocks(count),
                *layout,
                *drift,
                *resolution,
                window.origin_bin(),
                setup.plane,
                &setup.maps.pads,
                rows,
                axes,
                poses,
                line_starts,
                firsts,
                &self.ids,
                &self.clusters,
                &mut hits,
                &mut origins,
            )?;
            let seen = window.stretch.as_ref().map_or(&self.times, |stretch| &stretch.seen);
            let z = |bin: u32| drift.z(bin as f32 - window.origin_bin() as f32);
            (z(seen.start.max(self.times.start)), z(seen.end.min(self.times.end)))
        };
        check_density::launch(stream, lines, resolution.bin_length, line_starts, &hits, &origins)?;

        let per_line = (CELLS_PER_HIT * count / ranges.taken).max(1);
        let cells =
            Cells { per_line, per_cm: per_line as f32 / (top - bottom).max(resolution.bin_length), top };
        let mut counts = stream.zeros(lines * per_line)?;
        count_cell_hits::launch(stream, count, *layout, cells, &hits, &origins, &mut counts)?;
        let starts = primitives::scan(stream, &counts)?;
        // A frame that is too dense must be refused before it is searched.
        stream.synchronize()?;
        stream.keep(&crate::SOURCES, "tpc.hits", &hits)?;
        stream.keep(&crate::SOURCES, "tpc.hit_origins", &origins)?;
        Ok(Some(Hits { cells, starts, hits, origins }))
    }
}
