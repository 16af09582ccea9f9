//! The shape moments: a cluster's centre, its axis, and the spread about both.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{atan2, max, min, square};
use driftline_kernel::{Block, In, Out, kernel};

use crate::eigen::{Eigen, cross, difference, direction, dot, length, scaled};
use crate::kinematics::contender;
use crate::records::{Cluster, ELECTROMAGNETIC, LAYER, Place, Rules, Shape, Share, Signal};
use crate::sums::{LANES, lanes_for, put_sums, ratio, total_sums, wrapped};

/// A cluster has principal axes if each variance is this much, in cm², and this share of their sum, below which
/// single precision cannot tell it from 0.
const LEAST_VARIANCE: f32 = 1e-8;
const LEAST_VARIANCE_SHARE: f32 = 1e-6;
/// A principal axis within 20° of the direction from the origin is the cluster's axis.
const MAX_TILT: f32 = 0.349_065_85;
/// The two hottest cells count as at least this far from the axis, and behind the centre, in cm.
const LEAST_R: f32 = 4.0;
const LEAST_LAMBDA: f32 = 10.0;

/// What one pass over the cells leaves for the next.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Outline {
    shape: Shape,
    /// Of the cells that count.
    energy: f32,
    /// The centre, from the anchor.
    offset: [f32; 3],
    axis: [f32; 3],
    /// The places of the two hottest cells' shares.
    hottest: [u32; 2],
}

