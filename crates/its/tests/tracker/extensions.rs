//! Tracks from outside pick up the hits of particles that start within the layers.

use driftline_runtime::testing;
use driftline_sim::Launch;
use driftline_track::{
    Bend, CURVATURE_PER_TESLA, Collision, Covariance, Helix, NONE, State, Timing, Trajectory, to_ticks,
};

use crate::bench::{Bench, pions, raw_hits, split, true_lists};

/// The true collision's time, in µs, and the drift velocity of the outer detector, in cm/µs.
const TIME: f32 = 40.0;
const VELOCITY: f32 = 2.58;

/// What a TPC would make of a particle, taking its collision to be 10 µs later than it was.
fn seen_outside(pion: &Launch, bz: f32) -> Trajectory {
    let (Launch { vertex: [x, y, z], momentum: [px, py, pz], .. }, charge) = (*pion, f32::from(pion.charge));
    let pt = px.hypot(py);
    let start = Helix {
        x,
        y,
        z,
        cos: px / pt,
        sin: py / pt,
        curvature: CURVATURE_PER_TESLA * bz * charge / pt,
        tan_lambda: pz / pt,
    };
    let mut helix = start.advanced(start.step_to_radius(85.0, 1.0).unwrap());
    helix.z += 10.0 * VELOCITY;
    let inner =
        State { helix, covariance: Covariance::diagonal(Bend { u: 1e-3, phi: 1e-6, k: 1e-10 }, 1e-3, 1e-6) };
    let timing = Timing {
        estimate: to_ticks(TIME + 10.0),
        earliest: 0,
        latest: to_ticks(70.0),
        sigma: 0.0,
        drift: VELOCITY,
    };
    Trajectory { inner, outer: inner, timing, event: 0, hits: 100, chi2: 200.0, ndf: 195 }
}

#[test]
fn a_leftover_track_finds_its_hits_and_its_collision() {
    let mut bench = Bench::new("alice");
    let decayed = |pion: &Launch| {
        let pt = pion.momentum[0].hypot(pion.momentum[1]);
        Launch { vertex: pion.momentum.map(|p| 22.0 * p / pt), time: TIME.into(), ..*pion }
    };
    let launches: Vec<_> = pions(60, 1.0, 0.8).iter().map(decayed).collect();
    let frame = bench.shoot(&launches);
    let truth = true_lists(&frame);
    let tracks: Vec<_> = launches.iter().map(|pion| seen_outside(pion, bench.detector.field.bz)).collect();
    let partners: Vec<_> = (0..60).map(|track| if track < 10 { track } else { NONE }).collect();
    let collisions = [5.0, TIME - 3.0, TIME, TIME + 10.0].map(|time| Collision {
        time: to_ticks(time),
        sigma: 0.01,
        event: 0,
    });

    for device in testing::devices() {
        bench.device = device.clone();
        let (tracker, stream, found) = bench.start(&bench.input(&raw_hits(&frame))).unwrap();
        let (tracks, partners, collisions) = (
            stream.upload(&tracks).unwrap(),
            stream.upload(&partners).unwrap(),
            stream.upload(&collisions).unwrap(),
        );
        let added = tracker.extend(&stream, &found, &tracks, &partners, &collisions).unwrap();
        let lists = split(&stream.read(&added.starts).unwrap(), &stream.read(&added.rows).unwrap());
        let timings = stream.read(&added.timings).unwrap();
        assert!(found.tracks.is_empty() && lists[..10].iter().all(Vec::is_empty));
        for track in 10..60 {
            assert_eq!(lists[track], truth[&(track as i32)], "{}", device.name());
            assert_eq!(timings[track].estimate, to_ticks(TIME));
        }
    }
}
