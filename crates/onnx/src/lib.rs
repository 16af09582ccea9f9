//! Reads ONNX files as small neural networks.

use std::collections::BTreeMap;
use std::path::Path;

use driftline_network::Network;

/// What an ONNX file holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What it computes for one sample.
    pub network: Network,
    /// Without the batch axis.
    pub input_shape: Vec<u32>,
    /// One for each output that is kept. The network's outputs are these in turn.
    pub output_widths: Vec<u32>,
    /// The file's `metadata_props`.
    pub metadata: BTreeMap<String, String>,
}

/// Why a file cannot be used. It does not name the file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Model {
    /// Reads a file, and the weights that it keeps beside it.
    pub fn read(file: &Path) -> Result<Model, Error> {
        Self::parse(&std::fs::read(file).map_err(|error| Error(error.to_string()))?)
    }

    /// Reads a file's bytes.
    pub fn parse(_bytes: &[u8]) -> Result<Model, Error> {
        Err(Error("no operator is supported yet".into()))
    }
}
