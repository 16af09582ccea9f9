//! Products with a constant matrix.

use driftline_network::Sum;

use super::arithmetic::combine;
use crate::array::{Array, Value, offsets};
use crate::builder::{Builder, Draft, Term};
use crate::error::{Result, refuse, require};
use crate::node::Node;

pub fn matmul(node: &Node, builder: &mut Builder) -> Result<Value> {
    let (input, matrix) = (node.sample(0)?, node.weights(1)?);
    if let [length] = matrix.shape[..] {
        let row = Array { shape: vec![1, length], items: matrix.items.clone() };
        let product = multiply(input, &row, builder)?;
        return Value::Sample(product).reshape(input.shape[..input.shape.len() - 1].to_vec());
    }
    multiply(input, &transposed(matrix, builder)?, builder).map(Value::Sample)
}

pub fn gemm(node: &Node, builder: &mut Builder) -> Result<Value> {
    node.only("transA", 0)?;
    let alpha = f64::from(node.float("alpha")?.unwrap_or(1.0));
    let beta = f64::from(node.float("beta")?.unwrap_or(1.0));
    let (input, matrix) = (node.sample(0)?, node.weights(1)?);
    require!(input.shape.len() == 2, "input 0 has the shape {:?}, and must have two axes", input.shape);
    let rows = if node.flag("transB")? { matrix.clone() } else { transposed(matrix, builder)? };
    let product = multiply(input, &rows, builder)?;
    let biases = if node.has_input(2) { node.weights(2)?.clone() } else { Array::new(&[], [0.0]) };
    let biases = biases.broadcast(&product.shape, &mut builder.budget)?;
    combine(&product, &biases, &mut builder.budget, |term, bias| term.then(alpha, beta * bias))
        .map(Value::Sample)
}

fn transposed(matrix: &Array<f64>, builder: &mut Builder) -> Result<Array<f64>> {
    let mut offsets = offsets(&matrix.shape);
    offsets.reverse();
    matrix.pick(&offsets, &mut builder.budget)
}

/// Multiplies each of the `rows` with the input's last axis.
fn multiply(input: &Array<Term>, rows: &Array<f64>, builder: &mut Builder) -> Result<Array<Term>> {
    let [channels, length] = rows.shape[..] else { refuse!("the weights must have two axes") };
    let Some((_, leading)) = input.shape.split_last().filter(|(last, _)| **last == length) else {
        refuse!("the weights take {length} values, which does not fit the shape {:?}", input.shape)
    };
    let shape = [leading, &[channels]].concat();
    let positions = input.items.len() / length;
    if positions == 1 {
        return Ok(Array::new(&shape, builder.dense(&input.items, rows.items.to_vec())?));
    }
    let taps = builder.compute(&input.items)?;
    let made = builder.push(Draft::linear(Sum::ByChannel, channels, positions, taps, rows.items.to_vec()))?;
    Ok(Array::new(&shape, (0..made.len()).map(|index| made[index % channels * positions + index / channels])))
}
