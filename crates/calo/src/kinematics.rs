//! A cluster's energy, direction and time, and the clusters' order.

use driftline_kernel::math::{exp, max, square};
use driftline_kernel::{Block, In, Out, Scatter, kernel};

use crate::records::{BAD, Cluster, LAYER, NO_TIME, Place, Rules, Share, Signal};
use crate::split::rising_bits;
use crate::sums::{LANES, lanes_for, put_sums, ratio, total_sums, wrapped};
use crate::tallies::FAINT_CLUSTERS;

/// Rises with a size that is not negative, and then with the place of its share.
#[inline(always)]
pub fn contender(size: f32, at: u32) -> u64 {
    (u64::from(size.to_bits()) << 32) | u64::from(at)
}

/// A block starts its cluster's record. Angles and times are summed as offsets from the anchor's.
#[kernel(block = 64)]
pub fn sum_clusters(
    block: Block,
    rules: Rules,
    first_event: u32,
    places: In<Place>,
    signals: In<Signal>,
    starts: In<u32>,
    shares: In<Share>,
    anchors: In<u32>,
    mut cluster: Out<Cluster>,
) {
    let mut partial = block.local::<f32, { 10 * LANES as usize }>();
    let mut leaders = block.local::<u64, { LANES as usize }>();
    let (first, end) = (starts.at(block.index()), starts.at(block.index() + 1));
    let (lanes, anchor) = (lanes_for(end - first), anchors.at(block.index()));
    let (base, origin) = (anchor - rules.cell(anchor), places.at(rules.cell(anchor)));
    let epoch = if signals.at(anchor).time == NO_TIME { 0.0 } else { signals.at(anchor).time };
    block.phase(lanes, |lane| {
        let mut sums = [0.0f32; 10];
        let mut leader = 0u64;
        let mut at = first + lane;
        while at < end {
            let Share { cell, weight } = shares.at(at);
            let (place, signal) = (places.at(cell), signals.at(base + cell));
            let energy = weight * signal.energy;
            let (timed, delay) =
                if signal.time == NO_TIME { (0.0, 0.0) } else { (square(energy), signal.time - epoch) };
            let terms = [
                energy,
                energy.abs(),
                energy.abs() * (place.eta - origin.eta),
                energy.abs() * wrapped(place.phi - origin.phi),
                timed,
                timed * delay,
                timed * square(delay),
                square(place.gauge.noise),
                max(energy, 0.0),
                if place.gauge.traits & BAD != 0 { 1.0 } else { 0.0 },
            ];
            for sum in 0..10 {
                sums[sum] += terms[sum];
            }
            leader = leader.max(contender(energy.abs() / place.gauge.noise, at));
            at += lanes;
        }
        put_sums(&mut partial, lane, sums);
        leaders.set(lane, leader);
    });
    block.phase(1, |_only| {
        let [energy, size, eta, phi, timed, delay, second, variance, eng_pos, bad] =
            total_sums(&partial, lanes, [0.0f32; 10]);
        let mut leader = 0u64;
        for lane in 0..lanes {
            leader = leader.max(leaders.get(lane));
        }
        let Share { cell, weight } = shares.at(leader as u32);
        let (gauge, eta, delay) = (places.at(cell).gauge, origin.eta + ratio(eta, size), ratio(delay, timed));
        let growth = exp(eta.abs());
        let mut record = Cluster::default();
        if end > first {
            record.event = first_event + (anchor >> rules.cell_bits);
            record.first = first;
            record.cells = end - first;
            record.anchor = rules.cell(anchor);
            record.bad_cells = bad as u32;
            record.energy = energy;
            record.et = 2.0 * energy / (growth + 1.0 / growth);
            record.eta = eta;
            record.phi = wrapped(origin.phi + ratio(phi, size));
            record.time = epoch + delay;
            record.second_time = max(ratio(second, timed) - square(delay), 0.0);
            record.significance = ratio(energy, variance.sqrt());
            record.cell_significance = weight * signals.at(base + cell).energy / gauge.noise;
            record.cell_sig_layer = gauge.traits & LAYER;
            record.eng_pos = eng_pos;
        }
        cluster.set(0, record);
    });
}

/// The keys that order clusters by event and falling Et.
#[kernel]
pub fn key_clusters(
    index: u32,
    rules: Rules,
    first_event: u32,
    clusters: In<Cluster>,
    counters: Scatter<u32>,
    is_kept: &mut u32,
    by_et: &mut u32,
    by_event: &mut u32,
) {
    let cluster = clusters.at(index);
    let is_faint = cluster.et.abs() < rules.min_et;
    if cluster.cells > 0 && is_faint {
        counters.add(FAINT_CLUSTERS, 1);
    }
    *is_kept = u32::from(cluster.cells > 0 && !is_faint);
    *by_et = !rising_bits(cluster.et);
    *by_event = cluster.event.saturating_sub(first_event);
}

#[kernel]
pub fn gather_clusters(index: u32, clusters: In<Cluster>, order: In<u32>, cluster: &mut Cluster) {
    *cluster = clusters.at(order.at(index));
}
