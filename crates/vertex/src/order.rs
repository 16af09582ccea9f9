//! Splits rays into groups whose times overlap, such as an event or a readout frame, and orders each by z.

use driftline_kernel::math::rising_bits;
use driftline_kernel::{In, Scatter, kernel};
use driftline_runtime::primitives::{bits_for, offsets, scan, sort_by_words};
use driftline_runtime::{Buffer, Result, Stream};
use driftline_track::{Collision, Timing, Trajectory, to_ticks};

use crate::rays::{Ray, source_at};
use crate::when::When;

/// Groups are formed in steps of 2¹⁰ ticks, about a nanosecond.
const STEP_BITS: u32 = 10;
/// Added to steps. It makes them positive, and keeps time 0 clear of a carry through all the bits.
const STEP_BIAS: i64 = (1 << 54) + (1 << 12);
/// A time with no range belongs with those within this many of its errors.
const GROUP_SIGMAS: f32 = 3.0;

/// Rays by group and z.
pub struct Ordered {
    pub rays: Buffer<Ray>,
    /// Each group's event, and the time that its rays count from.
    pub origins: Buffer<Collision>,
    /// Enough for any event.
    pub event_bits: u32,
}

/// The key of the start or the end of a time's span. Ranges are shortened, so that readout frames stay apart.
#[inline(always)]
fn span_key(timing: &Timing, is_start: bool) -> u64 {
    let (inset, reach) = ((timing.latest - timing.earliest) >> 6, to_ticks(GROUP_SIGMAS * timing.sigma));
    let (from, to) = if timing.earliest < timing.latest {
        (timing.earliest + inset, timing.latest - inset)
    } else {
        (timing.estimate - reach, timing.estimate + reach)
    };
    (if is_start { (from >> STEP_BITS) - 1 } else { (to >> STEP_BITS) + 2 } + STEP_BIAS) as u64
}

/// Two items a usable ray: its span's start and its end. `varying` gathers the bits in which keys differ.
#[kernel]
fn list_span_ends(
    end: u32,
    usable: In<u32>,
    tracks: In<Trajectory>,
    lines: In<Trajectory>,
    low: &mut u32,
    high: &mut u32,
    event: &mut u32,
    varying: Scatter<u32>,
) {
    let track = source_at(tracks, lines, usable.at(end / 2));
    let is_start = end.is_multiple_of(2);
    // At equal times ends come first, whatever the rays' order.
    let key = (span_key(&track.timing, is_start) << 1) | u64::from(is_start);
    let differing = key ^ (span_key(&source_at(tracks, lines, usable.at(0)).timing, true) << 1);
    *low = key as u32;
    *high = (key >> 32) as u32;
    *event = track.event;
    let words = [differing as u32, (differing >> 32) as u32, track.event];
    for word in 0..3 {
        if words[word] & !varying.get(word as u32) != 0 {
            varying.or(word as u32, words[word]);
        }
    }
}

/// One item an end, in order: how it changes the number of open spans.
#[kernel]
fn step_depth(at: u32, order: In<u32>, change: &mut u32) {
    *change = if order.at(at).is_multiple_of(2) { 1 } else { u32::MAX };
}

/// One item an end, in order: whether it opens a group.
#[kernel]
fn mark_groups(at: u32, depths: In<u32>, opens: &mut u32) {
    *opens = u32::from(depths.at(at) == 0);
}

/// One item an end, in order.
#[kernel]
fn number_groups(
    at: u32,
    order: In<u32>,
    opened: In<u32>,
    low: In<u32>,
    high: In<u32>,
    events: In<u32>,
    groups: Scatter<u32>,
    origins: Scatter<Collision>,
) {
    let (end, group) = (order.at(at), opened.at(at + 1) - 1);
    if end.is_multiple_of(2) {
        groups.set(end / 2, group);
    }
    if opened.at(at) == group {
        let steps = (((u64::from(high.at(end)) << 32) | u64::from(low.at(end))) >> 1) as i64 - STEP_BIAS;
        origins.set(group, Collision { time: steps * (1 << STEP_BITS), sigma: 0.0, event: events.at(end) });
    }
}

