//! Rounding of charges and widths.

use bytemuck::{Pod, Zeroable};
use driftline_tpc::Cluster;

/// The significant bits that a file keeps.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Precision {
    pub charge_bits: u32,
    pub width_bits: u32,
}

#[inline(always)]
pub fn bit_length(value: u32) -> u32 {
    32 - value.leading_zeros()
}

/// Rounds half up, or down where that would pass `most`.
#[inline(always)]
fn to_significant(value: u32, bits: u32, most: u32) -> u32 {
    let step = 1_u32 << bit_length(value).saturating_sub(bits);
    let rest = value & (step - 1);
    let below = value - rest;
    if 2 * rest >= step && most - below >= step { below + step } else { below }
}

impl Precision {
    #[inline(always)]
    pub fn rounded(&self, cluster: Cluster) -> Cluster {
        Cluster {
            total: to_significant(cluster.total, self.charge_bits, u32::MAX),
            peak: to_significant(u32::from(cluster.peak), self.charge_bits, 0xffff) as u16,
            pad_width_steps: to_significant(u32::from(cluster.pad_width_steps), self.width_bits, 0xff) as u8,
            time_width_steps: to_significant(u32::from(cluster.time_width_steps), self.width_bits, 0xff)
                as u8,
            ..cluster
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_round_half_up_within_their_range() {
        for (value, rounded) in [(0, 0), (15, 15), (17, 18), (99, 96), (100, 104), (247, 240), (255, 240)] {
            assert_eq!(to_significant(value, 4, 0xff), rounded, "{value}");
        }
        assert_eq!(to_significant(255, 4, 0xffff), 256);
        assert_eq!(to_significant(u32::MAX, 1, u32::MAX), 1 << 31);
        assert_eq!(to_significant(u32::MAX, 32, u32::MAX), u32::MAX);
    }
}
