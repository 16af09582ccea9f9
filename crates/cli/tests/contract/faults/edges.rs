//! Tracks along the axes, the sectors' edges and the central electrode.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use driftline_detector::Detector;

use super::bench::Bench;
use super::hits::{Hits, SIGNALS, Signal, pion};
use super::outcome::{Outcome, Row};

/// The curvature of 1 GeV in 1 T, in 1/cm.
const BEND: f64 = 0.002_997_924_58;

fn angle_between(a: f64, b: f64) -> f64 {
    ((a - b + PI).rem_euclid(TAU) - PI).abs()
}

fn sector_edges(Detector { tpc, .. }: &Detector) -> Vec<f64> {
    (0..tpc.sectors).map(|sector| tpc.sector_angle(sector) + PI / f64::from(tpc.sectors)).collect()
}

fn edges_and_axes(detector: &Detector) -> Vec<f64> {
    let axes = [0.0, FRAC_PI_2, PI, -FRAC_PI_2];
    let is_other = |edge: &f64| axes.iter().all(|&axis| angle_between(*edge, axis) > 0.01);
    sector_edges(detector).into_iter().filter(is_other).chain(axes).collect()
}

/// The one track that left the origin at each of the azimuths, from a table that has no others.
#[track_caller]
fn one_along_each(outcome: &Outcome, table: &str, bz: f32, azimuths: &[f64]) -> Vec<Row> {
    let tracks = outcome.rows(table);
    assert_eq!(tracks.len(), azimuths.len(), "{table}");
    let start = |track: &Row| {
        let half_turn = 0.5 * BEND * f64::from(bz) * track["q_over_pt"] * track["x"].hypot(track["y"]);
        track["phi"] + 2.0 * half_turn.asin()
    };
    let along = |&phi: &f64| {
        let found = tracks.iter().find(|track| angle_between(start(track), phi) < 0.03);
        found.unwrap_or_else(|| panic!("{table} has no track along {phi}")).clone()
    };
    azimuths.iter().map(along).collect()
}

#[test]
fn tracks_of_both_charges_are_found_once_and_whole() {
    for preset in ["alice", "star", "sphenix"] {
        let bench = Bench::new(preset);
        let (azimuths, bz) = (edges_and_axes(&bench.detector), bench.detector.field.bz);
        for (pt, tan_lambda) in [(1.5, 0.4), (-1.5, -0.4), (1.5, 0.0), (-1.5, 0.0)] {
            let launches: Vec<_> = azimuths.iter().map(|&phi| pion(pt, phi, tan_lambda)).collect();
            let points = Hits::of(&bench.detector, &launches, Signal::Points);
            for signal in SIGNALS {
                println!("{preset}, {signal:?}, pT {pt}, tan λ {tan_lambda}");
                let hits = Hits::of(&bench.detector, &launches, signal);
                let outcome = bench.run(&hits.tables());
                if bench.detector.has_silicon() {
                    // Anywhere, scattering puts about one hit in a thousand outside the search's gate.
                    assert!(outcome.count("its_hits") - outcome.count("its_track_hits") <= 1);
                }
                for table in outcome.track_tables() {
                    for (particle, track) in one_along_each(&outcome, table, bz, &azimuths).iter().enumerate()
                    {
                        let (rows, layers) =
                            (points.count("tpc_points", particle), hits.count("its_hits", particle));
                        let is_whole = match table {
                            "tpc_tracks" => track["clusters"] >= 0.9 * rows,
                            "its_tracks" => track["hits"] >= layers - 1.0,
                            _ => {
                                track["tpc_clusters"] >= 0.9 * rows
                                    && track["its_hits"] >= layers - 1.0
                                    && track["trd_tracklets"] == hits.count("trd_tracklets", particle)
                            }
                        };
                        assert!(is_whole, "{table}, with {rows} rows and {layers} layers: {track:?}");
                        assert!(
                            track.pull(1.0 / pt).abs() < 5.0 && track["charge"] == pt.signum(),
                            "{track:?}"
                        );
                        assert!((track["tan_lambda"] - tan_lambda).abs() < 0.015, "{track:?}");
                    }
                }
            }
        }
    }
}

/// Rounding puts such points into one sector or the other, row by row.
#[test]
fn points_exactly_on_an_edge_make_one_whole_track() {
    for preset in ["alice", "star", "sphenix"] {
        for settings in [&[][..], &["field.bz=0"]] {
            let bench = Bench::with(preset, settings);
            let (detector, azimuths) = (&bench.detector, edges_and_axes(&bench.detector));
            let (rows, layers) = (detector.tpc.pad_rows().len() as f64, detector.silicon.layers.len() as f64);
            for tan_lambda in [0.0, 0.3] {
                println!("{preset}, {settings:?}, tan λ {tan_lambda}");
                let mut hits = Hits::default();
                (0..).zip(&azimuths).for_each(|(n, &phi)| hits.add_line(detector, n, phi, tan_lambda));
                let outcome = bench.run(&hits.tables());
                for table in outcome.track_tables() {
                    let (column, all) = match table {
                        "tpc_tracks" => ("clusters", rows),
                        "its_tracks" => ("hits", layers),
                        _ => ("hits", rows + layers),
                    };
                    for track in one_along_each(&outcome, table, detector.field.bz, &azimuths) {
                        assert_eq!(track[column], all, "{table}: {track:?}");
                    }
                }
            }
        }
    }
}

/// A track beside the pads still leaves charge on the last ones, row after row, which bends its fit.
/// The bounds on the mean pull are just above what is left of that.
#[test]
fn a_stiff_track_along_an_edge_is_bent_little_and_keeps_its_match() {
    for (preset, bounds) in [("alice", [1.7, 2.5]), ("alice-run1", [2.8, 3.4])] {
        let bench = Bench::new(preset);
        let (azimuths, bz) = (sector_edges(&bench.detector), bench.detector.field.bz);
        for (pt, bound) in [5.0, -10.0].into_iter().zip(bounds) {
            let launches: Vec<_> = azimuths.iter().map(|&phi| pion(pt, phi, 0.4)).collect();
            let outcome = bench.run(&Hits::of(&bench.detector, &launches, Signal::Digits).tables());
            let tracks = one_along_each(&outcome, "tpc_tracks", bz, &azimuths);
            let pull = tracks.iter().map(|track| track.pull(1.0 / pt)).sum::<f64>() / tracks.len() as f64;
            assert!(pull.abs() < bound, "{preset}, pT {pt}: {pull}");
            // None is left unmatched.
            assert_eq!(outcome.count("tracks"), azimuths.len(), "{preset}, pT {pt}");
        }
    }
}
