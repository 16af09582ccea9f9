//! From digits to clusters in canonical order.

mod equalise;
mod fill;
pub mod find;
mod image;
mod lanes;
mod moments;
mod order;
mod peaks;
mod sections;
pub mod shares;
mod supply;
mod tile;
pub mod tiles;

use std::ops::Range;

use driftline_runtime::{Buffer, Stream};

use crate::Cluster;
use crate::derived::Setup;
use crate::digits::PackedDigits;
use crate::digits::format::DigitFormat;
use crate::error::Result;
use crate::launch::offsets;
use crate::pass::Pass;
use crate::tally::Tallies;
use fill::Filled;
use find::find_clusters;
use lanes::find::find_clusters_in_lanes;
use order::{bucket_clusters, count_clusters, rank_clusters};
use sections::Sections;
use shares::gather::DigitShare;
use supply::Supply;
use tiles::{CORE_BINS, CORE_BUCKETS, HALO, NoiseWatch, Tiling};

/// From this many time bins on, one in eight is enough to tell a noisy pad.
const LONG_WATCH: u32 = 1024;

/// The lines that are being clustered.
#[derive(Clone, Copy)]
struct Section<'a> {
    stream: &'a Stream,
    setup: &'a Setup,
    format: DigitFormat,
    tiling: Tiling,
    watch: NoiseWatch,
}

/// A section's clusters in canonical order.
struct InOrder {
    clusters: Buffer<Cluster>,
    /// Where each bucket of a line's time bins starts among them.
    buckets: Buffer<u32>,
}

/// Clusters a frame section by section. It hands over each section's clusters, their digits if those are to
/// be named, and the share done.
pub fn find(
    pass: &Pass,
    digits: &PackedDigits,
    tallies: &mut Tallies,
    mut deliver: impl FnMut(Buffer<Cluster>, Option<Buffer<DigitShare>>, f32) -> Result<()>,
) -> Result<()> {
    let (stream, setup) = (&pass.stream, pass.setup);
    let mut supply = Supply::new(pass, digits, pass.budget / 6)?;
    let slabs = (digits.times.len() as u32).div_ceil(CORE_BINS);
    let counters_per_line =
        u64::from(slabs * CORE_BUCKETS) * u64::from(setup.columns.count) + u64::from(setup.columns.pads);
    // Listing the digits of clusters takes nearly three times the memory.
    let bytes = pass.budget / if digits.names.is_some() { 16 } else { 6 };
    let sections = Sections::new(digits, setup.layout.rows, counters_per_line, bytes);
    let watch = noise_watch(setup, &digits.times, pass.events.is_some());

    let (plan, mut count) = (sections.plan()?, 0_u32);
    for (done, lines) in (1..).zip(&plan) {
        let tiling = Tiling {
            first_line: lines.start,
            lines: lines.len() as u32,
            slabs,
            first_time: digits.times.start,
        };
        let section = Section { stream, setup, format: digits.format, tiling, watch };
        let (mut counters, chunks) = (Tallies::counters(stream)?, &sections.chunks_of(lines));
        let filled = section.fill(&supply, chunks, &mut counters)?;
        let found = section.find_unordered(&filled, &mut counters)?;
        let filled = digits.names.map(|_| filled);
        tallies.add(stream, &counters)?;
        // Duplicate digits must be reported before their clusters are used.
        stream.synchronize()?;
        let is_needed = |chunk| sections.is_needed_from(chunk, lines.end);
        supply.keep(|chunk| is_needed(chunk) || (filled.is_some() && chunks.contains(&chunk)))?;
        let ordered = section.put_in_order(found)?;
        let shares = filled
            .map(|filled| section.find_shares(filled, &ordered, count, digits, &supply, chunks))
            .transpose()?;
        supply.keep(is_needed)?;
        count = count.wrapping_add(ordered.clusters.len());
        deliver(ordered.clusters, shares, done as f32 / plan.len() as f32)?;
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
    fn find_unordered(&self, filled: &Filled, counters: &mut Buffer<u32>) -> Result<Buffer<Cluster>> {
        let (Self { stream, setup, tiling, .. }, Filled { tiles, starts, entries }) = (*self, filled);
        let mut found = stream.buffer(entries.len())?;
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
            &mut count,
            counters,
        )?;
        found.truncate(stream.read_at(&count, 0)?);
        Ok(found)
    }

    fn put_in_order(&self, found: Buffer<Cluster>) -> Result<InOrder> {
        let Self { stream, tiling, .. } = *self;
        let mut counts = stream.zeros(tiling.lines * tiling.slabs * CORE_BUCKETS)?;
        let mut places = stream.buffer(found.len())?;
        count_clusters::launch(stream, found.len(), tiling, &found, &mut places, &mut counts)?;
        let (starts, count) = offsets(stream, &counts)?;
        let mut bucketed = stream.buffer(count)?;
        bucket_clusters::launch(stream, found.len(), tiling, &found, &places, &starts, &mut bucketed)?;
        drop(found);
        let mut ordered = stream.buffer(count)?;
        rank_clusters::launch(stream, count, tiling, &bucketed, &starts, &mut ordered)?;
        stream.keep(&crate::SOURCES, "clusters.found", &ordered)?;
        Ok(InOrder { clusters: ordered, buckets: starts })
    }
}
