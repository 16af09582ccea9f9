//! The cluster finder's network, with windows and layers worked out the plain way.

use std::collections::HashMap;

use driftline_detector::{Detector, Pads};
use driftline_network::{Activation, Layer, Network, PADDING, Sum};
use driftline_runtime::testing;
use driftline_tpc::{Chain, ClusterNetwork, Config, Digit, Input, Lines, PeakWindow, Samples, Summit};

use crate::bench::{Found, Job, Rows, preset, test_beam};

const CUBE: PeakWindow = PeakWindow { rows: 7, pads: 7, bins: 7 };

fn hash(number: u32) -> u32 {
    number.wrapping_mul(number + 7).wrapping_mul(0x9e37_79b1).rotate_left(15).wrapping_mul(0x85eb_ca6b)
}

/// A twelfth of the cells of these lines, from time 0 into a second tile.
fn scattered(detector: &Detector, lines: impl Iterator<Item = u32>) -> Vec<Digit> {
    let rows = detector.tpc.pad_rows();
    let cells =
        lines.flat_map(|line| (0..70 * rows[line as usize % rows.len()].pads).map(move |cell| (line, cell)));
    let digit = |(line, cell): (u32, u32)| {
        let bits = hash(line * 30_000 + cell) >> 8;
        let charge = (bits >> 12) as u16 + 1;
        bits.is_multiple_of(12).then_some(Digit { line, time: cell % 70, pad: (cell / 70) as u16, charge })
    };
    cells.filter_map(digit).collect()
}

/// Every peak and its window, which each device must give bit for bit.
fn sample(
    detector: &Detector,
    digits: &[Digit],
    window: PeakWindow,
    model: Option<&ClusterNetwork>,
) -> (Vec<Summit>, Samples) {
    let mut each = testing::devices().iter().map(|device| {
        let chain = Chain::new(device, detector, &Config::default()).unwrap();
        model.inspect(|model| chain.use_network(model, None).unwrap());
        let input = Input::digits(device, &[digits.to_vec()], None).unwrap();
        let peaks = Vec::from_iter(chain.peaks(&input).unwrap().0.into_iter().map(|(summit, _)| summit));
        let samples = chain.samples(&input, window, &peaks).unwrap();
        (peaks, samples)
    });
    let first = each.next().unwrap();
    assert!(each.all(|other| other == first) && first.0.len() > 500);
    first
}

fn check_windows(detector: &Detector, digits: &[Digit], window: PeakWindow, first_outer_row: i32) {
    let (rows, lines) = (detector.tpc.pad_rows(), Lines::new(&detector.tpc));
    let charges: HashMap<_, _> =
        digits.iter().map(|d| ((d.line, d.pad.into(), d.time as i32), d.charge)).collect();
    let (peaks, samples) = sample(detector, digits, window, None);
    let around = |size: u32| -(size as i32 / 2)..=size as i32 / 2;
    for (number, peak) in peaks.iter().enumerate() {
        let ((_, sector, row), time) = (lines.split(peak.line), peak.time as i32);
        let (own_pads, height) =
            (rows[row as usize].pads as i32, charges[&(peak.line, peak.pad.into(), time)]);
        let mut expected = Vec::new();
        for other in around(window.rows).map(|step| row as i32 + step) {
            let is_beside = (other < first_outer_row) == ((row as i32) < first_outer_row);
            let pads = rows.get(other as usize).filter(|_| is_beside).map_or(0, |row| row.pads as i32);
            for pad in around(window.pads).map(|step| i32::from(peak.pad) + (pads - own_pads) / 2 + step) {
                expected.extend(around(window.bins).map(|step| {
                    let charge = || charges.get(&(lines.line(0, sector, other as u32), pad, time + step));
                    let exists = (0..pads).contains(&pad) && time + step >= 0;
                    if exists { f32::from(*charge().unwrap_or(&0)) / f32::from(height) } else { -1.0 }
                }));
            }
        }
        let sectors = detector.tpc.all_sectors() as f32;
        expected.extend([
            sector as f32 / sectors,
            row as f32 / rows.len() as f32,
            f32::from(peak.pad) / own_pads as f32,
        ]);
        assert_eq!(expected.len(), samples.inputs.len());
        for (input, (column, expected)) in samples.inputs.iter().zip(expected).enumerate() {
            assert_eq!(column[number], expected, "input {input} of {peak:?}");
        }
    }
}

