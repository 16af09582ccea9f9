//! Decides which tracks a window reports.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, min};
use driftline_kernel::{In, Scatter, kernel};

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

/// One thread a chain: counts its clusters, or 0 if it is not reported. `reported` has a bit for each
/// cluster on a track of an earlier window, and is empty if windows do not overlap.
#[kernel]
pub fn judge_chains(
    index: u32,
    core: Core,
    min_clusters: u32,
    chains: In<Chain>,
    runs: In<Run>,
    fits: In<Fit>,
    slots: In<Slot>,

    reported: In<u32>,
    clusters: &mut u32,
    key: &mut u32,
    extent: &mut Extent,
    tallies: Scatter<u32>,
) {
    let (chain, run) = (chains.at(index), runs.at(index));
    *clusters = 0;
    *key = run.key;
    *extent = Extent { top: -f32::MAX, bottom: f32::MAX };
    let (mut kept, mut repeated) = (0, 0);
    for place in run.first..run.first + chain.count {
        let slot = slots.at(place);
        let z = slot.hit.z;
        if slot.marks & OUTLIER == 0 || kept == 0 {
            *extent = Extent { top: max(extent.top, z), bottom: min(extent.bottom, z) };
        }
        if slot.marks & OUTLIER == 0 {
            kept += 1;
            if !reported.is_empty() {
                repeated += (reported.at(slot.cluster >> 5) >> (slot.cluster & 31)) & 1;
            }
        }
    }
    if extent.top > core.margin || extent.top <= core.end || 2 * repeated > kept {
        return;
    }
    let failed = fits.at(index).hits == 0;
    if !failed && kept >= min_clusters {
        *clusters = kept;
        tallies.add(OUTLIERS, chain.count - kept);
    } else if extent.top <= core.start {
        tallies.add(if chain.count < min_clusters || !failed { SHORT_TRACKS } else { FAILED_FITS }, 1);
    }
}
