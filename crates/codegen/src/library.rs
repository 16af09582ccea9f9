//! Parsed kernel files, with the functions and constants worked out so far.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use crate::error::{Error, Location, Result};
use crate::ir::{Function, Instance, Value};
use crate::items::{BUILTINS, Definition, Items, defined_twice};
use crate::{Target, Translation, emit, evaluate, lower};

/// Kernel files in one namespace. Neither `Send` nor `Sync`: translate on one thread.
pub struct Library {
    pub(crate) items: Items,
    pub(crate) is_checked: bool,
    kernels: BTreeMap<String, usize>,
    functions: RefCell<HashMap<Instance, Rc<Function>>>,
    constants: RefCell<HashMap<Instance, Value>>,
    /// The definitions being worked on, outermost first.
    active: RefCell<Vec<usize>>,
}

impl Library {
    /// Parses `(path, text)` pairs. The paths only serve in messages.
    pub fn parse(files: &[(&str, &str)]) -> Result<Library> {
        let mut items = Items::default();
        for &(path, text) in [(BUILTINS, include_str!("prelude/builtins.rs"))].iter().chain(files) {
            let path = Rc::from(path);
            let file =
                syn::parse_file(text).map_err(|error| Location::new(&path, error.span()).error(error))?;
            file.items.into_iter().for_each(|item| items.add(&path, item));
        }
        let mut kernels = BTreeMap::new();
        for (index, Definition { name, at, .. }) in items.definitions.iter().enumerate() {
            if items.definitions[index].attribute("kernel").is_some()
                && let Some(first) = kernels.insert(name.clone(), index)
            {
                return Err(at.error(defined_twice(name, &items.definitions[first].at, at)));
            }
        }
        let (functions, constants, active) = Default::default();
        Ok(Library { items, is_checked: false, kernels, functions, constants, active })
    }

    /// Whether translations have [checks](crate::checks).
    #[must_use]
    pub fn checked(self, is_checked: bool) -> Self {
        Self { is_checked, ..self }
    }

    /// The names of all kernels, sorted.
    pub fn kernels(&self) -> Vec<String> {
        self.kernels.keys().cloned().collect()
    }

    /// Translates a kernel and all that it reaches.
    pub fn translate(&self, kernel: &str, target: Target) -> Result<Translation> {
        self.specialise(kernel, target, &[])
    }

    /// Translates a kernel with the given bytes as constants for the [`Setting`](crate::Setting)s at those positions.
    ///
    /// The entry keeps its parameters, and must be given the same bytes: a struct that holds a NaN is still read.
    pub fn specialise(
        &self,
        kernel: &str,
        target: Target,
        fixed: &[(usize, Vec<u8>)],
    ) -> Result<Translation> {
        let missing = || Error(format!("no kernel file defines the kernel `{kernel}`"));
        let definition = *self.kernels.get(kernel).ok_or_else(missing)?;
        emit::kernel(self, &Instance { definition, generics: Vec::new() }, target, fixed)
    }

    pub(crate) fn definition(&self, instance: &Instance) -> &Definition {
        &self.items.definitions[instance.definition]
    }

    pub(crate) fn function(&self, instance: &Instance) -> Result<Rc<Function>> {
        if let Some(function) = self.functions.borrow().get(instance) {
            return Ok(function.clone());
        }
        let function = Rc::new(self.within(instance, || lower::function(self, instance))?);
        self.functions.borrow_mut().insert(instance.clone(), function.clone());
        Ok(function)
    }

    pub(crate) fn constant(&self, instance: &Instance) -> Result<Value> {
        if let Some(value) = self.constants.borrow().get(instance) {
            return Ok(value.clone());
        }
        let value = evaluate::call(self, instance, Vec::new())?;
        self.constants.borrow_mut().insert(instance.clone(), value.clone());
        Ok(value)
    }

    /// Does work on a definition, and refuses recursion, which devices do not have.
    pub(crate) fn within<T>(&self, instance: &Instance, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // A generic function may well reach itself with other arguments, but not without end.
        const MOST_REENTRIES: usize = 4;
        if self.active.borrow().iter().filter(|&&active| active == instance.definition).count()
            > MOST_REENTRIES
        {
            let Definition { name, at, .. } = self.definition(instance);
            return Err(at.error(format!("`{name}` is recursive")));
        }
        self.active.borrow_mut().push(instance.definition);
        let result = work();
        self.active.borrow_mut().pop();
        result
    }
}
