//! The TRD tracker on simulated particles, with toy TPC tracks made from their truth.

mod bench;

use bytemuck::cast_slice;
use driftline_runtime::testing;
use driftline_track::{Covariance, Timing, Trajectory, to_ticks};
use driftline_trd::{SOURCES, Tracklet};

use bench::{Bench, DRIFT};

#[test]
fn tracks_of_known_time_find_their_tracklets_in_a_crowd() {
    for bz in [0.5, 0.0] {
        let bench = Bench::new(1, 3000, |detector| detector.field.bz = bz);
        let (efficiency, purity) = bench.score(&bench.run());
        assert!(efficiency > 0.96 && purity > 0.99, "{bz}: {efficiency}, {purity}");
    }
}

#[test]
fn drifting_tracks_choose_their_trigger_among_dozens() {
    let mut bench = Bench::new(100, 20, |_| ());
    let times: Vec<_> = bench.tracks.iter().map(|track| track.timing.estimate).collect();
    bench.forget_times();
    let found = bench.run();
    let (efficiency, purity) = bench.score(&found);
    assert!(efficiency > 0.96 && purity > 0.99, "{efficiency}, {purity}");
    let matched: Vec<_> = (0..times.len()).filter(|&track| !found.lists[track].is_empty()).collect();
    let right = matched
        .iter()
        .filter(|&&track| (found.timings[track].estimate - times[track]).abs() < to_ticks(0.011));
    assert!(matched.len() > 500 && right.count() * 100 > matched.len() * 99);
    assert_eq!(found.tally("untried_triggers"), 0);

    bench.config.max_triggers = 2;
    assert!(bench.run().tally("untried_triggers") > 500);
}

#[test]
fn tilt_and_alignment_are_taken_out() {
    let mut bench = Bench::new(1, 1000, |detector| {
        for (number, layer) in detector.trd.layers.iter_mut().enumerate() {
            let sign = if number % 2 == 0 { 1.0 } else { -1.0 };
            (layer.tilt, layer.shift, layer.rotation) =
                (0.1 * sign, [sign, 0.5, 2.0], [0.002, 0.0, 0.004 * sign]);
        }
    });
    let found = bench.run();
    let (efficiency, purity) = bench.score(&found);
    assert!(efficiency > 0.95 && purity > 0.99, "{efficiency}, {purity}");
    let sum = |of: fn(&driftline_trd::TrdMatch) -> f32| found.matches.iter().map(of).sum::<f32>();
    let chi2 = sum(|found| found.chi2) / sum(|found| 3.0 * found.tracklets as f32);
    assert!((0.85..1.2).contains(&chi2), "{chi2}");

    // Three neighbouring hits of a stiff track lie on a line, unless the tilt is left in.
    let mut kinks: Vec<_> = (found.measurements.iter().zip(&bench.tracks))
        .filter(|(hits, track)| hits.len() == 6 && track.outer.helix.curvature.abs() < 0.0015)
        .map(|(hits, track)| [0, 1, 2].map(|at| track.outer.helix.distance_to(hits[at].x, hits[at].y)))
        .map(|[first, second, third]| (second - 0.5 * (first + third)).abs())
        .collect();
    kinks.sort_by(f32::total_cmp);
    assert!(kinks.len() > 20 && kinks[kinks.len() / 2] < 0.1, "{kinks:?}");

    bench.detector.trd.layers.iter_mut().for_each(|layer| layer.rotation = [0.0; 3]);
    assert!(bench.score(&bench.run()).0 < 0.7);
}

#[test]
fn the_slope_tells_tracklets_apart_and_a_close_rival_is_flagged() {
    let mut bench = Bench::new(1, 100, |_| ());
    let (plain, count) = (bench.run(), bench.tracklets.len());
    assert!(plain.matches.iter().all(|found| found.ambiguous == 0));
    bench.tracklets.extend_from_within(..);
    bench.tracklets[count..].iter_mut().for_each(|twin| twin.slope -= 0.8_f32.copysign(twin.slope));
    assert_eq!(bench.run().lists, plain.lists);

    bench.tracklets.truncate(count);
    bench.tracklets.extend_from_within(..);
    bench.tracklets[count..].iter_mut().for_each(|twin| twin.y += 0.005);
    assert!(bench.run().matches.iter().all(|found| found.ambiguous == u32::from(found.tracklets > 0)));
}

#[test]
fn holes_are_allowed_down_to_half_the_layers() {
    let mut bench = Bench::new(1, 100, |detector| detector.trd.efficiency = 1.0);
    bench.tracklets.retain(|tracklet| [0, 3, 5].contains(&tracklet.layer));
    let found = bench.run();
    assert!(found.matches.iter().filter(|found| found.layers == 0b101001).count() > 15);
    bench.tracklets.retain(|tracklet| tracklet.layer > 0);
    assert!(bench.run().lists.iter().all(Vec::is_empty));
    bench.tracklets.clear();
    assert!(bench.run().lists.iter().all(Vec::is_empty));
}

#[test]
fn other_events_and_times_and_unsound_tracks_find_nothing() {
    let mut bench = Bench::new(1, 100, |_| ());
    let track = bench.tracks[bench.run().lists.iter().position(|list| list.len() > 4).unwrap()];
    let late = Timing { estimate: track.timing.estimate + to_ticks(2.0), ..track.timing };
    let (triggered, timing) = (
        Timing::default(),
        Timing { drift: DRIFT, earliest: late.estimate, latest: 2 * late.estimate, ..late },
    );
    bench.tracks = [late, timing, triggered].map(|timing| Trajectory { timing, ..track }).into();
    bench.tracks.extend([Trajectory { event: 1, ..track }, track]);
    bench.tracks[4].outer.covariance = Covariance::default();
    let has_tracklets: Vec<_> = bench.run().lists.iter().map(|list| !list.is_empty()).collect();
    assert_eq!(has_tracklets, [false, false, true, false, false]);
}

#[test]
fn strays_and_crowds_are_counted_and_no_order_or_device_matters() {
    let mut bench = Bench::new(20, 30, |_| ());
    bench.forget_times();
    let model = bench.tracklets[bench.run().lists.concat()[0] as usize];
    let crowd = (0..1000).map(|number| Tracklet { y: model.y + 0.001 * number as f32 + 0.01, ..model });
    bench.tracklets.extend(crowd);
    bench.tracklets.extend([
        Tracklet { layer: 6, ..model },
        Tracklet { sector: 18, ..model },
        Tracklet { x: 10.0 * model.x, ..model },
        Tracklet { slope: f32::NAN, ..model },
    ]);
    let expected = bench.run();
    assert!(expected.tally("stray_tracklets") == 4 && expected.tally("crowded_trd_roads") > 0);

    bench.tracklets.reverse();
    let last = bench.tracklets.len() as u32 - 1;
    for device in testing::devices() {
        bench.device = device;
        let found = bench.run();
        assert!(
            found.lists.concat().iter().map(|row| last - row).eq(expected.lists.concat()),
            "{}",
            device.name()
        );
        assert!(
            cast_slice::<_, u32>(&found.matches) == cast_slice::<_, u32>(&expected.matches),
            "{}",
            device.name()
        );
        assert!(found.measurements == expected.measurements && found.tallies == expected.tallies);
    }
}

#[test]
fn the_kernels_compile_for_cuda() {
    testing::assert_compiles_for_cuda(&SOURCES);
}
