//! Follows a particle along short pieces of helix. A piece ends at each surface, and matter acts at its end.

use crate::chamber::{Chamber, Segment};
use crate::matter::{self, Medium};
use crate::random::{Random, Stream};
use crate::scene::{Scene, Source};
use crate::state::{State, radius};
use crate::surfaces::{Sensor, Surfaces};
use crate::{Crossing, Options, Particle, Point, SiliconHit, Tracklet, sensors};

/// The most that a step turns, in radians, so that its chord can stand for it.
const MAX_TURN: f64 = 0.02;
/// With no TPC, a usual path has at least so many steps.
const LEAST_STEPS: f64 = 200.0;
/// A step ends this far past a surface, in cm, lest the next cross it again.
const OVERSHOOT: f64 = 1e-4;

/// What one particle left.
#[derive(Default)]
pub(crate) struct Trace {
    pub crossings: Vec<Crossing>,
    pub points: Vec<Point>,
    pub segments: Vec<Segment>,
    pub silicon_hits: Vec<SiliconHit>,
    pub tracklets: Vec<Tracklet>,
}

/// The detector as particles meet it.
pub(crate) struct Transport<'a> {
    scene: &'a Scene<'a>,
    seed: u64,
    chamber: Option<Chamber<'a>>,
    surfaces: Surfaces<'a>,
    /// The pad rows of each TRD layer.
    trd_rows: Vec<Vec<[f32; 2]>>,
    /// The longest step, in cm.
    step: f64,
    /// The longest path, in cm.
    path: f64,
}

impl<'a> Transport<'a> {
    pub fn new(scene: &'a Scene, options: &Options) -> Self {
        let chamber = scene.layout.as_ref().map(|layout| Chamber::new(layout, &scene.flaws, options.digits));
        let path = scene.usual_path() + chamber.as_ref().map_or(0.0, |chamber| chamber.margin) + 1.0;
        let trd = &scene.detector.trd;
        Self {
            scene,
            seed: options.seed,
            surfaces: Surfaces::new(scene.detector),
            trd_rows: trd.layers.iter().map(|layer| trd.pad_rows(layer)).collect(),
            step: chamber.as_ref().map_or(path / LEAST_STEPS, |chamber| chamber.step),
            path: options.max_path.unwrap_or(path),
            chamber,
        }
    }

    pub fn follow(&self, particle: &Particle) -> Trace {
        let random = &mut Random::new(self.seed, Stream::Particle, particle.particle_id as u64);
        let mut state = State::at_production(particle, self.scene.detector.field.bz);
        let uniform = state.bending;
        let (mut trace, mut left, mut was_inside) = (Trace::default(), self.path, false);
        let mut moving = state.momentum >= matter::SLOWEST * f64::from(particle.mass);
        while moving && left > 0.0 && !self.has_left(&state, &mut was_inside) {
            let mut step =
                (MAX_TURN * state.momentum / state.bending.abs()).clamp(0.1 * self.step, self.step).min(left);
            let field = self.scene.flaws.field(|| state.advanced(0.5 * step).position);
            if let Some([_, _, bz]) = field {
                state.bending = uniform * bz;
            }
            let mut next = state.advanced(step);
            let nearest = self.surfaces.crossed(&state, &next, step).map(|(path, _)| path).reduce(f64::min);
            if let Some(path) = nearest {
                step = path + OVERSHOOT;
                next = state.advanced(step);
            }
            let in_gas =
                |chamber: &Chamber| chamber.cross(particle, &state, &mut next, step, &mut trace, random);
            moving = self.chamber.as_ref().is_none_or(in_gas)
                && (nearest.is_none()
                    || self.cross_surfaces(particle, &state, &mut next, step, &mut trace, random));
            if let Some([bx, by, _]) = field {
                next.push([uniform * bx, uniform * by], step);
            }
            (state, left) = (next, left - step);
        }
        trace
    }

    /// Whether the particle is outside the detector and heading away, or turns back to a TPC that it has left.
    fn has_left(&self, state: &State, was_inside: &mut bool) -> bool {
        let ([x, y, z], [dx, dy, dz]) = (state.position, state.direction);
        let ((low, high), is_outward) = (self.scene.z_range, x * dx + y * dy > 0.0);
        let is_past_gas = self.chamber.as_ref().is_none_or(|chamber| chamber.is_beyond(state.position));
        *was_inside |= !is_past_gas;
        let is_past_layers =
            radius(state.position) > self.scene.radius && self.scene.source != Source::BeamOnPlanes;
        (z > high && dz >= 0.0)
            || (z < low && dz <= 0.0)
            || (is_past_gas && if is_outward { is_past_layers } else { *was_inside })
    }

    /// False if the particle stops.
    fn cross_surfaces(
        &self,
        particle: &Particle,
        from: &State,
        to: &mut State,
        step: f64,
        trace: &mut Trace,
        random: &mut Random,
    ) -> bool {
        let end = *to;
        self.surfaces.crossed(from, &end, step).all(|(path, surface)| {
            let state = from.advanced(path);
            let Some(obliquity) = self.surfaces.obliquity(surface, &state) else { return true };
            match surface.sensor {
                Some(Sensor::Silicon(layer)) => {
                    trace.silicon_hits.extend(sensors::silicon_hit(
                        self.scene,
                        layer,
                        particle,
                        state.position,
                        random,
                    ));
                }
                Some(Sensor::Trd(layer)) => {
                    let rows = &self.trd_rows[layer];
                    trace
                        .tracklets
                        .extend(sensors::tracklet(self.scene, layer, rows, particle, &state, random));
                }
                None => {}
            }
            let x_over_x0 = obliquity * matter::scattering_core(surface.x_over_x0);
            to.cross(particle, Medium::solid(), x_over_x0, obliquity * surface.areal_density, random)
        })
    }
}
