//! Puts tracks in the order of their hits, and each track's hits in the order of its flight.

use driftline_kernel::{In, Out, kernel};
use driftline_track::Measurement;

use crate::index::grid::{Hit, Origin};
use crate::surfaces::{Layout, Surface};

/// One thread a list: its first hit in the index, which also orders it by group.
#[kernel]
pub fn find_first_hits(index: u32, starts: In<u32>, listed: In<u32>, key: &mut u32) {
    *key = u32::MAX;
    for place in starts.at(index)..starts.at(index + 1) {
        *key = listed.at(place).min(*key);
    }
}

/// One thread a track: the size of the list that it is made of.
#[kernel]
pub fn size_lists(index: u32, order: In<u32>, starts: In<u32>, size: &mut u32) {
    *size = starts.at(order.at(index) + 1) - starts.at(order.at(index));
}

/// One thread a track.
#[kernel]
pub fn reorder_lists(index: u32, order: In<u32>, starts: In<u32>, listed: In<u32>, mut list: Out<u32>) {
    for place in 0..list.len() {
        list.set(place, listed.at(starts.at(order.at(index)) + place));
    }
}

/// What rises along the flight, and then what tells hits at the same distance apart.
#[inline(always)]
fn flight_key(layout: Layout, hit: Hit) -> [f32; 3] {
    [if layout.telescope == 1 { hit.x } else { hit.x.mul_add(hit.x, hit.y * hit.y) }, hit.z, hit.y]
}

/// One thread a track: writes its hits in flight order, as the results and the fit want them.
#[kernel]
pub fn describe_hits(
    index: u32,
    layout: Layout,
    surfaces: In<Surface>,
    hits: In<Hit>,
    origins: In<Origin>,
    starts: In<u32>,
    listed: In<u32>,
    mut rows: Out<u32>,
    mut layers: Out<u32>,
    mut measurements: Out<Measurement>,
) {
    let (first, end) = (starts.at(index), starts.at(index + 1));
    for place in first..end {
        let (hit, origin) = (hits.at(listed.at(place)), origins.at(listed.at(place)));
        let own = flight_key(layout, hit);
        let mut rank = 0;
        for other_place in first..end {
            let other = flight_key(layout, hits.at(listed.at(other_place)));
            let mut before = other_place < place;
            for word in (0..3).rev() {
                before = other[word] < own[word] || (other[word] == own[word] && before);
            }
            rank += u32::from(before);
        }
        let surface = surfaces.at(origin.grid % layout.surfaces);
        rows.set(rank, origin.row);
        layers.set(rank, surface.layer);
        measurements.set(rank, surface.measurement(hit.x, hit.y, hit.z, origin.variances));
    }
}
