//! Computes a network in a plain loop, and holds it to what its description promises.

use driftline_network::{Activation, Network, PADDING, Sum};

pub fn evaluate(network: &Network, sample: usize) -> Vec<f32> {
    let inputs = network.inputs as usize;
    let input = |index: usize| ((index * index % 61) as f32 - 20.0) / 32.0;
    let mut values: Vec<_> = (sample * inputs..(sample + 1) * inputs).map(input).collect();
    for layer in &network.layers {
        let (channels, positions) = (layer.channels as usize, layer.positions as usize);
        let length = layer.taps.len() / positions;
        let sets = match layer.sum {
            Sum::ByChannel => channels,
            Sum::ByPosition => positions,
            Sum::Largest => 0,
        };
        assert!(channels > 0 && length > 0);
        assert_eq!(layer.taps.len(), positions * length);
        assert_eq!((layer.weights.len(), layer.biases.len()), (sets * length, sets));
        assert!(layer.weights.iter().chain(&layer.biases).all(|weight| weight.is_finite()));
        let value = |index: usize| {
            let (channel, position) = (index / positions, index % positions);
            let taps = layer.taps[position * length..][..length].iter();
            let read = taps.map(|&tap| if tap == PADDING { 0.0 } else { values[tap as usize] });
            let set = match layer.sum {
                Sum::ByChannel => channel,
                Sum::ByPosition => position,
                Sum::Largest => return read.fold(f32::NEG_INFINITY, f32::max),
            };
            read.zip(&layer.weights[set * length..])
                .fold(layer.biases[set], |sum, (x, weight)| sum + x * weight)
        };
        let made: Vec<_> =
            (0..channels * positions).map(|index| activate(layer.activation, value(index))).collect();
        values.extend(made);
    }
    network.outputs.iter().map(|&output| values[output as usize]).collect()
}

fn activate(activation: Activation, x: f32) -> f32 {
    match activation {
        Activation::Ramp(_) | Activation::Elu(_) if x >= 0.0 => x,
        Activation::Ramp(slope) => slope * x,
        Activation::Elu(scale) => scale * x.exp_m1(),
        Activation::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Activation::Tanh => x.tanh(),
        Activation::Softplus => x.exp().ln_1p(),
    }
}
