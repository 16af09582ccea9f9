//! `batch`: the same results as `run`, whatever goes wrong on the way.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Scratch, count, has_opencl};

const FILES: [&str; 5] = [
    "settings.toml",
    "summary.json",
    "tpc_points.parquet",
    "tpc_track_clusters.parquet",
    "tpc_tracks.parquet",
];

/// With a small frame of points for each name.
fn with_frames(names: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for (seed, name) in names.iter().enumerate() {
        scratch.succeed(&format!("simulate -o {name} --detector star --collisions 2 --points --seed {seed}"));
    }
    scratch
}

fn summary(scratch: &Scratch, name: &str) -> Value {
    scratch.json(&format!("all/{name}/summary.json"))
}

/// The inputs that a batch did not skip.
fn made(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let text = scratch.succeed(&format!("batch -o all {arguments}"));
    let lines = text.lines().filter(|line| line.contains("to reconstruct"));
    lines.map(|line| line.split_once(':').unwrap().0.to_owned()).collect()
}

#[test]
fn frames_with_other_conditions_give_what_run_gives_on_each_device() {
    let scratch = with_frames(&["a", "b", "c", "d"]);
    scratch.write("b/frame.json", r#"{"detector": "detector.toml", "bz": 0.25}"#);
    let checksums = ["a", "b", "c", "d"].map(|name| (name, scratch.run(name)["checksum"].clone()));
    for devices in ["cpu", if has_opencl() { "cpu,opencl" } else { "cpu,cpu" }] {
        scratch.succeed(&format!("batch a b/ ./c d -o all --devices {devices} --trace trace.json"));
        for (name, checksum) in &checksums {
            assert_eq!(&summary(&scratch, name)["checksum"], checksum, "{name} on {devices}");
        }
        let trace = scratch.json("trace.json");
        let processes =
            trace["traceEvents"].as_array().unwrap().iter().filter(|e| e["name"] == "process_name");
        assert_eq!(processes.count(), devices.split(',').count());
        fs::remove_dir_all(scratch.path("all")).unwrap();
    }
}

#[test]
fn a_rerun_makes_what_has_changed_or_is_damaged_and_no_more() {
    let scratch = with_frames(&["a", "b", "c"]);
    assert_eq!(made(&scratch, "a b c"), ["a", "b", "c"]);
    // The same bytes, newer.
    scratch.write("a/tpc_points.parquet", fs::read(scratch.path("a/tpc_points.parquet")).unwrap());
    assert_eq!(made(&scratch, "a b c --steps tpc --threads 1"), [""; 0]);

    fs::copy(scratch.path("a/tpc_points.parquet"), scratch.path("b/tpc_points.parquet")).unwrap();
    scratch.write("c/frame.json", r#"{"detector": "detector.toml", "bz": 0.25}"#);
    assert_eq!(made(&scratch, "a b c"), ["b", "c"]);
    assert_eq!(summary(&scratch, "a")["checksum"], summary(&scratch, "b")["checksum"]);

    let mut tracks = fs::read(scratch.path("all/a/tpc_tracks.parquet")).unwrap();
    tracks[100] ^= 1;
    scratch.write("all/a/tpc_tracks.parquet", tracks);
    fs::remove_file(scratch.path("all/b/tpc_tracks.parquet")).unwrap();
    scratch.write("all/b/notes.txt", "mine");
    assert_eq!(made(&scratch, "a b c"), ["a", "b"]);
    assert_eq!(scratch.listing("all/b"), [&["notes.txt"], &FILES[..]].concat());
    assert_eq!(made(&scratch, "a b c --set field.bz=0.25"), ["a", "b"]);
    assert_eq!(scratch.listing("all"), ["a", "b", "c"]);
}

#[test]
fn other_steps_make_another_result() {
    let scratch = Scratch::with_frame("");
    assert_eq!(made(&scratch, "frame --steps clusters"), ["frame"]);
    assert_eq!(made(&scratch, "frame"), ["frame"]);
    assert!(count(&summary(&scratch, "frame"), "tpc_tracks") > 0);
}

#[test]
fn each_table_of_a_frame_decides_its_result() {
    let scratch = Scratch::with_barrel("");
    assert_eq!(made(&scratch, "frame"), ["frame"]);
    assert_eq!(made(&scratch, "frame --steps trd"), [""; 0]);
    scratch.succeed("simulate -o other --collisions 10 --seed 2");
    scratch.copy("other/trd_tracklets.parquet", "frame/trd_tracklets.parquet");
    assert_eq!(made(&scratch, "frame"), ["frame"]);
}

#[test]
fn bad_frames_are_listed_and_the_rest_go_on() {
    let scratch = with_frames(&["a", "b", "blocked"]);
    scratch.write("range.csv", "sector,row,pad,time,adc\n0,0,999,5,20\n");
    scratch.write("heap.csv", format!("x,y,z\n{}", "60,0,10\n".repeat(3000)));
    scratch.write("all/blocked/summary.json", "mine");
    let batch = "batch range.csv a absent heap.csv blocked b -o all --detector star";
    let output = scratch.command(batch).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    for message in
        ["line 2, column `pad`", "more than 1024 hits", "would be replaced", "2 made, 0 skipped, 4 failed"]
    {
        assert!(errors.contains(message), "{errors}");
    }
    assert!(errors.ends_with("failed: range.csv, absent, heap.csv, blocked\n"), "{errors}");
    assert_eq!(scratch.listing("all"), ["a", "b", "blocked"]);
    assert_eq!(scratch.listing("all/b"), FILES);
}

#[test]
fn clashing_names_and_a_missing_device_are_refused_before_any_work() {
    let scratch = with_frames(&["a", "one/b", "two/b"]);
    scratch.fail("batch a one/b two/b/ -o all", "has the same name as one/b");
    scratch.fail("batch a -o all --devices cpu,cuda:999", "cuda is not available");
}

#[test]
fn a_kill_leaves_whole_results_and_a_rerun_does_the_rest() {
    let names = ["a", "b", "c", "d", "e"];
    let scratch = with_frames(&names);
    fs::create_dir(scratch.path("all")).unwrap();
    let hidden = |name: &String| name.starts_with('.');
    // From the second round on, results are replaced.
    for (bz, drafts) in [(0.5, 2), (0.25, 1), (0.125, 4)] {
        let arguments = format!("a b c d e --set field.bz={bz}");
        let mut child =
            scratch.command(&format!("batch -o all {arguments}")).stdout(Stdio::null()).spawn().unwrap();
        let mut seen = std::collections::BTreeSet::new();
        while seen.len() < drafts && child.try_wait().unwrap().is_none() {
            seen.extend(scratch.listing("all").into_iter().filter(hidden));
        }
        child.kill().unwrap();
        child.wait().unwrap();

        let mut missing = names.to_vec();
        for name in scratch.listing("all").iter().filter(|name| !hidden(name)) {
            assert_eq!(scratch.listing(&format!("all/{name}")), FILES);
            let tracks = scratch.column(&format!("all/{name}/tpc_tracks.parquet"), "track_id");
            assert_eq!(tracks.len() as u64, count(&summary(&scratch, name), "tpc_tracks"));
            let settings = fs::read_to_string(scratch.path(&format!("all/{name}/settings.toml"))).unwrap();
            missing.retain(|other| other != name || !settings.contains(&format!("bz = {bz}\n")));
        }
        assert_eq!(made(&scratch, &arguments), missing);
        assert_eq!(scratch.listing("all"), names);
    }
}
