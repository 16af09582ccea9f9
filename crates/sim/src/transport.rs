//! Follows a particle along short pieces of helix. Matter acts at the end of each.

use driftline_detector::{Detector, Shape, Shell};

use crate::layout::Layout;
use crate::matter::{self, Medium};
use crate::random::{Random, Stream};
use crate::state::{State, radius};
use crate::{Crossing, Options, Particle, Point};

/// Rms distance of a point's charge centroid from its row's centre, in pad heights.
const CENTROID_SPREAD: f64 = 0.17;
/// A step along a row that gives its direction, in cm.
const SLOPE_STEP: f64 = 0.01;
/// A track that grazes a row is smeared as if it met the row at this cosine.
const LEAST_COSINE: f64 = 0.1;
/// The most that a step turns, in radians, so that its chord can stand for it.
const MAX_TURN: f64 = 0.02;
/// A grazing particle crosses at most this many thicknesses of a shell.
const MAX_OBLIQUITY: f64 = 20.0;

/// A straight piece of a particle's path through the gas, in its sector's local coordinates.
pub(crate) struct Segment {
    pub sector: u32,
    pub from: [f32; 3],
    pub to: [f32; 3],
    /// The length over which a minimum-ionising particle frees as many electrons, in cm.
    pub ionisation: f32,
}

/// What one particle left.
#[derive(Default)]
pub(crate) struct Trace {
    pub crossings: Vec<Crossing>,
    pub points: Vec<Point>,
    pub segments: Vec<Segment>,
}

/// The detector as particles meet it.
pub(crate) struct Transport<'a> {
    detector: &'a Detector,
    layout: &'a Layout<'a>,
    options: &'a Options,
    /// By rising radius.
    shells: Vec<Shell>,
    gas: Medium,
    least_ionisation: f64,
    /// The longest step, in cm.
    step: f64,
    /// How far the gas reaches beyond the pads, in cm, so that electrons also diffuse onto the first row.
    margin: f64,
}

impl<'a> Transport<'a> {
    pub fn new(detector: &'a Detector, layout: &'a Layout, options: &'a Options) -> Self {
        let mut shells = detector.material.clone();
        shells.sort_by(|a, b| a.radius.total_cmp(&b.radius));
        let gas = Medium::gas(detector.tpc.gas.density.into());
        let step = ((layout.outer - layout.inner) / 100.0).max(layout.radius / 1000.0);
        let diffusion = detector.tpc.gas.diffusion_transverse * detector.tpc.drift_length.sqrt();
        let margin = step + 3.0 * f64::from(diffusion);
        Self {
            detector,
            layout,
            options,
            shells,
            gas,
            least_ionisation: gas.least_ionisation(),
            step,
            margin,
        }
    }

    pub fn follow(&self, particle: &Particle) -> Trace {
        let random = &mut Random::new(self.options.seed, Stream::Particle, particle.particle_id as u64);
        let mut state = State::at_production(particle, self.detector.field.bz);
        let mut trace = Trace::default();
        let mut left = self.options.max_path.unwrap_or(4.0 * self.layout.radius + self.margin + 1.0);
        let mut wedge = self.layout.wedge(state.position);
        let mut moving = state.momentum >= matter::SLOWEST * f64::from(particle.mass);
        while moving && left > 0.0 && !self.has_left(&state) {
            let step =
                (MAX_TURN * state.momentum / state.bending.abs()).clamp(0.1 * self.step, self.step).min(left);
            let mut next = state.advanced(step);
            let next_wedge = self.layout.wedge(next.position);
            self.cross_rows(particle, &state, &next, step, wedge, &mut trace, random);
            if next_wedge != wedge {
                self.cross_rows(particle, &state, &next, step, next_wedge, &mut trace, random);
            }
            moving =
                self.cross_gas(particle, &state, &mut next, step, [wedge, next_wedge], &mut trace, random)
                    && self.cross_shells(particle, &state, &mut next, step, random);
            (state, wedge, left) = (next, next_wedge, left - step);
        }
        trace
    }

    /// Whether the particle is outside the detector and heading away from it.
    fn has_left(&self, state: &State) -> bool {
        let ([x, y, z], [dx, dy, dz]) = (state.position, state.direction);
        let (low, high) = self.layout.z_range();
        (z > high && dz >= 0.0)
            || (z < low && dz <= 0.0)
            || (radius(state.position) > self.layout.radius + self.margin && x * dx + y * dy > 0.0)
    }

