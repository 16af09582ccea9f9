//! Hits as the user gave them.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use driftline_runtime::{Buffer, Device, HostBuffer, Stream};

use crate::error::{Error, at_most};

/// A hit lies within this many cm of the origin on each axis.
pub const MAX_COORDINATE: f32 = 1.0e5;
/// The last readout frame.
pub const MAX_FRAME: u32 = 0x7fff_ffff;
/// The most hits in a given list.
pub const MAX_LIST_HITS: u32 = 1024;
const MAX_HITS: u32 = 1 << 28;

/// A measured position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct RawHit {
    /// In cm.
    pub x: f32,
    /// In cm.
    pub y: f32,
    /// In cm.
    pub z: f32,
    /// From 0.
    pub event: u32,
    /// Its readout frame, or 0.
    pub frame: u32,
    /// Its place among the detector's layers, or [`driftline_track::NONE`] to find that from the position.
    pub layer: u32,
    /// Its error around the z axis (on a telescope, along x), in cm; 0 for the layer's.
    pub sigma_u: f32,
    /// Its error along z or a disc's radius (on a telescope, along y), in cm; 0 for the layer's.
    pub sigma_v: f32,
}

/// A frame's hits, in the memory that the device reads fastest.
pub struct Input {
    pub(crate) hits: Arc<HostBuffer<RawHit>>,
    pub(crate) events: u32,
    pub(crate) last_frame: u32,
    pub(crate) framed: bool,
    pub(crate) lists: Option<(Vec<u32>, Vec<u32>)>,
}

/// An input whose hits are on their way to the device.
pub struct Upload<'a> {
    pub(crate) input: &'a Input,
    pub(crate) hits: Buffer<RawHit>,
}

impl Input {
    /// Checked hits, of `events` events. Unless they are `framed` in readout frames, their collisions are at time 0.
    pub fn new(device: &Device, batches: &[Vec<RawHit>], events: u32, framed: bool) -> Result<Self, Error> {
        let count = at_most("silicon hits", batches.iter().map(|batch| batch.len() as u64).sum(), MAX_HITS)?;
        let mut hits = device.host_buffer(count as usize)?;
        hits.iter_mut().zip(batches.iter().flatten()).for_each(|(to, from)| *to = *from);
        let last_frame = hits.iter().map(|hit: &RawHit| hit.frame).max().unwrap_or(0);
        Ok(Self { hits: hits.into(), events, last_frame, framed, lists: None })
    }

    /// Makes it a task of fitting alone: list `n` is `rows[starts[n]..starts[n + 1]]`, in any order. Each
    /// has from 1 to [`MAX_LIST_HITS`] rows of one event.
    pub fn with_lists(self, starts: Vec<u32>, rows: Vec<u32>) -> Self {
        Self { lists: Some((starts, rows)), ..self }
    }

    /// Starts the copy. A GPU takes uploads in turn, so this one should go ahead of larger ones.
    pub fn upload(&self, stream: &Stream) -> Result<Upload<'_>, Error> {
        stream.stage("its hits");
        Ok(Upload { input: self, hits: stream.upload_shared(&self.hits)? })
    }
}
