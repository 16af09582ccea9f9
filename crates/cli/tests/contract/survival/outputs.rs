//! An output is what its name says, keeps what its input knew, and replaces only its own kind.

use std::fs;

use super::contents;
use crate::support::{Scratch, count, dropped};

#[test]
fn a_folder_keeps_its_other_files_through_every_command() {
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --collisions 1");
    scratch.succeed("compress frame -o file.dlc");
    for (command, folder) in [
        ("simulate --collisions 1 -o simulated", "simulated"),
        ("run frame -o out", "out"),
        ("refit out -o refitted", "refitted"),
        ("batch frame -o all", "all/frame"),
        ("decompress file.dlc -o back", "back"),
        ("encode frame -o pages", "pages"),
    ] {
        let others =
            ["notes.txt", "mine.parquet", ".hidden", "plots/pt.png"].map(|it| format!("{folder}/{it}"));
        others.iter().for_each(|file| scratch.write(file, file));
        for flags in ["", if command.starts_with("decompress") { "" } else { "--set field.bz=-0.4" }] {
            scratch.succeed(&format!("{command} {flags}"));
            assert!(
                others.iter().all(|file| fs::read(scratch.path(file)).unwrap() == file.as_bytes()),
                "{command}"
            );
        }
    }
}

#[test]
fn a_flat_buffer_replaces_only_another() {
    let scratch = Scratch::new();
    scratch.write("clusters.csv", "sector,row,pad,time,q_tot\n0,0,5,10,80\n");
    let encode = "encode clusters.csv --detector alice --format clusters -o";
    for _ in 0..2 {
        scratch.succeed(&format!("{encode} flat.bin"));
    }
    scratch.write("firmware.bin", [7; 30_000]);
    let before = contents(&scratch.path(""));
    scratch
        .fail(&format!("{encode} firmware.bin"), "firmware.bin: would be replaced, but is not a flat buffer");
    assert!(contents(&scratch.path("")) == before);
}

#[test]
fn a_report_is_not_written_under_the_name_of_a_picture() {
    let scratch = Scratch::with_frame("--points");
    scratch.run("frame");
    scratch.fail("report out -o r.PDF", "r.PDF: a report is .html or .json, not .pdf");
    scratch.succeed("report out -o r.htm");
}

#[test]
fn a_file_that_is_compressed_again_counts_the_losses_of_both_times() {
    let scratch = Scratch::with_frame("");
    let lost = |summary: &_| dropped(summary, "looper_clusters") + dropped(summary, "slow_track_clusters");
    let clusters = count(&scratch.run("frame"), "tpc_clusters");
    let mut earlier = 0;
    for (from, to, min_pt) in [("frame", "one.dlc", 0.2), ("one.dlc", "two.dlc", 0.4)] {
        let made =
            scratch.succeed(&format!("compress {from} -o {to} --set compression.min_pt={min_pt} --json"));
        let read = scratch.run(to);
        assert_eq!(count(&read, "tpc_clusters") + lost(&read), clusters);
        assert!(lost(&read) > earlier && lost(&serde_json::from_str(&made).unwrap()) == lost(&read));
        earlier = lost(&read);
    }
}

#[test]
fn pages_keep_the_calibration_that_their_frame_names() {
    let scratch = Scratch::new();
    scratch.write("in/tpc_digits.csv", "sector,row,pad,time,adc\n0,0,5,10,80\n0,0,20,10,80\n");
    scratch.write("in/pads.csv", "sector,row,pad,dead\n0,0,5,1\n");
    scratch.write("in/frame.json", r#"{"detector": "alice", "calibration": {"pads": "pads.csv"}}"#);
    scratch.succeed("encode in -o pages");
    for frame in ["in", "pages"] {
        assert_eq!(
            dropped(&scratch.run(&format!("{frame} --detector alice")), "masked_digits"),
            1,
            "{frame}"
        );
    }
}
