//! The ways to give the same data, and what results say of it.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{DIGIT_COLUMNS, Scratch, count, csv, dropped, gzip, warns};

const CLUSTERS: &str = "out/tpc_clusters.parquet";
const TRACKS: &str = "out/tpc_tracks.parquet";
const MEMBERS: &str = "out/tpc_track_clusters.parquet";

#[test]
fn an_empty_table_gives_empty_tables() {
    let scratch = Scratch::new();
    for (header, tables) in [
        ("sector,row,pad,time,adc", &[CLUSTERS, TRACKS, MEMBERS][..]),
        ("sector,row,pad,time,q_tot", &[CLUSTERS, TRACKS, MEMBERS]),
        ("x,y,z", &["out/tpc_points.parquet", TRACKS, MEMBERS]),
    ] {
        for event in ["", ",event"] {
            scratch.write("empty.csv", format!("{header}{event}\n"));
            let summary = scratch.run("empty.csv --detector alice");
            let counts = summary["counts"].as_object().unwrap();
            assert_eq!(counts.values().collect::<Vec<_>>(), vec![&json!(0); tables.len()]);
            // Beside the tables: the settings and the summary, and nothing from the run before.
            assert_eq!(scratch.listing("out").len(), tables.len() + 2);
            for table in tables {
                assert_eq!(scratch.has_column(table, "event"), !event.is_empty());
            }
        }
    }
}

#[test]
fn csv_gives_what_parquet_gives() {
    let scratch = Scratch::with_frame("--points");
    let expected = scratch.run("frame");
    assert!(count(&expected, "tpc_tracks") > 0);
    let columns = ["x", "y", "z", "event"];
    let plain = csv(&columns, &scratch.rows("frame/tpc_points.parquet", &columns));
    let spreadsheet = plain.to_uppercase().replace(',', ";").replace('.', ",").replace('\n', "\r\n");
    for (file, content) in [
        ("plain.csv", plain.clone().into_bytes()),
        ("packed.csv.gz", gzip(&plain)),
        ("Tabs.CSV", plain.replace(',', "\t").into_bytes()),
        (
            "spaced.csv",
            format!("# run 7\n\n{}", plain.replace(',', " , ").replace('\n', "\n\n")).into_bytes(),
        ),
        ("numpy.csv", format!("# {}", plain.replace(',', " ")).into_bytes()),
        ("spreadsheet.csv", format!("\u{feff}Hits;;;\r\n;;;\r\n{spreadsheet};;;\r\n").into_bytes()),
    ] {
        scratch.write(file, content);
        assert_eq!(
            scratch.run(&format!("{file} --detector star"))["checksum"],
            expected["checksum"],
            "{file}"
        );
    }
}

#[test]
fn events_may_be_any_integers_in_any_order() {
    let scratch = Scratch::with_frame("");
    let expected = scratch.run("frame");
    let mut digits = scratch.rows("frame/tpc_digits.parquet", &DIGIT_COLUMNS);
    digits.reverse();
    scratch.write("reversed.csv", csv(&DIGIT_COLUMNS, &digits));
    assert_eq!(scratch.run("reversed.csv --detector star")["checksum"], expected["checksum"]);
    let tracks = scratch.rows(TRACKS, &["event", "q_over_pt"]);

    let renamed = |event: f64| [-7.0, 12.0, 5e12][event as usize];
    digits.iter_mut().for_each(|digit| digit[0] = renamed(digit[0]));
    scratch.write("renamed.csv", csv(&DIGIT_COLUMNS, &digits));
    assert_eq!(scratch.run("renamed.csv --detector star")["events"], 3);
    let tracks: Vec<_> = tracks.iter().map(|track| vec![renamed(track[0]), track[1]]).collect();
    assert_eq!(scratch.rows(TRACKS, &["event", "q_over_pt"]), tracks);

    let (cluster_events, mut sizes) = (scratch.column(CLUSTERS, "event"), vec![0.0; tracks.len()]);
    let members = scratch.rows(MEMBERS, &["event", "track_id", "cluster_id"]);
    assert!(!members.is_empty());
    for member in members {
        assert_eq!([tracks[member[1] as usize][0], cluster_events[member[2] as usize]], [member[0]; 2]);
        sizes[member[1] as usize] += 1.0;
    }
    assert_eq!(sizes, scratch.column(TRACKS, "clusters"));
}

#[test]
fn results_feed_back_in() {
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --collisions 3 --set field.bz=-0.4");
    let whole = scratch.run("frame --steps tpc");
    assert!(count(&whole, "tpc_tracks") > 0);
    scratch.succeed("run frame -o half --steps clusters");
    assert_eq!(scratch.listing("half"), ["settings.toml", "summary.json", "tpc_clusters.parquet"]);
    assert_eq!(scratch.run("half --detector half/settings.toml")["checksum"], whole["checksum"]);
    scratch.fail("run half -o half --detector alice", "tpc_clusters.parquet: is the input");
}

#[test]
fn clusters_keep_their_order_their_ids_and_their_late_times() {
    let scratch = Scratch::new();
    let columns = ["cluster_id", "sector", "row", "pad", "time"];
    let rows = [vec![9.0, 30.0, 8.0, 2.5, 4_000_000.015_625], vec![-4.0, 0.0, 0.0, 0.25, 3.0]];
    scratch.write("tpc_clusters.csv", csv(&columns, &rows));
    assert!(warns(&scratch.run("tpc_clusters.csv --detector alice"), "has no sigma_pad"));
    assert_eq!(scratch.rows(CLUSTERS, &columns), rows);
}

#[test]
fn tracks_name_points_by_their_ids() {
    let scratch = Scratch::with_frame("--points");
    scratch.run("frame");
    let id = |row: f64| 1e9 - 3.0 * row;
    let expected: Vec<_> = scratch.column(MEMBERS, "cluster_id").into_iter().map(id).collect();
    assert!(!expected.is_empty());
    let mut points = scratch.rows("frame/tpc_points.parquet", &["x", "y", "z", "event"]);
    points.iter_mut().enumerate().for_each(|(row, point)| point.push(id(row as f64)));
    scratch.write("ids.csv", csv(&["x", "y", "z", "event", "cluster_id"], &points));
    scratch.run("ids.csv --detector star");
    assert_eq!(scratch.column(MEMBERS, "cluster_id"), expected);
}

#[test]
fn what_is_left_out_is_said() {
    let scratch = Scratch::new();
    scratch.write("in/tpc_digits.csv", "sector,row,pad,time,adc\n0,0,5,10,0\n0,0,5,11,-2\n0,0,5,12,5000\n");
    scratch.write("in/tpc_points.csv", "x,y,z\n");
    scratch.write("in/its_hits.csv", "x,y,z\n");
    let summary = scratch.run("in --detector star");
    assert_eq!(summary["input_table"], "tpc_digits");
    assert!(warns(&summary, "tpc_points.csv was not used") && warns(&summary, "its_hits"));
    assert_eq!(dropped(&summary, "digits_at_pedestal"), 2);
    assert_eq!(dropped(&summary, "digits_above_range"), 1);
}

#[test]
fn results_may_share_the_folder_of_their_frame() {
    let scratch = Scratch::with_frame("--points");
    let frame = BTreeSet::from_iter(scratch.listing("frame"));
    scratch.succeed("run frame -o frame");
    scratch.succeed("run frame -o frame");
    assert!(BTreeSet::from_iter(scratch.listing("frame")).is_superset(&frame));
    scratch.write("own/tpc_clusters.csv", "sector,row,pad,time\n");
    scratch.fail("run own -o own --detector star", "tpc_clusters.csv: is the input");
}
