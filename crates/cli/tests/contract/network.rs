//! `clusters.network` and `driftline windows`.

use std::fs;

use crate::support::{Scratch, count, dropped, has_opencl, warns};

const MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../onnx/tests/models");

fn with_models(names: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for name in names {
        scratch.write(&format!("{name}.onnx"), fs::read(format!("{MODELS}/{name}.onnx")).unwrap());
    }
    scratch.succeed("simulate -o frame --collisions 3");
    scratch
}

#[test]
fn the_built_in_network_drops_clusters_and_keeps_the_tracks() {
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --collisions 10 --seed 77");
    let efficiency = || {
        let scores: serde_json::Value =
            serde_json::from_str(&scratch.succeed("evaluate out --truth frame --json")).unwrap();
        scores["tpc"]["efficiency"].as_f64().unwrap()
    };
    let (plain, plain_efficiency) = (scratch.run("frame --steps tpc"), efficiency());
    let judged = scratch.run("frame --steps tpc --set clusters.network=builtin");
    assert!(efficiency() >= plain_efficiency && plain_efficiency > 0.95);
    let losses = |summary| ["rejected_peaks", "faint_peaks"].map(|name| dropped(summary, name));
    let peaks = |summary| count(summary, "tpc_clusters") + losses(summary).iter().sum::<u64>();
    assert!(losses(&judged)[0] > count(&plain, "tpc_clusters") / 20 && peaks(&judged) == peaks(&plain));
    assert!(!warns(&judged, "network"));
    let strict =
        "frame --steps clusters --set clusters.network=builtin --set clusters.network_threshold=0.9999";
    assert!(warns(&scratch.run(strict), "the network rejected"));

    scratch.succeed("simulate -o other --detector star --collisions 1");
    assert!(warns(
        &scratch.run("other --steps clusters --set clusters.network=Builtin"),
        "was trained for `alice`"
    ));
}

#[test]
fn every_device_and_memory_limit_gives_the_same_clusters_and_digits() {
    let scratch = with_models(&["torch-convolutional", "sklearn-classifier"]);
    for network in ["builtin", "torch-convolutional.onnx,sklearn-classifier.onnx"] {
        let run = |flags: &str| {
            scratch.run(&format!(
                "frame --steps clusters --cluster-digits --set clusters.network={network} {flags}"
            ))
        };
        let first = run("--backend cpu");
        let mut owners = scratch.column("out/tpc_cluster_digits.parquet", "cluster_id");
        owners.dedup();
        assert!(owners.len() > 100 && owners.len() as u64 == count(&first, "tpc_clusters"), "{network}");
        let others = ["--backend cpu --memory-limit 16MiB", "--backend opencl"];
        for flags in &others[..1 + usize::from(has_opencl())] {
            let other = run(flags);
            assert_eq!(
                (&other["checksum"], &other["dropped"]),
                (&first["checksum"], &first["dropped"]),
                "{flags}"
            );
        }
    }
}

#[test]
fn a_bad_network_is_named() {
    let scratch =
        with_models(&["torch-unsupported", "torch-classifier", "torch-regressor", "torch-small-window"]);
    scratch.write("text.onnx", "not a network\n");
    let mut unnamed = fs::read(scratch.path("torch-small-window.onnx")).unwrap();
    let key = unnamed.windows(6).rposition(|bytes| bytes == b"window").unwrap();
    unnamed[key] = b'x';
    scratch.write("odd.onnx", unnamed);
    for (network, message) in [
        ("text.onnx", "text.onnx: as clusters.network: "),
        ("gone.onnx", "gone.onnx: as clusters.network: "),
        ("torch-unsupported.onnx", "Gemm"),
        ("odd.onnx", "odd.onnx: as clusters.network: its input has the shape [78]"),
        ("Builtin,torch-regressor.onnx,", "its window is 7,7,7, but that of the file before it is 3,7,7"),
        ("torch-classifier.onnx,torch-classifier.onnx", "it is a classifier, and so is the file before it"),
        (
            "torch-regressor.onnx,torch-small-window.onnx",
            "its window is 3,5,5, but that of the file before it is 7,7,7",
        ),
    ] {
        scratch.fail(&format!("run frame -o out --set clusters.network={network}"), message);
    }
}

