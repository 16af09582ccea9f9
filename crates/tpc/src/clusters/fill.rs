//! The host's sequence from a section's digits to its tiles.

use driftline_runtime::primitives::offsets;
use driftline_runtime::{Buffer, primitives};

use super::Section;
use super::binning::{BLOCKFUL, count_bucket_digits, fill_buckets};
use super::equalise::{equalise_digits, forget_masked_pads};
use super::lanes::binning::{ARMFUL, count_bucket_digits_in_lanes, fill_buckets_in_lanes};
use super::supply::{SentChunk, Supply};
use super::tiles::{CORE_BUCKETS, flag_tiles, tally_noisy_pads};
use crate::error::Result;

/// A section's digits, binned and equalised.
pub struct Filled {
    /// Those that hold any.
    pub tiles: Buffer<u32>,
    /// Where each bucket starts among the entries.
    pub starts: Buffer<u32>,
    pub entries: Buffer<u32>,
}

impl Section<'_> {
    /// Where each bucket starts, and the entries.
    fn bin(&self, supply: &Supply, counters: &mut Buffer<u32>) -> Result<(Buffer<u32>, Buffer<u32>)> {
        let Self { stream, setup, digits, chunks, tiling, watch } = *self;
        let (columns, format) = (setup.columns, digits.format);
        let tile_count = tiling.lines * columns.count * tiling.slabs;
        let in_lanes = stream.device().has_lanes();
        let per_item = if in_lanes { ARMFUL } else { BLOCKFUL } as u32;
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

    pub(super) fn fill(&self, supply: &Supply, counters: &mut Buffer<u32>) -> Result<Filled> {
        let Self { stream, setup, tiling, .. } = *self;
        let (starts, mut entries) = self.bin(supply, counters)?;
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
        Ok(Filled { tiles, starts, entries })
    }
}
