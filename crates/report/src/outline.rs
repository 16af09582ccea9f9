//! The detector as the display needs it: its edges, and where its clusters lie.

use std::f64::consts::TAU;

use driftline_detector::{Detector, PadRow, Readout, Shape, Tpc};
use serde::Serialize;

use crate::read::Cluster;

const ROUND: u32 = 72;

type Line = Vec<[f32; 3]>;

/// The edges of each part, in cm.
#[derive(Default, Serialize)]
pub(crate) struct Outline {
    tpc: Vec<Line>,
    silicon: Vec<Line>,
    trd: Vec<Line>,
}

pub(crate) fn turned([x, y, z]: [f32; 3], angle: f64) -> [f32; 3] {
    let (sin, cos) = (angle as f32).sin_cos();
    [x * cos - y * sin, x * sin + y * cos, z]
}

/// A closed polygon around the z axis, with a corner at `start`.
fn ring(radius: f32, z: f32, corners: u32, start: f64) -> Line {
    let angles = (0..=corners).map(|corner| start + TAU * f64::from(corner) / f64::from(corners));
    angles.map(|angle| turned([radius, 0.0, z], angle)).collect()
}

/// Sectors between two radii: their edges at each end, and the outer ones along z.
fn drum(radii: [f32; 2], ends: [f32; 2], sectors: u32, centre: f64, is_flat: bool) -> Vec<Line> {
    let half = 0.5 * TAU / f64::from(sectors);
    let (corners, stretch) = if is_flat { (sectors, half.cos().recip() as f32) } else { (ROUND, 1.0) };
    let radii = radii.map(|radius| radius * stretch);
    let mut lines = Vec::from_iter(
        ends.iter().flat_map(|&z| radii.map(|radius| ring(radius, z, corners, centre + half))),
    );
    for angle in (0..sectors).map(|sector| centre + half * f64::from(2 * sector + 1)) {
        let path = [(0, 0), (1, 0), (1, 1), (0, 1)]
            .map(|(radius, end)| turned([radii[radius], 0.0, ends[end]], angle));
        lines.push(path.into());
    }
    lines
}

fn chamber(tpc: &Tpc) -> Vec<Line> {
    let rows = tpc.pad_rows();
    let (Some(first), Some(last)) = (rows.first(), rows.last()) else { return Vec::new() };
    let xs = [first.x - 0.5 * first.pad_height, last.x + 0.5 * last.pad_height];
    let ends = [if tpc.sides == 2 { -tpc.drift_length } else { 0.0 }, tpc.drift_length];
    if tpc.shape != Shape::Plane {
        return drum(xs, ends, tpc.sectors, tpc.sector_angle(0), tpc.shape == Shape::Flat);
    }
    let y = rows.iter().map(PadRow::half_length).fold(0.0, f32::max);
    let corners = [[xs[0], -y], [xs[1], -y], [xs[1], y], [xs[0], y], [xs[0], -y]];
    let at = |[x, y]: [f32; 2], z| turned([x, y, z], tpc.sector_angle(0));
    let faces = ends.map(|z| Line::from(corners.map(|corner| at(corner, z))));
    faces.into_iter().chain(corners[1..].iter().map(|&corner| ends.map(|z| at(corner, z)).into())).collect()
}

impl Outline {
    /// Layers without ends are cut at `reach`, the greatest radius and |z| of their hits.
    pub fn new(detector: &Detector, reach: [f32; 2]) -> Self {
        let mut silicon = Vec::new();
        for layer in &detector.silicon.layers {
            let (place, is_disc) = (layer.position(), layer.is_disc());
            let ends = layer.r_range.or(layer.z_range).unwrap_or(if is_disc {
                [0.0, reach[0]]
            } else {
                [-reach[1], reach[1]]
            });
            let rings = ends.map(|end| if is_disc { (end, place) } else { (place, end) });
            silicon.extend(rings.map(|(radius, z)| ring(radius, z, ROUND / 2, 0.0)));
            let along =
                |quarter| ends.map(|z| turned([place, 0.0, z], TAU * f64::from(quarter) / 4.0)).into();
            silicon.extend((0..if is_disc { 0 } else { 4 }).map(along));
        }
        let trd = &detector.trd;
        let outer = trd.layers.first().zip(trd.layers.last()).map(|(first, last)| {
            let end = trd.pad_rows(last).last().map_or(0.0, |[_, end]| *end);
            drum([first.x, last.x], [-end, end], trd.sectors, trd.sector_angle(0), true)
        });
        Self { tpc: chamber(&detector.tpc), silicon, trd: outer.unwrap_or_default() }
    }
}

/// Places clusters by the nominal geometry, without alignment or distortions.
pub(crate) struct Chamber<'a> {
    tpc: &'a Tpc,
    rows: Vec<PadRow>,
}

impl<'a> Chamber<'a> {
    pub fn new(tpc: &'a Tpc) -> Self {
        Self { tpc, rows: tpc.pad_rows() }
    }

    /// When its signal would have arrived with no drift, in µs.
    pub fn arrival(&self, cluster: &Cluster) -> f64 {
        cluster.time * f64::from(self.tpc.time_bin) - f64::from(self.tpc.time_offset)
    }

    pub fn is_continuous(&self) -> bool {
        self.tpc.readout == Readout::Continuous
    }

    /// For a collision at `t0`. None for a row or sector that the detector lacks.
    pub fn position(&self, cluster: &Cluster, t0: f64) -> Option<[f32; 3]> {
        let (tpc, sector) = (self.tpc, u32::from(cluster.sector));
        let row = self.rows.get(usize::from(cluster.row)).filter(|_| sector < tpc.all_sectors())?;
        let side = if sector < tpc.sectors { 1.0 } else { -1.0 };
        let y = (cluster.pad - 0.5 * (row.pads as f32 - 1.0))
            * row.pad_width
            * if tpc.mirror_pads { side } else { 1.0 };
        let z = side * (tpc.drift_length - (self.arrival(cluster) - t0) as f32 * tpc.drift_velocity);
        Some(match tpc.shape {
            Shape::Cylindrical => turned([row.x, 0.0, z], tpc.sector_angle(sector) + f64::from(y / row.x)),
            _ => turned([row.x, y, z], tpc.sector_angle(sector)),
        })
    }
}
