//! A memory limit changes the speed and nothing else.

use driftline_detector::Readout;
use driftline_runtime::{Backend, Device, DeviceOptions};
use driftline_sim::Options;
use driftline_tpc::Error;

use crate::bench::{Job, preset, simulate};

fn limited(bytes: u64) -> Device {
    Device::open(Backend::Cpu, 0, &DeviceOptions { memory_limit: Some(bytes), ..DeviceOptions::default() })
        .unwrap()
}

/// Halves the limit until the frame is refused, and then asks for what the refusal names.
fn squeeze(job: &Job) {
    let roomy = limited(1 << 32);
    let expected = job.on(&roomy).unwrap();
    assert!(expected.tracks.len() > 100);
    let mut limit = roomy.peak_bytes();
    let needed = loop {
        match job.on(&limited(limit)) {
            Ok(found) => assert!(found == expected, "{limit} bytes"),
            Err(Error::MemoryLimit { needed, .. }) => break needed,
            Err(other) => panic!("{other}"),
        }
        limit /= 2;
    };
    assert!(limit < roomy.peak_bytes() / 2 && needed > limit, "{limit} of {}", roomy.peak_bytes());
    assert!(job.on(&limited(needed)).unwrap() == expected, "{needed} bytes");
}

#[test]
fn digits_fit_in_a_fraction_of_the_memory() {
    let mut detector = preset("mpd");
    for readout in [Readout::Triggered, Readout::Continuous] {
        detector.tpc.readout = readout;
        let options =
            Options { collisions: 12, primaries: Some(60), rate_khz: Some(20.0), ..Options::default() };
        let mut job = Job::digits(&detector, &simulate(&detector, &options));
        job.config.tracking.window_length = 1.0;
        job.hand_over = readout == Readout::Continuous;
        squeeze(&job);
    }
}

#[test]
fn points_fit_in_a_fraction_of_the_memory() {
    let detector = preset("alice-run1");
    let options = Options { collisions: 100, primaries: Some(4), digits: false, ..Options::default() };
    squeeze(&Job::points(&detector, &simulate(&detector, &options)));
}
