//! Chooses among the hits near a track's crossing with a row.

use bytemuck::{Pod, Zeroable};
use driftline_track::{Helix, Spread};

use super::walk::{Search, SearchCuts};
use crate::geometry::Row;
use crate::hits::index::{Hit, HitIndex};
use crate::records::NONE;

/// The χ², in gates, within which another track's hit may hold this track's charge.
pub const SHADOW_GATES: f32 = 2.0;
/// See [`Choice::shadowed`].
pub const BLIND: u32 = 2;
/// Hits that are asked for together, so that their delays overlap.
const HITS_AT_ONCE: u32 = 4;
/// Hits in the 64 bytes that a prefetch brings, and the prefetches for one row.
const HITS_IN_A_FETCH: u32 = 4;
const PREFETCHES: u32 = 2;

/// Where a row is searched.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Window {
    /// The inverse covariance of a typical hit's residual.
    pub weight: Spread,
    pub sector: u32,
    /// From the row's middle, in cm.
    pub lateral: f32,
    /// Half sizes along the row and along z, in cm.
    pub width: f32,
    pub height: f32,
    /// The square of the transverse distance within which a hit may be taken or cast a shadow, in cm².
    pub radius2: f32,
    /// About how far z moves to the next row, in cm.
    pub rise: f32,
}

impl Window {
    /// Whether a hit is worth rating. Most at the right z are far away along the row.
    #[inline(always)]
    pub fn holds(&self, helix: &Helix, hit: Hit) -> bool {
        let (dx, dy) = (hit.x - helix.x, hit.y - helix.y);
        (hit.z <= helix.z + self.height)
            & (hit.z >= helix.z - self.height)
            & (dx.mul_add(dx, dy * dy) < self.radius2)
    }

    /// Whether it reaches where the next sector can have hits.
    #[inline(always)]
    pub fn spills(&self, row: &Row, cuts: SearchCuts) -> bool {
        self.lateral.abs() + self.width
            > if cuts.off_pads == 1 { row.edge } else { 2.0 * row.edge - row.live }
    }
}

/// The best hit so far.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Choice {
    pub hit: u32,
    pub chi2: f32,
    /// 1 if another track has a hit that fits; [`BLIND`] if there is no hit, and the pads could give none.
    pub shadowed: u32,
}

impl Choice {
    /// Of equal hits the first stays, so a second look at one changes nothing.
    #[inline(always)]
    pub fn or_better(&self, other: Choice) -> Choice {
        let best = if other.chi2 < self.chi2 { other } else { *self };
        Choice { shadowed: self.shadowed | other.shadowed, ..best }
    }
}

impl Search<'_> {
    #[inline(always)]
    pub fn no_choice(&self) -> Choice {
        Choice { hit: NONE, chi2: self.cuts.gate, shadowed: 0 }
    }

    /// What a hit in the window offers: a χ² below the gate if it may be taken.
    #[inline(always)]
    pub fn rate(&self, helix: &Helix, window: Window, number: u32, hit: Hit) -> Choice {
        let chi2 = window.weight.weigh(helix.residual(hit.x, hit.y, hit.z));
        let shadows = hit.is_used() & (chi2 < SHADOW_GATES * self.cuts.gate);
        let chi2 = if hit.is_used() { self.cuts.gate } else { chi2 };
        Choice { hit: number, chi2, shadowed: u32::from(shadows) }
    }

    /// Asks memory for the hits of the next row, and for the index of the row after it, in the same sector.
    #[inline(always)]
    pub fn prefetch_ahead(&self, line: u32, sense: f32, z: f32, window: Window) {
        let HitIndex { cells, starts, hits } = self.index;
        let (stride, top) =
            (if sense > 0.0 { cells.per_line } else { cells.per_line.wrapping_neg() }, z + window.height);
        let cell = cells.of(line, top + window.rise).wrapping_add(stride);
        starts.prefetch(cells.of(line, top + 2.0 * window.rise).wrapping_add(stride.wrapping_mul(2)));
        let first = starts.at(cell.min(starts.len() - 1));
        for hit in 0..PREFETCHES {
            hits.prefetch(first + hit * HITS_IN_A_FETCH);
        }
    }

    /// The free hit nearest to a crossing, in its sector and, if the window reaches it, the next.
    #[inline(always)]
    pub fn choose(&self, volume: u32, number: u32, row: &Row, helix: &Helix, window: Window) -> Choice {
        let (mut choice, mut sector) = (self.no_choice(), window.sector);
        for _ in 0..1 + u32::from(window.spills(row, self.cuts)) {
            let line = self.geometry.layout.line(volume, sector, number);
            let (mut next, end) = self.index.near(line, helix.z, window.height);
            while next < end {
                let (count, mut held) = ((end - next).min(u32::BITS), 0_u32);
                for first in (0..count).step_by(HITS_AT_ONCE as usize) {
                    let mut hits = [Hit::zeroed(); HITS_AT_ONCE as usize];
                    for at in 0..HITS_AT_ONCE {
                        hits[at as usize] = self.index.hits.at((next + first + at).min(end - 1));
                    }
                    for at in 0..HITS_AT_ONCE {
                        held |= u32::from(window.holds(helix, hits[at as usize])) << (first + at);
                    }
                }
                held &= u32::MAX >> (u32::BITS - count);
                while held != 0 {
                    let number = next + held.trailing_zeros();
                    held &= held - 1;
                    choice = choice.or_better(self.rate(helix, window, number, self.index.hits.at(number)));
                }
                next += count;
            }
            sector = self.geometry.neighbour(sector, window.lateral);
        }
        choice
    }
}
