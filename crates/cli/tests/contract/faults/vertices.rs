//! Vertices from very few tracks and from very many.

use driftline::{Step, Tables};
use driftline_sim::Launch;

use super::bench::Bench;
use super::hits::{Hits, Signal, batch, spray};
use super::outcome::{Outcome, Row};

const Z: f32 = 1.5;

fn collision(bench: &Bench, tracks: usize, signal: Signal) -> Hits {
    let launches = spray(tracks).into_iter().map(|launch| Launch { vertex: [0.0, 0.0, Z], ..launch });
    Hits::of(&bench.detector, &Vec::from_iter(launches), signal)
}

/// A table of these tracks, with the columns that none leaves null.
fn alone(tracks: &[Row]) -> Tables {
    let columns: Vec<_> =
        tracks[0].0.keys().filter(|column| tracks.iter().all(|track| track.has(column))).collect();
    let rows: Vec<Vec<_>> =
        tracks.iter().map(|track| columns.iter().map(|column| track[column]).collect()).collect();
    let mut tables = Tables::default();
    tables.insert("tracks", batch(&columns, &rows));
    tables
}

/// The number of its tracks.
#[track_caller]
fn only_vertex(outcome: &Outcome) -> usize {
    let [vertex] = &outcome.rows("vertices")[..] else { panic!("{:?}", outcome.rows("vertices")) };
    let pull = (vertex["z"] - f64::from(Z)) / vertex["cov_z_z"].sqrt();
    assert!(vertex.without_error().is_empty() && pull.abs() < 4.0, "{vertex:?}");
    assert_eq!(vertex["tracks"] as usize, outcome.count("vertex_tracks"));
    vertex["tracks"] as usize
}

#[test]
fn one_track_gives_no_vertex_and_two_or_two_thousand_give_one() {
    for (preset, table) in [("alice", "its_hits"), ("mpd", "tpc_points")] {
        let bench = Bench::new(preset);
        for count in [1, 2, 2000] {
            let hits = collision(&bench, count, Signal::Points).only(table);
            let of_hits = bench.run_steps(&hits.tables(), &[Step::Vertices]);
            let tracks = of_hits.rows("tracks");
            for outcome in [of_hits, bench.run(&alone(&tracks))] {
                if count == 1 {
                    assert_eq!(
                        [tracks.len(), outcome.count("vertices"), outcome.count("vertex_tracks")],
                        [1, 0, 0]
                    );
                    assert!(!tracks[0].has("vertex_id"));
                } else {
                    let fitted = only_vertex(&outcome);
                    assert!(fitted <= count && 100 * fitted >= 97 * count, "{preset}: {fitted} of {count}");
                }
            }
        }
    }
}

#[test]
fn a_track_with_zero_error_is_skipped_and_counted() {
    let bench = Bench::new("alice");
    let tracks = bench.run(&collision(&bench, 10, Signal::Points).tables()).rows("tracks");
    let without = bench.run(&alone(&tracks[1..]));
    for zeroed in ["cov_", "cov_u_u", "cov_z_z", "cov_phi_phi", "cov_tan_lambda_tan_lambda"] {
        let mut tracks = tracks.clone();
        tracks[0]
            .0
            .iter_mut()
            .filter(|(column, _)| column.starts_with(zeroed))
            .for_each(|(_, value)| *value = 0.0);
        let outcome = bench.run(&alone(&tracks));
        assert_eq!((only_vertex(&outcome), outcome.checksum()), (9, without.checksum()), "{zeroed}");
        assert_eq!(outcome.losses(), [("unsound_tracks", 1)]);
        assert!(outcome.warnings()[0].starts_with("1 tracks had no fit, or zero or unsound errors"));
    }
}

#[test]
fn a_given_track_with_no_z_is_counted_once() {
    let bench = Bench::new("alice");
    let mut hits = collision(&bench, 10, Signal::Digits);
    hits.0.remove("trd_tracklets");
    hits.0.get_mut("its_hits").unwrap().retain(|hit| hit[0] >= 3.0);
    let outcome = bench.run(&alone(&bench.run(&hits.tables()).rows("tracks")));
    assert_eq!((only_vertex(&outcome), outcome.losses()), (7, vec![("tracks_without_z", 3)]));
    assert!(outcome.warnings().is_empty(), "{:?}", outcome.warnings());
}