impl Outline {
    /// `spread` has the covariance's xx, yy, zz, yz, zx and xy.
    #[inline(always)]
    fn find_axis(&mut self, rules: &Rules, spread: [f32; 6]) {
        let Eigen { values, vectors, .. } =
            Eigen::of([spread[0], spread[1], spread[2]], [spread[3], spread[4], spread[5]]);
        let (outward, mut nearest) = (direction(self.shape.center), vectors[0]);
        self.axis = outward;
        let floor = max(LEAST_VARIANCE, LEAST_VARIANCE_SHARE * (values[0] + values[1] + values[2]));
        if min(values[0], min(values[1], values[2])) >= floor {
            for other in 1..3 {
                if dot(vectors[other], outward).abs() > dot(nearest, outward).abs() {
                    nearest = vectors[other];
                }
            }
            nearest = scaled(nearest, 1.0f32.copysign(dot(nearest, outward)));
            self.shape.delta_phi = wrapped(atan2(outward[1], outward[0]) - atan2(nearest[1], nearest[0]));
            self.shape.delta_theta = polar_angle(outward) - polar_angle(nearest);
            self.shape.delta_alpha = atan2(length(cross(nearest, outward)), dot(nearest, outward));
            if self.shape.delta_alpha < MAX_TILT {
                self.axis = nearest;
            }
        }
        self.shape.center_lambda = depth(rules, self.shape.center, self.axis);
    }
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

/// The two highest of three, of which `pair` has two in falling order.
#[inline(always)]
fn two_highest(pair: [u64; 2], other: u64) -> [u64; 2] {
    [pair[0].max(other), pair[1].max(pair[0].min(other))]
}

/// A block adds the shape to its cluster's record. Positions are summed as offsets, which keeps their precision.
#[kernel(block = 64)]
pub fn shape_clusters(
    block: Block,
    rules: Rules,
    places: In<Place>,
    signals: In<Signal>,
    starts: In<u32>,
    shares: In<Share>,
    anchors: In<u32>,
    mut cluster: Out<Cluster>,
) {
    let mut partial = block.local::<f32, { 13 * LANES as usize }>();
    let mut leaders = block.local::<u64, { 2 * LANES as usize }>();
    let mut layer_peaks = block.local::<u32, 256>();
    let mut outline = block.local::<Outline, 1>();
    let (first, end) = (starts.at(block.index()), starts.at(block.index() + 1));
    let (lanes, anchor) = (lanes_for(end - first), anchors.at(block.index()));
    let (base, origin) = (anchor - rules.cell(anchor), places.at(rules.cell(anchor)));

    block.phase(rules.layers, |layer| layer_peaks.set(layer, 0));
    block.phase(lanes, |lane| {
        let (mut sums, mut hottest) = ([0.0f32; 7], [0u64; 2]);
        let mut at = first + lane;
        while at < end {
            let Share { cell, weight } = shares.at(at);
            let (place, energy) =
                (places.at(cell), max(rules.height(weight * signals.at(base + cell).energy), 0.0));
            let [x, y, z] = difference(place.position, origin.position);
            let em = if place.gauge.traits & ELECTROMAGNETIC != 0 { 1.0 } else { 0.0 };
            let terms = [1.0, x, y, z, place.eta - origin.eta, wrapped(place.phi - origin.phi), em];
            for sum in 0..7 {
                sums[sum] += energy * terms[sum];
            }
            hottest = two_highest(hottest, contender(energy, at));
            layer_peaks.max(place.gauge.traits & LAYER, energy.to_bits());
            at += lanes;
        }
        put_sums(&mut partial, lane, sums);
        leaders.set(2 * lane, hottest[0]);
        leaders.set(2 * lane + 1, hottest[1]);
    });
    block.phase(1, |_only| {
        let [energy, x, y, z, eta, phi, em] = total_sums(&partial, lanes, [0.0f32; 7]);
        let (mut hottest, mut core) = ([0u64; 2], 0.0f32);
        for leader in 0..2 * lanes {
            hottest = two_highest(hottest, leaders.get(leader));
        }
        for layer in 0..rules.layers {
            core += f32::from_bits(layer_peaks.get(layer));
        }
        let offset = [ratio(x, energy), ratio(y, energy), ratio(z, energy)];
        let mut shape = Shape::default();
        for axis in 0..3 {
            shape.center[axis] = origin.position[axis] + offset[axis];
        }
        shape.center_mag = length(shape.center);
        shape.first_eta = origin.eta + ratio(eta, energy);
        shape.first_phi = wrapped(origin.phi + ratio(phi, energy));
        shape.eng_frac_em = ratio(em, energy);
        shape.eng_frac_max = ratio(f32::from_bits((hottest[0] >> 32) as u32), energy);
        shape.eng_frac_core = min(ratio(core, energy), 1.0);
        let hottest = [hottest[0] as u32, hottest[1] as u32];
        outline.set(0, Outline { shape, energy, offset, axis: [0.0; 3], hottest });
    });
    let Outline { energy: total, offset: centre, hottest, .. } = outline.get(0);
    let lanes = if total > 0.0 { lanes } else { 0 };

    block.phase(lanes, |lane| {
        let (mut sums, ahead) = ([0.0f32; 13], direction(origin.position));
        let mut at = first + lane;
        while at < end {
            let Share { cell, weight } = shares.at(at);
            let (place, energy) =
                (places.at(cell), max(rules.height(weight * signals.at(base + cell).energy), 0.0));
            let (part, density) = (energy / total, energy * place.per_volume);
            let [x, y, z] = difference(difference(place.position, origin.position), centre);
            // The mass follows from the spread of directions, with no difference of large numbers.
            let aside = difference(direction(place.position), ahead);
            let by_square = [x * x, y * y, z * z, y * z, z * x, x * y, 1.0];
            let by_part =
                [aside[0], aside[1], aside[2], dot(aside, aside), density, min(square(density), f32::MAX)];
            for sum in 0..7 {
                sums[sum] += square(part) * by_square[sum];
            }
            for sum in 0..6 {
                sums[7 + sum] += part * by_part[sum];
            }
            at += lanes;
        }
        put_sums(&mut partial, lane, sums);
    });
    block.phase(lanes.min(1), |_only| {
        let [xx, yy, zz, yz, zx, xy, squares, x, y, z, aside, density, second] =
            total_sums(&partial, lanes, [0.0f32; 13]);
        let mut known = outline.get(0);
        let scale = 1.0 / squares;
        known.find_axis(&rules, [scale * xx, scale * yy, scale * zz, scale * yz, scale * zx, scale * xy]);
        known.shape.ptd = squares.sqrt();
        known.shape.mass = total * max(aside - dot([x, y, z], [x, y, z]), 0.0).sqrt();
        known.shape.first_eng_dens = density;
        known.shape.second_eng_dens = second;
        outline.set(0, known);
    });

    block.phase(lanes, |lane| {
        let (mut sums, axis) = ([0.0f32; 6], outline.get(0).axis);
        let mut at = first + lane;
        while at < end {
            let Share { cell, weight } = shares.at(at);
            let energy = max(rules.height(weight * signals.at(base + cell).energy), 0.0);
            let offset = difference(difference(places.at(cell).position, origin.position), centre);
            let (across, lambda) = (cross(offset, axis), dot(offset, axis));
            let (r2, lambda2) = (dot(across, across), square(lambda));
            sums[0] += energy * r2;
            sums[1] += energy * lambda2;
            if at == hottest[0] || at == hottest[1] {
                sums[2] += energy * max(r2, square(LEAST_R));
                sums[3] += energy * square(max(lambda, LEAST_LAMBDA));
            } else {
                sums[4] += energy * r2;
                sums[5] += energy * lambda2;
            }
            at += lanes;
        }
        put_sums(&mut partial, lane, sums);
    });
    block.phase(lanes.min(1), |_only| {
        let [r2, lambda2, hot_r2, hot_lambda2, other_r2, other_lambda2] =
            total_sums(&partial, lanes, [0.0f32; 6]);
        let mut record = cluster.get(0);
        record.shape = outline.get(0).shape;
        record.shape.second_r = r2 / total;
        record.shape.second_lambda = lambda2 / total;
        record.shape.lateral = ratio(other_r2, other_r2 + hot_r2);
        record.shape.longitudinal = ratio(other_lambda2, other_lambda2 + hot_lambda2);
        cluster.set(0, record);
    });
}
