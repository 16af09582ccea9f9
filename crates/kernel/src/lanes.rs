//! Several items side by side, for the variants of kernels that only a CPU runs.

use bytemuck::Pod;

/// Items in a [`Lanes`]: one vector of AVX-512, two of AVX2 or four of NEON.
pub const LANES: usize = 16;

/// [`LANES`] values, stored word by word: the first word of each, then the second of each, and so on.
///
/// The compiler turns a loop over the lanes into vector instructions if it only gets values, computes and sets values.
/// The functions that it calls are those written for one item, and give the same bits.
///
/// ```
/// use driftline_kernel::{LANES, Lanes};
///
/// let (points, mut radii) = (Lanes::splat([3.0_f32, 4.0]), Lanes::splat(0.0));
/// for lane in 0..LANES {
///     let [x, y] = points.get(lane);
///     radii.set(lane, x.mul_add(x, y * y).sqrt());
/// }
/// assert_eq!(radii.get(7), 5.0);
/// ```
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Lanes<T>([T; LANES]);

impl<T: Pod> Lanes<T> {
    /// The same value in every lane.
    #[inline(always)]
    pub fn splat(value: T) -> Self {
        const { assert!(align_of::<T>() >= 4, "a lane holds whole words") };
        let mut lanes = Self([T::zeroed(); LANES]);
        for lane in 0..LANES {
            lanes.set(lane, value);
        }
        lanes
    }

    /// Zeros in every lane.
    #[inline(always)]
    pub fn zeroed() -> Self {
        Self::splat(T::zeroed())
    }

    /// The value in a lane.
    #[inline(always)]
    pub fn get(&self, lane: usize) -> T {
        let mut value = T::zeroed();
        let words: &mut [u32] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut value));
        let rows: &[[u32; LANES]] = bytemuck::cast_slice(&self.0);
        for word in 0..size_of::<T>() / 4 {
            words[word] = rows[word][lane];
        }
        value
    }

    /// Replaces the value in a lane.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: T) {
        let words: &[u32] = bytemuck::cast_slice(std::slice::from_ref(&value));
        let rows: &mut [[u32; LANES]] = bytemuck::cast_slice_mut(&mut self.0);
        for word in 0..size_of::<T>() / 4 {
            rows[word][lane] = words[word];
        }
    }
}

/// The lanes whose bits are set in `mask`, rising.
#[inline(always)]
pub fn lanes_in(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
