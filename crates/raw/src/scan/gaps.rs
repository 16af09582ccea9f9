//! Counts the pages that a stream lacks.

use crate::header::Header;
use crate::survey::Habits;

/// Follows one stream's counters.
pub struct Gaps {
    habits: Habits,
    last: Option<Header>,
    /// Whether `last` is the stream's first page.
    is_first: bool,
    /// Pages since then whose header is damaged: they are there, and are counted as corrupt.
    damaged: u32,
    /// The last page of the stream before. O2's simulation counts on from it within an orbit.
    neighbour: Option<Header>,
}

/// Orbits wrap.
fn is_before(orbit: u32, other: u32) -> bool {
    other.wrapping_sub(orbit).cast_signed() > 0
}

impl Gaps {
    pub fn new(habits: Habits, neighbour: Option<Header>) -> Self {
        Self { habits, last: None, is_first: false, damaged: 0, neighbour }
    }

    pub fn pass_damaged(&mut self) {
        self.damaged += 1;
    }

    /// The pages missing before this one.
    pub fn before(&mut self, page: Header) -> u32 {
        let missing = self.last.map_or_else(|| self.at_start(page), |last| self.between(last, page));
        self.is_first = self.last.replace(page).is_none();
        missing.saturating_sub(std::mem::take(&mut self.damaged))
    }

    /// The pages missing after the last, at the least.
    pub fn at_end(&self) -> u32 {
        let is_early = |last: Header| self.habits.last_orbit.is_some_and(|end| is_before(last.orbit, end));
        let is_open = |last: Header| self.habits.closes_orbits && !last.closes_orbit || is_early(last);
        u32::from(self.damaged == 0 && self.last.map_or(self.habits.fills_streams, is_open))
    }

    fn at_start(&self, page: Header) -> u32 {
        let counts_on = |other: Header| {
            !self.habits.closes_orbits && other.orbit == page.orbit && other.counter < page.counter
        };
        let is_late = self.habits.first_orbit.is_some_and(|start| is_before(start, page.orbit));
        let in_orbit =
            if page.is_empty() || self.neighbour.is_some_and(counts_on) { 0 } else { page.counter };
        u32::from(is_late) + u32::from(in_orbit)
    }

    fn between(&self, last: Header, page: Header) -> u32 {
        let packets = u32::from(page.packet.wrapping_sub(last.packet).wrapping_sub(1));
        let packets = self.habits.counts_packets.then_some(packets).filter(|&gap| gap < 128);
        let after_last = u32::from(page.counter.saturating_sub(last.counter).saturating_sub(1));
        // O2's simulation also counts on from the empty page with which it marks a frame's start.
        let is_marker = self.is_first && last.is_empty() && !last.closes_orbit;
        let by_counter = if page.orbit == last.orbit || is_marker {
            after_last
        } else {
            u32::from(page.counter) + u32::from(self.habits.closes_orbits && !last.closes_orbit)
        };
        match packets {
            // One of the counters is damaged, and may be far off.
            Some(packets) if packets < by_counter % 256 || by_counter >= 256 && packets == 0 => {
                packets.max(1)
            }
            Some(packets) if page.orbit != last.orbit => packets.max(by_counter),
            _ => by_counter,
        }
    }
}
