//! One step of the weighted least-squares fit of each site to its tracks and the beam spot.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, square};
use driftline_kernel::{Block, In, Out, kernel};

use crate::links::SLOTS;
use crate::rays::{Ray, Rules};
use crate::sites::{NEW_SITE, Site};
use crate::when::When;

/// The most partial sums of a site. Each is over every so-manieth track, so their order is fixed.
pub const LANES: u32 = 256;
/// What is left of a blur after a step.
const COOLING: f32 = 0.15;
/// The χ² at which a track's time counts half.
const TIME_OUTLIER_CHI2: f32 = 14.0;
/// With less weight in timed tracks, a site has only its range.
const LEAST_TIMED_WEIGHT: f32 = 0.2;
/// A straighter track counts as having this curvature, in 1/cm.
const LEAST_CURVATURE: f32 = 1e-7;

// Places in a list of sums: the information matrix, the gradient, and the rest.
const XX: usize = 0;
const XY: usize = 1;
const XZ: usize = 2;
const YY: usize = 3;
const YZ: usize = 4;
const ZZ: usize = 5;
const X: usize = 6;
const Y: usize = 7;
const Z: usize = 8;
const WEIGHT: usize = 9;
const CHI2: usize = 10;
const PT2: usize = 11;
const TIMED_WEIGHT: usize = 12;
const TIME_INFORMATION: usize = 13;
const TIME: usize = 14;
const TIME_SQUARE: usize = 15;
const SUMS: usize = 16;

/// What only the results need of a fit.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Quality {
    pub covariance: [f32; 6],
    pub chi2: f32,
    pub sum_pt2: f32,
}

/// How many lanes share so many tracks. It depends on nothing else, so every device adds alike.
#[inline(always)]
pub fn lanes_for(tracks: u32) -> u32 {
    tracks.div_ceil(8).min(LANES)
}

#[inline(always)]
fn add_place(sums: &mut [f32; SUMS], site: &Site, ray: &Ray, weight: f32) {
    let (helix, (residual, matrix)) = (ray.helix, site.seen_from(ray));
    // How the residual's u and z change with the site's x and y. Its z changes with the site's z alone.
    let (u_x, u_y) = (-helix.sin, helix.cos);
    let (z_x, z_y) = (-helix.tan_lambda * helix.cos, -helix.tan_lambda * helix.sin);
    let (u_u, u_z, z_z) = (weight * matrix.u_u, weight * matrix.u_z, weight * matrix.z_z);
    let (xu, xz) = (u_x.mul_add(u_u, z_x * u_z), u_x.mul_add(u_z, z_x * z_z));
    let (yu, yz) = (u_y.mul_add(u_u, z_y * u_z), u_y.mul_add(u_z, z_y * z_z));
    sums[XX] += xu.mul_add(u_x, xz * z_x);
    sums[XY] += xu.mul_add(u_y, xz * z_y);
    sums[XZ] += xz;
    sums[YY] += yu.mul_add(u_y, yz * z_y);
    sums[YZ] += yz;
    sums[ZZ] += z_z;
    sums[X] += xu.mul_add(residual.u, xz * residual.z);
    sums[Y] += yu.mul_add(residual.u, yz * residual.z);
    sums[Z] += u_z.mul_add(residual.u, z_z * residual.z);
    sums[WEIGHT] += weight;
    sums[CHI2] += weight * matrix.weigh(residual);
}

/// A wrong time's weight falls, but never to 0, so that of two that disagree one wins.
#[inline(always)]
fn add_time(sums: &mut [f32; SUMS], site: &Site, when: &When, weight: f32) {
    let excess = square(when.chi2(&site.when, site.time_blur) * (1.0 / TIME_OUTLIER_CHI2));
    let information = weight / (when.variance * excess.mul_add(excess, 1.0));
    let late = when.time - site.when.time;
    sums[TIMED_WEIGHT] += weight;
    sums[TIME_INFORMATION] += information;
    sums[TIME] += information * late;
    sums[TIME_SQUARE] += information * square(late);
}

/// The inverse of the information matrix, if rounding has left it positive definite.
#[inline(always)]
fn covariance_of(sums: &[f32; SUMS]) -> Option<[f32; 6]> {
    let (x_on_z, y_on_z) = (sums[XZ] / sums[ZZ], sums[YZ] / sums[ZZ]);
    let (xy, yy) = (sums[XY] - x_on_z * sums[YZ], sums[YY] - y_on_z * sums[YZ]);
    let x_on_y = xy / yy;
    let xx = sums[XX] - x_on_z * sums[XZ] - x_on_y * xy;
    let c_xx = 1.0 / xx;
    let c_xy = -x_on_y * c_xx;
    let c_yy = 1.0 / yy - x_on_y * c_xy;
    let (c_xz, c_yz) = (-x_on_z * c_xx - y_on_z * c_xy, -x_on_z * c_xy - y_on_z * c_yy);
    let c_zz = 1.0 / sums[ZZ] - x_on_z * c_xz - y_on_z * c_yz;
    (xx > 0.0 && yy > 0.0 && c_zz > 0.0 && c_zz.is_finite()).then_some([c_xx, c_xy, c_xz, c_yy, c_yz, c_zz])
}

