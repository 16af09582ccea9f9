//! Fits of given lists, and what is handed to the other detectors.

use driftline_detector::{Readout, SectorAlignment};
use driftline_runtime::{Backend, Device, DeviceOptions};
use driftline_sim::Options;
use driftline_tpc::{Member, Track};
use driftline_track::{to_microseconds, to_ticks};

use crate::bench::{Found, Job, Rows, permutation, preset, simulate};

/// A continuous frame's clusters, with loopers and cathode crossers, and what is found in them.
fn searched() -> (Job, Found) {
    let detector = preset("alice");
    let options = Options { collisions: 3, primaries: Some(150), rate_khz: Some(10.0), ..Options::default() };
    let mut job = Job::digits(&detector, &simulate(&detector, &options));
    job.config.tracking.window_length = 1.0;
    job.hand_over = true;
    let found = job.on(&driftline_runtime::testing::devices()[0]).unwrap();
    job.rows = Rows::Clusters(found.clusters.clone());
    (job, found)
}

fn lists_of(found: &Found) -> Vec<Vec<Member>> {
    let shuffled =
        |members: &[Member]| permutation(members.len()).into_iter().map(|at| members[at]).collect();
    found.each().map(|(_, members)| shuffled(members)).collect()
}

fn time_of(track: &Track, job: &Job) -> f64 {
    f64::from(track.origin_bin) * f64::from(job.detector.tpc.time_bin) + f64::from(track.time)
}

/// The share of the chosen tracks whose curvature, dip, time and dE/dx are as first found.
fn agreeing(job: &Job, first: &Found, again: &Found, chosen: impl Fn(&Track) -> bool) -> f32 {
    let pairs: Vec<_> = first.tracks.iter().zip(&again.tracks).filter(|(track, _)| chosen(track)).collect();
    assert!(pairs.len() >= 5, "{}", pairs.len());
    let agrees = |(a, b): &&(&Track, &Track)| {
        // The cathode is placed anew, which moves the dip within its error.
        (a.q_over_pt - b.q_over_pt).powi(2) < a.covariance[14]
            && (a.tan_lambda - b.tan_lambda).powi(2) < 4.0 * a.covariance[9]
            && (time_of(a, job) - time_of(b, job)).abs() < 0.1
            && (a.dedx / b.dedx - 1.0).abs() < 0.02
            && a.flags & 1 == b.flags & 1
    };
    pairs.iter().filter(agrees).count() as f32 / pairs.len() as f32
}

#[test]
fn saved_lists_give_the_first_tracks_and_then_never_change() {
    let (mut job, first) = searched();
    job.lists = Some((lists_of(&first), true));
    let again = job.run();
    let sorted = |found: &Found| {
        let mut lists = lists_of(found);
        lists.iter_mut().for_each(|list| list.sort_by_key(|member| member.cluster));
        lists
    };
    assert_eq!(sorted(&again), sorted(&first));
    for (kind, share) in [
        ("all", agreeing(&job, &first, &again, |track| track.ndf > 40)),
        ("loopers", agreeing(&job, &first, &again, |track| track.ndf > 40 && track.legs > 1)),
        ("crossers", agreeing(&job, &first, &again, |track| track.ndf > 40 && track.flags & 1 == 1)),
    ] {
        assert!(share > 0.9, "{kind}: {share}");
    }
    job.lists = Some((lists_of(&again), true));
    assert!(job.run() == again);

    let limit = DeviceOptions { memory_limit: Some(4 << 20), ..DeviceOptions::default() };
    assert!(job.on(&Device::open(Backend::Cpu, 0, &limit).unwrap()).unwrap() == again);
}

#[test]
fn legs_are_found_where_none_are_given() {
    let (mut job, first) = searched();
    let mut lists = lists_of(&first);
    lists.iter_mut().flatten().for_each(|member| member.leg = 0);
    job.lists = Some((lists, false));
    let again = job.run();
    assert!(agreeing(&job, &first, &again, |track| track.ndf > 40 && track.legs == 1) > 0.95);
    let loopers = first
        .tracks
        .iter()
        .zip(&again.tracks)
        .filter(|(track, _)| track.legs > 1 && track.ndf > 100 && track.tan_lambda.abs() > 0.1);
    let (near, far): (Vec<_>, Vec<_>) =
        loopers.partition(|(a, b)| (a.q_over_pt - b.q_over_pt).powi(2) < 9.0 * a.covariance[14]);
    assert!(near.len() > 20 && near.len() > 9 * far.len(), "{} and {}", near.len(), far.len());
    job.lists = Some((lists_of(&again), true));
    assert!(job.run() == again);
}

