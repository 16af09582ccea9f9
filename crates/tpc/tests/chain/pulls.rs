//! The covariance tells the truth.

use driftline_detector::Readout;
use driftline_sim::{Options, Simulated};
use driftline_tpc::Track;
use driftline_track::{CURVATURE_PER_TESLA, Helix};

use crate::bench::{Job, preset, simulate};

const NAMES: [&str; 5] = ["u", "z", "phi", "tan_lambda", "q_over_pt"];
const DIAGONAL: [usize; 5] = [0, 2, 5, 9, 14];

/// Fitted minus true over the error, with the truth carried to the track's start from the nearest row.
fn pulls(track: &Track, particle: i32, frame: &Simulated, bz: f32) -> [f32; 5] {
    let distance = |[x, y, z]: [f32; 3]| (x - track.x).hypot(y - track.y).hypot(z - track.z);
    let crossings = frame.crossings.iter().filter(|crossing| crossing.particle_id == particle);
    let nearest = crossings.min_by(|a, b| distance(a.position).total_cmp(&distance(b.position))).unwrap();
    let ([x, y, z], [px, py, pz]) = (nearest.position, nearest.momentum);
    let pt = px.hypot(py);
    let q_over_pt =
        f32::from(frame.particles.iter().find(|p| p.particle_id == particle).unwrap().charge) / pt;
    let curvature = q_over_pt * CURVATURE_PER_TESLA * bz;
    let truth = Helix { x, y, z, cos: px / pt, sin: py / pt, curvature, tan_lambda: pz / pt };
    let truth = truth.advanced(truth.step_towards(track.x, track.y));
    let errors = [
        truth.offset_of(track.x, track.y).1,
        track.z - truth.z,
        truth.components_of(track.phi.cos(), track.phi.sin()).1,
        track.tan_lambda - truth.tan_lambda,
        track.q_over_pt - q_over_pt,
    ];
    std::array::from_fn(|parameter| errors[parameter] / track.covariance[DIAGONAL[parameter]].sqrt())
}

#[test]
fn pulls_of_primaries_are_centred_and_of_unit_width() {
    let mut detector = preset("alice");
    detector.tpc.readout = Readout::Triggered;
    let frame = simulate(
        &detector,
        &Options { collisions: 8, primaries: Some(250), secondaries: 0.0, ..Options::default() },
    );
    for (source, job) in
        [("digits", Job::digits(&detector, &frame)), ("points", Job::points(&detector, &frame))]
    {
        let matched = job.run().matched(&detector, &frame);
        let long = matched.iter().filter(|(track, _)| track.ndf > 80);
        let all: Vec<_> = long
            .filter_map(|(track, owner)| Some(pulls(track, (*owner)?, &frame, detector.field.bz)))
            .collect();
        assert!(all.len() > 1000, "{}", all.len());
        for (parameter, name) in NAMES.iter().enumerate() {
            let core: Vec<_> =
                all.iter().map(|pulls| pulls[parameter]).filter(|pull| pull.abs() < 5.0).collect();
            let mean = core.iter().sum::<f32>() / core.len() as f32;
            let width =
                (core.iter().map(|pull| (pull - mean).powi(2)).sum::<f32>() / core.len() as f32).sqrt();
            println!(
                "{source} {name}: mean {mean:.3}, width {width:.3}, {} of {} within 5",
                core.len(),
                all.len()
            );
            assert!(
                100 * core.len() >= 97 * all.len(),
                "{source} {name}: {} of {} within 5",
                core.len(),
                all.len()
            );
            assert!(
                mean.abs() < 0.1 && (0.85..1.2).contains(&width),
                "{source} {name}: mean {mean}, width {width}"
            );
        }
    }
}
