//! Takes out of a graph what need not be computed.

use std::collections::{HashMap, HashSet};

use crate::messages::Graph;

pub fn prune(graph: &mut Graph) {
    drop_labels(graph);
    join_softplus(graph);
    drop_unread_nodes(graph);
}

/// A classifier's label says nothing that its logit does not.
fn drop_labels(graph: &mut Graph) {
    let mut labels = HashSet::new();
    for node in &graph.nodes {
        let reads_label = |input| node.inputs.get(input).is_some_and(|name| labels.contains(name));
        let makes_label = match node.operator.as_str() {
            "ArgMax" => true,
            "ArrayFeatureExtractor" => reads_label(1),
            "Cast" | "Flatten" | "Identity" | "Reshape" | "Squeeze" | "Unsqueeze" => reads_label(0),
            _ => false,
        };
        if makes_label {
            labels.extend(&node.outputs);
        }
    }
    graph.outputs.retain(|output| !labels.contains(&output.name));
}

/// PyTorch writes Where(Greater(x, threshold), x, Softplus(x)). This becomes Softplus(x, threshold).
fn join_softplus(graph: &mut Graph) {
    let makers: HashMap<_, _> =
        graph.nodes.iter().filter_map(|node| Some((node.outputs.first()?, node))).collect();
    let inputs_of = |name, operator| {
        makers.get(name).filter(|maker| maker.operator == operator).map(|maker| &maker.inputs[..])
    };
    let mut joined = Vec::new();
    for (index, node) in graph.nodes.iter().enumerate() {
        if let ("Where", [condition, x, otherwise]) = (node.operator.as_str(), &node.inputs[..])
            && let Some([compared, threshold]) = inputs_of(condition, "Greater")
            && let Some([softened]) = inputs_of(otherwise, "Softplus")
            && compared == x
            && softened == x
            // The name is copied, and many nodes could share a huge one.
            && threshold.len() <= 1024
        {
            joined.push((index, vec![x.clone(), threshold.clone()]));
        }
    }
    for (index, inputs) in joined {
        graph.nodes[index].operator = "Softplus".into();
        graph.nodes[index].inputs = inputs;
    }
}

fn drop_unread_nodes(graph: &mut Graph) {
    let mut read: HashSet<_> = graph.outputs.iter().map(|output| output.name.clone()).collect();
    graph.nodes.reverse();
    graph.nodes.retain(|node| {
        let is_read = node.outputs.iter().any(|name| read.contains(name));
        if is_read {
            read.extend(node.inputs.iter().filter(|name| !name.is_empty()).cloned());
        }
        is_read
    });
    graph.nodes.reverse();
}
