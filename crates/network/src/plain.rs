//! Layers of any kind in device memory, one launch each. Values lie by number, and then by sample.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Scatter, kernel};

use crate::activator::Activator;

pub const BY_CHANNEL: u32 = 0;
pub const BY_POSITION: u32 = 1;
pub const LARGEST: u32 = 2;

/// A layer that reads the values which a table names.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct TappedLayer {
    pub first_output: u32,
    pub channels: u32,
    pub positions: u32,
    pub first_tap: u32,
    /// Of one position.
    pub taps: u32,
    pub first_weight: u32,
    pub first_bias: u32,
    pub sum: u32,
    pub activator: Activator,
}

/// One thread a value of a sample.
#[kernel]
pub fn run_tapped_layer(
    index: u32,
    layer: TappedLayer,
    samples: u32,
    taps: In<u32>,
    weights: In<f32>,
    biases: In<f32>,
    values: Scatter<f32>,
) {
    let (sample, output) = (index % samples, index / samples);
    let (channel, position) = (output / layer.positions, output % layer.positions);
    let set = if layer.sum == BY_CHANNEL { channel } else { position };
    let mut sum = if layer.sum == LARGEST { -f32::INFINITY } else { biases.at(layer.first_bias + set) };
    for tap in 0..layer.taps {
        let source = taps.at(layer.first_tap + position * layer.taps + tap);
        // Padding has no value.
        if source >= layer.first_output {
            continue;
        }
        let value = values.get(source * samples + sample);
        if layer.sum != LARGEST {
            sum = weights.at(layer.first_weight + set * layer.taps + tap).mul_add(value, sum);
        } else if value > sum || value.is_nan() {
            sum = value;
        }
    }
    values.set(layer.first_output * samples + index, layer.activator.apply(sum));
}

/// One thread an output of a sample: copies it to its place among those of all `stride` samples.
#[kernel]
pub fn collect_outputs(
    index: u32,
    samples: u32,
    first_sample: u32,
    stride: u32,
    numbers: In<u32>,
    values: In<f32>,
    outputs: Scatter<f32>,
) {
    let (sample, output) = (index % samples, index / samples);
    outputs.set(output * stride + first_sample + sample, values.at(numbers.at(output) * samples + sample));
}
