//! All detectors together, on simulated frames.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::support::{Scratch, count, csv, has_opencl, warns};

const TRACKS: &str = "out/tracks.parquet";
const HIT_COLUMNS: [&str; 5] = ["x", "y", "z", "layer", "rof"];
const TRACKLET_COLUMNS: [&str; 7] = ["sector", "layer", "time", "x", "y", "z", "slope"];

fn tables(summary: &serde_json::Value) -> Vec<&str> {
    summary["counts"].as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn combined_tracks_are_one_particles_and_start_at_its_collision() {
    let scratch = Scratch::with_barrel("");
    let summary = scratch.run("frame");
    let (owners, members) = (
        scratch.column("frame/its_hit_truth.parquet", "particle_id"),
        scratch.rows("out/its_track_hits.parquet", &["track_id", "hit_id"]),
    );
    let particle_of: BTreeMap<_, _> =
        members.iter().map(|row| (row[0] as usize, owners[row[1] as usize])).collect();
    let particles =
        scratch.rows("frame/particles.parquet", &["particle_id", "time", "vz", "px", "py", "charge"]);
    let vertices = scratch.rows("out/vertices.parquet", &["z", "time", "tracks"]);
    let columns = ["tpc_track_id", "its_track_id", "vertex_id", "q_over_pt", "z", "z0"];
    let tracks = scratch.nullable_rows(TRACKS, &columns);
    let pairs: Vec<Vec<f64>> = tracks.iter().filter_map(|track| track.iter().copied().collect()).collect();
    let is_right = |pair: &&Vec<f64>| {
        let vertex = &vertices[pair[2] as usize];
        assert!((pair[4] - pair[5] - vertex[0]).abs() < 1e-4, "z0 counts from the vertex");
        particles.iter().find(|particle| particle[0] == particle_of[&(pair[1] as usize)]).is_some_and(
            |particle| {
                let ratio = pair[3] * particle[3].hypot(particle[4]) / particle[5];
                (ratio - 1.0).abs() < 0.1
                    && (vertex[0] - particle[2]).abs() < 0.2
                    && (vertex[1] - particle[1]).abs() < 0.5
            },
        )
    };
    let right = pairs.iter().filter(is_right).count();
    assert!(right > 30 && 10 * right > 8 * pairs.len(), "{right} of {}", pairs.len());

    // Each detector's track is in exactly one row.
    for (column, table) in [(0, "tpc_tracks"), (1, "its_tracks")] {
        let mut ids: Vec<_> = tracks.iter().filter_map(|track| track[column]).map(|id| id as u64).collect();
        ids.sort_unstable();
        assert_eq!(ids, Vec::from_iter(0..count(&summary, table)));
    }
    let mut sizes = vec![0.0; vertices.len()];
    for member in scratch.rows("out/vertex_tracks.parquet", &["vertex_id", "track_id"]) {
        assert_eq!(tracks[member[1] as usize][2], Some(member[0]));
        sizes[member[0] as usize] += 1.0;
    }
    assert_eq!(sizes, vertices.iter().map(|vertex| vertex[2]).collect::<Vec<_>>());
    let tracklets: f64 = scratch.column(TRACKS, "trd_tracklets").iter().sum();
    assert!(tracklets > 0.0 && tracklets as u64 == count(&summary, "trd_track_tracklets"));
}

#[test]
fn no_device_and_no_limit_changes_the_result() {
    let scratch = Scratch::with_barrel("");
    let bench = scratch.succeed("bench frame --residuals --backend cpu --repeat 1 --json");
    let expected: serde_json::Value = serde_json::from_str(&bench).unwrap();
    for stage in ["clusters", "matching", "vertices", "trd", "refit"] {
        assert!(expected["stages"][stage].is_f64(), "{stage}");
    }
    let limit = format!("--memory-limit {}", expected["peak_device_bytes"].as_u64().unwrap() / 2);
    let mut others = vec!["cpu --threads 1 --no-overlap".to_owned(), format!("cpu {limit}")];
    if has_opencl() {
        others.extend(["", "--no-overlap", &limit].map(|flags| format!("opencl --no-specialise {flags}")));
    }
    for flags in others {
        let found = scratch.run(&format!("frame --residuals --backend {flags}"));
        assert_eq!(
            [&found["checksum"], &found["dropped"]],
            [&expected["checksum"], &expected["dropped"]],
            "{flags}"
        );
    }
}

#[test]
fn the_order_of_rows_changes_nothing() {
    let scratch = Scratch::with_barrel("");
    let expected = scratch.run("frame --residuals");
    for (table, id, columns) in
        [("its_hits", "Hit Id", &HIT_COLUMNS[..]), ("trd_tracklets", "tracklet_id", &TRACKLET_COLUMNS)]
    {
        let file = format!("frame/{table}.parquet");
        let mut rows = scratch.rows(&file, columns);
        rows.iter_mut().enumerate().for_each(|(row, values)| values.push(row as f64));
        rows.sort_by_key(|values| (values[columns.len()] as u32).wrapping_mul(2_654_435_761));
        std::fs::remove_file(scratch.path(&file)).unwrap();
        scratch.write(&format!("frame/{table}.csv"), csv(&[columns, &[id]].concat(), &rows));
    }
    assert_eq!(scratch.run("frame --residuals")["checksum"], expected["checksum"]);
}

#[test]
fn a_step_brings_those_that_it_needs() {
    let scratch = Scratch::with_barrel("");
    let all = scratch.run("frame");
    assert_eq!(tables(&scratch.run("frame --steps its")), ["its_hits", "its_track_hits", "its_tracks"]);
    assert_eq!(
        tables(&scratch.run("frame --steps tpc")),
        ["tpc_clusters", "tpc_track_clusters", "tpc_tracks"]
    );
    assert_eq!(scratch.run("frame --steps trd")["checksum"], all["checksum"]);
    let matched = scratch.run("frame --steps match");
    assert_eq!(scratch.run("frame --steps vertices")["checksum"], matched["checksum"]);
    assert_eq!(tables(&matched).len() + 2, tables(&all).len());

    std::fs::rename(scratch.path("frame/its_hits.parquet"), scratch.path("its_hits.parquet")).unwrap();
    let without = scratch.run("frame");
    assert!(
        count(&without, "trd_track_tracklets") > 0 && count(&without, "tracks") == count(&all, "tpc_tracks")
    );
    scratch.fail("run frame -o out --steps vertices", "`vertices`: it needs its_hits");
    let alone = scratch.run("its_hits.parquet --detector frame/detector.toml");
    assert!(count(&alone, "vertices") > 0 && count(&alone, "tracks") == count(&all, "its_tracks"));
}

#[test]
fn a_triggered_tpc_gives_vertices_if_asked() {
    let scratch = Scratch::with_frame("");
    assert!(scratch.run("frame")["counts"]["vertices"].is_null());
    scratch.run("frame --steps vertices");
    let collisions = scratch.column("frame/collisions.parquet", "z");
    let vertices = scratch.rows("out/vertices.parquet", &["event", "z"]);
    let is_found = |event: &usize| {
        vertices.iter().any(|v| v[0] == *event as f64 && (v[1] - collisions[*event]).abs() < 1.0)
    };
    assert_eq!((0..3).filter(is_found).count(), 3, "{vertices:?} for {collisions:?}");
}

#[test]
fn tables_share_their_events() {
    let scratch = Scratch::with_barrel("--set tpc.readout=triggered");
    // Without the silicon's first event, the others' ranks would differ between the tables.
    let columns = ["event", "x", "y", "z"];
    let mut hits = scratch.rows("frame/its_hits.parquet", &columns);
    hits.retain(|hit| hit[0] > 0.0);
    std::fs::remove_file(scratch.path("frame/its_hits.parquet")).unwrap();
    scratch.write("frame/its_hits.csv", csv(&columns, &hits));
    assert_eq!(scratch.run("frame")["events"], 10);
    let tracks = scratch.nullable_rows(TRACKS, &["event", "tpc_track_id", "its_track_id"]);
    let pairs: Vec<Vec<f64>> = tracks.iter().filter_map(|track| track.iter().copied().collect()).collect();
    let [tpc, its] =
        ["tpc", "its"].map(|name| scratch.column(&format!("out/{name}_tracks.parquet"), "event"));
    assert!(pairs.iter().all(|pair| [tpc[pair[1] as usize], its[pair[2] as usize]] == [pair[0]; 2]));
    let events = BTreeSet::from_iter(pairs.iter().map(|pair| pair[0] as u32));
    assert!(events.len() > 5 && !events.contains(&0), "{events:?}");

    scratch.write("frame/its_hits.csv", "x,y,z\n2.3,0,0\n");
    scratch.fail(
        "run frame -o out",
        "its_hits.csv: has no `event` column, but frame/tpc_digits.parquet has one",
    );
}

#[test]
fn any_table_may_be_empty() {
    let scratch = Scratch::with_barrel("");
    let headers = [
        ("tpc_digits", "sector,row,pad,time,adc".to_owned()),
        ("its_hits", HIT_COLUMNS.join(",")),
        ("trd_tracklets", TRACKLET_COLUMNS.join(",")),
    ];
    // Each bit empties one table.
    for empty in [1, 2, 4, 7] {
        for (bit, (table, header)) in headers.iter().enumerate() {
            match empty >> bit & 1 {
                1 => scratch.write(&format!("{empty}/{table}.csv"), format!("{header}\n")),
                _ => scratch.copy(&format!("frame/{table}.parquet"), &format!("{empty}/{table}.parquet")),
            }
        }
        let summary = scratch.run(&format!("{empty} --detector frame/detector.toml --residuals"));
        assert_eq!((tables(&summary).len(), &summary["warnings"]), (13, &json!([])));
        assert_eq!(count(&summary, "tracks") == 0, empty == 7);
        assert_eq!(count(&summary, "vertices") == 0, empty & 2 != 0);
        assert_eq!(count(&summary, "trd_track_tracklets") == 0, empty & 5 != 0);
    }
}

#[test]
fn a_table_that_the_detector_has_no_part_for_is_left_with_a_warning() {
    let scratch = Scratch::with_barrel("");
    let summary = scratch.run("frame --set silicon.layers=[] --set trd.layers=[]");
    assert!(warns(
        &summary,
        "its_hits.parquet was not used, as the detector `alice` has no [[silicon.layers]]"
    ));
    assert!(warns(&summary, "has no [[trd.layers]]") && tables(&summary).len() == 3);
    let summary = scratch.run("frame --detector trackml");
    assert!(warns(&summary, "has no [[tpc.rows]]") && summary["input_table"] == "its_hits");
    scratch.fail(
        "run frame/its_hits.parquet -o out --detector star",
        "cannot be used, as the detector `star` has no",
    );
}

#[test]
fn a_table_of_tracks_alone_gives_the_vertices_of_its_hits() {
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --detector trackml --collisions 4");
    scratch.succeed("run frame -o whole");
    let expected = scratch.rows("whole/vertices.parquet", &["event", "z", "tracks"]);
    scratch.write("beam.toml", "field.bz = 2\nbeam.sigma_xy = 0.002\n");
    for input in ["its_tracks.parquet --detector trackml", "tracks.parquet --detector beam.toml"] {
        assert_eq!(tables(&scratch.run(&format!("whole/{input}"))), ["vertex_tracks", "vertices"]);
        let found = scratch.rows("out/vertices.parquet", &["event", "z"]);
        let large: Vec<_> = expected.iter().filter(|vertex| vertex[2] >= 5.0).collect();
        let is_found =
            |v: &&Vec<f64>| found.iter().any(|other| other[0] == v[0] && (other[1] - v[1]).abs() < 2e-3);
        assert!(!large.is_empty() && large.iter().all(is_found), "{input}: {found:?} for {expected:?}");
    }
}

#[test]
fn detectors_whose_clocks_disagree_are_warned_of() {
    let scratch = Scratch::with_barrel("");
    assert!(!warns(&scratch.run("frame"), "only"));
    for (table, columns, clock) in
        [("its_hits", &HIT_COLUMNS[..], 4), ("trd_tracklets", &TRACKLET_COLUMNS, 2)]
    {
        let file = format!("frame/{table}.parquet");
        let mut rows = scratch.rows(&file, columns);
        rows.iter_mut().for_each(|row| row[clock] += 1000.0);
        std::fs::remove_file(scratch.path(&file)).unwrap();
        scratch.write(&format!("frame/{table}.csv"), csv(columns, &rows));
    }
    let summary = scratch.run("frame");
    assert!(
        warns(&summary, "silicon tracks match a TPC track") && warns(&summary, "tracklets are on a track")
    );
}

#[test]
fn a_trigger_gives_a_tpc_track_its_time() {
    let scratch = Scratch::with_barrel("");
    std::fs::remove_file(scratch.path("frame/its_hits.parquet")).unwrap();
    scratch.run("frame");
    let mut tracks = scratch.rows(TRACKS, &["trd_tracklets", "trd_time", "t0"]);
    tracks.retain(|track| track[0] > 0.0);
    let timed = tracks.iter().filter(|track| track[1] == track[2]).count();
    // The others cross the cathode, which gives them a time of their own.
    assert!(10 * timed > 8 * tracks.len() && timed > 0, "{timed} of {}", tracks.len());
    assert!(tracks.iter().all(|track| (track[1] - track[2]).abs() < 2.0));
}
