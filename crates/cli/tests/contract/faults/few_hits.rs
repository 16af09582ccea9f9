//! Events with next to nothing in them.

use driftline::{Simulation, Step, System, Tables};

use super::bench::Bench;
use super::hits::{Hits, Signal, batch, spray};
use super::outcome::Outcome;
use crate::support::Scratch;

const INPUTS: [&str; 4] = ["tpc_clusters", "tpc_points", "its_hits", "trd_tracklets"];

/// `few` gives the tables with so many rows each.
fn assert_few_leave_no_trace(bench: &Bench, full: &Tables, few: impl Fn(usize) -> Tables) -> Outcome {
    let first = bench.run(full);
    for count in 0..=3 {
        let outcome = bench.run(&few(count));
        assert_eq!(outcome.tables(), first.tables());
        for table in outcome.tables() {
            let most = if INPUTS.contains(&table) { count } else { 0 };
            assert!(outcome.count(table) <= most, "{count} hits gave rows in {table}");
            let schema = |outcome: &Outcome| outcome.0.table(table).unwrap()[0].schema();
            assert_eq!(schema(&outcome), schema(&first));
        }
    }
    let last = bench.run(full);
    assert_eq!((first.checksum(), first.losses()), (last.checksum(), last.losses()));
    first
}

#[test]
fn up_to_three_hits_give_empty_tables_and_leave_the_engine_as_it_was() {
    for (preset, signal) in [
        ("alice", Signal::Digits),
        ("alice", Signal::Points),
        ("star", Signal::Digits),
        ("trackml", Signal::Points),
    ] {
        let bench = Bench::new(preset);
        let full = Hits::of(&bench.detector, &spray(30), signal);
        // Those of one particle, as they come nearest to making a track.
        let few = |count| {
            let mut hits = full.clone();
            for rows in hits.0.values_mut() {
                rows.retain(|row| row[0] == 1.0);
                rows.truncate(count);
            }
            hits.tables()
        };
        let first = assert_few_leave_no_trace(&bench, &full.tables(), few);
        first.track_tables().into_iter().for_each(|table| assert_eq!(first.count(table), 30, "{preset}"));
    }
}

#[test]
fn up_to_three_clusters_give_empty_tables_and_leave_the_engine_as_it_was() {
    let bench = Bench::new("star");
    let digits = Hits::of(&bench.detector, &spray(30), Signal::Digits);
    let clusters = bench.run_steps(&digits.tables(), &[Step::Clusters]).0.table("tpc_clusters").unwrap();
    let few = |count| {
        let mut tables = Tables::default();
        tables.insert("tpc_clusters", vec![clusters[0].slice(0, count)]);
        tables
    };
    assert_eq!(assert_few_leave_no_trace(&bench, &few(clusters[0].num_rows()), few).count("tpc_tracks"), 30);
}

#[test]
fn up_to_three_cells_make_what_they_hold_and_leave_the_engine_as_it_was() {
    let (bench, scratch, mut simulation) =
        (Bench::new("atlas-calo"), Scratch::new(), Simulation::new(System::Pp));
    simulation.collisions = 1;
    let full = bench.collide(&simulation, &scratch);
    let first = bench.run(&full);
    assert!(first.count("calo_clusters") > 100);
    for count in 0..=3 {
        for (energy, clusters) in [(0.0, 0), (50.0, count)] {
            let cells: Vec<_> = (0..count).map(|n| vec![1000.0 + 20_000.0 * n as f64, energy]).collect();
            let mut few = Tables::default();
            few.insert("calo_cells", batch(&["cell_id", "energy"], &cells));
            let energies: Vec<_> =
                bench.run(&few).rows("calo_clusters").iter().map(|row| row["energy"]).collect();
            assert_eq!(energies, vec![energy; clusters]);
        }
    }
    assert_eq!(first.checksum(), bench.run(&full).checksum());
}

/// With no other hits about, even a piece of a track scores well enough to be kept.
#[test]
fn a_silicon_track_alone_in_its_readout_frame_keeps_its_hits() {
    let bench = Bench::new("alice");
    let mut hits = Hits::of(&bench.detector, &spray(1000), Signal::Points).only("its_hits");
    hits.0.values_mut().flatten().for_each(|hit| hit[4] = hit[0]);
    let outcome = bench.run_steps(&hits.tables(), &[Step::Its]);
    let lost = outcome.count("its_hits") - outcome.count("its_track_hits");
    assert!(outcome.count("its_tracks") == 1000 && lost <= 20, "{lost} hits are on no track");
}
