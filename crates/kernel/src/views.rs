//! The views that need no atomics: nobody writes an [`In`], and nobody else sees an [`Out`].

use bytemuck::Zeroable;

/// A buffer that every item may read.
#[derive(Clone, Copy, Debug)]
pub struct In<'a, T>(&'a [T]);

impl<'a, T: Copy> In<'a, T> {
    /// A view of host memory.
    #[inline(always)]
    pub fn new(elements: &'a [T]) -> Self {
        Self(elements)
    }

    /// The element at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, index: u32) -> T {
        self.0[index as usize]
    }

    /// Hints that the element at `index` will soon be read. An index out of range does no harm.
    #[inline(always)]
    #[allow(unsafe_code, unused_variables, reason = "only x86-64 has the instruction in stable Rust")]
    pub fn prefetch(&self, index: u32) {
        // SAFETY: SSE is part of x86-64, and a prefetch reads nothing.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(self.0.as_ptr().wrapping_add(index as usize).cast());
        }
    }

    /// `N` elements from `first` on, with zeros past the end. Only for code that works in [`Lanes`](crate::Lanes).
    #[inline(always)]
    pub fn batch<const N: usize>(&self, first: u32) -> [T; N]
    where
        T: Zeroable,
    {
        let rest = self.0.get(first as usize..).unwrap_or_default();
        rest.first_chunk().copied().unwrap_or_else(|| {
            let mut batch = [T::zeroed(); N];
            batch[..rest.len()].copy_from_slice(rest);
            batch
        })
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.0.len() as u32
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The segment of a buffer that belongs to one item or block, indexed from 0.
#[derive(Debug)]
pub struct Out<'a, T>(&'a mut [T]);

impl<'a, T: Copy> Out<'a, T> {
    /// A view of host memory.
    #[inline(always)]
    pub fn new(elements: &'a mut [T]) -> Self {
        Self(elements)
    }

    /// The element at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: u32) -> T {
        self.0[index as usize]
    }

    /// Replaces the element at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn set(&mut self, index: u32, value: T) {
        self.0[index as usize] = value;
    }

    /// The number of elements in the segment.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.0.len() as u32
    }

    /// Whether the segment has no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
