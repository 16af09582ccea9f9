//! Layers as kernels see them, and the way through them.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, square};
use driftline_kernel::{Bisection, In};
use driftline_track::{Helix, HitError, Layer, Measurement, NONE, Step};

pub const CYLINDER: u32 = 0;
pub const DISC: u32 = 1;
/// A telescope is turned so that its planes lie across x, and its tracks have a finite tan λ.
pub const PLANE: u32 = 2;

/// A layer is cut into so many zones along z or its radius, each with its own depth and links.
pub const ZONES: u32 = 32;

/// A track is not followed through a surface, or away from the axis, at a smaller cosine.
const LEAST_COSINE: f32 = 0.15;
/// How far a track may miss a layer's end and yet be looked for there: in cm, and for each cm of the step.
const RIM: f32 = 0.1;
const RIM_GROWTH: f32 = 0.03;
/// In cm.
const LONGEST_STEP: f32 = 2e4;

/// A layer, or a passive shell. Lengths are in cm.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Surface {
    pub kind: u32,
    /// The radius, z or x.
    pub position: f32,
    /// A cylinder's range of z; else that of the distance from the axis.
    pub from: f32,
    pub to: f32,
    pub depth: f32,
    pub matter: Layer,
    /// Its number in the detector file; `NONE` if it is passive.
    pub layer: u32,
    /// A hit's variances around the axis, and along the other coordinate.
    pub variances: [f32; 2],
    /// The chance that a track through it leaves no hit, and the logarithm of that.
    pub miss: f32,
    pub hole_score: f32,
}

/// The tracker as a whole. Upright surfaces come first, from the inside out, and then discs by rising z.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Layout {
    pub uprights: u32,
    pub surfaces: u32,
    /// 1 if the upright surfaces are planes.
    pub telescope: u32,
    /// The most hits on a track.
    pub room: u32,
}

/// Where collisions happen, in cm and cm².
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Luminous {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub variance: f32,
    pub sigma_z: f32,
}

impl Surface {
    #[inline(always)]
    pub fn is_active(&self) -> bool {
        self.layer != NONE
    }

    /// The coordinate that `position` gives, and the one that `from` and `to` bound.
    #[inline(always)]
    pub fn coordinates(&self, x: f32, y: f32, z: f32) -> (f32, f32) {
        let other = if self.kind == PLANE { z } else { x };
        let radius = other.mul_add(other, y * y).sqrt();
        if self.kind == CYLINDER { (radius, z) } else { (if self.kind == DISC { z } else { x }, radius) }
    }

    #[inline(always)]
    pub fn zone_of(&self, x: f32, y: f32, z: f32) -> u32 {
        let (along, from) = (
            self.coordinates(x, y, z).1,
            if self.kind == CYLINDER { self.from } else { max(self.from, 0.0) },
        );
        if self.kind == PLANE {
            0
        } else {
            ((ZONES as f32 * (along - from) / (self.to - from)) as u32).min(ZONES - 1)
        }
    }

    /// The x axis of a hit's errors.
    #[inline(always)]
    pub fn axis(&self, x: f32, y: f32) -> (f32, f32) {
        let square = x.mul_add(x, y * y);
        let scale = 1.0 / square.sqrt();
        if self.kind == PLANE || square < 1e-20 { (1.0, 0.0) } else { (x * scale, y * scale) }
    }

    #[inline(always)]
    pub fn error(&self, variances: [f32; 2]) -> HitError {
        let [y_y, other] = variances;
        if self.kind == DISC {
            HitError { x_x: other, y_y, z_z: 0.0 }
        } else {
            HitError { x_x: 0.0, y_y, z_z: other }
        }
    }

    #[inline(always)]
    pub fn measurement(&self, x: f32, y: f32, z: f32, variances: [f32; 2]) -> Measurement {
        let (cos, sin) = self.axis(x, y);
        Measurement { x, y, z, cos, sin, error: self.error(variances) }
    }

    /// How fast a track closes in on it, for each cm of transverse path. `ahead` is the cosine to [`Self::axis`].
    #[inline(always)]
    pub fn steepness(&self, ahead: f32, tan_lambda: f32) -> f32 {
        max(if self.kind == DISC { tan_lambda.abs() } else { ahead.abs() }, LEAST_COSINE)
    }
}

/// Where a track meets a surface.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub surface: u32,
    pub step: Step,
    /// Whether it is far enough from the surface's ends to be sure of it.
    pub certain: bool,
}

/// The upright surface and the disc that a track comes to next. Either may be past its list's end.
#[derive(Clone, Copy)]
pub struct Compass {
    upright: u32,
    disc: u32,
    /// 1 outward, -1 inward.
    sense: i32,
}

#[derive(Clone, Copy)]
pub struct Geometry<'a> {
    pub layout: Layout,
    pub surfaces: In<'a, Surface>,
}

