//! Orders hits by cell and then by content, so that the input's order leaves no trace.

use driftline_kernel::math::{max, min};
use driftline_kernel::{Faults, In, Scatter, kernel};
use driftline_track::NONE;

use super::grid::{Grid, Hit, Origin, bearing_rate};
use crate::surfaces::{CYLINDER, PLANE, Surface, ZONES};
use crate::tallies::REPEATED_HITS;

/// The most hits in a cell, which is sorted in quadratic time.
pub const MAX_CELL_HITS: u32 = 4096;
/// The density of hits is taken over so many columns and bins to each side.
const NEAR_COLUMNS: u32 = 3;
const NEAR_BINS: u32 = 1;
/// A layer's hits may span less than it does. The density's area is at least so long and wide, in cm.
const LEAST_SPAN: f32 = 0.5;

/// One thread a hit: finds its cell, and takes a ticket there.
#[kernel]
pub fn count_cell_hits(
    row: u32,
    surfaces: In<Surface>,
    grids: In<Grid>,
    hits: In<Hit>,
    origins: In<Origin>,
    ticket: &mut [u32; 2],
    counts: Scatter<u32>,
) {
    let (hit, number) = (hits.at(row), origins.at(row).grid);
    *ticket = [NONE, 0];
    if hit.room > 0.0 {
        let grid = grids.at(number);
        let (column, bin) = grid.cell_of(surfaces.at(number % surfaces.len()).chart(hit.x, hit.y, hit.z));
        let cell = grid.first_cell + column * grid.bins + bin;
        *ticket = [cell, counts.fetch_add(cell, 1)];
    }
}

/// One thread a hit.
#[kernel]
pub fn list_cell_hits(row: u32, tickets: In<[u32; 2]>, starts: In<u32>, rows: Scatter<u32>, faults: Faults) {
    let [cell, ticket] = tickets.at(row);
    if cell != NONE {
        rows.set(starts.at(cell) + ticket, row);
        if ticket == MAX_CELL_HITS {
            faults.report(0, row, 0, 0);
        }
    }
}

/// The layer's area for each hit near one, in cm².
#[inline(always)]
fn room_around(surface: &Surface, grid: &Grid, starts: In<u32>, hit: Hit) -> f32 {
    let (column, bin) = grid.cell_of(surface.chart(hit.x, hit.y, hit.z));
    let (first_bin, end_bin) = (bin.saturating_sub(NEAR_BINS), (bin + NEAR_BINS + 1).min(grid.bins));
    let near = if surface.kind == PLANE { NEAR_BINS } else { NEAR_COLUMNS };
    let columns = (2 * near + 1).min(grid.columns);
    let first_column = if surface.kind == PLANE {
        column.saturating_sub(near).min(grid.columns - columns)
    } else {
        column + grid.columns - columns / 2
    };
    let mut count = 0;
    for step in 0..columns {
        let cell = grid.first_cell + ((first_column + step) & (grid.columns - 1)) * grid.bins;
        count += starts.at(cell + end_bin) - starts.at(cell + first_bin);
    }
    let (cos, sin) = surface.axis(hit.x, hit.y);
    let stretch =
        if surface.kind == PLANE { 1.0 } else { hit.x.mul_add(cos, hit.y * sin) / bearing_rate(cos, sin) };
    let width = stretch * columns as f32 / grid.scale[0];
    let mut length = (end_bin - first_bin) as f32 / grid.scale[1];
    if surface.kind == CYLINDER && end_bin - first_bin == grid.bins {
        length = max(length, min(surface.position, surface.to - surface.from));
    }
    max(width, LEAST_SPAN) * max(length, LEAST_SPAN) / count as f32
}

/// Whether `a` comes before `b`, by the first number that differs; `tie` if none does.
#[inline(always)]
pub fn precedes<const N: usize>(a: [f32; N], b: [f32; N], tie: bool) -> bool {
    let mut before = tie;
    for place in (0..N).rev() {
        before = (a[place] < b[place]) | ((a[place] == b[place]) & before);
    }
    before
}

#[inline(always)]
fn content_of(hit: Hit, origin: Origin) -> [f32; 5] {
    [hit.z, hit.x, hit.y, origin.variances[0], origin.variances[1]]
}

/// One thread a hit: moves it to its place in its cell. A repeat of another's position is marked as used.
#[kernel]
pub fn sort_cell_hits(
    row: u32,

    surfaces: In<Surface>,
    grids: In<Grid>,
    starts: In<u32>,
    tickets: In<[u32; 2]>,
    rows: In<u32>,
    placed: In<Hit>,
    placed_origins: In<Origin>,
    zone_depths: In<u32>,
    hits: Scatter<Hit>,
    origins: Scatter<Origin>,
    depths: Scatter<u32>,

    tallies: Scatter<u32>,
) {
    let cell = tickets.at(row)[0];
    if cell == NONE || starts.at(cell + 1) - starts.at(cell) > MAX_CELL_HITS {
        return;
    }
    let (hit, origin) = (placed.at(row), placed_origins.at(row));
    let own = content_of(hit, origin);
    let (mut place, mut repeat) = (starts.at(cell), false);
    for at in starts.at(cell)..starts.at(cell + 1) {
        let other = content_of(placed.at(rows.at(at)), placed_origins.at(rows.at(at)));
        let before = precedes(other, own, rows.at(at) < row);
        place += u32::from(before);
        repeat |= before && other[0] == own[0] && other[1] == own[1] && other[2] == own[2];
    }
    if repeat {
        tallies.add(REPEATED_HITS, 1);
    }
    let number = origin.grid % surfaces.len();
    let room = room_around(&surfaces.at(number), &grids.at(origin.grid), starts, hit);
    hits.set(place, Hit { room: if repeat { 0.0 } else { room }, ..hit });
    origins.set(place, origin);
    depths.set(place, zone_depths.at(number * ZONES + surfaces.at(number).zone_of(hit.x, hit.y, hit.z)));
}

/// One thread a group, and one more: its first hit.
#[kernel]
pub fn find_group_starts(group: u32, surfaces: u32, first_cells: In<u32>, starts: In<u32>, start: &mut u32) {
    *start = starts.at(first_cells.at(group * surfaces));
}
