//! The two outer hits of a seed: where the outermost may lie, and the odds that they are a track's.

use std::f32::consts::TAU;

use bytemuck::Zeroable;
use driftline_kernel::math::{max, min, square};
use driftline_track::Helix;

use super::odds::{offset_density, spectrum};
use super::seed::Seeder;
use crate::index::grid::{Hit, Window};
use crate::surfaces::{CYLINDER, Luminous, PLANE, Surface};

/// Collisions lie within so many of the beam's rms lengths, and a track within so many sigmas of the beam.
const REACH: f32 = 3.5;
/// Hits of a seed are at least so many cm of transverse path apart.
const LEAST_PATH: f32 = 0.05;

/// A helix through two hits and, if there is a field, the beam.
#[derive(Clone, Copy)]
pub struct Pair {
    /// At the inner hit.
    pub helix: Helix,
    /// Transverse paths, in cm: from the beam to the inner hit, and on to the outer.
    pub inside: f32,
    pub between: f32,
}

impl Pair {
    #[inline(always)]
    pub fn new(beam: Luminous, bent: bool, inner: Hit, outer: Hit) -> Pair {
        let from = if bent { [beam.x, beam.y] } else { [2.0 * inner.x - outer.x, 2.0 * inner.y - outer.y] };
        let mut helix = Helix::through(from, [inner.x, inner.y], [outer.x, outer.y]);
        helix.curvature = if bent { helix.curvature } else { 0.0 };
        let between = helix.path_to(outer.x, outer.y);
        helix.z = inner.z;
        helix.tan_lambda = (outer.z - inner.z) / max(between, LEAST_PATH);
        Pair { helix, inside: -helix.path_to(beam.x, beam.y), between }
    }
}

impl Seeder<'_> {
    /// Where the outer hit may lie on a surface.
    #[inline(always)]
    pub fn pair_window(&self, surface: &Surface) -> Option<Window> {
        let Hit { x, y, z, .. } = self.middle;
        if surface.kind == PLANE {
            let reach = self.cuts.max_slope * (surface.position + surface.depth - x);
            return Some(surface.window(x, y, z, reach, reach));
        }
        let (dx, dy) = (x - self.beam.x, y - self.beam.y);
        let radius = max(dx.mul_add(dx, dy * dy).sqrt(), LEAST_PATH);
        let impact = REACH * (self.beam.variance + self.round.impact_variance).sqrt();
        let spread = REACH.mul_add(self.beam.sigma_z, impact);
        let slopes = [(z - self.beam.z - spread) / radius, (z - self.beam.z + spread) / radius];
        let off_axis = self.beam.x.abs() + self.beam.y.abs();
        let (near, far) = (surface.position - surface.depth, surface.position + surface.depth);
        let (widest, low, high) = if surface.kind == CYLINDER {
            let (least, most) = (near - off_axis - radius, far + off_axis - radius);
            let most = most * self.arc_excess(far);
            (far, z + min(slopes[0] * least, slopes[0] * most), z + max(slopes[1] * least, slopes[1] * most))
        } else {
            let (least, most) =
                (min((near - z).abs(), (far - z).abs()), max((near - z).abs(), (far - z).abs()));
            let (gentle, steep) =
                if surface.position > z { (slopes[0], slopes[1]) } else { (-slopes[1], -slopes[0]) };
            let high = min(radius + off_axis + most / max(gentle, 1e-3), surface.to);
            (high, radius - off_axis + least / (max(steep, 1e-3) * self.arc_excess(high)), high)
        };
        let (low, high) = (max(low, surface.from - surface.depth), min(high, surface.to + surface.depth));
        if low > high {
            return None;
        }
        // The azimuth changes by the bend, by scattering, and by missing the axis.
        let gap = max(widest - radius, 0.0);
        let own = self.geometry.surfaces.at(self.surface);
        let softest = Helix { curvature: self.round.max_curvature, ..Helix::zeroed() };
        let scattering =
            self.particle.response(&softest).scattering * self.round.scattering * 2.0 * own.matter.x_over_x0;
        let kink = REACH * scattering.sqrt() + (impact + off_axis) / radius;
        let turn = 0.5 * self.round.max_curvature * self.arc_excess(widest) + kink / widest;
        let blur = REACH * (own.variances[0] + surface.variances[0]).sqrt();
        let window = surface.window(x, y, z, radius.mul_add(gap * turn, blur), 0.5 * (high - low));
        Some(Window { centre: [window.centre[0], 0.5 * (low + high)], ..window })
    }

    /// The softest track's path for each cm of radius, at a radius.
    #[inline(always)]
    fn arc_excess(&self, radius: f32) -> f32 {
        1.0 / max(1.0 - square(0.5 * self.round.max_curvature * radius), 0.25).sqrt()
    }

    /// The odds that a pair is a track's, or 0 if this round does not look for it.
    #[inline(always)]
    pub fn pair_odds(&self, pair: &Pair, surface: &Surface, outer: Hit) -> f32 {
        let Pair { helix, inside, between } = *pair;
        let room = outer.room * surface.steepness(1.0, helix.tan_lambda) * (1.0 - surface.miss);
        if self.geometry.layout.telescope == 1 {
            let slope2 = (square(helix.sin) + square(helix.tan_lambda)) / square(helix.cos);
            let width2 = square(0.2 * self.cuts.max_slope);
            let base = 1.0 + slope2 / width2;
            let odds = room / (TAU * width2 * base * base.sqrt() * square(between));
            return if slope2 < square(self.cuts.max_slope) && between > LEAST_PATH { odds } else { 0.0 };
        }
        let impact = self.beam.variance + self.round.impact_variance;
        let origin = (-inside).mul_add(helix.tan_lambda, helix.z - self.beam.z);
        let length2 = square(self.beam.sigma_z) + impact;
        let lever = 0.5 * between * (inside + between);
        let scale = self.particle.q_over_pt_per_curvature.abs();
        let sideways = if self.particle.has_field() {
            let slack = REACH * impact.sqrt() * between / (inside * lever);
            let soft = helix.curvature.abs() > self.round.max_curvature + slack;
            if soft { 0.0 } else { scale * spectrum(scale * helix.curvature) / lever }
        } else {
            let own = self.geometry.surfaces.at(self.surface);
            let angle =
                self.particle.response(&helix).scattering * self.round.scattering * own.matter.x_over_x0
                    + (own.variances[0] + surface.variances[0]) / square(between);
            let variance = (2.0 * angle).mul_add(square(inside), impact);
            offset_density(helix.distance_to(self.beam.x, self.beam.y), variance) * inside / between
        };
        let wanted = min(inside, between) > LEAST_PATH && square(origin) < square(REACH) * length2;
        if wanted { room * sideways * offset_density(origin, length2) * inside / between } else { 0.0 }
    }
}
