//! The chambers as kernels see them, and tracklets in the global frame.

use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
use driftline_detector::{Alignment, Trd};
use driftline_kernel::math::{atan2, round, sin_cos, square};
use driftline_kernel::{Bisection, In};
use driftline_track::{Helix, HitError, Measurement, Pose, Residual, Spread, Step};

use crate::input::Tracklet;

/// A tracklet further than this from its layer's chambers, in cm, is of another geometry.
const STRAY_DISTANCE: f32 = 6.0;
/// The variance of an even distribution of length 1.
const EVEN_VARIANCE: f32 = 1.0 / 12.0;

/// What all layers share.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Sectors {
    pub count: u32,
    pub first_angle: f32,
    pub y_error: f32,
    pub y_error_per_slope: f32,
    pub slope_error: f32,
    pub slope_error_per_slope: f32,
    pub max_slope: f32,
}

/// One layer. Lengths are in cm.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Plane {
    pub x: f32,
    pub half_width: f32,
    pub half_length: f32,
    pub longest_pad: f32,
    pub tan_tilt: f32,
    /// Its part of the list of the pad rows' edges.
    pub first_row: u32,
    pub last_row: u32,
    pub pose: Pose,
}

/// A tracklet in the global frame, aligned.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Stub {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub pad_length: f32,
    /// Its direction.
    pub cos: f32,
    pub sin: f32,
    pub angle_variance: f32,
    pub y_variance: f32,
    /// Its chamber's normal.
    pub normal_cos: f32,
    pub normal_sin: f32,
    pub tan_tilt: f32,
    /// In the input.
    pub row: u32,
}

/// The layers of a valid description, and the least and greatest z of each of their pad rows.
pub fn survey(trd: &Trd) -> (Sectors, Vec<Plane>, Vec<[f32; 2]>) {
    let (mut planes, mut edges) = (Vec::new(), Vec::new());
    for layer in &trd.layers {
        let rows = trd.pad_rows(layer);
        let (sin, cos) = sin_cos(layer.tilt);
        planes.push(Plane {
            x: layer.x,
            half_width: trd.half_width(layer),
            half_length: -rows[0][0],
            longest_pad: rows.iter().map(|[low, high]| high - low).fold(0.0, f32::max),
            tan_tilt: sin / cos,
            first_row: edges.len() as u32,
            last_row: (edges.len() + rows.len() - 1) as u32,
            pose: Pose::new(Alignment::new(layer.shift, layer.rotation, [0.0; 3])),
        });
        edges.extend(rows);
    }
    let sectors = Sectors {
        count: trd.sectors,
        first_angle: trd.first_sector_angle,
        y_error: trd.resolution[0],
        y_error_per_slope: trd.resolution[1],
        slope_error: trd.slope_resolution[0],
        slope_error_per_slope: trd.slope_resolution[1],
        max_slope: trd.max_slope,
    };
    (sectors, planes, edges)
}

impl Sectors {
    /// Sine and cosine of a sector's centre line.
    #[inline(always)]
    fn axis(&self, sector: f32) -> (f32, f32) {
        sin_cos(sector.mul_add(TAU / self.count as f32, self.first_angle))
    }

    /// The arc to where a helix leaves the prism whose faces are at local `x`, and its slope dy/dx there.
    #[inline(always)]
    pub fn step_to_layer(&self, helix: &Helix, x: f32) -> Option<(Step, f32)> {
        let mut end = *helix;
        if helix.radius() < x {
            end = helix.advanced(helix.step_to_radius(x, 1.0)?);
        }
        let mut crossing = None;
        // The way from the inscribed cylinder to a face may lead over the sector's edge.
        for _ in 0..2 {
            let turns = (atan2(end.y, end.x) - self.first_angle) / TAU;
            let (sin, cos) = self.axis(round(turns * self.count as f32));
            let (ahead, left) = helix.components_of(cos, sin);
            let distance = x - helix.x.mul_add(cos, helix.y * sin);
            let bend = helix.curvature * distance;
            let discriminant = bend.mul_add(2.0 * left - bend, ahead * ahead);
            if discriminant <= 0.0 || distance <= 0.0 || ahead + discriminant.sqrt() <= 0.0 {
                return None;
            }
            let cosine = discriminant.sqrt();
            let step = helix.step_of_reach(2.0 * distance / (ahead + cosine));
            end = helix.advanced(step);
            crossing = Some((step, (bend - left) / cosine));
        }
        crossing
    }

