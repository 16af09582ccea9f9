//! The geometry that follows from a description.

use std::f64::consts::{PI, TAU};

use crate::{Pads, RowGroup, Shape, Tpc};

/// One pad row, the same in every sector. Pad `n` is centred `(n - (pads - 1) / 2) * pad_width`
/// along the row from the sector's centre line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PadRow {
    /// Local x (the radius, if cylindrical) of its centre, in cm.
    pub x: f32,
    /// A pad's extent in x, in cm.
    pub pad_height: f32,
    /// A pad's extent along the row, in cm.
    pub pad_width: f32,
    /// Number of pads.
    pub pads: u32,
}

impl PadRow {
    /// From the sector's centre line to the outer edge of the last pad, in cm.
    pub fn half_length(&self) -> f32 {
        0.5 * self.pads as f32 * self.pad_width
    }
}

impl Tpc {
    /// Every row of a sector, from the inside out.
    pub fn pad_rows(&self) -> Vec<PadRow> {
        self.rows.iter().flat_map(|group| (0..group.count).map(|row| self.pad_row(group, row))).collect()
    }

    /// Sectors on all sides.
    pub fn all_sectors(&self) -> u32 {
        self.sectors * self.sides
    }

    /// Azimuth of a sector's centre line, in radians.
    pub fn sector_angle(&self, sector: u32) -> f64 {
        f64::from(self.first_sector_angle) + TAU * f64::from(sector % self.sectors) / f64::from(self.sectors)
    }

    /// Length of a row at `x` from one sector edge to the other, in cm; infinite on a plane.
    pub fn sector_width(&self, x: f32) -> f32 {
        let half_angle = PI / f64::from(self.sectors);
        match self.shape {
            Shape::Flat => 2.0 * x * libm::tan(half_angle) as f32,
            Shape::Cylindrical => 2.0 * x * half_angle as f32,
            Shape::Plane => f32::INFINITY,
        }
    }

    /// Drift in one time bin, in cm.
    pub fn bin_length(&self) -> f32 {
        self.drift_velocity * self.time_bin
    }

    pub(crate) fn pad_row(&self, group: &RowGroup, row: u32) -> PadRow {
        let x = group.x + row as f32 * group.pitch;
        let width = self.sector_width(x) - 2.0 * self.edge_gap;
        let pads = match &group.pads {
            Some(Pads::Each(pads)) => *pads,
            Some(Pads::Listed(pads)) => pads.get(row as usize).copied().unwrap_or(0),
            None => group.pad_width.map_or(0, |pad_width| (width / pad_width) as u32),
        };
        PadRow {
            x,
            pad_height: group.pad_height.unwrap_or(group.pitch),
            pad_width: group.pad_width.unwrap_or(width / pads as f32),
            pads,
        }
    }
}
