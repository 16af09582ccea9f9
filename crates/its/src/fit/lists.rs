//! Puts tracks in the order of their hits, and each track's hits in the order of its flight.

use driftline_kernel::{In, Out, kernel};
use driftline_track::Measurement;

use crate::index::grid::{Hit, Origin};
use crate::index::sort::precedes;
use crate::surfaces::{Layout, Surface};

/// One thread a list: its first hit in the index, which also orders it by group.
#[kernel]
pub fn find_first_hits(index: u32, starts: In<u32>, listed: In<u32>, key: &mut u32) {
    *key = u32::MAX;
    for place in starts.at(index)..starts.at(index + 1) {
        *key = listed.at(place).min(*key);
    }
}

/// One thread a chosen list.
#[kernel]
pub fn size_lists(index: u32, order: In<u32>, sizes: In<u32>, size: &mut u32) {
    *size = sizes.at(order.at(index));
}

/// One thread a chosen list.
#[kernel]
pub fn gather_lists(index: u32, order: In<u32>, starts: In<u32>, listed: In<u32>, mut list: Out<u32>) {
    for place in 0..list.len() {
        list.set(place, listed.at(starts.at(order.at(index)) + place));
    }
}

/// What rises along the flight, and then what tells hits at the same distance apart.
#[inline(always)]
fn flight_key(layout: Layout, hit: Hit) -> [f32; 3] {
    [if layout.telescope == 1 { hit.x } else { hit.x.mul_add(hit.x, hit.y * hit.y) }, hit.z, hit.y]
}

/// One thread a list.
#[kernel]
pub fn order_by_flight(
    index: u32,
    layout: Layout,
    hits: In<Hit>,
    starts: In<u32>,
    listed: In<u32>,
    mut list: Out<u32>,
) {
    let (first, end) = (starts.at(index), starts.at(index + 1));
    for place in first..end {
        let own = flight_key(layout, hits.at(listed.at(place)));
        let mut rank = 0;
        for other in first..end {
            rank += u32::from(precedes(flight_key(layout, hits.at(listed.at(other))), own, other < place));
        }
        list.set(rank, listed.at(place));
    }
}

/// One thread a listed hit.
#[kernel]
pub fn describe_hits(
    index: u32,
    surfaces: In<Surface>,
    hits: In<Hit>,
    origins: In<Origin>,
    listed: In<u32>,
    row: &mut u32,
    layer: &mut u32,
    measurement: &mut Measurement,
) {
    let (hit, origin) = (hits.at(listed.at(index)), origins.at(listed.at(index)));
    let surface = surfaces.at(origin.grid % surfaces.len());
    *row = origin.row;
    *layer = surface.layer;
    *measurement = surface.measurement(hit.x, hit.y, hit.z, origin.variances);
}
