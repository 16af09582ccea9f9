//! Decides which tracks a window reports.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, min};
use driftline_kernel::{Block, In, Scatter, kernel};

use super::slices::{SLICES, slice_of_slots};
use crate::fit::filter::Fit;
use crate::fit::runs::{OUTLIER, Run, Slot};
use crate::merge::assemble::Chain;
use crate::tally::kinds::{FAILED_FITS, OUTLIERS, SHORT_TRACKS};

/// The range of z, falling with time, in which a track's earliest hit makes it the window's own.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Core {
    /// Two windows may see a track near their seam differently. So that neither leaves it to the
    /// other, a window also takes tracks from here on that the last one did not report.
    pub margin: f32,
    pub start: f32,
    pub end: f32,
}

/// The z of a track's earliest and latest hit.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Extent {
    pub top: f32,
    pub bottom: f32,
}

/// What some of a chain's slots hold.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SlotCensus {
    extent: Extent,
    kept: u32,
    /// Of those, the ones that an earlier window reported.
    repeated: u32,
}

impl SlotCensus {
    #[inline(always)]
    fn empty() -> SlotCensus {
        SlotCensus { extent: Extent { top: -f32::MAX, bottom: f32::MAX }, kept: 0, repeated: 0 }
    }

    #[inline(always)]
    fn add(&mut self, top: f32, bottom: f32, kept: u32, repeated: u32) {
        self.extent = Extent { top: max(self.extent.top, top), bottom: min(self.extent.bottom, bottom) };
        self.kept += kept;
        self.repeated += repeated;
    }
}

/// One block a chain: counts its clusters, or 0 if it is not reported. `reported` has a bit for each
/// cluster on a track of an earlier window, and is empty if windows do not overlap.
#[kernel(block = 32)]
pub fn judge_chains(
    block: Block,
    core: Core,
    min_clusters: u32,
    chains: In<Chain>,
    runs: In<Run>,
    fits: In<Fit>,
    slots: In<Slot>,
    reported: In<u32>,
    clusters: Scatter<u32>,
    keys: Scatter<u32>,
    extents: Scatter<Extent>,
    tallies: Scatter<u32>,
) {
    let mut slices = block.local::<SlotCensus, SLICES>();
    let index = block.index();
    let (chain, run) = (chains.at(index), runs.at(index));
    block.phase(SLICES as u32, |slice| {
        let ((first, end), mut census) = (slice_of_slots(run.first, chain.count, slice), SlotCensus::empty());
        for place in first..end {
            let Slot { hit, cluster, marks, .. } = slots.at(place);
            if marks & OUTLIER == 0 {
                let earlier = if reported.is_empty() { 0 } else { reported.at(cluster >> 5) };
                census.add(hit.z, hit.z, 1, (earlier >> (cluster & 31)) & 1);
            }
        }
        slices.set(slice, census);
    });
    // Every slice is counted.
    block.phase(1, |_| {
        let mut census = SlotCensus::empty();
        for slice in 0..SLICES as u32 {
            let SlotCensus { extent, kept, repeated } = slices.get(slice);
            census.add(extent.top, extent.bottom, kept, repeated);
        }
        // With its leading outliers, even a chain that kept no hit has an extent.
        let mut place = run.first;
        while place < run.first + chain.count && slots.at(place).marks & OUTLIER != 0 {
            census.add(slots.at(place).hit.z, slots.at(place).hit.z, 0, 0);
            place += 1;
        }
        let SlotCensus { extent, kept, repeated } = census;
        clusters.set(index, 0);
        keys.set(index, run.key);
        extents.set(index, extent);
        if extent.top > core.margin || extent.top <= core.end || 2 * repeated > kept {
            return;
        }
        let failed = fits.at(index).hits == 0;
        if !failed && kept >= min_clusters {
            clusters.set(index, kept);
            tallies.add(OUTLIERS, chain.count - kept);
        } else if extent.top <= core.start {
            tallies.add(if chain.count < min_clusters || !failed { SHORT_TRACKS } else { FAILED_FITS }, 1);
        }
    });
}
