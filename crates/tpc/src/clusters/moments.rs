//! Sums the charge around a peak, sharing it with the peaks nearby.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::Local;
use driftline_kernel::math::max;

use super::image::{IMAGE_WORDS, MAP_WORDS, charge_at, marks_around, shifted_cell, two_charges};
use super::tiles::TILE_PADS;
use crate::records::{SPLIT_IN_PAD, SPLIT_IN_TIME};

/// A cell counts as split if each side has more than this share of it.
const SPLIT_SHARE: f32 = 0.1;

/// A number for each of the 5 x 5 cells around a peak, by time bin and pad.
pub type Patch = [[f32; 5]; 5];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Moments {
    pub charge: f32,
    /// Mean offset from the peak and rms width, in pads.
    pub along_pads: [f32; 2],
    /// The same in time bins.
    pub along_time: [f32; 2],
    pub flags: u32,
}

#[inline(always)]
fn mean_and_width(sums: [f32; 5], scale: f32) -> [f32; 2] {
    let mean = (sums[4] - sums[0]).mul_add(2.0, sums[3] - sums[1]) * scale;
    let mean2 = (sums[4] + sums[0]).mul_add(4.0, sums[3] + sums[1]) * scale;
    [mean, max(mean2 - mean * mean, 0.0).sqrt()]
}

/// How a cluster's charge falls with the distance from its peak along one axis.
#[inline(always)]
fn profile(distance: i32) -> f32 {
    let near = if distance == 0 { 1.0 } else { 0.4 };
    let far = if distance.abs() == 2 { 0.025 } else { 0.0 };
    if distance.abs() < 2 { near } else { far }
}

/// A peak near another, from which it lies so many pads and bins away.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Rival {
    height: f32,
    pads: i32,
    bins: i32,
}

/// Adds a rival's claims on the cells around a peak.
#[inline(always)]
pub fn add_claims(claims: &mut Patch, rival: Rival) {
    let Rival { height, pads, bins } = rival;
    for line in 0..5 {
        let claim = height * profile(line as i32 - 2 - bins);
        for column in 0..5 {
            claims[line][column] = claim.mul_add(profile(column as i32 - 2 - pads), claims[line][column]);
        }
    }
}

/// The other peaks within four cells of one: five lines of nine bits, and the four after them.
#[derive(Clone, Copy, Default)]
pub struct Rivals {
    early: u64,
    late: u64,
}

impl Rivals {
    #[inline(always)]
    pub fn of(peaks: &Local<u32, MAP_WORDS>, peak: u32) -> Rivals {
        let (mut early, mut late) = (0, 0);
        for line in 0..9_u32 {
            let marks = u64::from(marks_around(peaks, shifted_cell(peak, 0, line as i32 - 4), 4));
            if line < 5 {
                early |= marks << (9 * line);
            } else {
                late |= marks << (9 * (line - 5));
            }
        }
        Rivals { early: early & !(1 << 40), late }
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.early | self.late != 0
    }

    /// Takes out the first.
    #[inline(always)]
    pub fn take(&mut self, image: &Local<u32, IMAGE_WORDS>, peak: u32) -> Rival {
        let Rivals { early, late } = *self;
        let bit = if early != 0 { early.trailing_zeros() } else { 45 + late.trailing_zeros() };
        self.late &= late.wrapping_sub(u64::from(early == 0));
        self.early &= early.wrapping_sub(1);
        let (pads, bins) = ((bit % 9) as i32 - 4, (bit / 9) as i32 - 4);
        Rival { height: charge_at(image, shifted_cell(peak, pads, bins)) as f32, pads, bins }
    }

    /// What they all claim of the cells around the peak.
    #[inline(always)]
    pub fn claims(&self, image: &Local<u32, IMAGE_WORDS>, peak: u32) -> Patch {
        let (mut rivals, mut claims) = (*self, [[0.0; 5]; 5]);
        while rivals.any() {
            add_claims(&mut claims, rivals.take(image, peak));
        }
        claims
    }
}

/// Leaves a peak its share of the charges in one line around it, and says along which axes it gave some
/// up. Where there are no `claims` of others, it changes nothing.
#[inline(always)]
pub fn share_charges(charges: &mut [f32; 5], claims: [f32; 5], height: f32, line: usize) -> u32 {
    let mut flags = 0;
    for column in 0..5 {
        let own = height * (profile(line as i32 - 2) * profile(column as i32 - 2));
        let share = own / (own + claims[column]);
        charges[column] *= share;
        let axes = u32::from(column != 2) * SPLIT_IN_PAD + u32::from(line != 2) * SPLIT_IN_TIME;
        let split = (charges[column] > 0.0) & (share < 1.0 - SPLIT_SHARE) & (share > SPLIT_SHARE);
        flags |= axes * u32::from(split);
    }
    flags
}

impl Moments {
    #[inline(always)]
    pub fn new(charges: &Patch, flags: u32) -> Moments {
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
}

/// The words of the image that hold one line of the cells around a peak.
#[inline(always)]
pub fn words_around(image: &Local<u32, IMAGE_WORDS>, peak: u32, line: usize) -> [u32; 3] {
    let first = (shifted_cell(peak, -2, -2) >> 1) + line as u32 * (TILE_PADS / 2);
    [image.get(first), image.get(first + 1), image.get(first + 2)]
}

/// The charges in those words.
#[inline(always)]
pub fn charges_in(words: [u32; 3], peak: u32) -> [f32; 5] {
    let [a, b, c] = words;
    let (first, middle, last) = (two_charges(a, b, peak), two_charges(b, c, peak), two_charges(c, 0, peak));
    [f32::from(first.0), f32::from(first.1), f32::from(middle.0), f32::from(middle.1), f32::from(last.0)]
}

/// The moments of the cells around a peak. Every digit's shares add up to its charge.
#[inline(always)]
pub fn moments_of(image: &Local<u32, IMAGE_WORDS>, peaks: &Local<u32, MAP_WORDS>, peak: u32) -> Moments {
    let rivals = Rivals::of(peaks, peak);
    let (shared, claims) = (rivals.any(), rivals.claims(image, peak));
    let (mut charges, mut flags) = ([[0.0; 5]; 5], 0);
    for line in 0..5 {
        charges[line] = charges_in(words_around(image, peak, line), peak);
    }
    if shared {
        let height = charges[2][2];
        for line in 0..5 {
            flags |= share_charges(&mut charges[line], claims[line], height, line);
        }
    }
    Moments::new(&charges, flags)
}
