//! The rows that go in and come out.

use bytemuck::{Pod, Zeroable};
pub use driftline_track::NONE;

/// The time of a digit or cluster is below this many bins.
pub const MAX_TIME_BINS: u32 = 1 << 22;
/// A point lies within this many cm of the origin on each axis.
pub const MAX_COORDINATE: f32 = 1.0e5;

/// Steps to a pad or a time bin in a cluster's position.
pub const POSITION_STEPS: u32 = 64;
/// Steps to a pad or a time bin in a cluster's width.
pub const WIDTH_STEPS: f32 = 32.0;

pub const SPLIT_IN_PAD: u32 = 1;
pub const SPLIT_IN_TIME: u32 = 2;
pub const AT_EDGE: u32 = 4;
pub const SINGLE: u32 = 8;

pub const CROSSES_CATHODE: u32 = 1;
pub const JOINED: u32 = 2;

/// One sample of one pad.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Digit {
    /// See [`crate::Lines`].
    pub line: u32,
    /// In bins.
    pub time: u32,
    /// From 0 within the row.
    pub pad: u16,
    /// See [`crate::ChargeScale`].
    pub charge: u16,
}

/// A measured position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Point {
    /// In cm.
    pub x: f32,
    /// In cm.
    pub y: f32,
    /// In cm.
    pub z: f32,
    /// In any unit; 0 if unknown.
    pub charge: f32,
    /// From 0.
    pub event: u32,
}

/// The signal of one track in one pad row, in fixed point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Cluster {
    /// See [`crate::Lines`].
    pub line: u32,
    /// In 1/64 of a time bin.
    pub time_steps: u32,
    /// The pad in 1/64, above eight bits of flags.
    pub pad_and_flags: u32,
    /// Summed charge, in ADC counts.
    pub total: u32,
    /// Charge of the highest digit, in ADC counts.
    pub peak: u16,
    /// In 1/32 of a pad.
    pub pad_width_steps: u8,
    /// In 1/32 of a time bin.
    pub time_width_steps: u8,
}

impl Cluster {
    /// Rounds positions (pads, bins) to 1/64, widths to 1/32 and charges (ADC counts) to 1.
    pub fn new(
        line: u32,
        pad: f32,
        time: f64,
        sigma_pad: f32,
        sigma_time: f32,
        q_max: f32,
        q_tot: f32,
        flags: u8,
    ) -> Self {
        let pad_steps = (pad * POSITION_STEPS as f32 + 0.5) as u32;
        Cluster {
            line,
            time_steps: (time * f64::from(POSITION_STEPS) + 0.5) as u32,
            pad_and_flags: (pad_steps << 8) | u32::from(flags),
            total: (q_tot + 0.5) as u32,
            peak: (q_max + 0.5) as u16,
            pad_width_steps: width_steps(sigma_pad),
            time_width_steps: width_steps(sigma_time),
        }
    }

    /// Centroid, in pads.
    #[inline(always)]
    pub fn pad(&self) -> f32 {
        (self.pad_and_flags >> 8) as f32 * (1.0 / POSITION_STEPS as f32)
    }

    /// Centroid, in time bins.
    #[inline]
    pub fn time(&self) -> f64 {
        f64::from(self.time_steps) / f64::from(POSITION_STEPS)
    }

    /// Rms width, in pads.
    #[inline(always)]
    pub fn sigma_pad(&self) -> f32 {
        f32::from(self.pad_width_steps) * (1.0 / WIDTH_STEPS)
    }

    /// Rms width, in time bins.
    #[inline(always)]
    pub fn sigma_time(&self) -> f32 {
        f32::from(self.time_width_steps) * (1.0 / WIDTH_STEPS)
    }

    /// Charge of the highest digit, in ADC counts.
    pub fn q_max(&self) -> u16 {
        self.peak
    }

    /// Summed charge, in ADC counts.
    pub fn q_tot(&self) -> u32 {
        self.total
    }

    /// 1: shares charge along pads; 2: along time; 4: at the end of its row; 8: one pad or bin wide.
    #[inline(always)]
    pub fn flags(&self) -> u8 {
        self.pad_and_flags as u8
    }
}

#[inline(always)]
pub fn width_steps(width: f32) -> u8 {
    (width * WIDTH_STEPS + 0.5) as u8
}

/// A fitted track, at the end where the particle starts in the chamber, in the global frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Track {
    /// From 0.
    pub event: u32,
    /// In cm.
    pub x: f32,
    /// In cm.
    pub y: f32,
    /// In cm, for a collision at `time`.
    pub z: f32,
    /// Azimuth of the direction, in radians.
    pub phi: f32,
    /// pz / pT.
    pub tan_lambda: f32,
    /// In 1/GeV; 0 with no field.
    pub q_over_pt: f32,
    /// Lower triangle, row by row, for (u, z, phi, tan_lambda, q_over_pt); u is the offset to the
    /// left of the direction, in cm.
    pub covariance: [f32; 15],
    /// In GeV; 0 if unknown.
    pub pt: f32,
    /// Pseudorapidity.
    pub eta: f32,
    /// Of the fit, which uses the first leg.
    pub chi2: f32,
    /// The fit's degrees of freedom.
    pub ndf: u32,
    /// Clusters on all legs.
    pub clusters: u32,
    /// Half turns that it spans.
    pub legs: u32,
    /// Truncated mean charge per cm; 0 without charges.
    pub dedx: f32,
    /// Clusters that `dedx` was chosen from.
    pub dedx_clusters: u32,
    /// The time bin from which the three times count.
    pub origin_bin: u32,
    /// Estimated collision time, in µs.
    pub time: f32,
    /// Earliest collision time that keeps every cluster in the drift volume, in µs.
    pub time_min: f32,
    /// Latest such time, in µs.
    pub time_max: f32,
    /// 1: crosses the cathode; 2: joined from several pieces.
    pub flags: u32,
}

/// A cluster on a track.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Member {
    /// Position among the clusters found, or row among the clusters or points given.
    pub cluster: u32,
    /// Half turn of a looper, from 0.
    pub leg: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_keeps_fixed_point_values_exactly() {
        let time = f64::from(MAX_TIME_BINS) - 1.0 / 64.0;
        let cluster = Cluster::new(7, 15_000.25, time, 0.75, 100.0, 40.4, 150.5, 12);
        assert_eq!((cluster.pad(), cluster.time(), cluster.flags()), (15_000.25, time, 12));
        assert_eq!((cluster.sigma_pad(), cluster.sigma_time()), (0.75, 255.0 / 32.0));
        assert_eq!((cluster.q_max(), cluster.q_tot()), (40, 151));
    }
}
