//! Small neural networks, with the same bits on every device.
//!
//! A [`Network`] says what to compute, and a [`Program`] is one made ready on a device. Each sum starts from its
//! bias and takes its terms in a fixed order, so no result depends on how samples are shared out.

mod activator;
mod description;
mod fused;
mod plain;
mod program;

use driftline_kernel::{Sources, source};

pub use description::{Activation, Layer, Network, PADDING, Sum};
pub use fused::{BLOCK_VALUES, DenseLayer, FourWeights, run_dense_layers};
pub use program::{Fused, Plain, Program};

/// The text of this crate's kernel code.
pub static SOURCES: Sources = Sources {
    files: &[source!("activator.rs"), source!("fused.rs"), source!("plain.rs")],
    dependencies: &[&driftline_kernel::SOURCES],
};
