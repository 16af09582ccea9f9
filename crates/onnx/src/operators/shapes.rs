//! Operators that leave the order of values alone, and those that make constants.

use half::f16;

use crate::array::{Array, Value, lengths, resolve};
use crate::builder::Builder;
use crate::constants::{self, finite};
use crate::error::{Result, refuse, require};
use crate::limits::WEIGHTS;
use crate::messages::element::{F16, F32, FLOATS, I32, I64};
use crate::node::Node;

pub fn identity(node: &Node, _: &mut Builder) -> Result<Value> {
    node.input(0).cloned()
}

pub fn dropout(node: &Node, _: &mut Builder) -> Result<Value> {
    let is_training = node.has_input(2) && *node.indices(2)?.items != [0];
    require!(!is_training, "training mode is not supported");
    node.input(0).cloned()
}

pub fn constant(node: &Node, builder: &mut Builder) -> Result<Value> {
    if let Some(tensor) = node.tensor("value")? {
        constants::decode(tensor, node.folder, &mut builder.budget)
    } else if let Some(float) = node.float("value_float")? {
        Ok(Value::Floats(Array::new(&[], [float.into()])))
    } else if let Some(floats) = node.floats("value_floats")? {
        Ok(Value::Floats(floats))
    } else if let Some(integer) = node.integer("value_int")? {
        Ok(Value::Integers(Array::new(&[], [integer])))
    } else if let Some(integers) = node.integers("value_ints")? {
        Ok(Value::Integers(Array::new(&[WEIGHTS.check(integers.len())?], integers.iter().copied())))
    } else {
        refuse!("it has no value")
    }
}

/// What depends on the input stays f32, whatever float it is cast to.
pub fn cast(node: &Node, builder: &mut Builder) -> Result<Value> {
    let Some(to) = node.integer("to")? else { refuse!("`to` is missing") };
    let (input, element) = (node.input(0)?, i32::try_from(to).unwrap_or(0));
    let round = |float: f64| match element {
        F16 => f16::from_f64(float).to_f64(),
        F32 => f64::from(float as f32),
        _ => float,
    };
    if !input.is_sample() {
        builder.budget.spend::<f64>(input.size())?;
    }
    match (input, FLOATS.contains(&element), matches!(element, I32 | I64)) {
        (Value::Sample(_), true, _) | (Value::Integers(_), _, true) => Ok(input.clone()),
        (Value::Floats(Array { shape, items }), true, _) => {
            finite(Array::new(shape, items.iter().map(|&item| round(item))))
        }
        (Value::Integers(Array { shape, items }), true, _) => {
            finite(Array::new(shape, items.iter().map(|&item| round(item as f64))))
        }
        (Value::Floats(Array { shape, items }), _, true) => {
            Ok(Value::Integers(Array::new(shape, items.iter().map(|&item| item as i64))))
        }
        _ => refuse!("`to` = {to} is not supported, only f16, f32 and f64"),
    }
}

/// A place between items, which counts from the end if it is negative.
fn boundary(place: i64, length: usize) -> usize {
    (if place < 0 { place + length as i64 } else { place }).clamp(0, length as i64) as usize
}

pub fn shape(node: &Node, _: &mut Builder) -> Result<Value> {
    let shape = node.input(0)?.shape();
    let start = boundary(node.integer("start")?.unwrap_or(0), shape.len());
    let end = boundary(node.integer("end")?.unwrap_or(i64::MAX), shape.len()).max(start);
    Ok(Value::Integers(Array::new(&[end - start], shape[start..end].iter().map(|&length| length as i64))))
}

pub fn reshape(node: &Node, _: &mut Builder) -> Result<Value> {
    let input = node.input(0)?;
    let Some(wanted) = node.axis_list("shape", 1)? else { refuse!("input 1 is missing") };
    let zero_copies = !node.flag("allowzero")?;
    let length = |(axis, &length): (usize, &i64)| match length {
        -1 => 1,
        0 if zero_copies => input.shape().get(axis).map_or(0, |&length| length as i64),
        _ if axis == 0 && input.is_sample() && length == node.batch => 1,
        _ => length,
    };
    let mut shape = lengths(&wanted.iter().enumerate().map(length).collect::<Vec<_>>())?;
    if let Some(open) = wanted.iter().position(|&length| length == -1) {
        shape[open] = input.size() / input.limit().size(&shape)?.max(1);
    }
    input.reshape(shape)
}

pub fn flatten(node: &Node, _: &mut Builder) -> Result<Value> {
    let input = node.input(0)?;
    let (axis, rank) = (node.integer("axis")?.unwrap_or(1), input.shape().len());
    let axis = if axis == rank as i64 { rank } else { resolve(axis, rank, "axis")? };
    let (outer, inner) = input.shape().split_at(axis);
    input.reshape(vec![outer.iter().product(), inner.iter().product()])
}

/// In the given order, and refused if one comes twice.
pub fn distinct_axes(axes: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut resolved = Vec::new();
    for &axis in axes {
        let axis = resolve(axis, rank, "axis")?;
        require!(!resolved.contains(&axis), "axis {axis} is named twice");
        resolved.push(axis);
    }
    Ok(resolved)
}

pub fn squeeze(node: &Node, _: &mut Builder) -> Result<Value> {
    let input = node.input(0)?;
    let shape = input.shape();
    let dropped = match node.axis_list("axes", 1)? {
        Some(axes) => distinct_axes(axes, shape.len())?,
        None => (0..shape.len()).filter(|&axis| shape[axis] == 1).collect(),
    };
    input.reshape((0..shape.len()).filter(|axis| !dropped.contains(axis)).map(|axis| shape[axis]).collect())
}

pub fn unsqueeze(node: &Node, _: &mut Builder) -> Result<Value> {
    let input = node.input(0)?;
    let Some(axes) = node.axis_list("axes", 1)? else { refuse!("`axes` is missing") };
    let mut shape = input.shape().to_vec();
    let mut added = distinct_axes(axes, shape.len() + axes.len())?;
    added.sort_unstable();
    added.into_iter().for_each(|axis| shape.insert(axis, 1));
    input.reshape(shape)
}
