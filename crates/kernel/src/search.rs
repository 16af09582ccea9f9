//! Bisection in rising numbers.

use crate::In;

/// The segment that holds `item`, and the item's place in it. `starts` ends with the total.
#[inline(always)]
pub fn segment_of(starts: In<u32>, item: u32) -> (u32, u32) {
    let (mut segment, mut end) = (0, starts.len() - 1);
    while end - segment > 1 {
        let middle = segment + (end - segment) / 2;
        if starts.at(middle) <= item {
            segment = middle;
        } else {
            end = middle;
        }
    }
    (segment, item - starts.at(segment))
}

/// The first place from `first` on, and before `end`, whose key is not below `key`; else `end`.
#[inline(always)]
pub fn lower_bound(keys: In<u32>, first: u32, end: u32, key: u32) -> u32 {
    let (mut low, mut high) = (first, end);
    while low < high {
        let middle = low + (high - low) / 2;
        if keys.at(middle) < key {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}
