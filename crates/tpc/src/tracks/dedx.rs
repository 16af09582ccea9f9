//! Specific energy loss, as a truncated mean that is deaf to the Landau tail.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::Out;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct DedxCuts {
    /// Shares of the lowest and of the highest samples that are left out.
    pub drop_low: f32,
    pub drop_high: f32,
    /// Share of the electrons lost in a cm of drift.
    pub attachment: f32,
}

/// Moves the samples from `first` to `end` so that none before `rank` is above one from it on.
#[inline(always)]
fn partition_samples(samples: &mut Out<f32>, first: u32, end: u32, rank: u32) {
    let (mut low, mut high) = (first as i32, end as i32 - 1);
    while low < high && rank < end {
        let pivot = samples.get(rank);
        let (mut left, mut right) = (low, high);
        while left <= right {
            let (lower, upper) = (samples.get(left as u32), samples.get(right as u32));
            let swap = lower >= pivot && upper <= pivot;
            if swap {
                samples.set(left as u32, upper);
                samples.set(right as u32, lower);
            }
            left += i32::from(swap || lower < pivot);
            right -= i32::from(swap || upper > pivot);
        }
        if right < rank as i32 {
            low = left;
        }
        if (rank as i32) < left {
            high = right;
        }
    }
}

/// The mean of the first `count` samples without their lowest and highest; 0 if there are none.
#[inline(always)]
pub fn truncated_mean(cuts: DedxCuts, samples: &mut Out<f32>, count: u32) -> f32 {
    if count == 0 {
        return 0.0;
    }
    let first = ((cuts.drop_low * count as f32) as u32).min(count - 1);
    let end = count.saturating_sub((cuts.drop_high * count as f32 + 0.5) as u32).max(first + 1);
    partition_samples(samples, 0, count, end);
    if first > 0 {
        partition_samples(samples, 0, end, first);
    }
    let mut sum = 0.0;
    for place in first..end {
        sum += samples.get(place);
    }
    sum / (end - first) as f32
}
