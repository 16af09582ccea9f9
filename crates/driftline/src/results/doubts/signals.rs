//! What the times and charges of the TPC's signals say of the detector file.

use driftline_detector::{Electronics, Readout, Shape, Tpc};
use driftline_tpc::Cluster;

use super::{percent, quantile, share};
use crate::config::{rounded, span};

/// With triggered readout, if the clusters' times do not match the time of a full drift.
pub(super) fn drift(tpc: &Tpc, clusters: &[Cluster], has_events: bool) -> Option<String> {
    if tpc.readout == Readout::Continuous && !has_events {
        return None;
    }
    let time = |cluster: &Cluster| cluster.time() as f32 * tpc.time_bin - tpc.time_offset;
    let full = tpc.drift_length / tpc.drift_velocity;
    let [first, last] = [0.01, 0.99].map(|part| quantile(clusters.iter().map(time), part));
    let outside = share(clusters, |cluster| !(-0.05 * full..=1.05 * full).contains(&time(cluster)));
    // A test beam may stay near the pads, but collisions light the whole chamber.
    let is_squeezed = tpc.shape != Shape::Plane && last < 0.2 * full;
    if outside <= 0.4 && !is_squeezed {
        return None;
    }
    let cause = if first < -0.05 * full || (last - first < 1.1 * full && !is_squeezed) {
        "check tpc.time_offset".to_owned()
    } else if tpc.shape == Shape::Plane {
        "check tpc.drift_velocity, tpc.time_bin and tpc.drift_length".to_owned()
    } else {
        let or_untriggered =
            if has_events || is_squeezed { "" } else { "; or is the readout \"continuous\"?" };
        format!(
            "check tpc.drift_velocity (about {} cm/µs would fit), tpc.time_bin and tpc.drift_length{or_untriggered}",
            rounded(tpc.drift_length / last.max(tpc.time_bin))
        )
    };
    let (times, full) = (span([first, last]), rounded(full));
    Some(format!("the TPC's clusters have drifted for {times} µs, but a full drift takes {full} µs; {cause}"))
}

/// What became of a frame's digits.
pub(super) struct Digits {
    pub given: usize,
    pub at_pedestal: usize,
    pub on_noisy_pads: usize,
    pub clusters: usize,
}

/// If the pedestal or the threshold do not suit the digits. `sample` is of the clusters found in them.
pub(super) fn charges(electronics: &Electronics, digits: &Digits, sample: &[Cluster]) -> Option<String> {
    let Electronics { pedestal, threshold, noise, .. } = *electronics;
    let part = |count: usize| count as f32 / digits.given as f32;
    let (setting, has_few) =
        (format!("tpc.electronics.pedestal = {pedestal}"), part(digits.clusters) < 0.005);
    if part(digits.on_noisy_pads) > 0.5 {
        return Some(format!(
            "{} of the digits are on pads that fire nearly always; {setting} or the threshold is probably too low",
            percent(part(digits.on_noisy_pads))
        ));
    }
    if part(digits.at_pedestal) > 0.8 || (has_few && part(digits.at_pedestal) > 0.6) {
        return Some(format!(
            "{} of the digits are at or below {setting}; write 0 if it is subtracted already",
            percent(part(digits.at_pedestal))
        ));
    }
    // Digits that are not zero-suppressed have few clusters too, but half of them are below the pedestal.
    if has_few && part(digits.at_pedestal) < 0.2 {
        return Some(format!(
            "{} digits gave only {} clusters; check {setting}, the threshold of {threshold} and the noise of {noise}",
            digits.given, digits.clusters
        ));
    }
    if sample.len() < super::ENOUGH {
        return None;
    }
    // True peaks reach down to the threshold, or else spread widely and thin out towards the least.
    let peaks = || sample.iter().map(|cluster| f32::from(cluster.q_max()));
    let [least, low, median] = [0.0, 0.05, 0.5].map(|part| quantile(peaks(), part));
    let has_floor = median < 2.0 * least || low < least + 0.5 * noise;
    (least > 4.0 * (threshold + noise) && has_floor).then(|| {
        format!(
            "hardly a cluster peaks below {least} ADC counts, though the threshold is {threshold}; {setting} is \
             probably too low, by about {}",
            (least - threshold - noise).round()
        )
    })
}
