//! A frame's tracklets, ready to be sent to a device.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use driftline_runtime::{Device, HostBuffer, Result};

/// A piece of track in one chamber, in its sector's frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Tracklet {
    /// Of its trigger, in ticks; within ±2⁶⁰.
    pub time: i64,
    /// From 0.
    pub event: u32,
    /// From 0.
    pub sector: u16,
    /// From 0, at the inside.
    pub layer: u16,
    /// Outward, in cm.
    pub x: f32,
    /// Anticlockwise, in cm.
    pub y: f32,
    /// The centre of its pad row, in cm.
    pub z: f32,
    /// dy/dx.
    pub slope: f32,
}

/// Tracklets in their own order, in pinned host memory.
pub struct Input {
    pub(crate) tracklets: Arc<HostBuffer<Tracklet>>,
    pub(crate) first_time: i64,
    pub(crate) last_time: i64,
    pub(crate) last_event: u32,
}

impl Input {
    /// Copies the batches, one after the other.
    pub fn new(device: &Device, batches: &[Vec<Tracklet>]) -> Result<Self> {
        let mut tracklets = device.host_buffer(batches.iter().map(Vec::len).sum())?;
        tracklets.iter_mut().zip(batches.iter().flatten()).for_each(|(to, from)| *to = *from);
        let times = || tracklets.iter().map(|tracklet: &Tracklet| tracklet.time);
        Ok(Self {
            first_time: times().min().unwrap_or(0),
            last_time: times().max().unwrap_or(0),
            last_event: tracklets.iter().map(|tracklet| tracklet.event).max().unwrap_or(0),
            tracklets: tracklets.into(),
        })
    }
}
