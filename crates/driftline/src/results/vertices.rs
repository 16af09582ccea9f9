//! The tables of vertices.

use std::ops::Range;
use std::sync::Arc;

use driftline_io::{Rows, Table};
use driftline_track::NONE;

use super::columns::{Owners, add_covariance, add_events, id_of, microseconds};
use crate::frame::{Kind, Origin};
use crate::pipeline::{CombinedTracks, FoundVertices};
use crate::stored;

/// Where a vertex has each entry of its covariance's lower triangle.
const LOWER_TRIANGLE: [usize; 6] = [0, 1, 3, 2, 4, 5];

pub(super) fn vertices<'a>(origin: &'a Origin, found: &'a FoundVertices) -> Table<'a> {
    let rows = &Rows::new([&*found.vertices]);
    let mut table = Table::new(stored::VERTICES, rows.count());
    table.row_number("vertex_id", "the vertex");
    add_events(&mut table, origin, rows, |vertex| vertex.event);
    table.field(["x", "cm", "position"], rows, |vertex| vertex.x);
    table.field(["y", "cm", "position"], rows, |vertex| vertex.y);
    table.field(["z", "cm", "position"], rows, |vertex| vertex.z);
    table.field(["time", "us", "time of the collision; 0 if triggered"], rows, |vertex| {
        microseconds(vertex.time)
    });
    table.field(["time_error", "us", "its error"], rows, |vertex| vertex.time_error);
    table.field(["tracks", "", "tracks in its fit"], rows, |vertex| vertex.tracks as i32);
    let about = ["timed_tracks", "", "those with a time of their own, as from the TPC"];
    table.field(about, rows, |vertex| vertex.timed_tracks as i32);
    table.field(["chi2", "", "weighted chi-square of the fit"], rows, |vertex| vertex.chi2);
    table.field(["ndf", "", "twice the sum of the weights"], rows, |vertex| vertex.ndf);
    table
        .field(["sum_pt2", "GeV^2", "weighted sum of the tracks' pt squared"], rows, |vertex| vertex.sum_pt2);
    let axes = [("x", "cm"), ("y", "cm"), ("z", "cm")];
    add_covariance(&mut table, "", &axes, rows, |vertex, entry| vertex.covariance[LOWER_TRIANGLE[entry]]);
    table
}

pub(super) fn members<'a>(
    origin: &'a Origin,
    found: &'a FoundVertices,
    combined: Option<&CombinedTracks>,
) -> Table<'a> {
    // For each row of `tracks`, its place among those that the finder was given.
    let places: Vec<_> = match combined {
        Some(combined) if combined.sources.iter().any(|source| source.silicon != NONE) => {
            combined.sources.iter().map(|source| source.silicon).collect()
        }
        _ => (0..found.owners.len() as u32).collect(),
    };
    let member = |(row, &place): (usize, &u32)| {
        let vertex = *found.owners.get(place as usize).filter(|&&vertex| vertex != NONE)?;
        Some((vertex, id_of(origin.table(Kind::Tracks).and_then(|given| given.ids.as_deref()), row), place))
    };
    let mut members: Vec<_> = places.iter().enumerate().filter_map(member).collect();
    members.sort_unstable();

    let starts =
        (0..=found.vertices.len() as u32).map(|vertex| members.partition_point(|member| member.0 < vertex));
    let starts: Vec<_> = starts.map(|start| start as u32).collect();
    let owners = Owners::from_starts(&starts, found.vertices.iter().map(|vertex| vertex.event));
    let mut table = Table::new(stored::VERTEX_TRACKS, members.len());
    owners.add_ids(&mut table, ["vertex_id", "", "the vertex"], None);
    let members: Arc<[_]> = members.into();
    let same = members.clone();
    let ids = move |range: Range<usize>| same[range].iter().map(|&(_, id, _)| id).collect();
    table.column(
        ["track_id", "", "a track in its fit: one of `tracks`, or of the input if that is tracks"],
        ids,
    );
    table.column(["weight", "", "its weight, from 0 to 1"], move |range| {
        members[range].iter().map(|&(_, _, place)| found.weights[place as usize]).collect()
    });
    owners.add_events(&mut table, origin);
    table
}
