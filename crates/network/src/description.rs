//! What a network computes for one sample.

/// A tap that reads nothing, as beside a convolution's input.
pub const PADDING: u32 = u32::MAX;

/// Its values are numbered: first the inputs, then those of each layer in turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Network {
    /// How many values it starts from.
    pub inputs: u32,
    /// Each reads only earlier values.
    pub layers: Vec<Layer>,
    /// The numbers of the values that it gives.
    pub outputs: Vec<u32>,
}

/// Makes `channels` × `positions` values, with the position running fastest. A fully connected layer has one
/// position, and a layer that pools or works value by value has one channel.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// At least one.
    pub channels: u32,
    /// At least one.
    pub positions: u32,
    /// For each position, the numbers of the values that it reads: equally many, and at least one.
    pub taps: Vec<u32>,
    /// How they are combined.
    pub sum: Sum,
    /// For each set, one for each tap.
    pub weights: Vec<f32>,
    /// One for each set.
    pub biases: Vec<f32>,
    /// Applied last.
    pub activation: Activation,
}

/// How a layer combines its taps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sum {
    /// Each channel has its set of weights and a bias.
    ByChannel,
    /// Each position has.
    ByPosition,
    /// The largest tap, with no weights or biases.
    Largest,
}

/// What is made of a sum x.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    /// x from 0 on, and this times x below: 1 changes nothing, and 0 is a ReLU.
    Ramp(f32),
    /// x from 0 on, and this times (exp(x) - 1) below.
    Elu(f32),
    /// 1 / (1 + exp(-x)).
    Sigmoid,
    /// tanh(x).
    Tanh,
    /// ln(1 + exp(x)).
    Softplus,
}

impl Activation {
    /// Changes nothing.
    pub const NONE: Self = Self::Ramp(1.0);
}

impl Layer {
    /// How many values it makes.
    pub fn width(&self) -> u32 {
        self.channels * self.positions
    }

    /// Whether it is fully connected.
    pub fn is_dense(&self) -> bool {
        self.positions == 1 && self.sum == Sum::ByChannel
    }
}

impl Network {
    /// One network that gives the outputs of this and then of `other`, which has as many inputs.
    #[must_use]
    pub fn beside(mut self, mut other: Self) -> Self {
        let shift = self.values() - self.inputs;
        let numbers = other.layers.iter_mut().flat_map(|layer| &mut layer.taps).chain(&mut other.outputs);
        numbers.filter(|value| (self.inputs..PADDING).contains(value)).for_each(|value| *value += shift);
        self.layers.extend(other.layers);
        self.outputs.extend(other.outputs);
        self
    }

    /// How many values it has in all.
    pub fn values(&self) -> u32 {
        self.inputs + self.layers.iter().map(Layer::width).sum::<u32>()
    }
}
