//! Silicon hits and TRD tracklets.

use driftline_detector::{Alignment, Detector, SiliconLayer};
use driftline_sim::{Launch, Options, simulate, simulate_particles};

use crate::{assert_near, detector, mean_and_rms, pion};

fn without_noise() -> Options {
    Options { digits: false, silicon_noise: 0.0, ..Options::default() }
}

fn silicon(layers: Vec<SiliconLayer>) -> Detector {
    let mut detector = Detector::default();
    detector.silicon.layers = layers;
    detector
}

fn sensor() -> SiliconLayer {
    SiliconLayer { resolution: [0.001, 0.003], efficiency: 0.9, x_over_x0: 0.0, ..SiliconLayer::default() }
}

#[test]
fn hits_have_their_layers_resolution_efficiency_and_edges() {
    let detector = silicon(vec![
        SiliconLayer { radius: Some(5.0), ..sensor() },
        SiliconLayer { z: Some(20.0), r_range: Some([6.0, 30.0]), ..sensor() },
        SiliconLayer { z: Some(20.0), r_range: Some([0.0, 6.0]), ..sensor() },
        SiliconLayer { radius: Some(8.0), z_range: Some([-10.0, 10.0]), ..sensor() },
        SiliconLayer { z: Some(30.0), ..sensor() },
    ]);
    let frame =
        simulate_particles(&detector, &[pion(1.0, 0.0, 2.0); 3000], &without_noise(), &|_| ()).unwrap();
    let expected = [
        (0, [5.0, 0.0, 10.0], [0.0, 0.001, 0.003]),
        (1, [10.0, 0.0, 20.0], [0.003, 0.001, 0.0]),
        (4, [15.0, 0.0, 30.0], [0.001, 0.003, 0.0]),
    ];
    for (layer, position, resolution) in expected {
        let hits = frame.silicon_hits.iter().filter(|hit| hit.layer == layer);
        assert_near(hits.clone().count() as f64 / 3000.0, 0.9, 0.02);
        for axis in 0..3 {
            let (mean, rms) = mean_and_rms(hits.clone().map(|hit| hit.position[axis].into()));
            assert_near(mean, position[axis], 2e-4);
            assert_near(rms, resolution[axis], 1e-5 + 0.05 * resolution[axis]);
        }
    }
    assert!(frame.silicon_hits.iter().all(|hit| ![2, 3].contains(&hit.layer)));
    assert!(frame.digits.is_empty() && frame.points.is_empty() && frame.events == Some(1));
}

#[test]
fn a_layer_scatters_where_it_lies_and_its_alignment_restores_its_hits() {
    let exact = SiliconLayer { resolution: [1e-5; 2], efficiency: 1.0, ..sensor() };
    let (shift, rotation) = ([0.1, -0.2, 0.3], [0.01, 0.02, -0.03]);
    let detector = silicon(vec![
        SiliconLayer { radius: Some(2.0), x_over_x0: 0.01, ..exact.clone() },
        SiliconLayer { radius: Some(2.5), shift, rotation, ..exact.clone() },
        SiliconLayer { radius: Some(100.0), ..exact },
    ]);
    let frame =
        simulate_particles(&detector, &[pion(1.0, 0.0, 0.0); 3000], &without_noise(), &|_| ()).unwrap();
    let Alignment { matrix, shift } = Alignment::new(shift, rotation, [0.0; 3]);
    let y = |position: [f32; 3]| shift[1] + (0..3).map(|axis| matrix[1][axis] * position[axis]).sum::<f32>();
    let second = frame.silicon_hits.iter().filter(|hit| hit.layer == 1);
    let (mean, rms) = mean_and_rms(second.map(|hit| y(hit.position).into()));
    let highland = 0.0136 / 0.9904 * 0.1 * (1.0 + 0.038 * 0.01f64.ln());
    assert_near(mean, 0.0, 5e-5);
    assert_near(rms / (0.5 * highland), 1.0, 0.04);
}

#[test]
fn hits_and_noise_fall_in_their_readout_frames() {
    let alice = detector("alice");
    let frame =
        simulate(&alice, &Options { collisions: 100, digits: false, ..Options::default() }, &|_| ()).unwrap();
    let length = alice.silicon.frame_length;
    let (noise, signal): (Vec<_>, Vec<_>) =
        frame.silicon_hits.iter().copied().partition(|hit| hit.particle_id < 0);
    let frame_of = |particle: i32| (frame.particles[particle as usize].time / length) as u32;
    assert!(signal.len() > 10_000 && signal.iter().all(|hit| hit.frame == frame_of(hit.particle_id)));
    let frames = (f64::from(frame.time_bins) * f64::from(alice.tpc.time_bin) / length).ceil();
    // The seven layers have 93,300 cm².
    assert_near(noise.len() as f64 / (frames * 93_300.0 * 1.27e-3), 1.0, 0.06);
    assert!(frame.silicon_hits.is_sorted_by_key(|hit| (hit.frame, hit.layer, hit.position[2])));
}

#[test]
fn a_telescope_sees_a_beam_and_discs_see_forward_tracks() {
    let options = Options { collisions: 50, primaries: Some(4), secondaries: 0.0, ..without_noise() };
    let plane = |z, r_range| SiliconLayer { z: Some(z), r_range, efficiency: 1.0, ..sensor() };
    let telescope = silicon([0.0, 15.0, 30.0].map(|z| plane(z, None)).into());
    let frame = simulate(&telescope, &options, &|_| ()).unwrap();
    assert_eq!((frame.events, frame.silicon_hits.len()), (Some(50), 600));

    let forward = silicon(vec![plane(100.0, Some([5.0, 20.0]))]);
    // The disc covers η from 2.31 to 3.69, which is 19% of what is made.
    assert_near(simulate(&forward, &options, &|_| ()).unwrap().silicon_hits.len() as f64, 37.0, 15.0);
}

#[test]
fn tracklets_have_their_errors_pad_rows_and_tilt() {
    let mut alice = crate::empty("alice");
    alice.field.bz = 0.0;
    alice.trd = detector("alice").trd;
    alice.trd.layers.iter_mut().for_each(|layer| layer.x_over_x0 = 0.0);
    alice.trd.layers[0].tilt = 0.05;
    // In sector 4, 0.1 rad off its centre line, and 2 cm above the middle of the first layer.
    let launch = Launch { time: 7.5, vertex: [0.0, 0.0, 2.0], ..pion(1.0, 90f32.to_radians() + 0.1, 0.0) };
    let frame = simulate_particles(&alice, &[launch; 3000], &without_noise(), &|_| ()).unwrap();
    assert_near(frame.tracklets.len() as f64 / 18_000.0, 0.9, 0.01);
    assert!(frame.tracklets.iter().all(|t| t.sector == 4 && t.time == 7.5 && t.position[2] == 4.5));
    let first = frame.tracklets.iter().filter(|tracklet| tracklet.layer == 0);
    let (y, slope) = (
        mean_and_rms(first.clone().map(|t| t.position[1].into())),
        mean_and_rms(first.map(|t| t.slope.into())),
    );
    assert_near(y.0, 298.8 * 0.1f64.tan() + 2.5 * 0.05f64.tan(), 0.003);
    assert_near(y.1, 0.04f64.hypot(0.01), 0.002);
    assert_near(slope.0, 0.1f64.tan(), 0.001);
    assert_near(slope.1, 0.015f64.hypot(0.008), 0.001);

    let in_gap = Launch { vertex: [0.0, 0.0, 55.0], ..launch };
    assert!(simulate_particles(&alice, &[in_gap], &without_noise(), &|_| ()).unwrap().tracklets.is_empty());
}
