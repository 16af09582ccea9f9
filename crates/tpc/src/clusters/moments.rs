//! Sums the charge around a peak, sharing it with the peaks nearby.

use driftline_kernel::Local;
use driftline_kernel::math::max;

use super::image::{IMAGE_WORDS, MAP_WORDS, charge_at, marks_around, shifted_cell};
use crate::records::{SPLIT_IN_PAD, SPLIT_IN_TIME};

/// Charge-weighted sums of the offsets from a peak.
#[derive(Clone, Copy)]
pub struct Moments {
    pub charge: f32,
    pad: f32,
    pad2: f32,
    time: f32,
    time2: f32,
    pub flags: u32,
}

impl Moments {
    /// Mean offset and rms width, in pads.
    #[inline(always)]
    pub fn along_pads(&self) -> (f32, f32) {
        mean_and_width(self.pad, self.pad2, 1.0 / self.charge)
    }

    /// Mean offset and rms width, in time bins.
    #[inline(always)]
    pub fn along_time(&self) -> (f32, f32) {
        mean_and_width(self.time, self.time2, 1.0 / self.charge)
    }
}

#[inline(always)]
fn mean_and_width(sum: f32, sum2: f32, scale: f32) -> (f32, f32) {
    let mean = sum * scale;
    (mean, max(sum2 * scale - mean * mean, 0.0).sqrt())
}

/// Whether a peak's charge can reach a cell within two of it: only over a filled cell.
#[inline(always)]
fn reaches(image: &Local<u32, IMAGE_WORDS>, peak: u32, pads: i32, bins: i32) -> bool {
    (pads.abs() < 2 && bins.abs() < 2)
        || charge_at(image, shifted_cell(peak, pads.signum(), bins.signum())) > 0
}

/// A peak's claim on a cell: its height, falling with distance as a cluster does.
#[inline(always)]
fn claim_of(height: u32, pads: i32, bins: i32) -> f32 {
    let falloff = (1 + pads * pads + bins * bins) as f32;
    height as f32 / (falloff * falloff)
}

/// The summed claims on a cell of all peaks that reach it.
#[inline(always)]
fn all_claims(image: &Local<u32, IMAGE_WORDS>, peaks: &Local<u32, MAP_WORDS>, cell: u32) -> f32 {
    let mut marks = 0;
    for line in 0..5_u32 {
        marks |= marks_around(peaks, shifted_cell(cell, 0, line as i32 - 2), 2) << (5 * line);
    }
    let mut claims = 0.0;
    while marks != 0 {
        let bit = marks.trailing_zeros() as i32;
        marks &= marks - 1;
        let (pads, bins) = (bit % 5 - 2, bit / 5 - 2);
        let peak = shifted_cell(cell, pads, bins);
        if reaches(image, peak, -pads, -bins) {
            claims += claim_of(charge_at(image, peak), pads, bins);
        }
    }
    claims
}

/// The cells of the 5 x 5 around a peak that another peak is near, the earliest first from bit 0.
#[inline(always)]
fn contested_cells(peaks: &Local<u32, MAP_WORDS>, peak: u32) -> u32 {
    let mut contested = 0;
    for line in 0..9_u32 {
        let own = if line == 4 { 16 } else { 0 };
        let marks = marks_around(peaks, shifted_cell(peak, 0, line as i32 - 4), 4) & !own;
        let pads = (marks | (marks >> 1) | (marks >> 2) | (marks >> 3) | (marks >> 4)) & 31;
        let five_lines = u64::from(pads * 0x0010_8421);
        contested |= ((five_lines << (5 * line)) >> 20) as u32;
    }
    contested
}

/// The filled cells of the 5 x 5 around a peak that it reaches, in the same order.
#[inline(always)]
fn reached_cells(image: &Local<u32, IMAGE_WORDS>, peak: u32) -> u32 {
    let mut reached = 0;
    for bit in 0..25_i32 {
        let (pads, bins) = (bit % 5 - 2, bit / 5 - 2);
        let filled = charge_at(image, shifted_cell(peak, pads, bins)) > 0;
        reached |= u32::from(filled & reaches(image, peak, pads, bins)) << bit;
    }
    reached
}

/// The moments of the 5 x 5 cells around a peak. Every digit's shares add up to its charge.
#[inline(always)]
pub fn moments_of(image: &Local<u32, IMAGE_WORDS>, peaks: &Local<u32, MAP_WORDS>, peak: u32) -> Moments {
    let mut moments = Moments { charge: 0.0, pad: 0.0, pad2: 0.0, time: 0.0, time2: 0.0, flags: 0 };
    let contested = contested_cells(peaks, peak);
    let height = charge_at(image, peak);
    let mut cells = reached_cells(image, peak);
    while cells != 0 {
        let bit = cells.trailing_zeros();
        cells &= cells - 1;
        let (pads, bins) = ((bit % 5) as i32 - 2, (bit / 5) as i32 - 2);
        let cell = shifted_cell(peak, pads, bins);
        let mut charge = charge_at(image, cell) as f32;
        if (contested >> bit) & 1 != 0 {
            let share = claim_of(height, pads, bins) / all_claims(image, peaks, cell);
            charge *= share;
            if share < 1.0 {
                moments.flags |= u32::from(pads != 0) * SPLIT_IN_PAD;
                moments.flags |= u32::from(bins != 0) * SPLIT_IN_TIME;
            }
        }
        let (pad, time) = (pads as f32, bins as f32);
        moments.charge += charge;
        moments.pad = charge.mul_add(pad, moments.pad);
        moments.pad2 = charge.mul_add(pad * pad, moments.pad2);
        moments.time = charge.mul_add(time, moments.time);
        moments.time2 = charge.mul_add(time * time, moments.time2);
    }
    moments
}
