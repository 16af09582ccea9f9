//! Each flaw of the simulated detector spoils the tracks, and its calibration mends them.

use std::f32::consts::TAU;
use std::sync::Arc;

use driftline_calibration::{Calibration, Grid, PadTable};
use driftline_detector::Detector;
use driftline_runtime::testing;
use driftline_sim::{Launch, Options, Simulated, simulate_particles};
use driftline_tpc::Track;

use crate::bench::{Found, Job, Rows, permutation, preset};

fn even(first: f32, last: f32, count: u32) -> Vec<f32> {
    (0..count).map(|node| first + (last - first) * node as f32 / (count - 1) as f32).collect()
}

/// Up to 5 cm, at the inner rows and the cathode.
fn distortions(detector: &Detector) -> Option<[Grid; 2]> {
    let (rows, length) = (detector.tpc.pad_rows(), detector.tpc.drift_length);
    let (inner, outer) = (rows[0].x, rows[rows.len() - 1].x);
    Some([(1.0, even(0.0, length, 6)), (-1.0, even(-length, 0.0, 6))].map(|(sign, heights)| {
        Grid::of(
            [&even(inner - 10.0, outer + 10.0, 20), &even(0.0, TAU, 13)[..12], &heights],
            true,
            |[r, phi, z]| {
                let (depth, drift) = ((r - inner) / (outer - inner), 1.0 - z.abs() / length);
                let dr =
                    drift * (4.4 * (-4.0 * depth).exp() - 2.0 * depth * depth) * (1.0 + 0.13 * phi.cos());
                [dr, 0.35 * sign * dr, sign * drift * (0.8 - 0.5 * depth)]
            },
        )
    }))
}

/// A solenoid that weakens by a tenth towards its ends.
fn field(detector: &Detector) -> Option<Grid> {
    let (bz, fall) = (detector.field.bz, 0.1 / detector.tpc.drift_length.powi(2));
    let solenoid = |[r, _, z]: [f32; 3]| [bz * fall * r * z, 0.0, bz * (1.0 + fall * (0.5 * r * r - z * z))];
    Some(Grid::of([&even(0.0, 400.0, 5), &[0.0], &even(-400.0, 400.0, 5)], true, solenoid))
}

fn dedx() -> Option<Grid> {
    let gain = |[row, drift, tan_lambda]: [f32; 3]| {
        [1.1 + row / 700.0 + drift / 1000.0 + 0.2 * tan_lambda, 0.0, 0.0]
    };
    Some(Grid::of([&[0.0, 160.0], &[0.0, 250.0], &[0.0, 2.0]], false, gain))
}

/// Gains from 1 to 1.4, 5% of pads dead, and some noisy.
fn pads(detector: &Detector) -> Option<PadTable> {
    let mut table = PadTable::new(&detector.tpc)?;
    for (place, pad) in (1_u64..).zip(table.pads_mut()) {
        let draw = (place.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32).pow(2) >> 20;
        (pad.dead, pad.noisy) = (draw.is_multiple_of(20), draw % 2000 == 1);
        (pad.gain, pad.residual_gain) = (1.0 + (draw % 41) as f32 / 100.0, 1.1);
    }
    Some(table)
}

/// Pions of 1 GeV in pT, from two collisions near the centre. Some cross the cathode.
fn frame(detector: &Detector, calibration: &Arc<Calibration>) -> Simulated {
    let launch = |(number, place): (usize, usize)| {
        let ((sin, cos), late) = ((number as f32 * 0.0787).sin_cos(), number % 4 < 2);
        Launch {
            vertex: [0.0, 0.0, if late { -4.0 } else { 3.0 }],
            time: if late && detector.name == "alice" { 30.0 } else { 0.0 },
            momentum: [cos, sin, 1.6 * (place as f32 / 80.0 - 0.5).powi(3) * 4.0],
            charge: [1, -1][number % 2],
            ..Launch::default()
        }
    };
    let launches: Vec<_> = permutation(80).into_iter().enumerate().map(launch).collect();
    let options = Options { calibration: calibration.clone(), ..Options::default() };
    simulate_particles(detector, &launches, &options, &|_| {}).unwrap()
}

#[derive(Debug)]
struct Quality {
    /// Particles with a track of over 80 clusters.
    found: usize,
    /// Medians over those: of the relative error of pT in size, and of dE/dx.
    pt_error: f32,
    dedx: f32,
}

fn quality(detector: &Detector, frame: &Simulated, found: &Found) -> Quality {
    let long = found.matched(detector, frame).into_iter().filter(|(track, _)| track.clusters > 80);
    let pairs: Vec<_> =
        long.filter_map(|(track, id)| Some((track, frame.particles[id? as usize].tpc_momentum?))).collect();
    let median = |of: &dyn Fn(&Track, [f32; 3]) -> f32| {
        let mut values: Vec<_> = pairs.iter().map(|(track, momentum)| of(track, *momentum)).collect();
        values.sort_by(f32::total_cmp);
        values[values.len() / 2]
    };
    let pt_error = median(&|track, [x, y, _]| (track.pt / x.hypot(y) - 1.0).abs());
    Quality { found: pairs.len(), pt_error, dedx: median(&|track, _| track.dedx) }
}

