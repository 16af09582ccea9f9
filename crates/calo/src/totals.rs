//! Two passes over each cluster's cells, which leave all the sums that its record is made from.
//!
//! Positions, angles and times are summed as offsets from the anchor's, which keeps their precision.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, min, square};
use driftline_kernel::{Block, In, Out, kernel};

use crate::eigen::{difference, direction, dot};
use crate::isolation::portion;
use crate::records::{BAD, ELECTROMAGNETIC, LAYER, NO_TIME, Place, Rules, Share, Signal};
use crate::shares::{Core, SHARED, shared_weight};
use crate::split::owner_of;
use crate::sums::{LANES, lanes_for, put_sums, ratio, some_of, total_sums, wrapped};

/// Sums over a cluster's cells. E is a cell's energy times its weight, and e is E as the shape counts it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Totals {
    /// The [`contender`]s of the most significant cell, and of the two hottest.
    pub leader: u64,
    pub hottest: [u64; 2],
    /// E; |E|, alone and times eta and phi; E² of cells with a time, alone and times that and its square; the noise
    /// squared; the positive E; bad cells.
    pub kinematics: [f32; 10],
    /// e, alone and times x, y, z, eta and phi; e in electromagnetic layers.
    pub centre: [f32; 7],
    /// e of each layer's hottest cell.
    pub core: f32,
    /// With p = e / Σ e: p² times xx, yy, zz, yz, zx and xy about the centre, and alone.
    pub spread: [f32; 7],
    /// p times the same six, without the two hottest cells.
    pub cool_spread: [f32; 6],
    /// p times the direction's three offsets and their square, and times e / volume and its square.
    pub others: [f32; 6],
    /// The anchor's time, or 0.
    pub epoch: f32,
}

impl Totals {
    /// The centre, from the anchor.
    #[inline(always)]
    pub fn offset(&self) -> [f32; 3] {
        let [energy, x, y, z, _eta, _phi, _em] = self.centre;
        [ratio(x, energy), ratio(y, energy), ratio(z, energy)]
    }
}

/// Rises with a size that is not negative, and then with the place of its share in the cluster.
#[inline(always)]
fn contender(size: f32, at: u32) -> u64 {
    (u64::from(size.to_bits()) << 32) | u64::from(at)
}

/// The two highest of three, of which `pair` has two in falling order.
#[inline(always)]
fn two_highest(pair: [u64; 2], other: u64) -> [u64; 2] {
    [pair[0].max(other), pair[1].max(pair[0].min(other))]
}

