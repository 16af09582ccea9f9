//! The digits behind each cluster. It is a pass of its own, so that a frame that does not ask pays nothing.

pub mod gather;
mod trace;

use crate::digits::DigitNames;
use driftline_runtime::Buffer;
use driftline_runtime::primitives::offsets;

use super::network::verdict::MAX_OFFSET;
use super::supply::{SentChunk, Supply};
use super::{Filled, InOrder, Section, Unordered};
use crate::error::{Result, within};
use gather::{DigitShare, ShareNumbers, gather_shares};
use trace::{PATCH_CELLS, assign_footprints, trace_clusters};

/// Time bins from a peak to the furthest of its digits, and so to the mean of their times.
const PATCH_REACH: u16 = 2;

impl Section<'_> {
    /// The digits of each cluster, by time and pad. The frame has `first_cluster` others before these.
    pub(super) fn find_shares(
        &self,
        filled: Filled,
        found: Unordered,
        InOrder { clusters, buckets }: &InOrder,
        first_cluster: u32,
        supply: &Supply,
    ) -> Result<Buffer<DigitShare>> {
        let (Self { stream, setup, digits, chunks, tiling, .. }, count) = (*self, clusters.len());
        let cells = within("clusters whose digits are listed at once", count.into(), u32::MAX / PATCH_CELLS)?
            * PATCH_CELLS;
        let (mut equals, mut footprints) = (stream.zeros(count)?, stream.buffer(count)?);
        let (mut shares, mut charges) = (stream.buffer(cells)?, stream.buffer(cells)?);
        trace_clusters::launch(
            stream,
            filled.tiles.len(),
            setup.columns,
            tiling,
            setup.clusters,
            &setup.rows,
            &filled.tiles,
            &filled.starts,
            &filled.entries,
            &found.clusters,
            &found.summits,
            &found.firsts,
            clusters,
            buckets,
            &mut equals,
            &mut footprints,
            &mut shares,
            &mut charges,
        )?;
        drop((filled, found));
        let (mut owners, mut counts) = (stream.buffer(count)?, stream.buffer(count)?);
        assign_footprints::launch(stream, count, &footprints, &equals, &mut owners, &mut counts)?;
        let (starts, total) = offsets(stream, &counts)?;

        let (mut lists, by_cell) = (stream.buffer(total)?, (digits.names == Some(DigitNames::Cells)).into());
        let is_moved = setup.judge.get().is_some_and(|judge| judge.moves_clusters());
        let reach = PATCH_REACH + if is_moved { MAX_OFFSET as u16 } else { PATCH_REACH };
        for &chunk in chunks {
            let first_row = digits.chunks[..chunk].iter().map(|earlier| earlier.len).sum();
            let numbers = ShareNumbers { first_row, first_cluster, by_cell, reach };
            supply.each(stream, &[chunk], |SentChunk { low, middle, top, .. }| {
                Ok(gather_shares::launch(
                    stream,
                    low.len(),
                    digits.format,
                    tiling,
                    numbers,
                    low,
                    middle,
                    top,
                    buckets,
                    &footprints,
                    &owners,
                    &shares,
                    &charges,
                    &starts,
                    &mut lists,
                )?)
            })?;
        }
        // The chunks are let go next.
        stream.synchronize()?;
        Ok(lists)
    }
}
