//! The tables of tracks that cross several detectors.

use driftline_io::{Number, Rows, Table};
use driftline_matching::{HitResidual, Source};
use driftline_track::{NONE, Trajectory};
use driftline_trd::TrdMatch;
use driftline_vertex::AtVertex;

use super::columns::{Owners, StateColumns, add_events, add_times, id_of, microseconds};
use super::silicon::{HIT_ID, LAYER, add_quality};
use crate::Config;
use crate::frame::{Kind, Origin, Parameters};
use crate::pipeline::{CombinedTracks, Lists, LooseHits, Outcome, TrdTracklets};
use crate::stored;

fn present(index: u32) -> Option<usize> {
    (index != NONE).then_some(index as usize)
}

pub(super) fn tracks<'a>(
    origin: &'a Origin,
    config: &Config,
    outcome: &'a Outcome,
    combined: &'a CombinedTracks,
) -> Table<'a> {
    let (sources, particle) = (&Rows::new([&*combined.sources]), config.particle());
    let (fits, rows) = (&Rows::new([&*combined.fits]), &Rows::new([&*combined.at_vertices]));
    let mut table = Table::new(stored::TRACKS, rows.count());
    table.row_number("track_id", "the combined track");
    add_events(&mut table, origin, fits, |fit| fit.event);
    let id = |ids: &'a Option<Vec<i64>>, track: u32| present(track).map(|track| id_of(ids.as_deref(), track));
    let about = ["tpc_track_id", "", "its TPC track; null if none"];
    table.field(about, sources, move |source| id(&origin.tpc_track_ids, source.tpc));
    let about = ["its_track_id", "", "its silicon track; null if none, also if it has loose silicon hits"];
    table.field(about, sources, move |source| id(&origin.its_track_ids, source.silicon));
    table.field(["vertex_id", "", "its vertex; null if none"], rows, move |at| id(&None, at.vertex));

    let place = "at the closest approach to its vertex, or else to the beam line";
    let state = move |at: &AtVertex| Parameters::of(&at.state, particle);
    let closest = StateColumns { prefix: "", place, rows, state };
    closest.add_parameters(&mut table);
    closest.add_kinematics(&mut table);
    let mut add_impact = |about, value: fn(&AtVertex) -> f32| {
        table.field(about, rows, move |at| (at.d0_error > 0.0).then(|| value(at)));
    };
    add_impact(["d0", "cm", "how far it passes to the left of its vertex or the beam line"], |at| at.d0);
    add_impact(["z0", "cm", "its z less that of its vertex or the beam's centre"], |at| at.z0);
    add_impact(["d0_error", "cm", "the track's own error of d0"], |at| at.d0_error);
    add_impact(["z0_error", "cm", "the track's own error of z0"], |at| at.z0_error);
    add_quality(&mut table, fits);
    add_parts(&mut table, outcome, sources);
    add_times(&mut table, fits, |fit| fit.timing);
    table
        .field(["t0_sigma", "us", "error of t0; 0 if only its range is known"], fits, |fit| fit.timing.sigma);
    closest.add_covariance(&mut table);
    let state = move |fit: &Trajectory| Parameters::of(&fit.outer, particle);
    let place = "at the last hit, if the collision was at t0";
    let outer = StateColumns { prefix: "outer_", place, rows: fits, state };
    outer.add_parameters(&mut table);
    outer.add_covariance(&mut table);
    table
}

/// What each detector contributes.
fn add_parts<'a>(table: &mut Table<'a>, outcome: &'a Outcome, sources: &Rows<'a, Source>) {
    table.field(["its_hits", "", "silicon hits, of its silicon track or loose"], sources, |source| {
        let track = outcome.silicon.as_ref().zip(present(source.silicon));
        track.map_or(source.extension_hits, |(found, track)| found.tracks[track].hits) as i32
    });
    let is_pair = |source: &Source| source.tpc != NONE && source.silicon != NONE;
    let about = ["match_chi2", "", "chi-square between its TPC and silicon tracks; null without both"];
    table.field(about, sources, move |source| is_pair(source).then_some(source.chi2));
    let about = ["match_log_odds", "", "natural logarithm of the odds of that match against chance"];
    table.field(about, sources, move |source| is_pair(source).then_some(source.log_odds));

    let parts = outcome.tpc.iter().flat_map(|output| &output.tracks);
    let tpc = Rows::new(parts.map(|part| &part[..]));
    let same = tpc.clone();
    table.field(["tpc_clusters", "", "clusters of its TPC track"], sources, move |source| {
        present(source.tpc).map_or(0, |track| same.at(track).clusters as i32)
    });
    table.field(["dedx", "ADC counts/cm", "that of its TPC track; null if none"], sources, move |source| {
        present(source.tpc).map(|track| tpc.at(track).dedx).filter(|&dedx| dedx > 0.0)
    });
    if let Some(TrdTracklets { matches, .. }) = &outcome.trd {
        let mut trd = TrdColumns { table, sources, matches };
        trd.add(["trd_tracklets", "", "TRD tracklets on it"], |found| found.tracklets as i32);
        trd.add(["trd_chi2", "", "their chi-square; 0 if none"], |found| found.chi2);
        trd.add(["trd_time", "us", "time of their trigger; 0 if none"], |found| microseconds(found.time));
        let meaning = "whether another trigger, or other tracklets, fit almost as well";
        trd.add(["trd_ambiguous", "", meaning], |found| found.ambiguous != 0);
    }
}