/// A block weighs its cluster's cells and sums over them. It leaves their `portions` for the isolation.
#[kernel(block = 64)]
pub fn sum_clusters(
    block: Block,
    rules: Rules,
    places: In<Place>,
    signals: In<Signal>,
    labels: In<u32>,
    partners: In<u32>,
    cores: In<Core>,
    starts: In<u32>,
    entries: In<u32>,
    anchors: In<u32>,
    mut shares: Out<Share>,
    mut portions: Out<u32>,
    mut totals: Out<Totals>,
) {
    let mut partial = block.local::<f32, { 19 * LANES as usize }>();
    let mut leaders = block.local::<u64, { 3 * LANES as usize }>();
    let mut layer_peaks = block.local::<u32, 256>();
    let (first, count, anchor) = (starts.at(block.index()), shares.len(), anchors.at(block.index()));
    let (lanes, base, origin) =
        (lanes_for(count), anchor - rules.cell(anchor), places.at(rules.cell(anchor)));
    let epoch = if signals.at(anchor).time == NO_TIME { 0.0 } else { signals.at(anchor).time };

    block.phase(rules.layers, |layer| layer_peaks.set(layer, 0));
    block.phase(count, |at| {
        let slot = entries.at(first + at) % SHARED;
        places.prefetch(rules.cell(slot));
        signals.prefetch(slot);
        shares.set(at, Share { cell: rules.cell(slot), weight: 1.0 });
    });
    block.phase(count, |at| {
        if entries.at(first + at) >= SHARED {
            let slot = entries.at(first + at) - SHARED;
            let (cell, owner) = (rules.cell(slot), owner_of(labels.at(slot)));
            let (own, other) = (cores.at(owner), cores.at(partners.at(slot)));
            let weight = shared_weight(&rules, places.at(cell).position, own, other, owner == block.index());
            shares.set(at, Share { cell, weight });
        }
    });

    block.phase(lanes, |lane| {
        let (mut sums, mut leader, mut hottest) = ([0.0f32; 17], 0u64, [0u64; 2]);
        let mut at = lane;
        while at < count {
            let Share { cell, weight } = shares.get(at);
            let (place, signal) = (places.at(cell), signals.at(base + cell));
            let (energy, traits) = (weight * signal.energy, place.gauge.traits);
            let (size, hot) = (energy.abs(), max(rules.height(energy), 0.0));
            let (timed, delay) =
                if signal.time == NO_TIME { (0.0, 0.0) } else { (square(energy), signal.time - epoch) };
            let [x, y, z] = difference(place.position, origin.position);
            let (eta, phi) = (place.eta - origin.eta, wrapped(place.phi - origin.phi));
            let (bad, em) =
                (u32::from(traits & BAD != 0) as f32, u32::from(traits & ELECTROMAGNETIC != 0) as f32);
            let noise = place.gauge.noise;
            let (by_size, by_time) = ([1.0, eta, phi], [1.0, delay, square(delay)]);
            let by_heat = [1.0, x, y, z, eta, phi, em];
            for sum in 0..3 {
                sums[1 + sum] = size.mul_add(by_size[sum], sums[1 + sum]);
                sums[4 + sum] = timed.mul_add(by_time[sum], sums[4 + sum]);
            }
            for sum in 0..7 {
                sums[10 + sum] = hot.mul_add(by_heat[sum], sums[10 + sum]);
            }
            sums[0] += energy;
            sums[7] += square(noise);
            sums[8] += max(energy, 0.0);
            sums[9] += bad;
            leader = leader.max(contender(ratio(size, noise), at));
            hottest = two_highest(hottest, contender(hot.abs(), at));
            layer_peaks.max(traits & LAYER, hot.abs().to_bits());
            at += lanes;
        }
        put_sums(&mut partial, lane, sums);
        leaders.set(3 * lane, leader);
        leaders.set(3 * lane + 1, hottest[0]);
        leaders.set(3 * lane + 2, hottest[1]);
    });
    block.phase(1, |_only| {
        let (sums, mut known) = (total_sums(&partial, lanes, [0.0f32; 17]), Totals::zeroed());
        known.kinematics = some_of(sums, 0);
        known.centre = some_of(sums, 10);
        for lane in 0..lanes {
            known.leader = known.leader.max(leaders.get(3 * lane));
            known.hottest =
                two_highest(two_highest(known.hottest, leaders.get(3 * lane + 1)), leaders.get(3 * lane + 2));
        }
        for layer in 0..rules.layers {
            known.core += f32::from_bits(layer_peaks.get(layer));
        }
        known.epoch = epoch;
        totals.set(0, known);
    });

    block.phase(lanes, |lane| {
        let known = totals.get(0);
        let (total, positive, centre) = (known.centre[0], known.kinematics[8], known.offset());
        let (mut sums, ahead) = ([0.0f32; 19], direction(origin.position));
        let mut at = lane;
        while at < count {
            let Share { cell, weight } = shares.get(at);
            let (place, energy) = (places.at(cell), weight * signals.at(base + cell).energy);
            let hot = max(rules.height(energy), 0.0);
            let (part, density) = (ratio(hot, total), hot * place.per_volume);
            let cool =
                part * u32::from((at != known.hottest[0] as u32) & (at != known.hottest[1] as u32)) as f32;
            let [x, y, z] = difference(difference(place.position, origin.position), centre);
            // The mass follows from the spread of directions, with no difference of large numbers.
            let aside = difference(direction(place.position), ahead);
            let spread = [x * x, y * y, z * z, y * z, z * x, x * y];
            let others =
                [aside[0], aside[1], aside[2], dot(aside, aside), density, min(square(density), f32::MAX)];
            for sum in 0..6 {
                sums[sum] = square(part).mul_add(spread[sum], sums[sum]);
                sums[7 + sum] = cool.mul_add(spread[sum], sums[7 + sum]);
                sums[13 + sum] = part.mul_add(others[sum], sums[13 + sum]);
            }
            sums[6] += square(part);
            portions.set(at, portion(place.gauge.traits & LAYER, ratio(max(energy, 0.0), positive)));
            at += lanes;
        }
        put_sums(&mut partial, lane, sums);
    });
    block.phase(lanes.min(1), |_only| {
        let (sums, mut known) = (total_sums(&partial, lanes, [0.0f32; 19]), totals.get(0));
        known.spread = some_of(sums, 0);
        known.cool_spread = some_of(sums, 7);
        known.others = some_of(sums, 13);
        totals.set(0, known);
    });
}
