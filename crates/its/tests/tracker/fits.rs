//! Fitted parameters, given lists and alignment.

use driftline_its::{Line, RawHit};
use driftline_sim::Launch;
use driftline_track::{CURVATURE_PER_TESLA, to_ticks};

use crate::bench::{Bench, Outcome, pions, raw_hits, true_lists};
use crate::layouts::{TELESCOPE, beam};

#[track_caller]
fn assert_normal(pulls: impl Iterator<Item = f32>) {
    let mut pulls: Vec<_> = pulls.collect();
    pulls.sort_by(f32::total_cmp);
    let [low, middle, high] = [0.16, 0.5, 0.84].map(|share| pulls[(share * pulls.len() as f32) as usize]);
    assert!(middle.abs() < 0.2 && (0.8..1.2).contains(&(0.5 * (high - low))), "{low} {middle} {high}");
}

fn mean_chi2(outcome: &Outcome) -> f32 {
    outcome.tracks.iter().map(|track| track.chi2 / track.ndf as f32).sum::<f32>()
        / outcome.tracks.len() as f32
}

fn whole_lists(frame: &driftline_sim::Simulated, hits: usize) -> (Vec<i32>, Vec<Vec<u32>>) {
    true_lists(frame).into_iter().filter(|(_, rows)| rows.len() >= hits).unzip()
}

#[test]
fn curvature_and_dip_have_the_errors_stated() {
    for (name, steepest) in [("alice", 1.0), ("trackml", 5.0)] {
        let (bench, launches) = (Bench::new(name), pions(600, 1.0, steepest));
        let frame = bench.shoot(&launches);
        let (ids, lists) = whole_lists(&frame, 7);
        let outcome = bench.fit(&raw_hits(&frame), &lists);
        let pairs =
            || outcome.tracks.iter().zip(&ids).map(|(track, &id)| (track.inner, launches[id as usize]));
        assert_normal(pairs().map(|(state, Launch { momentum: [x, y, _], charge, .. })| {
            let truth = CURVATURE_PER_TESLA * bench.detector.field.bz * f32::from(charge) / x.hypot(y);
            (state.helix.curvature - truth) / state.covariance.k_k.sqrt()
        }));
        assert!((0.7..1.4).contains(&mean_chi2(&outcome)), "{name}: {}", mean_chi2(&outcome));
    }
}

#[test]
fn a_telescope_gives_lines_in_the_frame_of_the_detector() {
    let bench = Bench::new(&TELESCOPE.replace("x_over_x0 = 0.001", "x_over_x0 = 0.0"));
    let launches: Vec<_> = beam(500, 0.4)
        .iter()
        .map(|&pion| Launch { momentum: pion.momentum.map(|p| 1e3 * p), ..pion })
        .collect();
    let frame = bench.shoot(&launches);
    let (ids, lists) = whole_lists(&frame, 6);
    let outcome = bench.fit(&raw_hits(&frame), &lists);
    let pairs =
        || outcome.tracks.iter().zip(&ids).map(|(track, &id)| (Line::from(track), launches[id as usize]));
    for (axis, place, slope) in [(0, 0, 5), (1, 2, 9)] {
        let true_slope = |pion: Launch| pion.momentum[axis] / pion.momentum[2];
        assert_normal(pairs().map(|(line, pion)| {
            let truth = pion.vertex[axis] + true_slope(pion) * (line.z - pion.vertex[2]);
            ([line.x, line.y][axis] - truth) / line.covariance[place].sqrt()
        }));
        assert_normal(pairs().map(|(line, pion)| {
            ([line.slope_x, line.slope_y][axis] - true_slope(pion)) / line.covariance[slope].sqrt()
        }));
    }
}

#[test]
fn fitting_the_found_lists_changes_nothing() {
    let bench = Bench::new("trackml");
    let hits = raw_hits(&bench.shoot(&pions(200, 0.5, 5.0)));
    let found = bench.track(&hits);
    let backwards: Vec<Vec<_>> =
        found.lists.iter().map(|list| list.iter().rev().copied().collect()).collect();
    let fitted = bench.fit(&hits, &backwards);
    assert!(found.tracks.len() > 190 && fitted.tracks == found.tracks && fitted.lists == found.lists);
}

#[test]
fn a_list_that_cannot_be_fitted_is_kept_and_counted() {
    let bench = Bench::new("alice");
    let frame = bench.shoot(&pions(5, 1.0, 0.5));
    let whole = whole_lists(&frame, 7).1.remove(0);
    let mut hits = raw_hits(&frame);
    hits.extend([RawHit::default(); 3]);
    let origin = (1..4).map(|back| hits.len() as u32 - back).collect();
    let outcome = bench.fit(&hits, &[whole[..1].to_vec(), whole[..2].to_vec(), origin, whole[4..].to_vec()]);
    assert_eq!(outcome.tracks.iter().map(|track| track.ndf).collect::<Vec<_>>(), [0, 0, 0, 1]);
    assert_eq!(outcome.tallies["its_failed_fits"], 3);
    assert!(
        outcome.tracks.iter().all(|t| bytemuck::cast::<_, [f32; 22]>(t.inner).iter().all(|v| v.is_finite()))
    );
}

#[test]
fn alignment_undoes_a_misplaced_layer() {
    let (mut real, launches) = (Bench::new("alice"), pions(200, 3.0, 0.8));
    let layer = &mut real.detector.silicon.layers[1];
    (layer.shift, layer.rotation) = ([0.01, -0.005, 0.02], [0.001, 0.0, 0.002]);
    let frame = real.shoot(&launches);
    let (hits, lists) = (raw_hits(&frame), whole_lists(&frame, 7).1);
    assert!(mean_chi2(&Bench::new("alice").fit(&hits, &lists)) > 20.0);
    assert!(mean_chi2(&real.fit(&hits, &lists)) < 1.3);
    assert!(real.score(&frame, 7, 0.0).efficiency > 0.99);
}

#[test]
fn a_hits_own_errors_replace_its_layers() {
    let mut rough = Bench::new("alice");
    rough.detector.silicon.layers.iter_mut().for_each(|layer| layer.resolution = [0.01, 0.03]);
    let hits = raw_hits(&rough.shoot(&pions(100, 2.0, 0.8)));
    let stated: Vec<_> = hits.iter().map(|&hit| RawHit { sigma_u: 0.01, sigma_v: 0.03, ..hit }).collect();
    let outcome = Bench::new("alice").track(&stated);
    assert!(outcome.tracks.len() == 100 && outcome.lists.concat().len() + 5 > hits.len());
    assert!((0.7..1.3).contains(&mean_chi2(&outcome)));
}

#[test]
fn a_track_has_the_time_of_its_readout_frame() {
    let mut bench = Bench::new("alice");
    let hits: Vec<_> = raw_hits(&bench.shoot(&pions(1, 1.0, 0.5)))
        .iter()
        .map(|&hit| RawHit { frame: 1_000_000, ..hit })
        .collect();
    bench.detector.silicon.frame_offset = 1.5;
    let timing = bench.track(&hits).tracks[0].timing;
    assert!((timing.earliest - 14_820_766_038_988 - to_ticks(1.5)).abs() < 2);
    assert!((timing.latest - timing.earliest - 14_820_766).abs() < 2);
}
