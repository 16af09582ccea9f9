//! The right tracks are paired, and get the right time.

use driftline_track::{NONE, to_microseconds, to_ticks};

use crate::bench::{Job, assert_unit_pulls};
use crate::toy::{Particle, Toy, VELOCITY, alice, pion};

pub fn toy() -> Toy {
    Toy::new(alice(), pion(&alice()))
}

/// Collisions 7 µs apart, late enough in a frame for single precision to fail.
pub fn pile_up(toy: &mut Toy, collisions: i64, each: u32) -> Vec<Particle> {
    (0..collisions).flat_map(|n| toy.collision(0, Some(500_000_000_000 + n * 7_000_000), each)).collect()
}

fn assert_nearly_all_paired(job: &Job) {
    let (right, wrong) = job.run().right_and_wrong();
    assert!(
        100 * right >= 99 * job.tpc.len() && 200 * wrong <= right,
        "{right} and {wrong} of {}",
        job.tpc.len()
    );
}

#[test]
fn piled_up_tracks_find_their_partners_and_their_time() {
    let particles = pile_up(&mut toy(), 6, 400);
    let job = Job::new(&alice(), &particles);
    assert_nearly_all_paired(&job);
    let found = job.on(&driftline_runtime::testing::devices()[0]);
    let right = (0..particles.len()).filter(|&n| found.sources[n].silicon == n as u32);
    let pull = |n: usize| {
        let timing = found.matches[n].timing;
        assert_eq!((found.timed[n].timing, found.tracks[n].timing), (timing, timing));
        to_microseconds(timing.estimate - particles[n].time.unwrap()) / timing.sigma
    };
    assert_unit_pulls("time", right.map(pull));
}

#[test]
fn a_time_outside_the_readout_frame_is_no_match() {
    let mut job = Job::new(&alice(), &pile_up(&mut toy(), 1, 100));
    let length = job.silicon[0].timing.latest - job.silicon[0].timing.earliest;
    for track in &mut job.silicon {
        track.timing.earliest += length + to_ticks(2.0);
        track.timing.latest += length + to_ticks(2.0);
    }
    let found = job.run();
    assert_eq!(found.right_and_wrong(), (0, 0));
    let lone: Vec<_> = found.sources[100..].iter().map(|source| (source.tpc, source.silicon)).collect();
    assert_eq!(lone, (0..100).map(|silicon| (NONE, silicon)).collect::<Vec<_>>());
}

#[test]
fn a_track_with_a_fixed_time_must_agree_in_z() {
    let particles = pile_up(&mut toy(), 1, 200);
    let mut job = Job::new(&alice(), &particles);
    for (number, track) in job.tpc.iter_mut().enumerate() {
        let time = particles[number].time.unwrap();
        track.inner.helix.z += track.timing.drift * to_microseconds(time - track.timing.estimate);
        track.inner.helix.z += if number < 100 { 0.0 } else { 3.0 * VELOCITY };
        let timing = &mut track.timing;
        (timing.estimate, timing.earliest, timing.latest, timing.sigma, timing.drift) =
            (time, time, time, 0.01, 0.0);
    }
    let found = job.run();
    assert_eq!(found.right_and_wrong(), (100, 0));
    assert!(found.sources[..100].iter().all(|source| source.silicon != NONE));
}

#[test]
fn thousands_of_equal_events_stay_apart() {
    let event = toy().collision(0, None, 2);
    let copy = |number| event.iter().map(move |particle| Particle { event: number, ..particle.clone() });
    let found = Job::new(&alice(), &(0..1500).flat_map(copy).collect::<Vec<_>>()).run();
    assert_eq!((found.right_and_wrong(), found.tally("crowded_matches")), ((3000, 0), 0));
}

#[test]
fn straight_tracks_are_paired_with_no_field() {
    let mut detector = alice();
    detector.field.bz = 0.0;
    let particles = pile_up(&mut Toy::new(detector.clone(), pion(&detector)), 2, 200);
    assert_nearly_all_paired(&Job::new(&detector, &particles));
}

#[test]
fn a_narrow_jet_is_paired_and_a_cap_on_the_search_is_counted() {
    let mut toy = toy();
    toy.cone = (0.005, 0.005);
    let mut job = Job::new(&alice(), &toy.collision(0, None, 300));
    let found = job.run();
    let (right, wrong) = found.right_and_wrong();
    assert!(right > 200 && right + wrong > 280, "{right} and {wrong}");
    assert_eq!(found.tally("crowded_matches") + found.tally("unsettled_matches"), 0);
    job.matching.max_candidates = 8;
    assert!(job.run().tally("crowded_matches") > 250);
}

#[test]
fn of_two_equal_rivals_the_first_wins() {
    let mut particles = toy().collision(0, None, 1);
    particles.push(particles[0].clone());
    let mut job = Job::new(&alice(), &particles);
    assert_eq!(job.run().right_and_wrong(), (2, 0));
    job.silicon.pop();
    assert_eq!(job.run().sources.iter().map(|source| source.silicon).collect::<Vec<_>>(), [0, NONE]);
}

#[test]
fn either_detector_may_be_absent() {
    let job = Job::new(&alice(), &pile_up(&mut toy(), 1, 20));
    assert_eq!(Job { silicon: Vec::new(), silicon_hits: Vec::new(), ..job.clone() }.run().tracks.len(), 20);
    let job = Job { tpc: Vec::new(), tpc_hits: Vec::new(), trd_hits: Vec::new(), ..job };
    assert_eq!(job.run().residuals.len(), 20 * 7);
    assert!(Job { silicon: Vec::new(), ..job }.run().tracks.is_empty());
}
