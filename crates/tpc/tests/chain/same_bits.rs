//! Nothing but the content decides a result. Every `Job::run` compares all devices as well.

use driftline_runtime::{Backend, Device, DeviceOptions, testing};
use driftline_sim::{Options, System};
use driftline_tpc::{Digit, Member, Point, SOURCES, Track};

use crate::bench::{Job, Rows, permutation, preset, simulate};

fn busy_job() -> Job {
    let detector = preset("alice");
    let options = Options { system: System::PbPb, collisions: 3, primaries: Some(100), ..Options::default() };
    Job::digits(&detector, &simulate(&detector, &options))
}

fn shuffled<T: Copy>(rows: &[T]) -> Vec<T> {
    permutation(rows.len()).into_iter().map(|row| rows[row]).collect()
}

/// Members of a run on shuffled rows, by the rows that they had before.
fn unshuffled(members: &[Member], rows: usize) -> Vec<Member> {
    let order = permutation(rows);
    members
        .iter()
        .map(|member| Member { cluster: order[member.cluster as usize] as u32, ..*member })
        .collect()
}

#[test]
fn every_kernel_compiles_for_cuda() {
    testing::assert_compiles_for_cuda(&SOURCES);
    testing::assert_compiles_for_cuda(&driftline_network::SOURCES);
}

#[test]
fn threads_row_order_and_starting_from_clusters_change_nothing() {
    let job = busy_job();
    let found = job.run();
    assert!(found.tracks.len() > 200);
    assert!(found.clusters.is_sorted_by_key(|cluster| (cluster.line, cluster.time(), cluster.pad())));
    for threads in [1, 2] {
        let device = Device::open(
            Backend::Cpu,
            0,
            &DeviceOptions { threads: Some(threads), ..DeviceOptions::default() },
        );
        assert!(job.on(&device.unwrap()).unwrap() == found, "{threads} threads");
    }

    let Rows::Digits(digits) = &job.rows else { unreachable!() };
    assert!(Job { rows: Rows::Digits(shuffled(digits)), ..job.clone() }.run() == found);

    let again = Job { rows: Rows::Clusters(shuffled(&found.clusters)), ..job }.run();
    assert!(again.tracks == found.tracks);
    assert!(unshuffled(&again.members, found.clusters.len()) == found.members);
}

/// Devices behind a bus search the near side first, and the CPU both at once.
#[test]
fn either_side_may_be_nearly_empty_or_hold_the_only_repeat() {
    let (mut job, far_side) = (busy_job(), 18 * 152);
    job.config.tracking.window_length = 2.0;
    let Rows::Digits(digits) = &job.rows else { unreachable!() };
    let (mut near, mut far): (Vec<Digit>, Vec<_>) = digits.iter().partition(|digit| digit.line < far_side);
    near.push(far[0]);
    far.push(far[0]);
    for (digits, repeats) in [(near, 0), (far, 1)] {
        let found = Job { rows: Rows::Digits(digits), ..job.clone() }.run();
        assert!(found.tracks.len() > 50 && found.tally("repeated_digits") == repeats);
    }
}

#[test]
fn points_give_the_same_tracks_in_any_order_and_beside_any_events() {
    let detector = preset("mpd");
    let options = Options { collisions: 3, primaries: Some(150), digits: false, ..Options::default() };
    let job = Job::points(&detector, &simulate(&detector, &options));
    let Rows::Points(points) = &job.rows else { unreachable!() };
    let found = job.run();
    let again = Job { rows: Rows::Points(shuffled(points)), ..job.clone() }.run();
    assert!(again.tracks == found.tracks);
    assert!(unshuffled(&again.members, points.len()) == found.members);

    let last = points.iter().filter(|point| point.event == 2).map(|point| Point { event: 0, ..*point });
    let alone = Job::new(&detector, Rows::Points(last.collect())).run();
    let together =
        found.tracks.iter().filter(|track| track.event == 2).map(|track| Track { event: 0, ..*track });
    assert!(alone.tracks.len() > 50 && alone.tracks == together.collect::<Vec<_>>());
}
