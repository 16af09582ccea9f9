//! Loops that run until nothing is left to do.

use crate::Scatter;

/// Makes an item kernel, of which it is the second parameter, a loop.
///
/// The first round has the items of the launch. Each later one has those that the round before appended, numbered on
/// from there, and sees all that the earlier rounds wrote. The loop ends with a round that appends none.
#[derive(Clone, Copy, Debug)]
pub struct Round<'a> {
    number: u32,
    end: u32,
    appended: Scatter<'a, u32>,
}

impl<'a> Round<'a> {
    /// A round whose items end at `end`, and which counts in the first element of `appended`.
    #[inline(always)]
    pub fn new(number: u32, end: u32, appended: Scatter<'a, u32>) -> Self {
        Self { number, end, appended }
    }

    /// From 0.
    #[inline(always)]
    pub fn number(&self) -> u32 {
        self.number
    }

    /// One more than the index of its last item.
    #[inline(always)]
    pub fn end(&self) -> u32 {
        self.end
    }

    /// Adds an item to the next round, and returns its index: a ticket, on whose order no result may depend.
    #[inline(always)]
    pub fn append(&self) -> u32 {
        self.end + self.appended.fetch_add(0, 1)
    }
}
