//! Carries a track through a detector's matter.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, min};
use driftline_kernel::{Bisection, In};

use crate::{Hypothesis, Layer, Measurement, Response, State, Step};

/// A track that grazes a sheet is taken to cross it at this cosine.
const LEAST_COSINE: f32 = 0.05;
/// The most that a sheet adds to the curvature, as a share of it.
const MOST_LOSS: f32 = 0.3;

/// A thin cylinder around the z axis, or a disc across it. Lengths are in cm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Sheet {
    /// The radius, or the disc's z.
    pub position: f32,
    /// The least z, or the disc's least radius.
    pub from: f32,
    /// The greatest.
    pub to: f32,
    /// At normal incidence.
    pub layer: Layer,
}

/// A particle, and the detector's matter besides its sheets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Medium {
    /// What crosses it.
    pub particle: Hypothesis,
    /// The first so many sheets are cylinders, by rising radius. The rest are discs, by rising z.
    pub cylinders: u32,
    /// 1 if those are a telescope's planes instead, which lie across x in its turned frame.
    pub telescope: u32,
    /// One cm of the drift gas.
    pub gas: Layer,
    /// The radius at which the gas starts, in cm.
    pub gas_from: f32,
    /// The radius at which it ends, in cm.
    pub gas_to: f32,
}

/// How far a track has come among the sheets, in cm.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// From the z axis.
    pub radius: f32,
    /// Along it.
    pub z: f32,
    /// Along a telescope.
    pub x: f32,
}

impl Measurement {
    /// Where it lies among the sheets.
    #[inline(always)]
    pub fn place(&self) -> Place {
        Place { radius: self.x.mul_add(self.x, self.y * self.y).sqrt(), z: self.z, x: self.x }
    }
}

/// All that scatters and slows a track.
#[derive(Clone, Copy)]
pub struct Matter<'a> {
    /// The particle and the gas.
    pub medium: Medium,
    /// Cylinders, then discs.
    pub sheets: In<'a, Sheet>,
}

impl Matter<'_> {
    /// The first sheet from `first` on, and before `end`, whose position is above `position`.
    #[inline(always)]
    fn first_beyond(&self, first: u32, end: u32, position: f32) -> u32 {
        let mut search = Bisection::new(first, end);
        while search.is_open() {
            search.narrow(self.sheets.at(search.middle()).position <= position);
        }
        search.place()
    }

    /// The state at the end of a step, on which the radius only rises or only falls. `sense` is 1 if the
    /// state points along the flight, and -1 if against it. The step may go either way.
    #[inline(always)]
    pub fn carry(&self, state: &State, step: Step, response: Response, sense: f32) -> State {
        let mut end = state.transported(step);
        let from = Place { radius: state.helix.radius(), z: state.helix.z, x: state.helix.x };
        let to = Place { radius: end.helix.radius(), z: end.helix.z, x: end.helix.x };
        self.act(&mut end, step, from, to, response, sense);
        end
    }

    /// The state at a hit, coming from the last hit's place. Hits, not states, say which sheets lie between,
    /// since taking in a hit moves a state back and forth through the hit's own layer.
    #[inline(always)]
    pub fn carry_to(
        &self,
        state: &State,
        from: Place,
        hit: &Measurement,
        response: Response,
        sense: f32,
    ) -> State {
        let step = state.helix.step_towards(hit.x, hit.y);
        let mut end = state.transported(step);
        self.act(&mut end, step, from, hit.place(), response, sense);
        end
    }

    #[inline(always)]
    fn act(&self, end: &mut State, step: Step, from: Place, to: Place, response: Response, sense: f32) {
        let (from, to) = if self.medium.telescope == 1 {
            (Place { radius: from.x, ..from }, Place { radius: to.x, ..to })
        } else {
            (from, to)
        };
        let (radius, widening, z, rise) = (from.radius, to.radius - from.radius, from.z, to.z - from.z);
        let loss = response.loss * sense * 1.0_f32.copysign(step.length);
        let acting = Response { loss, ..response };
        let length = step.length.abs();

        for discs in [false, true] {
            let (start, stop) = if discs { (z, to.z) } else { (radius, to.radius) };
            let change = stop - start;
            let (other, other_change) = if discs { (radius, widening) } else { (z, rise) };
            let (first, last) =
                if discs { (self.medium.cylinders, self.sheets.len()) } else { (0, self.medium.cylinders) };
            let mut at = self.first_beyond(first, last, min(start, stop));
            while at < last && self.sheets.at(at).position <= max(start, stop) {
                let sheet = self.sheets.at(at);
                at += 1;
                let share = (sheet.position - start) / change;
                let along = share.mul_add(other_change, other);
                if along >= sheet.from && along <= sheet.to {
                    let path = length / max(change.abs(), LEAST_COSINE * length);
                    end.feel(acting, sheet.layer.times(path), (1.0 - share) * step.length);
                }
            }
        }

        let (inner, outer) = (min(radius, to.radius), max(radius, to.radius));
        let (from, to) = (max(inner, self.medium.gas_from), min(outer, self.medium.gas_to));
        if from <= to {
            let whole = to - from >= outer - inner;
            let share = if whole { 1.0 } else { (to - from) / (outer - inner) };
            let middle = if whole { 0.5 } else { (0.5 * (from + to) - radius) / widening };
            end.feel(acting, self.medium.gas.times(share * length), (1.0 - middle) * step.length);
        }
    }
}

