//! Tables with other names and units.

use crate::support::{Scratch, count, csv, dropped};

const MAPPING: &str = r#"
[tpc_points]
unit = "mm"
event = { from = "Evt Nr", first = 1 }
x = "posX"
y = "posY"
z = { from = "posZ", unit = "m" }
keep = { kind = [2, 3] }
"#;

/// The points in `plain.csv`; and in `odd.csv` as `MAPPING` has them, each after a row that is no point.
fn scratch() -> Scratch {
    let scratch = Scratch::with_frame("--points");
    let plain = scratch.rows("frame/tpc_points.parquet", &["event", "x", "y", "z"]);
    let odd = |row: &Vec<f64>| {
        [vec![1.0, 1e7, 0.0, 0.0, 1.0], vec![row[0] + 1.0, row[1] * 10.0, row[2] * 10.0, row[3] / 100.0, 2.0]]
    };
    scratch.write("plain.csv", csv(&["event", "x", "y", "z"], &plain));
    let odd: Vec<_> = plain.iter().flat_map(odd).collect();
    scratch.write("odd.csv", csv(&["evt nr", "POSX", "posY", "posZ", "kind"], &odd));
    scratch.write("map.toml", MAPPING);
    scratch
}

#[test]
fn a_mapped_table_gives_the_same_tracks_with_the_users_row_numbers() {
    let scratch = scratch();
    let results = || {
        let tracks = scratch.rows("out/tpc_tracks.parquet", &["event", "q_over_pt", "chi2"]);
        (tracks, scratch.column("out/tpc_track_clusters.parquet", "cluster_id"))
    };
    let points = count(&scratch.run("plain.csv --detector star"), "tpc_points");
    let (tracks, members) = results();
    assert!(tracks.len() > 10);
    let summary = scratch.run("odd.csv --detector star --mapping map.toml");
    assert_eq!(results(), (tracks, members.iter().map(|row| 2.0 * row + 1.0).collect()));
    assert_eq!(dropped(&summary, "rows_not_kept"), points);
}

#[test]
fn a_batch_is_made_again_after_its_mapping_changes() {
    let scratch = scratch();
    let batch = || scratch.succeed("batch odd.csv -o all --detector star --mapping map.toml");
    assert!(batch().contains("1 made") && batch().contains("1 skipped"));
    scratch.write("map.toml", MAPPING.replace("first = 1", "first = 0"));
    assert!(batch().contains("1 made"));
}

#[test]
fn faults_name_the_users_line_and_column() {
    let scratch = scratch();
    for (good, bad, message) in [
        ("[2, 3]", "1", "odd.csv, line 2, column `posX`: 1000000.0 is outside"),
        ("\"posY\"", "\"py\"", "odd.csv: the column `py` is missing (found: evt_nr, posx,"),
        ("\"m\"", "\"GeV\"", "map.toml, line 7: tpc_points.z: \"GeV\" is none of m, cm, mm, um"),
        ("first = 1", "unit = \"mm\"", "line 4: tpc_points.event: takes no unit"),
        ("\nx =", "\nxx =", "line 5: tpc_points.xx: is not source, unit, keep or a column: x, y, z,"),
        ("[tpc_points]", "[points]", "line 2: points: is none of a frame's tables"),
        ("[tpc_points]", "version = 2\n[tpc_points]", "version: is 2, but"),
        (
            "unit = \"mm\"",
            "source = \"T\"",
            "there is no `T`, the mapping's source of `tpc_points` (found: odd)",
        ),
    ] {
        scratch.write("map.toml", MAPPING.replace(good, bad));
        scratch.fail("run odd.csv -o out --detector star --mapping map.toml", message);
    }
}

#[test]
fn the_plain_program_says_where_root_and_dask_are() {
    let scratch = scratch();
    scratch.write("hits.root", "root");
    for command in ["run hits.root -o out", "run frame -o out.root", "batch frame -o out --scheduler a.json"]
    {
        scratch.fail(command, "pip install");
    }
}
