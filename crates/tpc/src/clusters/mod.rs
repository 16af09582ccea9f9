//! From digits to clusters in canonical order.

mod binning;
mod equalise;
mod fill;
pub mod find;
mod image;
mod lanes;
mod moments;
pub mod network;
mod order;
mod peaks;
mod sections;
pub mod shares;
pub mod summit;
mod supply;
mod tile;
pub mod tiles;

use std::ops::Range;

use driftline_runtime::primitives::offsets;
use driftline_runtime::{Buffer, Stream};

use crate::Cluster;
use crate::digits::PackedDigits;
use crate::error::Result;
use crate::pass::Pass;
use crate::setup::Setup;
use crate::tally::Tallies;
use fill::Filled;
use find::find_clusters;
use lanes::find::find_clusters_in_lanes;
use order::{bucket_clusters, count_clusters, rank_clusters};
use sections::Sections;
use shares::gather::DigitShare;
use summit::Summit;
use supply::Supply;
use tiles::{CORE_BINS, CORE_BUCKETS, HALO, NoiseWatch, Tiling};

/// From this many time bins on, one in eight is enough to tell a noisy pad.
const LONG_WATCH: u32 = 1024;

/// The lines that are being clustered.
#[derive(Clone, Copy)]
struct Section<'a> {
    stream: &'a Stream,
    setup: &'a Setup,
    digits: &'a PackedDigits,
    /// Those of the digits that may hold its own.
    chunks: &'a [usize],
    tiling: Tiling,
    watch: NoiseWatch,
}

/// A section's clusters as the tiles left them, with holes.
struct Unordered {
    clusters: Buffer<Cluster>,
    /// The peak of each, if asked for.
    summits: Buffer<Summit>,
    /// The first of each tile, if their digits are to be named.
    firsts: Buffer<u32>,
}

/// What a pass over the sections needs.
#[derive(Clone, Copy)]
struct Wishes {
    /// A section's digits may take one in so many parts of the memory.
    memory_parts: u64,
    /// Whether rows look at those beside them.
    whole_sectors: bool,
    /// A sector's first line, at which a section must end.
    cut: Option<u32>,
}

impl Wishes {
    const CLUSTERS: Self = Self { memory_parts: 6, whole_sectors: false, cut: None };
    const SUMMITS: Self = Self { memory_parts: 12, ..Self::CLUSTERS };
    const SHARES: Self = Self { memory_parts: 22, ..Self::CLUSTERS };
}

/// Where a pass over the sections is.
struct Stride<'a, 'b> {
    supply: &'a mut Supply<'b>,
    /// Whether a later section needs a chunk.
    is_needed: &'a dyn Fn(usize) -> bool,
    /// The share of the sections up to this one.
    done: f32,
}

/// A section's clusters in canonical order.
struct InOrder {
    clusters: Buffer<Cluster>,
    /// Where each bucket of a line's time bins starts among them.
    buckets: Buffer<u32>,
}

/// Clusters a frame section by section. It hands over each section's clusters, their digits if those are to
/// be named, its lines and the share done. No section reaches across the line `cut`.
pub fn find(
    pass: &Pass,
    digits: &PackedDigits,
    cut: Option<u32>,
    tallies: &mut Tallies,
    mut deliver: impl FnMut(Buffer<Cluster>, Option<Buffer<DigitShare>>, Range<u32>, f32) -> Result<()>,
) -> Result<()> {
    let (judge, is_named, mut count) = (pass.setup.judge.get(), digits.names.is_some(), 0_u32);
    let wishes = match (is_named, judge) {
        (true, _) => Wishes::SHARES,
        (false, Some(_)) => Wishes::SUMMITS,
        (false, None) => Wishes::CLUSTERS,
    };
    let wishes = Wishes { whole_sectors: judge.is_some_and(|judge| judge.window.rows > 1), cut, ..wishes };
    each_section(pass, digits, wishes, |section, mut filled, mut counters, stride| {
        let (stream, Stride { supply, is_needed, done }) = (section.stream, stride);
        let mut found = section.find_unordered(&filled, is_named || judge.is_some(), &mut counters)?;
        if let Some(judge) = judge {
            section.judge(judge, &mut filled, &mut found, &mut counters)?;
        }
        let filled = is_named.then_some(filled);
        tallies.add(stream, &counters)?;
        // Duplicate digits must be reported before their clusters are used.
        stream.synchronize()?;
        supply.keep(|chunk| is_needed(chunk) || (is_named && section.chunks.contains(&chunk)))?;
        let (bucketed, buckets) = section.put_in_buckets(&found.clusters)?;
        let traced = filled.zip(Some(found));
        let ordered = section.put_in_order(bucketed, buckets)?;
        let shares = traced
            .map(|(filled, found)| section.find_shares(filled, found, &ordered, count, supply))
            .transpose()?;
        count = count.wrapping_add(ordered.clusters.len());
        let Tiling { first_line, lines, .. } = section.tiling;
        deliver(ordered.clusters, shares, first_line..first_line + lines, done)
    })
}

