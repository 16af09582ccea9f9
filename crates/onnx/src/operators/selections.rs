//! Operators that pick, reorder and join values.

use super::shapes::distinct_axes;
use crate::array::{Array, Value, lengths, offsets, resolve, stride};
use crate::builder::Builder;
use crate::error::{Result, refuse, require};
use crate::limits::Budget;
use crate::node::Node;

const MIXES_SAMPLES: &str = "the batch axis must stay first and whole";

/// The attribute `axis`, which must not be the batch's.
fn axis_of(node: &Node, input: &Value) -> Result<usize> {
    let axis = resolve(node.integer("axis")?.unwrap_or(0), input.shape().len(), "axis")?;
    require!(axis > 0 || !input.is_sample(), "{MIXES_SAMPLES}");
    Ok(axis)
}

/// They are paid for in full, however few are picked.
fn offsets_of(input: &Value, budget: &mut Budget) -> Result<Vec<Vec<usize>>> {
    budget.spend::<usize>(input.shape().iter().sum())?;
    Ok(offsets(input.shape()))
}

pub fn transpose(node: &Node, builder: &mut Builder) -> Result<Value> {
    let input = node.input(0)?;
    let rank = input.shape().len();
    let order = match node.integers("perm")? {
        Some(order) => distinct_axes(order, rank)?,
        None => (0..rank).rev().collect(),
    };
    require!(order.len() == rank, "`perm` has {} axes, and the input {rank}", order.len());
    require!(order.first().is_none_or(|&first| first == 0) || !input.is_sample(), "{MIXES_SAMPLES}");
    let mut offsets = offsets_of(input, &mut builder.budget)?;
    let reordered: Vec<_> = order.into_iter().map(|axis| std::mem::take(&mut offsets[axis])).collect();
    input.pick(&reordered, &mut builder.budget)
}

pub fn gather(node: &Node, builder: &mut Builder) -> Result<Value> {
    let (input, indices) = (node.input(0)?, node.indices(1)?);
    let (shape, axis) = (input.shape(), axis_of(node, input)?);
    let mut offsets = offsets_of(input, &mut builder.budget)?;
    let offset = |&index| Ok(offsets[axis][resolve(index, shape[axis], "index")?]);
    offsets[axis] = indices.items.iter().map(offset).collect::<Result<_>>()?;
    input
        .pick(&offsets, &mut builder.budget)?
        .reshape([&shape[..axis], &indices.shape, &shape[axis + 1..]].concat())
}

pub fn slice(node: &Node, builder: &mut Builder) -> Result<Value> {
    let input = node.input(0)?;
    let (Some(starts), Some(ends)) = (node.axis_list("starts", 1)?, node.axis_list("ends", 2)?) else {
        refuse!("`starts` or `ends` is missing")
    };
    let (first_axes, ones): (Vec<_>, Vec<_>) = (0..starts.len() as i64).map(|axis| (axis, 1)).unzip();
    let axes = distinct_axes(node.axis_list("axes", 3)?.unwrap_or(&first_axes), input.shape().len())?;
    let steps = node.axis_list("steps", 4)?.unwrap_or(&ones);
    require!([ends.len(), axes.len(), steps.len()] == [starts.len(); 3], "its lists differ in length");
    let mut offsets = offsets_of(input, &mut builder.budget)?;
    for (index, axis) in axes.into_iter().enumerate() {
        let (start, end, step) = (starts[index], ends[index], steps[index]);
        require!(step != 0, "a step is zero");
        let keeps_batch = start == 0 && step == 1 && end >= node.batch;
        require!(axis > 0 || !input.is_sample() || keeps_batch, "{MIXES_SAMPLES}");
        offsets[axis] = every(&offsets[axis], start, end, step);
    }
    input.pick(&offsets, &mut builder.budget)
}

fn every(items: &[usize], start: i64, end: i64, step: i64) -> Vec<usize> {
    let length = items.len() as i64;
    let [start, end] = [start, end].map(|place| if place < 0 { place + length } else { place });
    let distance = usize::try_from(step.unsigned_abs()).unwrap_or(usize::MAX);
    let item = |index| items[index as usize];
    if step > 0 {
        (start.max(0)..end.min(length)).step_by(distance).map(item).collect()
    } else {
        (end.clamp(-1, length) + 1..=start.max(0).min(length - 1)).rev().step_by(distance).map(item).collect()
    }
}

pub fn split(node: &Node, builder: &mut Builder) -> Result<Vec<Value>> {
    let input = node.input(0)?;
    let axis = axis_of(node, input)?;
    let (length, count) = (input.shape()[axis], node.message.outputs.len());
    node.only("num_outputs", count as i64)?;
    let sizes = match node.list("split", 1)? {
        Some(sizes) => lengths(sizes)?,
        None => {
            let size = length.div_ceil(count);
            (0..count).map(|part| length.saturating_sub(part * size).min(size)).collect()
        }
    };
    let total = sizes.iter().fold(0usize, |total, &size| total.saturating_add(size));
    require!(sizes.len() == count && total == length, "its sizes do not split {length} values in {count}");
    let mut offsets = offsets_of(input, &mut builder.budget)?;
    let mut along = std::mem::take(&mut offsets[axis]).into_iter();
    let part = |size| {
        offsets[axis] = along.by_ref().take(size).collect();
        input.pick(&offsets, &mut builder.budget)
    };
    sizes.into_iter().map(part).collect()
}

pub fn concat(node: &Node, builder: &mut Builder) -> Result<Value> {
    let first = node.input(0)?;
    let axis = axis_of(node, first)?;
    let mut shape = first.shape().to_vec();
    let inputs = 0..node.inputs.len();
    for index in inputs.clone().skip(1) {
        let other = node.input(index)?.shape();
        let fits =
            other.len() == shape.len() && (0..shape.len()).all(|at| at == axis || other[at] == shape[at]);
        require!(fits, "the shapes {:?} and {other:?} do not fit each other", first.shape());
        shape[axis] += other[axis];
        first.limit().size(&shape)?;
    }
    let budget = &mut builder.budget;
    Ok(match first {
        Value::Sample(_) => {
            Value::Sample(join(inputs.map(|index| node.sample(index)), &shape, axis, budget)?)
        }
        Value::Floats(_) => {
            Value::Floats(join(inputs.map(|index| node.weights(index)), &shape, axis, budget)?)
        }
        Value::Integers(_) => {
            Value::Integers(join(inputs.map(|index| node.indices(index)), &shape, axis, budget)?)
        }
    })
}

fn join<'a, T: Copy + 'a>(
    parts: impl Iterator<Item = Result<&'a Array<T>>>,
    shape: &[usize],
    axis: usize,
    budget: &mut Budget,
) -> Result<Array<T>> {
    let mut parts = parts.collect::<Result<Vec<_>>>()?;
    parts.retain(|part| !part.items.is_empty());
    let (size, stride) = (shape.iter().product(), stride(shape, axis));
    budget.spend::<T>(size)?;
    let mut runs: Vec<_> = parts.iter().map(|part| part.items.chunks(part.shape[axis] * stride)).collect();
    let mut items = Vec::with_capacity(size);
    while items.len() < size {
        items.extend(runs.iter_mut().filter_map(Iterator::next).flatten().copied());
    }
    Ok(Array::new(shape, items))
}
