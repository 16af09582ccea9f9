//! A regular calorimeter's cells: showers of hard particles and of pile-up, and noise.

mod particles;
mod shower;

use driftline_detector::Detector;
use rayon::prelude::*;

use self::shower::Absorber;
use crate::random::{Random, Stream};
use crate::{Error, Meter, Options, limits};

/// The most cells times events.
const MAX_ROWS: f64 = 2.5e8;
/// The error of a cell's time is this, in µs, over its significance, and never below the second.
const TIME_RESOLUTION: [f64; 2] = [0.01, 0.0002];

/// A simulated calorimeter's events.
#[derive(Clone, Debug, PartialEq)]
pub struct CaloEvents {
    /// For each event, all cells by rising id.
    pub cells: Vec<Vec<CaloCell>>,
    /// By event; the position is `particle_id`.
    pub particles: Vec<CaloParticle>,
}

/// What one cell measured, and its truth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CaloCell {
    /// With noise, in GeV.
    pub energy: f32,
    /// In µs.
    pub time: f32,
    /// Without noise, in GeV.
    pub true_energy: f32,
    /// The particle that gave it most, or -1.
    pub particle_id: i32,
}

/// A particle that showers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CaloParticle {
    /// Its event.
    pub event: u32,
    /// Whether it is a photon, and not a hadron.
    pub is_photon: bool,
    /// Whether it comes from another collision than the trigger's.
    pub is_pile_up: bool,
    /// In GeV.
    pub energy: f32,
    /// What it left in cells, in GeV.
    pub deposited: f32,
    /// Of its collision, in µs.
    pub time: f32,
    /// Where it crosses the middle of its first layer, in cm.
    pub position: [f32; 3],
}

/// Simulates so many `events` in the detector's calorimeter. Of the options, only `system` and `seed` matter.
/// `progress` is as for [`simulate`](crate::simulate).
pub fn simulate_calorimeter(
    detector: &Detector,
    options: &Options,
    events: u32,
    progress: &(dyn Fn(f32) + Sync),
) -> Result<CaloEvents, Error> {
    detector.validate()?;
    let absorber = &Absorber::new(&detector.calorimeter);
    let each = detector.calorimeter.cells() as f64 + particles::most(absorber, options.system);
    limits::at_most("calorimeter cells and particles", f64::from(events) * each, MAX_ROWS, limits::FEWER)?;
    let meter = Meter::new(progress, 0.0, 1.0, events as usize);
    let simulate = |event: u32| {
        let random = &mut Random::new(options.seed, Stream::Calorimeter, event.into());
        let simulated = simulate_event(absorber, options, event, random);
        meter.tick();
        simulated
    };
    let (mut cells, particles): (Vec<_>, Vec<_>) = (0..events).into_par_iter().map(simulate).unzip();
    let mut first = 0;
    for (cells, particles) in cells.iter_mut().zip(&particles) {
        cells.iter_mut().filter(|cell| cell.particle_id >= 0).for_each(|cell| cell.particle_id += first);
        first += particles.len() as i32;
    }
    progress(1.0);
    Ok(CaloEvents { cells, particles: particles.concat() })
}

/// Particles are numbered within the event.
fn simulate_event(
    absorber: &Absorber,
    options: &Options,
    event: u32,
    random: &mut Random,
) -> (Vec<CaloCell>, Vec<CaloParticle>) {
    let empty = CaloCell { energy: 0.0, time: 0.0, true_energy: 0.0, particle_id: -1 };
    let mut cells = vec![empty; absorber.calorimeter.cells() as usize];
    let (mut largest, mut particles) = (vec![0.0; cells.len()], Vec::new());
    for (aim, mut particle) in particles::generate(absorber, options.system, random) {
        let Some((position, deposits)) = absorber.shower(aim, &particle, random) else { continue };
        for (id, energy) in deposits {
            let cell = &mut cells[id as usize];
            cell.true_energy += energy;
            cell.time += energy * particle.time;
            particle.deposited += energy;
            if energy > largest[id as usize] {
                (largest[id as usize], cell.particle_id) = (energy, particles.len() as i32);
            }
        }
        particles.push(CaloParticle { event, position, ..particle });
    }
    for grid in &absorber.grids {
        let noise = f64::from(absorber.calorimeter.layers[grid.place].noise);
        for place in grid.places() {
            let (cell, [of_energy, of_time]) = (&mut cells[grid.id(place) as usize], random.normals());
            let energy = f64::from(cell.true_energy) + noise * of_energy;
            let error = (TIME_RESOLUTION[0] * noise / energy.abs().max(noise)).max(TIME_RESOLUTION[1]);
            let time = if cell.true_energy > 0.0 { cell.time / cell.true_energy } else { 0.0 };
            (cell.energy, cell.time) = (energy as f32, time + (error * of_time) as f32);
        }
    }
    (cells, particles)
}
