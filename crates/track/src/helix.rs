//! The trajectory itself, without errors.

use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{atan2, max, sin_cos};

/// Curvature in 1/cm of a track with q/pT = 1/GeV in 1 T. A positive one turns clockwise.
pub const CURVATURE_PER_TESLA: f32 = -2.997_924_6e-3;

/// A point on a trajectory, with the trajectory's direction and curvature there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Helix {
    /// Position, in cm.
    pub x: f32,
    /// Position, in cm.
    pub y: f32,
    /// Position, in cm.
    pub z: f32,
    /// Cosine of the direction's azimuth.
    pub cos: f32,
    /// Sine of the direction's azimuth.
    pub sin: f32,
    /// Inverse bending radius, in 1/cm; positive when turning left.
    pub curvature: f32,
    /// Rise in z over the transverse path.
    pub tan_lambda: f32,
}

/// An arc of a helix, seen from its start. Every field stays finite as the curvature goes to 0.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// Transverse path, in cm; negative when going back.
    pub length: f32,
    /// Displacement along the first direction, in cm.
    pub ahead: f32,
    /// Displacement to the left over the curvature, in cm².
    pub sag: f32,
}

impl Helix {
    /// The level circle through three points, at the second, running towards the third.
    #[inline(always)]
    pub fn through(first: [f32; 2], second: [f32; 2], third: [f32; 2]) -> Helix {
        let (ax, ay, bx, by) =
            (second[0] - first[0], second[1] - first[1], third[0] - second[0], third[1] - second[1]);
        let (a2, b2) = (ax.mul_add(ax, ay * ay), bx.mul_add(bx, by * by));
        // The tangent's length is the product of the triangle's sides.
        let (x, y) = (ax.mul_add(b2, bx * a2), ay.mul_add(b2, by * a2));
        let scale = 1.0 / max(x.mul_add(x, y * y), 1e-30).sqrt();
        let curvature = 2.0 * ax.mul_add(by, -ay * bx) * scale;
        Helix {
            x: second[0],
            y: second[1],
            z: 0.0,
            cos: x * scale,
            sin: y * scale,
            curvature,
            tan_lambda: 0.0,
        }
    }

    /// The transverse path, in cm, to a point on the circle or near it, within half a turn either way.
    #[inline(always)]
    pub fn path_to(&self, x: f32, y: f32) -> f32 {
        self.step_towards(x, y).length
    }

    /// The arc with `reach` = 2 tan(turn / 2) / curvature, which is its length when it is short.
    /// Crossings with lines and circles are quadratic in this, so they need no trigonometry.
    #[inline(always)]
    pub fn step_of_reach(&self, reach: f32) -> Step {
        let tangent = 0.5 * self.curvature * reach;
        let tangent2 = tangent * tangent;
        let ahead = reach / (1.0 + tangent2);
        let length = if tangent2 < 0.02 {
            reach * tangent2.mul_add(tangent2.mul_add(tangent2.mul_add(-1.0 / 7.0, 0.2), -1.0 / 3.0), 1.0)
        } else {
            2.0 * atan2(tangent, 1.0) / self.curvature
        };
        Step { length, ahead, sag: 0.5 * reach * ahead }
    }

    /// The arc with a transverse path of `length` cm.
    #[inline(always)]
    pub fn step_of_length(&self, length: f32) -> Step {
        let half_turn = 0.5 * self.curvature * length;
        let (sin, cos) = sin_cos(half_turn);
        let chord = if half_turn.abs() < 1e-4 { length } else { length * sin / half_turn };
        Step { length, ahead: chord * cos, sag: 0.5 * chord * chord }
    }

    /// The arc, within half a turn either way, to the closest approach to a point.
    #[inline(always)]
    pub fn step_towards(&self, x: f32, y: f32) -> Step {
        let (ahead, left) = self.offset_of(x, y);
        let sine = self.curvature * ahead;
        let cosine = 1.0 - self.curvature * left;
        let norm = sine.mul_add(sine, cosine * cosine).sqrt();
        self.step_of_reach(2.0 * ahead / max(norm + cosine, 1e-6))
    }

    /// The distance from the z axis, in cm.
    #[inline(always)]
    pub fn radius(&self) -> f32 {
        self.x.mul_add(self.x, self.y * self.y).sqrt()
    }

    /// The arc, within half a turn either way, to where the helix crosses a cylinder around the z axis,
    /// running outward (`sense` 1) or inward (-1).
    #[inline(always)]
    pub fn step_to_radius(&self, radius: f32, sense: f32) -> Option<Step> {
        let height = 0.5 * (self.x.mul_add(self.x, self.y * self.y) - radius * radius);
        let (ahead, left) = self.components_of(self.x, self.y);
        let half = 0.5 * self.curvature;
        let quadratic = half.mul_add(half.mul_add(height, left), 0.5);
        let discriminant = ahead.mul_add(ahead, -4.0 * quadratic * height);
        let divisor = sense.mul_add(max(discriminant, 0.0).sqrt(), ahead);
        if discriminant > 0.0 && divisor != 0.0 {
            Some(self.step_of_reach(-2.0 * height / divisor))
        } else {
            None
        }
    }

