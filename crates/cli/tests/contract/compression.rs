//! `compress`, `decompress`, and compressed files as inputs.

use std::fs;

use serde_json::Value;

use crate::support::*;

const CLUSTERS: [&str; 10] =
    ["sector", "row", "pad", "time", "sigma_pad", "sigma_time", "q_max", "q_tot", "flags", "event"];

fn json(scratch: &Scratch, arguments: &str) -> Value {
    serde_json::from_str(&scratch.succeed(&format!("{arguments} --json"))).unwrap()
}

fn bytes(scratch: &Scratch, file: &str) -> Vec<u8> {
    fs::read(scratch.path(file)).unwrap()
}

#[test]
fn a_lossless_file_gives_the_frame_s_own_results_for_each_preset() {
    for (detector, collisions) in [("alice", 4), ("alice-run1", 2), ("sphenix", 2), ("mpd", 2), ("star", 2)] {
        let scratch = Scratch::new();
        scratch.succeed(&format!("simulate -o frame --detector {detector} --collisions {collisions}"));
        let whole = scratch.run("frame --steps tpc,compress --lossless");
        assert_eq!(whole["compression"]["clusters"], count(&whole, "tpc_clusters"), "{detector}");
        assert_eq!(whole["compression"]["bytes"], bytes(&scratch, "out/tpc_clusters.dlc").len());
        scratch.copy("out/tpc_clusters.dlc", "any-name");
        let table = bytes(&scratch, "out/tpc_clusters.parquet");
        scratch.succeed("decompress any-name -o back");
        assert!(bytes(&scratch, "back/tpc_clusters.parquet") == table, "{detector}");
        for input in ["any-name", "back"] {
            assert_eq!(scratch.run(input)["checksum"], whole["checksum"], "{detector}, {input}");
        }
    }
}

#[test]
fn the_bytes_depend_on_neither_device_nor_memory_nor_the_order_of_rows() {
    let scratch = Scratch::with_frame("");
    let compress = |input: &str, flags: &str| {
        scratch
            .succeed(&format!("compress {input} -o file.dlc --set compression.block_clusters=2000 {flags}"));
        bytes(&scratch, "file.dlc")
    };
    let file = compress("frame", "--backend cpu");
    assert!(compress("frame", "--backend cpu --memory-limit 6MiB") == file);
    if has_opencl() {
        assert!(compress("frame", "--backend opencl") == file);
    }
    scratch.run("frame --steps clusters");
    let mut rows = scratch.rows("out/tpc_clusters.parquet", &CLUSTERS);
    rows.reverse();
    scratch.write("given/tpc_clusters.csv", csv(&CLUSTERS, &rows));
    scratch.copy("out/settings.toml", "given/settings.toml");
    assert!(compress("given", "") == file);
}

#[test]
fn what_is_dropped_is_counted_and_stays_with_the_file() {
    let scratch = Scratch::with_barrel("");
    let made = json(&scratch, "compress frame -o file.dlc --set compression.min_pt=0.2");
    scratch.succeed("decompress file.dlc -o back");
    let (back, again) = (scratch.json("back/summary.json"), scratch.run("file.dlc"));
    let losses = |summary| ["looper_clusters", "slow_track_clusters"].map(|name| dropped(summary, name));
    let [loopers, slow] = losses(&made);
    assert!(slow > 0);
    assert_eq!(count(&back, "tpc_clusters") + loopers + slow, count(&made, "tpc_clusters"));
    assert_eq!([losses(&back), losses(&again)], [[loopers, slow]; 2]);

    scratch.succeed("encode frame -o pages --format dense");
    let from_pages = json(&scratch, "compress pages -o pages.dlc --set compression.min_pt=0.2");
    assert_eq!(from_pages["compression"], made["compression"]);

    let timed = json(&scratch, "bench frame --steps compress --repeat 1 --set compression.min_pt=0.2");
    assert_eq!(timed["compression"], made["compression"]);
    let timed = json(&scratch, "bench file.dlc --steps clusters --repeat 1");
    assert_eq!(timed["checksum"], back["checksum"]);
    assert!(timed["stages"]["decompress"].is_number());
}

#[test]
fn a_file_brings_its_conditions_and_can_stand_among_other_tables() {
    let scratch = Scratch::with_barrel("");
    let whole = scratch.run("frame");
    scratch.succeed("compress frame -o frame/tpc_clusters.dlc --lossless");
    fs::remove_file(scratch.path("frame/tpc_digits.parquet")).unwrap();
    assert_eq!(scratch.run("frame")["checksum"], whole["checksum"]);

    scratch.succeed("compress frame -o reversed.dlc --set field.bz=-0.5");
    scratch.run("reversed.dlc --detector alice --steps clusters");
    assert!(String::from_utf8(bytes(&scratch, "out/settings.toml")).unwrap().contains("bz = -0.5"));
}

#[test]
fn bad_requests_and_damaged_files_are_refused() {
    let scratch = Scratch::with_frame("");
    scratch.succeed("compress frame -o file.dlc");
    scratch.succeed("simulate -o points --detector star --collisions 1 --points");
    scratch.fail("compress points -o other.dlc", "it needs digits or clusters");
    scratch.fail("compress file.dlc -o file.dlc", "is the input");
    scratch.fail("compress frame -o frame/detector.toml", "is a file of another kind");
    scratch.fail("compress frame -o other.dlc --set compression.charge_bits=0", "compression.charge_bits");
    scratch.fail("run file.dlc -o out --detector mpd", "other sectors, rows or pads");
    scratch.fail("decompress frame/tpc_digits.parquet -o out", "is not a file of compressed clusters");

    let mut file = bytes(&scratch, "file.dlc");
    scratch.write("cut.dlc", &file[..file.len() - 10]);
    *file.last_mut().unwrap() ^= 4;
    scratch.write("flipped.dlc", &file);
    for command in ["decompress", "run"] {
        scratch.fail(&format!("{command} cut.dlc -o out"), "cut.dlc: is damaged: it has");
        scratch.fail(&format!("{command} flipped.dlc -o out"), "flipped.dlc: block 0 (from 0) is damaged");
    }
    scratch.write("out/tpc_clusters.dlc", "my notes");
    scratch.fail("run frame -o out --steps compress", "is not an earlier output");
}
