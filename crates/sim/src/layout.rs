//! Where a position lies in the detector.

use std::f64::consts::TAU;

use driftline_detector::{PadRow, Shape, Tpc};

/// The geometry of a valid TPC, ready for look-ups.
pub(crate) struct Layout<'a> {
    pub tpc: &'a Tpc,
    pub rows: Vec<PadRow>,
    /// Local x of the inner edge of the first row.
    pub inner: f64,
    /// Local x of the outer edge of the last row.
    pub outer: f64,
    /// Half the length of the longest row.
    pub half_length: f64,
    /// Distance of the farthest pad from the z axis.
    pub radius: f64,
    /// Sine and cosine of each sector's angle.
    axes: Vec<(f64, f64)>,
}

impl<'a> Layout<'a> {
    pub fn new(tpc: &'a Tpc) -> Self {
        let rows = tpc.pad_rows();
        let (first, last) = (rows[0], rows[rows.len() - 1]);
        let reach = |row: &PadRow| {
            let along = if tpc.shape == Shape::Cylindrical { 0.0 } else { row.half_length() };
            f64::from(libm::hypotf(row.x.abs() + 0.5 * row.pad_height, along))
        };
        Self {
            tpc,
            inner: f64::from(first.x - 0.5 * first.pad_height),
            outer: f64::from(last.x + 0.5 * last.pad_height),
            half_length: rows.iter().map(|row| f64::from(row.half_length())).fold(0.0, f64::max),
            radius: rows.iter().map(reach).fold(0.0, f64::max),
            axes: (0..tpc.sectors).map(|sector| libm::sincos(tpc.sector_angle(sector))).collect(),
            rows,
        }
    }

    /// The lowest and highest z of the drift volume.
    pub fn z_range(&self) -> (f64, f64) {
        let length = f64::from(self.tpc.drift_length);
        (if self.tpc.sides == 2 { -length } else { 0.0 }, length)
    }

    /// The sector of side 0 that covers a position's azimuth.
    pub fn wedge(&self, [x, y, _]: [f64; 3]) -> u32 {
        let turns = (libm::atan2(y, x) - f64::from(self.tpc.first_sector_angle)) / TAU;
        ((turns * f64::from(self.tpc.sectors)).round() as i32).rem_euclid(self.tpc.sectors as i32) as u32
    }

    /// The sector that reads a wedge at `z`, if that is in the drift volume.
    pub fn sector(&self, wedge: u32, z: f64) -> Option<u32> {
        let (low, high) = self.z_range();
        (low..=high).contains(&z).then_some(if z < 0.0 { wedge + self.tpc.sectors } else { wedge })
    }

    /// The coordinate that is constant along a wedge's rows: local x, or the radius.
    pub fn across(&self, wedge: u32, [x, y, _]: [f64; 3]) -> f64 {
        let (sin, cos) = self.axes[wedge as usize];
        if self.tpc.shape == Shape::Cylindrical { (x * x + y * y).sqrt() } else { x * cos + y * sin }
    }

    /// A position as (across the rows, along them, z). Along cylindrical rows is an arc length.
    pub fn local(&self, wedge: u32, position @ [x, y, z]: [f64; 3]) -> [f64; 3] {
        let (sin, cos) = self.axes[wedge as usize];
        let (across, left) = (self.across(wedge, position), y * cos - x * sin);
        match self.tpc.shape {
            Shape::Cylindrical => [across, across * libm::atan2(left, x * cos + y * sin), z],
            Shape::Flat | Shape::Plane => [across, left, z],
        }
    }

    /// The inverse of [`Self::local`].
    pub fn global(&self, wedge: u32, [mut x, mut y, z]: [f64; 3]) -> [f64; 3] {
        if self.tpc.shape == Shape::Cylindrical {
            let (sin, cos) = libm::sincos(y / x);
            (x, y) = (x * cos, x * sin);
        }
        let (sin, cos) = self.axes[wedge as usize];
        [x * cos - y * sin, x * sin + y * cos, z]
    }

    /// The row whose pads cover `x`. The search starts at `near`, and leaves it for the next.
    #[inline]
    pub fn row_at(&self, x: f32, near: &mut usize) -> Option<&PadRow> {
        let rows = self.rows.as_slice();
        while *near + 1 < rows.len() && x >= rows[*near + 1].x - 0.5 * rows[*near + 1].pad_height {
            *near += 1;
        }
        while *near > 0 && x < rows[*near].x - 0.5 * rows[*near].pad_height {
            *near -= 1;
        }
        let row = &rows[*near];
        ((x - row.x).abs() <= 0.5 * row.pad_height).then_some(row)
    }
}
