//! Turns listed clusters or points into slots. Until the lists are arranged, `MIRRORED` marks side 1.

use bytemuck::{Pod, Zeroable};
use driftline_calibration::PadGain;
use driftline_kernel::{In, kernel, segment_of};
use driftline_track::Pose;

use super::order::MAX_LEG;
use crate::fit::runs::{LEG_SHIFT, MIRRORED, Slot};
use crate::geometry::{Axis, Geometry, Layout, Row};
use crate::hits::convert::{Drift, Placer};
use crate::hits::resolution::Resolution;
use crate::hits::sort::nearest_row;
use crate::pads::{PadPlane, Pads};
use crate::{Cluster, Member, Point};

/// What a list's hits share.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Head {
    pub event: u32,
    /// The time bin from which their positions are computed.
    pub origin_bin: u32,
}

/// One thread a listed cluster.
#[kernel]
pub fn place_listed_clusters(
    index: u32,
    layout: Layout,
    drift: Drift,
    resolution: Resolution,
    plane: PadPlane,
    gains: In<PadGain>,
    rows: In<Row>,
    axes: In<Axis>,
    poses: In<Pose>,
    starts: In<u32>,
    heads: In<Head>,
    members: In<Member>,
    clusters: In<Cluster>,
    slot: &mut Slot,
) {
    let (member, cluster) = (members.at(index), clusters.at(index));
    let (row, sector) = (cluster.line % layout.rows, cluster.line / layout.rows % layout.sectors);
    let side = cluster.line / layout.rows / layout.sectors % layout.sides;
    let placer = Placer { geometry: Geometry { layout, rows, axes }, drift, poses };
    let origin_bin = heads.at(segment_of(starts, index).0).origin_bin;
    let (hit, charge, flags) =
        placer.cluster_hit(resolution, Pads { plane, gains }, &cluster, side, sector, row, origin_bin);
    *slot = Slot {
        hit,
        cluster: member.cluster,
        charge,
        row: row as u16,
        sector: sector as u16,
        marks: flags | (side * MIRRORED) | (member.leg.min(MAX_LEG) << LEG_SHIFT),
    };
}

/// One thread a listed point. One that lies on no row has the errors of the nearest.
#[kernel]
pub fn place_listed_points(
    index: u32,
    layout: Layout,
    drift: Drift,
    rows: In<Row>,
    axes: In<Axis>,
    poses: In<Pose>,
    members: In<Member>,
    points: In<Point>,
    slot: &mut Slot,
) {
    let (member, point, geometry) = (members.at(index), points.at(index), Geometry { layout, rows, axes });
    let (sector, row, _) = nearest_row(geometry, point);
    *slot = Slot {
        hit: Placer { geometry, drift, poses }.point_hit(point, sector, row),
        cluster: member.cluster,
        charge: point.charge,
        row: row as u16,
        sector: sector as u16,
        marks: member.leg.min(MAX_LEG) << LEG_SHIFT,
    };
}
