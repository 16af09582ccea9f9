//! Collects layers, and folds scales, offsets and activations into them.
//!
//! A layer never changes once it is added, as it may have other readers. Folding adds an altered copy, and the
//! original is dropped in the end if nothing reads it.

use std::collections::BTreeMap;
use std::rc::Rc;

use driftline_network::{Activation, Sum};

use crate::error::Result;
use crate::limits::{Budget, TAPS, VALUES, WEIGHTS};

/// Up to this width, work on single values is written as a dense layer, to keep a network fully connected.
const WIDEST_DIAGONAL: usize = 512;
/// A larger offset, folded into a sum of 32-bit floats, would swamp the other terms.
const LARGEST_FOLDED_OFFSET: f64 = 64.0;

/// `scale` × the value of that number + `offset`, not yet computed by any layer.
#[derive(Clone, Copy, PartialEq)]
pub struct Term {
    pub value: u32,
    pub scale: f64,
    pub offset: f64,
}

impl Term {
    pub fn plain(value: u32) -> Self {
        Self { value, scale: 1.0, offset: 0.0 }
    }

    pub fn then(self, scale: f64, offset: f64) -> Self {
        Self { value: self.value, scale: self.scale * scale, offset: self.offset * scale + offset }
    }

    /// One minus it.
    pub fn complement(self) -> Self {
        self.then(-1.0, 1.0)
    }

    pub fn is_plain(&self) -> bool {
        *self == Self::plain(self.value)
    }
}

/// A layer whose weights are not yet rounded.
#[derive(Clone)]
pub struct Draft {
    pub channels: usize,
    pub positions: usize,
    pub taps: Rc<[u32]>,
    pub sum: Sum,
    pub weights: Vec<f64>,
    pub biases: Vec<f64>,
    pub activation: Activation,
}

impl Draft {
    /// Has no biases and no activation.
    pub fn linear(sum: Sum, channels: usize, positions: usize, taps: Vec<u32>, weights: Vec<f64>) -> Self {
        let sets = match sum {
            Sum::ByChannel => channels,
            Sum::ByPosition => positions,
            Sum::Largest => 0,
        };
        let (taps, biases) = (taps.into(), vec![0.0; sets]);
        Self { channels, positions, taps, sum, weights, biases, activation: Activation::NONE }
    }

    pub fn width(&self) -> usize {
        self.channels * self.positions
    }

    fn is_dense(&self) -> bool {
        self.positions == 1 && self.sum == Sum::ByChannel
    }

    /// Has the given sets of weights, each followed by a term's scale and offset.
    fn with_sets(&self, sets: impl Iterator<Item = (usize, Term)>, activation: Activation) -> Self {
        let length = self.taps.len() / self.positions;
        let (mut weights, mut biases) = (Vec::new(), Vec::new());
        for (set, term) in sets {
            weights.extend(self.weights[set * length..][..length].iter().map(|weight| weight * term.scale));
            biases.push(self.biases[set] * term.scale + term.offset);
        }
        Self { weights, biases, activation, taps: self.taps.clone(), ..*self }
    }
}

pub struct Builder {
    pub inputs: u32,
    pub layers: Vec<Draft>,
    /// The number of each layer's first value.
    pub starts: Vec<u32>,
    pub budget: Budget,
    values: u32,
    all_dense: bool,
}

impl Builder {
    pub fn new(inputs: u32) -> Self {
        let budget = Budget::default();
        Self { inputs, layers: Vec::new(), starts: Vec::new(), budget, values: inputs, all_dense: true }
    }

    /// The layer that makes a value, unless it is an input.
    pub fn source(&self, value: u32) -> Option<usize> {
        self.starts.partition_point(|&start| start <= value).checked_sub(1)
    }

    /// Gives the layer's values.
    pub fn push(&mut self, layer: Draft) -> Result<Vec<Term>> {
        let width = VALUES.size(&[layer.channels, layer.positions])?;
        self.budget.spend::<Term>(width)?;
        self.budget.spend::<Draft>(1)?;
        self.budget.spend::<u32>(layer.taps.len())?;
        self.budget.spend::<f64>(layer.weights.len() + layer.biases.len())?;
        let start = self.values;
        self.values += width as u32;
        self.all_dense &= layer.is_dense();
        self.starts.push(start);
        self.layers.push(layer);
        Ok((start..self.values).map(Term::plain).collect())
    }

    /// Subtracts first where a term's scale and offset nearly cancel, as after standardising an input that hardly varies.
    fn centre(&mut self, terms: &[Term]) -> Result<Vec<Term>> {
        let is_steep = |term: &Term| term.offset.abs() > LARGEST_FOLDED_OFFSET && term.scale.abs() > 1.0;
        let unscaled = |term: &Term| Term { value: term.value, scale: 1.0, offset: term.offset / term.scale };
        let differences = Vec::from_iter(terms.iter().filter(|term| is_steep(term)).map(unscaled));
        let mut terms = terms.to_vec();
        if !differences.is_empty() {
            let made = self.add(&[&differences], Activation::NONE)?;
            for (term, made) in terms.iter_mut().filter(|term| is_steep(term)).zip(made) {
                *term = made.then(term.scale, 0.0);
            }
        }
        Ok(terms)
    }

