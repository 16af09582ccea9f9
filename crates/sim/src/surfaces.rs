//! The thin things that a particle crosses: shells, silicon layers and the layers of a TRD.

use std::f64::consts::TAU;

use driftline_detector::{Detector, Trd};

use crate::state::{State, radius};

/// A grazing particle crosses at most this many thicknesses.
const MAX_OBLIQUITY: f64 = 20.0;

/// The coordinate that is constant on a surface.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    Cylinder,
    Disc,
    /// Local x in the TRD's sectors.
    Prism,
}

/// What reads a surface, by its layer.
#[derive(Clone, Copy)]
pub(crate) enum Sensor {
    Silicon(usize),
    Trd(usize),
}

pub(crate) struct Surface {
    form: Form,
    position: f64,
    /// Of z, or of a disc's radius.
    extent: [f32; 2],
    pub x_over_x0: f64,
    pub areal_density: f64,
    pub sensor: Option<Sensor>,
}

/// Each form's surfaces, by rising position.
pub(crate) struct Surfaces<'a> {
    trd: &'a Trd,
    lists: [Vec<Surface>; 3],
}

/// The TRD's sector that covers a position, and the position in that sector's frame.
pub(crate) fn in_trd_sector(trd: &Trd, position @ [x, y, _]: [f64; 3]) -> (u32, [f64; 3]) {
    let turns = (libm::atan2(y, x) - f64::from(trd.first_sector_angle)) / TAU;
    let sector = ((turns * f64::from(trd.sectors)).round() as i32).rem_euclid(trd.sectors as i32) as u32;
    (sector, turned(position, -trd.sector_angle(sector)))
}

/// A vector turned anticlockwise about z.
pub(crate) fn turned([x, y, z]: [f64; 3], angle: f64) -> [f64; 3] {
    let (sin, cos) = libm::sincos(angle);
    [x * cos - y * sin, x * sin + y * cos, z]
}

impl<'a> Surfaces<'a> {
    pub fn new(detector: &'a Detector) -> Self {
        let mut lists: [Vec<Surface>; 3] = Default::default();
        let mut add = |form, position: f32, extent, matter: [f32; 2], sensor| {
            let [x_over_x0, areal_density] = matter.map(f64::from);
            let position = position.into();
            lists[form as usize].push(Surface { form, position, extent, x_over_x0, areal_density, sensor });
        };
        for shell in &detector.material {
            add(
                Form::Cylinder,
                shell.radius,
                [f32::MIN, f32::MAX],
                [shell.x_over_x0, shell.areal_density],
                None,
            );
        }
        for (at, layer) in detector.silicon.layers.iter().enumerate() {
            let form = if layer.is_disc() { Form::Disc } else { Form::Cylinder };
            let matter = [layer.x_over_x0, layer.areal_density()];
            add(form, layer.position(), layer.extent(), matter, Some(Sensor::Silicon(at)));
        }
        for (at, layer) in detector.trd.layers.iter().enumerate() {
            let start = detector.trd.pad_rows(layer)[0][0];
            let matter = [layer.x_over_x0, layer.areal_density()];
            add(Form::Prism, layer.x, [start, -start], matter, Some(Sensor::Trd(at)));
        }
        lists.iter_mut().for_each(|list| list.sort_by(|a, b| a.position.total_cmp(&b.position)));
        Self { trd: &detector.trd, lists }
    }

    fn coordinate(&self, form: Form, position: [f64; 3]) -> f64 {
        match form {
            Form::Cylinder => radius(position),
            Form::Disc => position[2],
            // Well inside the first layer, the sector does not matter.
            Form::Prism if self.trd.layers.first().is_none_or(|first| radius(position) < first.x.into()) => {
                radius(position)
            }
            Form::Prism => in_trd_sector(self.trd, position).1[0],
        }
    }

    /// The surfaces, were they endless, that lie between the ends of a step, each with the path to it.
    pub fn crossed<'s>(
        &'s self,
        from: &'s State,
        to: &'s State,
        step: f64,
    ) -> impl Iterator<Item = (f64, &'s Surface)> {
        let between = self.lists.iter().flat_map(move |list| {
            let Some(&Surface { form, .. }) = list.first() else { return &list[..] };
            let [start, end] = [from, to].map(|state| {
                let coordinate = self.coordinate(form, state.position);
                list.partition_point(|surface| surface.position <= coordinate)
            });
            &list[start.min(end)..start.max(end)]
        });
        between.map(move |surface| {
            let distance = |position| self.coordinate(surface.form, position) - surface.position;
            (from.path_to_zero(step, distance), surface)
        })
    }

    /// How many thicknesses a particle on a surface crosses; None beyond the surface's edge.
    pub fn obliquity(&self, surface: &Surface, State { position, direction, .. }: &State) -> Option<f64> {
        let (along, cosine) = match surface.form {
            Form::Cylinder => {
                (position[2], (position[0] * direction[0] + position[1] * direction[1]) / surface.position)
            }
            Form::Disc => (radius(*position), direction[2]),
            Form::Prism => {
                let angle = self.trd.sector_angle(in_trd_sector(self.trd, *position).0);
                (position[2], turned(*direction, -angle)[0])
            }
        };
        let [from, to] = surface.extent.map(f64::from);
        (from..=to).contains(&along).then(|| (1.0 / cosine.abs()).min(MAX_OBLIQUITY))
    }
}
