//! The refit's errors tell the truth.

use driftline_matching::{Direction, HitResidual};
use driftline_runtime::{Backend, Device, DeviceOptions};
use driftline_track::{Helix, Hypothesis, NONE, State};

use crate::bench::{Found, Job, assert_unit_pulls};
use crate::pairs::{pile_up, toy};
use crate::toy::{Particle, Toy, alice};

const NAMES: [&str; 5] = ["u", "phi", "curvature", "z", "tan_lambda"];

fn pulls(state: &State, truth: Helix) -> [f32; 5] {
    let (helix, c) = (state.helix, state.covariance);
    let truth = truth.advanced(truth.step_towards(helix.x, helix.y));
    [
        truth.offset_of(helix.x, helix.y).1 / c.u_u.sqrt(),
        truth.components_of(helix.cos, helix.sin).1 / c.phi_phi.sqrt(),
        (helix.curvature - truth.curvature) / c.k_k.sqrt(),
        (helix.z - truth.z) / c.z_z.sqrt(),
        (helix.tan_lambda - truth.tan_lambda) / c.t_t.sqrt(),
    ]
}

fn assert_true_errors(what: &str, all: impl Iterator<Item = [f32; 5]> + Clone) {
    for (parameter, name) in NAMES.iter().enumerate() {
        assert_unit_pulls(&format!("{what} {name}"), all.clone().map(|pulls| pulls[parameter]));
    }
}

fn right(found: &Found) -> impl Iterator<Item = usize> + Clone {
    (0..found.matches.len()).filter(|&n| found.sources[n].silicon == n as u32)
}

fn inner_pulls(found: &Found, particles: &[Particle]) -> impl Iterator<Item = [f32; 5]> + Clone {
    right(found).map(|n| pulls(&found.tracks[n].inner, particles[n].silicon[0].truth))
}

#[test]
fn both_ends_and_every_residual_have_unit_pulls() {
    let particles = pile_up(&mut toy(), 10, 150);
    let mut job = Job::new(&alice(), &particles);
    job.refit.trd = true;
    let found = job.run();
    assert_eq!(found.tally("failed_refits"), 0);
    assert_true_errors("inner", inner_pulls(&found, &particles));
    let last =
        |n: usize| particles[n].trd.last().map(|crossing| pulls(&found.tracks[n].outer, crossing.truth));
    assert_true_errors("outer", right(&found).filter_map(last));
    let (chi2, ndf) = right(&found)
        .fold((0.0, 0), |(chi2, ndf), n| (chi2 + found.tracks[n].chi2, ndf + found.tracks[n].ndf));
    assert!((chi2 / ndf as f32 - 1.0).abs() < 0.03, "{chi2} for {ndf}");

    let silicon = (0..7).map(|row| (HitResidual::SILICON, row));
    for (detector, row) in
        silicon.chain([(HitResidual::TPC, 0), (HitResidual::TPC, 30), (HitResidual::TRD, 2)])
    {
        let chosen = found.residuals.iter().filter(|r| (r.detector, r.row) == (detector, row));
        assert_unit_pulls(&format!("u {detector} {row}"), chosen.clone().map(|r| r.u / r.sigma_u));
        assert_unit_pulls(&format!("z {detector} {row}"), chosen.map(|r| r.z / r.sigma_z));
    }
}

#[test]
fn a_residual_does_not_follow_its_hit() {
    let mut job = Job::new(&alice(), &toy().collision(0, None, 50));
    let before = job.run();
    for hit in job.silicon_hits.iter_mut().map(|hits| &mut hits[1]) {
        (hit.x, hit.y, hit.z) = (hit.x - 0.002 * hit.sin, hit.y + 0.002 * hit.cos, hit.z - 0.003);
    }
    let after = job.run();
    let moved = before.residuals.iter().zip(&after.residuals).filter(|(r, _)| (r.detector, r.row) == (0, 1));
    assert_eq!(moved.clone().count(), 50);
    for (before, after) in moved {
        assert!(
            (after.u - before.u - 0.002).abs() < 6e-5 && (after.z - before.z + 0.003).abs() < 6e-5,
            "{before:?} {after:?}"
        );
    }
}

#[test]
fn slow_protons_need_their_own_mass() {
    let proton = Hypothesis::new(alice().field.bz, 0.938, 1.0);
    let particles = Toy::new(alice(), proton).collision(0, None, 1000);
    let mut job = Job::new(&alice(), &particles);
    let as_pions = job.run();
    assert!(right(&as_pions).count() > 950, "{:?}", as_pions.right_and_wrong());
    assert!(inner_pulls(&as_pions, &particles).map(|pulls| pulls[2] * pulls[2]).sum::<f32>() > 2000.0);
    job.particle = proton;
    assert_true_errors("protons", inner_pulls(&job.run(), &particles));
}

#[test]
fn inward_leaves_the_outer_end_to_the_tpc() {
    let mut job = Job::new(&alice(), &toy().collision(0, None, 50));
    let outward = job.run();
    job.refit.direction = Direction::Inward;
    let inward = job.run();
    assert_eq!(inward.residuals, outward.residuals);
    for ((inward, outward), own) in inward.tracks.iter().zip(&outward.tracks).zip(&job.tpc) {
        assert_eq!((inward.inner, inward.outer), (outward.inner, own.outer));
        assert!(outward.outer.covariance.k_k < own.outer.covariance.k_k);
    }
}

#[test]
fn loose_hits_and_tracklets_bring_their_time() {
    let particles = pile_up(&mut toy(), 2, 500);
    let mut job = Job::new(&alice(), &particles);
    job.extension_hits = job.silicon_hits.drain(..).map(|hits| hits[4..].to_vec()).collect();
    job.silicon.clear();
    let found = job.run();
    assert!(found.sources.iter().all(|source| (source.silicon, source.extension_hits) == (NONE, 3)));
    assert_true_errors(
        "extended",
        found.tracks.iter().zip(&particles).map(|(t, p)| pulls(&t.inner, p.silicon[4].truth)),
    );

    (job.extension_hits, job.refit.trd) = (Vec::new(), true);
    let found = job.run();
    let reaching = found.tracks.iter().zip(&particles).filter(|(_, particle)| !particle.trd.is_empty());
    assert_true_errors("with tracklets", reaching.map(|(t, p)| pulls(&t.inner, p.tpc[0].truth)));
}

#[test]
fn a_failed_refit_keeps_the_detectors_own_ends() {
    let mut job = Job::new(&alice(), &toy().collision(0, None, 2));
    job.tpc_hits[1][5].z = 1e30;
    let found = job.run();
    assert_eq!((found.tally("failed_refits"), found.right_and_wrong()), (1, (2, 0)));
    assert_eq!((found.tracks[1].inner, found.tracks[1].outer), (job.silicon[1].inner, job.tpc[1].outer));
    assert!(found.residuals.iter().all(|residual| (residual.sigma_u == 0.0) == (residual.track == 1)));
}

#[test]
fn neither_batches_nor_a_memory_limit_change_a_result() {
    let mut job = Job::new(&alice(), &pile_up(&mut toy(), 3, 300));
    let limited = |bytes| {
        Device::open(
            Backend::Cpu,
            0,
            &DeviceOptions { memory_limit: Some(bytes), ..DeviceOptions::default() },
        )
        .unwrap()
    };
    let roomy = limited(1 << 30);
    let expected = job.on(&roomy);
    job.batch = 400;
    assert!(job.on(&limited(roomy.peak_bytes() / 2)) == expected);
}
