//! A shower, as spots of equal energy drawn from a profile in depth and one across it. Lengths are in cm.

use std::f64::consts::TAU;

use driftline_detector::{CaloGrid, CaloSurface, Calorimeter};

use super::CaloParticle;
use crate::random::Random;

/// The energy of a spot of a hadron's and of a photon's shower, in GeV: a cell's fluctuates by 25% or 10% over √E.
const SPOT_ENERGY: [f64; 2] = [0.0625, 0.01];
const SPOTS: (f64, f64) = (8.0, 2000.0);
/// The energy below which electrons ionise rather than radiate, in GeV.
const CRITICAL_ENERGY: f64 = 0.01;
/// Half of a hadron's shower lies within this many interaction lengths of its axis, and of a photon's within this many
/// radiation lengths.
const HALF_RADIUS: [f64; 2] = [0.2, 0.55];

/// Where a particle goes: from the origin towards an eta and a phi, or along z at an x and a y.
#[derive(Clone, Copy)]
pub(super) struct Aim {
    pub at: [f64; 2],
    /// For planes, whether it meets the mirror images.
    pub plane_side: Option<bool>,
}

/// A cell's id, and the energy left in it.
type Deposit = (u32, f32);

/// A calorimeter's grids, by rising layer.
pub(super) struct Absorber<'a> {
    pub calorimeter: &'a Calorimeter,
    pub grids: Vec<CaloGrid>,
}

/// A particle's way through one layer.
struct Crossing<'a> {
    /// All of the layer, as a shower spills into those beside the one that is crossed.
    grids: &'a [CaloGrid],
    position: [f64; 3],
    /// The change of the grid's coordinates for each cm across the shower.
    per_cm: f64,
    /// The radiation or interaction length.
    unit: f64,
    /// Where the layer ends, in such lengths.
    end: f64,
}

impl Aim {
    fn cell_in(&self, grid: &CaloGrid) -> Option<u32> {
        (self.plane_side == grid.is_plane().then_some(grid.is_image)).then(|| grid.cell_at(self.at))?
    }
}

impl<'a> Absorber<'a> {
    pub fn new(calorimeter: &'a Calorimeter) -> Self {
        let mut grids = calorimeter.grids();
        grids.sort_by_key(|grid| grid.layer);
        Self { calorimeter, grids }
    }

    /// Of the grids in eta and phi.
    pub fn eta_range(&self) -> Option<[f64; 2]> {
        let axes = self.grids.iter().filter(|grid| !grid.is_plane()).map(|grid| grid.axes[0]);
        axes.map(|axis| [axis.start, axis.at(axis.cells.into())])
            .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }

    fn cross(&self, aim: Aim, is_photon: bool) -> Vec<Crossing<'_>> {
        let ([u, v], mut end) = (aim.at, 0.0);
        let cross = |grids: &'_ [CaloGrid]| -> Option<_> {
            let grid = grids.iter().find(|grid| aim.cell_in(grid).is_some())?;
            let around = |radius: f64, slant| {
                ([radius * libm::cos(v), radius * libm::sin(v), radius * libm::sinh(u)], 1.0 / radius, slant)
            };
            let (position, per_cm, slant) = match grid.surface {
                CaloSurface::Barrel(radius) => around(radius, libm::cosh(u)),
                CaloSurface::EndCap(z) => around(z / libm::sinh(u), 1.0 / libm::tanh(u).abs()),
                CaloSurface::Plane(z) => ([u, v, z], 1.0, 1.0),
            };
            let layer = &self.calorimeter.layers[grid.place];
            let unit = f64::from(if is_photon { layer.radiation_length } else { layer.interaction_length });
            Some((position, per_cm, unit, slant * grid.thickness / unit))
        };
        let crossing = |grids| {
            let (position, per_cm, unit, depth) = cross(grids)?;
            end += depth;
            Some(Crossing { grids, position, per_cm, unit, end })
        };
        self.grids.chunk_by(|a, b| a.layer == b.layer).filter_map(crossing).collect()
    }

    /// Where the particle enters, and the energy that it leaves in each cell; None if it misses.
    pub fn shower(
        &self,
        aim: Aim,
        particle: &CaloParticle,
        random: &mut Random,
    ) -> Option<([f32; 3], Vec<Deposit>)> {
        let (crossings, kind) = (self.cross(aim, particle.is_photon), usize::from(particle.is_photon));
        let (entrance, energy) = (crossings.first()?.position, f64::from(particle.energy));
        let spots = (energy / SPOT_ENERGY[kind]).clamp(SPOTS.0, SPOTS.1) as u32;
        // The depth has a gamma distribution, whose peak moves with the logarithm of the energy.
        let (shape, scale) = match particle.is_photon {
            true => (1.0 + 0.5 * libm::log(1.0 + energy / CRITICAL_ENERGY), 2.0),
            false => (1.5 + 0.3 * libm::log(1.0 + energy), 0.5),
        };
        let start = random.gamma(1);
        let spot = |_| {
            let steps = random.round(shape);
            let depth = start + scale * random.gamma(steps);
            let crossing = crossings.iter().find(|crossing| depth < crossing.end)?;
            // The density 2 r R² / (r² + R²)² has half of it within R.
            let (within, angle) = (random.uniform(), random.between(0.0, TAU));
            let reach =
                crossing.per_cm * HALF_RADIUS[kind] * crossing.unit * (within / (1.0 - within)).sqrt();
            let at = [aim.at[0] + reach * libm::cos(angle), aim.at[1] + reach * libm::sin(angle)];
            crossing.grids.iter().find_map(|grid| Aim { at, ..aim }.cell_in(grid))
        };
        let mut cells: Vec<_> = (0..spots).filter_map(spot).collect();
        cells.sort_unstable();
        let deposit = |same: &[u32]| (same[0], (energy * same.len() as f64 / f64::from(spots)) as f32);
        Some((entrance.map(|x| x as f32), cells.chunk_by(u32::eq).map(deposit).collect()))
    }
}
