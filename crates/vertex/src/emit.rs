//! Turns the sites that own enough tracks into vertices, ordered by event and time.

use driftline_kernel::{In, Scatter, kernel};
use driftline_runtime::primitives::{compact, sort_by_words};
use driftline_runtime::{Result, Stream};
use driftline_track::{Collision, NONE, to_ticks};

use crate::finder::{Fitted, Vertices};
use crate::fit::Quality;
use crate::links::SLOTS;
use crate::order::Ordered;
use crate::rays::{Ray, Rules};
use crate::records::Vertex;
use crate::sites::Site;
use crate::when::TRIGGER_REACH;

/// The site that owns a track, and its weight there: the heaviest, unless the track is an outlier to all.
#[inline(always)]
fn owner_of(at: u32, slots: In<u32>, weights: In<f32>) -> Option<(u32, f32)> {
    let (mut total, mut most, mut link) = (0.0, 0.0, 0);
    for slot in at * SLOTS..(at + 1) * SLOTS {
        total += weights.at(slot);
        if weights.at(slot) > most {
            most = weights.at(slot);
            link = slots.at(slot);
        }
    }
    if total > 0.5 { Some((link - 1, most)) } else { None }
}

/// One item a ray. A site has two counts: of all its tracks, and of the timed ones.
#[kernel]
fn count_owned(at: u32, rays: In<Ray>, slots: In<u32>, weights: In<f32>, counts: Scatter<u32>) {
    if let Some((site, _)) = owner_of(at, slots, weights) {
        counts.add(2 * site, 1);
        if rays.at(at).when.is_sharp() {
            counts.add(2 * site + 1, 1);
        }
    }
}

/// One item a site.
#[kernel]
fn describe_sites(
    index: u32,
    rules: Rules,
    origins: In<Collision>,
    sites: In<Site>,
    qualities: In<Quality>,
    counts: In<u32>,
    vertex: &mut Vertex,
    kept: &mut u32,
) {
    let (site, quality) = (sites.at(index), qualities.at(index));
    let (origin, length) = (origins.at(site.group), site.when.to - site.when.from);
    let range_variance = if length > 2.01 * TRIGGER_REACH { length * length / 12.0 } else { 0.0 };
    *vertex = Vertex {
        time: origin.time + to_ticks(site.when.time),
        time_error: (if site.when.is_sharp() { site.when.variance } else { range_variance }).sqrt(),
        event: origin.event,
        x: site.x,
        y: site.y,
        z: site.z,
        covariance: quality.covariance,
        tracks: counts.at(2 * index),
        timed_tracks: counts.at(2 * index + 1),
        chi2: quality.chi2,
        ndf: 2.0 * site.strength,
        sum_pt2: quality.sum_pt2,
    };
    *kept = u32::from(counts.at(2 * index) >= rules.min_tracks && site.strength > 0.0);
}

/// One item a kept site.
#[kernel]
fn key_vertices(
    at: u32,
    kept: In<u32>,
    described: In<Vertex>,
    low: &mut u32,
    high: &mut u32,
    event: &mut u32,
) {
    let vertex = described.at(kept.at(at));
    *low = vertex.time as u32;
    *high = (vertex.time >> 32) as u32 ^ (1 << 31);
    *event = vertex.event;
}

/// One item a vertex.
#[kernel]
fn gather_vertices(
    index: u32,
    order: In<u32>,
    kept: In<u32>,
    described: In<Vertex>,
    vertex: &mut Vertex,
    collision: &mut Collision,
    places: Scatter<u32>,
) {
    let site = kept.at(order.at(index));
    let found = described.at(site);
    *vertex = found;
    *collision = Collision { time: found.time, sigma: found.time_error, event: found.event };
    places.set(site, index);
}

/// One item a ray.
#[kernel]
fn name_owners(
    at: u32,
    rays: In<Ray>,
    slots: In<u32>,
    weights: In<f32>,
    places: In<u32>,
    owners: Scatter<u32>,
    owned_weights: Scatter<f32>,
) {
    if let Some((site, weight)) = owner_of(at, slots, weights)
        && places.at(site) != NONE
    {
        owners.set(rays.at(at).source, places.at(site));
        owned_weights.set(rays.at(at).source, weight);
    }
}

/// The results for so many `tracks`, but for their tallies.
pub fn emit(
    stream: &Stream,
    rules: Rules,
    tracks: u32,
    ordered: &Ordered,
    fitted: &Fitted,
) -> Result<Vertices> {
    let (Ordered { rays, origins, event_bits }, Fitted { sites, qualities, links, .. }) = (ordered, fitted);
    let count = sites.len();
    let mut counts = stream.zeros(2 * count)?;
    count_owned::launch(stream, rays.len(), rays, &links.slots, &links.weights, &mut counts)?;
    let (mut described, mut kept) = (stream.buffer(count)?, stream.buffer(count)?);
    describe_sites::launch(
        stream,
        count,
        rules,
        origins,
        sites,
        qualities,
        &counts,
        &mut described,
        &mut kept,
    )?;
    let (kept, mut places) = (compact(stream, &kept)?, stream.filled(count, NONE)?);

    let count = kept.len();
    let (mut low, mut high, mut events) =
        (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
    key_vertices::launch(stream, count, &kept, &described, &mut low, &mut high, &mut events)?;
    let order = sort_by_words(stream, [(&low, 32), (&high, 32), (&events, *event_bits)])?;
    let (mut vertices, mut collisions) = (stream.buffer(count)?, stream.buffer(count)?);
    gather_vertices::launch(
        stream,
        count,
        &order,
        &kept,
        &described,
        &mut vertices,
        &mut collisions,
        &mut places,
    )?;

    let (mut owners, mut weights) = (stream.filled(tracks, NONE)?, stream.zeros(tracks)?);
    name_owners::launch(
        stream,
        rays.len(),
        rays,
        &links.slots,
        &links.weights,
        &places,
        &mut owners,
        &mut weights,
    )?;
    Ok(Vertices { vertices, owners, weights, collisions, tallies: Vec::new() })
}
