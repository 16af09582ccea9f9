//! Bins digits into buckets of a few time bins. A tile, which is a piece of one line's image that fits
//! in block memory, is then a run of consecutive buckets.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Scatter, kernel};

use crate::Digit;
use crate::records::NONE;
use crate::tally::kinds::{NOISY_DIGITS, NOISY_PADS};

/// How far a digit can act on a cluster: it decides a peak (1), which can absorb another (3), which
/// shares a cell (2) of the cluster (2). Also the time bins in a bucket.
pub const HALO: u32 = 8;
/// Buckets whose clusters a tile owns.
pub const CORE_BUCKETS: u32 = 8;
pub const CORE_BINS: u32 = CORE_BUCKETS * HALO;
pub const TILE_BINS: u32 = CORE_BINS + 2 * HALO;
pub const TILE_PADS: u32 = 144;
/// Empty pads beside a row that fits in one tile, which spare its readers a bounds check.
const BORDER: u32 = 2;

/// How rows are cut across their pads.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Columns {
    pub count: u32,
    /// In the longest row.
    pub pads: u32,
}

impl Columns {
    pub fn new(pads: u32) -> Columns {
        Columns {
            count: if pads <= TILE_PADS - 2 * BORDER { 1 } else { pads.div_ceil(TILE_PADS - 2 * HALO) },
            pads,
        }
    }

    /// Pads in a tile before its core.
    #[inline(always)]
    pub fn margin(&self) -> u32 {
        if self.count == 1 { BORDER } else { HALO }
    }

    #[inline(always)]
    pub fn core(&self) -> u32 {
        TILE_PADS - 2 * self.margin()
    }

    /// The first and last column whose tiles hold a pad.
    #[inline(always)]
    fn of(&self, pad: u32) -> (u32, u32) {
        if self.count == 1 {
            return (0, 0);
        }
        let core = TILE_PADS - 2 * HALO;
        (pad.saturating_sub(HALO) / core, ((pad + HALO) / core).min(self.count - 1))
    }
}

/// The tiles of a range of lines, numbered by line, then column, then slab of time.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Tiling {
    pub first_line: u32,
    pub lines: u32,
    pub slabs: u32,
    pub first_time: u32,
}

/// How noisy pads are recognised.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct NoiseWatch {
    /// A digit is watched if its time has none of these bits, all of the low byte.
    pub skipped_times: u32,
    /// Watched digits that a sound pad may have.
    pub max_digits: u32,
}

/// Where a digit goes. One that is not the section's has no buckets.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Binned {
    /// In the first column that holds it.
    pub bucket: u32,
    /// In the next column, if that holds it too.
    pub second_bucket: u32,
    /// Its pad among the section's.
    pub channel: u32,
    /// The low byte of its time, its pad within the first tile, and its charge.
    pub entry: u32,
}

impl Binned {
    #[inline(always)]
    pub fn new(columns: Columns, tiling: Tiling, digit: Digit) -> Binned {
        let (line, pad) = (digit.line.wrapping_sub(tiling.first_line), u32::from(digit.pad));
        if (line >= tiling.lines) | (digit.charge == 0) {
            return Binned { bucket: NONE, second_bucket: NONE, channel: 0, entry: 0 };
        }
        let ((first, last), buckets) = (columns.of(pad), tiling.slabs * CORE_BUCKETS);
        let bucket = (line * columns.count + first) * buckets + (digit.time - tiling.first_time) / HALO;
        let pad_in_tile = pad + columns.margin() - first * columns.core();
        Binned {
            bucket,
            second_bucket: if last == first { NONE } else { bucket + buckets },
            channel: line * columns.pads + pad,
            entry: (digit.time << 24) | (pad_in_tile << 16) | u32::from(digit.charge),
        }
    }

    /// Counts it for its pad, if it is watched, and in its second bucket.
    #[inline(always)]
    pub fn count_aside(&self, watch: NoiseWatch, bucket_counts: Scatter<u32>, pad_counts: Scatter<u32>) {
        if (self.entry >> 24) & watch.skipped_times == 0 {
            pad_counts.add(self.channel, 1);
        }
        if self.second_bucket != NONE {
            bucket_counts.add(self.second_bucket, 1);
        }
    }
}

/// The buckets of a section, as they are filled.
#[derive(Clone, Copy)]
pub struct Buckets<'a> {
    pub columns: Columns,
    pub watch: NoiseWatch,
    pub pad_counts: In<'a, u32>,
    pub cursors: Scatter<'a, u32>,
    pub entries: Scatter<'a, u32>,
    pub tallies: Scatter<'a, u32>,
    /// Whether any pad is noisy. Mostly none is, and then no digit need ask for its own.
    pub has_noise: bool,
}

impl Buckets<'_> {
    /// Puts a digit at `place` and into its second bucket, with no charge if its pad is noisy.
    #[inline(always)]
    pub fn put(&self, place: u32, digit: Binned) {
        let mut entry = digit.entry;
        if self.has_noise && self.pad_counts.at(digit.channel) > self.watch.max_digits {
            entry &= !0xffff;
            self.tallies.add(NOISY_DIGITS, 1);
        }
        self.entries.set(place, entry);
        if digit.second_bucket != NONE {
            self.entries
                .set(self.cursors.fetch_add(digit.second_bucket, 1), entry - (self.columns.core() << 16));
        }
    }
}

/// Within its tile.
#[inline(always)]
pub fn pad_of_entry(entry: u32) -> u32 {
    (entry >> 16) & 0xff
}

/// An entry's cell and charge in the tile whose first time bin is `first_time`.
#[inline(always)]
pub fn cell_and_charge(entry: u32, first_time: u32) -> (u32, u32) {
    let bin = entry.wrapping_sub(first_time << 24) >> 24;
    (bin * TILE_PADS + pad_of_entry(entry), entry & 0xffff)
}

/// One thread a pad: reports it if it is noisy.
#[kernel]
pub fn tally_noisy_pads(index: u32, watch: NoiseWatch, pad_counts: In<u32>, tallies: Scatter<u32>) {
    if pad_counts.at(index) > watch.max_digits {
        tallies.add(NOISY_PADS, 1);
    }
}

/// One thread a tile: flags it if its core holds digits.
#[kernel]
pub fn flag_tiles(tile: u32, offsets: In<u32>, flag: &mut u32) {
    *flag = offsets.at((tile + 1) * CORE_BUCKETS) - offsets.at(tile * CORE_BUCKETS);
}
