//! A first helix for hits in flight order, and where they cross the cathode.

use driftline_kernel::Out;
use driftline_kernel::math::{clamp, max, square};
use driftline_track::Helix;

use super::order::{height_of, leg_of};
use crate::fit::runs::{MIRRORED, Slot};
use crate::hits::index::Hit;

/// A distance that counts as none, in cm.
const TINY: f32 = 1e-4;
/// How far a hit may lie behind the one that starts its leg, in cm.
const BEHIND: f32 = 2.0;
/// Hits on each side of the cathode that place it. Further off, scattering has bent the line.
const CATHODE_HITS: u32 = 32;

/// The end of the leg that holds `place`.
#[inline(always)]
pub fn end_of_leg(slots: &Out<Slot>, place: u32) -> u32 {
    let mut end = place;
    while end < slots.len() && leg_of(slots.get(end)) == leg_of(slots.get(place)) {
        end += 1;
    }
    end
}

/// The helix through the first, middle and last of some slots, at the first.
#[inline(always)]
pub fn helix_through(slots: &Out<Slot>, first: u32, end: u32, cathode: f32, max_curvature: f32) -> Helix {
    let (start, stop) = (slots.get(first), slots.get(end - 1));
    let a = start.hit.moved_to(start.hit.x, start.hit.y, height_of(start, cathode));
    let c = stop.hit.moved_to(stop.hit.x, stop.hit.y, height_of(stop, cathode));
    helix_over(a, slots.get(first + (end - first) / 2).hit, c, max_curvature)
}

/// The helix through three hits, at the first. The second one's z does not count.
#[inline(always)]
pub fn helix_over(a: Hit, b: Hit, c: Hit, max_curvature: f32) -> Helix {
    let (near, far) = ((b.x - a.x, b.y - a.y), (c.x - a.x, c.y - a.y));
    let chord = (square(far.0) + square(far.1)).sqrt();
    let mut helix = Helix { x: a.x, y: a.y, z: a.z, cos: 1.0, sin: 0.0, curvature: 0.0, tan_lambda: 0.0 };
    if chord > TINY {
        let sides = ((square(near.0) + square(near.1)) * (square(c.x - b.x) + square(c.y - b.y))).sqrt();
        let curvature = 2.0 * (near.0 * far.1 - near.1 * far.0) / max(sides * chord, TINY * TINY * TINY);
        helix.curvature = clamp(curvature, -max_curvature, max_curvature) + 0.0;
        let sine = clamp(0.5 * helix.curvature * chord, -1.0, 1.0);
        let cosine = (1.0 - sine * sine).sqrt();
        helix.cos = (far.0 * cosine + far.1 * sine) / chord;
        helix.sin = (far.1 * cosine - far.0 * sine) / chord;
        helix.tan_lambda = (c.z - a.z) / max(helix.path_towards(c.x, c.y, BEHIND), chord);
    }
    helix
}

/// Sums for a straight line of z against the path.
#[derive(Clone, Copy, Default)]
struct LineSums {
    count: f32,
    path: f32,
    z: f32,
    path_path: f32,
    path_z: f32,
}

/// The z of the cathode, for a track whose first hit beyond it is at `crossed`: that which puts the hits
/// on both sides on one line of z against the path.
#[inline(always)]
pub fn cathode_of(slots: &Out<Slot>, crossed: u32, max_curvature: f32) -> f32 {
    let mut first = crossed - 1;
    while first > 0 && leg_of(slots.get(first - 1)) == leg_of(slots.get(crossed - 1)) {
        first -= 1;
    }
    let circle = helix_through(slots, first, end_of_leg(slots, first), 0.0, max_curvature);
    let near = slots.get(crossed).hit.z;
    let (mut own, mut other) = (LineSums::default(), LineSums::default());
    for place in first.max(crossed.saturating_sub(CATHODE_HITS))
        ..end_of_leg(slots, crossed).min(crossed + CATHODE_HITS)
    {
        let slot = slots.get(place);
        let (path, z) = (circle.path_towards(slot.hit.x, slot.hit.y, BEHIND), height_of(slot, near) - near);
        if slot.marks & MIRRORED == 0 { own.add(path, z) } else { other.add(path, z) }
    }
    let slope = (own.path_z + other.path_z) / max(own.path_path + other.path_path, TINY);
    near + 0.5 * (own.z - other.z - slope * (own.path - other.path))
}

impl LineSums {
    /// Keeps means and centred sums, as plain sums of squares would cancel.
    #[inline(always)]
    fn add(&mut self, path: f32, z: f32) {
        self.count += 1.0;
        let step = path - self.path;
        self.path += step / self.count;
        self.z += (z - self.z) / self.count;
        self.path_path += step * (path - self.path);
        self.path_z += step * (z - self.z);
    }
}
