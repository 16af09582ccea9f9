//! What silicon layers and TRD chambers report of a particle, and the silicon's noise.

use std::f64::consts::{PI, TAU};

use driftline_detector::{Alignment, SiliconLayer};

use crate::random::{Random, Stream};
use crate::scene::Scene;
use crate::state::{State, radius};
use crate::surfaces::{in_trd_sector, turned};
use crate::{Options, Particle, SiliconHit, Tracklet};

/// Noise fills an endless cylinder to this many radii on each side.
const NOISY_RADII: f32 = 3.0;
/// Noise fills an endless plane to this radius, in cm.
const NOISY_PLANE_RADIUS: f32 = 2.0;

/// Undoes an alignment, so that the reconstruction brings a hit back to where it was.
fn misaligned(alignment: Alignment, position: [f64; 3]) -> [f64; 3] {
    let shifted: [f64; 3] = std::array::from_fn(|axis| position[axis] - f64::from(alignment.shift[axis]));
    std::array::from_fn(|axis| (0..3).map(|row| f64::from(alignment.matrix[row][axis]) * shifted[row]).sum())
}

/// The silicon's readout frame at a time; None before the first. With no frames it is 0.
pub(crate) fn readout_frame(scene: &Scene, time: f64) -> Option<u32> {
    let silicon = &scene.detector.silicon;
    if !scene.continuous || silicon.frame_length == 0.0 {
        return Some(0);
    }
    (time >= silicon.frame_offset).then(|| ((time - silicon.frame_offset) / silicon.frame_length) as u32)
}

/// The hit of a particle on a layer, unless it is missed.
pub(crate) fn silicon_hit(
    scene: &Scene,
    number: usize,
    particle: &Particle,
    position @ [x, y, z]: [f64; 3],
    random: &mut Random,
) -> Option<SiliconHit> {
    let layer = &scene.detector.silicon.layers[number];
    let normals = random.normals();
    let [u, v] = [0, 1].map(|axis| normals[axis] * f64::from(layer.resolution[axis]));
    let smeared = if !layer.is_disc() {
        turned([x, y, z + v], u / radius(position))
    } else if layer.r_range.is_some() {
        turned([radius(position) + v, u, z], libm::atan2(y, x))
    } else {
        [x + u, y + v, z]
    };
    let alignment = Alignment::new(layer.shift, layer.rotation, [0.0, 0.0, layer.z.unwrap_or(0.0)]);
    (random.uniform() < layer.efficiency.into()).then_some(SiliconHit {
        event: particle.event,
        frame: readout_frame(scene, particle.time)?,
        layer: number as u8,
        position: misaligned(alignment, smeared).map(|x| x as f32),
        particle_id: particle.particle_id,
    })
}

/// The tracklet of a particle on a layer with these pad `rows`, unless it is missed.
pub(crate) fn tracklet(
    scene: &Scene,
    number: usize,
    rows: &[[f32; 2]],
    particle: &Particle,
    state: &State,
    random: &mut Random,
) -> Option<Tracklet> {
    let (trd, layer) = (&scene.detector.trd, &scene.detector.trd.layers[number]);
    let alignment = Alignment::new(layer.shift, layer.rotation, [0.0; 3]);
    let (sector, [x, y, z]) = in_trd_sector(trd, misaligned(alignment, state.position));
    let direction = misaligned(Alignment { shift: [0.0; 3], ..alignment }, state.direction);
    let [dx, dy, _] = turned(direction, -trd.sector_angle(sector));
    let slope = dy / dx;
    let [low, high] = rows.get(rows.partition_point(|row| f64::from(row[1]) <= z))?.map(f64::from);
    let is_seen = low <= z && y.abs() < trd.half_width(layer).into() && slope.abs() < trd.max_slope.into();

    let [y_error, slope_error] = [trd.resolution, trd.slope_resolution]
        .map(|[least, rise]| libm::hypot(least.into(), f64::from(rise) * slope));
    let ([first, second], centre) = (random.normals(), 0.5 * (low + high));
    let y = y + first * y_error + libm::tan(layer.tilt.into()) * (centre - z);
    (is_seen && random.uniform() < trd.efficiency.into()).then_some(Tracklet {
        event: particle.event,
        time: particle.time,
        sector: sector as u16,
        layer: number as u8,
        position: [x, y, centre].map(|x| x as f32),
        slope: (slope + second * slope_error) as f32,
        particle_id: particle.particle_id,
    })
}

/// The range of z or of radii that noise fills, and its area in cm².
fn noisy_part(layer: &SiliconLayer) -> ([f64; 2], f64) {
    let position = layer.position();
    if layer.is_disc() {
        let [from, to] = layer.r_range.unwrap_or([0.0, NOISY_PLANE_RADIUS]).map(f64::from);
        ([from, to], PI * (to * to - from * from))
    } else {
        let [from, to] =
            layer.z_range.unwrap_or([-NOISY_RADII * position, NOISY_RADII * position]).map(f64::from);
        ([from, to], TAU * f64::from(position) * (to - from))
    }
}

/// The mean number of noise hits in one readout frame or event.
pub(crate) fn mean_noise(scene: &Scene, options: &Options) -> f64 {
    options.silicon_noise * scene.detector.silicon.layers.iter().map(|layer| noisy_part(layer).1).sum::<f64>()
}

/// The noise in so many readout frames, or events if the readout is triggered.
pub(crate) fn silicon_noise(scene: &Scene, options: &Options, readouts: u32) -> Vec<SiliconHit> {
    let mut hits = Vec::new();
    for (number, layer) in scene.detector.silicon.layers.iter().enumerate() {
        let random = &mut Random::new(options.seed, Stream::SiliconNoise, number as u64);
        let ([from, to], area) = noisy_part(layer);
        let rate = options.silicon_noise * area;
        // A Poisson process along the count of readouts.
        let mut at = random.gamma(1) / rate;
        while at < readouts.into() {
            let position = if layer.is_disc() {
                [random.between(from * from, to * to).sqrt(), 0.0, layer.position().into()]
            } else {
                [layer.position().into(), 0.0, random.between(from, to)]
            };
            let position = turned(position, random.between(0.0, TAU)).map(|x| x as f32);
            let (event, frame) = if scene.continuous { (0, at as u32) } else { (at as u32, 0) };
            hits.push(SiliconHit { event, frame, layer: number as u8, position, particle_id: -1 });
            at += random.gamma(1) / rate;
        }
    }
    hits
}