/// One item a usable ray. Rays of equal z are ordered by a digest, so that no sum depends on the input's order.
#[kernel]
fn key_rays(
    at: u32,
    usable: In<u32>,
    rays: In<Ray>,
    tracks: In<Trajectory>,
    lines: In<Trajectory>,
    z_key: &mut u32,
    digest: &mut u32,
) {
    let ray = rays.at(usable.at(at));
    let (helix, timing) = (ray.helix, source_at(tracks, lines, ray.source).timing);
    *z_key = rising_bits(helix.z);
    let mut mixed = timing.estimate as u32 ^ u32::from(ray.source < tracks.len());
    for number in
        [helix.x, helix.y, helix.cos, helix.sin, helix.curvature, helix.tan_lambda, ray.u_u, ray.z_z]
    {
        mixed = (mixed.wrapping_mul(0x9e37_79b1).rotate_left(15)) ^ number.to_bits();
    }
    *digest = mixed.wrapping_mul(0x9e37_79b1) ^ timing.sigma.to_bits();
}

/// One item a usable ray, in order.
#[kernel]
fn gather_rays(
    at: u32,
    order: In<u32>,
    usable: In<u32>,
    groups: In<u32>,
    origins: In<Collision>,
    rays: In<Ray>,
    tracks: In<Trajectory>,
    lines: In<Trajectory>,
    ray: &mut Ray,
) {
    let (source, group) = (usable.at(order.at(at)), groups.at(order.at(at)));
    let when = When::new(&source_at(tracks, lines, source).timing, origins.at(group).time);
    *ray = Ray { group, when, ..rays.at(source) };
}

impl Ordered {
    /// Orders the `usable` ones among `rays`, which are those of `tracks` and then of `lines`.
    pub fn new(
        stream: &Stream,
        rays: &Buffer<Ray>,
        usable: &Buffer<u32>,
        tracks: &Buffer<Trajectory>,
        lines: &Buffer<Trajectory>,
    ) -> Result<Self> {
        let (count, ends) = (usable.len(), 2 * usable.len());
        let (mut low, mut high, mut events) =
            (stream.buffer(ends)?, stream.buffer(ends)?, stream.buffer(ends)?);
        let mut varying = stream.zeros(3)?;
        list_span_ends::launch(
            stream,
            ends,
            usable,
            tracks,
            lines,
            &mut low,
            &mut high,
            &mut events,
            &mut varying,
        )?;
        let bits: Vec<u32> = stream.read(&varying)?.into_iter().map(bits_for).collect();
        let order = sort_by_words(stream, [(&low, bits[0]), (&high, bits[1]), (&events, bits[2])])?;

        let mut marks = stream.buffer(ends)?;
        step_depth::launch(stream, ends, &order, &mut marks)?;
        mark_groups::launch(stream, ends, &scan(stream, &marks)?, &mut marks)?;
        let (opened, found) = offsets(stream, &marks)?;
        let (mut groups, mut origins) = (stream.buffer(count)?, stream.buffer(found)?);
        number_groups::launch(
            stream,
            ends,
            &order,
            &opened,
            &low,
            &high,
            &events,
            &mut groups,
            &mut origins,
        )?;

        let (mut z_keys, mut digests) = (stream.buffer(count)?, stream.buffer(count)?);
        key_rays::launch(stream, count, usable, rays, tracks, lines, &mut z_keys, &mut digests)?;
        let group_bits = bits_for(found.saturating_sub(1));
        let order = sort_by_words(stream, [(&digests, 32), (&z_keys, 32), (&groups, group_bits)])?;
        let mut sorted = stream.buffer(count)?;
        gather_rays::launch(
            stream,
            count,
            &order,
            usable,
            &groups,
            &origins,
            rays,
            tracks,
            lines,
            &mut sorted,
        )?;
        Ok(Self { rays: sorted, origins, event_bits: bits[2] })
    }
}
