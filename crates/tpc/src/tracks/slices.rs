//! Cuts a track's slots into equal slices, one for each thread of a block.

/// Slices of a track, and so the threads in a block that works on one.
pub const SLICES: usize = 32;

/// The first slot of a slice of the `count` slots from `first` on, and its end.
#[inline(always)]
pub fn slice_of_slots(first: u32, count: u32, slice: u32) -> (u32, u32) {
    let length = count.div_ceil(SLICES as u32);
    (first + (slice * length).min(count), first + ((slice + 1) * length).min(count))
}