impl State {
    /// Adds what matter did that lay `lever` cm of transverse path behind.
    #[inline(always)]
    pub fn feel(&mut self, response: Response, layer: Layer, lever: f32) {
        let secant2 = self.helix.tan_lambda.mul_add(self.helix.tan_lambda, 1.0);
        let azimuth = response.scattering * layer.x_over_x0 * secant2;
        let slope = azimuth * secant2;
        self.scatter(response, layer);
        self.covariance.u_phi = azimuth.mul_add(lever, self.covariance.u_phi);
        self.covariance.u_u = (azimuth * lever).mul_add(lever, self.covariance.u_u);
        self.covariance.z_t = slope.mul_add(lever, self.covariance.z_t);
        self.covariance.z_z = (slope * lever).mul_add(lever, self.covariance.z_z);
        self.covariance.z_bend.k += azimuth * self.helix.tan_lambda * self.helix.curvature * lever;

        let lost = min(response.loss.abs() * layer.areal_density, MOST_LOSS).copysign(response.loss);
        let bend = self.helix.curvature * lost;
        let (turn, shift) = (bend * lever, 0.5 * bend * lever * lever);
        self.helix.curvature += bend;
        self.helix.x = (-shift).mul_add(self.helix.sin, self.helix.x);
        self.helix.y = shift.mul_add(self.helix.cos, self.helix.y);
        self.helix.turn(turn);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Covariance, Helix};

    #[test]
    fn one_step_through_sheets_equals_a_stop_at_each() {
        let layer = Layer { x_over_x0: 0.01, areal_density: 0.2 };
        let sheets = [
            Sheet { position: 10.0, from: -50.0, to: 50.0, layer },
            Sheet { position: 20.0, from: -50.0, to: 5.0, layer },
            Sheet { position: 15.0, from: 0.0, to: 40.0, layer },
        ];
        let matter =
            Matter { medium: Medium { cylinders: 2, ..Medium::default() }, sheets: In::new(&sheets) };
        let response = Response { scattering: 1e-3, loss: 0.01 };
        let helix = Helix { x: 1.0, cos: 1.0, curvature: 0.002, tan_lambda: 0.5, ..Helix::default() };
        let start = State { helix, covariance: Covariance::default() };

        // It misses the second cylinder, and meets the disc after 30 cm at half the angle.
        let mut expected = start;
        for (length, path) in [(9.0, 1.0), (21.0, 2.0), (10.0, 0.0)] {
            expected = expected.transported(expected.helix.step_of_length(length));
            expected.scatter(response, layer.times(path));
            expected.lose_energy(response, layer.times(path), 1.0);
        }
        let found = matter.carry(&start, helix.step_of_length(40.0), response, 1.0);
        assert!((found.helix.y - expected.helix.y).abs() < 1e-4);
        assert!((found.helix.curvature / expected.helix.curvature - 1.0).abs() < 1e-4);
        assert!((found.covariance.u_u / expected.covariance.u_u - 1.0).abs() < 0.01);
        assert!((found.covariance.z_z / expected.covariance.z_z - 1.0).abs() < 0.01);

        let back = matter.carry(&found, found.helix.step_of_length(-40.0), response, 1.0).helix;
        assert!(back.y.abs() < 1e-4 && (back.curvature / helix.curvature - 1.0).abs() < 1e-4);
    }
}
