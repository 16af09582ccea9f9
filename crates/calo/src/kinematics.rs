//! A cluster's energy, direction and time, and the clusters' order.

use driftline_kernel::math::{exp, max, rising_bits, square};
use driftline_kernel::{In, Scatter, kernel};

use crate::records::{Cluster, LAYER, Place, Rules, Share, Signal};
use crate::shape::shape_of;
use crate::sums::{ratio, wrapped};
use crate::tallies::FAINT_CLUSTERS;
use crate::totals::Totals;

/// Makes each cluster's record, and the keys that order them by event and falling Et.
#[kernel]
pub fn describe_clusters(
    index: u32,
    rules: Rules,
    first_event: u32,
    places: In<Place>,
    signals: In<Signal>,
    starts: In<u32>,
    shares: In<Share>,
    anchors: In<u32>,
    totals: In<Totals>,
    records: Scatter<Cluster>,
    counters: Scatter<u32>,
    is_kept: &mut u32,
    by_et: &mut u32,
    by_event: &mut u32,
) {
    let (first, end, anchor) = (starts.at(index), starts.at(index + 1), anchors.at(index));
    *is_kept = 0;
    *by_et = 0;
    *by_event = anchor >> rules.cell_bits;
    if first == end {
        return;
    }
    let (known, origin) = (totals.at(index), places.at(rules.cell(anchor)));
    let [energy, size, eta, phi, timed, delay, second, variance, eng_pos, bad] = known.kinematics;
    let (eta, delay) = (origin.eta + ratio(eta, size), ratio(delay, timed));
    let growth = exp(eta.abs());
    let et = 2.0 * energy / (growth + 1.0 / growth);
    if et.abs() < rules.min_et {
        counters.add(FAINT_CLUSTERS, 1);
        return;
    }
    *is_kept = 1;
    *by_et = !rising_bits(et + 0.0);
    let Share { cell, weight } = shares.at(first + known.leader as u32);
    let (gauge, signal) = (places.at(cell).gauge, signals.at(anchor - rules.cell(anchor) + cell));
    let hottest = [
        places.at(shares.at(first + known.hottest[0] as u32).cell).position,
        places.at(shares.at(first + known.hottest[1] as u32).cell).position,
    ];
    let record = Cluster {
        event: first_event + *by_event,
        first,
        cells: end - first,
        anchor: rules.cell(anchor),
        bad_cells: bad as u32,
        energy,
        et,
        eta,
        phi: wrapped(origin.phi + ratio(phi, size)),
        time: known.epoch + delay,
        second_time: max(ratio(second, timed) - square(delay), 0.0),
        significance: ratio(energy, variance.sqrt()),
        cell_significance: ratio(weight * signal.energy, gauge.noise),
        cell_sig_layer: gauge.traits & LAYER,
        eng_pos,
        isolation: 0.0,
        shape: shape_of(&rules, &known, &origin, hottest),
    };
    records.set(index, record);
}

#[kernel]
pub fn gather_clusters(
    index: u32,
    clusters: In<Cluster>,
    isolations: In<f32>,
    order: In<u32>,
    cluster: &mut Cluster,
) {
    *cluster = clusters.at(order.at(index));
    cluster.isolation = isolations.at(order.at(index));
}
