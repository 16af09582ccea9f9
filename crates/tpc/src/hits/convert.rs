//! Turns the clusters or points of a window into hits.

use bytemuck::{Pod, Zeroable};
use driftline_calibration::PadGain;
use driftline_kernel::math::sin_cos;
use driftline_kernel::{Bisection, In, kernel, segment_of};
use driftline_track::Pose;

use super::index::{Hit, Origin};
use super::resolution::Resolution;
use crate::geometry::{Axis, CYLINDRICAL, Geometry, Layout, Row};
use crate::pads::{PadPlane, Pads};
use crate::records::{AT_EDGE, POSITION_STEPS};
use crate::{Cluster, Point};

/// A cluster with less clearance than this, in pads, may have lost charge to a masked pad.
const WHOLE_CLEARANCE: f32 = 0.75;

/// From pad and time to position.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Drift {
    /// In cm.
    pub length: f32,
    /// In cm/µs.
    pub velocity: f32,
    /// In µs.
    pub time_bin: f32,
    /// When a signal with no drift is seen, in µs.
    pub time_offset: f32,
    /// The way that pad numbers run on side 1: 1 towards +y, else -1.
    pub far_side_pads: f32,
}

impl Drift {
    /// A hit's z, from its time in bins since the window's origin.
    #[inline(always)]
    pub fn z(&self, bins: f32) -> f32 {
        self.length - bins.mul_add(self.time_bin, -self.time_offset) * self.velocity
    }
}

/// Gives clusters and points their positions.
#[derive(Clone, Copy)]
pub struct Placer<'a> {
    pub geometry: Geometry<'a>,
    pub drift: Drift,
    /// For each sector of every side; empty if none is moved.
    pub poses: In<'a, Pose>,
}

impl Placer<'_> {
    /// Where the pad over a hit truly lies, and by how much that raises the hit in the detector's frame.
    #[inline(always)]
    fn aligned(&self, side: u32, sector: u32, x: f32, y: f32) -> (f32, f32, f32) {
        let pads = if side == 0 { self.drift.length } else { -self.drift.length };
        let [x, y, z] = self.poses.at(side * self.geometry.layout.sectors + sector).moved(x, y, pads);
        (x, y, z - pads)
    }

    /// A cluster's hit for a collision at `origin_bin`, its charge and its flags.
    #[inline(always)]
    pub fn cluster_hit(
        &self,
        resolution: Resolution,
        pads: Pads,
        cluster: &Cluster,
        side: u32,
        sector: u32,
        row: u32,
        origin_bin: u32,
    ) -> (Hit, f32, u32) {
        let (mut charge, mut clearance) = (resolution.charge(cluster), f32::MAX);
        if !pads.gains.is_empty() {
            let line = self.geometry.layout.line(side, sector, row);
            charge *= pads.gain(line, (cluster.pad() + 0.5) as u32).cluster_factor;
            clearance = pads.clearance(line, cluster.pad());
        }
        let flags = u32::from(cluster.flags()) | (u32::from(clearance < WHOLE_CLEARANCE) * AT_EDGE);
        let row = self.geometry.rows.at(row);
        let way = if side == 0 { 1.0 } else { self.drift.far_side_pads };
        let along = (cluster.pad() - 0.5 * (row.pads - 1) as f32) * row.pad_width * way;
        let (local_x, local_y) = if self.geometry.layout.shape == CYLINDRICAL {
            let (sin, cos) = sin_cos(along / row.x);
            (row.x * cos, row.x * sin)
        } else {
            (row.x, along)
        };
        let (x, y) = self.geometry.axes.at(sector).global(local_x, local_y);
        let steps = cluster.time_steps as i32 - (origin_bin * POSITION_STEPS) as i32;
        let z = self.drift.z(steps as f32 / POSITION_STEPS as f32);
        let (y_y, z_z) = resolution.variances(&row, cluster, clearance);
        if self.poses.is_empty() {
            return (Hit::new(x, y, z, y_y, z_z), charge, flags);
        }
        let (x, y, rise) = self.aligned(side, sector, x, y);
        (Hit::new(x, y, if side == 0 { z + rise } else { z - rise }, y_y, z_z), charge, flags)
    }

    /// A point's hit. Its z says which side it is of.
    #[inline(always)]
    pub fn point_hit(&self, point: Point, sector: u32, row: u32) -> Hit {
        let error = self.geometry.rows.at(row).error;
        if self.poses.is_empty() {
            return Hit::new(point.x, point.y, point.z, error.y_y, error.z_z);
        }
        let side = u32::from(point.z < 0.0 && self.poses.len() > self.geometry.layout.sectors);
        let (x, y, rise) = self.aligned(side, sector, point.x, point.y);
        Hit::new(x, y, point.z + rise, error.y_y, error.z_z)
    }
}

