//! The finder's results.

use bytemuck::{Pod, Zeroable};
use driftline_track::State;

/// A collision's place and time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    /// In ticks. With no timed track, the middle of the readout frame.
    pub time: i64,
    /// In µs. With no timed track, the frame's length over √12; 0 in a triggered event.
    pub time_error: f32,
    /// From 0.
    pub event: u32,
    /// Position, in cm.
    pub x: f32,
    /// Position, in cm.
    pub y: f32,
    /// Position, in cm.
    pub z: f32,
    /// xx, xy, xz, yy, yz and zz, in cm².
    pub covariance: [f32; 6],
    /// Tracks that it owns.
    pub tracks: u32,
    /// Those of them with a time of their own.
    pub timed_tracks: u32,
    /// The weighted sum over tracks, and the beam spot's term.
    pub chi2: f32,
    /// Twice the sum of the weights, as the beam spot makes up for the three coordinates.
    pub ndf: f32,
    /// The weighted sum of pT², in GeV²; 0 with no field.
    pub sum_pt2: f32,
}

/// A track at its closest approach, seen along z, to its vertex or else to the beam line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct AtVertex {
    /// A track whose z depends on its time has been moved to the vertex's time.
    pub state: State,
    /// Its place among the vertices, or `NONE`.
    pub vertex: u32,
    /// Its weight in that vertex's fit; 0 if it was not in it.
    pub weight: f32,
    /// How far the track passes to the left of the vertex or the beam line, in cm.
    pub d0: f32,
    /// Its z less that of the vertex or of the beam spot's centre, in cm.
    pub z0: f32,
    /// The track's own error, in cm; 0 if it has no fit, and so no impact parameters.
    pub d0_error: f32,
    /// The track's own error, in cm.
    pub z0_error: f32,
}
