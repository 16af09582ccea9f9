//! A calibration on the host.

use driftline_detector::{Detector, Shape, Tpc};
use driftline_kernel::In;
use driftline_kernel::math::{sin_cos, square};

use crate::charts::{CHARTS, DEDX_CHART, DISTORTION_CHART, FIELD_CHART};
use crate::grid::strides;
use crate::{Atlas, Chart, Grid, Knot, PadTable, Ruler, Span};

/// Places across the rows, round the chamber and along the drift at which distortions are probed.
const PROBES: [u32; 3] = [16, 37, 5];

/// The tables of one frame. Each must suit the detector.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calibration {
    /// Gains and masks.
    pub pads: Option<PadTable>,
    /// In its first value, the charge that is seen over the true one, by row, drift in cm and |tan λ|.
    pub dedx: Option<Grid>,
    /// For each side, where charge is seen less where it was freed, in cm, by where it was freed.
    pub distortions: Option<[Grid; 2]>,
    /// In tesla. The detector's own field must not be 0.
    pub field: Option<Grid>,
}

/// The buffers of an [`Atlas`], on the host.
pub struct Charts {
    pub(crate) charts: [Chart; CHARTS],
    pub(crate) spans: Vec<Span>,
    pub(crate) knots: Vec<Knot>,
}

impl Calibration {
    /// Its grids, ready to be read.
    pub fn charts(&self, detector: &Detector) -> Charts {
        let mut charts = Charts { charts: Default::default(), spans: Vec::new(), knots: Vec::new() };
        let sides = (DISTORTION_CHART..).zip(self.distortions.iter().flatten());
        let grids = (sides.map(|(number, grid)| (number, grid, 1.0)))
            .chain(self.field.iter().map(|grid| (FIELD_CHART, grid, detector.field.bz)))
            .chain(self.dedx.iter().map(|grid| (DEDX_CHART, grid, 1.0)));
        for (number, Grid { rulers, values }, unit) in grids {
            charts.add(number, rulers, charts.knots.len() as u32);
            charts
                .knots
                .extend(values.iter().map(|[a, b, c]| Knot { values: [a / unit, b / unit, c / unit, 0.0] }));
        }
        charts
    }
}

impl Charts {
    /// For the lookups that kernels use.
    pub fn atlas(&self) -> Atlas<'_> {
        Atlas { charts: In::new(&self.charts), spans: In::new(&self.spans), knots: In::new(&self.knots) }
    }

    pub(crate) fn add(&mut self, number: u32, rulers: &[Ruler; 3], first_knot: u32) {
        let mut spans = [self.spans.len() as u32; 4];
        for (axis, stride) in strides(rulers).into_iter().enumerate() {
            self.spans.extend(rulers[axis].spans(stride as u32));
            spans[axis + 1] = self.spans.len() as u32;
        }
        let (cylindrical, first_azimuth) = (rulers[1].periodic.into(), rulers[1].nodes[0]);
        self.charts[number as usize] = Chart { spans, first_knot, cylindrical, first_azimuth };
    }

    /// The most that distortions bend a straight line over the pads, as a curvature in 1/cm.
    pub(crate) fn bending(&self, tpc: &Tpc) -> f32 {
        let (rows, atlas, [depths, azimuths, drifts]) = (tpc.pad_rows(), self.atlas(), PROBES);
        let (inner, outer) = (rows[0], rows[rows.len() - 1]);
        let step = (outer.x - inner.x + outer.pad_height) / (depths + 1) as f32;
        let mut most = 0.0_f32;
        for probe in 0..depths * azimuths * drifts * tpc.sides {
            let (depth, rest) = (inner.x + step * (1 + probe % depths) as f32, probe / depths);
            let (round, rest) = (((rest % azimuths) as f32 + 0.5) / azimuths as f32, rest / azimuths);
            let (height, side) = (tpc.drift_length * (rest % drifts) as f32 / drifts as f32, rest / drifts);
            let (turn, along) = match tpc.shape {
                Shape::Plane => (0.0, (2.0 * round - 1.0) * inner.half_length()),
                _ => (round * std::f32::consts::TAU, 0.0),
            };
            let (sin, cos) = sin_cos(tpc.first_sector_angle + turn);
            for (out, left) in [(step, 0.0), (0.0, step)] {
                let [before, here, after] = [-1.0, 0.0, 1.0].map(|way: f32| {
                    let (x, y) = (depth + way * out, along + way * left);
                    atlas.distorted(
                        side,
                        [x * cos - y * sin, x * sin + y * cos, [height, -height][side as usize]],
                    )
                });
                let sag2: f32 =
                    (0..3).map(|axis| square(before[axis] - 2.0 * here[axis] + after[axis])).sum();
                most = most.max(sag2.sqrt() / square(step));
            }
        }
        most
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;

    fn field_of(grid: Grid) -> impl Fn([f32; 3]) -> [f32; 3] {
        let mut detector = Detector::default();
        detector.field.bz = 1.0;
        let charts = Calibration { field: Some(grid), ..Calibration::default() }.charts(&detector);
        move |position| charts.atlas().relative_field(position)
    }

    fn assert_near(found: [f32; 3], expected: [f32; 3], tolerance: f32) {
        assert!(
            (0..3).all(|axis| (found[axis] - expected[axis]).abs() < tolerance),
            "{found:?} {expected:?}"
        );
    }

    #[test]
    fn parabolas_are_exact_on_uneven_nodes() {
        let truth = |[x, y, z]: [f32; 3]| [x * x * y, 1.0 + y * y - x * z, x * y * z];
        let field =
            field_of(Grid::of([&[-2.0, -1.5, 0.0, 0.3, 2.0], &[0.0, 0.5, 2.0], &[-1.0, 1.0]], false, truth));
        for step in 0..=40 {
            let position =
                [0.1 * step as f32 - 2.0, (step * 7 % 41) as f32 / 20.0, (step % 9) as f32 / 4.0 - 1.0];
            assert_near(field(position), truth(position), 1e-5);
        }
    }

    #[test]
    fn an_end_goes_straight_on_for_one_span_and_then_stays() {
        let field =
            field_of(Grid::of([&[0.0], &[0.0], &[1.0, 2.0, 4.0]], false, |[_, _, z]| [0.0, 0.0, z * z]));
        for (z, expected) in [(0.5, 0.0), (0.0, -1.0), (-1e5, -1.0), (5.0, 24.0), (6.0, 32.0), (1e5, 32.0)] {
            assert_near(field([7.0, -3.0, z]), [0.0, 0.0, expected], 1e-4);
        }
    }

    #[test]
    fn the_azimuth_closes_and_components_turn_with_it() {
        let azimuths: Vec<_> = (0..36).map(|node| 0.4 + TAU * node as f32 / 36.0).collect();
        let uniform = |[_, phi, _]: [f32; 3]| [phi.cos(), -phi.sin(), 1.0];
        let field = field_of(Grid::of([&[10.0], &azimuths, &[0.0]], true, uniform));
        for step in 0..200 {
            let (sin, cos) = (step as f32 * TAU / 200.0).sin_cos();
            assert_near(field([50.0 * cos, 50.0 * sin, 3.0]), [1.0, 0.0, 1.0], 2e-4);
        }
    }
}