#[test]
fn windows_end_at_the_sector_and_between_the_chambers() {
    let detector = preset("alice");
    let lines = (0..3).chain(60..66).chain(95..99).chain(149..154).map(|line| 152 * 19 + line);
    check_windows(&detector, &scattered(&detector, lines), CUBE, 63);
}

#[test]
fn windows_follow_rows_of_several_tiles_and_any_length() {
    let mut detector = test_beam();
    let group = &mut detector.tpc.rows[0];
    group.pads =
        Some(Pads::Listed((0..group.count).map(|row| [400, 371, 30, 257][row as usize % 4]).collect()));
    check_windows(&detector, &scattered(&detector, 0..5), PeakWindow { rows: 3, pads: 17, bins: 5 }, 0);
}

fn layer(sum: Sum, channels: u32, positions: u32, taps: Vec<u32>, activation: Activation) -> Layer {
    let sets = if sum == Sum::ByChannel { channels } else { positions };
    let weight = |number| (hash(number + taps[0]) >> 16) as f32 / 65_536.0 - 0.5;
    let weights = (0..sets * taps.len() as u32 / positions).map(weight).collect();
    Layer {
        channels,
        positions,
        weights,
        biases: (1000..1000 + sets).map(weight).collect(),
        taps,
        sum,
        activation,
    }
}

fn evaluate(network: &Network, mut values: Vec<f64>) -> Vec<f64> {
    for layer in &network.layers {
        let size = layer.taps.len() / layer.positions as usize;
        for channel in 0..layer.channels as usize {
            for (position, taps) in layer.taps.chunks(size).enumerate() {
                let set = if layer.sum == Sum::ByChannel { channel } else { position };
                let read = taps.iter().map(|&tap| values.get(tap as usize).copied().unwrap_or(0.0));
                let x = if layer.sum == Sum::Largest {
                    read.fold(f64::MIN, f64::max)
                } else {
                    let terms =
                        read.zip(&layer.weights[set * size..]).map(|(x, &weight)| x * f64::from(weight));
                    terms.sum::<f64>() + f64::from(layer.biases[set])
                };
                values.push(match layer.activation {
                    Activation::Ramp(slope) => x.max(f64::from(slope) * x),
                    _ => x.tanh(),
                });
            }
        }
    }
    network.outputs.iter().map(|&value| values[value as usize]).collect()
}

#[test]
fn fused_and_plain_layers_give_their_sums() {
    let dense = |channels, taps: Vec<u32>, activation| layer(Sum::ByChannel, channels, 1, taps, activation);
    let trunk = dense(13, (0..346).collect(), Activation::Ramp(0.1));
    let head = dense(6, (346..359).rev().chain([344, 344]).collect(), Activation::Tanh);
    let fused = Network { inputs: 346, layers: vec![trunk, head], outputs: vec![364, 359, 350] };
    let layers = vec![
        layer(
            Sum::ByChannel,
            2,
            4,
            vec![170, 171, 172, 171, 172, PADDING, 20, 21, 22, 345, PADDING, 0],
            Activation::Tanh,
        ),
        layer(Sum::Largest, 1, 4, (346..354).collect(), Activation::NONE),
        layer(Sum::ByPosition, 1, 2, (354..358).collect(), Activation::Ramp(0.0)),
    ];
    let plain = Network { inputs: 346, layers, outputs: vec![358, 359, 355] };
    let detector = preset("alice");
    let digits = scattered(&detector, 58..66);
    for network in [fused.clone(), fused.clone().beside(fused.clone()), plain.beside(fused)] {
        let model = ClusterNetwork { window: CUBE, network, logit_at: Some(0), shape_at: None };
        let (peaks, Samples { inputs, outputs }) = sample(&detector, &digits, CUBE, Some(&model));
        for peak in 0..peaks.len() {
            let expected =
                evaluate(&model.network, inputs.iter().map(|column| column[peak].into()).collect());
            assert_eq!(expected.len(), outputs.len());
            for (column, expected) in outputs.iter().zip(expected) {
                assert!((f64::from(column[peak]) - expected).abs() < 1e-4, "{} for {expected}", column[peak]);
            }
        }
    }
}

