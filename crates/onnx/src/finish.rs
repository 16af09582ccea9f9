//! Makes a network of the layers that the outputs need.

use driftline_network::{Layer, Network, PADDING};

use crate::builder::{Builder, Draft};
use crate::error::{Result, require};
use crate::limits::{LAYERS, TAPS, VALUES, WEIGHTS};

pub fn network(builder: &Builder, outputs: &[u32]) -> Result<Network> {
    let needed = needed_layers(builder, outputs);
    let total = |count: fn(&Draft) -> usize| needed.iter().map(|&index| count(&builder.layers[index])).sum();
    LAYERS.check(needed.len())?;
    WEIGHTS.check(total(|layer| layer.weights.len()))?;
    TAPS.check(total(|layer| layer.taps.len()))?;
    VALUES.check(total(Draft::width) + builder.inputs as usize)?;

    let mut new_starts = vec![0; builder.layers.len()];
    let mut values = builder.inputs;
    for &index in &needed {
        new_starts[index] = values;
        values += builder.layers[index].width() as u32;
    }
    let renumber = |&value: &u32| match builder.source(value) {
        Some(source) if value != PADDING => value - builder.starts[source] + new_starts[source],
        _ => value,
    };
    let layer = |&index: &usize| {
        let draft = &builder.layers[index];
        Ok(Layer {
            channels: draft.channels as u32,
            positions: draft.positions as u32,
            taps: draft.taps.iter().map(renumber).collect(),
            sum: draft.sum,
            weights: rounded(&draft.weights)?,
            biases: rounded(&draft.biases)?,
            activation: draft.activation,
        })
    };
    let layers = needed.iter().map(layer).collect::<Result<_>>()?;
    Ok(Network { inputs: builder.inputs, layers, outputs: outputs.iter().map(renumber).collect() })
}

fn needed_layers(builder: &Builder, outputs: &[u32]) -> Vec<usize> {
    let mut needed = vec![false; builder.layers.len()];
    let mark = |needed: &mut [bool], values: &[u32]| {
        let sources =
            values.iter().filter(|&&value| value != PADDING).filter_map(|&value| builder.source(value));
        sources.for_each(|source| needed[source] = true);
    };
    mark(&mut needed, outputs);
    for (index, layer) in builder.layers.iter().enumerate().rev() {
        if needed[index] {
            mark(&mut needed, &layer.taps);
        }
    }
    (0..needed.len()).filter(|&index| needed[index]).collect()
}

fn rounded(weights: &[f64]) -> Result<Vec<f32>> {
    let weights: Vec<_> = weights.iter().map(|&weight| weight as f32).collect();
    require!(
        weights.iter().all(|weight| weight.is_finite()),
        "a weight is not finite once it is scaled, as f32"
    );
    Ok(weights)
}
