//! What happens to a track between two of its pieces.

use std::f32::consts::PI;

use bytemuck::{Pod, Zeroable};
use driftline_kernel::In;
use driftline_kernel::math::{max, square};
use driftline_track::{Helix, Layer, Response, State};

/// A gap in which the direction turns by more than this, in radians, hides a leg of a looper.
pub const HALF_TURN: f32 = 0.9 * PI;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct MergeCuts {
    /// One cm of gas.
    pub gas: Layer,
    /// Factor on the material, for particles heavier than assumed.
    pub material_scale: f32,
    /// Factor on the pieces' covariances.
    pub error_scale: f32,
    pub max_chi2: f32,
    /// Logarithm of the least odds against chance.
    pub min_odds: f32,
    /// One over the area of the pad rows, in 1/cm².
    pub per_area: f32,
    /// Longest gap in a track that does not curl, in cm.
    pub max_gap: f32,
    /// How far two pieces may overlap, in cm.
    pub max_overlap: f32,
    /// Least curvature of a track that may come back, in 1/cm.
    pub looper_curvature: f32,
    /// How far a hit may seem to lie beyond the cathode, in cm.
    pub cathode_tolerance: f32,
    pub sides: u32,
    /// 1 if a track may turn back.
    pub loopers: u32,
}

/// A passive cylinder.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Wall {
    pub radius: f32,
    pub layer: Layer,
}

impl MergeCuts {
    /// The transverse path from one end to another.
    #[inline(always)]
    pub fn path(&self, from: &Helix, to: &Helix) -> f32 {
        from.path_towards(to.x, to.y, self.max_overlap)
    }

    /// The z at which two ends on opposite sides would meet the cathode, which a trigger puts at 0.
    #[inline(always)]
    pub fn cathode(&self, from: &Helix, to: &Helix, path: f32, triggered: bool) -> f32 {
        let slope = 0.5 * (from.tan_lambda + to.tan_lambda);
        if triggered { 0.0 } else { 0.5 * slope.mul_add(path, from.z + to.z) }
    }
}

/// The walls that a helix crosses within `path`: those between its start and the nearest and farthest
/// points of its circle that it passes, on the way there and back.
#[inline(always)]
pub fn walls_along(walls: In<Wall>, helix: &Helix, path: f32) -> Layer {
    let mut matter = Layer { x_over_x0: 0.0, areal_density: 0.0 };
    let bend = helix.curvature.abs();
    if bend * path < 0.2 {
        return matter;
    }
    let radius = 1.0 / bend;
    let centre = (square(helix.x - helix.sin / helix.curvature)
        + square(helix.y + helix.cos / helix.curvature))
    .sqrt();
    let start = (square(helix.x) + square(helix.y)).sqrt();
    let to_nearest = helix.path_towards(0.0, 0.0, 0.0);
    let to_farthest = to_nearest + (PI * radius).copysign(PI * radius - to_nearest);
    let least = if to_nearest < path { (centre - radius).abs() } else { start };
    let most = if to_farthest < path { centre + radius } else { start };
    for number in 0..walls.len() {
        let wall = walls.at(number);
        if least < wall.radius && wall.radius < most {
            let sine = (square(wall.radius) + square(radius) - square(centre)) / (2.0 * wall.radius * radius);
            matter = matter.plus(2.0 / max(1.0 - square(sine), 0.02).sqrt(), wall.layer);
        }
    }
    matter
}

/// A state carried over `path` in two halves, with the matter spread over their three ends. `sense` is
/// 1 along the flight and -1 against it.
#[inline(always)]
pub fn carried(
    cuts: MergeCuts,
    walls: In<Wall>,
    from: &State,
    response: Response,
    path: f32,
    sense: f32,
) -> State {
    let matter = walls_along(walls, &from.helix, path).plus(path.abs(), cuts.gas);
    let mut state = *from;
    for part in 0..3 {
        state.scatter(
            response,
            matter.times(cuts.material_scale * if part == 1 { 2.0 / 3.0 } else { 1.0 / 6.0 }),
        );
        if part == 1 {
            state.lose_energy(response, matter, sense);
            state.doubt_energy(response, matter.times(cuts.material_scale - 0.5));
        }
        if part < 2 {
            state = state.transported(state.helix.step_of_length(0.5 * path));
        }
    }
    state
}