/// With no flaws, with flaws, and with flaws that are calibrated.
fn three_ways(make: impl Fn(&Detector) -> Calibration) -> [Quality; 3] {
    let detector = preset("alice");
    let (none, flaws) = (Arc::default(), Arc::new(make(&detector)));
    let (ideal, flawed) = (frame(&detector, &none), frame(&detector, &flaws));
    let all = [(&ideal, &none), (&flawed, &none), (&flawed, &flaws)].map(|(frame, calibration)| {
        let job = Job { calibration: calibration.clone(), ..Job::digits(&detector, frame) };
        quality(&detector, frame, &job.on(&testing::devices()[0]).unwrap())
    });
    let [ideal, _, mended] = &all;
    println!("{all:?}");
    assert!(ideal.found >= 70 && mended.found + 3 >= ideal.found, "{all:?}");
    assert!(
        mended.pt_error < 1.4 * ideal.pt_error && (mended.dedx / ideal.dedx - 1.0).abs() < 0.03,
        "{all:?}"
    );
    all
}

#[test]
fn distortions_are_undone_in_continuous_readout() {
    let [ideal, spoilt, _] =
        three_ways(|detector| Calibration { distortions: distortions(detector), ..Calibration::default() });
    assert!(spoilt.pt_error > 5.0 * ideal.pt_error, "{spoilt:?}");
}

#[test]
fn the_fit_follows_a_field_map() {
    let [ideal, spoilt, _] =
        three_ways(|detector| Calibration { field: field(detector), ..Calibration::default() });
    assert!(spoilt.pt_error > 3.0 * ideal.pt_error, "{spoilt:?}");
}

#[test]
fn gains_and_dead_pads_leave_dedx_as_it_was() {
    let [ideal, spoilt, _] =
        three_ways(|detector| Calibration { pads: pads(detector), dedx: dedx(), ..Calibration::default() });
    assert!(spoilt.dedx > 1.4 * ideal.dedx, "{spoilt:?}");
}

#[test]
fn dead_rows_are_no_holes() {
    let detector = preset("alice");
    let mut table = PadTable::new(&detector.tpc).unwrap();
    // On side 1 only, and on half of each row, so that the way in which pads are numbered counts.
    for (row, pads) in (0..).zip(detector.tpc.pad_rows()).filter(|(row, _)| row % 16 >= 7) {
        for (sector, pad) in (18..36).flat_map(|sector| (0..pads.pads / 2).map(move |pad| (sector, pad))) {
            let place = table.place(sector, row, pad);
            table.pads_mut()[place].dead = true;
        }
    }
    let calibration = Arc::new(Calibration { pads: Some(table), ..Calibration::default() });
    let blind = Job::digits(&detector, &frame(&detector, &calibration));
    let joined = |job: &Job| {
        let tracks = job.on(&testing::devices()[0]).unwrap().tracks;
        tracks
            .iter()
            .filter(|track| track.tan_lambda < -0.05 && track.flags == 0 && track.clusters > 55)
            .count()
    };
    let (without, with) = (joined(&blind), joined(&Job { calibration, ..blind }));
    assert!(with >= without + 5, "tracks in one piece: {with} and {without}");
}

#[test]
fn all_calibrations_give_the_same_bits_on_every_device_and_for_given_lists() {
    for detector in [preset("alice"), preset("sphenix")] {
        let (distortions, field) = (distortions(&detector), field(&detector));
        let calibration = Arc::new(Calibration { pads: pads(&detector), dedx: dedx(), distortions, field });
        let job = Job { hand_over: true, ..Job::digits(&detector, &frame(&detector, &calibration)) };
        let job = Job { calibration, ..job };
        let found = job.run();
        assert!(found.tracks.len() >= 70 && found.tally("masked_digits") > 1000, "{}", found.tracks.len());

        let lists = Some((found.each().map(|(_, members)| members.to_vec()).collect(), true));
        let again = Job { rows: Rows::Clusters(found.clusters.clone()), lists, ..job }.run();
        let agrees = |(first, second): &(&Track, &Track)| {
            (first.q_over_pt - second.q_over_pt).abs() < first.covariance[14].sqrt()
                && (first.z - second.z).abs() < 0.3
                && (first.dedx / second.dedx - 1.0).abs() < 0.01
        };
        let agreeing = found.tracks.iter().zip(&again.tracks).filter(agrees).count();
        assert!(20 * agreeing >= 19 * found.tracks.len(), "{agreeing} of {}", found.tracks.len());
    }
}