/// Gives `work` each section with its tiles, and the counters of what was dropped so far.
fn each_section(
    pass: &Pass,
    digits: &PackedDigits,
    wishes: Wishes,
    mut work: impl FnMut(Section, Filled, Buffer<u32>, Stride) -> Result<()>,
) -> Result<()> {
    let (stream, setup) = (&pass.stream, pass.setup);
    let mut supply = Supply::new(pass, digits, pass.budget / 6)?;
    let slabs = (digits.times.len() as u32).div_ceil(CORE_BINS);
    let counters_per_line =
        u64::from(slabs * CORE_BUCKETS) * u64::from(setup.columns.count) + u64::from(setup.columns.pads);
    let sections =
        Sections::new(digits, setup.layout.rows, counters_per_line, pass.budget / wishes.memory_parts);
    let watch = noise_watch(setup, &digits.times, pass.events.is_some());

    let plan =
        if wishes.whole_sectors { sections.plan_of_sectors(wishes.cut) } else { sections.plan(wishes.cut) }?;
    for (done, lines) in (1..).zip(&plan) {
        let tiling = Tiling {
            first_line: lines.start,
            lines: lines.len() as u32,
            slabs,
            first_time: digits.times.start,
        };
        let section = Section { stream, setup, digits, chunks: &sections.chunks_of(lines), tiling, watch };
        let mut counters = Tallies::counters(stream)?;
        let filled = section.fill(&supply, &mut counters)?;
        let is_needed = &|chunk| sections.is_needed_from(chunk, lines.end);
        let stride = Stride { supply: &mut supply, is_needed, done: done as f32 / plan.len() as f32 };
        work(section, filled, counters, stride)?;
        supply.keep(is_needed)?;
    }
    Ok(())
}

/// A pad is watched for the drift of a triggered event, or for the whole of a continuous frame.
fn noise_watch(setup: &Setup, times: &Range<u32>, triggered: bool) -> NoiseWatch {
    let bins = if triggered { setup.drift_bins } else { setup.drift_bins.max(times.len() as u32) };
    let (skipped_times, watched) =
        if bins < LONG_WATCH { (0, bins) } else { (CORE_BINS - HALO, bins / CORE_BUCKETS) };
    // In a short watch, real tracks can fill much of a pad by chance.
    let chance = (4.0 * (watched as f32).sqrt()).min(0.4 * watched as f32);
    NoiseWatch { skipped_times, max_digits: (setup.noisy_occupancy * watched as f32 + chance) as u32 }
}

impl Section<'_> {
    fn find_unordered(
        &self,
        filled: &Filled,
        with_summits: bool,
        counters: &mut Buffer<u32>,
    ) -> Result<Unordered> {
        let (Self { stream, setup, digits, tiling, .. }, Filled { tiles, starts, entries }) = (*self, filled);
        let mut found = stream.buffer(entries.len())?;
        let mut summits = stream.buffer(if with_summits { entries.len() } else { 0 })?;
        let mut firsts = stream.buffer(digits.names.map_or(0, |_| tiles.len()))?;
        let mut count = stream.zeros(1)?;
        let launch =
            if stream.device().has_lanes() { find_clusters_in_lanes::launch } else { find_clusters::launch };
        launch(
            stream,
            tiles.len(),
            setup.columns,
            tiling,
            setup.clusters,
            &setup.rows,
            tiles,
            starts,
            entries,
            &mut found,
            &mut summits,
            &mut firsts,
            &mut count,
            counters,
        )?;
        found.truncate(stream.read_at(&count, 0)?);
        summits.truncate(found.len().min(summits.len()));
        Ok(Unordered { clusters: found, summits, firsts })
    }

    /// The clusters without the holes, and where each bucket starts.
    fn put_in_buckets(&self, found: &Buffer<Cluster>) -> Result<(Buffer<Cluster>, Buffer<u32>)> {
        let Self { stream, tiling, .. } = *self;
        let mut counts = stream.zeros(tiling.lines * tiling.slabs * CORE_BUCKETS)?;
        let mut places = stream.buffer(found.len())?;
        count_clusters::launch(stream, found.len(), tiling, found, &mut places, &mut counts)?;
        let (starts, count) = offsets(stream, &counts)?;
        let mut bucketed = stream.buffer(count)?;
        bucket_clusters::launch(stream, found.len(), tiling, found, &places, &starts, &mut bucketed)?;
        Ok((bucketed, starts))
    }

    fn put_in_order(&self, bucketed: Buffer<Cluster>, starts: Buffer<u32>) -> Result<InOrder> {
        let (Self { stream, tiling, .. }, count) = (*self, bucketed.len());
        let mut ordered = stream.buffer(count)?;
        rank_clusters::launch(stream, count, tiling, &bucketed, &starts, &mut ordered)?;
        stream.keep(&crate::SOURCES, "clusters.found", &ordered)?;
        Ok(InOrder { clusters: ordered, buckets: starts })
    }
}
