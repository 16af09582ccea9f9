//! Bad input gives exit status 1, one message and no output.

mod warnings;

use std::fs;

use crate::support::{DIGIT_COLUMNS, Scratch, csv, gzip};

const RUN: &str = "run in -o out --detector star";

#[test]
fn bad_rows() {
    let digits = |line: &str| ("tpc_digits", format!("sector,row,pad,time,adc\n0,0,5,10,20\n\n{line}\n"));
    let clusters =
        |line: &str| ("tpc_clusters", format!("cluster_id,sector,row,pad,time\n7,0,0,5,10\n{line}\n"));
    let points = |line: &str| ("tpc_points", format!("x,y,z,event\n{line}\n"));
    for ((table, text), message) in [
        (("tpc_digits", "sector,row,pad,time\n0,0,5,10\n".into()), ": the column `adc` is missing"),
        (digits("24,0,5,10,20"), ", line 4, column `sector`: 24 is outside"),
        (digits("0,45,5,10,20"), ", line 4, column `row`: 45 is outside"),
        (digits("0,0,82,10,20"), ", line 4, column `pad`: 82 is outside the detector's pad row 0 (0 to 81)"),
        (digits("0,0,-1,10,20"), ", line 4, column `pad`: -1 is outside"),
        (digits("0,0,5.5,10,20"), ", line 4, column `pad`: 5.5 is not a whole number"),
        (digits("0,0,5,-1,20"), ", line 4, column `time`: -1 is outside"),
        (digits("0,0,5,4194304,20"), ", line 4, column `time`: 4194304 is outside"),
        (digits("0,0,5,11,NaN"), ", line 4, column `adc`: NaN is not a finite number"),
        (digits("0,0,5,11"), ", line 4: the line has 4 cells"),
        (clusters("8,0,0,81.6,10"), ", line 3, column `pad`: 81.6 is outside"),
        (clusters("7,0,1,5,10"), ", line 3, column `cluster_id`: 7 is also the id of line 2"),
        (points("60,0,inf,0"), ", line 2, column `z`: inf is not a finite number"),
        (points("60,1e6,0,0"), ", line 2, column `y`: 1000000.0 is outside"),
        (points("60,0,0,0.5"), ", line 2, column `event`: 0.5 is not a whole number"),
    ] {
        let scratch = Scratch::new();
        scratch.write(&format!("in/{table}.csv"), text);
        scratch.fail(RUN, &format!("{table}.csv{message}"));
    }
}

#[test]
fn bad_rows_of_other_detectors() {
    let hits =
        |line: &str| ("its_hits", format!("hit_id,x,y,z,layer,rof,sigma_u\n7,2.3,0,0,0,0,0\n{line}\n"));
    let tracklets = |line: &str| ("trd_tracklets", format!("sector,layer,time,x,y,z,slope\n\n{line}\n"));
    for ((table, text), message) in [
        (hits("8,3,0,0,7,0,0"), "`layer`: 7 is outside the detector's silicon layers (0 to 6)"),
        (hits("8,3,0,0,1,-1,0"), "`rof`: -1 is outside"),
        (hits("8,3,nan,0,1,0,0"), "`y`: NaN is not a finite number"),
        (hits("8,3,0,0,1,0,-0.1"), "`sigma_u`: -0.1 is outside"),
        (hits("7,3,0,0,1,0,0"), "`hit_id`: 7 is also the id of line 2"),
        (tracklets("18,0,1,300,0,0,0"), "`sector`: 18 is outside the TRD's sectors (0 to 17)"),
        (tracklets("0,6,1,300,0,0,0"), "`layer`: 6 is outside"),
        (tracklets("0,0,1e10,300,0,0,0"), "`time`: 10000000000.0 is outside"),
    ] {
        let scratch = Scratch::new();
        scratch.write("in/tpc_points.csv", "x,y,z\n");
        scratch.write(&format!("in/{table}.csv"), text);
        scratch.fail("run in -o out --detector alice", &format!("{table}.csv, line 3, column {message}"));
    }
}

