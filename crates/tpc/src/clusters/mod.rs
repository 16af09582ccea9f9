//! From digits to clusters in canonical order.

pub mod find;
mod image;
mod moments;
mod order;
mod sections;
mod tiles;

use driftline_runtime::{Buffer, Event, Stream, primitives};

use crate::Cluster;
use crate::derived::Setup;
use crate::digits::format::DigitFormat;
use crate::digits::{Chunk, PackedDigits};
use crate::error::Result;
use crate::launch::offsets;
use crate::tally::Tallies;
use find::find_clusters;
use order::{BUCKETS_PER_SLAB, bucket_clusters, count_clusters, rank_clusters};
use sections::Sections;
use tiles::{BORDER, CORE_BINS, HALO, TILE_PADS, Tiling, count_digits, place_digits, tally_noisy_pads};

/// A chunk on its way to the device.
struct SentChunk {
    low: Buffer<u32>,
    middle: Buffer<u16>,
    top: Buffer<u16>,
    arrived: Event,
}

impl SentChunk {
    fn new(uploads: &Stream, chunk: &Chunk) -> Result<Self> {
        Ok(Self {
            low: uploads.upload_shared(&chunk.low)?,
            middle: uploads.upload_shared(&chunk.middle)?,
            top: uploads.upload_shared(&chunk.top)?,
            arrived: uploads.record()?,
        })
    }
}

/// Clusters a frame section by section, and hands over each section's clusters with the share done.
pub fn find(
    stream: &Stream,
    uploads: &Stream,
    setup: &Setup,
    digits: &PackedDigits,
    triggered: bool,
    tallies: &mut Tallies,
    mut deliver: impl FnMut(Buffer<Cluster>, f32) -> Result<()>,
) -> Result<()> {
    let sent =
        digits.chunks.iter().map(|chunk| SentChunk::new(uploads, chunk)).collect::<Result<Vec<_>>>()?;
    let (pads, bins) = (setup.max_pads, digits.times.len() as u32);
    let columns = if pads <= TILE_PADS - 2 * BORDER { 1 } else { pads.div_ceil(TILE_PADS - 2 * HALO) };
    let slabs = bins.div_ceil(CORE_BINS);
    let counters_per_line = u64::from(slabs) * u64::from(columns + BUCKETS_PER_SLAB) + u64::from(pads);
    let sections = Sections::new(digits, setup.layout.rows, counters_per_line);
    let watched_bins = if triggered { setup.drift_bins } else { setup.drift_bins.max(bins) };
    let max_digits = (setup.noisy_occupancy * watched_bins as f32) as u32;

    let plan = sections.plan()?;
    for (done, lines) in (1..).zip(&plan) {
        let (first_line, first_time) = (lines.start, digits.times.start);
        let tiling = Tiling { first_line, lines: lines.len() as u32, columns, slabs, first_time, pads };
        let chunks: Vec<_> = sections.chunks_of(lines).into_iter().map(|chunk| &sent[chunk]).collect();
        let mut counters = Tallies::counters(stream)?;
        let found = find_unordered(stream, setup, digits.format, tiling, max_digits, &chunks, &mut counters)?;
        tallies.add(stream, &counters)?;
        // Duplicate digits must be reported before their clusters are used.
        stream.synchronize()?;
        deliver(put_in_order(stream, tiling, found)?, done as f32 / plan.len() as f32)?;
    }
    Ok(())
}

fn find_unordered(
    stream: &Stream,
    setup: &Setup,
    format: DigitFormat,
    tiling: Tiling,
    max_digits: u32,
    chunks: &[&SentChunk],
    counters: &mut Buffer<u32>,
) -> Result<Buffer<Cluster>> {
    let mut counts = stream.zeros(tiling.lines * tiling.columns * tiling.slabs)?;
    let mut pad_counts = stream.zeros(tiling.lines * tiling.pads)?;
    for SentChunk { low, middle, top, arrived } in chunks {
        stream.wait(arrived)?;
        count_digits::launch(
            stream,
            low.len(),
            format,
            tiling,
            low,
            middle,
            top,
            &mut counts,
            &mut pad_counts,
        )?;
    }
    tally_noisy_pads::launch(stream, pad_counts.len(), max_digits, &pad_counts, counters)?;
    let tiles = primitives::compact(stream, &counts)?;
    let (starts, total) = offsets(stream, &counts)?;

    let mut cursors = counts;
    let tile_count = cursors.len();
    stream.copy(&starts, 0, &mut cursors, 0, tile_count)?;
    let mut entries = stream.buffer(total)?;
    for SentChunk { low, middle, top, .. } in chunks {
        place_digits::launch(
            stream,
            low.len(),
            format,
            tiling,
            max_digits,
            low,
            middle,
            top,
            &pad_counts,
            &mut cursors,
            &mut entries,
        )?;
    }

    let mut found = stream.buffer(total)?;
    let mut count = stream.zeros(1)?;
    find_clusters::launch(
        stream,
        tiles.len(),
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

fn put_in_order(stream: &Stream, tiling: Tiling, found: Buffer<Cluster>) -> Result<Buffer<Cluster>> {
    let count = found.len();
    let mut counts = stream.zeros(tiling.lines * tiling.slabs * BUCKETS_PER_SLAB)?;
    let mut places = stream.buffer(count)?;
    count_clusters::launch(stream, count, tiling, &found, &mut places, &mut counts)?;
    let starts = primitives::scan(stream, &counts)?;
    let mut bucketed = stream.buffer(count)?;
    bucket_clusters::launch(stream, count, tiling, &found, &places, &starts, &mut bucketed)?;
    let mut ordered = stream.buffer(count)?;
    rank_clusters::launch(stream, count, tiling, &bucketed, &starts, &mut ordered)?;
    Ok(ordered)
}
