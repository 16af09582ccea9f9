//! Operators that bend each value.

use driftline_network::Activation;

use crate::array::{Array, Value, resolve};
use crate::builder::Builder;
use crate::error::{Result, require};
use crate::node::Node;

/// From here on, softplus(x) and x are the same f32.
const SOFTPLUS_IS_LINEAR: f64 = 15.0;

pub fn activate(node: &Node, builder: &mut Builder, activation: Activation) -> Result<Value> {
    let input = node.sample(0)?;
    Ok(Value::Sample(Array::new(&input.shape, builder.activate(&input.items, activation)?)))
}

pub fn leaky_relu(node: &Node, builder: &mut Builder) -> Result<Value> {
    activate(node, builder, Activation::Ramp(node.float("alpha")?.unwrap_or(0.01)))
}

pub fn elu(node: &Node, builder: &mut Builder) -> Result<Value> {
    activate(node, builder, Activation::Elu(node.float("alpha")?.unwrap_or(1.0)))
}

/// A second input is the threshold that `prune` found.
pub fn softplus(node: &Node, builder: &mut Builder) -> Result<Value> {
    if node.has_input(1) {
        let is_harmless = matches!(*node.weights(1)?.items, [threshold] if threshold >= SOFTPLUS_IS_LINEAR);
        require!(is_harmless, "only a single threshold of at least {SOFTPLUS_IS_LINEAR} is supported");
    }
    activate(node, builder, Activation::Softplus)
}

pub fn softmax(node: &Node, builder: &mut Builder) -> Result<Value> {
    let Array { shape, items } = node.sample(0)?;
    let axis = resolve(node.integer("axis")?.unwrap_or(-1), shape.len(), "axis")?;
    require!(
        items.len() == 2 && shape[axis] == 2,
        "only two classes are supported, not axis {axis} of the shape {shape:?}"
    );
    let logit = builder.dense(items, vec![-1.0, 1.0])?;
    let second = builder.activate(&logit, Activation::Sigmoid)?[0];
    Ok(Value::Sample(Array::new(shape, [second.complement(), second])))
}