#[test]
fn a_heap_of_points() {
    let scratch = Scratch::new();
    scratch.write("in/tpc_points.csv", format!("x,y,z\n{}", "60,0,10\n".repeat(3000)));
    scratch.fail(RUN, "tpc_points.csv, line ");
}

#[test]
fn damaged_files() {
    let scratch = Scratch::with_frame("");
    let parquet = fs::read(scratch.path("frame/tpc_digits.parquet")).unwrap();
    for length in [0, parquet.len() / 2, parquet.len() - 1] {
        scratch.write("in/tpc_digits.parquet", &parquet[..length]);
        scratch.fail(RUN, "tpc_digits.parquet: truncated, corrupt or not Parquet");
    }
    let mut holed = parquet.clone();
    holed[4..parquet.len() / 2].fill(0xff);
    scratch.write("in/tpc_digits.parquet", holed);
    scratch.fail(RUN, "tpc_digits.parquet, row 0: the file is corrupt");

    let packed = gzip(&csv(&DIGIT_COLUMNS, &scratch.rows("frame/tpc_digits.parquet", &DIGIT_COLUMNS)));
    for length in [packed.len() / 2, packed.len() - 1] {
        scratch.write("cut.csv.gz", &packed[..length]);
        scratch.fail("run cut.csv.gz -o out --detector star", "the file is truncated or corrupt");
    }
}

#[test]
fn frames_that_are_none() {
    let scratch = Scratch::new();
    scratch.fail("run nowhere -o out", "nowhere: ");
    scratch.write("in/notes.txt", "nothing");
    scratch.fail(RUN, "in: no table to reconstruct");
    scratch.fail("run in/notes.txt -o out --detector star", "must end in .parquet, .csv or .csv.gz");
    scratch.write("in/hits.csv", "sector,row,pad,time,signal\n0,0,5,10,20\n");
    scratch.fail("run in/hits.csv -o out --detector star", "are not those of digits");
    scratch.write("in/tpc_points.csv", "x,y,z\n");
    scratch.fail("run in -o out", "detector");
    scratch.write("in/tpc_points.csv.gz", gzip("x,y,z\n"));
    scratch.fail(RUN, "holds the table `tpc_points` too");
}

#[test]
fn steps_that_cannot_be_done() {
    let scratch = Scratch::new();
    scratch.write("in/tpc_points.csv", "x,y,z\n");
    scratch.fail(&format!("{RUN} --steps clusters"), "the step `clusters`: it needs tpc_digits");
    scratch.fail(&format!("{RUN} --steps tpc,its"), "the step `its`");
    scratch.fail(&format!("{RUN} --steps calo"), "the step `calo`: it needs calo_cells");
    scratch.fail(&format!("{RUN} --submission mine.csv"), "a submission needs the step `its`");
}

#[test]
fn bad_usage_is_status_2() {
    let scratch = Scratch::new();
    let flags =
        ["--steps warp", "--backend abacus", "--threads 0", "--memory-limit lots", "--set bz", "--what"];
    let commands = ["", "run in", "bench in --repeat 0", "simulate -o out --system ee"].map(String::from);
    for arguments in commands.into_iter().chain(flags.map(|flags| format!("{RUN} {flags}"))) {
        assert_eq!(scratch.command(&arguments).output().unwrap().status.code(), Some(2), "{arguments}");
    }
}

#[test]
fn a_failed_rerun_leaves_the_earlier_results() {
    let scratch = Scratch::new();
    scratch.write("in/tpc_points.csv", "x,y,z\n");
    scratch.succeed(RUN);
    let before = scratch.listing("out");
    scratch.write("in/tpc_points.csv", "x,y,z\n1,2\n");
    scratch.fail(RUN, "line 2");
    assert_eq!(scratch.listing("out"), before);
}
