//! An engine does not grow with the frames that it has seen. The test is alone in its program, whose bytes it counts.

use std::path::PathBuf;

use driftline::{Config, Engine, EngineOptions, Simulation, System};
use driftline_stress::{Counting, Fuzz};

#[global_allocator]
static ALLOCATOR: Counting = Counting::up_to(usize::MAX);

/// Collisions, and whether they are points.
const SIZES: [(u32, bool); 6] = [(1, true), (2, true), (3, true), (6, true), (1, false), (3, false)];
/// Less than one small allocation for each frame.
const SLACK_PER_FRAME: usize = 16;

fn assert_steady(config: &Config, frames: &[PathBuf], backend: &str, overlap: bool, count: usize) {
    let mut options = EngineOptions::default();
    (options.backends, options.threads, options.overlap) = (backend.parse().unwrap(), Some(1), overlap);
    let (engine, mut random) = (Engine::new(config.clone(), &options).unwrap(), Fuzz::new(1));
    let checksum = |frame: &PathBuf| {
        let frame = engine.load(frame, &|_| {}).unwrap();
        engine.reconstruct(&frame, &[], &|_| {}).unwrap().summary().checksum.clone()
    };
    let checksums = Vec::from_iter(frames.iter().chain(frames).map(checksum));
    let device = engine.device();
    let (heap, accounts) = (ALLOCATOR.live_bytes(), (device.used_bytes(), device.allocations()));
    for _ in 0..count {
        let frame = random.below(frames.len());
        assert_eq!(checksum(&frames[frame]), checksums[frame]);
    }
    assert_eq!(device.used_bytes(), accounts.0, "{backend}: in use");
    // With overlap, the blocks that a frame needs at once depend on timing, and a pool may still gain one.
    if overlap {
        return;
    }
    assert_eq!(device.allocations(), accounts.1, "{backend}: blocks ever taken");
    let grown = ALLOCATOR.live_bytes().saturating_sub(heap);
    assert!(grown < SLACK_PER_FRAME * count, "{backend}: {grown} bytes more");
}

#[test]
fn five_hundred_frames_of_varying_size_leave_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let config = Config::load(Some("alice"), None, &["tpc.electronics.noise=0.5".into()]).unwrap();
    let frames = SIZES.map(|(collisions, points)| {
        let (mut simulation, path) =
            (Simulation::new(System::Pp), folder.path().join(format!("{collisions}{points}")));
        (simulation.collisions, simulation.points) = (collisions, points);
        simulation.write(&config, &path, &|_| {}).unwrap();
        path
    });
    assert_steady(&config, &frames, "cpu", false, 500);
    match driftline::devices().iter().any(|device| device.backend == "opencl" && device.available) {
        true => [false, true]
            .into_iter()
            .for_each(|overlap| assert_steady(&config, &frames, "opencl", overlap, 50)),
        false => driftline_runtime::testing::skip("opencl", "no device"),
    }
}
