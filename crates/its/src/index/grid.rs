//! The grid of one layer in one readout frame, and the search of a window in it.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::In;
use driftline_kernel::math::{clamp, max, min};
use driftline_track::{Helix, NONE, Spread};

use crate::surfaces::{DISC, PLANE, Surface};

/// One turn of [`bearing`].
pub const FULL_BEARING: f32 = 4.0;

/// Hits of one layer are on different modules if they are this share of its depth apart.
const MODULE_SPACING: f32 = 0.15;

/// What a search reads of a hit. Lengths are in cm.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Hit {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    /// The area of its layer for each hit near it, in cm²; 0 once it is used.
    pub room: f32,
}

/// The rest of a hit.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Origin {
    pub variances: [f32; 2],
    pub row: u32,
    /// Its group times the number of surfaces, plus its surface.
    pub grid: u32,
}

/// Cells in columns around the axis (on a plane, along y), each cut into bins along the other coordinate.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Grid {
    pub first_cell: u32,
    /// A power of two; 0 if it has no hits.
    pub columns: u32,
    pub bins: u32,
    pub low: [f32; 2],
    /// Cells for a unit of each coordinate.
    pub scale: [f32; 2],
    /// The largest among its hits.
    pub variances: [f32; 2],
    /// About the most [`Hit::room`] that any of them has.
    pub room: f32,
    pub spare: [u32; 2],
}

/// Rises with the azimuth, at from half to once its rate, and takes one division.
#[inline(always)]
pub fn bearing(x: f32, y: f32) -> f32 {
    let sine = y / max(x.abs() + y.abs(), 1e-30);
    if x < 0.0 { 3.0 - sine } else { 1.0 + sine }
}

/// The slope of [`bearing`] against the azimuth, from that angle's cosine and sine.
#[inline(always)]
pub fn bearing_rate(cos: f32, sin: f32) -> f32 {
    1.0 / (2.0 * (cos * sin).abs() + 1.0)
}

/// A rectangle in a grid's coordinates.
#[derive(Clone, Copy)]
pub struct Window {
    pub centre: [f32; 2],
    pub half: [f32; 2],
}

impl Surface {
    /// A hit's radius, z or x.
    #[inline(always)]
    pub fn depth_of(&self, hit: Hit) -> f32 {
        self.coordinates(hit.x, hit.y, hit.z).0
    }

    /// Whether hits at these depths are on different modules, and so can be one track's.
    #[inline(always)]
    pub fn are_apart(&self, a: f32, b: f32) -> bool {
        self.depth > 0.0 && (a - b).abs() > MODULE_SPACING * self.depth
    }

    /// A point in the coordinates of its grids.
    #[inline(always)]
    pub fn chart(&self, x: f32, y: f32, z: f32) -> [f32; 2] {
        if self.kind == PLANE { [y, z] } else { [bearing(x, y), self.coordinates(x, y, z).1] }
    }

    /// The window around a point: so many cm around the axis (or along y), and along the other coordinate.
    #[inline(always)]
    pub fn window(&self, x: f32, y: f32, z: f32, lateral: f32, along: f32) -> Window {
        let (cos, sin) = self.axis(x, y);
        let angle = lateral / max(x.mul_add(cos, y * sin), 1e-3);
        let turn = if angle > 1.0 { FULL_BEARING } else { angle * min(bearing_rate(cos, sin) + angle, 1.0) };
        Window { centre: self.chart(x, y, z), half: [if self.kind == PLANE { lateral } else { turn }, along] }
    }

    /// The window that holds every hit within `gate` of a helix that is on the surface, whatever the hit's depth.
    #[inline(always)]
    pub fn window_of(&self, helix: &Helix, ahead: f32, left: f32, spread: Spread, gate: f32) -> Window {
        let (u, z) = ((gate * spread.u_u).sqrt(), (gate * spread.z_z).sqrt());
        let (forward, side, disc) = (ahead.abs(), left.abs(), self.kind == DISC);
        let path = (self.depth + if disc { z } else { u * side }) / self.steepness(ahead, helix.tan_lambda);
        let along =
            if disc { path.mul_add(forward, u * side) } else { path.mul_add(helix.tan_lambda.abs(), z) };
        self.window(helix.x, helix.y, helix.z, path.mul_add(side, u * forward), along)
    }
}

impl Grid {
    /// The column and the bin of a point. Beyond the ends of either, it is the last.
    #[inline(always)]
    pub fn cell_of(&self, point: [f32; 2]) -> (u32, u32) {
        (self.slot(0, point[0], self.columns), self.slot(1, point[1], self.bins))
    }

    #[inline(always)]
    fn slot(&self, axis: usize, value: f32, count: u32) -> u32 {
        (((value - self.low[axis]) * self.scale[axis]) as u32).min(count - 1)
    }

    #[inline(always)]
    pub fn scan(&self, window: Window, periodic: bool) -> Scan {
        let mut scan = Scan {
            grid_cell: self.first_cell,
            bins: self.bins,
            mask: self.columns.wrapping_sub(1),
            column: 0,
            columns: 0,
            first_bin: 0,
            end_bin: 0,
            at: 0,
            end: 0,
        };
        let Window { centre, half } = window;
        let (low, high) = (centre[1] - half[1], centre[1] + half[1]);
        if self.columns == 0 || high < self.low[1] || (low - self.low[1]) * self.scale[1] > self.bins as f32 {
            return scan;
        }
        scan.first_bin = self.slot(1, low, self.bins);
        scan.end_bin = self.slot(1, high, self.bins).max(scan.first_bin) + 1;
        // A turn is added, so that a window over the seam starts at a positive column.
        let (middle, width) = if periodic {
            (centre[0] + FULL_BEARING, clamp(half[0], 0.0, 0.5 * FULL_BEARING))
        } else {
            (centre[0], half[0])
        };
        let most = if periodic { 4 * self.columns } else { self.columns };
        scan.column = self.slot(0, middle - width, most);
        scan.columns = (self.slot(0, middle + width, most).saturating_sub(scan.column) + 1).min(self.columns);
        scan
    }
}

/// The loose hits in a window, one by one.
#[derive(Clone, Copy)]
pub struct Scan {
    grid_cell: u32,
    bins: u32,
    mask: u32,
    column: u32,
    columns: u32,
    first_bin: u32,
    end_bin: u32,
    at: u32,
    end: u32,
}

impl Scan {
    /// The next hit, or `NONE`. Each takes one of `trials`, and there are none once those are spent.
    #[inline(always)]
    pub fn next(&mut self, index: Index, trials: &mut u32) -> u32 {
        while self.at == self.end && self.columns > 0 {
            let cell = self.grid_cell + (self.column & self.mask) * self.bins;
            self.at = index.starts.at(cell + self.first_bin);
            self.end = index.starts.at(cell + self.end_bin);
            self.column += 1;
            self.columns -= 1;
        }
        if self.at == self.end || *trials == 0 {
            return NONE;
        }
        *trials -= 1;
        self.at += 1;
        index.loose.at(self.at - 1)
    }
}

/// The indexed hits of a frame.
#[derive(Clone, Copy)]
pub struct Index<'a> {
    pub grids: In<'a, Grid>,
    /// Where each cell starts in `loose`.
    pub starts: In<'a, u32>,
    /// The hits that no track has taken.
    pub loose: In<'a, u32>,
    pub hits: In<'a, Hit>,
    pub origins: In<'a, Origin>,
}
