//! A detector's description as the numbers that carry a track.

use driftline_detector::{Detector, Field, Shape};
use driftline_kernel::math::{ln, square};

use crate::material::SCATTERING_SCALE;
use crate::{CURVATURE_PER_TESLA, Hypothesis, Layer, Medium, Sheet};

/// Highland's constant, in GeV.
const HIGHLAND_SCALE: f32 = 0.0136;
/// A layer's sheet lies this many cm towards the origin, so that a state at a hit is clearly on one side of it.
const INSET: f32 = 0.01;

impl Hypothesis {
    /// A particle of `mass` GeV in `bz` tesla. With no field, it has `momentum` GeV.
    pub fn new(bz: f32, mass: f32, momentum: f32) -> Self {
        if (Field { bz }).bends() {
            Self { mass, q_over_pt_per_curvature: 1.0 / (CURVATURE_PER_TESLA * bz), ..Self::default() }
        } else {
            Self { mass, inverse_momentum: 1.0 / momentum, ..Self::default() }
        }
    }
}

impl Layer {
    /// A layer that stands alone, whose scattering has a narrower core than Rossi's formula gives.
    pub fn thin(x_over_x0: f32, areal_density: f32) -> Self {
        let core = HIGHLAND_SCALE / SCATTERING_SCALE * (1.0 + 0.038 * ln(x_over_x0.max(1e-5)));
        Self { x_over_x0: x_over_x0 * square(core), areal_density }
    }
}

impl Medium {
    /// The gas, and the sheets of [`crate::Matter`]: passive shells, and the layers of silicon and TRD.
    pub fn survey(detector: &Detector, particle: Hypothesis) -> (Self, Vec<Sheet>) {
        let telescope = detector.is_telescope();
        let shells = detector.material.iter().filter(|_| !telescope).map(|shell| Sheet {
            position: shell.radius,
            from: -f32::MAX,
            to: f32::MAX,
            layer: Layer::thin(shell.x_over_x0, shell.areal_density),
        });
        let (mut cylinders, mut discs): (Vec<_>, Vec<_>) = (shells.collect(), Vec::new());
        for layer in &detector.silicon.layers {
            let [from, to] = layer.extent();
            let matter = Layer::thin(layer.x_over_x0, layer.areal_density());
            let position = layer.position() - INSET.copysign(layer.position());
            let sheet = Sheet { position, from, to, layer: matter };
            match (telescope, layer.is_disc()) {
                (true, _) => cylinders.push(Sheet { from: -f32::MAX, to: f32::MAX, ..sheet }),
                (false, true) => discs.push(sheet),
                (false, false) => cylinders.push(sheet),
            }
        }
        // A TRD layer is a prism. Most of its matter lies behind its tracklets, as does the cylinder round it.
        cylinders.extend(detector.trd.layers.iter().map(|layer| {
            let end = -detector.trd.pad_rows(layer)[0][0];
            let position = (square(layer.x) + square(detector.trd.half_width(layer))).sqrt();
            Sheet {
                position,
                from: -end,
                to: end,
                layer: Layer::thin(layer.x_over_x0, layer.areal_density()),
            }
        }));
        for sheets in [&mut cylinders, &mut discs] {
            sheets.sort_by(|a, b| a.position.total_cmp(&b.position));
        }

        let mut medium = Self {
            particle,
            cylinders: cylinders.len() as u32,
            telescope: telescope.into(),
            gas_to: -1.0,
            ..Self::default()
        };
        let (tpc, rows) = (&detector.tpc, detector.tpc.pad_rows());
        if let (Some(first), Some(last)) = (rows.first(), rows.last()) {
            medium.gas = Layer { x_over_x0: 1.0 / tpc.gas.radiation_length, areal_density: tpc.gas.density };
            let corner = (square(last.x + last.pad_height) + square(last.half_length())).sqrt();
            (medium.gas_from, medium.gas_to) = if tpc.shape == Shape::Plane {
                (0.0, f32::MAX)
            } else {
                (first.x - first.pad_height, corner)
            };
        }
        (medium, [cylinders, discs].concat())
    }
}
