//! Which vertices are found, and how well.

use driftline_track::{Covariance, NONE, Timing, Trajectory, to_microseconds, to_ticks};
use driftline_vertex::Vertex;

use crate::toy::{Bench, FRAME, Random, rms};

#[track_caller]
fn assert_at(vertices: &[Vertex], zs: &[f32]) {
    let mut found: Vec<_> = vertices.iter().map(|vertex| vertex.z).collect();
    found.sort_by(f32::total_cmp);
    assert!(found.len() == zs.len() && found.iter().zip(zs).all(|(a, b)| (a - b).abs() < 0.02), "{found:?}");
}

#[test]
fn one_track_gives_no_vertex_and_two_give_one() {
    let tracks = Random(1).collision([0.0, 0.0, 3.0], 2);
    assert_at(&Bench::new().run(&[]).vertices, &[]);
    let found = Bench::new().run(&tracks[..1]);
    assert!(found.vertices.is_empty() && found.owners == [NONE] && found.weights == [0.0]);
    let found = Bench::new().run(&tracks);
    assert_at(&found.vertices, &[3.0]);
    assert!(found.owners == [0, 0] && found.weights.iter().all(|&weight| weight > 0.8));
    let Vertex { time, time_error, tracks, .. } = found.vertices[0];
    assert_eq!((time, time_error, tracks), (0, 0.0, 2));
}

#[test]
fn two_thousand_tracks_from_one_point_give_one_vertex() {
    let mut random = Random(2);
    for excess in [0.0, 1.0, 1.5] {
        let tracks: Vec<_> = (0..2000).map(|_| random.track([0.002, 0.0, -4.0], excess)).collect();
        let found = Bench::new().run(&tracks);
        assert_at(&found.vertices, &[-4.0]);
        assert!(found.vertices[0].tracks > 1800);
    }
}

#[test]
fn tails_and_decays_raise_no_satellites_and_hide_no_small_collision() {
    let mut random = Random(3);
    let zs = [-6.0, -1.0, -0.7, 2.0, 4.0, 9.0];
    let sizes = zs.iter().zip([5000, 5000, 5000, 5000, 8, 5000]);
    let tracks: Vec<_> = sizes.flat_map(|(&z, size)| random.dirty_collision([0.0, 0.0, z], size)).collect();
    assert_at(&Bench::new().run(&tracks).vertices, &zs);
}

#[test]
fn pile_up_a_millimetre_apart_is_separated() {
    let mut random = Random(4);
    let zs: Vec<_> = (0..100).map(|number| 0.1 * number as f32 - 5.0).collect();
    let tracks: Vec<_> = zs.iter().flat_map(|&z| random.collision([0.0, 0.0, z], 25)).collect();
    let found = Bench::new().run(&tracks);
    assert_at(&found.vertices, &zs);
    let right = found.owners.iter().enumerate().filter(|&(track, &owner)| owner == track as u32 / 25);
    assert!(right.count() > 2450);
}

#[test]
fn errors_are_true_with_a_narrow_beam_or_a_wide_one_or_no_field() {
    for (width, bz) in [(0.005, 0.5), (0.3, 0.5), (0.1, 0.0)] {
        let (mut bench, mut random) = (Bench::new(), Random(5));
        (bench.detector.beam.sigma_xy, bench.detector.beam.x, bench.detector.field.bz) = (width, 0.2, bz);
        let (mut places, mut tracks) = (Vec::new(), Vec::new());
        for event in 0..400 {
            let place = [0.2 + width * random.normal(), width * random.normal(), 5.0 * random.normal()];
            for mut track in random.collision(place, 12) {
                if bz == 0.0 {
                    (track.inner.helix.curvature, track.inner.covariance.k_k) = (0.0, 0.0);
                }
                tracks.push(Trajectory { event, ..track });
            }
            places.push(place);
        }
        let vertices = bench.run(&tracks).vertices;
        assert!(vertices.iter().map(|vertex| vertex.event).eq(0..400), "{width}: {}", vertices.len());
        for (axis, diagonal) in [0, 3, 5].into_iter().enumerate() {
            let pull = |v: &Vertex| {
                ([v.x, v.y, v.z][axis] - places[v.event as usize][axis]) / v.covariance[diagonal].sqrt()
            };
            let pull = rms(vertices.iter().map(pull));
            assert!((0.88..1.15).contains(&pull), "{width}, axis {axis}: {pull}");
        }
        let chi2 = vertices.iter().map(|vertex| vertex.chi2 / vertex.ndf).sum::<f32>() / 400.0;
        assert!((0.88..1.05).contains(&chi2), "{width}: {chi2}");
        assert!(vertices.iter().all(|vertex| (vertex.sum_pt2 > 0.0) == (bz != 0.0)));
    }
}

