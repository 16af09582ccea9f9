//! Tracks that are hard for a reason of their own, in continuous readout.

use driftline_sim::Launch;
use driftline_tpc::Track;

use crate::bench::{Job, launch, preset};

fn particle(pt: f32, phi: f32, tan_lambda: f32) -> Launch {
    Launch { momentum: [pt * phi.cos(), pt * phi.sin(), pt * tan_lambda], time: 30.0, ..Launch::default() }
}

fn only_track(particle: Launch) -> Track {
    let detector = preset("alice");
    let found = Job::digits(&detector, &launch(&detector, &[particle])).run();
    assert_eq!(found.tracks.len(), 1, "{:?}", found.tracks);
    found.tracks[0]
}

fn collision_time(track: &Track) -> f32 {
    track.origin_bin as f32 * preset("alice").tpc.time_bin + track.time
}

#[test]
fn a_track_over_sector_edges_is_whole_and_knows_its_time() {
    for tan_lambda in [0.5, -0.5] {
        let track = only_track(particle(0.25, 1.0, tan_lambda));
        assert!(track.clusters > 120 && track.legs == 1, "{track:?}");
        assert!(
            (track.q_over_pt * 0.25 - 1.0).abs() < 0.06 && (track.tan_lambda - tan_lambda).abs() < 0.05,
            "{track:?}"
        );
        assert!((collision_time(&track) - 30.0).abs() < 1.5, "{track:?}");
        assert!(track.time_min < track.time && track.time < track.time_max);
    }
}

#[test]
fn a_secondary_far_from_pointing_at_the_beam_is_found() {
    let track = only_track(Launch { vertex: [130.0, 20.0, -90.0], charge: -1, ..particle(0.6, 0.8, 0.3) });
    assert!(
        (track.x - 130.0).hypot(track.y - 20.0) < 4.0 && (track.q_over_pt * 0.6 + 1.0).abs() < 0.05,
        "{track:?}"
    );
}

#[test]
fn crossing_the_cathode_fixes_the_time() {
    for sign in [1.0, -1.0] {
        let track = only_track(Launch { vertex: [0.0, 0.0, -45.0 * sign], ..particle(1.5, 0.1, 0.3 * sign) });
        assert!(
            track.flags & 1 == 1 && track.clusters > 130 && track.time_min == track.time_max,
            "{track:?}"
        );
        assert!((collision_time(&track) - 30.0).abs() < 0.15, "{track:?}");
        assert!((track.z + sign * (45.0 - 0.3 * track.x.hypot(track.y))).abs() < 1.0, "{track:?}");
    }
}

#[test]
fn a_looper_is_one_track_that_starts_where_the_particle_did() {
    let electron =
        Launch { vertex: [150.0, 30.0, 20.0], charge: -1, mass: 0.000_511, ..particle(0.07, 0.3, 0.2) };
    let track = only_track(electron);
    assert!(track.legs >= 4 && (track.q_over_pt * 0.07 + 1.0).abs() < 0.08, "{track:?}");
    assert!((track.x - 150.0).hypot(track.y - 30.0) < 5.0, "{track:?}");
}

#[test]
fn a_decay_in_flight_is_two_tracks() {
    let detector = preset("alice");
    let pion = particle(1.0, 0.3, 0.4);
    let first = launch(&detector, &[pion]);
    let decay = first.crossings.iter().find(|crossing| crossing.row == 80).unwrap();
    let [px, py, pz] = decay.momentum.map(|p| 0.8 * p);
    let muon =
        Launch { vertex: decay.position, momentum: [px, py + 0.015, pz + 0.015], mass: 0.1057, ..pion };
    let mut frame = launch(&detector, &[muon]);
    frame.digits.retain(|digit| digit.row >= 80);
    frame.digits.extend(first.digits.iter().filter(|digit| digit.row < 80));

    let mut job = Job::digits(&detector, &frame);
    let lengths: Vec<_> = job.run().tracks.iter().map(|track| track.clusters).collect();
    assert!(lengths.len() == 2 && lengths.iter().all(|&length| length > 50), "{lengths:?}");
    job.config.fit.kink_chi2 = Some(1e9);
    assert_eq!(job.run().tracks.len(), 1);
}

#[test]
fn a_slow_proton_ionises_more_than_a_pion() {
    let pion = only_track(particle(0.5, 0.05, 0.2));
    let proton = only_track(Launch { mass: 0.938, ..particle(0.5, 0.05, 0.2) });
    let minimum = preset("alice").tpc.gas.electrons_per_cm * preset("alice").tpc.electronics.adc_per_electron;
    assert!((0.4..1.0).contains(&(pion.dedx / minimum)), "{pion:?}");
    assert!((2.8..4.8).contains(&(proton.dedx / pion.dedx)), "{proton:?}");
}

#[test]
fn each_track_is_reported_once_however_the_windows_cut_it() {
    let detector = preset("alice");
    let launches: Vec<_> = (0..80)
        .map(|n| Launch {
            time: 3.7 * f64::from(n),
            ..particle(2.0, 0.349 * n as f32 + 0.12, 0.1 + 0.2 * (n % 4) as f32)
        })
        .collect();
    let frame = launch(&detector, &launches);
    for window_length in [1.0, 16.0] {
        let mut job = Job::digits(&detector, &frame);
        job.config.tracking.window_length = window_length;
        let matched = job.run().matched(&detector, &frame);
        let mut owners: Vec<_> = matched.iter().map(|(_, owner)| owner.unwrap()).collect();
        owners.sort_unstable();
        assert_eq!(owners, (0..80).collect::<Vec<_>>(), "{window_length}");
        for (track, owner) in matched {
            assert!((collision_time(&track) - 3.7 * owner.unwrap() as f32).abs() < 0.5, "{track:?}");
        }
    }
}
