//! What is known of each pad.

use bytemuck::{Pod, Zeroable};
use driftline_detector::Tpc;

/// One pad, as a table gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PadStatus {
    /// Its signal over that of a usual pad. Digits are divided by it.
    pub gain: f32,
    /// A further such factor, by which clusters are divided for dE/dx.
    pub residual_gain: f32,
    /// Whether it gives no signal.
    pub dead: bool,
    /// Whether it fires with no signal.
    pub noisy: bool,
}

/// One pad, as kernels read it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct PadGain {
    /// On its digits; 0 if it is masked.
    pub digit_factor: f32,
    /// On the charge of clusters that are centred on it.
    pub cluster_factor: f32,
}

/// Every pad of a chamber.
#[derive(Clone, Debug, PartialEq)]
pub struct PadTable {
    rows: u32,
    /// Pads in the longest row.
    stride: u32,
    pads: Vec<PadStatus>,
}

impl PadStatus {
    /// A pad that no table mentions.
    pub const USUAL: PadStatus = PadStatus { gain: 1.0, residual_gain: 1.0, dead: false, noisy: false };
}

impl PadGain {
    /// Whether it is dead or noisy.
    #[inline(always)]
    pub fn is_masked(&self) -> bool {
        self.digit_factor == 0.0
    }
}

impl PadTable {
    /// The most sectors times rows times pads in the longest row.
    pub const MAX_PLACES: u64 = 1 << 26;

    /// Usual pads only; none if the chamber passes [`Self::MAX_PLACES`].
    pub fn new(tpc: &Tpc) -> Option<Self> {
        let rows = tpc.pad_rows();
        let stride = rows.iter().map(|row| row.pads).fold(0, u32::max);
        let places = u64::from(tpc.all_sectors()) * rows.len() as u64 * u64::from(stride);
        let table =
            || Self { rows: rows.len() as u32, stride, pads: vec![PadStatus::USUAL; places as usize] };
        (places <= Self::MAX_PLACES).then(table)
    }

    /// A pad's place, here and on a device.
    pub fn place(&self, sector: u32, row: u32, pad: u32) -> usize {
        ((sector * self.rows + row) * self.stride + pad) as usize
    }

    /// By place. Short rows are filled up with usual pads.
    pub fn pads(&self) -> &[PadStatus] {
        &self.pads
    }

    /// The same, to change.
    pub fn pads_mut(&mut self) -> &mut [PadStatus] {
        &mut self.pads
    }

    pub(crate) fn gains(&self) -> Vec<PadGain> {
        let gain = |pad: &PadStatus| PadGain {
            digit_factor: if pad.dead || pad.noisy { 0.0 } else { 1.0 / pad.gain },
            cluster_factor: 1.0 / pad.residual_gain,
        };
        self.pads.iter().map(gain).collect()
    }
}
