//! The hits of tracks, copied out in flight order so that every later stage reads them in a row.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, kernel};
use driftline_track::Helix;

use crate::hits::index::{Hit, Origin};

/// Marks of a slot. The cluster's flags are below them and the leg above.
pub const OUTLIER: u32 = 1 << 8;
/// On the other side of the cathode from the track's start.
pub const MIRRORED: u32 = 1 << 9;
pub const LEG_SHIFT: u32 = 10;

/// A hit on a track.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Slot {
    pub hit: Hit,
    pub cluster: u32,
    pub charge: f32,
    pub row: u16,
    pub sector: u16,
    pub marks: u32,
}

/// Consecutive slots to fit, in flight order.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Run {
    /// A first guess, near the first hit.
    pub helix: Helix,
    pub first: u32,
    pub count: u32,
    /// Where it starts.
    pub volume: u32,
    /// One of its hits, by which tracks are ordered.
    pub key: u32,
    /// The piece on the other side of its kink, if it has one.
    pub twin: u32,
    /// The z in which hits are mirrored.
    pub cathode: f32,
}

impl Run {
    /// The slot after `passed` others, along the flight or `back`.
    #[inline(always)]
    pub fn place(&self, passed: u32, back: bool) -> u32 {
        self.first + if back { self.count - 1 - passed } else { passed }
    }
}

/// One thread a slot.
#[kernel]
pub fn fill_slots(index: u32, listed: In<u32>, hits: In<Hit>, origins: In<Origin>, slot: &mut Slot) {
    let Origin { cluster, charge, row, sector, flags, .. } = origins.at(listed.at(index));
    *slot = Slot { hit: hits.at(listed.at(index)), cluster, charge, row, sector, marks: u32::from(flags) };
}

/// One thread a run: a key that puts long runs first.
#[kernel]
pub fn measure_runs(index: u32, longest: u32, runs: In<Run>, key: &mut u32) {
    *key = longest.saturating_sub(runs.at(index).count);
}