#[test]
fn short_lists_are_kept_and_counted() {
    let (mut job, first) = searched();
    let long = first.each().find(|(track, _)| track.clusters > 100 && track.legs == 1).unwrap().1;
    let spaced = |count| long.iter().step_by(30).take(count).copied().collect();
    job.lists = Some(((0..4).map(spaced).chain([vec![long[0]; 2]]).collect(), true));
    let found = job.run();
    let sizes: Vec<_> = found.tracks.iter().map(|track| (track.clusters, track.ndf)).collect();
    assert_eq!(sizes, [(0, 0), (1, 0), (2, 0), (3, 1), (2, 0)]);
    assert_eq!(found.tally("unfitted_lists"), 4);
    assert!(bytemuck::cast_slice::<_, f32>(&found.tracks).iter().all(|value| value.is_finite()));
}

#[test]
fn handed_tracks_pass_through_their_hits_at_their_time() {
    let (job, found) = searched();
    assert_eq!(found.handed.len(), found.tracks.len());
    for ((track, members), (handed, hits)) in found.each().zip(&found.handed) {
        let first_leg = members.iter().take_while(|member| member.leg == 0).map(|member| member.cluster);
        assert!(first_leg.eq(hits.iter().map(|(row, _)| *row)));
        assert!((handed.inner.helix.z - track.z).abs() < 1e-3);
        assert!((handed.timing.estimate as f64 * 1e-6 - time_of(track, &job)).abs() < 1e-4);
        assert_eq!(handed.timing.drift == 0.0, track.flags & 1 == 1);
        // A later collision leaves less time to drift, so the track lies further from the cathode.
        let latest = handed.timing.drift * to_microseconds(handed.timing.latest - handed.timing.estimate);
        let farthest = hits.iter().map(|(_, hit)| (hit.z + latest).abs()).fold(0.0, f32::max);
        if track.legs == 1 && handed.timing.latest - handed.timing.earliest > to_ticks(1.0) {
            assert!((farthest - job.detector.tpc.drift_length).abs() < 2.0, "{farthest}");
        }
        for (state, (_, hit)) in [(handed.inner, hits[0]), (handed.outer, hits[hits.len() - 1])] {
            let residual = hit.seen_from(&state.helix.advanced(state.helix.step_towards(hit.x, hit.y))).0;
            assert!(residual.u.hypot(residual.z) < 5.0, "{residual:?}");
        }
    }
}

/// The mean distance of a sector's hits to the left of and above their nominal places, in cm.
fn displacement(job: &Job, nominal: &Found, sector: u32) -> (f32, f32, usize) {
    let known: std::collections::HashMap<_, _> =
        nominal.handed.iter().flat_map(|(_, hits)| hits.clone()).collect();
    let found = job.run();
    let lines = driftline_tpc::Lines::new(&job.detector.tpc);
    let (mut left, mut up, mut count) = (0.0, 0.0, 0);
    for (row, hit) in found.handed.iter().flat_map(|(_, hits)| hits) {
        let Some(before) = known.get(row) else { continue };
        if lines.split(found.clusters[*row as usize].line).1 == sector {
            left += (hit.y - before.y) * hit.cos - (hit.x - before.x) * hit.sin;
            (up, count) = (up + hit.z - before.z, count + 1);
        } else {
            assert!((hit.x - before.x).abs() + (hit.y - before.y).abs() + (hit.z - before.z).abs() < 1e-3);
        }
    }
    (left / count as f32, up / count as f32, count)
}

#[test]
fn alignment_moves_one_sector_of_one_side() {
    let mut detector = preset("alice");
    detector.tpc.readout = Readout::Triggered;
    let options = Options { collisions: 1, primaries: Some(300), ..Options::default() };
    let mut job = Job { hand_over: true, ..Job::digits(&detector, &simulate(&detector, &options)) };
    let nominal = job.run();
    // Sector 22 is of side 1, and lies along y.
    job.detector.tpc.alignment =
        vec![SectorAlignment { sector: 22, shift: [-0.2, 0.0, 0.3], rotation: [0.0; 3] }];
    let (left, up, count) = displacement(&job, &nominal, 22);
    assert!(count > 300 && (left - 0.2).abs() < 1e-3 && (up - 0.3).abs() < 1e-3, "{left} {up} {count}");
}