/// Two clusters of 80 counts, of which the second is one pad wide, after a network that always says this.
fn judged(outputs: [f32; 6], threshold: Option<f32>) -> Found {
    let detector = preset("alice");
    let scale = driftline_tpc::ChargeScale::new(&detector.tpc.electronics);
    let cells = [(10, 100, 40.0), (11, 100, 20.0), (10, 101, 20.0), (0, 120, 40.0), (0, 121, 40.0)];
    let digits = cells.map(|(pad, time, adc)| Digit { line: 3, time, pad, charge: scale.quantise(adc) });
    let constant = Layer {
        weights: vec![0.0; 6],
        biases: outputs.into(),
        ..layer(Sum::ByChannel, 6, 1, vec![0], Activation::NONE)
    };
    let network = Network { inputs: 346, layers: vec![constant], outputs: (346..352).collect() };
    let mut job = Job::new(&detector, Rows::Digits(digits.into()));
    job.config.clusters.network_threshold = threshold;
    job.network = Some(ClusterNetwork { window: CUBE, network, logit_at: Some(0), shape_at: Some(1) });
    job.run()
}

fn shapes(found: &Found) -> Vec<(f32, f64, f32, f32, u32, u8)> {
    found
        .clusters
        .iter()
        .map(|c| (c.pad(), c.time(), c.sigma_pad(), c.sigma_time(), c.q_tot(), c.flags()))
        .collect()
}

#[test]
fn a_regressor_replaces_the_moments_within_the_row_and_the_frame() {
    let found = judged([0.1, -0.5, 0.75, 0.5, 1.5, 3.0], None);
    assert_eq!(shapes(&found), [(9.5, 100.75, 0.5, 1.5, 120, 0), (0.0, 121.0, 0.0, 1.5, 120, 4 | 8)]);
    assert_eq!(["rejected_peaks", "network_fallbacks"].map(|name| found.tally(name)), [0, 0]);
    let faint = judged([0.1, 0.0, 0.0, 0.5, 0.5, 0.01], None);
    assert_eq!(Vec::from_iter(faint.clusters.iter().map(|cluster| cluster.q_tot())), [1, 1]);
}

#[test]
fn a_classifier_keeps_what_passes_the_threshold() {
    for (logit, threshold, kept) in
        [(0.0, None, 0), (-0.8, Some(0.3), 2), (-0.9, Some(0.3), 0), (-99.0, Some(0.0), 2)]
    {
        let found = judged([logit, 0.0, 0.0, 0.5, 0.5, 2.0], threshold);
        assert_eq!((found.clusters.len(), found.tally("rejected_peaks")), (kept, 2 - kept as u64), "{logit}");
    }
}

#[test]
fn impossible_outputs_fall_back_to_the_moments_and_are_counted() {
    let moments = [(10.25, 100.25, 0.4375, 0.4375, 80, 0), (0.0, 120.5, 0.0, 0.5, 80, 4 | 8)];
    let nan = f32::NAN;
    for (at, value) in [
        (0, nan),
        (1, nan),
        (2, 9.0),
        (3, -0.1),
        (4, -0.1),
        (4, nan),
        (4, f32::INFINITY),
        (5, -1.0),
        (5, 1e9),
    ] {
        let mut outputs = [1.0, 0.0, 0.0, 0.5, 0.5, 3.0];
        outputs[at] = value;
        let found = judged(outputs, None);
        assert_eq!((shapes(&found), found.tally("network_fallbacks")), (moments.into(), 2), "{outputs:?}");
    }
}