impl Geometry<'_> {
    /// The first surface from `first` on, and before `end`, that lies above `position`.
    #[inline(always)]
    fn first_above(&self, first: u32, end: u32, position: f32) -> u32 {
        let mut search = Bisection::new(first, end);
        while search.is_open() {
            search.narrow(self.surfaces.at(search.middle()).position <= position);
        }
        search.place()
    }

    /// The way on from a point of the surface `from`, or of none, going outward (`sense` 1) or inward (-1).
    #[inline(always)]
    pub fn compass(&self, from: u32, helix: &Helix, sense: i32) -> Compass {
        let Layout { uprights, surfaces, .. } = self.layout;
        let (inward, falling) = (u32::from(sense < 0), u32::from(helix.tan_lambda < 0.0));
        let upright =
            if from < uprights { from + 1 - inward } else { self.first_above(0, uprights, helix.radius()) };
        let on_disc = from >= uprights && from != NONE;
        let disc = if on_disc { from + 1 - falling } else { self.first_above(uprights, surfaces, helix.z) };
        Compass { upright: upright.wrapping_sub(inward), disc: disc.wrapping_sub(falling), sense }
    }

    #[inline(always)]
    fn step_to_upright(&self, compass: &Compass, helix: &Helix) -> Option<Step> {
        if compass.upright >= self.layout.uprights {
            return None;
        }
        let position = self.surfaces.at(compass.upright).position;
        if self.layout.telescope == 1 {
            return (helix.cos * compass.sense as f32 > 0.01)
                .then_some(helix.step_of_reach((position - helix.x) / helix.cos));
        }
        helix.step_to_radius(position, compass.sense as f32)
    }

    /// Passes over the discs that a helix at `radius` has left behind, or cannot reach.
    #[inline(always)]
    fn skip_discs(&self, compass: &mut Compass, helix: &Helix, radius: f32) {
        let slope = helix.tan_lambda.abs();
        while compass.disc >= self.layout.uprights && compass.disc < self.layout.surfaces {
            let disc = self.surfaces.at(compass.disc);
            let rise = (disc.position - helix.z).abs();
            let (behind, ahead) = if compass.sense > 0 {
                (radius - disc.to, disc.from - radius)
            } else {
                (disc.from - radius, radius - disc.to)
            };
            if behind < RIM && (ahead - RIM) * slope < (1.0 + RIM_GROWTH) * rise {
                return;
            }
            compass.disc = compass.disc.wrapping_add_signed(if helix.tan_lambda < 0.0 { -1 } else { 1 });
        }
    }

    /// The next surface that a helix crosses. It points the way that it is followed.
    #[inline(always)]
    pub fn next(&self, compass: &mut Compass, helix: &Helix) -> Option<Crossing> {
        let radius = helix.radius();
        loop {
            self.skip_discs(compass, helix, radius);
            let upright = self.step_to_upright(compass, helix);
            let mut step = upright.unwrap_or(Step { length: LONGEST_STEP, ahead: 0.0, sag: 0.0 });
            let has_disc = compass.disc >= self.layout.uprights && compass.disc < self.layout.surfaces;
            let rise = if has_disc { self.surfaces.at(compass.disc).position - helix.z } else { f32::MAX };
            let mut number = compass.upright;
            if rise.abs() < helix.tan_lambda.abs() * step.length {
                number = compass.disc;
                compass.disc = number.wrapping_add_signed(if helix.tan_lambda < 0.0 { -1 } else { 1 });
                step = helix.step_of_length(rise / helix.tan_lambda);
            } else if upright.is_some() {
                compass.upright = number.wrapping_add_signed(compass.sense);
            } else {
                return None;
            }

            let (surface, end) = (self.surfaces.at(number), helix.advanced(step));
            let outward = end.components_of(end.x, end.y).0 * compass.sense as f32;
            let turning =
                outward < 0.0 || square(outward) < square(LEAST_COSINE) * end.x.mul_add(end.x, end.y * end.y);
            if surface.kind != PLANE && (turning || (step.length * helix.curvature).abs() > 3.0) {
                return None;
            }
            let along = surface.coordinates(end.x, end.y, end.z).1;
            let slope = helix.tan_lambda.abs();
            let rim = if surface.kind == PLANE { RIM } else { RIM_GROWTH.mul_add(step.length.abs(), RIM) };
            let rim = if surface.kind == CYLINDER { (rim + surface.depth).mul_add(slope, rim) } else { rim };
            // A track through the beam's hole started there. What lies on its line beyond is another particle.
            if surface.kind == PLANE && along < surface.from - rim {
                return None;
            }
            let outside = max(surface.from - along, along - surface.to);
            if outside < rim {
                return Some(Crossing { surface: number, step, certain: outside < -0.5 * rim });
            }
        }
    }
}
