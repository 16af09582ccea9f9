//! Which cells the clusters have, and with what weights.

use std::collections::BTreeSet;
use std::f32::consts::PI;

use driftline_calo::{Config, Geometry, NO_TIME, Row, SOURCES};
use driftline_runtime::{Backend, Device, DeviceOptions, testing};

use crate::plain::{Event, Members};
use crate::toy::{Case, Outcome, Random, barrel, calorimeter};

fn cpu() -> &'static Device {
    &testing::devices()[0]
}

fn in_order(mut clusters: Vec<Members>) -> Vec<Members> {
    clusters.sort_by(|a, b| a.keys().cmp(b.keys()));
    clusters
}

fn members(outcome: &Outcome, event: u32) -> Vec<Members> {
    let of_event = outcome.clusters.iter().filter(|(cluster, _)| cluster.event == event);
    in_order(
        of_event
            .map(|(_, shares)| shares.iter().map(|share| (share.cell, share.weight.into())).collect())
            .collect(),
    )
}

fn in_barrel(config: Config, rows: impl IntoIterator<Item = (u32, u32, f32)>) -> Case {
    let rows =
        rows.into_iter().map(|(event, cell, energy)| Row { event, cell, energy, time: NO_TIME }).collect();
    Case { geometry: Geometry::regular(&barrel(), &config).unwrap(), config, rows }
}

/// A cell of the barrel's middle layer.
fn middle(eta: i32, phi: i32) -> u32 {
    (24 * 16 + eta * 48 + phi.rem_euclid(48)) as u32
}

#[test]
fn growing_equals_the_plain_code() {
    let mut clusters = 0;
    for seed in 0..120 {
        let mut case = Case::random(seed);
        case.config.split = false;
        let outcome = case.run(cpu());
        for event in 0..4 {
            let whole = |cells: BTreeSet<u32>| cells.into_iter().map(|cell| (cell, 1.0)).collect();
            let expected = in_order(Event::new(&case, event).grow().into_iter().map(whole).collect());
            assert_eq!(members(&outcome, event), expected, "seed {seed}, event {event}");
        }
        clusters += outcome.clusters.len();
    }
    assert!(clusters > 3000, "{clusters}");
}

#[test]
fn splitting_equals_the_plain_code_keeps_the_energy_and_loses_no_cell() {
    let mut shared = 0;
    for seed in 200..260 {
        let case = Case::random(seed);
        let outcome = case.run(cpu());
        for number in 0..4 {
            let (event, found) = (Event::new(&case, number), members(&outcome, number));
            let parents = event.grow();
            let expected = in_order(parents.iter().flat_map(|parent| event.split(parent)).collect());
            assert_eq!(found.len(), expected.len(), "seed {seed}");
            let mut weights = Members::new();
            for (found, expected) in found.iter().zip(&expected) {
                assert!(found.keys().eq(expected.keys()), "seed {seed}: {found:?} against {expected:?}");
                for (&cell, &weight) in found {
                    assert!((weight / expected[&cell] - 1.0).abs() < 2e-3, "seed {seed}, cell {cell}");
                    *weights.entry(cell).or_default() += weight;
                    shared += u32::from(weight < 1.0);
                }
            }
            assert!(weights.keys().eq(BTreeSet::from_iter(parents.iter().flatten())), "seed {seed}");
            assert!(weights.values().all(|weight| (weight - 1.0).abs() < 1e-6), "seed {seed}");
            let before: f32 = weights.keys().map(|&cell| event.energy(cell)).sum();
            let of_event = outcome.clusters.iter().filter(|(cluster, _)| cluster.event == number);
            assert!(
                (of_event.map(|(cluster, _)| cluster.energy).sum::<f32>() - before).abs() < 1e-3,
                "seed {seed}"
            );
        }
        assert!(outcome.clusters.is_sorted_by_key(|(cluster, _)| (cluster.event, -cluster.et)));
    }
    assert!(shared > 3000, "{shared}");
}

#[test]
fn neither_the_device_nor_the_order_of_rows_changes_a_bit() {
    for seed in 300..312 {
        let mut case = Case::random(seed);
        // These events fall into another pass, and some of their cells are listed twice.
        let later =
            case.rows.iter().chain(&case.rows[..50]).map(|&row| Row { event: row.event + 40_000, ..row });
        case.rows = [case.rows.clone(), later.collect()].concat();
        let expected = format!("{:?}", case.run(cpu()));
        for device in testing::devices() {
            Random(seed).shuffle(&mut case.rows);
            assert!(format!("{:?}", case.run(device)) == expected, "seed {seed} on {}", device.name());
        }
    }
}

