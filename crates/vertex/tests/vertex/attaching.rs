//! Tracks at their vertices.

use driftline_track::{Covariance, NONE, Timing, Trajectory, to_ticks};

use crate::toy::{Bench, Random, rms};

#[test]
fn impact_parameters_have_their_errors() {
    let (mut bench, mut random) = (Bench::new(), Random(1));
    let place = [0.004, -0.003, 2.0];
    bench.others = random.collision(place, 1000);
    for track in &mut bench.others {
        track.inner = track.inner.transported(track.inner.helix.step_of_length(4.0));
    }
    let found = bench.run(&random.collision(place, 1000));
    let (fitted, others) = found.attached.split_at(1000);
    assert!(fitted.iter().zip(&found.weights).all(|(track, &weight)| track.weight == weight));
    assert!(others.iter().all(|track| track.vertex == 0 && track.weight == 0.0));
    assert!((rms(others.iter().map(|track| track.d0 / track.d0_error)) - 1.0).abs() < 0.07);
    assert!((rms(others.iter().map(|track| track.z0 / track.z0_error)) - 1.0).abs() < 0.07);
}

#[test]
fn a_track_takes_the_vertex_that_fits_its_time_and_z_or_else_the_beam_line() {
    let (mut bench, mut random) = (Bench::new(), Random(2));
    let mut tracks = Vec::new();
    for (z, time, share) in [(1.0, 12.0, 1.0), (-2.0, 16.0, 1.0), (1.0, 33.0, 1.0), (4.0, 45.0, 0.0)] {
        let collision = random.collision([0.0, 0.0, z], 20);
        tracks.extend(random.timed(collision, time, share));
    }
    let mut add = |z: f32, [estimate, earliest, latest]: [f32; 3], sigma, drift| {
        let [estimate, earliest, latest] = [estimate, earliest, latest].map(to_ticks);
        let mut track = random.track([0.0, 0.0, z], 0.0);
        (track.inner.helix.y, track.inner.helix.cos, track.inner.helix.sin) = (0.3, 1.0, 0.0);
        bench
            .others
            .push(Trajectory { timing: Timing { estimate, earliest, latest, sigma, drift }, ..track });
    };
    add(-1.5, [15.0, 10.0, 20.0], 0.0, 0.0);
    add(0.0, [33.1, 33.1, 33.1], 0.1, 0.0);
    // Its z is right only at 33 µs.
    add(1.0 - 2.5 * 13.0, [20.0, 0.0, 50.0], 0.0, 2.5);
    add(4.0, [41.0, 41.0, 41.0], 0.1, 0.0);
    add(1.0, [25.0, 20.0, 30.0], 0.0, 0.0);
    add(20.0, [15.0, 10.0, 20.0], 0.0, 0.0);
    bench.others.push(Trajectory { event: 1, ..bench.others[0] });
    bench.others.push(bench.others[0]);
    bench.others[7].inner.covariance = Covariance::default();

    let found = &bench.run(&tracks).attached[80..];
    let vertices: Vec<_> = found.iter().map(|track| track.vertex).collect();
    assert_eq!(vertices, [1, 2, 2, 3, NONE, NONE, NONE, NONE]);
    for (track, z0) in found.iter().zip([0.5, -1.0, 0.0, 0.0, 1.0, 20.0]) {
        assert!((track.d0 - 0.3).abs() < 0.01 && (track.z0 - z0).abs() < 0.2, "{track:?}");
    }
}

#[test]
fn a_vague_vertex_does_not_draw_the_decays_of_a_sharp_one_and_a_failed_fit_has_none() {
    let (mut bench, mut random) = (Bench::new(), Random(3));
    let mut tracks = Vec::new();
    for (count, time, share) in [(20, 12.0, 1.0), (3, 25.0, 0.0)] {
        let collision = random.collision([0.0; 3], count);
        tracks.extend(random.timed(collision, time, share));
    }
    let [estimate, earliest, latest] = [12.0, 0.0, 50.0].map(to_ticks);
    let timing = Timing { estimate, earliest, latest, sigma: 0.0, drift: 2.5 };
    let decay = Trajectory { timing, ..random.track([0.0, 0.0, -1.0], 0.0) };
    bench.others = vec![decay, Trajectory { ndf: 0, ..decay }];
    let found = bench.run(&tracks);
    let others = &found.attached[tracks.len()..];
    assert_eq!((found.vertices.len(), others[0].vertex), (2, 0));
    assert_eq!((others[1].vertex, others[1].d0_error), (NONE, 0.0));
}
