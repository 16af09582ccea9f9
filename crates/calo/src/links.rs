//! Looks along many of a cell's links at once.
//!
//! The looking has no branch and no write, so a GPU has its reads under way together and a CPU guesses nothing wrong.
//! What it finds is a mask of the links that need work.

use driftline_kernel::{In, Scatter};

use crate::records::{LINKED_CELL, Rules};

/// The links that one mask covers.
pub const MASK_LINKS: u32 = 32;
/// So many items take about as long as a read from memory.
const LOOKAHEAD: u32 = 4;

/// The links of one slot, a mask's worth at a time.
#[derive(Clone, Copy)]
pub struct Walk {
    /// The slot of cell 0 in the same event.
    base: u32,
    pub first: u32,
    pub end: u32,
}

impl Walk {
    #[inline(always)]
    pub fn of(rules: &Rules, link_starts: In<u32>, slot: u32) -> Self {
        let cell = rules.cell(slot);
        Self { base: slot - cell, first: link_starts.at(cell), end: link_starts.at(cell + 1) }
    }

    /// How many links the present mask covers; 0 at the end.
    #[inline(always)]
    pub fn count(&self) -> u32 {
        (self.end - self.first).min(MASK_LINKS)
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.first += self.count();
    }

    /// The slot that a link leads to.
    #[inline(always)]
    pub fn across(&self, link: u32) -> u32 {
        self.base + (link & LINKED_CELL)
    }

    /// The links that have all `flags`, and lead to a slot with this `label`.
    #[inline(always)]
    pub fn leading_to(&self, links: In<u32>, flags: u32, labels: Scatter<u32>, label: u32) -> u32 {
        let mut mask = 0u32;
        for bit in 0..self.count() {
            let link = links.at(self.first + bit);
            mask |= u32::from((link & flags == flags) & (labels.get(self.across(link)) == label)) << bit;
        }
        mask
    }

    /// Takes a link out of `mask`, and returns the slot that it leads to.
    #[inline(always)]
    pub fn take(&self, links: In<u32>, mask: &mut u32) -> u32 {
        let link = links.at(self.first + mask.trailing_zeros());
        *mask &= *mask - 1;
        self.across(link)
    }
}

/// A queue's slots lie anywhere, so this asks for the links of those after place `at`, of which `left` are known.
#[inline(always)]
pub fn look_ahead(
    rules: &Rules,
    link_starts: In<u32>,
    links: In<u32>,
    queue: Scatter<u32>,
    at: u32,
    left: u32,
) {
    if left > 2 * LOOKAHEAD {
        link_starts.prefetch(rules.cell(queue.get(at + 2 * LOOKAHEAD)));
        let walk = Walk::of(rules, link_starts, queue.get(at + LOOKAHEAD));
        links.prefetch(walk.first);
        links.prefetch(walk.end);
    }
}
