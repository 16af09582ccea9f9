//! Any detector works untuned.

use std::collections::{HashMap, HashSet};

use driftline_detector::{Detector, Pads, Readout, presets};
use driftline_sim::{Options, Simulated};

use crate::bench::{Job, preset, simulate, test_beam};

/// Asserts that primaries which cross most rows are found once, with their curvature.
fn check(name: &str, detector: &Detector, frame: &Simulated, job: Job) {
    let matched = job.run().matched(detector, frame);
    let mut rows: HashMap<i32, HashSet<u16>> = HashMap::new();
    for crossing in &frame.crossings {
        rows.entry(crossing.particle_id).or_default().insert(crossing.row);
    }
    let (mut findable, mut found, mut clones, mut ratios) = (0, 0, 0, Vec::new());
    for particle in frame.particles.iter().filter(|particle| particle.primary) {
        let crossed = rows.get(&particle.particle_id).map_or(0, HashSet::len);
        if 4 * crossed < 3 * detector.tpc.pad_rows().len() {
            continue;
        }
        findable += 1;
        let tracks: Vec<_> =
            matched.iter().filter(|(_, owner)| *owner == Some(particle.particle_id)).collect();
        clones += usize::from(tracks.len() > 1);
        if let Some((track, _)) = tracks.iter().find(|(track, _)| 2 * track.clusters as usize >= crossed) {
            found += 1;
            let [px, py, _] = particle.tpc_momentum.unwrap();
            ratios.push(track.q_over_pt * px.hypot(py) * f32::from(particle.charge));
        }
    }
    let fakes = matched.iter().filter(|(_, owner)| owner.is_none()).count();
    assert!(findable >= 20 && 100 * found >= 95 * findable, "{name}: found {found} of {findable}");
    assert!(10 * clones <= found, "{name}: {clones} clones among {found}");
    assert!(20 * fakes <= matched.len(), "{name}: {fakes} fakes among {}", matched.len());
    ratios.sort_by(f32::total_cmp);
    let expected = if detector.field.bz == 0.0 { 0.0 } else { 1.0 };
    assert!(
        (ratios[ratios.len() / 2] - expected).abs() < 0.02,
        "{name}: q/pT ratio {}",
        ratios[ratios.len() / 2]
    );
}

fn check_digits_and_points(name: &str, detector: &Detector, options: &Options) {
    let frame = simulate(detector, options);
    check(&format!("{name} digits"), detector, &frame, Job::digits(detector, &frame));
    check(&format!("{name} points"), detector, &frame, Job::points(detector, &frame));
}

fn few_collisions() -> Options {
    Options { collisions: 2, primaries: Some(50), ..Options::default() }
}

#[test]
fn presets() {
    for &name in presets::WITH_TPC {
        check_digits_and_points(name, &preset(name), &few_collisions());
    }
}

#[test]
fn a_pad_plane_with_and_without_a_field() {
    let mut detector = test_beam();
    let options = Options { collisions: 30, ..Options::default() };
    check_digits_and_points("no field", &detector, &options);
    detector.field.bz = -4.0;
    detector.tpc.first_sector_angle = 2.0;
    detector.tpc.readout = Readout::Continuous;
    let frame = simulate(&detector, &options);
    check("continuous", &detector, &frame, Job::digits(&detector, &frame));
}

#[test]
fn a_one_sided_cylinder_of_one_sector() {
    let mut detector = preset("sphenix");
    detector.field.bz = -1.0;
    (detector.tpc.sectors, detector.tpc.sides) = (1, 1);
    for group in &mut detector.tpc.rows {
        (group.pads, group.pad_width) = (Some(Pads::Each(1500)), None);
    }
    check_digits_and_points("one sector", &detector, &few_collisions());
}

#[test]
fn sectors_with_no_field() {
    let mut detector = preset("mpd");
    detector.field.bz = 0.0;
    let frame = simulate(&detector, &few_collisions());
    check("no field", &detector, &frame, Job::points(&detector, &frame));
}

#[test]
fn a_weak_field_loses_no_track() {
    let mut detector = preset("mpd");
    for bz in [0.001, 0.01] {
        detector.field.bz = bz;
        let frame = simulate(&detector, &Options { digits: false, collisions: 20, ..few_collisions() });
        let found = Job::points(&detector, &frame).run();
        assert!(found.tracks.len() > 500 && found.tally("failed_fits") == 0, "{bz} T: {:?}", found.tallies);
        assert!(found.tracks.iter().flat_map(|track| track.covariance).all(f32::is_finite));
    }
}
