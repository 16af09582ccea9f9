//! The inputs that lists refer to. With them, a result is itself a frame.

use driftline_io::{Rows, Table};

use super::columns::{add_events, add_ids, microseconds};
use super::silicon::LAYER;
use crate::frame::{Given, Kind, Origin};

/// A table of the kind of `given`, with its ids and events.
fn start<'a, T: Sync>(
    origin: &'a Origin,
    given: &'a Given,
    id: &str,
    batches: &'a [Vec<T>],
    event: fn(&T) -> u32,
) -> (Table<'a>, Rows<'a, T>) {
    let rows = Rows::new(batches.iter().map(Vec::as_slice));
    let mut table = Table::copy(given.source.kind.table(), rows.count());
    if let Some(ids) = &given.ids {
        add_ids(&mut table, [id, "", "the input's id"], Some(ids));
    }
    add_events(&mut table, origin, &rows, event);
    (table, rows)
}

fn add_position<'a, T: Sync>(table: &mut Table<'a>, rows: &Rows<'a, T>, position: fn(&T) -> [f32; 3]) {
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        table
            .field([name, "cm", "position as given, before alignment"], rows, move |row| position(row)[axis]);
    }
}

/// None for a table that is not repeated.
pub(crate) fn of<'a>(origin: &'a Origin, given: &'a Given) -> Option<Table<'a>> {
    match given.source.kind {
        Kind::Points => Some(points(origin, given)),
        Kind::Hits => Some(hits(origin, given)),
        Kind::Tracklets => Some(tracklets(origin, given)),
        _ => None,
    }
}

fn points<'a>(origin: &'a Origin, given: &'a Given) -> Table<'a> {
    let (mut table, rows) = start(origin, given, "cluster_id", &origin.points, |point| point.event);
    add_position(&mut table, &rows, |point| [point.x, point.y, point.z]);
    if given.source.has("charge") {
        table.field(["charge", "", "charge, in the input's unit"], &rows, |point| point.charge);
    }
    table
}

fn hits<'a>(origin: &'a Origin, given: &'a Given) -> Table<'a> {
    let (mut table, rows) = start(origin, given, "hit_id", &origin.hits, |hit| hit.event);
    add_position(&mut table, &rows, |hit| [hit.x, hit.y, hit.z]);
    if given.source.reads("layer") {
        table.field(LAYER, &rows, |hit| hit.layer as i32);
    }
    if given.source.reads("rof") {
        table.field(["rof", "", "readout frame"], &rows, |hit| hit.frame as i32);
    }
    if origin.hits.iter().flatten().any(|hit| hit.sigma_u > 0.0 || hit.sigma_v > 0.0) {
        table.field(["sigma_u", "cm", "error in the first direction; 0: the layer's"], &rows, |hit| {
            hit.sigma_u
        });
        table.field(["sigma_v", "cm", "error in the second direction; 0: the layer's"], &rows, |hit| {
            hit.sigma_v
        });
    }
    table
}

fn tracklets<'a>(origin: &'a Origin, given: &'a Given) -> Table<'a> {
    let (mut table, rows) = start(origin, given, "tracklet_id", &origin.tracklets, |tracklet| tracklet.event);
    table.field(["sector", "", "sector, in whose frame x, y and slope are"], &rows, |tracklet| {
        i32::from(tracklet.sector)
    });
    table.field(["layer", "", "layer, from the inside"], &rows, |tracklet| i32::from(tracklet.layer));
    table.field(["time", "us", "time of its trigger"], &rows, |tracklet| microseconds(tracklet.time));
    add_position(&mut table, &rows, |tracklet| [tracklet.x, tracklet.y, tracklet.z]);
    table.field(["slope", "", "dy / dx"], &rows, |tracklet| tracklet.slope);
    table
}
