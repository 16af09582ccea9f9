//! The library gives what the command writes.

use driftline::{Config, Engine, EngineOptions, Error};

use crate::support::{Scratch, count};

#[test]
fn tables_in_memory_match_the_files_and_leave_the_unknown_null() {
    let scratch = Scratch::with_frame("--points --set field.bz=0");
    let written = scratch.run("frame");
    let config = Config::load(None, Some(&scratch.path("frame")), &[]).unwrap();
    let mut options = EngineOptions::default();
    // The CPU compiles nothing, so the user's kernel cache stays as it is.
    options.backends = "cpu".parse().unwrap();
    let engine = || Engine::new(config.clone(), &options).unwrap();
    let (own, other) = (engine(), engine());
    let frame = own.load(&scratch.path("frame"), &|_| {}).unwrap();
    assert!(matches!(other.reconstruct(&frame, &[], &|_| {}), Err(Error::ForeignFrame)));

    let results = own.reconstruct(&frame, &[], &|_| {}).unwrap();
    assert_eq!(results.summary().checksum, written["checksum"]);
    assert!(results.table("tpc_clusters").is_none());
    let tracks = &results.table("tpc_tracks").unwrap()[0];
    let rows = tracks.num_rows();
    assert!(rows > 0 && rows as u64 == count(&written, "tpc_tracks"));
    let nulls = ["pt", "charge", "dedx", "q_over_pt"].map(|column| tracks[column].null_count());
    assert_eq!(nulls, [rows, rows, rows, 0]);
}
