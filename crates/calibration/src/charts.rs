//! Reads the grids, which share three buffers. Between nodes a value is a cubic along each axis.

use std::f32::consts::{PI, TAU};

use bytemuck::{Pod, Zeroable};
use driftline_kernel::In;
use driftline_kernel::math::{atan2, clamp, max, sin_cos};

/// Places among the charts. Those of displacements come one for each side.
pub(crate) const DISTORTION_CHART: u32 = 0;
pub(crate) const CORRECTION_CHART: u32 = 2;
pub(crate) const FIELD_CHART: u32 = 4;
pub(crate) const DEDX_CHART: u32 = 5;
pub(crate) const CHARTS: usize = 6;

/// Nearer to the z axis than this, in cm, a position has no azimuth.
const LEAST_RADIUS: f32 = 1e-3;
/// A cubic may undershoot between steep gains.
const LEAST_DEDX_GAIN: f32 = 0.01;

/// The values at one node of a grid.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Knot {
    /// The last is 0.
    pub values: [f32; 4],
}

/// A stretch of one axis, and how the nodes near it count there.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Span {
    pub(crate) start: f32,
    pub(crate) per_length: f32,
    /// Nodes that count.
    pub(crate) taps: u32,
    pub(crate) padding: u32,
    /// What each adds to a node's number.
    pub(crate) offsets: [u32; 4],
    /// For each, a cubic in the share of the way through the span, from its constant term up.
    pub(crate) cubics: [[f32; 4]; 4],
}

/// Where one grid lies in the buffers.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Chart {
    /// The first span of each axis, and the end of the last.
    pub(crate) spans: [u32; 4],
    pub(crate) first_knot: u32,
    /// 1 if its axes are r, azimuth and z; else they are x, y and z.
    pub(crate) cylindrical: u32,
    /// The azimuth at which its turn starts.
    pub(crate) first_azimuth: f32,
}

/// The nodes that count along one axis.
#[derive(Clone, Copy)]
struct Taps {
    count: u32,
    offsets: [u32; 4],
    weights: [f32; 4],
}

impl Chart {
    /// A position in its coordinates.
    #[inline(always)]
    fn coordinates(&self, position: [f32; 3]) -> [f32; 3] {
        let [x, y, z] = position;
        if self.cylindrical == 1 { [x.mul_add(x, y * y).sqrt(), atan2(y, x), z] } else { position }
    }

    /// Coordinates after a displacement, whose second part on a cylinder is an arc at the first radius.
    #[inline(always)]
    pub(crate) fn stepped(&self, at: [f32; 3], by: [f32; 3]) -> [f32; 3] {
        [at[0] + by[0], at[1] + by[1] / self.lever(at), at[2] + by[2]]
    }

    /// The length of a unit of the second coordinate.
    #[inline(always)]
    pub(crate) fn lever(&self, at: [f32; 3]) -> f32 {
        if self.cylindrical == 1 { max(at[0], LEAST_RADIUS) } else { 1.0 }
    }
}

/// All grids. Only those that the calibration has may be read.
#[derive(Clone, Copy)]
pub struct Atlas<'a> {
    /// One for each kind of grid.
    pub charts: In<'a, Chart>,
    /// Their axes.
    pub spans: In<'a, Span>,
    /// Their nodes.
    pub knots: In<'a, Knot>,
}

