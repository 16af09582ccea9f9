//! A row that is listed twice follows one rule in any order, and is counted.

use serde_json::Value;

use super::{ALICE, CLUSTERS, DIGITS, HITS, POINTS, TRACKLETS, Table};
use crate::support::{Scratch, count, dropped, warns};

#[test]
fn a_repeated_cell_has_the_sum_at_the_time_of_the_largest_in_any_order() {
    let scratch = Scratch::new();
    let plane = "{ z = 300, thickness = 12, x = [-6, 6], y = [-6, 6], cells = [6, 6], noise = 0.01 }";
    scratch.write("plane.toml", format!("[calorimeter]\nlayers = [{plane}]"));
    // In single precision, the sum of cell 7 would depend on the order. Cell 28 has a tie.
    let mut lines = ["7,1e8,0.002", "7,-99999992,0.001", "7,0.5,", "7,1,0.004", "28,2,0.003", "28,2,0.005"];
    for turn in 0..lines.len() {
        lines.rotate_left(1);
        lines[..turn].reverse();
        scratch.write("in/calo_cells.csv", format!("cell_id,energy,time\n{}", lines.join("\n")));
        let flags = "--detector plane.toml";
        let summary = if turn < 2 { scratch.agreed(flags) } else { scratch.run(&format!("in {flags}")) };
        assert_eq!(dropped(&summary, "repeated_cells"), 4);
        assert_eq!(
            scratch.rows("out/calo_clusters.parquet", &["seed_cell_id", "energy", "time"]),
            [[7.0, 9.5, 0.002f32.into()], [28.0, 4.0, 0.005f32.into()]]
        );
    }
}

#[test]
fn a_repeated_digit_has_the_sum_in_any_order() {
    let scratch = Scratch::with_hits();
    let whole = scratch.rows("digits/tpc_digits.parquet", DIGITS.1);
    scratch.give(DIGITS, &whole);
    let clean = scratch.run(&format!("in {ALICE}"));

    let part = |digit: &Vec<f64>, share: f64| [&digit[..4], &[digit[4] * share]].concat();
    let shares = |n: usize| if n.is_multiple_of(50) { &[0.25, 0.5, 0.25][..] } else { &[1.0] };
    let parts = whole
        .iter()
        .enumerate()
        .flat_map(|(n, digit)| shares(n).iter().map(move |share| part(digit, *share)));
    let mut rows = Vec::from_iter(parts);
    for _ in 0..2 {
        rows.reverse();
        rows.rotate_left(1001);
        scratch.give(DIGITS, &rows);
        let summary = scratch.agreed(ALICE);
        assert_eq!(dropped(&summary, "repeated_digits"), (rows.len() - whole.len()) as u64);
        assert!(summary["checksum"] == clean["checksum"] && warns(&summary, "were added to it"));
    }
    scratch.write("in/tpc_digit_truth.csv", format!("particle_id\n{}", "0\n".repeat(rows.len())));
    scratch.fail(&format!("windows in -o windows {ALICE}"), "their truth is ambiguous");
}

/// Lists each third row of `table` twice, and checks the count and that the order of rows changes no track. Returns the
/// summaries without and with the repeats.
fn with_repeats(scratch: &Scratch, table: Table, tally: &str) -> [Value; 2] {
    let states = || scratch.rows("out/tracks.parquet", &["x", "y", "z", "phi", "q_over_pt", "chi2", "hits"]);
    let sound = scratch.table(table);
    scratch.give(table, &sound);
    let clean = scratch.run(&format!("in {ALICE}"));

    let mut rows = Vec::from_iter(sound.iter().chain(sound.iter().step_by(3)).cloned());
    scratch.give(table, &rows);
    let (summary, forwards) = (scratch.run(&format!("in {ALICE}")), states());
    let repeats = sound.len().div_ceil(3) as u64;
    assert_eq!([dropped(&clean, tally), dropped(&summary, tally)], [0, repeats], "{tally}");
    assert!(repeats > 10 && warns(&summary, summary["dropped"][tally]["meaning"].as_str().unwrap()));

    rows.reverse();
    scratch.give(table, &rows);
    assert_eq!(scratch.agreed(ALICE)["dropped"], summary["dropped"]);
    assert!(forwards.len() > 20 && states() == forwards, "{tally}");
    scratch.give(table, &sound);
    [clean, summary]
}

#[test]
fn repeated_hits_are_counted_and_give_the_same_tracks_in_any_order() {
    let scratch = Scratch::with_hits();
    [POINTS, HITS, TRACKLETS].into_iter().for_each(|table| scratch.give(table, &scratch.table(table)));
    for (table, tally) in [(HITS, "its_repeated_hits"), (TRACKLETS, "repeated_tracklets")] {
        let [clean, summary] = with_repeats(&scratch, table, tally);
        for table in ["tracks", "its_tracks", "vertices", "trd_track_tracklets"] {
            assert_eq!(count(&summary, table), count(&clean, table), "{tally}: {table}");
        }
    }
    for (table, tally) in [(POINTS, "repeated_points"), (CLUSTERS, "repeated_clusters")] {
        let [clean, summary] = with_repeats(&scratch, table, tally).map(|it| count(&it, "tpc_tracks"));
        assert_eq!(summary, clean, "{tally}");
    }
}

#[test]
fn the_same_position_in_another_event_is_no_repeat() {
    let scratch = Scratch::new();
    scratch.write("in/tpc_points.csv", "event,x,y,z\n1,60,0,9\n2,60,0,9\n1,60,-0.0,9\n1,60,0,8\n");
    assert_eq!(dropped(&scratch.run("in --detector star"), "repeated_points"), 1);
}
