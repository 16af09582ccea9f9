//! Pad rows as kernels see them, and where a helix crosses them.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::In;
use driftline_kernel::math::max;
use driftline_track::{Helix, HitError, Layer, Step};

pub const FLAT: u32 = 0;
pub const CYLINDRICAL: u32 = 1;
pub const PLANE: u32 = 2;

/// Sector edges that a track may cross between two rows.
const MAX_HOPS: u32 = 8;

/// The chamber as a whole. A volume is one side of one event; its lines are numbered by sector, then row.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Layout {
    pub shape: u32,
    pub rows: u32,
    /// On one side.
    pub sectors: u32,
    /// Volumes in an event. Points have their true z, so they share one.
    pub sides: u32,
    /// One cm of gas.
    pub gas: Layer,
}

impl Layout {
    #[inline(always)]
    pub fn line(&self, volume: u32, sector: u32, row: u32) -> u32 {
        (volume * self.sectors + sector) * self.rows + row
    }
}

/// One pad row. Lengths are in cm; those along a curved row are chords from its middle.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Row {
    pub x: f32,
    /// From the row's middle to the end of its pads.
    pub live: f32,
    /// From the row's middle to the sector's edge.
    pub edge: f32,
    pub pad_height: f32,
    /// Of a typical hit.
    pub error: HitError,
    pub pad_width: f32,
    /// The shells inside this row.
    pub shells: Layer,
    pub pads: u32,
    /// How far a hit may lie from the row's centre in x.
    pub slack: f32,
}

/// A transverse unit vector.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Axis {
    pub cos: f32,
    pub sin: f32,
}

impl Axis {
    /// A global position in the frame whose x is this axis.
    #[inline(always)]
    pub fn local(&self, x: f32, y: f32) -> (f32, f32) {
        (x.mul_add(self.cos, y * self.sin), y.mul_add(self.cos, -x * self.sin))
    }

    #[inline(always)]
    pub fn global(&self, x: f32, y: f32) -> (f32, f32) {
        (x.mul_add(self.cos, -y * self.sin), y.mul_add(self.cos, x * self.sin))
    }
}

/// Where a track meets a row.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub step: Step,
    pub sector: u32,
    /// From the row's middle, in cm, towards the next sector.
    pub lateral: f32,
}

#[derive(Clone, Copy)]
pub struct Geometry<'a> {
    pub layout: Layout,
    pub rows: In<'a, Row>,
    /// The centre line of each sector of one side.
    pub axes: In<'a, Axis>,
}

impl Geometry<'_> {
    /// The sector beside `sector`, on the side that the sign of `lateral` gives.
    #[inline(always)]
    pub fn neighbour(&self, sector: u32, lateral: f32) -> u32 {
        let next = if lateral > 0.0 { sector + 1 } else { sector + self.layout.sectors - 1 };
        if next >= self.layout.sectors { next - self.layout.sectors } else { next }
    }

    /// The outward normal of a row at a point on it.
    #[inline(always)]
    pub fn normal(&self, row: &Row, sector: u32, x: f32, y: f32) -> Axis {
        self.normal_in(row, self.axes.at(sector), x, y)
    }

    /// The same, in the sector with this centre line.
    #[inline(always)]
    pub fn normal_in(&self, row: &Row, axis: Axis, x: f32, y: f32) -> Axis {
        if self.layout.shape == CYLINDRICAL {
            let scale = 1.0 / row.x;
            Axis { cos: x * scale, sin: y * scale }
        } else {
            axis
        }
    }

    /// The matter along a step between two rows, whose normal the track meets at this cosine.
    #[inline(always)]
    pub fn matter(&self, length: f32, from: Layer, to: Layer, cosine: f32) -> Layer {
        let gas = self.layout.gas.times(length.abs());
        let rise = (to.x_over_x0 - from.x_over_x0) + (to.areal_density - from.areal_density);
        if rise == 0.0 {
            return gas;
        }
        let obliqueness = 1.0 / max(cosine.abs(), 0.1);
        gas.plus(obliqueness.copysign(rise), to.plus(-1.0, from))
    }

    /// Where a helix meets a row going outward (`sense` 1) or inward (-1), starting from `sector`.
    #[inline(always)]
    pub fn cross(&self, helix: &Helix, row: &Row, sector: u32, sense: f32) -> Option<Crossing> {
        let mut sector = sector;
        let mut last_hop = 0.0;
        for _ in 0..MAX_HOPS {
            let axis = self.axes.at(sector);
            let step = helix.step_of_reach(self.reach_to(helix, row, axis, sense)?);
            let lateral = self.lateral(&helix.advanced(step), row, axis);
            if lateral.abs() <= row.edge || lateral * last_hop < 0.0 {
                return Some(Crossing { step, sector, lateral });
            }
            last_hop = lateral;
            sector = self.neighbour(sector, lateral);
        }
        None
    }

    /// How far a point on a row lies from its middle, in the sector with this centre line.
    #[inline(always)]
    pub fn lateral(&self, point: &Helix, row: &Row, axis: Axis) -> f32 {
        let (x, y) = axis.local(point.x, point.y);
        let curved = self.layout.shape == CYLINDRICAL;
        if curved { (x - row.x).mul_add(x - row.x, y * y).sqrt().copysign(y) } else { y }
    }

    /// A row is where `F = bow |p|² + normal · p - constant` is 0, and along a helix that is a
    /// quadratic in the reach.
    #[inline(always)]
    pub fn reach_to(&self, helix: &Helix, row: &Row, axis: Axis, sense: f32) -> Option<f32> {
        let mut height = axis.local(helix.x, helix.y).0 - row.x;
        let mut gradient = axis;
        let mut bow = 0.0;
        if self.layout.shape == CYLINDRICAL {
            bow = 0.5 / row.x;
            height = (helix.x.mul_add(helix.x, helix.y * helix.y) - row.x * row.x) * bow;
            gradient = Axis { cos: 2.0 * bow * helix.x, sin: 2.0 * bow * helix.y };
        }
        let (ahead, left) = helix.components_of(gradient.cos, gradient.sin);
        let half = 0.5 * helix.curvature;
        let quadratic = half.mul_add(half.mul_add(height, left), bow);
        let discriminant = ahead.mul_add(ahead, -4.0 * quadratic * height);
        if discriminant > 0.0 && ahead * sense > 0.0 {
            Some(-2.0 * height / sense.mul_add(discriminant.sqrt(), ahead))
        } else {
            None
        }
    }
}
