//! Operators that scale, shift and add values.

use driftline_network::Activation;

use crate::array::{Array, Value, common_shape};
use crate::builder::{Builder, Term};
use crate::constants::finite;
use crate::error::{Result, refuse, require};
use crate::limits::{Budget, VALUES};
use crate::node::Node;

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
}

use Operation::{Add, Divide, Multiply, Subtract};

/// Broadcasts both to one shape, and joins them item by item.
pub fn combine<L: Copy, R: Copy, T: Copy>(
    left: &Array<L>,
    right: &Array<R>,
    budget: &mut Budget,
    join: impl Fn(L, R) -> T,
) -> Result<Array<T>> {
    let shape = common_shape(&left.shape, &right.shape)?;
    let (left, right) = (left.broadcast(&shape, budget)?, right.broadcast(&shape, budget)?);
    Ok(Array::new(&shape, left.items.iter().zip(&*right.items).map(|(&left, &right)| join(left, right))))
}

pub fn binary(node: &Node, builder: &mut Builder, operation: Operation) -> Result<Value> {
    let (left, right) = (node.input(0)?, node.input(1)?);
    let shape = common_shape(left.shape(), right.shape())?;
    if left.is_sample() || right.is_sample() {
        require!(VALUES.size(&shape)? > 0, "an input is empty");
    }
    let budget = &mut builder.budget;
    let with_constant = |term: Term, constant: f64| match operation {
        Add => term.then(1.0, constant),
        Subtract => term.then(1.0, -constant),
        Multiply => term.then(constant, 0.0),
        Divide => term.then(1.0 / constant, 0.0),
    };
    let sample = match (left, right, operation) {
        (Value::Sample(left), Value::Floats(right), _) => {
            let result = combine(left, right, budget, with_constant)?;
            require!(operation != Divide || !right.items.contains(&0.0), "it divides by zero");
            result
        }
        (Value::Floats(left), Value::Sample(right), Add | Multiply) => {
            combine(right, left, budget, with_constant)?
        }
        (Value::Floats(left), Value::Sample(right), Subtract) => {
            combine(right, left, budget, |term, constant| term.then(-1.0, constant))?
        }
        (Value::Sample(left), Value::Sample(right), Add | Subtract) => {
            let sign = if operation == Add { 1.0 } else { -1.0 };
            let (left, right) = (left.broadcast(&shape, budget)?, right.broadcast(&shape, budget)?);
            let right: Vec<_> = right.items.iter().map(|term| term.then(sign, 0.0)).collect();
            Array::new(&shape, builder.add(&[&left.items, &right], Activation::NONE)?)
        }
        (Value::Floats(left), Value::Floats(right), _) => {
            return finite(combine(left, right, budget, |left, right| operation.on_floats(left, right))?);
        }
        (Value::Integers(left), Value::Integers(right), _) => {
            let results = combine(left, right, budget, |left, right| operation.on_integers(left, right))?;
            require!(!results.items.contains(&None), "it overflows, or divides by zero");
            return Ok(Value::Integers(Array::new(&shape, results.items.iter().flatten().copied())));
        }
        (Value::Integers(_), ..) | (_, Value::Integers(_), _) => refuse!("it mixes integers and floats"),
        _ => refuse!("only a constant factor or divisor is supported"),
    };
    Ok(Value::Sample(sample))
}

impl Operation {
    fn on_floats(self, left: f64, right: f64) -> f64 {
        match self {
            Add => left + right,
            Subtract => left - right,
            Multiply => left * right,
            Divide => left / right,
        }
    }

    fn on_integers(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Add => left.checked_add(right),
            Subtract => left.checked_sub(right),
            Multiply => left.checked_mul(right),
            Divide => left.checked_div(right),
        }
    }
}

pub fn batch_normalization(node: &Node, builder: &mut Builder) -> Result<Value> {
    node.only("training_mode", 0)?;
    node.only("spatial", 1)?;
    let epsilon = f64::from(node.float("epsilon")?.unwrap_or(1e-5));
    let Array { shape, items } = node.sample(0)?;
    let [1, channels, ..] = shape[..] else {
        refuse!("the shape {shape:?} does not begin with batch and channel")
    };
    let by_channel = |input| {
        let weights = &node.weights(input)?.items;
        require!(
            weights.len() == channels,
            "input {input} has {} values for {channels} channels",
            weights.len()
        );
        Ok(weights)
    };
    let (gain, bias, mean, variance) = (by_channel(1)?, by_channel(2)?, by_channel(3)?, by_channel(4)?);
    require!(variance.iter().all(|variance| variance + epsilon > 0.0), "a variance is not positive");
    builder.budget.spend::<Term>(items.len())?;
    let normalised = items.chunks(items.len() / channels).enumerate().flat_map(|(channel, terms)| {
        let scale = gain[channel] / (variance[channel] + epsilon).sqrt();
        terms.iter().map(move |term| term.then(scale, bias[channel] - mean[channel] * scale))
    });
    Ok(Value::Sample(Array::new(shape, normalised)))
}

pub fn scaler(node: &Node, builder: &mut Builder) -> Result<Value> {
    let input = node.sample(0)?;
    let mut spread = |name| match node.floats(name)? {
        Some(floats) => floats.broadcast(&input.shape, &mut builder.budget),
        None => refuse!("`{name}` is missing"),
    };
    let (offsets, scales) = (spread("offset")?, spread("scale")?);
    let shifted = combine(input, &offsets, &mut builder.budget, |term, offset| term.then(1.0, -offset))?;
    combine(&shifted, &scales, &mut builder.budget, |term, scale| term.then(scale, 0.0)).map(Value::Sample)
}
