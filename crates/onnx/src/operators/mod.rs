//! The supported operators.

mod activations;
mod arithmetic;
mod matrices;
mod selections;
mod shapes;
mod windows;

use std::collections::BTreeMap;

use driftline_network::Activation;

use self::activations::activate;
use self::arithmetic::Operation;
use crate::array::Value;
use crate::builder::Builder;
use crate::error::{Result, refuse, shown};
use crate::messages;
use crate::node::Node;

const MOST_NAMED: usize = 32;

enum Run {
    One(fn(&Node, &mut Builder) -> Result<Value>),
    Several(fn(&Node, &mut Builder) -> Result<Vec<Value>>),
}

pub struct Operator {
    /// With its domain, outside the default one.
    name: &'static str,
    /// Those that it heeds, or that make no difference, between spaces.
    attributes: &'static str,
    run: Run,
}

const fn one(
    name: &'static str,
    attributes: &'static str,
    run: fn(&Node, &mut Builder) -> Result<Value>,
) -> Operator {
    Operator { name, attributes, run: Run::One(run) }
}

static OPERATORS: &[Operator] = &[
    one("Add", "", |node, builder| arithmetic::binary(node, builder, Operation::Add)),
    one(
        "AveragePool",
        "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
        windows::average_pool,
    ),
    one("BatchNormalization", "epsilon momentum spatial training_mode", arithmetic::batch_normalization),
    one("Cast", "round_mode saturate to", shapes::cast),
    one("Concat", "axis", selections::concat),
    one("Constant", "value value_float value_floats value_int value_ints", shapes::constant),
    one("Conv", "auto_pad dilations group kernel_shape pads strides", windows::convolution),
    one("Div", "", |node, builder| arithmetic::binary(node, builder, Operation::Divide)),
    one("Dropout", "ratio seed", shapes::dropout),
    one("Elu", "alpha", activations::elu),
    one("Flatten", "axis", shapes::flatten),
    one("Gather", "axis", selections::gather),
    one("Gemm", "alpha beta transA transB", matrices::gemm),
    one("Identity", "", shapes::identity),
    one("LeakyRelu", "alpha", activations::leaky_relu),
    one("MatMul", "", matrices::matmul),
    one("MaxPool", "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", windows::max_pool),
    one("Mul", "", |node, builder| arithmetic::binary(node, builder, Operation::Multiply)),
    one("Relu", "", |node, builder| activate(node, builder, Activation::Ramp(0.0))),
    one("Reshape", "allowzero", shapes::reshape),
    one("Shape", "end start", shapes::shape),
    one("Sigmoid", "", |node, builder| activate(node, builder, Activation::Sigmoid)),
    one("Slice", "axes ends starts", selections::slice),
    one("Softmax", "axis", activations::softmax),
    one("Softplus", "", activations::softplus),
    Operator { name: "Split", attributes: "axis num_outputs split", run: Run::Several(selections::split) },
    one("Squeeze", "axes", shapes::squeeze),
    one("Sub", "", |node, builder| arithmetic::binary(node, builder, Operation::Subtract)),
    one("Tanh", "", |node, builder| activate(node, builder, Activation::Tanh)),
    one("Transpose", "perm", selections::transpose),
    one("Unsqueeze", "axes", shapes::unsqueeze),
    one("ai.onnx.ml.Scaler", "offset scale", arithmetic::scaler),
    one("ai.onnx.ml.ZipMap", "classlabels_int64s classlabels_strings", shapes::identity),
];

/// The operator of each node, or an error that names all the unsupported ones.
pub fn find_all(nodes: &[messages::Node]) -> Result<Vec<&'static Operator>> {
    let (mut found, mut unsupported) = (Vec::new(), BTreeMap::new());
    for node in nodes {
        let name = match node.domain.as_str() {
            "" | "ai.onnx" => shown(&node.operator),
            domain => format!("{}.{}", shown(domain), shown(&node.operator)),
        };
        if let Some(operator) = OPERATORS.iter().find(|operator| operator.name == name) {
            found.push(operator);
        } else if unsupported.len() < MOST_NAMED {
            unsupported.entry(name).or_insert(node.label());
        }
    }
    if unsupported.is_empty() {
        return Ok(found);
    }
    let unsupported: Vec<_> =
        unsupported.iter().map(|(name, node)| format!("{name} (node `{node}`)")).collect();
    let supported: Vec<_> = OPERATORS.iter().map(|operator| operator.name).collect();
    refuse!(
        "unsupported operators: {}; the supported ones are {}",
        unsupported.join(", "),
        supported.join(", ")
    )
}

impl Operator {
    pub fn run(&self, node: &Node, builder: &mut Builder) -> Result<Vec<Value>> {
        for attribute in &node.message.attributes {
            if !self.attributes.split_whitespace().any(|known| known == attribute.name) {
                refuse!("the attribute `{}` is not supported", shown(&attribute.name));
            }
        }
        match self.run {
            Run::One(run) => Ok(vec![run(node, builder)?]),
            Run::Several(run) => run(node, builder),
        }
    }
}
