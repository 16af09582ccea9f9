//! A geometry and its settings, on a device.

use driftline_kernel::math::{asinh, atan2, exp, ln, square};
use driftline_runtime::primitives::bits_for;
use driftline_runtime::{Buffer, Device, Result};

use crate::geometry::flag;
use crate::records::{
    BAD, ELECTROMAGNETIC, Gauge, MAY_SEED, PRIMARY, Place, RimPart, Rules, SECONDARY, TIMED,
};
use crate::{Cell, Config, Geometry};

/// A square around the z axis has the mean eta of a point that is this share of its width away from the axis.
const AXIS_CELL_RADIUS: f32 = 0.346;
/// A cell of unknown size counts as at least this share of its |z| away from the axis, which is at an |eta| of 14.5.
const LEAST_SLOPE: f32 = 1e-6;

/// A geometry and its settings, on a device.
pub struct Layout {
    pub(crate) device: Device,
    pub(crate) rules: Rules,
    pub(crate) splits: bool,
    pub(crate) has_secondary_layers: bool,
    pub(crate) measures_isolation: bool,
    pub(crate) gauges: Buffer<Gauge>,
    pub(crate) places: Buffer<Place>,
    pub(crate) link_starts: Buffer<u32>,
    pub(crate) links: Buffer<u32>,
    pub(crate) rim_starts: Buffer<u32>,
    pub(crate) rims: Buffer<RimPart>,
    has_volumes: bool,
}

impl Layout {
    /// `config` is valid, and the one that the geometry was made with.
    pub fn new(device: &Device, geometry: &Geometry, config: &Config) -> Result<Self> {
        let (cells, stream) = (&geometry.cells, device.stream()?);
        let places: Vec<_> =
            (0..).zip(cells).map(|(at, cell)| place(cell, width(geometry, at), config)).collect();
        let gauges: Vec<_> = places.iter().map(|place| place.gauge).collect();
        let [front_radius, front_z] = geometry.front.map(|face| face.unwrap_or(f32::INFINITY));
        let rules = Rules {
            cell_bits: bits_for((cells.len() as u32).saturating_sub(1)).max(5),
            layers: cells.iter().map(|cell| u32::from(cell.layer) + 1).max().unwrap_or(1),
            is_directed: (geometry.one_way_pairs() > 0).into(),
            seed_threshold: config.seed_threshold,
            grow_threshold: config.grow_threshold,
            edge_threshold: config.edge_threshold,
            signed_seeds: config.signed_seeds.into(),
            signed_growing: config.signed_growing.into(),
            signed_edges: config.signed_edges.into(),
            max_time: config.max_time,
            time_exempt_threshold: config.time_exempt_threshold,
            bar_late_seeds: config.bar_late_seeds.into(),
            maximum_energy: config.maximum_energy,
            maximum_neighbours: config.maximum_neighbours,
            share_distance: config.share_distance,
            absolute_energies: config.absolute_energies.into(),
            min_et: config.min_et,
            front_radius,
            front_z,
        };
        let (rim_starts, rims) = geometry.rims();
        stream.stage("calo");
        let layout = Self {
            device: device.clone(),
            rules,
            splits: config.split,
            has_secondary_layers: gauges.iter().any(|gauge| gauge.traits & SECONDARY != 0),
            measures_isolation: config.isolation,
            gauges: stream.upload(&gauges)?,
            places: stream.upload(&places)?,
            link_starts: stream.upload(&geometry.link_starts)?,
            links: stream.upload(&geometry.links)?,
            rim_starts: stream.upload(&rim_starts)?,
            rims: stream.upload(&rims)?,
            has_volumes: cells.iter().all(|cell| cell.volume.is_some()),
        };
        stream.synchronize()?;
        Ok(layout)
    }

    /// Whether clusters have energy densities.
    pub fn has_volumes(&self) -> bool {
        self.has_volumes
    }

    /// Whether clusters have a depth.
    pub fn has_front(&self) -> bool {
        self.rules.front_radius.is_finite() || self.rules.front_z.is_finite()
    }
}

/// Across the z axis: the step to the nearest neighbour in its layer, or else from its volume, or else 0.
fn width(geometry: &Geometry, cell: u32) -> f32 {
    let Cell { layer, position: [x, y, z], volume, .. } = geometry.cells[cell as usize];
    let beside = geometry
        .neighbours(cell)
        .map(|other| &geometry.cells[other as usize])
        .filter(|other| other.layer == layer);
    let steps = beside.map(|other| (square(other.position[0] - x) + square(other.position[1] - y)).sqrt());
    let step = steps.filter(|&step| step > LEAST_SLOPE * z.abs()).reduce(f32::min);
    step.or_else(|| volume.map(|volume| exp(ln(volume) / 3.0))).unwrap_or(0.0)
}

fn place(cell: &Cell, width: f32, config: &Config) -> Place {
    let is_in = |layers: &[u32]| layers.contains(&cell.layer.into());
    let is_presampler = is_in(&config.presampler_layers);
    let kind = if is_in(&config.secondary_layers) { SECONDARY } else { PRIMARY };
    let traits = u32::from(cell.layer)
        | flag(!cell.is_bad && !is_in(&config.seedless_layers), MAY_SEED)
        | flag(config.time_cut && !is_presampler, TIMED)
        | flag(!cell.is_bad && !is_presampler, kind)
        | flag(is_in(&config.em_layers), ELECTROMAGNETIC)
        | flag(cell.is_bad, BAD);
    let [x, y, z] = cell.position;
    // The eta of a centre on the axis is infinite, but that of the energy around it is not.
    let least_radius = (AXIS_CELL_RADIUS * width).max(LEAST_SLOPE * z.abs()).max(f32::MIN_POSITIVE);
    let radius = (x * x + y * y).sqrt().max(least_radius);
    Place {
        position: cell.position,
        per_volume: cell.volume.map_or(0.0, f32::recip),
        eta: asinh(z / radius),
        phi: atan2(y, x),
        gauge: Gauge { noise: cell.noise, traits },
    }
}