    /// The transverse path to the closest approach to a point, going back by at most `back` cm
    /// and else on round the turn. Negative below `-back` only on a straight line.
    #[inline(always)]
    pub fn path_towards(&self, x: f32, y: f32, back: f32) -> f32 {
        let (ahead, left) = self.offset_of(x, y);
        let bend = self.curvature.abs();
        if bend < 1e-7 {
            return ahead;
        }
        let path = atan2(bend * ahead, 1.0 - self.curvature * left) / bend;
        if path < -back { path + TAU / bend } else { path }
    }

    /// How far a point lies to the left of the whole circle, in cm.
    #[inline(always)]
    pub fn distance_to(&self, x: f32, y: f32) -> f32 {
        let (ahead, left) = self.offset_of(x, y);
        let power = 2.0 * left - self.curvature * ahead.mul_add(ahead, left * left);
        power / (1.0 + max(1.0 - self.curvature * power, 0.0).sqrt())
    }

    /// The direction at a point of the circle. Off the circle it is that of the concentric one through the
    /// point, and longer or shorter than 1 as that one is larger or smaller.
    #[inline(always)]
    pub fn flow_at(&self, x: f32, y: f32) -> (f32, f32) {
        (self.curvature.mul_add(self.y - y, self.cos), self.curvature.mul_add(x - self.x, self.sin))
    }

    /// How far a point lies ahead of this one, and how far to its left, in cm.
    #[inline(always)]
    pub fn offset_of(&self, x: f32, y: f32) -> (f32, f32) {
        self.components_of(x - self.x, y - self.y)
    }

    /// A transverse vector's components along the direction and to the left of it.
    #[inline(always)]
    pub fn components_of(&self, x: f32, y: f32) -> (f32, f32) {
        (x.mul_add(self.cos, y * self.sin), y.mul_add(self.cos, -x * self.sin))
    }

    /// The helix at the end of a step.
    #[inline(always)]
    pub fn advanced(&self, step: Step) -> Helix {
        let left = self.curvature * step.sag;
        let sin = self.curvature * step.ahead;
        let cos = 1.0 - self.curvature * left;
        Helix {
            x: self.x + step.ahead.mul_add(self.cos, -left * self.sin),
            y: self.y + step.ahead.mul_add(self.sin, left * self.cos),
            z: step.length.mul_add(self.tan_lambda, self.z),
            cos: cos.mul_add(self.cos, -sin * self.sin),
            sin: cos.mul_add(self.sin, sin * self.cos),
            ..*self
        }
    }

    /// Turns the direction to the left by a small angle.
    #[inline(always)]
    pub fn turn(&mut self, angle: f32) {
        let cos = (-angle).mul_add(self.sin, self.cos);
        let sin = angle.mul_add(self.cos, self.sin);
        let scale = 1.0 / cos.mul_add(cos, sin * sin).sqrt();
        self.cos = cos * scale;
        self.sin = sin * scale;
    }

    /// The same curve, run the other way.
    #[inline(always)]
    pub fn reversed(&self) -> Helix {
        Helix {
            cos: -self.cos,
            sin: -self.sin,
            curvature: -self.curvature,
            tan_lambda: -self.tan_lambda,
            ..*self
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::PI;

    use super::*;

    fn helix(curvature: f32) -> Helix {
        Helix { x: 3.0, y: -2.0, z: 1.0, cos: 0.6, sin: 0.8, curvature, tan_lambda: -0.5 }
    }

    #[test]
    fn every_kind_of_step_finds_the_same_point() {
        for curvature in [0.0, 1e-6, -0.002, 0.03] {
            for length in [-40.0, 0.7, 9.0, 80.0] {
                let start = helix(curvature);
                let end = start.advanced(start.step_of_length(length));
                let (x, y) = (end.x - 0.3 * end.sin, end.y + 0.3 * end.cos);
                let again = start.advanced(start.step_towards(x, y));
                assert!((again.x - end.x).abs() + (again.y - end.y).abs() + (again.z - end.z).abs() < 1e-3);
                assert!((start.distance_to(x, y) - 0.3).abs() < 1e-3);
                assert!((start.path_towards(x, y, 50.0) - length).abs() < 1e-3);
            }
        }
    }

    #[test]
    fn a_point_behind_is_reached_round_the_turn() {
        let start = helix(-0.02);
        let end = start.advanced(start.step_of_length(-30.0));
        assert!((start.path_towards(end.x, end.y, 5.0) - (100.0 * PI - 30.0)).abs() < 1e-2);
    }
}
