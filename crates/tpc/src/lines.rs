//! One number for an event, a sector and a row.

use driftline_detector::Tpc;

/// Numbers the pad rows of every sector of every event. Each such line is an image of its own.
#[derive(Clone, Copy, Debug)]
pub struct Lines {
    sectors: u32,
    rows: u32,
}

impl Lines {
    /// The numbering for a chamber.
    pub fn new(tpc: &Tpc) -> Self {
        Self { sectors: tpc.all_sectors(), rows: tpc.rows.iter().map(|group| group.count).sum() }
    }

    /// The numbering for so many sectors, on all sides, of so many rows.
    pub fn of(sectors: u32, rows: u32) -> Self {
        Self { sectors, rows }
    }

    /// The most events that one frame can hold.
    pub fn max_events(&self) -> u32 {
        (u32::MAX - 1) / (self.sectors * self.rows).max(1)
    }

    /// The line of a row.
    #[inline]
    pub fn line(&self, event: u32, sector: u32, row: u32) -> u32 {
        (event * self.sectors + sector) * self.rows + row
    }

    /// The event, sector and row of a line.
    #[inline]
    pub fn split(&self, line: u32) -> (u32, u32, u32) {
        let sector = line / self.rows;
        (sector / self.sectors, sector % self.sectors, line % self.rows)
    }
}
