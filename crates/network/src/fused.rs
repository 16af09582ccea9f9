//! Fully connected layers in block memory, for a kernel that has put its samples' inputs there.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{Block, In, Local, phases};

use crate::activator::Activator;

/// The values of all of a block's samples. They lie by value, and then by sample.
pub const BLOCK_VALUES: usize = 8192;

/// Those of four channels for one input.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct FourWeights(pub(crate) [f32; 4]);

/// A layer that reads consecutive values.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct DenseLayer {
    pub(crate) first_input: u32,
    pub(crate) inputs: u32,
    pub(crate) first_output: u32,
    /// Its channels, in fours.
    pub(crate) fours: u32,
    /// The biases are there, and then the weights of each input.
    pub(crate) first_weights: u32,
    pub(crate) activator: Activator,
}

/// Runs all layers, at least one, on four times `sample_fours` samples. A thread takes four samples and four
/// channels, so that two loads feed sixteen products.
#[phases]
pub fn run_dense_layers(
    block: Block,
    sample_fours: u32,
    layers: In<DenseLayer>,
    weights: In<FourWeights>,
    values: &mut Local<f32, BLOCK_VALUES>,
) {
    let mut done = 0_u32;
    block.repeat(|| {
        let layer = layers.at(done);
        block.phase(sample_fours * layer.fours, |task| {
            let (samples, channels) = (task % sample_fours, task / sample_fours);
            let (biases, mut sums) = (weights.at(layer.first_weights + channels).0, [[0.0_f32; 4]; 4]);
            for channel in 0..4 {
                sums[channel] = [biases[channel]; 4];
            }
            for input in 0..layer.inputs {
                let factors = weights.at(layer.first_weights + (input + 1) * layer.fours + channels).0;
                let first = 4 * ((layer.first_input + input) * sample_fours + samples);
                let four =
                    [values.get(first), values.get(first + 1), values.get(first + 2), values.get(first + 3)];
                for channel in 0..4 {
                    for sample in 0..4 {
                        sums[channel][sample] = factors[channel].mul_add(four[sample], sums[channel][sample]);
                    }
                }
            }
            for channel in 0..4 {
                let value = layer.first_output + 4 * channels + channel as u32;
                for sample in 0..4 {
                    let place = 4 * (value * sample_fours + samples) + sample as u32;
                    values.set(place, layer.activator.apply_if_straight(sums[channel][sample]));
                }
            }
        });
        // Apart, as sixteen inlined copies of the curves would make the kernel four times as long.
        let curved = if layer.activator.is_curved() { 16 * sample_fours * layer.fours } else { 0 };
        block.phase(curved, |number| {
            let place = 4 * layer.first_output * sample_fours + number;
            values.set(place, layer.activator.apply(values.get(place)));
        });
        done += 1;
        done < layers.len()
    });
}
