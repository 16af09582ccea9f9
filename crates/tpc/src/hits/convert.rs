//! Turns the clusters or points of a window into hits.

use bytemuck::{Pod, Zeroable};
use driftline_calibration::PadGain;
use driftline_kernel::math::sin_cos;
use driftline_kernel::{Block, In, ItemSpan, Scatter, kernel};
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

/// A hit's place among the ordered clusters, and its origin without the charge and flags.
#[inline(always)]
fn locate_hit(layout: Layout, firsts: In<u32>, ids: In<u32>, line: u32, within: u32) -> (u32, Origin) {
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

/// One block a span of hits. `ids` is empty if the clusters are known by their place in the order.
#[kernel]
pub fn convert_clusters(
    block: Block,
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
    hits: Scatter<Hit>,
    origins: Scatter<Origin>,
) {
    let placer = Placer { geometry: Geometry { layout, rows, axes }, drift, poses };
    let span = ItemSpan::new(line_starts, block.index());
    block.phase(span.count, |at| {
        let (line, within) = span.segment_of(line_starts, at);
        let (place, located) = locate_hit(layout, firsts, ids, line, within);
        let (side, sector, row) = (u32::from(located.volume) % layout.sides, located.sector, located.row);
        let (hit, charge, flags) = placer.cluster_hit(
            resolution,
            Pads { plane, gains },
            &clusters.at(place),
            side,
            sector.into(),
            row.into(),
            origin_bin,
        );
        hits.set(span.first + at, hit);
        origins.set(span.first + at, Origin { charge, flags: flags as u16, ..located });
    });
}

/// One block a span of hits.
#[kernel]
pub fn convert_points(
    block: Block,
    layout: Layout,
    drift: Drift,
    rows: In<Row>,
    axes: In<Axis>,
    poses: In<Pose>,
    line_starts: In<u32>,
    firsts: In<u32>,
    ids: In<u32>,
    points: In<Point>,
    hits: Scatter<Hit>,
    origins: Scatter<Origin>,
) {
    let placer = Placer { geometry: Geometry { layout, rows, axes }, drift, poses };
    let span = ItemSpan::new(line_starts, block.index());
    block.phase(span.count, |at| {
        let (line, within) = span.segment_of(line_starts, at);
        let located = locate_hit(layout, firsts, ids, line, within).1;
        let point = points.at(located.cluster);
        hits.set(span.first + at, placer.point_hit(point, located.sector.into(), located.row.into()));
        origins.set(span.first + at, Origin { charge: point.charge, ..located });
    });
}