    /// `weights` has a row for each result, as long as `terms`.
    pub fn dense(&mut self, terms: &[Term], mut weights: Vec<f64>) -> Result<Vec<Term>> {
        let (terms, mut biases) = (&self.centre(terms)?, Vec::new());
        for row in weights.chunks_mut(terms.len()) {
            biases.push(row.iter().zip(terms).map(|(weight, term)| weight * term.offset).sum());
            row.iter_mut().zip(terms).for_each(|(weight, term)| *weight *= term.scale);
        }
        let taps = terms.iter().map(|term| term.value).collect();
        let layer = Draft::linear(Sum::ByChannel, biases.len(), 1, taps, weights);
        self.push(Draft { biases, ..layer })
    }

    /// Adds equally long lists item by item.
    pub fn add(&mut self, lists: &[&[Term]], activation: Activation) -> Result<Vec<Term>> {
        let width = lists[0].len();
        TAPS.size(&[width, lists.len()])?;
        let lists = lists.iter().map(|list| self.centre(list)).collect::<Result<Vec<_>>>()?;
        let terms = (0..width).flat_map(|index| lists.iter().map(move |list| list[index]));
        let taps: Vec<_> = terms.clone().map(|term| term.value).collect();
        let biases = (0..width).map(|index| lists.iter().map(|list| list[index].offset).sum()).collect();
        let layer = if self.all_dense && width <= WIDEST_DIAGONAL {
            let mut weights = vec![0.0; width * taps.len()];
            for (tap, term) in terms.enumerate() {
                weights[tap / lists.len() * taps.len() + tap] = term.scale;
            }
            Draft::linear(Sum::ByChannel, width, 1, taps, weights)
        } else {
            Draft::linear(Sum::ByPosition, 1, width, taps, terms.map(|term| term.scale).collect())
        };
        self.push(Draft { biases, activation, ..layer })
    }

    /// The numbers of values that equal the terms.
    pub fn compute(&mut self, terms: &[Term]) -> Result<Vec<u32>> {
        Ok(self.activate(terms, Activation::NONE)?.iter().map(|term| term.value).collect())
    }

    /// Gives plain terms.
    pub fn activate(&mut self, terms: &[Term], activation: Activation) -> Result<Vec<Term>> {
        self.budget.spend::<Term>(terms.len())?;
        let mut places_by_source = BTreeMap::<_, Vec<_>>::new();
        for (place, term) in terms.iter().enumerate() {
            places_by_source.entry(self.source(term.value)).or_default().push(place);
        }
        let mut results = terms.to_vec();
        for (source, places) in places_by_source {
            let group: Vec<_> = places.iter().map(|&place| terms[place]).collect();
            if activation == Activation::NONE && group.iter().all(Term::is_plain) {
                continue;
            }
            let made = match source.map(|source| self.fold(source, &group, activation)).transpose()? {
                Some(Some(folded)) => folded,
                _ => self.add(&[&group], activation)?,
            };
            places.into_iter().zip(made).for_each(|(place, term)| results[place] = term);
        }
        Ok(results)
    }

    /// Activates terms of one layer in a copy of that layer, if that can be done.
    fn fold(&mut self, source: usize, terms: &[Term], activation: Activation) -> Result<Option<Vec<Term>>> {
        let (layer, start) = (&self.layers[source], self.starts[source]);
        let index = |term: &Term| (term.value - start) as usize;
        if layer.activation != Activation::NONE {
            return Ok(None);
        }
        if layer.is_dense() {
            WEIGHTS.size(&[terms.len(), layer.taps.len()])?;
            let rows = layer.with_sets(terms.iter().map(|term| (index(term), *term)), activation);
            return self.push(Draft { channels: terms.len(), ..rows }).map(Some);
        }
        if terms.len() != layer.width() {
            return Ok(None);
        }
        // Values that share their weights must share scale and offset too.
        let mut steps = vec![None; layer.biases.len()];
        let foldable = terms.iter().all(|term| {
            let set = match layer.sum {
                Sum::ByChannel => index(term) / layer.positions,
                Sum::ByPosition => index(term) % layer.positions,
                Sum::Largest => return term.is_plain(),
            };
            let step = Term { value: 0, ..*term };
            *steps[set].get_or_insert(step) == step
        });
        if !foldable {
            return Ok(None);
        }
        let sets = steps.into_iter().map(|step| step.unwrap_or(Term::plain(0))).enumerate();
        let made = self.push(layer.with_sets(sets, activation))?;
        Ok(Some(terms.iter().map(|term| made[index(term)]).collect()))
    }

    /// The logit of the second class, if the terms are the chances of two classes or of the second alone.
    pub fn logit(&mut self, terms: &[Term]) -> Result<Option<Term>> {
        let chance = match *terms {
            [only] => only,
            [first, second] if first == second.complement() => second,
            _ => return Ok(None),
        };
        let Some(source) = self.source(chance.value) else { return Ok(None) };
        let is_chance = chance.is_plain() || chance.complement().is_plain();
        if !is_chance || self.layers[source].activation != Activation::Sigmoid {
            return Ok(None);
        }
        let sums = self.push(Draft { activation: Activation::NONE, ..self.layers[source].clone() })?;
        Ok(Some(sums[(chance.value - self.starts[source]) as usize].then(chance.scale, 0.0)))
    }
}
