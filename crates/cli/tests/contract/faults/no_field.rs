//! With the magnet off.

use super::bench::Bench;
use super::hits::{Hits, Signal, spray};

#[test]
fn tracks_are_found_and_every_table_marks_their_momentum_unmeasured() {
    for (preset, signal, tables) in [
        ("alice", Signal::Digits, &["its_tracks", "tpc_tracks", "tracks"][..]),
        ("alice", Signal::Points, &["its_tracks", "tpc_tracks", "tracks"]),
        ("sphenix", Signal::Digits, &["tpc_tracks"]),
        ("trackml", Signal::Points, &["its_tracks", "tracks"]),
    ] {
        let bench = Bench::with(preset, &["field.bz=0"]);
        // Clear of the sectors' edges, where a straight track meets no pad.
        let mut launches = spray(40);
        let tpc = &bench.detector.tpc;
        launches.retain(|launch| {
            let phi = f64::from(launch.momentum[1].atan2(launch.momentum[0]));
            !bench.detector.has_tpc() || (0..tpc.sectors).any(|n| (phi - tpc.sector_angle(n)).cos() > 0.99)
        });
        let hits = Hits::of(&bench.detector, &launches, signal);
        let outcome = bench.run(&hits.tables());
        assert_eq!(outcome.track_tables(), tables);
        for &table in tables {
            assert_eq!(outcome.count(table), launches.len(), "{preset}, {signal:?}, {table}");
            for track in outcome.rows(table) {
                assert!(!track.has("pt") && !track.has("charge") && track["ndf"] > 0.0, "{table}: {track:?}");
                let is_of_momentum = |column: &str| column.contains("q_over_pt");
                assert!(
                    track.0.iter().all(|(column, &value)| !is_of_momentum(column) || value == 0.0),
                    "{track:?}"
                );
                assert!(track.without_error().into_iter().all(is_of_momentum), "{table}: {track:?}");
            }
        }
        if tables.contains(&"tracks") {
            let [vertex] = &outcome.rows("vertices")[..] else { panic!("{preset}: not one vertex") };
            assert!(vertex["z"].abs() < 0.005 && vertex["sum_pt2"] == 0.0, "{vertex:?}");
        }
        if let Some(tracklets) = hits.0.get("trd_tracklets") {
            let attached = outcome.count("trd_track_tracklets");
            assert!(100 * attached >= 95 * tracklets.len(), "{attached} of {}", tracklets.len());
        }
    }
}
