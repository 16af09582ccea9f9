//! What a run says when the data do not fit the detector file, and that it is silent when they do.

use serde_json::{Value, json};

use crate::support::{Scratch, csv, warns};

/// Checks for a warning that has all of `words`.
#[track_caller]
fn assert_warned(summary: &Value, words: &[&str]) {
    let warnings = summary["warnings"].as_array().unwrap();
    let has_all = |warning: &Value| words.iter().all(|word| warning.as_str().unwrap().contains(word));
    assert!(warnings.iter().any(has_all), "{words:?}: {warnings:#?}");
}

/// Writes the hits of `frame`, each moved, as a lone table.
fn write_moved(scratch: &Scratch, table: &str, moved: impl Fn([f64; 3]) -> [f64; 3]) {
    let columns = ["event", "x", "y", "z"];
    let rows = scratch.rows(&format!("frame/{table}.parquet"), &columns);
    let rows = rows.iter().map(|row| [&row[..1], &moved([row[1], row[2], row[3]])].concat());
    scratch.write(&format!("{table}.csv"), csv(&columns, &rows.collect::<Vec<_>>()));
}

#[test]
fn a_run_names_what_is_wrong_with_points() {
    let scratch = Scratch::with_frame("--points");
    assert_eq!(scratch.run("frame")["warnings"], json!([]));
    let run = |moved: &dyn Fn([f64; 3]) -> [f64; 3]| {
        write_moved(&scratch, "tpc_points", moved);
        scratch.run("tpc_points.csv --detector star")
    };
    for (scale, words) in
        [(10.0, "hits seem to be in mm"), (0.01, "in metres"), (0.1, "file seems to be in mm")]
    {
        assert_warned(&run(&|point| point.map(|value| scale * value)), &["no pad row", words]);
    }
    assert_warned(&run(&|point| point.map(|value| 4.0 * value)), &["but the rows at 60 to 189.2 cm"]);
    assert_warned(&run(&|[x, y, z]| [z, y, x]), &["x and z exchanged"]);
    assert_warned(&run(&|[x, y, z]| [x, y, 10.0 * z]), &["outside the drift volume", "unit and origin of z"]);
    assert_warned(
        &run(&|[x, y, z]| [x, y, z + 210.0]),
        &["outside the drift volume", "unit and origin of z"],
    );
    assert_warned(&scratch.run("frame --detector sphenix"), &["no pad row", "the right detector"]);
    let turned = scratch.run("frame --set tpc.first_sector_angle=0.2");
    assert_warned(&turned, &["the sectors rotated, to tpc.first_sector_angle = 0"]);
    for (bz, words) in [(0.0, "field.bz is 0"), (5.0, "kilogauss"), (0.05, "far too weak")] {
        assert_warned(&scratch.run(&format!("frame --set field.bz={bz}")), &[words]);
    }
    // Points on their rows that no track joins.
    assert_warned(&run(&|[x, y, _]| [x, y, (1e3 * x * y).rem_euclid(200.0)]), &["TPC points are on tracks"]);
}

#[test]
fn a_run_names_what_is_wrong_with_digits() {
    let scratch = Scratch::with_frame("");
    assert_eq!(scratch.run("frame")["warnings"], json!([]));
    for (setting, words) in [
        ("tpc.drift_velocity=55", "check tpc.drift_velocity (about 5."),
        ("tpc.drift_velocity=0.55", "check tpc.drift_velocity (about 5."),
        ("tpc.time_offset=30", "check tpc.time_offset"),
        ("tpc.electronics.pedestal=70", "at or below tpc.electronics.pedestal = 70"),
        ("tpc.electronics.threshold=300", "the threshold of 300"),
        ("field.bz=0", "field.bz is 0"),
    ] {
        assert_warned(&scratch.run(&format!("frame --set {setting}")), &[words]);
    }
    let raised = Scratch::with_frame("--set tpc.electronics.pedestal=70");
    assert_eq!(raised.run("frame")["warnings"], json!([]));
    assert_warned(
        &raised.run("frame --set tpc.electronics.pedestal=0"),
        &["pedestal = 0 is probably too low"],
    );
    assert_eq!(Scratch::with_frame("--set field.bz=0").run("frame")["warnings"], json!([]));
}

#[test]
fn a_run_names_what_is_wrong_with_silicon_hits() {
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --detector trackml --collisions 3");
    assert_eq!(scratch.run("frame")["warnings"], json!([]));
    for (scale, words) in [(10.0, "in mm"), (0.01, "in metres"), (3.0, "cylinders at r = 3.28 to 102 cm")] {
        write_moved(&scratch, "its_hits", |hit| hit.map(|value| scale * value));
        assert_warned(&scratch.run("its_hits.csv --detector trackml"), &["on no layer", words]);
    }
    write_moved(&scratch, "its_hits", |[x, y, z]| [x, y, z + 50.0]);
    assert_warned(&scratch.run("its_hits.csv --detector trackml"), &["origin of z"]);
    for (bz, words) in [(0, "field.bz is 0"), (20, "kilogauss")] {
        assert_warned(&scratch.run(&format!("frame --set field.bz={bz}")), &[words]);
    }
}

#[test]
fn gains_that_rescale_nothing_are_warned_of() {
    let scratch = Scratch::with_frame("");
    scratch.write("pads.csv", "sector,row,pad,gain\n0,0,0,1.5\n");
    assert!(!warns(&scratch.run("frame --set calibration.pads=pads.csv"), "applies to digits"));
    scratch.copy("out/tpc_clusters.parquet", "tpc_clusters.parquet");
    let summary = scratch.run("tpc_clusters.parquet --detector star --set calibration.pads=pads.csv");
    assert_warned(&summary, &["applies to digits", "residual_gain"]);
}

#[test]
fn no_preset_is_doubted_on_small_frames_of_its_own() {
    let scratch = Scratch::new();
    let tpcs = ["alice", "alice-run1", "sphenix", "mpd", "star"];
    let digits_or_hits = tpcs.iter().chain(&["trackml", "lhcb-velo"]).map(|preset| (preset, ""));
    for (preset, flag) in digits_or_hits.chain(tpcs.iter().map(|preset| (preset, "--points"))) {
        for size in [1, 3] {
            let frame = format!("{preset}{flag}-{size}");
            let flags = format!("--detector {preset} --collisions {size} --seed {size} {flag}");
            scratch.succeed(&format!("simulate -o {frame} {flags}"));
            assert_eq!(scratch.run(&frame)["warnings"], json!([]), "{frame}");
        }
    }
}
