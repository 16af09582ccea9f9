//! What a cluster's own size and charge say about its errors.
//!
//! The terms follow from the gas and the electronics. Their weights are a likelihood fit to the residuals
//! of simulated tracks.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, min, square};

use crate::Cluster;
use crate::geometry::Row;
use crate::records::{SPLIT_IN_PAD, SPLIT_IN_TIME};

/// Weight of the full drift's diffusion over the electrons. It is above 1 as their gains differ.
const DIFFUSION_WEIGHT: f32 = 2.6;
/// Weight of the cluster's own width over the electrons.
const WIDTH_WEIGHT: f32 = 0.55;
/// Weight of a width beyond that of one track, which betrays a second one.
const EXCESS_WEIGHT: f32 = 0.17;
/// Variances in pads² or bins²: of any cluster, of one that shares charge, and of one on the last pad.
const LEAST_VARIANCE: f32 = 0.001;
const SPLIT_VARIANCE: f32 = 0.02;
const EDGE_VARIANCE: f32 = 0.5;
/// Pads from the end of a row within which a cluster loses charge.
const EDGE_REACH: f32 = 1.2;
/// A cluster on the very end of a row may be the fringe of a track beside the pads. Its error of about a pad then
/// repeats row after row and does not average out, so its variance, in pads², is that of many such errors.
const FRINGE_VARIANCE: f32 = 64.0;
/// Pads from the end of a row within which a cluster may be such a fringe.
const FRINGE_REACH: f32 = 0.2;

/// How one electron's signal is spread along one axis, as variances in cm².
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Blur {
    /// By a full drift.
    pub diffusion: f32,
    /// By the pads or the shaper.
    pub response: f32,
}

impl Blur {
    /// The variance of a centroid of cells of size `cell`, in cm². `width` is in cells, `faintness` is the
    /// threshold over the charge, and `extra` is in cells².
    #[inline(always)]
    pub fn variance(&self, cell: f32, width: f32, per_electron: f32, faintness: f32, extra: f32) -> f32 {
        let cell2 = cell * cell;
        let width2 = width * width * cell2;
        let natural = self.diffusion + self.response;
        // A signal much narrower than a cell says only which cell it is in.
        let sharpness = max(1.0 - 2.0 * (0.75 * self.diffusion + self.response) / cell2, 0.0);
        let granularity = square(square(square(sharpness))) * (1.0 / 12.0);
        (DIFFUSION_WEIGHT * self.diffusion + WIDTH_WEIGHT * width2) * per_electron
            + EXCESS_WEIGHT * max(width2 - natural - cell2 * (1.0 / 12.0), 0.0)
            + cell2 * (LEAST_VARIANCE + granularity + square(faintness) + extra)
    }
}

/// The electronics and gas, as far as they set a cluster's errors.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Resolution {
    pub along_row: Blur,
    pub along_z: Blur,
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
    /// Variances of the position along the row and along z, in cm². A cluster that was given without
    /// a charge has those of its row. `clearance` is as for [`crate::pads::Pads::clearance`].
    #[inline(always)]
    pub fn variances(&self, row: &Row, cluster: &Cluster, clearance: f32) -> (f32, f32) {
        if cluster.total == 0 {
            return (row.error.y_y, row.error.z_z);
        }
        let per_charge = 1.0 / max(cluster.total as f32, self.threshold);
        let (per_electron, faintness) =
            (min(self.adc_per_electron * per_charge, 1.0), self.threshold * per_charge);
        let flags = u32::from(cluster.flags());
        let from_end = min(cluster.pad(), (row.pads - 1) as f32 - cluster.pad());
        let cut_off = max(1.0 - min(from_end, max(clearance, 0.0)) * (1.0 / EDGE_REACH), 0.0);
        let fringe = max(1.0 - max(from_end, 0.0) * (1.0 / FRINGE_REACH), 0.0);
        let pad_extra = SPLIT_VARIANCE * f32::from(flags & SPLIT_IN_PAD != 0)
            + EDGE_VARIANCE * cut_off * square(cut_off)
            + FRINGE_VARIANCE * square(fringe);
        let time_extra = SPLIT_VARIANCE * f32::from(flags & SPLIT_IN_TIME != 0);
        let y_y =
            self.along_row.variance(row.pad_width, cluster.sigma_pad(), per_electron, faintness, pad_extra);
        let z_z =
            self.along_z.variance(self.bin_length, cluster.sigma_time(), per_electron, faintness, time_extra);
        (y_y * self.variance_scale, z_z * self.variance_scale)
    }

    /// The cluster's charge, with what fell below the threshold.
    #[inline(always)]
    pub fn charge(&self, cluster: &Cluster) -> f32 {
        let lost = min(self.threshold / f32::from(cluster.peak.max(1)), 0.5);
        cluster.total as f32 / if cluster.peak == 0 { 1.0 } else { 1.0 - lost }
    }
}
