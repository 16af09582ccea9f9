//! What each command promises.

use std::fs;

use serde_json::Value;

use crate::support::{Scratch, count, warns};

#[test]
fn devices_lists_every_back_end() {
    let scratch = Scratch::new();
    let devices: Vec<Value> = serde_json::from_str(&scratch.succeed("devices --json")).unwrap();
    let text = scratch.succeed("devices");
    for backend in ["cpu", "cuda", "hip", "opencl"] {
        assert!(devices.iter().any(|device| device["backend"] == backend) && text.contains(backend));
    }
    assert_eq!((&devices[0]["backend"], &devices[0]["available"]), (&"cpu".into(), &true.into()));
    for device in devices {
        let available = device["available"].as_bool().unwrap();
        assert_eq!((device["name"].is_string(), device["reason"].is_string()), (available, !available));
        assert_eq!(device["memory_bytes"].is_u64() && device["compute_units"].is_u64(), available);
    }
}

#[test]
fn a_back_end_is_insisted_on_or_fallen_back_from() {
    let scratch = Scratch::new();
    scratch.write("points.csv", "x,y,z\n");
    // No machine has this device, whatever else it has.
    scratch.fail("run points.csv -o out --detector star --backend cuda:999", "cuda is not available");
    let summary = scratch.run("points.csv --detector star --backend cuda:999,cpu");
    assert_eq!(summary["backend"], "cpu");
    assert!(warns(&summary, "cuda is not available"));
}

#[test]
fn bench_times_what_run_finds() {
    let scratch = Scratch::with_frame("");
    let summary = scratch.run("frame --backend cpu");
    let bench: Value =
        serde_json::from_str(&scratch.succeed("bench frame --json --repeat 3 --backend cpu")).unwrap();
    for key in ["format_version", "backend", "device", "counts", "warnings", "checksum"] {
        assert!(!bench[key].is_null() && bench[key] == summary[key], "{key}");
    }
    let mut runs: Vec<f64> = serde_json::from_value(bench["runs"].clone()).unwrap();
    runs.sort_by(f64::total_cmp);
    assert_eq!((runs.len(), bench["seconds"].as_f64()), (3, Some(runs[1])));
    assert!(bench["load_seconds"].is_f64() && bench["peak_device_bytes"].as_u64() > Some(0));
    let (kernels, text) =
        (bench["kernels"].as_array().unwrap(), scratch.succeed("bench frame --repeat 1 --backend cpu"));
    assert!(!kernels.is_empty());
    for kernel in kernels {
        assert!(bench["stages"][kernel["stage"].as_str().unwrap()].as_f64() >= kernel["seconds"].as_f64());
        assert!(kernel["launches"].as_u64() > Some(0) && text.contains(kernel["name"].as_str().unwrap()));
    }
}

#[test]
fn simulate_follows_its_seed_and_replaces_its_own_frame() {
    let scratch = Scratch::with_frame("--threads 1");
    let digits = |frame: &str| fs::read(scratch.path(frame).join("tpc_digits.parquet")).unwrap();
    scratch.succeed("simulate -o other --detector star --collisions 3 --threads 3");
    assert!(digits("other") == digits("frame"));
    scratch.succeed("simulate -o other --detector star --collisions 3 --seed 2");
    assert!(digits("other") != digits("frame"));
    scratch.succeed("simulate -o other --points");
    let tables = [
        "collisions",
        "particles",
        "tpc_point_truth",
        "tpc_points",
        "its_hits",
        "its_hit_truth",
        "trd_tracklets",
        "trd_tracklet_truth",
    ]
    .map(|name| format!("{name}.parquet"));
    let mut expected = [&tables[..], &["detector.toml".into(), "frame.json".into()]].concat();
    expected.sort();
    assert_eq!(scratch.listing("other"), expected);
    assert_eq!(scratch.run("other")["detector"], "alice");
}

#[test]
fn demo_finds_tracks() {
    let scratch = Scratch::new();
    let text = scratch.succeed("demo -o kept");
    let summary: Value =
        serde_json::from_slice(&fs::read(scratch.path("kept/results/summary.json")).unwrap()).unwrap();
    assert!(count(&summary, "tpc_tracks") > 100);
    assert!(text.contains("Tracks") && text.contains(summary["checksum"].as_str().unwrap()));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Scratch::new().command("devices").stdout(writer).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_trace_shows_each_launch_and_no_switch_changes_the_result() {
    let scratch = Scratch::with_frame("");
    let (plain, switched) =
        (scratch.run("frame"), scratch.run("frame --no-specialise --no-overlap --trace run.json"));
    assert_eq!(plain["checksum"], switched["checksum"]);
    for phase in ["startup", "load", "reconstruct", "write"] {
        assert!(plain[format!("{phase}_seconds")].is_f64(), "{phase}");
    }
    let spans = |file| {
        let events = scratch.json(file)["traceEvents"].as_array().unwrap().clone();
        let (spans, labels): (Vec<_>, Vec<_>) = events.into_iter().partition(|event| event["ph"] == "X");
        for span in &spans {
            assert!(span["ts"].as_f64() >= Some(0.0) && span["dur"].as_f64() >= Some(0.0), "{span}");
            assert!(labels.iter().any(|label| label["name"] == "thread_name" && label["tid"] == span["tid"]));
        }
        spans.len() as u64
    };
    let bench = scratch.succeed("bench frame --json --repeat 2 --trace bench.json");
    let bench: Value = serde_json::from_str(&bench).unwrap();
    let launches =
        bench["kernels"].as_array().unwrap().iter().map(|kernel| kernel["launches"].as_u64().unwrap());
    assert_eq!(spans("bench.json"), launches.sum::<u64>());
    assert!(spans("run.json") > 0);
}