/// The first cluster that is not before this time in this line.
#[inline(always)]
fn first_cluster_from(clusters: In<Cluster>, line: u32, time_steps: u32) -> u32 {
    let mut search = Bisection::new(0, clusters.len());
    while search.is_open() {
        let cluster = clusters.at(search.middle());
        search.narrow(cluster.line < line || (cluster.line == line && cluster.time_steps < time_steps));
    }
    search.place()
}

/// One thread an event, and one more: finds its first cluster.
#[kernel]
pub fn find_event_starts(event: u32, lines_per_event: u32, clusters: In<Cluster>, start: &mut u32) {
    *start = first_cluster_from(clusters, event * lines_per_event, 0);
}

/// One thread a line of the window: finds its clusters from one time to another, both included.
#[kernel]
pub fn find_line_ranges(
    index: u32,
    first_line: u32,
    first_steps: u32,
    last_steps: u32,
    clusters: In<Cluster>,
    first: &mut u32,
    count: &mut u32,
) {
    let line = first_line + index;
    let (end_line, end_steps) = if last_steps == u32::MAX { (line + 1, 0) } else { (line, last_steps + 1) };
    *first = first_cluster_from(clusters, line, first_steps);
    *count = first_cluster_from(clusters, end_line, end_steps) - *first;
}

/// A hit's place among the ordered clusters, and its origin without the charge and flags.
#[inline(always)]
fn locate_hit(
    layout: Layout,
    line_starts: In<u32>,
    firsts: In<u32>,
    ids: In<u32>,
    hit: u32,
) -> (u32, Origin) {
    let (line, within) = segment_of(line_starts, hit);
    let place = firsts.at(line) + within;
    let sector = line / layout.rows;
    let origin = Origin {
        cluster: if ids.is_empty() { place } else { ids.at(place) },
        charge: 0.0,
        row: (line % layout.rows) as u16,
        sector: (sector % layout.sectors) as u16,
        volume: (sector / layout.sectors) as u16,
        flags: 0,
    };
    (place, origin)
}

/// One thread a hit. `ids` is empty if the clusters are known by their place in the order.
#[kernel]
pub fn convert_clusters(
    index: u32,
    layout: Layout,
    drift: Drift,
    resolution: Resolution,
    origin_bin: u32,
    plane: PadPlane,
    gains: In<PadGain>,
    rows: In<Row>,
    axes: In<Axis>,
    poses: In<Pose>,
    line_starts: In<u32>,
    firsts: In<u32>,
    ids: In<u32>,
    clusters: In<Cluster>,
    hit: &mut Hit,
    origin: &mut Origin,
) {
    let (place, located) = locate_hit(layout, line_starts, firsts, ids, index);
    let cluster = clusters.at(place);
    let placer = Placer { geometry: Geometry { layout, rows, axes }, drift, poses };
    let (side, sector, row) = (u32::from(located.volume) % layout.sides, located.sector, located.row);
    let (placed, charge, flags) = placer.cluster_hit(
        resolution,
        Pads { plane, gains },
        &cluster,
        side,
        sector.into(),
        row.into(),
        origin_bin,
    );
    *hit = placed;
    *origin = Origin { charge, flags: flags as u16, ..located };
}

/// One thread a hit.
#[kernel]
pub fn convert_points(
    index: u32,
    layout: Layout,
    drift: Drift,
    rows: In<Row>,
    axes: In<Axis>,
    poses: In<Pose>,
    line_starts: In<u32>,
    firsts: In<u32>,
    ids: In<u32>,
    points: In<Point>,
    hit: &mut Hit,
    origin: &mut Origin,
) {
    let located = locate_hit(layout, line_starts, firsts, ids, index).1;
    let point = points.at(located.cluster);
    let placer = Placer { geometry: Geometry { layout, rows, axes }, drift, poses };
    *hit = placer.point_hit(point, located.sector.into(), located.row.into());
    *origin = Origin { charge: point.charge, ..located };
}