/// The time after a step. One that was only a range starts to anneal from the spread of its tracks' times.
#[inline(always)]
fn solve_time(site: &mut Site, sums: &[f32; SUMS]) {
    if sums[TIMED_WEIGHT] < LEAST_TIMED_WEIGHT || sums[TIME_INFORMATION] < 1e-20 {
        site.when = When { time: 0.5 * (site.when.from + site.when.to), variance: 0.0, ..site.when };
        return;
    }
    let shift = sums[TIME] / sums[TIME_INFORMATION];
    let spread = max(sums[TIME_SQUARE] / sums[TIME_INFORMATION] - square(shift), 0.0);
    site.time_blur = COOLING * if site.when.is_sharp() { site.time_blur } else { spread };
    site.when = When { time: site.when.time + shift, variance: 1.0 / sums[TIME_INFORMATION], ..site.when };
}

/// A site after a step. One that cannot be solved has no strength left.
#[inline(always)]
fn solve(before: &Site, totals: [f32; SUMS], rules: &Rules) -> (Site, Quality) {
    let (mut site, mut sums) = (*before, totals);
    let (across, along) = (1.0 / rules.beam_xy_variance, 1.0 / rules.beam_z_variance);
    let (x, y, z) = (site.x - rules.beam_x, site.y - rules.beam_y, site.z - rules.beam_z);
    sums[XX] += across;
    sums[YY] += across;
    sums[ZZ] += along;
    sums[X] += across * x;
    sums[Y] += across * y;
    sums[Z] += along * z;
    let chi2 = sums[CHI2] + across * (square(x) + square(y)) + along * square(z);
    let Some(covariance) = covariance_of(&sums) else {
        return (Site { strength: 0.0, ..site }, Quality::default());
    };
    site.x -= covariance[XX] * sums[X] + covariance[XY] * sums[Y] + covariance[XZ] * sums[Z];
    site.y -= covariance[XY] * sums[X] + covariance[YY] * sums[Y] + covariance[YZ] * sums[Z];
    site.z -= covariance[XZ] * sums[X] + covariance[YZ] * sums[Y] + covariance[ZZ] * sums[Z];
    site.strength = sums[WEIGHT];
    site.xy_blur *= COOLING;
    site.z_blur *= COOLING;
    solve_time(&mut site, &sums);
    (site, Quality { covariance, chi2, sum_pt2: sums[PT2] })
}

/// One block a site. With `only_new`, the others stay as they are.
#[kernel]
pub fn fit_sites(
    block: Block,
    rules: Rules,
    only_new: u32,
    rays: In<Ray>,
    anchors: In<u32>,
    marks: In<u32>,
    starts: In<u32>,
    members: In<u32>,
    weights: In<f32>,
    mut sites: Out<Site>,
    mut qualities: Out<Quality>,
) {
    let mut partial = block.local::<f32, 4096>();
    let (first, end) = (starts.at(block.index()), starts.at(block.index() + 1));
    let moves = u32::from(only_new == 0 || marks.at(anchors.at(block.index())) == NEW_SITE);
    let lanes = moves * lanes_for(end - first);
    block.phase(lanes, |lane| {
        let (site, mut sums, mut member) = (sites.get(0), [0.0; SUMS], first + lane);
        while member < end {
            let slot = members.at(member);
            let (ray, weight) = (rays.at(slot / SLOTS), weights.at(slot));
            if weight > 1e-4 {
                add_place(&mut sums, &site, &ray, weight);
                let pt = rules.pt_per_radius / max(ray.helix.curvature.abs(), LEAST_CURVATURE);
                sums[PT2] += weight * square(pt);
                if ray.when.is_sharp() {
                    add_time(&mut sums, &site, &ray.when, weight);
                }
            }
            member += lanes;
        }
        for sum in 0..SUMS {
            partial.set(lane * SUMS as u32 + sum as u32, sums[sum]);
        }
    });
    block.phase(moves * SUMS as u32, |sum| {
        let mut total = 0.0;
        for lane in 0..lanes {
            total += partial.get(lane * SUMS as u32 + sum);
        }
        partial.set(sum, total);
    });
    block.phase(moves, |_| {
        let mut totals = [0.0; SUMS];
        for sum in 0..SUMS {
            totals[sum] = partial.get(sum as u32);
        }
        let (site, quality) = solve(&sites.get(0), totals, &rules);
        sites.set(0, site);
        qualities.set(0, quality);
    });
}
