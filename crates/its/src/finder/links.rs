//! Which layers can follow which, found by sending straight tracks through the detector.

use driftline_kernel::math::{exp, square};
use driftline_track::{Helix, NONE};

use super::seed::Link;
use crate::surfaces::{Geometry, Luminous, ZONES};

/// Pseudorapidities of the trial tracks, and their origins in the beam's rms lengths: so many steps of
/// this size to each side.
const ETAS: (i16, f32) = (200, 0.03);
const ORIGINS: (i16, f32) = (6, 0.5);
/// No round links a hit to a layer that holds a smaller share of the next hits.
pub const LEAST_SHARE: f32 = 0.005;
/// Seed hits whose radii differ by a larger factor have a wide window. A detector with at least so many
/// layers has enough other seeds.
const WIDEST_PAIR: f32 = 3.0;
const AMPLE_LAYERS: usize = 5;
const TELESCOPE_DEPTHS: u32 = 6;

/// A trial track's crossing of a layer.
#[derive(Clone, Copy)]
struct Stop {
    surface: u32,
    zone: u32,
    radius: f32,
    certain: bool,
}

/// What the trial tracks say of each zone of each surface.
pub struct Atlas {
    pub links: Vec<Link>,
    pub link_starts: Vec<u32>,
    /// The layers inside it, on average. A telescope counts round and round.
    pub depths: Vec<u32>,
    /// On any track.
    pub most_hits: u32,
    /// The largest factor between the radii of neighbouring seed hits.
    pub widest_pair: f32,
}

pub fn explore(geometry: Geometry, beam: Luminous) -> Atlas {
    let surfaces = geometry.layout.surfaces;
    let unlinked: Vec<_> = (0..surfaces).map(|surface| Link { surface, share: 0.0, chance: 0.0 }).collect();
    let mut zones = vec![(0.0, 0.0, unlinked); (surfaces * ZONES) as usize];
    let mut most_hits = 0;
    let paths = paths(geometry, beam);
    let ample = paths.iter().any(|(_, path)| path.len() >= AMPLE_LAYERS);
    let widest_pair = if ample { WIDEST_PAIR } else { f32::MAX };
    for (weight, path) in paths {
        let hits = path.iter().map(|stop| if geometry.surfaces.at(stop.surface).depth > 0.0 { 2 } else { 1 });
        most_hits = hits.sum::<u32>().max(most_hits);
        for (at, from) in path.iter().enumerate() {
            let (total, depth, links) = &mut zones[(from.surface * ZONES + from.zone) as usize];
            *total += weight;
            *depth += weight * at as f32;
            let mut chance = 1.0;
            for to in &path[at + 1..] {
                if to.radius > widest_pair * from.radius
                    || from.radius > widest_pair * path[at.saturating_sub(1)].radius
                {
                    break;
                }
                let link = &mut links[to.surface as usize];
                (link.share, link.chance) = (link.share + weight * chance, link.chance.max(chance));
                chance *= if to.certain { geometry.surfaces.at(to.surface).miss } else { 0.5 };
            }
        }
    }
    let mut atlas =
        Atlas { links: Vec::new(), link_starts: vec![0], depths: Vec::new(), most_hits, widest_pair };
    for (total, depth, links) in zones {
        let shared = links.into_iter().map(|link| Link { share: link.share / total, ..link });
        atlas.links.extend(shared.filter(|link| link.share >= LEAST_SHARE));
        atlas.link_starts.push(atlas.links.len() as u32);
        let depth = (depth / total + 0.5) as u32;
        atlas.depths.push(if geometry.layout.telescope == 1 {
            depth % TELESCOPE_DEPTHS
        } else {
            depth.min(31)
        });
    }
    atlas
}

/// Each trial track's weight, and the layers on its way.
fn paths(geometry: Geometry, beam: Luminous) -> Vec<(f32, Vec<Stop>)> {
    if geometry.layout.telescope == 1 {
        let stop = |surface| Stop { surface, zone: 0, radius: 0.0, certain: true };
        return vec![(1.0, (0..geometry.layout.surfaces).map(stop).collect())];
    }
    let path = |origin: f32, eta: f32| {
        let (z, tan_lambda) = (beam.z + origin * beam.sigma_z, 0.5 * (exp(eta) - exp(-eta)));
        let helix = Helix { z, cos: 1.0, tan_lambda, ..Helix::default() };
        let mut compass = geometry.compass(NONE, &helix, 1);
        let stops = std::iter::from_fn(|| geometry.next(&mut compass, &helix)).filter_map(|crossing| {
            let (surface, end) = (geometry.surfaces.at(crossing.surface), helix.advanced(crossing.step));
            let zone = surface.zone_of(end.x, end.y, end.z);
            surface.is_active().then_some(Stop {
                surface: crossing.surface,
                zone,
                radius: end.x,
                certain: crossing.certain,
            })
        });
        (exp(-0.5 * square(origin)), stops.collect())
    };
    let steps = |(count, size): (i16, f32)| (-count..=count).map(move |step| f32::from(step) * size);
    steps(ORIGINS).flat_map(|origin| steps(ETAS).map(move |eta| path(origin, eta))).collect()
}
