//! Small neural networks, with the same bits on every device.

mod description;

pub use description::{Activation, Layer, Network, PADDING, Sum};
