//! A test beam, for a plane of pads or a telescope: pions of 1 to 5 GeV that enter nearly square to it.

use crate::Launch;
use crate::generator::{PION, either_charge};
use crate::random::Random;
use crate::scene::Scene;

/// How far before the first row or plane a particle starts, in cm.
const RUN_UP: f64 = 0.5;
/// The share of the width that the beam fills.
const FILL: f64 = 0.6;
/// Rms angle in each projection, in radians.
const DIVERGENCE_ON_PADS: f64 = 0.02;
/// The same in a telescope, which is long and narrow.
const DIVERGENCE_ON_PLANES: f64 = 0.001;
/// A wider or an endless plane counts as having this radius, in cm.
const WIDEST_PLANE: f32 = 2.0;

/// The middle of the beam where it meets the detector.
pub(crate) fn entrance(scene: &Scene) -> [f32; 3] {
    let Some(layout) = &scene.layout else { return [0.0, 0.0, scene.z_range.0 as f32] };
    let (low, high) = layout.z_range();
    layout.global(0, [layout.inner, 0.0, 0.5 * (low + high)]).map(|x| x as f32)
}

pub(crate) fn particle(scene: &Scene, random: &mut Random) -> Launch {
    let (vertex, direction) = if let Some(layout) = &scene.layout {
        let (low, high) = layout.z_range();
        let y = f64::from(layout.rows[0].half_length()) * random.between(-FILL, FILL);
        let vertex = [layout.inner - RUN_UP, y, low + (high - low) * random.between(0.1, 0.9)];
        let [slope_y, slope_z] = random.normals().map(|normal| DIVERGENCE_ON_PADS * normal);
        (layout.global(0, vertex), layout.global(0, [1.0, slope_y, slope_z]))
    } else {
        let radii = scene.detector.silicon.layers.iter().map(|layer| layer.extent()[1]);
        let half = FILL * f64::from(radii.fold(WIDEST_PLANE, f32::min));
        let vertex = [random.between(-half, half), random.between(-half, half), scene.z_range.0 - RUN_UP];
        let [slope_x, slope_y] = random.normals().map(|normal| DIVERGENCE_ON_PLANES * normal);
        (vertex, [slope_x, slope_y, 1.0])
    };
    let momentum = random.between(1.0, 5.0);
    Launch {
        vertex: vertex.map(|x| x as f32),
        time: 0.0,
        momentum: direction.map(|share| (momentum * share) as f32),
        charge: either_charge(random),
        mass: PION.mass,
    }
}
