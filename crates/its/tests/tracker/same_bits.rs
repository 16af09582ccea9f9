//! Neither the device, nor its memory, nor the order of the rows changes a result.

use driftline_its::RawHit;
use driftline_runtime::{Backend, Device, DeviceOptions, testing};
use driftline_sim::Options;

use crate::bench::{Bench, pions, raw_hits};
use crate::layouts::{TELESCOPE, beam};

fn frames(bench: &Bench) -> Vec<RawHit> {
    raw_hits(&bench.collide(Options {
        collisions: 12,
        rate_khz: Some(50.0),
        primaries: Some(60),
        ..Options::default()
    }))
}

#[test]
fn every_device_finds_the_same() {
    let mut benches = ["alice", "trackml", TELESCOPE].map(Bench::new);
    let hits = [
        frames(&benches[0]),
        raw_hits(&benches[1].shoot(&pions(150, 0.3, 8.0))),
        raw_hits(&benches[2].shoot(&beam(40, 0.1))),
    ];
    for (bench, hits) in benches.iter_mut().zip(hits) {
        let expected = bench.track(&hits);
        assert!(expected.tracks.len() >= 40);
        for device in testing::devices() {
            bench.device = device.clone();
            assert!(bench.track(&hits) == expected, "{}", device.name());
        }
    }
}

#[test]
fn the_order_of_rows_does_not_matter() {
    let bench = Bench::new("alice");
    let mut hits = frames(&bench);
    let expected = bench.track(&hits);
    hits.reverse();
    assert!(bench.track(&hits).tracks == expected.tracks);
}

#[test]
fn little_memory_makes_batches_and_no_difference() {
    let mut bench = Bench::new("alice");
    let hits = frames(&bench);
    let expected = bench.track(&hits);
    let options = DeviceOptions { memory_limit: Some(300 * hits.len() as u64), ..DeviceOptions::default() };
    bench.device = Device::open(Backend::Cpu, 0, &options).unwrap();
    bench.device.set_profiling(true);
    assert!(bench.track(&hits) == expected);
    let profile = bench.device.take_profile().unwrap();
    assert!(profile.iter().any(|time| time.kernel == "flag_middle_hits" && time.launches >= 16));
}
