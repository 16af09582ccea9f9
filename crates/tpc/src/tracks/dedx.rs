//! Specific energy loss, as a truncated mean that is deaf to the Landau tail.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::Out;
use driftline_kernel::math::max;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct DedxCuts {
    /// Shares of the lowest and of the highest samples that are left out.
    pub drop_low: f32,
    pub drop_high: f32,
    /// Share of the electrons lost in a cm of drift.
    pub attachment: f32,
}

/// Halvings of the samples' range. The error of a sum is of second order in what is left of it.
const BISECTIONS: u32 = 10;

/// The sum of the lowest `rank` of the first `count` samples. It finds the level that they reach by
/// bisection, which unlike sorting takes the same steps in every thread.
#[inline(always)]
fn sum_of_lowest(samples: &Out<f32>, count: u32, rank: u32) -> f32 {
    // The bits of a positive float rise with it, as its logarithm does.
    let (mut low, mut high) = (u32::MAX, 0);
    for place in 0..count {
        low = low.min(samples.get(place).to_bits());
        high = high.max(samples.get(place).to_bits());
    }
    for _ in 0..BISECTIONS {
        let middle = low + (high - low) / 2;
        let mut below = 0;
        for place in 0..count {
            below += u32::from(samples.get(place).to_bits() <= middle);
        }
        if below < rank {
            low = middle;
        } else {
            high = middle;
        }
    }
    let level = f32::from_bits(high);
    let mut shortfall = 0.0;
    for place in 0..count {
        shortfall += max(level - samples.get(place), 0.0);
    }
    rank as f32 * level - shortfall
}

/// The mean of the first `count` samples, all positive, without their lowest and highest; 0 if there are none.
#[inline(always)]
pub fn truncated_mean(cuts: DedxCuts, samples: &Out<f32>, count: u32) -> f32 {
    if count == 0 {
        return 0.0;
    }
    let first = ((cuts.drop_low * count as f32) as u32).min(count - 1);
    let end = count.saturating_sub((cuts.drop_high * count as f32 + 0.5) as u32).max(first + 1);
    let dropped = if first > 0 { sum_of_lowest(samples, count, first) } else { 0.0 };
    (sum_of_lowest(samples, count, end) - dropped) / (end - first) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_is_that_of_the_sorted_samples() {
        let mut samples: Vec<f32> = (0..100).map(|n| 20.0 + 900.0 / (1 + n * 37 % 100) as f32).collect();
        let cuts = DedxCuts { drop_low: 0.1, drop_high: 0.4, attachment: 0.0 };
        let found = truncated_mean(cuts, &Out::new(&mut samples), 100);
        samples.sort_by(f32::total_cmp);
        assert!((found / (samples[10..60].iter().sum::<f32>() / 50.0) - 1.0).abs() < 1e-3);
        assert_eq!(truncated_mean(cuts, &Out::new(&mut [7.0]), 1), 7.0);
    }
}
