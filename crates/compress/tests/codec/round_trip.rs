//! What goes in comes out.

use driftline_compress::{Config, Error};
use driftline_runtime::{DeviceOptions, testing};
use driftline_tpc::{Cluster, MAX_TIME_BINS, Member};

use crate::support::*;

#[test]
fn lossless_files_return_every_cluster() {
    for (events, block_clusters) in [(None, 1 << 22), (Some(vec![-3, 5, 1 << 40]), 2500)] {
        let frame = Frame::new(1, 120, 1500, events.clone());
        let (file, clusters) = frame.round_trip(&Config { block_clusters, ..lossless() });
        assert!(clusters == sorted(frame.clusters));
        assert_eq!(open(cpu(), &file).unwrap().header().events, events);
    }
}

#[test]
fn each_lossy_step_does_what_it_says_and_can_be_switched_off() {
    let frame = Frame::new(2, 70, 300, None);
    let rounded = |value: u32, bits: u32| {
        let step = 1 << (32 - value.leading_zeros()).saturating_sub(bits);
        (value + step / 2) / step * step
    };
    for config in [
        Config::default(),
        Config { charge_bits: 32, drop_loopers: false, ..Config::default() },
        Config { charge_bits: 6, width_bits: 8, min_pt: 0.0, ..Config::default() },
    ] {
        let (mut kept, mut dropped) = (vec![true; frame.clusters.len()], [0, 0]);
        for (pt, members) in &frame.tracks {
            let is_slow = *pt < config.min_pt;
            for member in members.iter().filter(|member| is_slow || (member.leg > 0 && config.drop_loopers)) {
                kept[member.cluster as usize] = false;
                dropped[usize::from(is_slow)] += 1;
            }
        }
        let expected =
            frame.clusters.iter().zip(kept).filter(|&(_, kept)| kept).map(|(cluster, _)| Cluster {
                total: rounded(cluster.total, config.charge_bits),
                peak: rounded(cluster.peak.into(), config.charge_bits) as u16,
                pad_width_steps: rounded(cluster.pad_width_steps.into(), config.width_bits) as u8,
                time_width_steps: rounded(cluster.time_width_steps.into(), config.width_bits) as u8,
                ..*cluster
            });
        let (file, clusters) = frame.round_trip(&config);
        assert!(clusters == sorted(expected.collect()), "{config:?}");
        assert_eq!(open(cpu(), &file).unwrap().header().tallies().map(|tally| tally.count), dropped);
        assert_eq!(dropped.map(|count| count > 0), [config.drop_loopers, config.min_pt > 0.0]);
    }
}

#[test]
fn a_looper_keeps_whole_legs_until_it_has_enough_clusters() {
    let mut frame = Frame::new(9, 0, 60, None);
    let members =
        (0..60).map(|cluster| Member { cluster, leg: u32::from(cluster >= 10) + u32::from(cluster >= 35) });
    frame.tracks.push((0.1, members.collect()));
    for (looper_clusters, kept) in [(None, 35), (Some(1), 10), (Some(10), 10), (Some(11), 35), (Some(36), 60)]
    {
        assert_eq!(frame.round_trip(&Config { looper_clusters, ..Config::default() }).1.len(), kept);
    }
}

#[test]
fn a_track_saves_most_bits_of_its_positions() {
    let frame = Frame::new(3, 1000, 0, None);
    let bits =
        |frame: &Frame| 8 * frame.compress_on(cpu(), &lossless()).unwrap().len() / frame.clusters.len();
    let (with, without) = (bits(&frame), bits(&Frame { tracks: Vec::new(), ..frame }));
    assert!(with + 8 <= without, "{with} and {without}");
}

#[test]
fn extreme_values_and_absurd_tracks_come_back() {
    let (mut random, events) = (Random(4), 100_000);
    let mut frame = Frame { events: Some((0..events.into()).collect()), ..Frame::default() };
    for index in 0..3000 {
        frame.clusters.push(Cluster {
            line: random.below(if index < 2000 { 2 * ROWS } else { events * SECTORS * ROWS }),
            time_steps: [0, 64 * MAX_TIME_BINS - 1, random.of_bits(28)][index % 3],
            pad_and_flags: (random.below(64 * PADS + 1) << 8) | random.of_bits(8),
            total: random.of_bits(32),
            peak: random.of_bits(16) as u16,
            pad_width_steps: random.of_bits(8) as u8,
            time_width_steps: random.of_bits(8) as u8,
        });
    }
    // They share clusters, repeat them, and turn back anywhere.
    for track in 0..100 {
        let mut rows: Vec<_> = (0..track).map(|_| random.below(2100)).collect();
        rows[track / 3..].sort_by_key(|&row| frame.clusters[row as usize].line);
        frame.tracks.push((0.0, rows.into_iter().map(|cluster| Member { cluster, leg: 0 }).collect()));
    }
    assert!(frame.round_trip(&lossless()).1 == sorted(frame.clusters.clone()));
    assert_eq!(frame.round_trip(&Config::default()).1.len(), frame.clusters.len());
}

#[test]
fn crowds_and_twins_are_ordered() {
    let (mut frame, mut random) = (Frame::new(5, 5, 100, None), Random(5));
    frame.clusters.extend((0..2000).map(|index| random.cluster(7, 100, index % 3)));
    frame.clusters.extend([frame.clusters[0]; 600]);
    assert!(frame.round_trip(&lossless()).1 == sorted(frame.clusters));
}

#[test]
fn a_file_may_hold_one_cluster_or_none() {
    assert_eq!(Frame::new(6, 0, 1, None).round_trip(&lossless()).1.len(), 1);
    assert_eq!(Frame::new(6, 0, 0, Some(Vec::new())).round_trip(&lossless()).1, []);
    assert_eq!(Frame::new(6, 3, 0, None).round_trip(&Config { min_pt: 1.0, ..Config::default() }).1, []);
}

#[test]
fn clusters_that_could_not_come_back_are_refused() {
    let mut frame = Frame::new(7, 2, 10, None);
    frame.clusters[3].line = SECTORS * ROWS;
    assert!(matches!(frame.compress_on(cpu(), &lossless()), Err(Error::Outside(1))));
    assert!(matches!(frame.compress_as_found(cpu(), &lossless()), Err(Error::Outside(1))));
}

#[test]
fn memory_and_the_way_of_arrival_change_no_byte() {
    let (frame, config) =
        (Frame::new(8, 3000, 20_000, None), Config { block_clusters: 20_000, ..Config::default() });
    let file = frame.compress_on(cpu(), &config).unwrap();
    // Holds one block, and the fates of half the clusters.
    let options = DeviceOptions { memory_limit: Some(4 << 20), ..DeviceOptions::default() };
    let tight = &testing::open_devices(&options)[0];
    assert!(frame.compress_as_found(tight, &config).unwrap() == file);
    assert!(decode(tight, &file).unwrap() == decode(cpu(), &file).unwrap());
}