struct TrdColumns<'r, 'a> {
    table: &'r mut Table<'a>,
    sources: &'r Rows<'a, Source>,
    matches: &'a [TrdMatch],
}

impl<'a> TrdColumns<'_, 'a> {
    fn add<N: Number + 'a>(&mut self, about: [&str; 3], value: fn(TrdMatch) -> N) {
        let matches = self.matches;
        let found =
            move |source: &Source| present(source.tpc).map(|track| matches[track]).unwrap_or_default();
        self.table.field(about, self.sources, move |source| value(found(source)));
    }
}

/// A table with one list of rows of `kind` for each TPC track, which are the first combined ones.
fn lists<'a>(
    origin: &'a Origin,
    combined: &CombinedTracks,
    (name, kind): (&'static str, Kind),
    about: [&str; 3],
    lists: &'a Lists,
) -> Table<'a> {
    let given = origin.table(kind).expect("rows are listed only of a table that was read");
    let owners = Owners::from_starts(&lists.starts, combined.fits.iter().map(|fit| fit.event));
    let mut table = Table::new(name, lists.rows.len());
    owners.add_ids(&mut table, ["tpc_track_id", "", "the TPC track"], origin.tpc_track_ids.as_deref());
    table.field(about, &Rows::new([&*lists.rows]), |&row| given.id(row));
    owners.add_events(&mut table, origin);
    table
}

pub(super) fn loose_hits<'a>(
    origin: &'a Origin,
    combined: &CombinedTracks,
    loose: &'a LooseHits,
) -> Table<'a> {
    let mut table = lists(origin, combined, (stored::ITS_LOOSE_HITS, Kind::Hits), HIT_ID, &loose.hits);
    table.field(LAYER, &Rows::new([&*loose.layers]), |&layer| layer as i32);
    table
}

pub(super) fn tracklets<'a>(
    origin: &'a Origin,
    combined: &CombinedTracks,
    trd: &'a TrdTracklets,
) -> Table<'a> {
    let about =
        ["tracklet_id", "", "a tracklet on it, in flight order: its id, or else its row number from 0"];
    lists(origin, combined, (stored::TRD_TRACK_TRACKLETS, Kind::Tracklets), about, &trd.tracklets)
}

pub(super) fn residuals<'a>(origin: &'a Origin, combined: &'a CombinedTracks, is_barrel: bool) -> Table<'a> {
    let rows = &Rows::new(combined.residuals.iter().map(|part| &**part));
    let mut table = Table::new(stored::RESIDUALS, rows.count());
    let ids = origin.its_track_ids.as_deref().filter(|_| !is_barrel);
    let about = ["track_id", "", "its track in `tracks`, or on a telescope in `its_tracks`"];
    table.field(about, rows, move |hit| id_of(ids, hit.track as usize));
    add_events(&mut table, origin, rows, |hit| combined.fits[hit.track as usize].event);
    for (name, detector, given) in [
        ("hit_id", HitResidual::SILICON, origin.table(Kind::Hits)),
        ("cluster_id", HitResidual::TPC, origin.tpc_table()),
        ("tracklet_id", HitResidual::TRD, origin.table(Kind::Tracklets)),
    ] {
        table.field([name, "", "the hit; null if it is another detector's"], rows, move |hit| {
            given.filter(|_| hit.detector == detector).map(|given| given.id(hit.row))
        });
    }
    let known = |hit: &HitResidual, value: f32| (hit.sigma_u > 0.0).then_some(value);
    let meaning = "how far the hit lies to the left of the track of all other hits; null if the fit failed";
    table.field(["u", "cm", meaning], rows, move |hit| known(hit, hit.u));
    table.field(["v", "cm", "the same along z, or on a telescope along y"], rows, move |hit| {
        known(hit, hit.z)
    });
    table
        .field(["sigma_u", "cm", "error of u, from hit and track"], rows, move |hit| known(hit, hit.sigma_u));
    table
        .field(["sigma_v", "cm", "error of v, from hit and track"], rows, move |hit| known(hit, hit.sigma_z));
    table
}
