//! Gives an operator its inputs and attributes, each of the kind that it asks for.

use std::path::Path;

use crate::array::{Array, Value};
use crate::builder::Term;
use crate::error::{Result, refuse, require, shown};
use crate::limits::{AXES, WEIGHTS};
use crate::messages::{self, Attribute, Tensor};

#[derive(Clone, Copy, Debug)]
enum Kind {
    Float = 1,
    Integer = 2,
    Text = 3,
    Tensor = 4,
    Floats = 6,
    Integers = 7,
}

impl messages::Node {
    /// Its name, or for want of one that of its result.
    pub fn label(&self) -> String {
        shown(self.outputs.first().filter(|_| self.name.is_empty()).unwrap_or(&self.name))
    }
}

pub struct Node<'a> {
    pub message: &'a messages::Node,
    pub inputs: Vec<Option<Value>>,
    /// The batch size that the file's constants may mention.
    pub batch: i64,
    pub folder: Option<&'a Path>,
}

impl Node<'_> {
    pub fn has_input(&self, index: usize) -> bool {
        self.input(index).is_ok()
    }

    pub fn input(&self, index: usize) -> Result<&Value> {
        let Some(Some(value)) = self.inputs.get(index) else { refuse!("input {index} is missing") };
        Ok(value)
    }

    pub fn sample(&self, index: usize) -> Result<&Array<Term>> {
        let Value::Sample(array) = self.input(index)? else {
            refuse!("input {index} must depend on the network's input")
        };
        Ok(array)
    }

    pub fn weights(&self, index: usize) -> Result<&Array<f64>> {
        let Value::Floats(array) = self.input(index)? else {
            refuse!("input {index} must be constant floats")
        };
        require!(!array.items.is_empty(), "input {index} is empty");
        Ok(array)
    }

    pub fn indices(&self, index: usize) -> Result<&Array<i64>> {
        let Value::Integers(array) = self.input(index)? else {
            refuse!("input {index} must be constant integers")
        };
        Ok(array)
    }

    /// A list that was an attribute in older versions of the operator, and is an input in newer ones.
    pub fn list(&self, name: &str, index: usize) -> Result<Option<&[i64]>> {
        if self.has_input(index) { Ok(Some(&self.indices(index)?.items)) } else { self.integers(name) }
    }

    /// Such a list, with at most an entry for each axis.
    pub fn axis_list(&self, name: &str, index: usize) -> Result<Option<&[i64]>> {
        let list = self.list(name, index)?;
        AXES.check(list.map_or(0, <[_]>::len))?;
        Ok(list)
    }

    fn attribute(&self, name: &str, kind: Kind) -> Result<Option<&Attribute>> {
        let found = self.message.attributes.iter().find(|attribute| attribute.name == name);
        require!(
            found.is_none_or(|found| found.kind == kind as i32),
            "`{name}` must be of the type {kind:?}"
        );
        Ok(found)
    }

    pub fn float(&self, name: &str) -> Result<Option<f32>> {
        let float = self.attribute(name, Kind::Float)?.map(|attribute| attribute.float);
        require!(float.is_none_or(f32::is_finite), "`{name}` is not finite");
        Ok(float)
    }

    pub fn floats(&self, name: &str) -> Result<Option<Array<f64>>> {
        let Some(Attribute { floats, .. }) = self.attribute(name, Kind::Floats)? else { return Ok(None) };
        require!(floats.iter().all(|float| float.is_finite()), "`{name}` is not finite");
        let length = WEIGHTS.check(floats.len())?;
        Ok(Some(Array::new(&[length], floats.iter().map(|&float| float.into()))))
    }

    pub fn integer(&self, name: &str) -> Result<Option<i64>> {
        Ok(self.attribute(name, Kind::Integer)?.map(|attribute| attribute.integer))
    }

    pub fn integers(&self, name: &str) -> Result<Option<&[i64]>> {
        Ok(self.attribute(name, Kind::Integers)?.map(|attribute| &attribute.integers[..]))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.integer(name)?.is_some_and(|flag| flag != 0))
    }

    pub fn text(&self, name: &str) -> Result<Option<&[u8]>> {
        Ok(self.attribute(name, Kind::Text)?.map(|attribute| &attribute.text[..]))
    }

    pub fn tensor(&self, name: &str) -> Result<Option<&Tensor>> {
        Ok(self.attribute(name, Kind::Tensor)?.and_then(|attribute| attribute.tensor.as_ref()))
    }

    /// Refuses any other value of an attribute than its default.
    pub fn only(&self, name: &str, default: i64) -> Result<()> {
        let value = self.integer(name)?.unwrap_or(default);
        require!(value == default, "`{name}` = {value} is not supported, only {default}");
        Ok(())
    }
}
