//! What goes in and comes out.

use bytemuck::{Pod, Zeroable};
use driftline_runtime::Buffer;
use driftline_track::{Measurement, Timing};

/// One list of hits for each of some tracks, in flight order.
#[derive(Clone, Copy)]
pub struct Hits<'a> {
    /// Where each list starts, and the last ends.
    pub starts: &'a Buffer<u32>,
    /// Each hit's row in its table.
    pub rows: &'a Buffer<u32>,
    /// Beside `rows`.
    pub measurements: &'a Buffer<Measurement>,
}

/// Hits of another detector that TPC tracks were followed into.
#[derive(Clone, Copy)]
pub struct Added<'a> {
    /// One list for each TPC track.
    pub hits: Hits<'a>,
    /// For each TPC track that has such hits, the time at which it meets them.
    pub timings: &'a Buffer<Timing>,
}

/// How well a TPC track agrees with its silicon track. All 0 if it has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Match {
    /// The time that they share.
    pub timing: Timing,
    /// Of their parameters' difference.
    pub chi2: f32,
    /// Logarithm of the odds that they belong together, against their agreeing by chance.
    pub log_odds: f32,
}

/// What a combined track is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Source {
    /// Its TPC track, or `NONE`.
    pub tpc: u32,
    /// Its silicon track, or `NONE`.
    pub silicon: u32,
    /// Silicon hits that its TPC track was followed into, for want of a silicon track.
    pub extension_hits: u32,
    /// As in [`Match`].
    pub chi2: f32,
    /// As in [`Match`].
    pub log_odds: f32,
}

/// Where a hit lies from its track as all the other hits give it, on the upright plane across the track.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct HitResidual {
    /// The combined track.
    pub track: u32,
    /// [`Self::SILICON`], [`Self::TPC`] or [`Self::TRD`].
    pub detector: u32,
    /// The hit's row in that detector's table.
    pub row: u32,
    /// To the left of the flight, in cm.
    pub u: f32,
    /// Along z, in cm.
    pub z: f32,
    /// Error of `u`, from the hit and the track, in cm; 0 if the refit failed.
    pub sigma_u: f32,
    /// Error of `z`, likewise.
    pub sigma_z: f32,
}

impl HitResidual {
    /// A silicon hit.
    pub const SILICON: u32 = 0;
    /// A TPC cluster or point.
    pub const TPC: u32 = 1;
    /// A TRD tracklet.
    pub const TRD: u32 = 2;
}
