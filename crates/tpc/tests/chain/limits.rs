//! Empty, broken and absurd frames.

use driftline_runtime::testing;
use driftline_tpc::{Digit, Error, MAX_TIME_BINS, Point};

use crate::bench::{Job, Rows, preset, test_beam};

#[test]
fn an_empty_frame_gives_nothing() {
    for rows in [Rows::Digits(Vec::new()), Rows::Clusters(Vec::new()), Rows::Points(Vec::new())] {
        for events in [None, Some(0)] {
            let found = Job { events, ..Job::new(&preset("alice"), rows.clone()) }.run();
            assert_eq!(found.bits().map(<[u8]>::len), [0; 3]);
        }
    }
}

#[test]
fn repeated_digits_add_up_until_they_saturate() {
    let run = |digits: &[(u16, u16)]| {
        let digits = digits.iter().map(|&(pad, charge)| Digit { line: 200, time: 63, pad, charge });
        Job::new(&preset("alice"), Rows::Digits(digits.collect())).run()
    };
    let repeated = run(&[(7, 160), (20, 16_000), (8, 99), (7, 160), (20, 16_000), (7, 1)]);
    let summed = run(&[(7, 321), (8, 99), (20, 1023 * 16)]);
    assert_eq!([repeated.tally("repeated_digits"), summed.tally("repeated_digits")], [3, 0]);
    assert!(repeated.clusters.len() == 2 && repeated.clusters == summed.clusters);
}

#[test]
fn a_pile_of_points_is_refused_and_a_small_one_is_survived() {
    let pile = |count: u32| {
        let point = |n: u32| Point {
            x: 0.35 + 0.7 * (n % 32) as f32,
            y: 1.0 + 1e-6 * (n / 32) as f32,
            z: 20.0,
            charge: f32::MAX,
            event: 0,
        };
        Job::new(&test_beam(), Rows::Points((0..32 * count).map(point).collect()))
    };
    for device in testing::devices() {
        assert!(matches!(pile(2000).on(device), Err(Error::TooDense { .. })));
    }
    let found = pile(200).run();
    assert!(found.tally("crowded_seeds") > 0 && !found.tracks.is_empty());
    assert!(
        found
            .tracks
            .iter()
            .all(|track| (track.dedx + track.chi2 + track.covariance.iter().sum::<f32>()).is_finite())
    );
}

#[test]
fn points_off_the_rows_are_counted() {
    let point = |x| Point { x, y: 0.0, z: 10.0, charge: 0.0, event: 0 };
    let found =
        Job::new(&preset("alice"), Rows::Points([0.0, 40.0, 100.0, 1000.0].map(point).to_vec())).run();
    assert_eq!(found.tally("points_off_rows"), 3);
}

#[test]
fn the_last_time_bin_is_exact() {
    let digits = [(0, 160), (MAX_TIME_BINS - 2, 480), (MAX_TIME_BINS - 1, 1440)];
    let digits = digits.map(|(time, charge)| Digit { line: 0, time, pad: 5, charge: 4 * charge });
    let found = Job::new(&test_beam(), Rows::Digits(digits.to_vec())).run();
    assert_eq!(
        found.clusters.iter().map(|c| c.time()).collect::<Vec<_>>(),
        [0.0, f64::from(MAX_TIME_BINS) - 1.25]
    );
}

#[test]
fn a_setting_out_of_range_is_named() {
    let mut job = Job::new(&test_beam(), Rows::Points(Vec::new()));
    job.config.fit.mass = f32::NAN;
    assert!(matches!(job.on(&testing::devices()[0]), Err(Error::Setting { key: "fit.mass", .. })));
}
