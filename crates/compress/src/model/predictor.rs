//! Where a track will cross its next row: a parabola through its clusters so far, in integers.
//!
//! This is part of the file format, and so owes nothing to the tracker. Arithmetic wraps, so that any file has
//! one meaning.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::In;
use driftline_tpc::Cluster;

/// Followers that have gains of their own; later ones share the last.
pub const AGES: u32 = 32;

/// A pad row as the predictor sees it.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct RowPlace {
    /// From the first row, in 1/256 of the mean pitch.
    pub x: u32,
    pub pads: u32,
    /// A pad's width over the widest's, times 2¹⁶.
    pub width: u32,
    /// Its reciprocal, times 2¹⁶.
    pub per_width: u32,
}

/// How much of a residual goes to the value, the slope and the bend, times 2¹⁶.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Gains {
    pub pad: [u32; 3],
    pub time: [u32; 3],
}

/// One coordinate along x, times 2¹⁶.
#[derive(Clone, Copy)]
struct Parabola {
    value: i64,
    slope: i64,
    bend: i64,
}

#[inline(always)]
fn scaled(value: i64, factor: u32, shift: u32) -> i64 {
    value.wrapping_mul(i64::from(factor)) >> shift
}

#[inline(always)]
fn nearest_step(value: i64) -> u32 {
    (value.wrapping_add(1 << 15) >> 16) as u32
}

impl Parabola {
    #[inline(always)]
    fn advance(&mut self, distance: u32) {
        let turn = scaled(self.bend, distance, 8);
        let chord = self.slope.wrapping_add(turn);
        self.value = self.value.wrapping_add(scaled(chord, distance, 8));
        self.slope = chord.wrapping_add(turn);
    }

    #[inline(always)]
    fn learn(&mut self, measured: i64, gains: [u32; 3], per_stride: u32) {
        let miss = measured.wrapping_sub(self.value);
        let tilt = scaled(miss, per_stride, 16);
        self.value = self.value.wrapping_add(scaled(miss, gains[0], 16));
        self.slope = self.slope.wrapping_add(scaled(tilt, gains[1], 16));
        self.bend = self.bend.wrapping_add(scaled(scaled(tilt, per_stride, 16), gains[2], 16));
    }
}

impl RowPlace {
    /// In pad steps.
    #[inline(always)]
    fn middle(&self) -> u32 {
        32 * (self.pads - 1)
    }

    #[inline(always)]
    fn lateral(&self, cluster: Cluster) -> i64 {
        (i64::from(cluster.pad_and_flags >> 8) - i64::from(self.middle())) * i64::from(self.width)
    }
}

#[derive(Clone, Copy)]
pub struct Predictor {
    lateral: Parabola,
    time: Parabola,
    row: RowPlace,
    first_x: u32,
    age: u32,
}

impl Predictor {
    #[inline(always)]
    pub fn new(row: RowPlace, head: Cluster) -> Predictor {
        Predictor {
            lateral: Parabola { value: row.lateral(head), slope: 0, bend: 0 },
            time: Parabola { value: i64::from(head.time_steps) << 16, slope: 0, bend: 0 },
            row,
            first_x: row.x,
            age: 0,
        }
    }

    /// Moves out to a row, and gives the time and the pad there, in steps.
    #[inline(always)]
    pub fn predict(&mut self, row: RowPlace) -> (u32, u32) {
        let distance = row.x - self.row.x;
        self.lateral.advance(distance);
        self.time.advance(distance);
        self.row = row;
        let offset = nearest_step(scaled(self.lateral.value, row.per_width, 16));
        (nearest_step(self.time.value), offset.wrapping_add(row.middle()))
    }

    /// Takes in the cluster of that row.
    #[inline(always)]
    pub fn follow(&mut self, all_gains: In<Gains>, cluster: Cluster) {
        let gains = all_gains.at(self.age.min(AGES - 1));
        self.age += 1;
        let per_stride = (1_u32 << 24) / ((self.row.x - self.first_x) / self.age).max(1);
        self.lateral.learn(self.row.lateral(cluster), gains.pad, per_stride);
        self.time.learn(i64::from(cluster.time_steps) << 16, gains.time, per_stride);
    }
}