#[test]
fn whole_events_in_order_equal_the_same_rows_shuffled() {
    let random = &mut Random(5);
    let cells = barrel().cells() as u32;
    let mut case = in_barrel(
        Config::default(),
        (0..3 * cells).map(|at| (at / cells, at % cells, random.between(-0.3, 0.55))),
    );
    let in_order = Vec::from_iter(testing::devices().iter().map(|device| case.run(device)));
    random.shuffle(&mut case.rows);
    let expected = case.run(cpu());
    assert!(expected.clusters.len() > 3 && in_order.iter().all(|outcome| *outcome == expected));
}

#[test]
fn a_memory_limit_changes_nothing() {
    let (case, mut options) = (Case::random(3), DeviceOptions::default());
    options.memory_limit = Some(400_000);
    assert_eq!(case.run(&Device::open(Backend::Cpu, 0, &options).unwrap()), case.run(cpu()));
}

#[test]
fn a_shower_across_pi_is_one_cluster_and_its_equal_peaks_cancel() {
    let ring = |eta, phi| if eta == 6 && (phi == -1 || phi == 0) { 8.0 } else { 1.0 };
    let mut case = in_barrel(
        Config::default(),
        (5..8).flat_map(|eta| (-2..2).map(move |phi| (0, middle(eta, phi), ring(eta, phi)))),
    );
    for seed in 0..4 {
        Random(seed).shuffle(&mut case.rows);
        for device in testing::devices() {
            let [(cluster, _)] = case.run(device).clusters[..] else { panic!("not one cluster") };
            assert_eq!((cluster.cells, cluster.energy, cluster.anchor), (12, 26.0, middle(6, -1)));
            assert!(
                (cluster.phi.abs() - PI).abs() < 1e-6 && (cluster.eta - 0.05).abs() < 1e-6,
                "{cluster:?}"
            );
        }
    }
}

#[test]
fn two_equal_showers_share_the_cells_between_them_evenly() {
    let height = |eta, phi: i32| if eta == 6 && phi.abs() == 2 { 8.0 } else { 1.0 };
    let cells = (5..8).flat_map(|eta| (-3..4).map(move |phi| (0, middle(eta, phi), height(eta, phi))));
    let Outcome { clusters, .. } = in_barrel(Config::default(), cells).run(cpu());
    assert_eq!(clusters.len(), 2);
    for (cluster, shares) in clusters {
        assert!((cluster.energy - 17.5).abs() < 1e-4, "{cluster:?}");
        assert_eq!(shares.iter().filter(|share| (share.weight - 0.5).abs() < 1e-5).count(), 3);
    }
}

#[test]
fn events_may_be_empty_and_what_is_left_out_is_counted() {
    for device in testing::devices() {
        let run =
            |rows: &[_]| in_barrel(Config { min_et: 1.0, ..Config::default() }, rows.to_vec()).run(device);
        assert_eq!(run(&[]), Outcome { clusters: Vec::new(), tallies: vec![0; 3] });
        assert_eq!(run(&[(0, 5, 0.1), (7, 5, 0.0)]).clusters, []);
        assert_eq!(run(&[(2, 5, 0.5)]), Outcome { clusters: Vec::new(), tallies: vec![0, 0, 1] });
        let Outcome { clusters, tallies } = run(&[(0, 5, 0.1), (9, 7, 2.0), (9, 7, 1.0), (9, 7, 0.5)]);
        assert_eq!(
            (clusters.len(), clusters[0].0.event, clusters[0].0.energy, tallies),
            (1, 9, 3.5, vec![2, 0, 0])
        );
    }
}

#[test]
fn a_cluster_may_be_one_long_line() {
    let line = calorimeter("{ z = 100, x = [-300, 300], y = [-1, 1], cells = [301, 1], noise = 0.1 }");
    let geometry = Geometry::regular(&line, &Config::default()).unwrap();
    // From one seed at its end, and from seeds that rise all along it.
    let energies = [|cell| if cell == 0 { 1.0 } else { 0.3 }, |cell| 1.0 + cell as f32];
    let rows = (0..602).map(|at| Row {
        event: at / 301,
        cell: at % 301,
        energy: energies[at as usize / 301](at % 301),
        time: 0.0,
    });
    let case = Case { geometry, config: Config::default(), rows: rows.collect() };
    for device in testing::devices() {
        let clusters = case.run(device).clusters;
        assert_eq!(Vec::from_iter(clusters.iter().map(|(cluster, _)| cluster.cells)), [301, 301]);
        assert!(!format!("{clusters:?}").contains("NaN") && !format!("{clusters:?}").contains("inf"));
    }
}

#[test]
fn the_kernels_compile_for_cuda() {
    testing::assert_compiles_for_cuda(&SOURCES);
}