impl Atlas<'_> {
    #[inline(always)]
    fn taps(&self, first: u32, end: u32, coordinate: f32) -> Taps {
        let (mut low, mut high) = (first, end);
        while high - low > 1 {
            let middle = (low + high) / 2;
            (low, high) =
                if self.spans.at(middle).start <= coordinate { (middle, high) } else { (low, middle) };
        }
        let span = self.spans.at(low);
        let share = clamp((coordinate - span.start) * span.per_length, 0.0, 1.0);
        let mut weights = [0.0; 4];
        for tap in 0..4 {
            let [a, b, c, d] = span.cubics[tap];
            weights[tap] = share.mul_add(share.mul_add(share.mul_add(d, c), b), a);
        }
        Taps { count: span.taps, offsets: span.offsets, weights }
    }

    /// A grid's values at its own coordinates.
    #[inline(always)]
    pub(crate) fn read(&self, chart: &Chart, at: [f32; 3]) -> [f32; 3] {
        let turns = ((at[1] - chart.first_azimuth) * (0.5 / PI)).floor();
        let second = if chart.cylindrical == 1 { turns.mul_add(-TAU, at[1]) } else { at[1] };
        let mut outer = self.taps(chart.spans[0], chart.spans[1], at[0]);
        let middle = self.taps(chart.spans[1], chart.spans[2], second);
        let inner = self.taps(chart.spans[2], chart.spans[3], at[2]);
        let mut sum = [0.0; 4];
        for _ in 0..outer.count {
            let mut rest = middle;
            for _ in 0..middle.count {
                let (first, mut line) = (chart.first_knot + outer.offsets[0] + rest.offsets[0], [0.0; 4]);
                for tap in 0..4 {
                    add_scaled(
                        &mut line,
                        inner.weights[tap],
                        self.knots.at(first + inner.offsets[tap]).values,
                    );
                }
                add_scaled(&mut sum, outer.weights[0] * rest.weights[0], line);
                rest = rest.after_first();
            }
            outer = outer.after_first();
        }
        [sum[0], sum[1], sum[2]]
    }

    #[inline(always)]
    fn displaced(&self, number: u32, position: [f32; 3]) -> [f32; 3] {
        let ([x, y, z], chart) = (position, self.charts.at(number));
        let at = chart.coordinates(position);
        let by = self.read(&chart, at);
        if chart.cylindrical == 0 {
            return [x + by[0], y + by[1], z + by[2]];
        }
        let per_radius = 1.0 / chart.lever(at);
        let ((sin, cos), stretch) = (sin_cos(by[1] * per_radius), by[0].mul_add(per_radius, 1.0));
        [stretch * x.mul_add(cos, -y * sin), stretch * x.mul_add(sin, y * cos), z + by[2]]
    }

    /// Where the pads of a side see charge that was freed at a position.
    #[inline(always)]
    pub fn distorted(&self, side: u32, position: [f32; 3]) -> [f32; 3] {
        self.displaced(DISTORTION_CHART + side, position)
    }

    /// The inverse of [`Atlas::distorted`]. Only a device has it.
    #[inline(always)]
    pub fn corrected(&self, side: u32, seen: [f32; 3]) -> [f32; 3] {
        self.displaced(CORRECTION_CHART + side, seen)
    }

    /// The field along x, y and z, over the uniform one that curvatures refer to.
    #[inline(always)]
    pub fn relative_field(&self, position: [f32; 3]) -> [f32; 3] {
        let chart = self.charts.at(FIELD_CHART);
        let at = chart.coordinates(position);
        let field = self.read(&chart, at);
        if chart.cylindrical == 0 {
            return field;
        }
        let (cos, sin) = (position[0] / chart.lever(at), position[1] / chart.lever(at));
        [field[0].mul_add(cos, -field[1] * sin), field[0].mul_add(sin, field[1] * cos), field[2]]
    }

    /// The charge that is seen over the true one, after `drift` cm, on a track of this dip.
    #[inline(always)]
    pub fn dedx_gain(&self, row: u32, drift: f32, tan_lambda: f32) -> f32 {
        max(self.read(&self.charts.at(DEDX_CHART), [row as f32, drift, tan_lambda.abs()])[0], LEAST_DEDX_GAIN)
    }
}

impl Taps {
    /// The others move up, as an array that is indexed by a variable would leave a GPU's registers.
    #[inline(always)]
    fn after_first(&self) -> Taps {
        let ([_, b, c, d], [_, f, g, h]) = (self.offsets, self.weights);
        Taps { count: self.count, offsets: [b, c, d, 0], weights: [f, g, h, 0.0] }
    }
}

#[inline(always)]
fn add_scaled(sum: &mut [f32; 4], factor: f32, values: [f32; 4]) {
    for part in 0..4 {
        sum[part] = factor.mul_add(values[part], sum[part]);
    }
}
