//! Reads ONNX files as small neural networks.
//!
//! The graph is run on a batch of one sample whose values are symbols. So operators that only move values cost
//! nothing, and those that compute leave layers behind.

mod array;
mod builder;
mod constants;
mod error;
mod file;
mod finish;
mod graph;
mod limits;
mod messages;
mod node;
mod operators;
mod prune;
mod survey;

use std::collections::BTreeMap;
use std::path::Path;

use driftline_network::Network;

pub use error::Error;

/// What an ONNX file holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What it computes for one sample. A classifier of two classes gives the second one's logit.
    pub network: Network,
    /// Without the batch axis.
    pub input_shape: Vec<u32>,
    /// One for each output that is kept. The network's outputs are these in turn.
    pub output_widths: Vec<u32>,
    /// The file's `metadata_props`.
    pub metadata: BTreeMap<String, String>,
}

impl Model {
    /// Reads a file, and the weights that it keeps in other files of its folder.
    pub fn read(file: &Path) -> Result<Model, Error> {
        let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        graph::translate(file::decode(&file::read(file)?)?, Some(folder))
    }

    /// Reads the bytes of a file that holds all its weights.
    pub fn parse(bytes: &[u8]) -> Result<Model, Error> {
        graph::translate(file::decode(bytes)?, None)
    }
}
