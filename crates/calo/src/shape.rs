//! The shape moments: a cluster's centre, its axis, and the spread about both.

use driftline_kernel::math::{atan2, max, min, square};

use crate::eigen::{Eigen, cross, difference, direction, dot, length, scaled};
use crate::records::{Place, Rules, Shape};
use crate::sums::{ratio, wrapped};
use crate::totals::Totals;

/// A cluster has principal axes if each variance is this much, in cm², and this share of their sum, below which
/// single precision cannot tell it from 0.
const LEAST_VARIANCE: f32 = 1e-8;
const LEAST_VARIANCE_SHARE: f32 = 1e-6;
/// A principal axis within 20° of the direction from the origin is the cluster's axis.
const MAX_TILT: f32 = 0.349_065_85;
/// The two hottest cells count as at least this far from the axis, and behind the centre, in cm.
const LEAST_R: f32 = 4.0;
const LEAST_LAMBDA: f32 = 10.0;

/// Returns the axis, and notes the angles to the nearest principal one. `spread` is as in [`Totals`].
#[inline(always)]
fn find_axis(shape: &mut Shape, spread: [f32; 7]) -> [f32; 3] {
    let scale = 1.0 / spread[6];
    let Eigen { values, vectors, .. } = Eigen::of(
        scaled([spread[0], spread[1], spread[2]], scale),
        scaled([spread[3], spread[4], spread[5]], scale),
    );
    let (outward, mut nearest) = (direction(shape.center), vectors[0]);
    let floor = max(LEAST_VARIANCE, LEAST_VARIANCE_SHARE * (values[0] + values[1] + values[2]));
    if min(values[0], min(values[1], values[2])) < floor {
        return outward;
    }
    for other in 1..3 {
        if dot(vectors[other], outward).abs() > dot(nearest, outward).abs() {
            nearest = vectors[other];
        }
    }
    nearest = scaled(nearest, 1.0f32.copysign(dot(nearest, outward)));
    shape.delta_phi = wrapped(atan2(outward[1], outward[0]) - atan2(nearest[1], nearest[0]));
    shape.delta_theta = polar_angle(outward) - polar_angle(nearest);
    shape.delta_alpha = atan2(length(cross(nearest, outward)), dot(nearest, outward));
    if shape.delta_alpha < MAX_TILT { nearest } else { outward }
}

#[inline(always)]
fn polar_angle(a: [f32; 3]) -> f32 {
    atan2((square(a[0]) + square(a[1])).sqrt(), a[2])
}

/// How far back along `axis` a point has to go to be within the front's radius and its |z|. If it would miss
/// that cylinder, it goes as near as it can.
#[inline(always)]
fn depth(rules: &Rules, [x, y, z]: [f32; 3], axis: [f32; 3]) -> f32 {
    let excess = square(x) + square(y) - square(rules.front_radius);
    let (slant, outward) = (square(axis[0]) + square(axis[1]), x * axis[0] + y * axis[1]);
    let in_radius = if excess > 0.0 {
        ratio(outward - max(square(outward) - slant * excess, 0.0).sqrt(), slant)
    } else {
        0.0
    };
    min(max(in_radius, ratio(max(z.abs() - rules.front_z, 0.0), axis[2].abs())), f32::MAX)
}

/// `origin` is the anchor's place, and `hottest` are the positions of the two hottest cells.
#[inline(always)]
pub fn shape_of(rules: &Rules, known: &Totals, origin: &Place, hottest: [[f32; 3]; 2]) -> Shape {
    let [energy, _x, _y, _z, eta, phi, em] = known.centre;
    let (mut shape, centre) = (Shape::default(), known.offset());
    if energy <= 0.0 {
        return shape;
    }
    for axis in 0..3 {
        shape.center[axis] = origin.position[axis] + centre[axis];
    }
    let [x, y, z, aside, density, second_density] = known.others;
    shape.center_mag = length(shape.center);
    shape.first_eta = origin.eta + eta / energy;
    shape.first_phi = wrapped(origin.phi + phi / energy);
    shape.eng_frac_em = em / energy;
    shape.eng_frac_core = min(known.core / energy, 1.0);
    shape.ptd = known.spread[6].sqrt();
    shape.mass = energy * max(aside - dot([x, y, z], [x, y, z]), 0.0).sqrt();
    shape.first_eng_dens = density;
    shape.second_eng_dens = second_density;

    let axis = find_axis(&mut shape, known.spread);
    shape.center_lambda = depth(rules, shape.center, axis);
    let [xx, yy, zz, yz, zx, xy] = known.cool_spread;
    let turned = [dot([xx, xy, zx], axis), dot([xy, yy, yz], axis), dot([zx, yz, zz], axis)];
    let cool_lambda2 = max(dot(turned, axis), 0.0);
    let cool_r2 = max(xx + yy + zz - cool_lambda2, 0.0);
    let (mut floored_r2, mut floored_lambda2) = (0.0f32, 0.0f32);
    shape.second_r = cool_r2;
    shape.second_lambda = cool_lambda2;
    for hot in 0..2 {
        let part = f32::from_bits((known.hottest[hot] >> 32) as u32) / energy;
        let offset = difference(difference(hottest[hot], origin.position), centre);
        let (across, lambda) = (cross(offset, axis), dot(offset, axis));
        shape.eng_frac_max = max(shape.eng_frac_max, part);
        shape.second_r += part * dot(across, across);
        shape.second_lambda += part * square(lambda);
        floored_r2 += part * max(dot(across, across), square(LEAST_R));
        floored_lambda2 += part * square(max(lambda, LEAST_LAMBDA));
    }
    shape.lateral = ratio(cool_r2, cool_r2 + floored_r2);
    shape.longitudinal = ratio(cool_lambda2, cool_lambda2 + floored_lambda2);
    shape
}
