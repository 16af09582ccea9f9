//! Puts given clusters and points in an order that follows from their content alone, and finds their repeats.

use driftline_kernel::math::{atan2, rising_bits, round};
use driftline_kernel::{Bisection, Faults, In, Scatter, kernel};

use super::index::MAX_DENSITY;
use crate::geometry::{Axis, CYLINDRICAL, Geometry, Layout, PLANE, Row};
use crate::records::NONE;
use crate::tally::kinds::{POINTS_OFF_ROWS, TOO_DENSE};
use crate::{Cluster, Point};

#[inline(always)]
pub fn mixed(state: u32, word: u32) -> u32 {
    let product = (state ^ word).wrapping_mul(0x9e37_79b1);
    product ^ (product >> 15)
}

/// A key that falls as the float rises, and is the same for both zeros.
#[inline(always)]
fn falling_key(value: f32) -> u32 {
    !rising_bits(value + 0.0)
}

/// The row whose pads are nearest to local `x`.
#[inline(always)]
fn row_at(rows: In<Row>, x: f32) -> u32 {
    let mut search = Bisection::new(0, rows.len() - 1);
    while search.is_open() {
        let middle = search.middle();
        let (below, above) = (rows.at(middle), rows.at(middle + 1));
        search.narrow(2.0 * x >= below.x + above.x + 0.5 * (below.pad_height - above.pad_height));
    }
    search.place()
}

/// The sector and row nearest to a point, and whether it lies on that row.
#[inline(always)]
pub fn nearest_row(geometry: Geometry, point: Point) -> (u32, u32, bool) {
    let sectors = geometry.layout.sectors as i32;
    let (x, y) = geometry.axes.at(0).local(point.x, point.y);
    let nearest = round(atan2(y, x) * sectors as f32 / std::f32::consts::TAU) as i32;
    let sector = nearest.rem_euclid(sectors) as u32;
    let (x, y) = geometry.axes.at(sector).local(point.x, point.y);
    let curved = geometry.layout.shape == CYLINDRICAL;
    let depth = if curved { x.mul_add(x, y * y).sqrt() } else { x };
    let row = row_at(geometry.rows, depth);
    let pads = geometry.rows.at(row);
    let beside = geometry.layout.shape == PLANE && y.abs() > pads.live + 2.0 * pads.pad_width;
    (sector, row, (depth - pads.x).abs() <= pads.pad_height && !beside)
}

/// One thread a point: finds its line, and gives it the sort keys of a cluster.
#[kernel]
pub fn key_points(
    index: u32,
    layout: Layout,
    rows: In<Row>,
    axes: In<Axis>,
    points: In<Point>,
    key: &mut Cluster,
    tallies: Scatter<u32>,
) {
    let point = points.at(index);
    let (sector, row, on_row) = nearest_row(Geometry { layout, rows, axes }, point);
    let line = if on_row { layout.line(point.event, sector, row) } else { NONE };
    if line == NONE {
        tallies.add(POINTS_OFF_ROWS, 1);
    }
    *key = Cluster {
        line,
        time_steps: falling_key(point.z),
        pad_and_flags: falling_key(point.y),
        total: mixed(mixed(0, (point.x + 0.0).to_bits()), point.charge.to_bits()),
        peak: 0,
        pad_width_steps: 0,
        time_width_steps: 0,
    };
}

/// One thread a cluster: one of its four sort keys, of which the last counts most.
#[kernel]
pub fn take_sort_key(index: u32, which: u32, clusters: In<Cluster>, key: &mut u32) {
    let cluster = clusters.at(index);
    let widths = (u32::from(cluster.time_width_steps) << 8) | u32::from(cluster.pad_width_steps);
    *key = match which {
        0 => mixed(mixed(0, (widths << 16) | u32::from(cluster.peak)), cluster.total),
        1 => cluster.pad_and_flags,
        2 => cluster.time_steps,
        _ => cluster.line,
    };
}

/// One thread a place in the order: flags it unless it repeats the one before, and counts those as `kind`.
#[kernel]
pub fn flag_distinct(
    index: u32,
    kind: u32,
    order: In<u32>,
    sorted: In<Cluster>,
    flag: &mut u32,
    tallies: Scatter<u32>,
    faults: Faults,
) {
    let repeats = index > 0 && are_equal(sorted.at(index - 1), sorted.at(index));
    *flag = u32::from(!repeats);
    if repeats {
        tallies.add(kind, 1);
        if index >= MAX_DENSITY
            && index.is_multiple_of(MAX_DENSITY)
            && are_equal(sorted.at(index - MAX_DENSITY), sorted.at(index))
        {
            faults.report(TOO_DENSE, order.at(index), 0, 0);
        }
    }
}

/// Points on no row are counted as such, and so equal none.
#[inline(always)]
fn are_equal(a: Cluster, b: Cluster) -> bool {
    let place = (a.line == b.line) & (a.time_steps == b.time_steps) & (a.pad_and_flags == b.pad_and_flags);
    let widths = (a.pad_width_steps == b.pad_width_steps) & (a.time_width_steps == b.time_width_steps);
    place & widths & (a.total == b.total) & (a.peak == b.peak) & (a.line != NONE)
}

/// One thread a place in the order.
#[kernel]
pub fn gather_clusters(index: u32, order: In<u32>, clusters: In<Cluster>, sorted: &mut Cluster) {
    *sorted = clusters.at(order.at(index));
}
