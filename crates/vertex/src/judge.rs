//! Keeps a site only if its tracks are far likelier from it than from the tails of stronger sites.
//!
//! A collision's tracks are taken to spread in z as a Gaussian core, a Cauchy tail on the scale of each track's
//! error (hard scatters, heavy particles, wrong hits), and a halo on a fixed scale (decays, fake tracks). The model
//! errs on the wide side, so that thousands of tracks raise no satellite, while a lone site always passes.

use std::f32::consts::PI;

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{exp, ln, max, square};
use driftline_kernel::{Block, In, Scatter, kernel};

use crate::fit::lanes_for;
use crate::links::SLOTS;
use crate::rays::{Ray, Rules};
use crate::sites::{KEPT_SITE, Site};
use crate::when::time_likelihood;

/// Beyond this the core is lost under the tail.
const CORE_CHI2: f32 = 20.0;
const TAIL_SHARE: f32 = 0.2;
/// In errors of a track.
const TAIL_WIDTH: f32 = 2.0;
const HALO_SHARE: f32 = 0.03;
/// In cm.
const HALO_WIDTH: f32 = 0.5;
/// Stray tracks per cm where there is no collision.
const LEAST_DENSITY: f32 = 1e-6;
/// A track with less weight adds too little to be worth the work.
const LEAST_WEIGHT: f32 = 0.05;
/// The stronger sites whose cores and tails are evaluated for each track.
const RIVALS: usize = 3;
/// On each side of a site, so many are looked at. Further ones add next to nothing.
const MOST_NEIGHBOURS: u32 = 256;

/// What stronger sites put at a site.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Backdrop {
    /// 0, or 1 more than a site's place.
    rivals: [u32; RIVALS],
    /// Of their halos' tracks, per cm.
    halo: f32,
    /// The same, for a track that is known to have the site's time.
    timed_halo: f32,
}

/// The tracks per cm that a site's core and tail put at a track, for one with its errors and time.
#[inline(always)]
fn density_at(site: &Site, ray: &Ray) -> f32 {
    if !ray.when.meets(&site.when) {
        return 0.0;
    }
    let weight = 1.0 / ray.z_z;
    let chi2 = square(ray.helix.residual(site.x, site.y, site.z).z) * weight;
    let core = if chi2 < CORE_CHI2 { (1.0 - TAIL_SHARE) / (2.0 * PI).sqrt() * exp(-0.5 * chi2) } else { 0.0 };
    let tail = TAIL_SHARE * TAIL_WIDTH / PI / (square(TAIL_WIDTH) + chi2);
    site.strength * weight.sqrt() * (core + tail) * time_likelihood(ray.when.chi2(&site.when, 0.0))
}

/// One item a site.
#[kernel]
pub fn survey_rivals(index: u32, sites: In<Site>, backdrop: &mut Backdrop) {
    let site = sites.at(index);
    let mut found = Backdrop { rivals: [0; RIVALS], halo: LEAST_DENSITY, timed_halo: LEAST_DENSITY };
    let mut threats = [0.0; RIVALS];
    for upward in [false, true] {
        let room = if upward { sites.len() - 1 - index } else { index };
        for step in 1..room.min(MOST_NEIGHBOURS) + 1 {
            let place = if upward { index + step } else { index - step };
            let other = sites.at(place);
            if other.group != site.group {
                break;
            }
            let is_stronger = other.strength > site.strength || (other.strength == site.strength && !upward);
            if !is_stronger || !site.when.meets(&other.when) {
                continue;
            }
            let distance2 = square(other.z - site.z);
            let halo = other.strength * (HALO_SHARE * HALO_WIDTH / PI) / (square(HALO_WIDTH) + distance2);
            // Few tracks give a site their own scatter in time, however well their mean is known.
            let scatter = site.when.variance * site.strength;
            found.halo += halo;
            found.timed_halo += halo * time_likelihood(site.when.chi2(&other.when, scatter));
            let (mut threat, mut rival) = (other.strength / max(distance2, 1e-8), place + 1);
            for rank in 0..RIVALS {
                if threat > threats[rank] {
                    std::mem::swap(&mut threat, &mut threats[rank]);
                    std::mem::swap(&mut rival, &mut found.rivals[rank]);
                }
            }
        }
    }
    *backdrop = found;
}

/// One block a site. It marks the anchor of a site that is kept.
#[kernel]
pub fn judge_sites(
    block: Block,
    rules: Rules,
    rays: In<Ray>,
    starts: In<u32>,
    members: In<u32>,
    weights: In<f32>,
    anchors: In<u32>,
    sites: In<Site>,
    backdrops: In<Backdrop>,
    marks: Scatter<u32>,
) {
    let mut partial = block.local::<f32, 256>();
    let index = block.index();
    let (first, end, site) = (starts.at(index), starts.at(index + 1), sites.at(index));
    let lanes = lanes_for(end - first);
    block.phase(lanes, |lane| {
        let (backdrop, mut gain, mut member) = (backdrops.at(index), 0.0, first + lane);
        while member < end {
            let slot = members.at(member);
            let (ray, weight) = (rays.at(slot / SLOTS), weights.at(slot));
            if weight > LEAST_WEIGHT {
                let mut others = if ray.when.is_sharp() { backdrop.timed_halo } else { backdrop.halo };
                for rival in backdrop.rivals {
                    if rival > 0 {
                        others += density_at(&sites.at(rival - 1), &ray);
                    }
                }
                gain += weight * (ln(max(density_at(&site, &ray), LEAST_DENSITY) / others) - 1.0);
            }
            member += lanes;
        }
        partial.set(lane, gain);
    });
    block.phase(1, |_| {
        let mut gain = 0.0;
        for lane in 0..lanes {
            gain += partial.get(lane);
        }
        if gain > rules.min_significance {
            marks.set(anchors.at(index), KEPT_SITE + index);
        }
    });
}
