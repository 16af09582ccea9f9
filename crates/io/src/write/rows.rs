//! Several slices seen as one.

use std::ops::Range;
use std::sync::Arc;

/// Rows that lie in several slices, numbered through.
pub struct Rows<'a, T> {
    /// Each slice, after the number of its first row.
    parts: Arc<[(usize, &'a [T])]>,
}

impl<T> Clone for Rows<'_, T> {
    fn clone(&self) -> Self {
        Self { parts: self.parts.clone() }
    }
}

impl<'a, T> Rows<'a, T> {
    /// Joins the slices in order.
    pub fn new(slices: impl IntoIterator<Item = &'a [T]>) -> Self {
        let mut end = 0;
        let numbered = slices.into_iter().map(|slice| {
            end += slice.len();
            (end - slice.len(), slice)
        });
        Self { parts: numbered.collect() }
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.parts.last().map_or(0, |(first, slice)| first + slice.len())
    }

    /// The row with this number, which must be below [`count`](Self::count).
    pub fn at(&self, row: usize) -> &'a T {
        let (first, slice) =
            self.parts[self.parts.partition_point(|(first, slice)| first + slice.len() <= row)];
        &slice[row - first]
    }

    /// One value from each row in `range`.
    pub fn map<U>(&self, range: Range<usize>, mut value: impl FnMut(&T) -> U) -> Vec<U> {
        let mut values = Vec::with_capacity(range.len());
        let skipped = self.parts.partition_point(|(first, slice)| first + slice.len() <= range.start);
        for (first, slice) in self.parts[skipped..].iter().take_while(|(first, _)| *first < range.end) {
            let within = range.start.saturating_sub(*first)..slice.len().min(range.end - first);
            values.extend(slice[within].iter().map(&mut value));
        }
        values
    }
}
