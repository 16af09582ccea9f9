//! The view through which many items write one buffer.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, Ordering::Relaxed};

use bytemuck::Pod;

/// A buffer that every item may read and write anywhere.
///
/// Items are not ordered: within one launch, an element has one writer and no other reader, or is changed only by
/// operations that commute.
#[derive(Clone, Copy, Debug)]
pub struct Scatter<'a, T> {
    first: *mut T,
    len: u32,
    /// No other thread has the buffer, so an update need not lock its cache line.
    alone: bool,
    buffer: PhantomData<&'a mut [T]>,
}

/// Runs `$body` with `$atomic` naming the widest atomic, up to 32 bits, that `$element` is aligned for.
macro_rules! by_words {
    ($element:ty, $atomic:ident, $body:block) => {
        match align_of::<$element>() {
            1 => {
                type $atomic = AtomicU8;
                $body
            }
            2 => {
                type $atomic = AtomicU16;
                $body
            }
            _ => {
                type $atomic = AtomicU32;
                $body
            }
        }
    };
}

impl<'a, T: Pod> Scatter<'a, T> {
    /// A view of host memory.
    #[inline(always)]
    pub fn new(elements: &'a mut [T]) -> Self {
        Self { first: elements.as_mut_ptr(), len: elements.len() as u32, alone: true, buffer: PhantomData }
    }

    /// A view that other threads hold too, unless `alone`.
    ///
    /// # Safety
    /// `first` points to `len` elements that, for `'a`, are reached only through `Scatter<T>` views.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn from_raw(first: *mut T, len: u32, alone: bool) -> Self {
        Self { first, len, alone, buffer: PhantomData }
    }

    /// The element at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: u32) -> T {
        let element = self.element(index);
        let mut value = T::zeroed();
        by_words!(T, Word, {
            let words = bytemuck::cast_slice_mut(std::slice::from_mut(&mut value));
            for k in 0..words.len() {
                // SAFETY: the word is aligned, lies in the element, and is only ever accessed as a `Word`.
                words[k] = unsafe { &*element.cast::<Word>().add(k) }.load(Relaxed);
            }
        });
        value
    }

    /// Replaces the element at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, index: u32, value: T) {
        let element = self.element(index);
        by_words!(T, Word, {
            let words = bytemuck::cast_slice(std::slice::from_ref(&value));
            for k in 0..words.len() {
                // SAFETY: as in `get`.
                unsafe { &*element.cast::<Word>().add(k) }.store(words[k], Relaxed);
            }
        });
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    #[track_caller]
    fn element(&self, index: u32) -> *mut T {
        if index >= self.len {
            out_of_bounds(index, self.len);
        }
        // SAFETY: the index was just checked.
        unsafe { self.first.add(index as usize) }
    }
}

impl Scatter<'_, u32> {
    /// Adds `value` to the element, wrapping around.
    #[inline(always)]
    #[track_caller]
    pub fn add(&self, index: u32, value: u32) {
        self.fetch_add(index, value);
    }

    /// Adds `value` and returns what was there: a ticket. No result may depend on the order of tickets.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_add(&self, index: u32, value: u32) -> u32 {
        let word = self.word(index);
        if self.alone {
            let old = word.load(Relaxed);
            word.store(old.wrapping_add(value), Relaxed);
            old
        } else {
            word.fetch_add(value, Relaxed)
        }
    }

    /// Raises the element to at least `value`.
    #[inline(always)]
    #[track_caller]
    pub fn max(&self, index: u32, value: u32) {
        self.fetch_max(index, value);
    }

    /// Raises the element to at least `value`, and returns what was there. No result may depend on the order of items.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_max(&self, index: u32, value: u32) -> u32 {
        self.update(index, |old| old.max(value))
    }

    /// Lowers the element to at most `value`.
    #[inline(always)]
    #[track_caller]
    pub fn min(&self, index: u32, value: u32) {
        self.update(index, |old| old.min(value));
    }

    /// Sets the bits of `value` in the element.
    #[inline(always)]
    #[track_caller]
    pub fn or(&self, index: u32, value: u32) {
        self.update(index, |old| old | value);
    }

    #[inline(always)]
    #[track_caller]
    fn update(&self, index: u32, change: impl Fn(u32) -> u32) -> u32 {
        let word = self.word(index);
        let mut old = word.load(Relaxed);
        if self.alone {
            word.store(change(old), Relaxed);
            return old;
        }
        // An update that changes nothing leaves the cache line shared.
        while change(old) != old
            && let Err(newer) = word.compare_exchange_weak(old, change(old), Relaxed, Relaxed)
        {
            old = newer;
        }
        old
    }

    #[inline(always)]
    #[track_caller]
    fn word(&self, index: u32) -> &AtomicU32 {
        // SAFETY: the element is in range, and only ever accessed as an `AtomicU32`.
        unsafe { AtomicU32::from_ptr(self.element(index)) }
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn out_of_bounds(index: u32, len: u32) -> ! {
    panic!("index out of bounds: the len is {len} but the index is {index}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "the len is 2 but the index is 2")]
    fn an_index_past_the_end_panics() {
        Scatter::new(&mut [0u32; 2]).add(2, 1);
    }
}
