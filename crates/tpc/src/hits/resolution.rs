//! What a cluster's own size and charge say about its errors.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, square};

use crate::Cluster;
use crate::geometry::Row;
use crate::records::{SPLIT_IN_PAD, SPLIT_IN_TIME};

/// The electronics and gas, as far as they set a cluster's errors.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Resolution {
    /// Drift in one time bin, in cm.
    pub bin_length: f32,
    /// Signal of one electron, in ADC counts.
    pub adc_per_electron: f32,
    /// Zero-suppression threshold, in ADC counts.
    pub threshold: f32,
    /// Factor on all variances.
    pub variance_scale: f32,
}

impl Resolution {
    /// Variances of the position along the row and along z, in cm².
    #[inline(always)]
    pub fn variances(&self, row: &Row, cluster: &Cluster) -> (f32, f32) {
        let per_electron = 3.0 * self.adc_per_electron / max(cluster.total as f32, self.threshold);
        let flags = u32::from(cluster.flags());
        let pad = cluster.pad();
        let at_end = pad < 0.75 || pad > row.pads as f32 - 1.75;
        let mut y_y = square(cluster.sigma_pad()) * per_electron
            + 0.03
            + 0.04 * max(1.0 - 3.0 * cluster.sigma_pad(), 0.0);
        let mut z_z = square(cluster.sigma_time()) * per_electron + 0.03;
        if flags & (SPLIT_IN_PAD | SPLIT_IN_TIME) != 0 {
            y_y += 0.05;
            z_z += 0.05;
        }
        if at_end {
            y_y += 0.3;
        }
        (
            y_y * square(row.pad_width) * self.variance_scale,
            z_z * square(self.bin_length) * self.variance_scale,
        )
    }

    /// The cluster's charge, with what fell below the threshold.
    #[inline(always)]
    pub fn charge(&self, cluster: &Cluster) -> f32 {
        let peak = max(f32::from(cluster.peak), 2.0 * self.threshold);
        cluster.total as f32 * peak / max(peak - self.threshold, 1e-3)
    }
}
