//! Which layers can follow which, found by sending straight tracks through the detector.

use driftline_kernel::math::exp;
use driftline_track::{Helix, NONE};

use super::seed::Link;
use crate::surfaces::{Geometry, Luminous};

/// Pseudorapidities of the trial tracks: so many steps of this size to each side.
const ETA_STEPS: i32 = 300;
const ETA_STEP: f32 = 0.02;
/// Two hits are not linked over layers that are less likely than this to have missed the track.
const LEAST_CHANCE: f32 = 0.005;

/// The links of each surface, where each surface's links start, and the most hits that a track can have.
pub fn links(geometry: Geometry, beam: Luminous) -> (Vec<Link>, Vec<u32>, u32) {
    let count = geometry.layout.surfaces as usize;
    let (mut chances, mut most_hits) = (vec![vec![0.0_f32; count]; count], 0);
    for path in paths(geometry, beam) {
        let hits =
            path.iter().map(|&(number, _)| if geometry.surfaces.at(number).depth > 0.0 { 2 } else { 1 });
        most_hits = hits.sum::<u32>().max(most_hits);
        for (at, &(from, _)) in path.iter().enumerate() {
            let mut chance = 1.0;
            for &(to, certain) in &path[at + 1..] {
                chances[from as usize][to as usize] = chances[from as usize][to as usize].max(chance);
                chance *= if certain { geometry.surfaces.at(to).miss } else { 1.0 };
            }
        }
    }
    let (mut links, mut starts) = (Vec::new(), vec![0]);
    for chances in chances {
        let all = (0..).zip(chances).map(|(surface, chance)| Link { surface, chance });
        links.extend(all.filter(|link| link.chance >= LEAST_CHANCE));
        starts.push(links.len() as u32);
    }
    (links, starts, most_hits)
}

/// For each trial track, the layers on its way and whether it surely crosses them.
fn paths(geometry: Geometry, beam: Luminous) -> Vec<Vec<(u32, bool)>> {
    if geometry.layout.telescope == 1 {
        return vec![(0..geometry.layout.surfaces).map(|number| (number, true)).collect()];
    }
    let path = |z: f32, eta: f32| {
        let helix = Helix { z, cos: 1.0, tan_lambda: 0.5 * (exp(eta) - exp(-eta)), ..Helix::default() };
        let mut compass = geometry.compass(NONE, &helix, 1);
        std::iter::from_fn(|| geometry.next(&mut compass, &helix))
            .filter(|crossing| geometry.surfaces.at(crossing.surface).is_active())
            .map(|crossing| (crossing.surface, crossing.certain))
            .collect()
    };
    let origins = [-3.0, -1.5, 0.0, 1.5, 3.0].map(|sigmas| beam.z + sigmas * beam.sigma_z);
    origins
        .iter()
        .flat_map(|&z| (-ETA_STEPS..=ETA_STEPS).map(move |step| path(z, step as f32 * ETA_STEP)))
        .collect()
}
