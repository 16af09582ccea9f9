//! Bisection.

use crate::In;

/// The search for the first place that fails a test, where all that pass it come first.
///
/// ```
/// let (heights, mut search) = ([1.0, 2.0, 4.0], driftline_kernel::Bisection::new(0, 3));
/// while search.is_open() {
///     search.narrow(heights[search.middle() as usize] < 3.0);
/// }
/// assert_eq!(search.place(), 2);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Bisection {
    low: u32,
    high: u32,
}

impl Bisection {
    /// Among the places from `first` on, and before `end`.
    #[inline(always)]
    pub fn new(first: u32, end: u32) -> Bisection {
        Bisection { low: first, high: end }
    }

    /// Whether a place is left to test.
    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.low < self.high
    }

    /// The place to test next.
    #[inline(always)]
    pub fn middle(&self) -> u32 {
        self.low + (self.high - self.low) / 2
    }

    /// Takes in whether that place passes.
    #[inline(always)]
    pub fn narrow(&mut self, passes: bool) {
        let middle = self.middle();
        if passes {
            self.low = middle + 1;
        } else {
            self.high = middle;
        }
    }

    /// The first place that fails, or else the end.
    #[inline(always)]
    pub fn place(&self) -> u32 {
        self.low
    }
}

/// The segment that holds `item`, and the item's place in it. `starts` ends with the total.
#[inline(always)]
pub fn segment_of(starts: In<u32>, item: u32) -> (u32, u32) {
    segment_among(starts, 0, starts.len() - 2, item)
}

#[inline(always)]
fn segment_among(starts: In<u32>, first: u32, last: u32, item: u32) -> (u32, u32) {
    let segment = lower_bound(starts, first + 1, last + 1, item + 1) - 1;
    (segment, item - starts.at(segment))
}

/// A block's consecutive items. They lie in few segments, so each has little left to bisect.
#[derive(Clone, Copy, Debug)]
pub struct ItemSpan {
    /// Its first item.
    pub first: u32,
    /// Its number of items.
    pub count: u32,
    first_segment: u32,
    last_segment: u32,
}

impl ItemSpan {
    const ITEMS: u32 = 1024;

    /// The blocks that so many items need.
    pub fn blocks(items: u32) -> u32 {
        items.div_ceil(ItemSpan::ITEMS)
    }

    /// That of the block with this number. `starts` ends with the total.
    #[inline(always)]
    pub fn new(starts: In<u32>, block: u32) -> ItemSpan {
        let first = block * ItemSpan::ITEMS;
        let count = (starts.at(starts.len() - 1) - first).min(ItemSpan::ITEMS);
        let (first_segment, last_segment) =
            (segment_of(starts, first).0, segment_of(starts, first + count - 1).0);
        ItemSpan { first, count, first_segment, last_segment }
    }

    /// [`segment_of`] the item that is `at` places after its first.
    #[inline(always)]
    pub fn segment_of(&self, starts: In<u32>, at: u32) -> (u32, u32) {
        segment_among(starts, self.first_segment, self.last_segment, self.first + at)
    }
}

/// The first place from `first` on, and before `end`, whose key is not below `key`; else `end`.
#[inline(always)]
pub fn lower_bound(keys: In<u32>, first: u32, end: u32, key: u32) -> u32 {
    let mut search = Bisection::new(first, end);
    while search.is_open() {
        search.narrow(keys.at(search.middle()) < key);
    }
    search.place()
}
