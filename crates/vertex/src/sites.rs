//! Vertices in the making. Each is anchored at the ray that seeded it, so they stay ordered by group and z.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::square;
use driftline_kernel::{In, kernel};
use driftline_track::{Residual, Spread};

use crate::rays::{Ray, Rules};
use crate::when::When;

/// Marks a ray as the anchor of a new site. 0 marks none.
pub const NEW_SITE: u32 = 1;
/// Plus its place, marks a ray as the anchor of a site that is kept.
pub const KEPT_SITE: u32 = 2;

/// A vertex in the making.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Site {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    /// The sum of its tracks' weights.
    pub strength: f32,
    pub when: When,
    /// Variances that are added to its tracks' while it anneals.
    pub xy_blur: f32,
    pub z_blur: f32,
    pub time_blur: f32,
    pub group: u32,
}

impl Site {
    /// Whether it was seeded in this round: a kept site has no blur.
    #[inline(always)]
    pub fn is_new(&self) -> bool {
        self.z_blur > 0.0
    }

    /// Its residual to a ray, and that residual's weight matrix.
    #[inline(always)]
    pub fn seen_from(&self, ray: &Ray) -> (Residual, Spread) {
        let z_z = square(ray.helix.tan_lambda).mul_add(self.xy_blur, ray.z_z + self.z_blur);
        let error = Spread { u_u: ray.u_u + self.xy_blur, u_z: ray.u_z, z_z };
        (ray.helix.residual(self.x, self.y, self.z), error.inverse())
    }
}

/// One item a site. A new one starts on the beam line, as blurred as the beam and its anchor are.
#[kernel]
pub fn gather_sites(
    index: u32,
    rules: Rules,
    anchors: In<u32>,
    marks: In<u32>,
    rays: In<Ray>,
    earlier: In<Site>,
    site: &mut Site,
    anchor_z: &mut f32,
) {
    let (ray, mark) = (rays.at(anchors.at(index)), marks.at(anchors.at(index)));
    *anchor_z = ray.helix.z;
    *site = if mark == NEW_SITE {
        Site {
            x: rules.beam_x,
            y: rules.beam_y,
            z: ray.helix.z,
            strength: 2.0,
            when: ray.when,
            xy_blur: rules.beam_xy_variance,
            z_blur: ray.z_variance(&rules),
            time_blur: ray.when.variance,
            group: ray.group,
        }
    } else {
        Site { xy_blur: 0.0, z_blur: 0.0, time_blur: 0.0, ..earlier.at(mark - KEPT_SITE) }
    };
}
