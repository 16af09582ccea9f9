//! What hits a calorimeter in one event.

use std::f64::consts::{PI, TAU};

use driftline_detector::CaloGrid;

use super::CaloParticle;
use super::shower::{Absorber, Aim};
use crate::System;
use crate::random::Random;

/// Soft particles in a unit of eta: as from about 40 pp collisions, or from a mean Pb-Pb collision.
const SOFT_DENSITY: [f64; 2] = [330.0, 800.0];
/// In GeV.
const SOFT_MEAN_PT: f64 = 0.55;
/// The share of pile-up that comes from the bunch crossing before or after, and how much, in µs.
const OUT_OF_TIME: (f64, f64) = (0.2, 0.025);
const PHOTON_SHARE: f64 = 0.4;
const JET_PAIRS: u32 = 2;
const JET_PARTICLES: u32 = 16;
/// Rms angle of a jet's particles to its axis, in eta and in phi.
const JET_WIDTH: f64 = 0.1;
/// Hard particles stay within this |eta|, where the calorimeter allows.
const CENTRAL_ETA: f64 = 2.5;
/// The most particles on a stack of planes.
const MOST_ON_PLANES: f64 = 5.0;

/// A bound on the particles of an event.
pub(super) fn most(absorber: &Absorber, system: System) -> f64 {
    let around = absorber
        .eta_range()
        .map_or(0.0, |[low, high]| 4.0 * SOFT_DENSITY[system as usize] * (high - low) + 100.0);
    around + 2.0 * MOST_ON_PLANES
}

pub(super) fn generate(absorber: &Absorber, system: System, random: &mut Random) -> Vec<(Aim, CaloParticle)> {
    let mut particles = Vec::new();
    if let Some(etas) = absorber.eta_range() {
        add_hard(&mut particles, absorber, etas, random);
        add_soft(&mut particles, system, etas, random);
    }
    for is_image in [false, true] {
        let planes = absorber.grids.iter().filter(|grid| grid.is_plane() && grid.is_image == is_image);
        let Some(front) = planes.map(|grid| grid.layer).min() else { continue };
        let is_front = |grid: &&CaloGrid| grid.is_plane() && grid.is_image == is_image && grid.layer == front;
        let fronts: Vec<_> = absorber.grids.iter().filter(is_front).collect();
        for _ in 0..random.between(1.0, MOST_ON_PLANES + 1.0) as u32 {
            let at = anywhere_in(&fronts, random);
            let (energy, is_photon) = (falling(2.0, 100.0, random) as f32, random.uniform() < 0.5);
            let particle = CaloParticle { energy, is_photon, ..CaloParticle::default() };
            particles.push((Aim { at, plane_side: Some(is_image) }, particle));
        }
    }
    particles
}

fn anywhere_in(grids: &[&CaloGrid], random: &mut Random) -> [f64; 2] {
    let grid = grids[(random.uniform() * grids.len() as f64) as usize];
    grid.axes.map(|axis| axis.at(random.between(0.0, axis.cells.into())))
}

/// Even in the logarithm.
fn falling(low: f64, high: f64, random: &mut Random) -> f64 {
    low * libm::pow(high / low, random.uniform())
}

fn from_origin(pt: f64, [eta, phi]: [f64; 2], is_photon: bool) -> (Aim, CaloParticle) {
    let particle =
        CaloParticle { energy: (pt * libm::cosh(eta)) as f32, is_photon, ..CaloParticle::default() };
    (Aim { at: [eta, phi], plane_side: None }, particle)
}

/// Pairs of jets, back to back, and one photon that hits some cell however few there are.
fn add_hard(
    particles: &mut Vec<(Aim, CaloParticle)>,
    absorber: &Absorber,
    [low, high]: [f64; 2],
    random: &mut Random,
) {
    let is_central = low < CENTRAL_ETA && high > -CENTRAL_ETA;
    let [low, high] = if is_central { [low.max(-CENTRAL_ETA), high.min(CENTRAL_ETA)] } else { [low, high] };
    for _ in 0..JET_PAIRS {
        let (pt, phi) = (falling(40.0, 400.0, random), random.between(0.0, TAU));
        for phi in [phi, phi + PI] {
            let (eta, shares) = (
                random.between(low, high),
                [(); JET_PARTICLES as usize].map(|()| libm::pow(random.gamma(1), 2.0)),
            );
            for share in shares {
                let ([across, around], pt) = (random.normals(), pt * share / shares.iter().sum::<f64>());
                let at = [eta + JET_WIDTH * across, phi + JET_WIDTH * around];
                particles.push(from_origin(pt, at, random.uniform() < PHOTON_SHARE));
            }
        }
    }
    let is_hit = |grid: &&CaloGrid| {
        !grid.is_plane() && grid.axes[0].start < high && grid.axes[0].at(grid.axes[0].cells.into()) > low
    };
    let grids: Vec<_> = absorber.grids.iter().filter(is_hit).collect();
    if !grids.is_empty() {
        particles.push(from_origin(falling(20.0, 100.0, random), anywhere_in(&grids, random), true));
    }
}

/// Pile-up in pp; the underlying event in Pb-Pb.
fn add_soft(
    particles: &mut Vec<(Aim, CaloParticle)>,
    system: System,
    [low, high]: [f64; 2],
    random: &mut Random,
) {
    let is_pile_up = system == System::Pp;
    let crowding =
        if is_pile_up { random.between(0.85, 1.15) } else { 4.0 * libm::pow(random.uniform(), 3.0) };
    for _ in 0..random.round(crowding * SOFT_DENSITY[system as usize] * (high - low)) {
        // The spectrum of the trackers' particles.
        let pt = SOFT_MEAN_PT * random.gamma(2) / random.gamma(6) / 0.4;
        let at = [random.between(low, high), random.between(-PI, PI)];
        let (aim, particle) = from_origin(pt, at, random.uniform() < PHOTON_SHARE);
        let lateness = random.between(-1.0, 1.0);
        let time =
            if is_pile_up && lateness.abs() < OUT_OF_TIME.0 { OUT_OF_TIME.1.copysign(lateness) } else { 0.0 };
        particles.push((aim, CaloParticle { is_pile_up, time: time as f32, ..particle }));
    }
}
