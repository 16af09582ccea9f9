//! From digits to clusters in canonical order.

mod equalise;
pub mod find;
mod image;
mod lanes;
mod moments;
mod order;
mod peaks;
mod sections;
mod supply;
mod tile;
pub mod tiles;

use std::ops::Range;

use driftline_runtime::{Buffer, Stream, primitives};

use crate::Cluster;
use crate::derived::Setup;
use crate::digits::PackedDigits;
use crate::digits::format::DigitFormat;
use crate::error::Result;
use crate::launch::offsets;
use crate::pass::Pass;
use crate::tally::Tallies;
use equalise::{equalise_digits, forget_masked_pads};
use find::find_clusters;
use lanes::binning::{ARMFUL, count_bucket_digits_in_lanes, fill_buckets_in_lanes};
use lanes::find::find_clusters_in_lanes;
use order::{bucket_clusters, count_clusters, rank_clusters};
use sections::Sections;
use supply::{SentChunk, Supply};
use tiles::{
    CORE_BINS, CORE_BUCKETS, HALO, HANDFUL, NoiseWatch, Tiling, count_bucket_digits, fill_buckets,
    flag_tiles, tally_noisy_pads,
};

/// From this many time bins on, one in eight is enough to tell a noisy pad.
const LONG_WATCH: u32 = 1024;

/// The lines that are being clustered.
struct Section<'a> {
    stream: &'a Stream,
    setup: &'a Setup,
    format: DigitFormat,
    tiling: Tiling,
    watch: NoiseWatch,
}

/// Clusters a frame section by section, and hands over each section's clusters with the share done.
pub fn find(
    pass: &Pass,
    digits: &PackedDigits,
    tallies: &mut Tallies,
    mut deliver: impl FnMut(Buffer<Cluster>, f32) -> Result<()>,
) -> Result<()> {
    let (stream, setup) = (&pass.stream, pass.setup);
    let mut supply = Supply::new(pass, digits, pass.budget / 6)?;
    let slabs = (digits.times.len() as u32).div_ceil(CORE_BINS);
    let counters_per_line =
        u64::from(slabs * CORE_BUCKETS) * u64::from(setup.columns.count) + u64::from(setup.columns.pads);
    let sections = Sections::new(digits, setup.layout.rows, counters_per_line, pass.budget / 6);
    let watch = noise_watch(setup, &digits.times, pass.events.is_some());

    let plan = sections.plan()?;
    for (done, lines) in (1..).zip(&plan) {
        let tiling = Tiling {
            first_line: lines.start,
            lines: lines.len() as u32,
            slabs,
            first_time: digits.times.start,
        };
        let section = Section { stream, setup, format: digits.format, tiling, watch };
        let mut counters = Tallies::counters(stream)?;
        let found = section.find_unordered(&supply, &sections.chunks_of(lines), &mut counters)?;
        tallies.add(stream, &counters)?;
        // Duplicate digits must be reported before their clusters are used.
        stream.synchronize()?;
        supply.keep(|chunk| sections.is_needed_from(chunk, lines.end))?;
        deliver(section.put_in_order(found)?, done as f32 / plan.len() as f32)?;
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
    /// Where each bucket starts, and the entries.
    fn bin(
        &self,
        supply: &Supply,
        chunks: &[usize],
        counters: &mut Buffer<u32>,
    ) -> Result<(Buffer<u32>, Buffer<u32>)> {
        let Self { stream, setup, format, tiling, watch } = *self;
        let columns = setup.columns;
        let tile_count = tiling.lines * columns.count * tiling.slabs;
        let in_lanes = stream.device().has_lanes();
        let per_item = if in_lanes { ARMFUL } else { HANDFUL } as u32;
        let count = if in_lanes { count_bucket_digits_in_lanes::launch } else { count_bucket_digits::launch };
        let fill = if in_lanes { fill_buckets_in_lanes::launch } else { fill_buckets::launch };
        let mut counts = stream.zeros(tile_count * CORE_BUCKETS)?;
        let mut pad_counts = stream.zeros(tiling.lines * columns.pads)?;
        supply.each(stream, chunks, |SentChunk { low, middle, top, .. }| {
            Ok(count(
                stream,
                low.len().div_ceil(per_item),
                format,
                columns,
                tiling,
                watch,
                low,
                middle,
                top,
                &mut counts,
                &mut pad_counts,
            )?)
        })?;
        if !setup.maps.pads.is_empty() {
            forget_masked_pads::launch(
                stream,
                pad_counts.len(),
                columns,
                tiling,
                &setup.maps.pads,
                &mut pad_counts,
            )?;
        }
        tally_noisy_pads::launch(stream, pad_counts.len(), watch, &pad_counts, counters)?;
        let (starts, total) = offsets(stream, &counts)?;

        let mut cursors = counts;
        stream.copy(&starts, 0, &mut cursors, 0, tile_count * CORE_BUCKETS)?;
        let mut entries = stream.buffer(total)?;
        supply.each(stream, chunks, |SentChunk { low, middle, top, .. }| {
            Ok(fill(
                stream,
                low.len().div_ceil(per_item),
                format,
                columns,
                tiling,
                watch,
                low,
                middle,
                top,
                &pad_counts,
                &mut cursors,
                &mut entries,
                counters,
            )?)
        })?;
        Ok((starts, entries))
    }

    fn find_unordered(
        &self,
        supply: &Supply,
        chunks: &[usize],
        counters: &mut Buffer<u32>,
    ) -> Result<Buffer<Cluster>> {
        let Self { stream, setup, tiling, .. } = *self;
        let (starts, mut entries) = self.bin(supply, chunks, counters)?;
        let mut flags = stream.buffer(starts.len() / CORE_BUCKETS)?;
        flag_tiles::launch(stream, flags.len(), &starts, &mut flags)?;
        let tiles = primitives::compact(stream, &flags)?;
        let (columns, gains) = (setup.columns, &setup.maps.pads);
        if !gains.is_empty() {
            equalise_digits::launch(
                stream,
                tiles.len(),
                columns,
                tiling,
                gains,
                &tiles,
                &starts,
                &mut entries,
                counters,
            )?;
        }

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
            &tiles,
            &starts,
            &entries,
            &mut found,
            &mut count,
            counters,
        )?;
        found.truncate(stream.read_at(&count, 0)?);
        Ok(found)
    }

    fn put_in_order(&self, found: Buffer<Cluster>) -> Result<Buffer<Cluster>> {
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
        Ok(ordered)
    }
}
