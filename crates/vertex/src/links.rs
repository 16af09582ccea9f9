//! Links each track to the few sites that it may come from, and shares it out among them.

use driftline_kernel::math::{exp, max, min, square};
use driftline_kernel::{Bisection, In, Out, Scatter, kernel, lower_bound};
use driftline_runtime::primitives::{bits_for, compact, sort};
use driftline_runtime::{Buffer, Result, Segments, Stream};

use crate::rays::{Ray, Rules};
use crate::sites::Site;
use crate::tallies::CROWDED_LINKS;
use crate::when::time_likelihood;

/// Each ray has this many slots. One holds 0, or 1 more than the place of a site.
pub const SLOTS: u32 = 4;
/// A track is linked up to this many times the outliers' χ², as the site may yet move towards it.
const LINK_FACTOR: f32 = 2.5;
/// On each side of a track, so many sites are always compared with it, since they move off their anchors.
const NEAREST_SITES: u32 = 3;
/// And at most so many.
const MOST_SITES: u32 = 10;
/// A ray further from the beam line than this χ² seeds nothing.
const SEED_CHI2: f32 = 9.0;

/// The links, from both ends.
pub struct Links {
    /// Ray by ray.
    pub slots: Buffer<u32>,
    /// Beside the slots.
    pub weights: Buffer<f32>,
    /// The places of the filled slots, site by site.
    pub members: Buffer<u32>,
    /// Where each site's members start.
    pub starts: Buffer<u32>,
}

/// exp(-χ² / 2) of a track's distance to a site, and the density of such tracks that the site gives.
#[inline(always)]
fn affinity(ray: &Ray, site: &Site) -> (f32, f32) {
    let (residual, weight) = site.seen_from(ray);
    let chi2 = weight.weigh(residual);
    let likelihood = if ray.when.meets(&site.when) { exp(-0.5 * min(chi2, 80.0)) } else { 0.0 };
    let height = max(weight.u_u * weight.z_z - square(weight.u_z), 0.0).sqrt();
    let in_time = time_likelihood(ray.when.chi2(&site.when, site.time_blur));
    (likelihood, site.strength * height * likelihood * in_time)
}

/// One item a ray. Lines get no links.
#[kernel]
fn link_tracks(
    at: u32,
    rules: Rules,
    tracks: u32,
    is_last: u32,
    rays: In<Ray>,
    anchors: In<u32>,
    anchor_zs: In<f32>,
    sites: In<Site>,
    mut slots: Out<u32>,
    counters: Scatter<u32>,
) {
    let ray = rays.at(at);
    let (most_chi2, mut crowded) = (LINK_FACTOR * rules.outlier_chi2, false);
    let reach = (most_chi2 * ray.z_variance(&rules)).sqrt();
    let mut best = [(0.0_f32, 0_u32); SLOTS as usize];
    let next = lower_bound(anchors, 0, anchors.len(), at);
    for upward in [false, true] {
        let room = if upward { sites.len() - next } else { next };
        for step in 0..if ray.source < tracks { room } else { 0 } {
            let index = if upward { next + step } else { next - 1 - step };
            let site = sites.at(index);
            let is_far = step >= NEAREST_SITES && (anchor_zs.at(index) - ray.helix.z).abs() > reach;
            if site.group != ray.group || is_far || step == MOST_SITES {
                crowded = crowded || (site.group == ray.group && !is_far);
                break;
            }
            let (residual, weight) = site.seen_from(&ray);
            if weight.weigh(residual) < most_chi2 {
                let mut loser = (affinity(&ray, &site).1, index + 1);
                for held in best.iter_mut() {
                    if loser.0 > held.0 {
                        std::mem::swap(held, &mut loser);
                    }
                }
            }
        }
    }
    for slot in 0..SLOTS {
        slots.set(slot, best[slot as usize].1);
    }
    if crowded && is_last != 0 {
        counters.add(CROWDED_LINKS, 1);
    }
}