    /// Whether a tracklet lies in or near a chamber of its layer. NaN does not.
    #[inline(always)]
    pub fn holds(&self, planes: In<Plane>, tracklet: &Tracklet) -> bool {
        if u32::from(tracklet.sector) >= self.count || u32::from(tracklet.layer) >= planes.len() {
            return false;
        }
        let plane = planes.at(u32::from(tracklet.layer));
        (tracklet.x - plane.x).abs() < STRAY_DISTANCE
            && tracklet.y.abs() < plane.half_width + STRAY_DISTANCE
            && tracklet.z.abs() < plane.half_length + STRAY_DISTANCE + plane.longest_pad
            && tracklet.slope.abs() < 100.0
    }

    /// A tracklet in the global frame, and the azimuth at which it crosses its layer's nominal plane.
    #[inline(always)]
    pub fn place(&self, plane: &Plane, edges: In<[f32; 2]>, tracklet: &Tracklet, row: u32) -> (Stub, f32) {
        let (sin, cos) = self.axis(f32::from(tracklet.sector));
        let slope = tracklet.slope;
        let (x, y) = (tracklet.x * cos - tracklet.y * sin, tracklet.x * sin + tracklet.y * cos);
        let point = plane.pose.moved(x, y, tracklet.z);
        // A long lever keeps the direction clear of the positions' rounding.
        let (run, rise) = (plane.x, plane.x * slope);
        let further = plane.pose.moved(x + run * cos - rise * sin, y + run * sin + rise * cos, tracklet.z);
        let (dx, dy) = (further[0] - point[0], further[1] - point[1]);
        let length = dx.mul_add(dx, dy * dy).sqrt();
        let slope_variance = square(self.slope_error) + square(self.slope_error_per_slope * slope);
        let stub = Stub {
            x: point[0],
            y: point[1],
            z: point[2],
            pad_length: pad_length_at(plane, edges, tracklet.z),
            cos: dx / length,
            sin: dy / length,
            angle_variance: slope_variance / square(slope.mul_add(slope, 1.0)),
            y_variance: square(self.y_error) + square(self.y_error_per_slope * slope),
            normal_cos: cos,
            normal_sin: sin,
            tan_tilt: plane.tan_tilt,
            row,
        };
        let back = (plane.x - stub.x.mul_add(cos, stub.y * sin)) / run;
        (stub, atan2(back.mul_add(dy, stub.y), back.mul_add(dx, stub.x)))
    }
}

/// The length of the first pad row that ends beyond `z`, or else of the last.
#[inline(always)]
fn pad_length_at(plane: &Plane, edges: In<[f32; 2]>, z: f32) -> f32 {
    let mut search = Bisection::new(plane.first_row, plane.last_row);
    while search.is_open() {
        search.narrow(edges.at(search.middle())[1] <= z);
    }
    let place = search.place();
    edges.at(place)[1] - edges.at(place)[0]
}

impl Stub {
    /// Its residual to a helix that is near it, and its error as that helix sees it. On a tilted pad, the
    /// unknown place along the pad moves y and z together.
    #[inline(always)]
    pub fn seen_from(&self, helix: &Helix) -> (Residual, Spread) {
        let (ahead, left) = helix.components_of(self.normal_cos, self.normal_sin);
        let across =
            HitError { x_x: 0.0, y_y: self.y_variance, z_z: 0.0 }.spread(ahead, left, helix.tan_lambda);
        let (u, z) = (self.tan_tilt * ahead, (self.tan_tilt * left).mul_add(helix.tan_lambda, 1.0));
        let along = EVEN_VARIANCE * square(self.pad_length);
        let error = Spread {
            u_u: (along * u).mul_add(u, across.u_u),
            u_z: (along * u).mul_add(z, across.u_z),
            z_z: (along * z).mul_add(z, across.z_z),
        };
        (helix.residual(self.x, self.y, self.z), error)
    }

    /// The hit for a refit, freed of the tilt for a track that passes at `z` with the variance `z_z`.
    #[inline(always)]
    pub fn measurement(&self, z: f32, z_z: f32) -> Measurement {
        let excess = self.tan_tilt * (self.z - z);
        Measurement {
            x: excess.mul_add(self.normal_sin, self.x),
            y: (-excess).mul_add(self.normal_cos, self.y),
            z: self.z,
            cos: self.normal_cos,
            sin: self.normal_sin,
            error: HitError {
                x_x: 0.0,
                y_y: square(self.tan_tilt).mul_add(z_z, self.y_variance),
                z_z: EVEN_VARIANCE * square(self.pad_length),
            },
        }
    }
}
