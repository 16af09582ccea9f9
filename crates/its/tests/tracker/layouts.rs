//! One tracker finds the tracks of very different detectors.

use std::f32::consts::FRAC_PI_2;

use driftline_sim::{Launch, Options};

use crate::bench::{Bench, Score, launch, pions, raw_hits, spread};

pub const TELESCOPE: &str = "silicon.layers = [
    { z = -30.0, resolution = [4e-4, 8e-4], x_over_x0 = 0.001 }, { z = -20.0, resolution = [4e-4, 8e-4], x_over_x0 = 0.001 },
    { z = -10.0, resolution = [4e-4, 8e-4], x_over_x0 = 0.001 }, { z = 10.0, resolution = [4e-4, 8e-4], x_over_x0 = 0.001 },
    { z = 20.0, resolution = [4e-4, 8e-4], x_over_x0 = 0.001 }, { z = 30.0, resolution = [4e-4, 8e-4], x_over_x0 = 0.001 },
]";

/// Pions of 2 GeV through a square of 4 cm², at slopes of up to `slope`.
pub fn beam(count: usize, slope: f32) -> Vec<Launch> {
    let pion = |n| Launch {
        vertex: [spread(n, 0), spread(n, 1), -40.0],
        momentum: [2.0 * slope * spread(n, 2), 2.0 * slope * spread(n, 3), 2.0],
        ..Launch::default()
    };
    (0..count).map(pion).collect()
}

#[track_caller]
fn assert_good(score: Score, efficiency: f32, fakes: f32) {
    let good = score.efficiency >= efficiency && score.fakes <= fakes && score.clones <= 0.005;
    assert!(good && score.findable >= 40, "{score:?}");
}

#[test]
fn a_barrel_in_readout_frames() {
    let bench = Bench::new("alice");
    let frame = bench.collide(Options {
        collisions: 3,
        primaries: Some(1500),
        secondaries: 0.0,
        ..Options::default()
    });
    assert_good(bench.score(&frame, 7, 0.15), 0.985, 0.02);
}

#[test]
fn cylinders_and_discs() {
    let bench = Bench::new("trackml");
    assert_good(bench.score(&bench.shoot(&pions(1000, 0.4, 12.0)), 7, 0.0), 0.99, 0.01);
}

#[test]
fn a_barrel_with_no_field() {
    let mut bench = Bench::new("alice");
    bench.detector.field.bz = 0.0;
    let frame = bench.shoot(&pions(300, 1.0, 1.0));
    assert_good(bench.score(&frame, 7, 0.0), 0.99, 0.01);
    assert!(
        bench.track(&raw_hits(&frame)).tracks.iter().all(|t| t.inner.helix.curvature == 0.0 && t.ndf > 0)
    );
}

#[test]
fn a_telescope_even_along_its_axis() {
    let bench = Bench::new(TELESCOPE);
    for slope in [0.0, 0.2] {
        assert_good(bench.score(&bench.shoot(&beam(60, slope)), 4, 0.0), 1.0, 0.0);
    }
}

#[test]
fn back_to_back_tracks_in_planes_round_a_beam_stay_apart() {
    let bench = Bench::new("lhcb-velo");
    let pair = |n| {
        let momentum = [0.4 * (n as f32).cos(), 0.4 * (n as f32).sin(), 4.0];
        [momentum, momentum.map(|p| -p)].map(|momentum| Launch { momentum, ..Launch::default() })
    };
    assert_good(bench.score(&bench.shoot(&(0..30).flat_map(pair).collect::<Vec<_>>()), 5, 0.0), 1.0, 0.0);
}

#[test]
fn tracks_along_the_axes_and_the_seam() {
    let bench = Bench::new("alice");
    let pion =
        |n| launch(n / 4, 50.0, (n % 4) as f32 * FRAC_PI_2 + 1e-5 * spread(n, 0), 0.05 * (n / 4) as f32);
    assert_good(bench.score(&bench.shoot(&(0..64).map(pion).collect::<Vec<_>>()), 6, 0.0), 1.0, 0.0);
}

#[test]
fn displaced_tracks_and_a_beam_off_the_axis() {
    let mut bench = Bench::new("alice");
    let launches: Vec<_> =
        pions(200, 0.5, 0.8).iter().map(|&pion| Launch { vertex: [0.9, -0.6, 2.0], ..pion }).collect();
    let frame = bench.shoot(&launches);
    assert_good(bench.score(&frame, 7, 0.0), 0.97, 0.02);

    bench.config.max_impact = 0.0;
    (bench.detector.beam.x, bench.detector.beam.y) = (0.9, -0.6);
    assert_good(bench.score(&frame, 7, 0.0), 0.99, 0.01);
}

#[test]
fn any_one_layer_may_be_dead() {
    let bench = Bench::new("alice");
    let whole = bench.shoot(&pions(150, 0.4, 0.8));
    for dead in 0..7 {
        let mut frame = whole.clone();
        frame.silicon_hits.retain(|hit| hit.layer != dead);
        assert_good(bench.score(&frame, 6, 0.0), 0.99, 0.01);
    }
}

#[test]
fn hits_on_overlapping_modules_join_one_track() {
    let layers = |offsets: &[f32], depth: f32| {
        let layer = |radius| {
            format!("{{ radius = {radius}, depth = {depth}, efficiency = 1.0, x_over_x0 = 0.003 }},")
        };
        let all =
            [4.0, 8.0, 13.0, 19.0, 26.0].iter().flat_map(|radius| offsets.iter().map(move |by| radius + by));
        format!("field.bz = 2.0\nsilicon.layers = [{}]", all.map(layer).collect::<String>())
    };
    let frame = Bench::new(&layers(&[-0.15, 0.15], 0.0)).shoot(&pions(100, 1.0, 1.0));
    let outcome = Bench::new(&layers(&[0.0], 0.2)).track(&raw_hits(&frame));
    assert_eq!(outcome.lists.len(), 100);
    assert!(outcome.lists.concat().len() >= 990);
}