#[test]
fn results_outlive_their_network_and_a_batch_notices_a_new_one() {
    let scratch = with_models(&["torch-classifier", "sklearn-classifier"]);
    let flags = "--steps tpc --set clusters.network=own.onnx --set clusters.network_threshold=0.49";
    let checksums = ["torch-classifier.onnx", "sklearn-classifier.onnx"].map(|file| {
        scratch.copy(file, "own.onnx");
        scratch.succeed(&format!("batch frame -o all {flags}"));
        scratch.json("all/frame/summary.json")["checksum"].clone()
    });
    assert_ne!(checksums[0], checksums[1]);
    scratch.succeed("compress frame -o frame.dlc --set clusters.network=own.onnx");
    fs::remove_file(scratch.path("own.onnx")).unwrap();
    scratch.succeed("refit all/frame -o again");
    scratch.succeed("run frame.dlc -o out");
}

#[test]
fn each_signal_keeps_its_most_central_peak() {
    let scratch = Scratch::new();
    // Particle 4 has two peaks and a digit beyond a gap; particle 9 and noise have one each.
    let digits = [(10, 50, 4), (11, 5, 4), (12, 30, 4), (14, 15, 9), (20, 40, 4), (22, 2, 4), (30, 20, -1)];
    let lines = digits.map(|(pad, adc, particle)| format!("7,2,5,{pad},100,{adc},{particle}\n"));
    scratch.write(
        "frame/tpc_digits.csv",
        format!("event,sector,row,pad,time,adc,particle_id\n{}", lines.concat()),
    );
    scratch.succeed("windows frame -o out --detector alice --window 1,3,1");
    let columns =
        ["event", "pad", "particle_id", "keep", "peaks", "true_pad_offset", "true_charge_ratio", "input_2"];
    let near = |value: Option<f64>| value.map_or(f64::INFINITY, |value| (value * 100.0).round() / 100.0);
    let rows = scratch.nullable_rows("out/windows.parquet", &columns);
    assert_eq!(
        Vec::from_iter(rows.into_iter().map(|row| Vec::from_iter(row.into_iter().map(near)))),
        [
            [7.0, 10.0, 4.0, 1.0, 2.0, 0.76, 1.7, 0.1],
            [7.0, 12.0, 4.0, 0.0, 2.0, -1.24, 2.83, 0.0],
            [7.0, 14.0, 9.0, 1.0, 1.0, 0.0, 1.0, 0.0],
            [7.0, 20.0, 4.0, 1.0, 1.0, 0.1, 1.05, 0.0],
            [7.0, 30.0, -1.0, 0.0, 0.0, f64::INFINITY, f64::INFINITY, 0.0],
        ]
    );
    assert_eq!(scratch.column("out/windows.parquet", "particle_rows"), [1.0, 1.0, 1.0, 1.0, 0.0]);
    scratch.write("gains.csv", "sector,row,pad,gain\n2,5,22,0.1\n");
    scratch.succeed("windows frame -o out --detector alice --set calibration.pads=gains.csv");
    let labels = scratch.nullable_rows("out/windows.parquet", &["pad", "true_charge_ratio"]);
    assert!(labels.contains(&vec![Some(20.0), Some(1.5)]), "{labels:?}");
    scratch.succeed("windows frame -o out --detector alice --count 2");
    assert_eq!(scratch.column("out/windows.parquet", "input_345").len(), 2);

    scratch.write("frame/tpc_digit_truth.csv", "particle_id\n1\n");
    scratch.fail(
        "windows frame -o none --detector alice",
        "has 1 rows, but must go row for row with the 7 digits",
    );
    scratch.write("bare/tpc_digits.csv", "sector,row,pad,time,adc\n0,0,5,5,50\n");
    scratch.fail("windows bare -o none --detector alice", "bare: has no truth");
}
