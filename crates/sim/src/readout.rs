//! Adds noise to a sector's signal, and keeps what passes the threshold.

use driftline_detector::Electronics;

use crate::Digit;
use crate::drift::Deposit;
use crate::flaws::{Flaws, NOISY_OCCUPANCY};
use crate::layout::Layout;
use crate::random::{Random, normal_below};

/// A digit with less signal than this many times the noise is labelled as noise.
const LEAST_LABELLED: f32 = 0.5;
/// By how many times the threshold and the noise a noisy pad's digits pass them, on average.
const NOISY_EXCESS: f32 = 2.0;

/// The chance that noise alone passes the threshold.
pub(crate) fn noise_occupancy(electronics: &Electronics) -> f64 {
    if electronics.noise > 0.0 {
        normal_below(f64::from(-electronics.threshold / electronics.noise))
    } else {
        0.0
    }
}

/// The digits of a sector, by row, time and pad.
pub(crate) fn read(
    layout: &Layout,
    flaws: &Flaws,
    time_bins: u32,
    event: u32,
    sector: u32,
    deposits: Vec<Vec<Deposit>>,
    random: &mut Random,
) -> Vec<Digit> {
    let electronics = &layout.tpc.electronics;
    let Electronics { pedestal, noise, threshold, adc_max, .. } = *electronics;
    // The gaps between cells that fire by noise alone are geometric, so empty cells cost nothing.
    let log_quiet = libm::log1p(-noise_occupancy(electronics));
    let gap =
        |random: &mut Random| if log_quiet < 0.0 { (random.gamma(1) / -log_quiet) as u64 } else { u64::MAX };

    let mut digits = Vec::new();
    for (row, mut deposits) in deposits.into_iter().enumerate() {
        let pads = u64::from(layout.rows[row].pads);
        let mut keep = |cell: u64, value: f32, particle_id: i32| {
            let adc = (value + pedestal).round().min(adc_max) as u16;
            if f32::from(adc) > pedestal && !flaws.pad(sector, row, (cell % pads) as usize).dead {
                let (pad, time) = ((cell % pads) as u16, (cell / pads) as u32);
                digits.push(Digit {
                    event,
                    sector: sector as u16,
                    row: row as u16,
                    pad,
                    time,
                    adc,
                    particle_id,
                });
            }
        };
        for pad in (0..pads).filter(|&pad| flaws.has_pads() && flaws.pad(sector, row, pad as usize).noisy) {
            for time in 0..u64::from(time_bins) {
                if random.uniform() < NOISY_OCCUPANCY {
                    let adc = (threshold + noise) * (1.0 + NOISY_EXCESS * random.gamma(1) as f32);
                    deposits.push(Deposit { cell: time * pads + pad, particle_id: -1, adc });
                }
            }
        }
        // Stable, so a cell's deposits stay in the order of their particles.
        deposits.sort_by_key(|deposit| deposit.cell);
        let mut cells = deposits.chunk_by(|a, b| a.cell == b.cell);
        let mut noisy = gap(random);
        loop {
            let next = cells.next();
            let cell = next.map_or(pads * u64::from(time_bins), |deposits| deposits[0].cell);
            while noisy < cell {
                keep(noisy, noise * random.normal_above(f64::from(threshold / noise)) as f32, -1);
                noisy = (noisy + 1).saturating_add(gap(random));
            }
            let Some(deposits) = next else { break };
            if noisy == cell {
                noisy = (noisy + 1).saturating_add(gap(random));
            }
            let signal: f32 = deposits.iter().map(|deposit| deposit.adc).sum();
            let value = signal + noise * random.normals()[0] as f32;
            if value >= threshold {
                keep(cell, value, if signal >= LEAST_LABELLED * noise { owner(deposits) } else { -1 });
            }
        }
    }
    digits
}

/// The particle with most charge in a cell.
fn owner(deposits: &[Deposit]) -> i32 {
    let by_particle = deposits.chunk_by(|a, b| a.particle_id == b.particle_id);
    let charges =
        by_particle.map(|own| (own.iter().map(|deposit| deposit.adc).sum::<f32>(), own[0].particle_id));
    charges.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(-1, |(_, particle_id)| particle_id)
}
