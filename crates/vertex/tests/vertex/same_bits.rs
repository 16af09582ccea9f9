//! Results depend on neither the device, nor the tracks' order, nor other events.

use bytemuck::cast_slice;
use driftline_runtime::testing;
use driftline_track::Trajectory;
use driftline_vertex::{SOURCES, Vertex};

use crate::toy::{Bench, Random};

/// Tracks with and without times, and lines.
fn frame(bench: &mut Bench) -> Vec<Trajectory> {
    let (mut random, mut tracks) = (Random(1), Vec::new());
    for size in [3000, 2, 40, 7, 300, 15, 15, 90] {
        let (z, time) = (4.0 + random.normal(), random.between(0.0, 30.0));
        let collision = random.dirty_collision([0.0, 0.0, z], size);
        bench.seeds.extend(random.timed(collision[..size as usize / 4].into(), time, 0.0));
        tracks.extend(random.timed(collision, time, 0.7));
    }
    tracks
}

#[test]
fn every_device_gives_the_same_bits() {
    let mut bench = Bench::new();
    let tracks = frame(&mut bench);
    bench.others = tracks[3000..].into();
    let expected = bench.run(&tracks);
    assert!(expected.vertices.len() >= 7);
    for device in &testing::devices()[1..] {
        bench.device = device;
        let found = bench.run(&tracks);
        assert_eq!(
            cast_slice::<_, u32>(&found.vertices),
            cast_slice::<_, u32>(&expected.vertices),
            "{}",
            device.name()
        );
        assert!(
            cast_slice::<_, u32>(&found.attached) == cast_slice::<_, u32>(&expected.attached),
            "{}",
            device.name()
        );
        assert!(found.owners == expected.owners && found.tallies == expected.tallies, "{}", device.name());
    }
}

#[test]
fn the_order_of_tracks_and_other_events_change_nothing() {
    let mut bench = Bench::new();
    let tracks = frame(&mut bench);
    let expected = bench.run(&tracks);

    let moved =
        |tracks: &[Trajectory]| tracks.iter().rev().map(|&track| Trajectory { event: 1, ..track }).collect();
    bench.seeds = moved(&bench.seeds);
    let found = bench.run(&[moved(&tracks), Random(2).collision([0.0, 0.0, 4.0], 77)].concat());
    let vertices: Vec<_> = found.vertices[1..].iter().map(|&vertex| Vertex { event: 0, ..vertex }).collect();
    assert_eq!(vertices, expected.vertices);
    assert!(found.weights[..tracks.len()].iter().rev().eq(&expected.weights));
}

#[test]
fn the_kernels_compile_for_cuda() {
    testing::assert_compiles_for_cuda(&SOURCES);
}
