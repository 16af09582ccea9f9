//! What a particle leaves in the TPC, and what the gas does to it.

use driftline_detector::Shape;

use crate::flaws::Flaws;
use crate::layout::Layout;
use crate::matter::Medium;
use crate::random::Random;
use crate::state::{State, radius};
use crate::transport::Trace;
use crate::{Crossing, Particle, Point};

/// Rms distance of a point's charge centroid from its row's centre, in pad heights.
const CENTROID_SPREAD: f64 = 0.17;
/// A step along a row that gives its direction, in cm.
const SLOPE_STEP: f64 = 0.01;
/// A track that grazes a row is smeared as if it met the row at this cosine.
const LEAST_COSINE: f64 = 0.1;

/// A straight piece of a particle's path through the gas, in its sector's local coordinates.
pub(crate) struct Segment {
    pub sector: u32,
    pub from: [f32; 3],
    pub to: [f32; 3],
    /// The length over which a minimum-ionising particle frees as many electrons, in cm.
    pub ionisation: f32,
}

/// The TPC as particles meet it.
pub(crate) struct Chamber<'a> {
    layout: &'a Layout<'a>,
    flaws: &'a Flaws<'a>,
    /// Whether segments are kept, for digits.
    digits: bool,
    gas: Medium,
    least_ionisation: f64,
    /// The longest step, in cm.
    pub step: f64,
    /// How far the gas reaches beyond the pads, in cm, so that electrons also diffuse onto the first row.
    pub margin: f64,
}

impl<'a> Chamber<'a> {
    pub fn new(layout: &'a Layout, flaws: &'a Flaws, digits: bool) -> Self {
        let tpc = layout.tpc;
        let gas = Medium::gas(tpc.gas.density.into());
        let step = ((layout.outer - layout.inner) / 100.0).max(layout.radius / 1000.0);
        let margin = step + 3.0 * f64::from(tpc.gas.diffusion_transverse * tpc.drift_length.sqrt());
        Self { layout, flaws, digits, gas, least_ionisation: gas.least_ionisation(), step, margin }
    }

    /// Whether a position is further from the z axis than any gas.
    pub fn is_beyond(&self, position: [f64; 3]) -> bool {
        radius(position) > self.layout.radius + self.margin + self.flaws.reach
    }

    /// Takes a particle along one step; false if it stops.
    pub fn cross(
        &self,
        particle: &Particle,
        from: &State,
        to: &mut State,
        step: f64,
        trace: &mut Trace,
        random: &mut Random,
    ) -> bool {
        if self.is_beyond(from.position) {
            return true;
        }
        let (layout, ends) = (self.layout, [from.position, to.position]);
        let z = 0.5 * (ends[0][2] + ends[1][2]);
        let side = u32::from(z < 0.0 && layout.tpc.sides == 2);
        let seen = ends.map(|position| self.flaws.seen(side, position));
        let wedges = seen.map(|position| layout.wedge(position));
        self.cross_rows(particle, from, seen, step, side, wedges[0], trace, random);
        if wedges[1] != wedges[0] {
            self.cross_rows(particle, from, seen, step, side, wedges[1], trace, random);
        }
        if self.digits {
            let charge = f64::from(particle.charge);
            let relative =
                self.gas.ionisation(from.momentum / f64::from(particle.mass)) / self.least_ionisation;
            self.ionise((step * charge * charge * relative) as f32, z, seen, wedges, trace);
        }
        let in_gas = layout.sector(wedges[0], z).is_some()
            && self.is_near_pads(ends.map(|position| layout.local(wedges[0], position)));
        let gas = &layout.tpc.gas;
        let (x_over_x0, areal_density) =
            (step / f64::from(gas.radiation_length), step * f64::from(gas.density));
        !in_gas || to.cross(particle, self.gas, x_over_x0, areal_density, random)
    }

    /// `seen` is where the pads of `side` see the step's ends.
    fn cross_rows(
        &self,
        particle: &Particle,
        from: &State,
        seen: [[f64; 3]; 2],
        step: f64,
        side: u32,
        wedge: u32,
        trace: &mut Trace,
        random: &mut Random,
    ) {
        let layout = self.layout;
        let [start, end] = seen.map(|position| {
            let across = layout.across(wedge, position);
            layout.rows.partition_point(|row| f64::from(row.x) <= across)
        });
        for count in 0..start.abs_diff(end) {
            let number = if start < end { start + count } else { start - 1 - count };
            let row = &layout.rows[number];
            let to_row = |position| layout.across(wedge, self.flaws.seen(side, position)) - f64::from(row.x);
            let state = from.advanced(from.path_to_zero(step, to_row));
            let on_row = self.flaws.seen(side, state.position);
            let [across, along, z] = layout.local(wedge, on_row);
            let Some(sector) = layout.sector(wedge, state.position[2]) else { continue };
            if along.abs() > f64::from(row.half_length()) || layout.wedge(on_row) != wedge {
                continue;
            }
            let way = if layout.tpc.mirror_pads && sector != wedge { -1.0 } else { 1.0 };
            let pad = (way * along as f32 + row.half_length()) / row.pad_width;
            if self.flaws.pad(sector, number, (pad as usize).min(row.pads as usize - 1)).dead {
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

    /// Whether the middle of a step, given in local coordinates, is over the pads or near them.
    fn is_near_pads(&self, [start, end]: [[f64; 3]; 2]) -> bool {
        let (layout, across, along) = (self.layout, 0.5 * (start[0] + end[0]), 0.5 * (start[1] + end[1]));
        let beside_plane =
            across > layout.outer + self.margin || along.abs() > layout.half_length + self.margin;
        across >= layout.inner - self.margin && !(layout.tpc.shape == Shape::Plane && beside_plane)
    }

    /// Notes the charge that a step frees at height `z`, given where its ends are seen.
    fn ionise(&self, ionisation: f32, z: f64, seen: [[f64; 3]; 2], wedges: [u32; 2], trace: &mut Trace) {
        let layout = self.layout;
        let [start, end] = seen.map(|position| layout.local(wedges[0], position));
        let Some(sector) = layout.sector(wedges[0], z).filter(|_| self.is_near_pads([start, end])) else {
            return;
        };
        let mut add = |sector, ends: [[f64; 3]; 2]| {
            let [from, to] = ends.map(|end| end.map(|x| x as f32));
            trace.segments.push(Segment { sector, from, to, ionisation });
        };
        // A step over a sector's edge goes to both sectors: each keeps what lands on its own pads.
        if wedges[0] != wedges[1] {
            add(sector, [start, end]);
            add(sector - wedges[0] + wedges[1], seen.map(|end| layout.local(wedges[1], end)));
        } else if layout.tpc.shape == Shape::Cylindrical
            && (end[1] - start[1]).abs() > 0.5 * (start[0] + end[0])
        {
            // The same for the seam of a single sector that goes all the way round.
            let round = std::f64::consts::TAU.copysign(start[1]);
            add(sector, [start, [end[0], end[1] + round * end[0], end[2]]]);
            add(sector, [[start[0], start[1] - round * start[0], start[2]], end]);
        } else {
            add(sector, [start, end]);
        }
    }
}