/// One item a site, and one more.
#[kernel]
fn find_members(site: u32, slots: In<u32>, members: In<u32>, start: &mut u32) {
    let mut search = Bisection::new(0, members.len());
    while search.is_open() {
        search.narrow(slots.at(members.at(search.middle())) <= site);
    }
    *start = search.place();
}

/// One item a ray. Sites compete for a track by how many such tracks each gives, and an outlier loses its weight.
/// With `only_new`, the other sites have not moved since the last call.
#[kernel]
pub fn weigh_links(
    at: u32,
    rules: Rules,
    only_new: u32,
    rays: In<Ray>,
    slots: In<u32>,
    sites: In<Site>,
    mut weights: Out<f32>,
) {
    let mut is_stale = only_new == 0;
    for slot in at * SLOTS..(at + 1) * SLOTS {
        is_stale = is_stale || (slots.at(slot) > 0 && sites.at(slots.at(slot) - 1).is_new());
    }
    if !is_stale {
        return;
    }
    let (mut total, mut claims) = (1e-30, [0.0; SLOTS as usize]);
    for slot in 0..SLOTS {
        let link = slots.at(at * SLOTS + slot);
        if link > 0 {
            let (likelihood, density) = affinity(&rays.at(at), &sites.at(link - 1));
            total += density;
            claims[slot as usize] = density * (likelihood / (likelihood + rules.outlier_likelihood));
        }
    }
    for slot in 0..SLOTS {
        weights.set(slot, claims[slot as usize] / total);
    }
}

/// One item a ray: whether it is a line that may seed a site.
#[kernel]
pub fn free_lines(at: u32, rules: Rules, tracks: u32, rays: In<Ray>, free: &mut u32) {
    let ray = rays.at(at);
    *free = u32::from(ray.source >= tracks && ray.beam_chi2(&rules) < SEED_CHI2);
}

/// One item a ray: whether it is a track that no kept site explains, and that may seed one.
#[kernel]
pub fn free_tracks(
    at: u32,
    rules: Rules,
    tracks: u32,
    rays: In<Ray>,
    slots: In<u32>,
    sites: In<Site>,
    anchors: In<u32>,
    marks: In<u32>,
    free: &mut u32,
) {
    let ray = rays.at(at);
    let mut is_free = ray.source < tracks && marks.at(at) == 0 && ray.beam_chi2(&rules) < SEED_CHI2;
    for slot in 0..SLOTS {
        let link = slots.at(at * SLOTS + slot);
        if is_free && link > 0 && marks.at(anchors.at(link - 1)) != 0 {
            let site = sites.at(link - 1);
            let (residual, weight) = site.seen_from(&ray);
            is_free = weight.weigh(residual) + ray.when.chi2(&site.when, 0.0) > SEED_CHI2;
        }
    }
    *free = u32::from(is_free);
}

impl Links {
    /// Links the first `tracks` sources among `rays`. Only the last pass counts what it leaves out.
    pub fn new(
        stream: &Stream,
        rules: Rules,
        tracks: u32,
        is_last: bool,
        rays: &Buffer<Ray>,
        (anchors, anchor_zs, sites): (&Buffer<u32>, &Buffer<f32>, &Buffer<Site>),
        counters: &mut Buffer<u32>,
    ) -> Result<Self> {
        let mut slots = stream.buffer(rays.len() * SLOTS)?;
        link_tracks::launch(
            stream,
            rays.len(),
            rules,
            tracks,
            is_last.into(),
            rays,
            anchors,
            anchor_zs,
            sites,
            Segments::fixed(&mut slots, SLOTS),
            counters,
        )?;
        let members = sort(stream, &slots, bits_for(sites.len()), Some(&compact(stream, &slots)?))?;
        let mut starts = stream.buffer(sites.len() + 1)?;
        find_members::launch(stream, sites.len() + 1, &slots, &members, &mut starts)?;
        Ok(Self { weights: stream.buffer(slots.len())?, slots, members, starts })
    }
}
