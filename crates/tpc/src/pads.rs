//! Looks up the pads near a cluster or a track.

use bytemuck::{Pod, Zeroable};
use driftline_calibration::PadGain;
use driftline_kernel::In;
use driftline_kernel::math::{asin, min};

use crate::geometry::{CYLINDRICAL, Layout, Row};

/// Pads on each side of a cluster's centre that may hold some of its charge.
const CLUSTER_REACH: u32 = 2;

/// How the pads of the chamber are numbered.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct PadPlane {
    /// Pads in the longest row.
    pub stride: u32,
    /// The chamber's, even if its hits share one volume.
    pub sides: u32,
    /// The way that pad numbers run on side 1: 1 towards +y, else -1.
    pub far_side_pads: f32,
}

impl PadPlane {
    /// The side that saw a hit. A point has its true z, and no side in its volume.
    #[inline(always)]
    pub fn side_of(&self, layout: Layout, volume: u32, z: f32) -> u32 {
        if layout.sides == self.sides { volume % layout.sides } else { u32::from(z < 0.0) }
    }
}

#[derive(Clone, Copy)]
pub struct Pads<'a> {
    pub plane: PadPlane,
    /// Empty if all pads are usual; then nothing may be looked up.
    pub gains: In<'a, PadGain>,
}

impl Pads<'_> {
    /// `line` counts from the event's first.
    #[inline(always)]
    pub fn gain(&self, line: u32, pad: u32) -> PadGain {
        self.gains.at(line * self.plane.stride + pad.min(self.plane.stride - 1))
    }

    /// How many pads a centroid lies from the last one before a masked pad; large if none is near.
    #[inline(always)]
    pub fn clearance(&self, line: u32, centroid: f32) -> f32 {
        let (centre, mut least) = ((centroid + 0.5) as u32, f32::MAX);
        for pad in centre.saturating_sub(CLUSTER_REACH)..(centre + CLUSTER_REACH + 1).min(self.plane.stride) {
            if self.gain(line, pad).is_masked() {
                least = min(least, (pad as f32 - centroid).abs() - 1.0);
            }
        }
        least
    }

    /// Whether either pad beside a crossing is masked. `lateral` is as in [`crate::geometry::Crossing`].
    #[inline(always)]
    pub fn is_blind(&self, layout: Layout, side: u32, line: u32, row: &Row, lateral: f32) -> bool {
        let along =
            if layout.shape == CYLINDRICAL { 2.0 * row.x * asin(0.5 * lateral / row.x) } else { lateral };
        let way = if side == 0 { 1.0 } else { self.plane.far_side_pads };
        let pad = ((way * along / row.pad_width + 0.5 * (row.pads - 1) as f32) as u32).min(row.pads - 1);
        self.gain(line, pad).is_masked() | self.gain(line, pad + 1).is_masked()
    }
}
