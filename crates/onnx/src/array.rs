//! The tensors that flow through the graph.

use std::rc::Rc;

use crate::builder::Term;
use crate::error::{Result, refuse, require};
use crate::limits::{Budget, Limit, VALUES, WEIGHTS};

/// The last axis runs fastest.
#[derive(Clone)]
pub struct Array<T> {
    pub shape: Vec<usize>,
    pub items: Rc<[T]>,
}

#[derive(Clone)]
pub enum Value {
    /// Depends on the input. It is never empty, and its batch axis has length 1.
    Sample(Array<Term>),
    Floats(Array<f64>),
    Integers(Array<i64>),
}

/// Evaluates `$array` for the array `$name` of any kind, giving a value of that kind.
macro_rules! same_kind {
    ($value:expr, |$name:ident| $array:expr) => {
        match $value {
            Value::Sample($name) => Value::Sample($array),
            Value::Floats($name) => Value::Floats($array),
            Value::Integers($name) => Value::Integers($array),
        }
    };
}

impl<T: Copy> Array<T> {
    pub fn new(shape: &[usize], items: impl IntoIterator<Item = T>) -> Self {
        Self { shape: shape.to_vec(), items: items.into_iter().collect() }
    }

    /// `offsets` has, for each new axis, how far each of its indices lies into the items.
    pub fn pick(&self, offsets: &[Vec<usize>], budget: &mut Budget) -> Result<Self> {
        let shape: Vec<_> = offsets.iter().map(Vec::len).collect();
        let size = WEIGHTS.size(&shape)?;
        budget.spend::<T>(size)?;
        budget.spend::<usize>(shape.iter().sum())?;
        let mut places = vec![0; size.min(1)];
        for axis in offsets {
            if let [only] = axis[..] {
                places.iter_mut().for_each(|place| *place += only);
            } else {
                places = places.iter().flat_map(|place| axis.iter().map(move |step| place + step)).collect();
            }
        }
        Ok(Self::new(&shape, places.into_iter().map(|place| self.items[place])))
    }

    /// Repeats it along the axes that it lacks or that have length 1.
    pub fn broadcast(&self, shape: &[usize], budget: &mut Budget) -> Result<Self> {
        require!(
            common_shape(&self.shape, shape)? == shape,
            "the shape {:?} does not fit {shape:?}",
            self.shape
        );
        WEIGHTS.size(shape)?;
        let mut offsets = offsets(&padded(&self.shape, shape.len()));
        offsets.iter_mut().zip(shape).for_each(|(axis, &length)| axis.resize(length, 0));
        self.pick(&offsets, budget)
    }
}

impl Value {
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Sample(array) => &array.shape,
            Self::Floats(array) => &array.shape,
            Self::Integers(array) => &array.shape,
        }
    }

    pub fn size(&self) -> usize {
        self.shape().iter().product()
    }

    pub fn is_sample(&self) -> bool {
        matches!(self, Self::Sample(_))
    }

    pub fn limit(&self) -> Limit {
        if self.is_sample() { VALUES } else { WEIGHTS }
    }

    pub fn reshape(&self, shape: Vec<usize>) -> Result<Self> {
        require!(
            self.limit().size(&shape)? == self.size(),
            "the shape {:?} cannot become {shape:?}",
            self.shape()
        );
        Ok(same_kind!(self, |array| Array { shape, items: array.items.clone() }))
    }

    pub fn pick(&self, offsets: &[Vec<usize>], budget: &mut Budget) -> Result<Self> {
        let size = self.limit().size(&offsets.iter().map(Vec::len).collect::<Vec<_>>())?;
        require!(size > 0 || !self.is_sample(), "it selects no values");
        Ok(same_kind!(self, |array| array.pick(offsets, budget)?))
    }
}

/// With these, `pick` changes nothing.
pub fn offsets(shape: &[usize]) -> Vec<Vec<usize>> {
    let along = |axis| {
        let stride = stride(shape, axis);
        (0..shape[axis]).map(|index| index * stride).collect()
    };
    (0..shape.len()).map(along).collect()
}

pub fn stride(shape: &[usize], axis: usize) -> usize {
    shape[axis + 1..].iter().product()
}

fn padded(shape: &[usize], rank: usize) -> Vec<usize> {
    [&vec![1; rank - shape.len()], shape].concat()
}

/// The shape that both are broadcast to.
pub fn common_shape(left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    let rank = left.len().max(right.len());
    let common = |lengths| match lengths {
        (1, length) | (length, 1) => Ok(length),
        (length, other) if length == other => Ok(length),
        _ => refuse!("the shapes {left:?} and {right:?} do not fit each other"),
    };
    padded(left, rank).into_iter().zip(padded(right, rank)).map(common).collect()
}

/// A negative index counts from the end.
pub fn resolve(index: i64, length: usize, what: &str) -> Result<usize> {
    let resolved = if index < 0 { index + length as i64 } else { index };
    require!((0..length as i64).contains(&resolved), "there is no {what} {index} among {length}");
    Ok(resolved as usize)
}

pub fn lengths(integers: &[i64]) -> Result<Vec<usize>> {
    let length = |&integer| match usize::try_from(integer) {
        Ok(length) => Ok(length),
        Err(_) => refuse!("{integer} cannot be a length"),
    };
    integers.iter().map(length).collect()
}
