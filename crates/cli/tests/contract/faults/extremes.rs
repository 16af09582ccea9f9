//! Tracks at both ends of the range of curvature, beside ordinary ones. Those go up in z, and these down.

use driftline_sim::Launch;

use super::bench::Bench;
use super::hits::{Hits, SIGNALS, Signal, pion, spray};
use super::outcome::{Outcome, Row};

const ORDINARY: usize = 10;
const ELECTRON: f32 = 0.000_511;
/// What no other track can change. The rest is of ids, or given at the vertex.
const OWN_COLUMNS: [&str; 5] = ["chi2", "ndf", "outer_q_over_pt", "outer_z", "trd_tracklets"];

fn tracks(outcome: &Outcome, table: &str, way: f64) -> Vec<Row> {
    outcome.rows(table).into_iter().filter(|track| way * track["tan_lambda"] > 0.0).collect()
}

/// Checks that all errors are positive, and that the ordinary tracks are the same without the others.
fn run_beside_ordinary(bench: &Bench, hits: &Hits) -> Outcome {
    let mut ordinary = hits.clone();
    ordinary.0.values_mut().for_each(|rows| rows.retain(|row| row[0] < ORDINARY as f64));
    let (all, alone) = (bench.run(&hits.tables()), bench.run(&ordinary.tables()));
    for table in all.track_tables() {
        let fits = |outcome| {
            let mut tracks = tracks(outcome, table, 1.0);
            tracks.sort_by(|a, b| a["chi2"].total_cmp(&b["chi2"]));
            let is_own = |column: &str| {
                if table == "tracks" { OWN_COLUMNS.contains(&column) } else { column != "track_id" }
            };
            tracks.iter_mut().for_each(|track| track.0.retain(|column, _| is_own(column)));
            tracks
        };
        assert_eq!((ORDINARY, fits(&all)), (alone.count(table), fits(&alone)), "{table}");
        for track in all.rows(table) {
            assert!(track.without_error().is_empty() && track["ndf"] > 0.0, "{table}: {track:?}");
        }
    }
    all
}

#[test]
fn tracks_of_1_tev_have_finite_fits_that_cover_the_truth() {
    for (preset, signal) in
        [("alice", Signal::Digits), ("alice", Signal::Points), ("trackml", Signal::Points)]
    {
        let bench = Bench::new(preset);
        let stiff = [pion(1000.0, 0.17, -0.3), pion(-1000.0, 2.27, -0.6)];
        let hits = Hits::of(&bench.detector, &[&spray(ORDINARY)[..], &stiff].concat(), signal);
        let outcome = run_beside_ordinary(&bench, &hits);
        for table in outcome.track_tables() {
            let found = tracks(&outcome, table, -1.0);
            assert_eq!(found.len(), 2, "{preset}, {table}");
            for track in found {
                let (particle, truth) =
                    if track["phi"] < 1.0 { (ORDINARY, 0.001) } else { (ORDINARY + 1, -0.001) };
                assert!(track.pull(truth).abs() < 4.0 && track["pt"] > 30.0, "{table}: {track:?}");
                if track.has("trd_tracklets") {
                    assert_eq!(track["trd_tracklets"], hits.count("trd_tracklets", particle));
                }
            }
        }
    }
}

/// A pion of 50 MeV stops in the first layers, so those from the beam are electrons.
#[test]
fn tracks_of_50_mev_have_their_momentum() {
    let bench = Bench::new("alice");
    let in_silicon =
        [pion(0.05, 1.0, -0.3), pion(-0.05, 4.0, -0.5)].map(|pion| Launch { mass: ELECTRON, ..pion });
    let in_gas = [
        Launch { vertex: [140.0, 25.0, -10.0], ..pion(0.05, 0.2, -0.3) },
        Launch { vertex: [-140.0, -25.0, -10.0], mass: ELECTRON, ..pion(-0.05, 3.3, -0.4) },
    ];
    for signal in SIGNALS {
        let hits = Hits::of(&bench.detector, &[&spray(ORDINARY)[..], &in_silicon, &in_gas].concat(), signal);
        let outcome = run_beside_ordinary(&bench, &hits);
        let mut found = tracks(&outcome, "tpc_tracks", -1.0);
        found.sort_by(|a, b| a["charge"].total_cmp(&b["charge"]));
        assert_eq!(found.len(), 2);
        for (track, truth) in found.iter().zip([-20.0, 20.0]) {
            assert!((track["q_over_pt"] / truth - 1.0).abs() < 0.08 && track["legs"] > 1.0, "{track:?}");
        }
        let found = tracks(&outcome, "its_tracks", -1.0);
        assert_eq!(found.len(), 2);
        for track in found {
            let truth = 20.0_f64.copysign(track["phi"]);
            assert!(track.pull(truth).abs() < 3.0 && track["charge"] == truth.signum(), "{track:?}");
        }
        assert_eq!(tracks(&outcome, "tracks", -1.0).len(), 4);
    }
}

#[test]
fn exactly_collinear_hits_give_straight_tracks_with_errors() {
    for preset in ["alice", "star", "sphenix"] {
        let bench = Bench::new(preset);
        let mut hits = Hits::of(&bench.detector, &spray(ORDINARY), Signal::Points);
        for (particle, phi) in (ORDINARY as i32..).zip([0.0, std::f64::consts::FRAC_PI_2, 2.3]) {
            hits.add_line(&bench.detector, particle, phi, -0.5);
        }
        let outcome = run_beside_ordinary(&bench, &hits);
        for table in outcome.track_tables() {
            let found = tracks(&outcome, table, -1.0);
            assert_eq!(found.len(), 3, "{preset}, {table}");
            for track in found {
                assert!(
                    track.pull(0.0).abs() < 0.1 && (0.0..0.1).contains(&track["chi2"]),
                    "{table}: {track:?}"
                );
                assert_eq!(track.has("pt"), track["q_over_pt"] != 0.0, "{table}: {track:?}");
            }
        }
    }
}
