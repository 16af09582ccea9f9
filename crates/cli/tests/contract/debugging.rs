//! `--checked`, `--dump`, `diff` and `--on-cpu`.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{Scratch, has_opencl};

const STEPS: [&str; 7] = ["clusters", "tpc", "its", "vertices", "match", "trd", "compress"];

fn whole_barrel() -> String {
    format!("frame --residuals --steps {}", STEPS.join(","))
}

/// What `diff` prints for folders that differ.
fn difference(scratch: &Scratch, folders: &str) -> String {
    let output = scratch.command(&format!("diff {folders}")).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(1), &b""[..]));
    String::from_utf8(output.stdout).unwrap()
}

fn on_cpu(summary: &Value) -> BTreeSet<&str> {
    let steps = summary["ran_on"].as_object().unwrap().iter();
    steps.filter(|(_, backend)| *backend == "cpu").map(|(step, _)| &**step).collect()
}

#[test]
fn dumps_are_equal_on_every_device_and_change_no_result() {
    let (scratch, barrel) = (Scratch::with_barrel(""), whole_barrel());
    let plain = scratch.run(&format!("{barrel} --backend cpu"));
    scratch.run(&format!("{barrel} --backend cpu --threads 1 --dump first"));
    let parts = scratch.json("first/dump.json")["parts"].as_array().unwrap().clone();
    let filled = parts.iter().filter(|part| part["rows"] != 0);
    let steps = filled.map(|part| part["table"].as_str().unwrap().split_once('.').unwrap().0);
    assert_eq!(BTreeSet::from_iter(steps), STEPS.into());

    let opencl = has_opencl().then_some(["opencl", "opencl --on-cpu tpc,match"]);
    for device in ["cpu --threads 3", "cpu --checked"].into_iter().chain(opencl.into_iter().flatten()) {
        let summary = scratch.run(&format!("{barrel} --backend {device} --dump second"));
        assert_eq!(summary["checksum"], plain["checksum"], "{device}");
        assert_eq!(scratch.succeed("diff first second"), "no difference\n");
    }
}

#[test]
fn diff_names_where_two_runs_part() {
    let scratch = Scratch::with_frame("");
    let run = |name, flags| {
        scratch.succeed(&format!("run frame --backend cpu -o {name} --dump {name}.dump {flags}"))
    };
    run("a", "");
    run("b", "--set fit.mass=0.9");
    let cell = |file: &str, text: &str| {
        let (place, _) = text.split_once([':', '(']).unwrap();
        let (column, row) = place.split_once("column `").unwrap().1.split_once("`, row ").unwrap();
        let column = String::leak(column.into());
        scratch.column(file, column)[row.trim().parse::<usize>().unwrap()] as f32
    };
    let first = difference(&scratch, "a b");
    let [a, b] = ["a", "b"].map(|folder| cell(&format!("{folder}/tpc_tracks.parquet"), &first));
    assert!(
        first.starts_with("tpc_tracks, column") && first.ends_with(&format!(": {a:?} in a, {b:?} in b\n")),
        "{first}"
    );

    run("c", "--set tracking.min_clusters=40");
    let first = difference(&scratch, "a.dump c.dump");
    assert!(first.starts_with("tpc.tracks, "), "{first}");
    run("c", "--steps clusters");
    assert_eq!(difference(&scratch, "a.dump c.dump"), "tpc.hits: present in a.dump, absent in c.dump\n");
    assert_eq!(difference(&scratch, "c a"), "tpc_tracks: absent in c, present in a\n");
}

#[test]
fn diff_compares_the_results_beside_a_dump() {
    let scratch = Scratch::with_frame("");
    for (folder, flags) in [("a", "--dump a"), ("b", "--dump b"), ("b", "--set fit.mass=0.9"), ("c", "")] {
        scratch.succeed(&format!("run frame --backend cpu -o {folder} {flags}"));
    }
    assert!(difference(&scratch, "a b").starts_with("tpc_tracks, column"));
    assert!(difference(&scratch, "b c").starts_with("tpc_tracks, column"));
    assert_eq!(scratch.succeed("diff a c"), "no difference\n");
}