    fn cross_rows(
        &self,
        particle: &Particle,
        from: &State,
        to: &State,
        step: f64,
        wedge: u32,
        trace: &mut Trace,
        random: &mut Random,
    ) {
        let layout = self.layout;
        let [start, end] = [from, to].map(|state| {
            let across = layout.across(wedge, state.position);
            layout.rows.partition_point(|row| f64::from(row.x) <= across)
        });
        for count in 0..start.abs_diff(end) {
            let number = if start < end { start + count } else { start - 1 - count };
            let row = &layout.rows[number];
            let state = from.at_zero(step, |position| layout.across(wedge, position) - f64::from(row.x));
            let [across, along, z] = layout.local(wedge, state.position);
            let Some(sector) = layout.sector(wedge, z) else { continue };
            if along.abs() > f64::from(row.half_length()) || layout.wedge(state.position) != wedge {
                continue;
            }
            let particle_id = particle.particle_id;
            trace.crossings.push(Crossing {
                particle_id,
                sector: sector as u16,
                row: number as u16,
                position: state.position.map(|x| x as f32),
                momentum: state.direction.map(|share| (share * state.momentum) as f32),
            });
            let [error_y, error_z] = random.normals();
            // The charge is uneven along the track, so its centroid lies a little before or behind the row's centre.
            let [here, beside] =
                [0.0, SLOPE_STEP].map(|step| layout.global(wedge, [across, along + step, z]));
            let [row_x, row_y] = [0, 1].map(|axis| (beside[axis] - here[axis]) / SLOPE_STEP);
            let [dx, dy, dz] = state.direction;
            let cosine = (dx * row_y - dy * row_x).abs().max(LEAST_COSINE);
            let shift = random.normals()[0] * CENTROID_SPREAD * f64::from(row.pad_height) / cosine;
            let along = along
                + shift * (dx * row_x + dy * row_y)
                + error_y * f64::from(layout.tpc.point_resolution_y);
            let z = z + shift * dz + error_z * f64::from(layout.tpc.point_resolution_z);
            let [x, y, z] = layout.global(wedge, [across, along, z]).map(|x| x as f32);
            trace.points.push(Point { event: particle.event, x, y, z, particle_id });
        }
    }

    /// False if the particle stops.
    fn cross_gas(
        &self,
        particle: &Particle,
        from: &State,
        to: &mut State,
        step: f64,
        wedges: [u32; 2],
        trace: &mut Trace,
        random: &mut Random,
    ) -> bool {
        let layout = self.layout;
        let [start, end] = [from.position, to.position].map(|position| layout.local(wedges[0], position));
        let [across, along, z] = std::array::from_fn(|axis| 0.5 * (start[axis] + end[axis]));
        let beside_plane =
            across > layout.outer + self.margin || along.abs() > layout.half_length + self.margin;
        if across < layout.inner - self.margin || (layout.tpc.shape == Shape::Plane && beside_plane) {
            return true;
        }
        let Some(sector) = layout.sector(wedges[0], z) else { return true };
        if self.options.digits {
            let charge = f64::from(particle.charge);
            let relative =
                self.gas.ionisation(from.momentum / f64::from(particle.mass)) / self.least_ionisation;
            let ionisation = (step * charge * charge * relative) as f32;
            let mut add = |sector, ends: [[f64; 3]; 2]| {
                let [from, to] = ends.map(|end| end.map(|x| x as f32));
                trace.segments.push(Segment { sector, from, to, ionisation });
            };
            // A step over a sector's edge goes to both sectors: each keeps what lands on its own pads.
            if wedges[0] != wedges[1] {
                add(sector, [start, end]);
                add(
                    sector - wedges[0] + wedges[1],
                    [from.position, to.position].map(|end| layout.local(wedges[1], end)),
                );
            } else if layout.tpc.shape == Shape::Cylindrical && (end[1] - start[1]).abs() > across {
                // The same for the seam of a single sector that goes all the way round.
                let round = std::f64::consts::TAU.copysign(start[1]);
                add(sector, [start, [end[0], end[1] + round * end[0], end[2]]]);
                add(sector, [[start[0], start[1] - round * start[0], start[2]], end]);
            } else {
                add(sector, [start, end]);
            }
        }
        let gas = &layout.tpc.gas;
        to.cross(
            particle,
            self.gas,
            step / f64::from(gas.radiation_length),
            step * f64::from(gas.density),
            random,
        )
    }

    /// False if the particle stops.
    fn cross_shells(
        &self,
        particle: &Particle,
        from: &State,
        to: &mut State,
        step: f64,
        random: &mut Random,
    ) -> bool {
        let [start, end] = [from.position, to.position]
            .map(|position| self.shells.partition_point(|shell| f64::from(shell.radius) <= radius(position)));
        self.shells[start.min(end)..start.max(end)].iter().all(|shell| {
            let State { position, direction, .. } =
                from.at_zero(step, |position| radius(position) - f64::from(shell.radius));
            let cosine = (position[0] * direction[0] + position[1] * direction[1]) / f64::from(shell.radius);
            let obliquity = (1.0 / cosine.abs()).min(MAX_OBLIQUITY);
            let (x_over_x0, areal_density) = (f64::from(shell.x_over_x0), f64::from(shell.areal_density));
            to.cross(particle, Medium::solid(), obliquity * x_over_x0, obliquity * areal_density, random)
        })
    }
}
