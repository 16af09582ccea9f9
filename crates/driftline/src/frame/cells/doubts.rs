//! Cells, neighbours and settings that are valid, but hardly what was meant.

use std::collections::BTreeSet;
use std::path::Path;

use driftline_calo::{Geometry, NO_TIME, Row};
use driftline_detector::{CaloGrid, CaloSurface};
use rayon::prelude::*;

use super::Description;
use crate::Config;
use crate::config::rounded;
use crate::frame::Given;

/// More than the energy of any beam, in GeV.
const MOST_ENERGY: f32 = 1e4;
/// More than the noise of a typical cell of any calorimeter, in GeV.
const MOST_NOISE: f32 = 5.0;
/// Even with zero suppression, a tenth of the signals are less significant than this. Noise in MeV is not.
const MOST_FAINT_SIGNIFICANCE: f32 = 50.0;
/// Of fewer signals, all may be strong.
const ENOUGH_SIGNALS: usize = 200;
/// Rows in a sample.
const SAMPLE: usize = 4096;

pub(super) fn of_neighbours(file: &Path, geometry: &Geometry) -> Option<String> {
    let (file, pairs, one_way) = (file.display(), geometry.pairs(), geometry.one_way_pairs());
    if pairs == 0 && geometry.cells().len() > 1 {
        return Some(format!("{file} gives no cell a neighbour, so each cluster has one cell"));
    }
    (2 * one_way > pairs)
        .then(|| format!("{file} has {one_way} pairs in one direction only; a cluster grows only that way"))
}

impl Description {
    /// The warnings about the settings, and about the `rows` that were read from `table`.
    pub(in crate::frame) fn doubts(&self, config: &Config, table: &Given, rows: &[Vec<Row>]) -> Vec<String> {
        let (calorimeter, file) = (&config.detector.calorimeter, table.source.path());
        let grids = calorimeter.grids();
        let layers = match &self.geometry {
            Some(geometry) => geometry.cells().iter().map(|cell| cell.layer.into()).collect(),
            None => grids.iter().map(|grid| grid.layer).collect(),
        };
        let noise = |cell: u32| match &self.geometry {
            Some(geometry) => geometry.cells()[cell as usize].noise,
            None => {
                calorimeter.layers[grids[grids.partition_point(|grid| grid.first <= cell) - 1].place].noise
            }
        };
        let mut warnings = of_layer_lists(&config.calo, &layers);
        if self.geometry.is_none() {
            warnings.extend([of_mixed_grids(&grids), of_parted_stack(&grids)].into_iter().flatten());
        }
        let is_untimed = || rows.iter().flatten().all(|row| row.time == NO_TIME);
        if config.calo.time_cut && table.rows() > 0 && is_untimed() {
            warnings
                .push(format!("calo.time_cut does nothing, as no cell of {} has a `time`", file.display()));
        }
        warnings.extend(of_unit(file, rows, noise));
        warnings
    }
}

fn of_layer_lists(config: &driftline_calo::Config, layers: &BTreeSet<u32>) -> Vec<String> {
    let doubt = |(key, listed): (&str, &[u32])| {
        let absent: Vec<_> = listed.iter().filter(|layer| !layers.contains(layer)).collect();
        let present = Vec::from_iter(layers);
        (!absent.is_empty())
            .then(|| format!("{key} names {absent:?}, but the calorimeter's layers are {present:?}"))
    };
    config.layer_lists().into_iter().filter_map(doubt).collect()
}

fn of_mixed_grids(grids: &[CaloGrid]) -> Option<String> {
    let (plane, other) =
        (grids.iter().find(|grid| grid.is_plane())?, grids.iter().find(|grid| !grid.is_plane())?);
    Some(format!(
        "calorimeter.layers.{} is in x and y, and calorimeter.layers.{} in eta and phi: no cluster passes between \
         the two kinds, unless a calo_neighbours table joins them",
        plane.place, other.place
    ))
}

/// End caps get deeper away from z = 0. Planes that get deeper towards it, and go on beyond it, are one stack.
fn of_parted_stack(grids: &[CaloGrid]) -> Option<String> {
    let z = |grid: &CaloGrid| if let CaloSurface::Plane(z) = grid.surface { Some(z) } else { None };
    let mut planes: Vec<_> = grids.iter().filter_map(|grid| Some((grid, z(grid)?))).collect();
    planes.sort_by_key(|(grid, _)| grid.layer);
    planes.dedup_by_key(|(grid, _)| grid.layer);
    planes.windows(3).find_map(|three| {
        let [(_, first_z), (near, near_z), (far, _)] = *three else { return None };
        (first_z / near_z > 1.0 && !near.is_image && near.is_opposite(far)).then(|| {
            format!(
                "calorimeter.layers.{} and calorimeter.layers.{} are taken as opposite end caps, and no cluster \
                 passes between them; if they are of one stack, move it to one side of z = 0",
                near.place, far.place
            )
        })
    })
}

/// If the energies, or the noises too, seem to be in MeV.
fn of_unit(file: &Path, rows: &[Vec<Row>], noise: impl Fn(u32) -> f32) -> Option<String> {
    let step = rows.iter().map(Vec::len).sum::<usize>() / SAMPLE + 1;
    let signals = rows.iter().flat_map(|batch| batch.iter().step_by(step)).filter(|row| row.energy != 0.0);
    let (mut noises, mut significances): (Vec<_>, Vec<_>) =
        signals.map(|row| (noise(row.cell), row.energy.abs() / noise(row.cell))).unzip();
    noises.sort_unstable_by(f32::total_cmp);
    significances.sort_unstable_by(f32::total_cmp);
    let (typical_noise, faint) = (*noises.get(noises.len() / 2)?, significances[noises.len() / 10]);
    let highest = |batch: &Vec<Row>| batch.iter().map(|row| row.energy).fold(0.0, f32::max);
    let evidence = if typical_noise > MOST_NOISE {
        format!("a typical cell has a noise of {} GeV", rounded(typical_noise))
    } else if faint > MOST_FAINT_SIGNIFICANCE && noises.len() >= ENOUGH_SIGNALS {
        format!("nine cells in ten have over {} times their noise", rounded(faint))
    } else {
        let energy = rows.par_iter().map(highest).reduce(|| 0.0, f32::max);
        (energy > MOST_ENERGY).then(|| format!("a cell has {} GeV", rounded(energy)))?
    };
    Some(format!("in {}, {evidence}; energy and noise must be in GeV, not MeV", file.display()))
}
