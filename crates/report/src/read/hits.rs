//! Where the hits are.

use super::{Ids, Table};
use crate::Result;

/// The last pad row or layer that a detector can have.
pub(crate) const MAX_ROW: i64 = 4095;
const FAR: f64 = 1e9;

#[derive(Clone, Copy)]
pub(crate) struct Cluster {
    pub sector: u16,
    pub row: u16,
    pub pad: f32,
    /// In time bins.
    pub time: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Point {
    /// That of a tracklet is in its sector's frame.
    pub position: [f32; 3],
    /// These are NaN if the table lacks them.
    pub layer: f32,
    pub sector: f32,
    pub readout_frame: f32,
}

pub(crate) enum Positions {
    Clusters(Vec<Cluster>),
    Points(Vec<Point>),
}

pub(crate) struct Hits {
    pub positions: Positions,
    pub ids: Ids,
}

impl Cluster {
    pub fn read(table: &Table) -> Result<Vec<Self>> {
        table.rows(&["sector", "row", "pad", "time"], &[], |batch| {
            let sectors = batch.integers("sector", 0..=MAX_ROW, "a detector's sectors")?;
            let rows = batch.integers("row", 0..=MAX_ROW, "a detector's rows")?;
            let pads = batch.floats("pad", FAR, "a row")?;
            let times = batch.reals("time", -FAR..=FAR, "a frame")?;
            let cluster = |at: usize| Self {
                sector: sectors[at] as u16,
                row: rows[at] as u16,
                pad: pads[at],
                time: times[at],
            };
            Ok((0..batch.rows()).map(cluster).collect())
        })
    }
}

impl Hits {
    pub fn clusters(table: &Table) -> Result<Self> {
        let clusters = Cluster::read(table)?;
        let ids = Ids::read(table, "cluster_id", clusters.len())?;
        Ok(Self { positions: Positions::Clusters(clusters), ids })
    }

    pub fn points(table: &Table, id: &'static str) -> Result<Self> {
        let points = table.numbers(["x", "y", "z", "layer", "sector", "rof"], |numbers| {
            let [x, y, z, layer, sector, readout_frame] = numbers.map(|number| number as f32);
            Point { position: [x, y, z], layer, sector, readout_frame }
        })?;
        let ids = Ids::read(table, id, points.len())?;
        Ok(Self { positions: Positions::Points(points), ids })
    }
}
