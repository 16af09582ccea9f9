//! The hits of a window, and how to find those of a line near some z.
//!
//! A hit's z is what it would be on side 0 for a collision at the window's origin, so it falls with
//! time on both sides. Hits are ordered by line, then by falling z.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{Faults, In, Scatter, kernel};
use driftline_track::HitError;

use crate::geometry::Layout;
use crate::tally::kinds::TOO_DENSE;

/// Hits in one line within a time bin's drift, beyond which a frame is refused: the search for
/// tracks is quadratic in this.
pub const MAX_DENSITY: u32 = 1024;
/// Hits that are read one by one; a longer range is bisected first.
const SHORT_RANGE: u32 = 16;
const USED: u32 = 1 << 31;

/// What the search reads, in one load.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Hit {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    /// The upper halves of two floats: the variances along the row and along z. The first one's
    /// sign marks a hit that is on a track.
    packed: u32,
}

impl Hit {
    #[inline(always)]
    pub fn new(x: f32, y: f32, z: f32, y_y: f32, z_z: f32) -> Hit {
        Hit { x, y, z, packed: (y_y.to_bits() & 0xffff_0000) | (z_z.to_bits() >> 16) }
    }

    #[inline(always)]
    pub fn moved_to(&self, x: f32, y: f32, z: f32) -> Hit {
        Hit { x, y, z, ..*self }
    }

    /// Its error, given its row's.
    #[inline(always)]
    pub fn error(&self, typical: HitError) -> HitError {
        HitError {
            x_x: typical.x_x,
            y_y: f32::from_bits(self.packed & 0x7fff_0000),
            z_z: f32::from_bits(self.packed << 16),
        }
    }

    #[inline(always)]
    pub fn is_used(&self) -> bool {
        self.packed & USED != 0
    }

    #[inline(always)]
    pub fn used(&self) -> Hit {
        Hit { packed: self.packed | USED, ..*self }
    }
}

/// The rest of a hit.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Origin {
    /// The cluster or point that it was made from.
    pub cluster: u32,
    /// Corrected for what fell below the threshold.
    pub charge: f32,
    pub row: u16,
    /// On its side.
    pub sector: u16,
    /// Within the window.
    pub volume: u16,
    /// The cluster's.
    pub flags: u16,
}

/// Each line is cut into equal cells of z. Their size changes the speed and nothing else.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Cells {
    pub per_line: u32,
    pub per_cm: f32,
    /// The z at which cell 0 starts. The first and last cells take all that lies beyond them.
    pub top: f32,
}

impl Cells {
    #[inline(always)]
    pub fn of(&self, line: u32, z: f32) -> u32 {
        line * self.per_line + (((self.top - z) * self.per_cm) as u32).min(self.per_line - 1)
    }
}

#[derive(Clone, Copy)]
pub struct HitIndex<'a> {
    pub cells: Cells,
    /// The first hit of each cell, and the number of hits.
    pub starts: In<'a, u32>,
    pub hits: In<'a, Hit>,
}

impl HitIndex<'_> {
    /// A range of a line's hits that holds all those within `reach` of `z`, and few others.
    #[inline(always)]
    pub fn near(&self, line: u32, z: f32, reach: f32) -> (u32, u32) {
        let first = self.starts.at(self.cells.of(line, z + reach));
        let end = self.starts.at(self.cells.of(line, z - reach) + 1);
        if end <= first + SHORT_RANGE {
            return (first, end);
        }
        (self.bisect(first, end, z + reach).0, self.bisect(first, end, z - reach).1)
    }

    /// Narrows a range to a short one with only higher hits before it, and only lower ones after it.
    #[inline(always)]
    fn bisect(&self, first: u32, end: u32, z: f32) -> (u32, u32) {
        let (mut first, mut end) = (first, end);
        while end - first > 2 {
            let middle = first + (end - first) / 2;
            let found = self.hits.at(middle).z;
            if found == z {
                break;
            } else if found > z {
                first = middle + 1;
            } else {
                end = middle;
            }
        }
        (first, end)
    }
}

/// One thread a hit: counts it in its cell.
#[kernel]
pub fn count_cell_hits(
    index: u32,
    layout: Layout,
    cells: Cells,
    hits: In<Hit>,
    origins: In<Origin>,
    counts: Scatter<u32>,
) {
    let Origin { volume, sector, row, .. } = origins.at(index);
    counts.add(
        cells.of(layout.line(u32::from(volume), u32::from(sector), u32::from(row)), hits.at(index).z),
        1,
    );
}

/// One thread a line: reports it if too many of its hits lie within `bin_length` cm.
#[kernel]
pub fn check_density(
    line: u32,
    bin_length: f32,
    line_starts: In<u32>,
    hits: In<Hit>,
    origins: In<Origin>,
    faults: Faults,
) {
    // Any run of twice the limit holds one of these.
    let mut first = line_starts.at(line);
    while first + MAX_DENSITY < line_starts.at(line + 1) {
        if hits.at(first).z - hits.at(first + MAX_DENSITY).z < bin_length {
            faults.report(TOO_DENSE, origins.at(first).cluster, 0, 0);
            return;
        }
        first += MAX_DENSITY;
    }
}
