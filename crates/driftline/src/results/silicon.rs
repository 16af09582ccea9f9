//! The tables of the silicon tracker.

use driftline_io::{Rows, Table};
use driftline_its::Line;
use driftline_kernel::math::{asinh, atan2};
use driftline_track::Trajectory;

use super::columns::{Owners, StateColumns, add_covariance, add_events, add_ids, add_times};
use crate::Config;
use crate::frame::{Given, Kind, Origin, Parameters};
use crate::pipeline::SiliconTracks;
use crate::stored;

pub(super) const HIT_ID: [&str; 3] =
    ["hit_id", "", "a hit on it, in flight order: its id, or else its row number from 0"];
pub(super) const LAYER: [&str; 3] = ["layer", "", "the hit's place in silicon.layers"];
pub(super) const SUBMISSION_HEADER: &str = "event_id,hit_id,track_id\n";
const TRACK_ID: [&str; 3] = ["track_id", "", "the track"];
/// A line's slope is taken to be at least this, which keeps its η finite.
const LEAST_SLOPE: f32 = 1e-9;

pub(super) fn tracks<'a>(origin: &'a Origin, config: &Config, found: &'a SiliconTracks) -> Table<'a> {
    let (rows, particle) = (&Rows::new([&*found.tracks]), config.particle());
    let mut table = Table::new(stored::ITS_TRACKS, rows.count());
    add_ids(&mut table, TRACK_ID, origin.its_track_ids.as_deref());
    add_events(&mut table, origin, rows, |track| track.event);
    if config.detector.is_telescope() {
        add_line(&mut table, rows);
    } else {
        let state = move |track: &Trajectory| Parameters::of(&track.inner, particle);
        let inner = StateColumns { prefix: "", place: "at the first hit", rows, state };
        inner.add_parameters(&mut table);
        inner.add_kinematics(&mut table);
        inner.add_covariance(&mut table);
    }
    add_quality(&mut table, rows);
    add_times(&mut table, rows, |track| track.timing);
    table
}

pub(super) fn add_quality<'a>(table: &mut Table<'a>, rows: &Rows<'a, Trajectory>) {
    table.field(["chi2", "", "chi-square of the fit"], rows, |track| track.chi2);
    table.field(["ndf", "", "degrees of freedom of the fit; 0 if it failed"], rows, |track| track.ndf as i32);
    table.field(["hits", "", "hits on the track"], rows, |track| track.hits as i32);
}

/// The state of a telescope's track.
fn add_line<'a>(table: &mut Table<'a>, rows: &Rows<'a, Trajectory>) {
    table.field(["x", "cm", "position at the first hit"], rows, |track| Line::from(track).x);
    table.field(["y", "cm", "position at the first hit"], rows, |track| Line::from(track).y);
    table.field(["z", "cm", "position at the first hit"], rows, |track| Line::from(track).z);
    table.field(["slope_x", "", "dx / dz"], rows, |track| Line::from(track).slope_x);
    table.field(["slope_y", "", "dy / dz"], rows, |track| Line::from(track).slope_y);
    table.field(["phi", "rad", "azimuth of the direction towards +z"], rows, |track| {
        let Line { slope_x, slope_y, .. } = track.into();
        atan2(slope_y, slope_x)
    });
    table.field(["eta", "", "pseudorapidity of that direction"], rows, |track| {
        let Line { slope_x, slope_y, .. } = track.into();
        asinh(1.0 / (slope_x * slope_x + slope_y * slope_y).sqrt().max(LEAST_SLOPE))
    });
    table.field(["q_over_pt", "1/GeV", "0, as there is no field"], rows, |_| 0f32);
    table.field(["pt", "GeV", "null, as there is no field"], rows, |_| None::<f32>);
    table.field(["charge", "e", "null, as there is no field"], rows, |_| None::<i32>);
    let parameters = [("x", "cm"), ("y", "cm"), ("slope_x", ""), ("slope_y", "")];
    add_covariance(table, "", &parameters, rows, |track, entry| Line::from(track).covariance[entry]);
}

pub(super) fn members<'a>(origin: &'a Origin, hits: &'a Given, found: &'a SiliconTracks) -> Table<'a> {
    let owners = Owners::from_starts(&found.hits.starts, found.tracks.iter().map(|track| track.event));
    let mut table = Table::new(Kind::HitLists.table(), found.hits.rows.len());
    owners.add_ids(&mut table, TRACK_ID, origin.its_track_ids.as_deref());
    table.field(HIT_ID, &Rows::new([&*found.hits.rows]), |&row| hits.id(row));
    table.field(LAYER, &Rows::new([&*found.layers]), |&layer| layer as i32);
    owners.add_events(&mut table, origin);
    table
}

/// The text of a TrackML submission. A shared hit goes to the first of its longest tracks.
pub(super) fn submission(origin: &Origin, hits: &Given, found: &SiliconTracks) -> String {
    let mut owners = vec![(0, 0); hits.rows() as usize];
    for (number, list) in (1..).zip(found.hits.starts.windows(2)) {
        for &row in &found.hits.rows[list[0] as usize..list[1] as usize] {
            let owner: &mut (u32, u32) = &mut owners[row as usize];
            if list[1] - list[0] > owner.0 {
                *owner = (list[1] - list[0], number);
            }
        }
    }
    let event = |rank: u32| origin.events.as_ref().map_or(0, |events| events[rank as usize]);
    let rows = (0..).zip(origin.hits.iter().flatten()).zip(owners);
    let lines =
        rows.map(|((row, hit), (_, track))| format!("{},{},{track}\n", event(hit.event), hits.id(row)));
    [SUBMISSION_HEADER.to_owned()].into_iter().chain(lines).collect()
}
