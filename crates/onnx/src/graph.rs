//! Runs a graph's nodes in turn.

use std::collections::HashMap;
use std::path::Path;

use crate::array::{Array, Value, lengths};
use crate::builder::{Builder, Term};
use crate::error::{Result, refuse, require, shown};
use crate::limits::{AXES, Budget, VALUES};
use crate::messages::{self, Port, Tensor, element};
use crate::node::Node;
use crate::{Model, constants, finish, operators, prune};

pub fn translate(model: messages::Model, folder: Option<&Path>) -> Result<Model> {
    let mut graph = model.graph.unwrap_or_default();
    prune::prune(&mut graph);
    require!(!graph.outputs.is_empty(), "the graph has no output, other than a class's label");
    let operators = operators::find_all(&graph.nodes)?;

    let stored: HashMap<_, _> =
        graph.initializers.iter().map(|tensor| (tensor.name.as_str(), tensor)).collect();
    // Older files list their weights among the inputs.
    let inputs: Vec<_> =
        graph.inputs.iter().filter(|input| !stored.contains_key(input.name.as_str())).collect();
    let [input] = inputs[..] else { refuse!("the graph has {} inputs, and must have one", inputs.len()) };
    let (batch, shape) = batch_and_shape(input).map_err(|error| error.at(place("input", &input.name)))?;
    let width = shape.iter().product::<usize>() as u32;
    let sample = Value::Sample(Array::new(&shape, (0..width).map(Term::plain)));
    let mut tensors = Tensors { known: HashMap::from([(input.name.as_str(), sample)]), stored, folder };
    let mut builder = Builder::new(width);

    for (message, operator) in graph.nodes.iter().zip(operators) {
        let mut run = || {
            let input = |name| match name {
                "" => Ok(None),
                name => tensors.get(name, &mut builder.budget).map(Some),
            };
            let inputs = message.inputs.iter().map(String::as_str).map(input).collect::<Result<_>>()?;
            operator.run(&Node { message, inputs, batch, folder }, &mut builder)
        };
        let results =
            run().map_err(|error| error.at(format!("{} node `{}`", message.operator, message.label())))?;
        tensors.known.extend(message.outputs.iter().map(String::as_str).zip(results));
    }

    let (mut outputs, mut output_widths) = (Vec::new(), Vec::new());
    for Port { name, .. } in &graph.outputs {
        let value = tensors.get(name, &mut builder.budget);
        let values = value.and_then(|value| output_values(&value, &mut builder));
        let values = values.map_err(|error| error.at(place("output", name)))?;
        output_widths.push(values.len() as u32);
        outputs.extend(values);
        VALUES.check(outputs.len())?;
    }
    Ok(Model {
        network: finish::network(&builder, &outputs)?,
        input_shape: shape[1..].iter().map(|&length| length as u32).collect(),
        output_widths,
        metadata: model.metadata.into_iter().map(|entry| (entry.key, entry.value)).collect(),
    })
}

fn place(kind: &str, name: &str) -> String {
    format!("{kind} `{}`", shown(name))
}

/// The batch size that the file fixes, or else 1, and the shape of a batch of one.
fn batch_and_shape(input: &Port) -> Result<(i64, Vec<usize>)> {
    let Some(tensor) = input.kind.as_ref().and_then(|kind| kind.tensor.as_ref()) else {
        refuse!("it is not a tensor")
    };
    require!(element::FLOATS.contains(&tensor.element), "it is not of f16, f32 or f64");
    let mut shape: Vec<_> =
        tensor.shape.iter().flat_map(|shape| &shape.axes).map(|axis| axis.length).collect();
    require!(AXES.check(shape.len())? >= 2, "it needs a batch axis and at least one more");
    let batch = std::mem::replace(&mut shape[0], 1).max(1);
    require!(shape.iter().all(|&length| length > 0), "each axis after the first needs a fixed length");
    let shape = lengths(&shape)?;
    VALUES.size(&shape)?;
    Ok((batch, shape))
}

fn output_values(output: &Value, builder: &mut Builder) -> Result<Vec<u32>> {
    let Value::Sample(sample) = output else { refuse!("it does not depend on the input") };
    if let Some(logit) = builder.logit(&sample.items)? {
        return builder.compute(&[logit]);
    }
    // A chance may also lead other values.
    let mut terms = sample.items.to_vec();
    if let Some(first) = terms.first_mut() {
        *first = builder.logit(&[*first])?.unwrap_or(*first);
    }
    builder.compute(&terms)
}

struct Tensors<'a> {
    known: HashMap<&'a str, Value>,
    /// Decoded when they are first read, since unread ones may be of any type.
    stored: HashMap<&'a str, &'a Tensor>,
    folder: Option<&'a Path>,
}

impl<'a> Tensors<'a> {
    fn get(&mut self, name: &'a str, budget: &mut Budget) -> Result<Value> {
        if let Some(value) = self.known.get(name) {
            return Ok(value.clone());
        }
        let Some(tensor) = self.stored.get(name) else {
            refuse!("{} is neither stored nor a supported result of an earlier node", place("tensor", name))
        };
        let value = constants::decode(tensor, self.folder, budget)
            .map_err(|error| error.at(place("tensor", name)))?;
        self.known.insert(name, value.clone());
        Ok(value)
    }
}
