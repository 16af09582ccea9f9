//! Cuts a track's slots into equal shares, one for each thread of a block.

/// Shares of a track, and so the threads in a block that works on one.
pub const SHARES: usize = 32;

/// The first slot of a share of the `count` slots from `first` on, and its end.
#[inline(always)]
pub fn share_of_slots(first: u32, count: u32, share: u32) -> (u32, u32) {
    let length = count.div_ceil(SHARES as u32);
    (first + (share * length).min(count), first + ((share + 1) * length).min(count))
}
