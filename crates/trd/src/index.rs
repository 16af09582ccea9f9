//! Orders tracklets by event, trigger, layer and azimuth, which runs through the sectors.

use std::f32::consts::TAU;

use driftline_detector::MAX_TRD_LAYERS;
use driftline_kernel::{In, Scatter, kernel};
use driftline_runtime::primitives::{bits_for, offsets, sort_by_words};
use driftline_runtime::{Buffer, Result, Stream};
use driftline_track::{Collision, to_ticks};

use crate::geometry::{Plane, Sectors, Stub};
use crate::input::{Input, Tracklet};
use crate::tallies::STRAY_TRACKLETS;
use crate::tracker::Tracker;

/// A key is a layer above this many bits of azimuth.
pub const AZIMUTH_BITS: u32 = 18;
pub const AZIMUTH_STEPS: u32 = 1 << AZIMUTH_BITS;
/// No search asks for this key.
const STRAY_KEY: u32 = 8 << AZIMUTH_BITS;
const _: () = assert!(STRAY_KEY >> AZIMUTH_BITS == MAX_TRD_LAYERS);

/// A frame's tracklets in the order of the search.
pub struct Index {
    /// By event and time.
    pub triggers: Buffer<Collision>,
    /// Where each trigger's tracklets start.
    pub starts: Buffer<u32>,
    /// Rising within a trigger.
    pub keys: Buffer<u32>,
    /// Beside the keys.
    pub stubs: Buffer<Stub>,
}

/// An angle in steps of a key, within one turn.
#[inline(always)]
pub fn azimuth_steps(angle: f32) -> u32 {
    ((angle / TAU + 1.0) * AZIMUTH_STEPS as f32) as u32 % AZIMUTH_STEPS
}

/// One item a tracklet.
#[kernel]
fn place_tracklets(
    row: u32,
    sectors: Sectors,
    first_time: i64,
    planes: In<Plane>,
    edges: In<[f32; 2]>,
    tracklets: In<Tracklet>,
    stub: &mut Stub,
    key: &mut u32,
    time_low: &mut u32,
    time_high: &mut u32,
    event: &mut u32,
    counters: Scatter<u32>,
) {
    let tracklet = tracklets.at(row);
    let time = (tracklet.time - first_time) as u64;
    *time_low = time as u32;
    *time_high = (time >> 32) as u32;
    *event = tracklet.event;
    if sectors.holds(planes, &tracklet) {
        let layer = u32::from(tracklet.layer);
        let (placed, azimuth) = sectors.place(&planes.at(layer), edges, &tracklet, row);
        *stub = placed;
        *key = (layer << AZIMUTH_BITS) | azimuth_steps(azimuth);
    } else {
        *stub = Stub::default();
        *key = STRAY_KEY;
        counters.add(STRAY_TRACKLETS, 1);
    }
}

/// One item a tracklet, in the order of time.
#[kernel]
fn mark_triggers(at: u32, width: f32, order: In<u32>, tracklets: In<Tracklet>, opens: &mut u32) {
    let (this, before) = (tracklets.at(order.at(at)), tracklets.at(order.at(at.saturating_sub(1))));
    *opens = u32::from(at == 0 || this.event != before.event || this.time - before.time >= to_ticks(width));
}

/// One item a tracklet, in the order of time. `opened` counts the triggers that open before it.
#[kernel]
fn list_triggers(
    at: u32,
    width: f32,
    order: In<u32>,
    opened: In<u32>,
    tracklets: In<Tracklet>,
    trigger_of: Scatter<u32>,
    triggers: Scatter<Collision>,
    starts: Scatter<u32>,
) {
    let (row, trigger) = (order.at(at), opened.at(at + 1) - 1);
    trigger_of.set(row, trigger);
    if opened.at(at) == trigger {
        let tracklet = tracklets.at(row);
        triggers.set(trigger, Collision { time: tracklet.time, sigma: width, event: tracklet.event });
        starts.set(trigger, at);
    }
}

/// One item a tracklet, in the order of the search.
#[kernel]
fn gather_stubs(at: u32, order: In<u32>, keys: In<u32>, stubs: In<Stub>, key: &mut u32, stub: &mut Stub) {
    *key = keys.at(order.at(at));
    *stub = stubs.at(order.at(at));
}

impl Index {
    pub fn new(
        stream: &Stream,
        tracker: &Tracker,
        input: &Input,
        counters: &mut Buffer<u32>,
    ) -> Result<Self> {
        let tracklets = stream.upload_shared(&input.tracklets)?;
        let (count, width) = (tracklets.len(), tracker.trigger_width);
        let (mut stubs, mut keys) = (stream.buffer(count)?, stream.buffer(count)?);
        let (mut low, mut high, mut events) =
            (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
        place_tracklets::launch(
            stream,
            count,
            tracker.sectors,
            input.first_time,
            &tracker.planes,
            &tracker.edges,
            &tracklets,
            &mut stubs,
            &mut keys,
            &mut low,
            &mut high,
            &mut events,
            counters,
        )?;

        let time_bits = u64::BITS - input.last_time.abs_diff(input.first_time).leading_zeros();
        let (low_bits, high_bits) = (time_bits.min(32), time_bits.saturating_sub(32));
        let order = sort_by_words(
            stream,
            [(&low, low_bits), (&high, high_bits), (&events, bits_for(input.last_event))],
        )?;
        let (mut opens, mut trigger_of) = (low, high);
        mark_triggers::launch(stream, count, width, &order, &tracklets, &mut opens)?;
        let (opened, found) = offsets(stream, &opens)?;
        let mut index = Self {
            triggers: stream.buffer(found)?,
            starts: stream.filled(found + 1, count)?,
            keys: events,
            stubs: stream.buffer(count)?,
        };
        let Self { triggers, starts, .. } = &mut index;
        list_triggers::launch(
            stream,
            count,
            width,
            &order,
            &opened,
            &tracklets,
            &mut trigger_of,
            triggers,
            starts,
        )?;

        let order = sort_by_words(stream, [(&keys, bits_for(STRAY_KEY)), (&trigger_of, bits_for(found))])?;
        gather_stubs::launch(stream, count, &order, &keys, &stubs, &mut index.keys, &mut index.stubs)?;
        Ok(index)
    }
}
