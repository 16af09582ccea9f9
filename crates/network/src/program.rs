//! A network's tables on a device.

use std::ops::Range;

use driftline_runtime::{Buffer, Result, Stream};

use crate::activator::Activator;
use crate::plain::{BY_CHANNEL, BY_POSITION, LARGEST, TappedLayer, collect_outputs, run_tapped_layer};
use crate::{BLOCK_VALUES, DenseLayer, FourWeights, Layer, Network, PADDING, Sum};

/// More samples in a block would only leave fewer blocks.
const MAX_SAMPLE_FOURS: u32 = 32;

/// A network, ready to run.
pub enum Program {
    /// All layers are fully connected, and fit in block memory.
    Fused(Fused),
    /// Any other.
    Plain(Plain),
}

/// What [`run_dense_layers`](crate::run_dense_layers) needs.
pub struct Fused {
    /// The samples of a block, in fours.
    pub sample_fours: u32,
    /// In order.
    pub layers: Buffer<DenseLayer>,
    /// Of all layers.
    pub weights: Buffer<FourWeights>,
    /// The values that are the outputs.
    pub outputs: Buffer<u32>,
}

/// A network that runs layer by layer.
pub struct Plain {
    values: u32,
    layers: Vec<TappedLayer>,
    taps: Buffer<u32>,
    weights: Buffer<f32>,
    biases: Buffer<f32>,
    outputs: Buffer<u32>,
}

impl Program {
    /// Uploads the tables.
    pub fn new(stream: &Stream, network: &Network) -> Result<Self> {
        let is_dense = !network.layers.is_empty() && network.layers.iter().all(Layer::is_dense);
        let padded = network.layers.iter().map(|layer| layer.width().next_multiple_of(4));
        let sample_fours = BLOCK_VALUES as u32 / 4 / (network.inputs + padded.sum::<u32>());
        Ok(if is_dense && sample_fours > 0 {
            Self::Fused(Fused::new(stream, network, sample_fours.min(MAX_SAMPLE_FOURS))?)
        } else {
            Self::Plain(Plain::new(stream, network)?)
        })
    }
}

impl Fused {
    fn new(stream: &Stream, network: &Network, sample_fours: u32) -> Result<Self> {
        // Where each value lies, as layers are filled up to whole fours.
        let (mut places, mut first_output) = (Vec::from_iter(0..network.inputs), network.inputs);
        let (mut layers, mut weights) = (Vec::new(), Vec::new());
        for layer in &network.layers {
            let taps = || layer.taps.iter().enumerate().filter(|&(_, &tap)| tap != PADDING);
            let read = || taps().map(|(_, &tap)| places[tap as usize]);
            let first_input = read().min().unwrap_or(0);
            let inputs = read().max().map_or(0, |last| last + 1 - first_input);
            let (fours, first_weights) = (layer.channels.div_ceil(4), weights.len() as u32);
            let mut own = vec![0.0; (4 * fours * (inputs + 1)) as usize];
            for (channel, &bias) in layer.biases.iter().enumerate() {
                own[channel] = bias;
                for (tap, &value) in taps() {
                    let line = 4 * fours * (1 + places[value as usize] - first_input);
                    own[line as usize + channel] += layer.weights[channel * layer.taps.len() + tap];
                }
            }
            weights.extend(own.as_chunks().0.iter().copied().map(FourWeights));
            let activator = Activator::new(layer.activation);
            layers.push(DenseLayer { first_input, inputs, first_output, fours, first_weights, activator });
            places.extend(first_output..first_output + layer.channels);
            first_output += 4 * fours;
        }
        let outputs = Vec::from_iter(network.outputs.iter().map(|&value| places[value as usize]));
        Ok(Self {
            sample_fours,
            layers: stream.upload(&layers)?,
            weights: stream.upload(&weights)?,
            outputs: stream.upload(&outputs)?,
        })
    }
}

impl Plain {
    fn new(stream: &Stream, network: &Network) -> Result<Self> {
        let (mut layers, mut taps, mut weights, mut biases) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut values = network.inputs;
        for layer in &network.layers {
            layers.push(TappedLayer {
                first_output: values,
                channels: layer.channels,
                positions: layer.positions,
                first_tap: taps.len() as u32,
                taps: layer.taps.len() as u32 / layer.positions,
                first_weight: weights.len() as u32,
                first_bias: biases.len() as u32,
                sum: match layer.sum {
                    Sum::ByChannel => BY_CHANNEL,
                    Sum::ByPosition => BY_POSITION,
                    Sum::Largest => LARGEST,
                },
                activator: Activator::new(layer.activation),
            });
            taps.extend_from_slice(&layer.taps);
            weights.extend_from_slice(&layer.weights);
            biases.extend_from_slice(&layer.biases);
            values += layer.width();
        }
        Ok(Self {
            values,
            layers,
            taps: stream.upload(&taps)?,
            weights: stream.upload(&weights)?,
            biases: stream.upload(&biases)?,
            outputs: stream.upload(&network.outputs)?,
        })
    }

    /// How many values a sample has.
    pub fn values(&self) -> u32 {
        self.values
    }

    /// Runs a batch, whose inputs are at the start of `values`. `outputs` is for all samples, by output and
    /// then by sample.
    pub fn run(
        &self,
        stream: &Stream,
        batch: Range<u32>,
        values: &mut Buffer<f32>,
        outputs: &mut Buffer<f32>,
    ) -> Result<()> {
        let (Self { taps, weights, biases, .. }, samples) = (self, batch.len() as u32);
        for &layer in &self.layers {
            let count = layer.channels * layer.positions * samples;
            run_tapped_layer::launch(stream, count, layer, samples, taps, weights, biases, values)?;
        }
        let (count, stride) = (self.outputs.len() * samples, outputs.len() / self.outputs.len());
        collect_outputs::launch(stream, count, samples, batch.start, stride, &self.outputs, values, outputs)
    }
}
