//! Finds an item's segment from a prefix sum.

use driftline_kernel::In;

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
