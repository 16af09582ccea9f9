//! A calibration on a device.

use driftline_detector::Detector;
use driftline_runtime::{Buffer, Device, Result};

use crate::charts::CORRECTION_CHART;
use crate::grid::coordinates;
use crate::inverse::invert_distortions;
use crate::{Calibration, Chart, Grid, Knot, PadGain, PadTable, Ruler, Span};

/// Corrections get a grid twice as fine as their distortions' if it has no more nodes than this.
const MAX_REFINED_NODES: usize = 1 << 18;

/// The buffers that kernels read a calibration from. What it lacks takes no room.
pub struct Maps {
    /// See [`PadTable::place`].
    pub pads: Buffer<PadGain>,
    /// See [`crate::Atlas`].
    pub charts: Buffer<Chart>,
    /// The same.
    pub spans: Buffer<Span>,
    /// The same.
    pub knots: Buffer<Knot>,
    /// Whether there are distortions.
    pub distorts: bool,
    /// The most that they bend a straight line, as a curvature in 1/cm.
    pub bending: f32,
    /// Whether there is a field map.
    pub has_field: bool,
    /// Whether there are corrections to dE/dx.
    pub has_dedx: bool,
}

fn rulers_of_inverse(grid: &Grid) -> [Ruler; 3] {
    let finer = grid.rulers.each_ref().map(Ruler::halved);
    let nodes: usize = finer.iter().map(|ruler| ruler.nodes.len()).product();
    if nodes <= MAX_REFINED_NODES { finer } else { grid.rulers.clone() }
}

impl Maps {
    /// Uploads the tables, and inverts the distortions.
    pub fn new(device: &Device, detector: &Detector, calibration: &Calibration) -> Result<Self> {
        let (stream, mut host) = (device.stream()?, calibration.charts(detector));
        let distorts = calibration.distortions.is_some();
        let bending = if distorts { host.bending(&detector.tpc) } else { 0.0 };
        let mut inverses = Vec::new();
        for (side, grid) in (0..).zip(calibration.distortions.iter().flatten()) {
            let (rulers, first) = (rulers_of_inverse(grid), host.knots.len() as u32);
            host.add(CORRECTION_CHART + side, &rulers, first);
            host.knots.extend(coordinates(&rulers).map(|[a, b, c]| Knot { values: [a, b, c, 0.0] }));
            inverses.push((side, first, host.knots.len() as u32 - first));
        }
        let charts = stream.upload(if host.knots.is_empty() { &[] } else { &host.charts[..] })?;
        let (spans, mut knots) = (stream.upload(&host.spans)?, stream.upload(&host.knots)?);
        for (side, first, count) in inverses {
            let mut nodes = stream.buffer(count)?;
            stream.copy(&knots, first, &mut nodes, 0, count)?;
            invert_distortions::launch(&stream, count, side, &charts, &spans, &knots, &mut nodes)?;
            stream.copy(&nodes, 0, &mut knots, first, count)?;
        }
        let pads = stream.upload(&calibration.pads.as_ref().map(PadTable::gains).unwrap_or_default())?;
        stream.synchronize()?;
        let (has_field, has_dedx) = (calibration.field.is_some(), calibration.dedx.is_some());
        Ok(Self { pads, charts, spans, knots, distorts, bending, has_field, has_dedx })
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use driftline_detector::RowGroup;
    use driftline_kernel::In;
    use driftline_runtime::testing;

    use super::*;
    use crate::Atlas;

    #[test]
    fn corrections_undo_steep_distortions_with_the_same_bits_on_every_device() {
        let mut detector = Detector::default();
        (detector.tpc.sectors, detector.tpc.sides) = (12, 2);
        detector.tpc.rows = vec![RowGroup {
            count: 50,
            x: 50.0,
            pitch: 2.0,
            pad_height: None,
            pad_width: Some(1.0),
            pads: None,
        }];
        let even =
            |first: f32, step: f32, count: u32| Vec::from_iter((0..count).map(|n| first + step * n as f32));
        let side = |sign: f32| {
            let nodes =
                [even(30.0, 2.0, 70), even(0.0, TAU / 24.0, 24), even(sign.min(0.0) * 100.0, 25.0, 5)];
            Grid::of(nodes.each_ref().map(Vec::as_slice), true, |[r, phi, z]| {
                let drift = 1.0 - z.abs() / 100.0;
                // It stretches by up to 2.2, where plain iteration diverges.
                [
                    12.0 * drift * ((r - 100.0) / 10.0).tanh(),
                    sign * drift * (2.0 + phi.sin()),
                    sign * r / 100.0,
                ]
            })
        };
        let calibration =
            Calibration { distortions: Some([side(1.0), side(-1.0)]), ..Calibration::default() };
        let mut first = None;
        for device in testing::devices() {
            let (maps, stream) =
                (Maps::new(device, &detector, &calibration).unwrap(), device.stream().unwrap());
            let (charts, spans) = (stream.read(&maps.charts).unwrap(), stream.read(&maps.spans).unwrap());
            let knots = stream.read(&maps.knots).unwrap();
            let atlas = Atlas { charts: In::new(&charts), spans: In::new(&spans), knots: In::new(&knots) };
            for step in 0..500 {
                let (side, (sin, cos), r) = (step % 2, (step as f32).sin_cos(), 60.0 + 0.17 * step as f32);
                let freed = [r * cos, r * sin, (1.0 - 2.0 * side as f32) * (step * 37 % 100) as f32];
                let found = atlas.corrected(side, atlas.distorted(side, freed));
                assert!((0..3).all(|axis| (found[axis] - freed[axis]).abs() < 0.02), "{freed:?} {found:?}");
            }
            let values: Vec<_> = knots.iter().map(|knot| knot.values).collect();
            assert!(*first.get_or_insert(values.clone()) == values, "{} differs", device.name());
        }
        testing::assert_compiles_for_cuda(&crate::SOURCES);
    }
}