#[test]
fn time_separates_collisions_at_one_z_and_else_is_the_frames() {
    let mut random = Random(6);
    let mut tracks = Vec::new();
    for (time, share) in [(12.0, 0.9), (17.0, 0.9), (21.0, 0.0), (30.05, 0.5)] {
        let collision = random.collision([0.0, 0.0, 1.0], 30);
        tracks.extend(random.timed(collision, time, share));
    }
    // A wrong match, which still counts for the position.
    tracks[119].timing = Timing { estimate: to_ticks(38.0), sigma: 0.1, ..tracks[119].timing };
    let mut bench = Bench::new();
    for seeded in [false, true] {
        let found = bench.run(&tracks);
        assert_at(&found.vertices, &[1.0; 4]);
        for (vertex, time) in found.vertices.iter().zip([12.0, 17.0, 25.0, 30.05]) {
            let error =
                if time == 25.0 { FRAME / 12_f32.sqrt() } else { 0.1 / (vertex.timed_tracks as f32).sqrt() };
            let is_right = (to_microseconds(vertex.time) - time).abs() < 0.08
                && (vertex.time_error / error - 1.0).abs() < 0.1;
            assert!(is_right && (vertex.timed_tracks == 0) == (time == 25.0), "{seeded}: {vertex:?}");
        }
        assert_eq!(found.owners[119], 3);
        for start in [1.0, 2.0, 3.0] {
            let lines = random.collision([0.0, 0.0, 1.0], 10);
            bench.seeds.extend(random.timed(lines, start * FRAME, 0.0));
        }
    }
}

#[test]
fn seeds_propose_places_but_make_no_vertex() {
    let (mut bench, mut random) = (Bench::new(), Random(7));
    bench.seeds = [random.collision([0.0, 0.0, 2.0], 50), random.collision([0.0, 0.0, 5.0], 50)].concat();
    let found =
        bench.run(&[random.collision([0.0, 0.0, 2.0], 9), random.collision([0.0, 0.0, -3.0], 9)].concat());
    assert_at(&found.vertices, &[-3.0, 2.0]);
    assert!(found.vertices.iter().all(|vertex| vertex.tracks == 9));
    assert_at(&bench.run(&[]).vertices, &[]);
}

#[test]
fn unusable_tracks_are_skipped_and_counted() {
    let mut tracks = Random(8).collision([0.0, 0.0, 1.0], 17);
    tracks[0].inner.covariance = Covariance::default();
    tracks[1].inner.covariance.z_z = -1.0;
    tracks[2].inner.covariance.u_phi = f32::NAN;
    tracks[3].ndf = 0;
    tracks[4].inner.covariance.z_z = 25.0;
    tracks[5].timing.drift = 2.58;
    tracks[6].inner.helix.x += 3.0 * tracks[6].inner.helix.sin;
    tracks[6].inner.helix.y -= 3.0 * tracks[6].inner.helix.cos;
    let mut bench = Bench::new();
    let found = bench.run(&tracks);
    assert_eq!((found.vertices.len(), &found.owners[..7]), (1, &[NONE; 7][..]));
    let counts = ["unsound_tracks", "vague_tracks", "displaced_tracks"].map(|name| found.tally(name).count);
    assert!(counts == [4, 2, 1] && !found.tally("displaced_tracks").warns);

    bench.detector.beam.x = 1.0;
    assert!(bench.run(&Random(9).collision([0.0; 3], 50)).tally("displaced_tracks").warns);
}
