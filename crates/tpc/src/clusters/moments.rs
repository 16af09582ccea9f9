//! Sums the charge around a peak, sharing it with the peaks nearby.

use driftline_kernel::Local;
use driftline_kernel::math::max;

use super::image::{IMAGE_WORDS, MAP_WORDS, charge_at, five_charges, marks_around, shifted_cell};
use crate::records::{SPLIT_IN_PAD, SPLIT_IN_TIME};

/// A cell counts as split if each side has more than this share of it.
const SPLIT_SHARE: f32 = 0.1;

#[derive(Clone, Copy)]
pub struct Moments {
    pub charge: f32,
    /// Mean offset from the peak and rms width, in pads.
    pub along_pads: (f32, f32),
    /// The same in time bins.
    pub along_time: (f32, f32),
    pub flags: u32,
}

#[inline(always)]
fn mean_and_width(sums: [f32; 5], scale: f32) -> (f32, f32) {
    let mean = (sums[4] - sums[0]).mul_add(2.0, sums[3] - sums[1]) * scale;
    let mean2 = (sums[4] + sums[0]).mul_add(4.0, sums[3] + sums[1]) * scale;
    (mean, max(mean2 - mean * mean, 0.0).sqrt())
}

/// How a cluster's charge falls with the distance from its peak along one axis.
#[inline(always)]
fn profile(distance: i32) -> f32 {
    let near = if distance == 0 { 1.0 } else { 0.4 };
    let far = if distance.abs() == 2 { 0.025 } else { 0.0 };
    if distance.abs() < 2 { near } else { far }
}

/// Adds a peak's claims on the cells around another, from which it lies so many pads and bins away.
#[inline(always)]
fn add_claims(claims: &mut [[f32; 5]; 5], height: u32, pads: i32, bins: i32) {
    for line in 0..5 {
        let claim = height as f32 * profile(line as i32 - 2 - bins);
        for column in 0..5 {
            claims[line][column] = claim.mul_add(profile(column as i32 - 2 - pads), claims[line][column]);
        }
    }
}

/// The other peaks within four cells: five lines of nine bits, and the four after them.
#[inline(always)]
fn rivals_of(peaks: &Local<u32, MAP_WORDS>, peak: u32) -> (u64, u64) {
    let (mut early, mut late) = (0, 0);
    for line in 0..9_u32 {
        let marks = u64::from(marks_around(peaks, shifted_cell(peak, 0, line as i32 - 4), 4));
        if line < 5 {
            early |= marks << (9 * line);
        } else {
            late |= marks << (9 * (line - 5));
        }
    }
    (early & !(1 << 40), late)
}

/// Leaves a peak its share of the charges around it, and says along which axes it gave some up.
#[inline(always)]
fn share_charges(
    image: &Local<u32, IMAGE_WORDS>,
    peak: u32,
    rivals: (u64, u64),
    charges: &mut [[f32; 5]; 5],
) -> u32 {
    let (mut early, mut late) = rivals;
    let mut others = [[0.0; 5]; 5];
    while early | late != 0 {
        let bit = if early != 0 { early.trailing_zeros() } else { 45 + late.trailing_zeros() };
        late &= if early != 0 { late } else { late - 1 };
        early &= early.wrapping_sub(1);
        let (pads, bins) = ((bit % 9) as i32 - 4, (bit / 9) as i32 - 4);
        add_claims(&mut others, charge_at(image, shifted_cell(peak, pads, bins)), pads, bins);
    }
    let height = charges[2][2];
    let mut flags = 0;
    for line in 0..5 {
        for column in 0..5 {
            let own = height * (profile(line as i32 - 2) * profile(column as i32 - 2));
            let share = own / (own + others[line][column]);
            charges[line][column] *= share;
            let axes = u32::from(column != 2) * SPLIT_IN_PAD + u32::from(line != 2) * SPLIT_IN_TIME;
            flags |= axes
                * u32::from(
                    (charges[line][column] > 0.0) & (share < 1.0 - SPLIT_SHARE) & (share > SPLIT_SHARE),
                );
        }
    }
    flags
}

/// The moments of the 5 x 5 cells around a peak. Every digit's shares add up to its charge.
#[inline(always)]
pub fn moments_of(image: &Local<u32, IMAGE_WORDS>, peaks: &Local<u32, MAP_WORDS>, peak: u32) -> Moments {
    let mut charges = [[0.0; 5]; 5];
    for line in 0..5 {
        let five = five_charges(image, shifted_cell(peak, -2, line as i32 - 2));
        for column in 0..5 {
            charges[line][column] = five[column] as f32;
        }
    }
    let rivals = rivals_of(peaks, peak);
    let flags = if rivals.0 | rivals.1 == 0 { 0 } else { share_charges(image, peak, rivals, &mut charges) };
    let (mut by_pad, mut by_time) = ([0.0; 5], [0.0; 5]);
    for line in 0..5 {
        for column in 0..5 {
            by_pad[column] += charges[line][column];
            by_time[line] += charges[line][column];
        }
    }
    let charge = by_pad[0] + by_pad[1] + by_pad[2] + by_pad[3] + by_pad[4];
    Moments {
        charge,
        along_pads: mean_and_width(by_pad, 1.0 / charge),
        along_time: mean_and_width(by_time, 1.0 / charge),
        flags,
    }
}
