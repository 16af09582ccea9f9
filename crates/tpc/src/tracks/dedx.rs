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

/// Halvings of the samples' range that one look at them decides, and the parts that those cut it into.
const HALVINGS: u32 = 5;
const PARTS: usize = 1 << HALVINGS;
/// Looks. The error of a sum is of second order in what is then left of the range.
const LOOKS: u32 = 2;

/// The part of a range of bit patterns in which the lowest `rank` of the first `count` samples end.
#[inline(always)]
fn narrowed(samples: &Out<f32>, count: u32, rank: u32, low: u32, high: u32) -> (u32, u32) {
    let (mut levels, mut below) = ([0; PARTS], [0_u32; PARTS]);
    for part in 0..PARTS {
        let (mut from, mut to) = (low, high);
        for halving in (0..HALVINGS).rev() {
            let middle = from + (to - from) / 2;
            (from, to) = if (part >> halving) & 1 == 1 { (middle, to) } else { (from, middle) };
        }
        levels[part] = from;
    }
    for place in 0..count {
        let bits = samples.get(place).to_bits();
        for part in 0..PARTS {
            below[part] += u32::from(bits <= levels[part]);
        }
    }
    let (mut from, mut to) = (low, high);
    for part in 1..PARTS {
        (from, to) = if below[part] < rank { (levels[part], to) } else { (from, to.min(levels[part])) };
    }
    (from, to)
}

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
    for _ in 0..LOOKS {
        (low, high) = narrowed(samples, count, rank, low, high);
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
