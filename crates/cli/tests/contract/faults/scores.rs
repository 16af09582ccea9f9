//! The scores on the built-in simulation, held to reference values from both sides. A change that moves one
//! beyond its tolerance, even for the better, must state the new value here.

use driftline::{Simulation, System};

use super::bench::Bench;
use crate::support::Scratch;

/// A score's place in the JSON of `evaluate`, its value, and how far it may move.
type Reference = (&'static str, f64, f64);

fn assert_scores(preset: &str, simulation: &Simulation, references: &[Reference]) {
    let (bench, scratch) = (Bench::new(preset), Scratch::new());
    let frame = bench.collide(simulation, &scratch);
    let scores = driftline::evaluate(&bench.run(&frame).0.to_tables(), &frame).unwrap();
    let scores = serde_json::to_value(scores).unwrap();
    let moved = |&(name, reference, tolerance): &Reference| {
        let value = scores.pointer(&format!("/{name}")).and_then(serde_json::Value::as_f64).expect(name);
        ((value - reference).abs() > tolerance)
            .then(|| format!("{name} is {value:.6}, not {reference} ± {tolerance}"))
    };
    let moved: Vec<_> = references.iter().filter_map(moved).collect();
    assert!(moved.is_empty(), "{}", moved.join("\n"));
}

fn collisions(system: System, count: u32, points: bool) -> Simulation {
    let mut simulation = Simulation::new(system);
    (simulation.collisions, simulation.points) = (count, points);
    simulation
}

#[test]
fn pp_from_digits() {
    assert_scores(
        "alice",
        &collisions(System::Pp, 100, false),
        &[
            ("tpc/efficiency", 1.0000, 0.003),
            ("tpc/fake_rate", 0.0000, 0.0015),
            ("tpc/clone_rate", 0.0047, 0.003),
            ("tpc/coverage", 0.9778, 0.002),
            ("tpc/pt_resolution", 0.0074, 0.0003),
            ("tpc/pt_bias", 0.0007, 0.0004),
            ("tpc/dedx_resolution", 0.0556, 0.002),
            ("its/efficiency", 0.9973, 0.003),
            ("its/fake_rate", 0.0013, 0.0015),
            ("its/clone_rate", 0.0013, 0.002),
            ("its/coverage", 0.9971, 0.002),
            ("its/pt_resolution", 0.0477, 0.0015),
            ("its/pt_bias", 0.0055, 0.002),
            ("matching/efficiency", 0.9919, 0.004),
            ("matching/fake_rate", 0.0014, 0.0015),
            ("matching/clone_rate", 0.0000, 0.002),
            ("matching/pt_resolution", 0.0062, 0.0002),
            ("matching/pt_bias", 0.0010, 0.0004),
            ("vertices/efficiency", 1.0000, 0.01),
            ("vertices/fake_rate", 0.0000, 0.01),
            ("vertices/z_resolution", 0.00096, 0.0001),
            ("trd/efficiency", 0.9689, 0.005),
            ("trd/purity", 1.0000, 0.003),
        ],
    );
}

#[test]
fn pb_pb_from_digits() {
    assert_scores(
        "alice",
        &collisions(System::PbPb, 2, false),
        &[
            ("tpc/efficiency", 0.9967, 0.003),
            ("tpc/fake_rate", 0.0003, 0.0015),
            ("tpc/clone_rate", 0.0146, 0.003),
            ("tpc/coverage", 0.9571, 0.002),
            ("tpc/pt_resolution", 0.0079, 0.0003),
            ("tpc/pt_bias", 0.0000, 0.0004),
            ("tpc/dedx_resolution", 0.0549, 0.002),
            ("its/efficiency", 0.9964, 0.003),
            ("its/fake_rate", 0.0048, 0.0015),
            ("its/clone_rate", 0.0029, 0.002),
            ("its/coverage", 0.9968, 0.002),
            ("its/pt_resolution", 0.0475, 0.0015),
            ("its/pt_bias", 0.0009, 0.002),
            ("matching/efficiency", 0.9849, 0.004),
            ("matching/fake_rate", 0.0046, 0.0015),
            ("matching/clone_rate", 0.0000, 0.002),
            ("matching/pt_resolution", 0.0064, 0.0002),
            ("matching/pt_bias", 0.0007, 0.0004),
            ("trd/efficiency", 0.9653, 0.005),
            ("trd/purity", 0.9974, 0.003),
        ],
    );
}

#[test]
fn triggered_pp_from_points() {
    assert_scores(
        "star",
        &collisions(System::Pp, 200, true),
        &[
            ("tpc/efficiency", 1.0000, 0.003),
            ("tpc/fake_rate", 0.0003, 0.0015),
            ("tpc/clone_rate", 0.0018, 0.003),
            ("tpc/coverage", 0.9968, 0.002),
            ("tpc/pt_resolution", 0.0142, 0.0003),
            ("tpc/pt_bias", -0.0001, 0.0004),
        ],
    );
}
