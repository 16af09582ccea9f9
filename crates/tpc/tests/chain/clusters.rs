//! The cluster finder, on digits placed by hand.

use driftline_detector::{Detector, Pads};
use driftline_tpc::{ChargeScale, Digit};

use crate::bench::{Found, Job, Rows, preset, test_beam};

/// The clusters of (pad, time, charge above the pedestal) in line 3.
fn cluster(detector: &Detector, cells: &[(u16, u32, f32)]) -> Found {
    let electronics = &detector.tpc.electronics;
    let scale = ChargeScale::new(electronics);
    let digit =
        |&(pad, time, adc)| Digit { line: 3, time, pad, charge: scale.quantise(electronics.pedestal + adc) };
    Job::new(detector, Rows::Digits(cells.iter().map(digit).collect())).run()
}

#[test]
fn a_cluster_has_the_moments_of_its_digits() {
    let found =
        cluster(&preset("alice"), &[(10, 100, 40.0), (11, 100, 20.0), (10, 101, 12.0), (10, 102, 8.0)]);
    let [only] = found.clusters[..] else { panic!("{found:?}") };
    assert_eq!((only.line, only.q_max(), only.q_tot(), only.flags()), (3, 40, 80, 0));
    assert_eq!((only.pad(), only.time()), (10.25, 100.0 + 22.0 / 64.0));
    assert_eq!((only.sigma_pad(), only.sigma_time()), (14.0 / 32.0, 21.0 / 32.0));
}

#[test]
fn a_plateau_is_one_cluster_and_edges_are_flagged() {
    let plateau: Vec<_> = (0..3).flat_map(|pad| (7..10).map(move |time| (pad, time, 1023.0))).collect();
    let found = cluster(&preset("alice"), &[&plateau[..], &[(0, 50, 30.0)]].concat());
    let summary: Vec<_> = found.clusters.iter().map(|c| (c.pad(), c.time(), c.q_tot(), c.flags())).collect();
    assert_eq!(summary, [(1.0, 8.0, 9 * 1023, 0), (0.0, 50.0, 30, 4 | 8)]);
}

#[test]
fn peaks_share_charge_over_a_valley_and_merge_without_one() {
    let row = |charges: [f32; 3]| {
        cluster(&preset("alice"), &[(20, 9, charges[0]), (21, 9, charges[1]), (22, 9, charges[2])])
    };
    // The middle cell is shared 12 : 8, and each peak claims a fortieth of its height at the other.
    let split = row([90.0, 20.0, 60.0]);
    assert_eq!(
        split.clusters.iter().map(|c| (c.q_tot(), c.flags() & 3)).collect::<Vec<_>>(),
        [(103, 1), (67, 1)]
    );
    let merged = row([90.0, 55.0, 60.0]);
    assert_eq!(merged.clusters.iter().map(|c| c.q_tot()).collect::<Vec<_>>(), [205]);
    assert_eq!(merged.tally("merged_peaks"), 1);
}

#[test]
fn noise_is_dropped_and_counted() {
    let mut cells: Vec<_> = (0..400).map(|time| (30, time, 20.0 + (time % 7) as f32)).collect();
    cells.extend([(10, 5, 3.0), (10, 50, 5.0), (31, 200, 15.0)]);
    let found = cluster(&preset("alice"), &cells);
    assert_eq!(found.clusters.iter().map(|c| (c.pad(), c.q_tot())).collect::<Vec<_>>(), [(31.0, 15)]);
    assert_eq!(["noisy_pads", "noisy_digits", "faint_peaks"].map(|name| found.tally(name)), [1, 400, 2]);
}

/// A busy patch must give the same clusters wherever the borders of tiles cut it.
#[test]
fn clusters_do_not_depend_on_the_tiles() {
    let mut detector = test_beam();
    detector.tpc.rows[0].pads = Some(Pads::Each(400));
    let patch: Vec<_> = (0..40 * 40_u32)
        .map(|cell| (cell % 40, cell / 40, cell.wrapping_mul(cell + 7).wrapping_mul(0x9e37_79b1) >> 24))
        .filter(|&(_, _, charge)| charge > 90)
        .collect();
    let shifted = |pads: u32, bins: u32| {
        let mut cells: Vec<_> =
            patch.iter().map(|&(pad, time, adc)| ((pad + pads) as u16, time + bins, adc as f32)).collect();
        cells.push((399, 0, 1.0));
        let back = |c: &driftline_tpc::Cluster| {
            (c.pad() - pads as f32, c.time() - f64::from(bins), c.q_tot(), c.flags())
        };
        cluster(&detector, &cells).clusters.iter().map(back).collect::<Vec<_>>()
    };
    let whole = shifted(20, 10);
    assert!(whole.len() > 50);
    for (pads, bins) in [(100, 35), (111, 52), (245, 121)] {
        assert_eq!(shifted(pads, bins), whole, "{pads}, {bins}");
    }
}
