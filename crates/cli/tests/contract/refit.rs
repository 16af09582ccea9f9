//! Fitting given lists of hits, and saved results again.

use std::path::Path;

use serde_json::json;

use crate::support::{Scratch, count, csv, warns};

const HIT_LISTS: &str = "its_track_hits.parquet";
const CLUSTER_LISTS: &str = "tpc_track_clusters.parquet";

fn sorted(mut rows: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    rows.sort_by(|a, b| a.partial_cmp(b).unwrap());
    rows
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Refits the folder `result` into `again`, and checks that its tracks keep their clusters and momenta.
fn refit_keeps_tpc_tracks(scratch: &Scratch, result: &str) {
    scratch.succeed(&format!("refit {result} -o again"));
    let lists =
        |folder| sorted(scratch.rows(&format!("{folder}/{CLUSTER_LISTS}"), &["track_id", "cluster_id"]));
    assert!(!lists(result).is_empty() && lists(result) == lists("again"));
    let [old, new] =
        [result, "again"].map(|folder| scratch.column(&format!("{folder}/tpc_tracks.parquet"), "q_over_pt"));
    assert!(median(old.iter().zip(new).map(|(old, new)| (new / old - 1.0).abs()).collect()) < 1e-3);
}

#[test]
fn refitting_twice_changes_nothing_and_another_mass_only_the_fits() {
    for flags in ["", "--points --set tpc.readout=triggered"] {
        let scratch = Scratch::with_barrel(flags);
        scratch.run("frame --residuals");
        refit_keeps_tpc_tracks(&scratch, "out");
        scratch.succeed("refit again -o third");
        scratch.succeed("refit again -o proton --set fit.mass=0.938");
        let [once, twice, proton] =
            ["again", "third", "proton"].map(|name| scratch.json(&format!("{name}/summary.json")));
        assert!(count(&once, "residuals") > 0 && count(&once, "trd_track_tracklets") > 0);
        let loose = count(&scratch.json("out/summary.json"), "its_loose_hits");
        assert!(loose > 0 && 4 * count(&once, "its_loose_hits") > 3 * loose);
        assert!(once["checksum"] == twice["checksum"] && once["checksum"] != proton["checksum"]);
        let lists = |folder| sorted(scratch.rows(&format!("{folder}/{HIT_LISTS}"), &["track_id", "hit_id"]));
        assert!(lists("out") == lists("proton"));
    }
}

#[test]
fn results_of_the_first_version_can_be_refitted() {
    let (scratch, stored) = (Scratch::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored"));
    for result in ["from-digits", "from-points"] {
        for file in std::fs::read_dir(stored.join(result)).unwrap().map(Result::unwrap) {
            scratch.write(
                &format!("{result}/{}", file.file_name().display()),
                std::fs::read(file.path()).unwrap(),
            );
        }
    }
    refit_keeps_tpc_tracks(&scratch, "from-digits");
    scratch.fail("refit from-points -o again", "holds no tpc_points, and points.parquet is not found");
    scratch.write("points.parquet", std::fs::read(stored.join("points.parquet")).unwrap());
    refit_keeps_tpc_tracks(&scratch, "from-points");
    // Such a folder is still known as an earlier output.
    scratch.succeed("run points.parquet --detector star -o from-digits");
}

#[test]
fn residuals_have_unit_pulls_and_show_a_shifted_layer() {
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --collisions 40");
    scratch.run("frame --steps its --residuals");
    let layers = scratch.column("frame/its_hits.parquet", "layer");
    let in_layer_3 = |folder: &str| {
        let rows = scratch.nullable_rows(&format!("{folder}/residuals.parquet"), &["hit_id", "v", "sigma_v"]);
        let known = rows.into_iter().filter_map(|row| row.into_iter().collect::<Option<Vec<_>>>());
        known.filter(|row| layers[row[0] as usize] == 3.0).collect::<Vec<_>>()
    };
    // Half of a normal distribution lies within 0.67.
    let pull = median(in_layer_3("out").iter().map(|row| (row[1] / row[2]).abs()).collect());
    assert!((0.5..0.9).contains(&pull), "{pull}");
    scratch.succeed("refit out -o shifted --set silicon.layers.3.shift.2=0.1");
    let shift = median(in_layer_3("shifted").iter().map(|row| row[1]).collect());
    assert!((shift - 0.1).abs() < 0.01, "{shift}");

    scratch.succeed("refit out -o other --detector alice --set field.bz=0.2");
    assert!(warns(&scratch.json("other/summary.json"), "field.bz is 0.2, but the result was made with -0.5"));
}

#[test]
fn given_lists_are_fitted_under_their_own_ids_unless_a_search_is_asked_for() {
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --detector trackml --collisions 2");
    let searched = scratch.run("frame");
    let id = |track: f64| 1e12 - 7.0 * track;
    let mut lists = scratch.rows(&format!("out/{HIT_LISTS}"), &["track_id", "hit_id"]);
    lists.retain(|row| row[0] < 5.0);
    lists.iter_mut().for_each(|row| row[0] = id(row[0]));
    lists.reverse();
    let mut expected = scratch.rows("out/its_tracks.parquet", &["track_id", "q_over_pt"])[..5].to_vec();
    expected.iter_mut().for_each(|row| row[0] = id(row[0]));
    scratch.write("frame/its_track_hits.csv", csv(&["track_id", "hit_id"], &lists));

    assert!(warns(&scratch.run("frame"), "only the tracks listed in frame/its_track_hits.csv were fitted"));
    assert_eq!(sorted(scratch.rows("out/its_tracks.parquet", &["track_id", "q_over_pt"])), sorted(expected));
    assert_eq!(sorted(scratch.rows(&format!("out/{HIT_LISTS}"), &["track_id", "hit_id"])), sorted(lists));
    assert_eq!(
        scratch.column("out/tracks.parquet", "its_track_id"),
        scratch.column("out/its_tracks.parquet", "track_id")
    );
    assert_eq!(scratch.run("frame --afresh")["checksum"], searched["checksum"]);
}

#[test]
fn digits_outrank_lists_and_a_frames_own_results_are_no_lists() {
    let scratch = Scratch::with_frame("");
    let expected = scratch.run("frame");
    scratch.copy(&format!("out/{CLUSTER_LISTS}"), &format!("frame/{CLUSTER_LISTS}"));
    let found = scratch.run("frame");
    assert!(
        warns(&found, "tpc_track_clusters.parquet was not used") && found["checksum"] == expected["checksum"]
    );

    scratch.succeed("simulate -o both --detector trackml --collisions 2");
    for _ in 0..2 {
        scratch.succeed("run both -o both");
        assert_eq!(scratch.json("both/summary.json")["inputs"]["its_track_hits"], json!(null));
    }
    scratch.succeed("refit both -o again");
}

#[test]
fn bad_lists() {
    const HITS: &str = "event,hit_id,x,y,z\n0,1,3.3,0,0\n0,2,7.2,0,0\n4,2,3.3,0,1\n4,3,7.2,0,1\n";
    for (lists, message) in [
        ("track_id,hit_id\n0,1\n0,9", "line 3, column `hit_id`: in/its_hits.csv has no id 9"),
        ("track_id,hit_id\n5,1\n6,1\n5,1", "line 4, column `hit_id`: track 5 has 1 twice: also at line 2"),
        ("track_id,hit_id\n0,1\n0,3", "line 3, column `hit_id`: track 0 has hits in events 0 and 4"),
        ("track_id,hit_id\n0,2", "line 2, column `hit_id`: 2 is an id in several events"),
        (
            "event,track_id,hit_id\n4,0,2\n4,0,1",
            "line 3, column `hit_id`: 1 is in event 0 of in/its_hits.csv, not in event 4",
        ),
        ("track_id,hit_id\n0,0.5", "line 2, column `hit_id`: 0.5 is not a whole number"),
    ] {
        let scratch = Scratch::new();
        scratch.write("in/its_hits.csv", HITS);
        scratch.write("in/its_track_hits.csv", lists);
        scratch.fail("run in -o out --detector trackml", &format!("its_track_hits.csv, {message}"));
    }
    let scratch = Scratch::new();
    scratch.write("in/tpc_points.csv", "x,y,z\n60,0,1\n");
    scratch.fail("refit in -o out --detector star", "nothing to refit");
    scratch.write("in/tpc_track_clusters.csv", "track_id,cluster_id\n0,1\n");
    scratch.fail(
        "refit in -o out --detector star",
        "`cluster_id`: 1 is none of the 1 rows of in/tpc_points.csv",
    );
}

#[test]
fn a_list_too_short_to_fit_keeps_its_row() {
    let scratch = Scratch::new();
    scratch.write("in/its_hits.csv", "x,y,z,rof\n2.3,0,0,0\n3.1,0,0,0\n");
    scratch.write("in/its_track_hits.csv", "track_id,hit_id\n3,0\n3,1\n8,0\n");
    scratch.write("in/tpc_clusters.csv", "sector,row,pad,time\n0,0,5,10\n0,1,5,10\n");
    scratch.write("in/tpc_track_clusters.csv", "track_id,cluster_id\n3,0\n3,1\n8,0\n");
    scratch.run("in --detector alice --residuals");
    for table in ["its", "tpc"] {
        let rows = scratch.rows(&format!("out/{table}_tracks.parquet"), &["track_id", "ndf"]);
        assert_eq!(rows, [[3.0, 0.0], [8.0, 0.0]], "{table}");
    }
    // Reading refuses what is not finite.
    assert_eq!(scratch.rows("out/tracks.parquet", &["x", "phi", "eta", "cov_u_u"]).len(), 4);
    assert_eq!(scratch.nullable_rows("out/tracks.parquet", &["d0", "z0", "d0_error"]), [[None; 3]; 4]);
}