#[test]
fn a_dump_replaces_only_an_earlier_dump() {
    let scratch = Scratch::with_frame("");
    scratch.write("dump/notes.txt", "mine");
    scratch.copy("frame/tpc_digits.parquet", "dump/tpc.mine.parquet");
    scratch.run("frame --backend cpu --dump dump");
    scratch.run("frame --backend cpu --dump dump --steps clusters");
    assert_eq!(
        scratch.listing("dump"),
        ["clusters.found.parquet", "dump.json", "notes.txt", "tpc.mine.parquet"]
    );

    scratch.write("dump/tpc.hits.parquet", "mine");
    scratch.fail("run frame -o new --backend cpu --dump dump", "tpc.hits.parquet: would be replaced");
    assert_eq!(scratch.listing("dump").len(), 5);
    scratch.fail("batch frame -o new --dump all", "each frame's dump would replace the last");
}

#[test]
fn diff_refuses_what_it_cannot_compare() {
    let scratch = Scratch::with_frame("");
    scratch.run("frame --backend cpu --dump dump --steps clusters");
    scratch.fail("diff out dump", "one is a dump, and one a result");
    scratch.fail("diff out frame", "frame: is no folder with a dump.json or summary.json");
    scratch.fail("diff absent out", "absent: No such file");

    let index = fs::read_to_string(scratch.path("dump/dump.json")).unwrap();
    scratch.write("other/dump.json", &index);
    scratch.fail("diff dump other", "other: the table `clusters.found` is missing");
    scratch.write("other/clusters.found.parquet", "PAR1");
    scratch.fail("diff dump other", "clusters.found.parquet: truncated");
    scratch.write("other/dump.json", index.replace("\"format_version\": 1", "\"format_version\": 2"));
    scratch.fail("diff dump other", "has format 2");
}

#[test]
fn each_step_can_run_on_the_cpu() {
    if !has_opencl() {
        return;
    }
    let (scratch, barrel) = (Scratch::with_barrel(""), whole_barrel());
    scratch.succeed(&format!("run {barrel} -o expected --backend cpu"));
    let expected = scratch.json("expected/summary.json");
    assert_eq!(on_cpu(&expected), STEPS.into());
    for steps in STEPS.into_iter().chain(["clusters,tpc,compress", "its,match,trd"]) {
        let summary = scratch.run(&format!("{barrel} --backend opencl --on-cpu {steps} --trace trace.json"));
        assert_eq!(
            (on_cpu(&summary), &summary["dropped"]),
            (steps.split(',').collect(), &expected["dropped"])
        );
        assert_eq!(scratch.succeed("diff expected out"), "no difference\n", "{steps}");

        // The trace has the engine's device as process 1, and the CPU beside it as 2.
        let events = scratch.json("trace.json")["traceEvents"].as_array().unwrap().clone();
        let kernels = [
            "rank_clusters",
            "find_partners",
            "find_seeds",
            "aim_rays",
            "find_reaches",
            "describe_matches",
            "mark_fates",
        ];
        for (step, kernel) in STEPS.into_iter().zip(kernels) {
            let launches = events.iter().filter(|event| event["name"] == kernel);
            let devices: BTreeSet<_> = launches.map(|event| event["pid"].as_u64().unwrap()).collect();
            assert_eq!(devices, [1 + u64::from(on_cpu(&summary).contains(step))].into(), "{step} of {steps}");
        }
    }
}

#[test]
fn pages_and_compressed_files_are_decoded_where_the_clusters_are() {
    if !has_opencl() {
        return;
    }
    let scratch = Scratch::with_barrel("");
    scratch.succeed("encode frame -o pages");
    scratch.succeed("compress frame -o clusters.dlc --backend cpu");
    for input in ["pages", "clusters.dlc"] {
        let expected = scratch.run(&format!("{input} --steps tpc --backend cpu"));
        for step in ["clusters", "tpc"] {
            let summary = scratch.run(&format!("{input} --steps tpc --backend opencl --on-cpu {step}"));
            assert_eq!((on_cpu(&summary), &summary["checksum"]), ([step].into(), &expected["checksum"]));
        }
    }
}

#[test]
fn the_calorimeter_is_dumped_alike_wherever_it_runs() {
    if !has_opencl() {
        return;
    }
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --detector atlas-calo --collisions 3");
    let expected = scratch.run("frame --backend cpu");
    let placed = scratch.run("frame --backend opencl --on-cpu calo --checked --dump first");
    assert_eq!((on_cpu(&placed), &placed["checksum"]), (["calo"].into(), &expected["checksum"]));
    assert_eq!(scratch.run("frame --backend opencl --dump second")["checksum"], expected["checksum"]);
    assert!(scratch.has_column("second/calo.clusters.parquet", "energy"));
    assert_eq!(scratch.succeed("diff first second"), "no difference\n");
}
