//! From Rust syntax to [`crate::ir`], inferring types on the way.
//!
//! Lowering an expression appends whatever has an effect to the current statements, and returns the rest.

mod block_kernel;
mod branches;
mod calls;
mod expressions;
mod loops;
mod operators;
mod paths;
mod patterns;
mod statements;
mod types;

use std::collections::HashMap;
use std::fmt::Display;
use std::mem;

use proc_macro2::Span;
use syn::spanned::Spanned;

use crate::Library;
use crate::error::{Error, Location, Result};
use crate::evaluate::Evaluator;
use crate::ir::{Action, Expr, Function, Instance, Op, Stmt, Value};
use crate::items::Owner;
use crate::types::{Class, Ty, Unifier};

pub(crate) use paths::own_default;
pub(crate) use types::{fields, written_type};

/// What names mean at the point being read.
struct Context<'a> {
    at: Location,
    /// Generic arguments, and `Self`.
    generics: Vec<(String, Ty)>,
    owner: Option<&'a Owner>,
    /// Variables and local constants, innermost last.
    scope: Vec<(String, Expr)>,
}

impl Context<'_> {
    fn new(at: &Location) -> Self {
        Self { at: at.clone(), generics: Vec::new(), owner: None, scope: Vec::new() }
    }
}

struct Lowering<'a> {
    library: &'a Library,
    context: Context<'a>,
    types: Unifier,
    body: Vec<Stmt>,
    /// How often each name has been declared.
    declared: HashMap<String, usize>,
    loops: Vec<loops::Loop>,
    result: Ty,
    /// `None` outside a kernel's own function.
    block_arrays: Option<Vec<Expr>>,
    /// Within a phase, how much of the scope lies outside it.
    outside_phase: Option<usize>,
}

pub(crate) fn function(library: &Library, instance: &Instance) -> Result<Function> {
    let definition = library.definition(instance);
    let mut lowering = Lowering::new(library, &definition.at);
    lowering.enter(definition, &instance.generics)?;
    lowering.block_arrays = definition.attribute("kernel").map(|_| Vec::new());
    lowering.result = lowering.ty(&definition.result)?;
    for (generic, argument) in definition.all_generics().zip(&instance.generics) {
        if let (Some(ty), Ty::Const(value)) = (&generic.constant, argument) {
            let value = Expr::integer(*value, lowering.ty(ty)?);
            lowering.context.scope.push((generic.name.clone(), value));
        }
    }
    let mut parameters = Vec::new();
    for (pattern, ty) in &definition.parameters {
        let ty = lowering.ty(ty)?;
        parameters.push(lowering.receive(pattern, ty)?);
    }
    let value = lowering.expression(&definition.body)?;
    if !value.is_nothing() {
        let value = lowering.coerce(value, &lowering.result.clone())?;
        lowering.push(Action::Return(value));
    }
    let Lowering { block_arrays, result, body, types, .. } = lowering;
    types.check()?;
    Ok(Function { parameters, block_arrays: block_arrays.unwrap_or_default(), result, body, types })
}

impl<'a> Lowering<'a> {
    fn new(library: &'a Library, at: &Location) -> Self {
        Self {
            library,
            context: Context::new(at),
            types: Unifier::default(),
            body: Vec::new(),
            declared: HashMap::new(),
            loops: Vec::new(),
            result: Ty::UNIT,
            block_arrays: None,
            outside_phase: None,
        }
    }

    fn locate(&mut self, span: Span) {
        self.context.at.line = span.start().line;
    }

    fn error(&self, cause: impl Display) -> Error {
        self.context.at.error(cause)
    }

    fn unsupported(&self, syntax: &impl Spanned) -> Error {
        let text = syntax.span().source_text().unwrap_or_default();
        let cause = format!("`{}` is outside the kernel subset", text.lines().next().unwrap_or_default());
        Location::new(&self.context.at.path, syntax.span()).error(cause)
    }

    fn fresh(&mut self, class: Class) -> Ty {
        self.types.fresh(class, &self.context.at)
    }

    fn type_of(&self, expr: &Expr) -> Ty {
        self.types.known(&expr.ty)
    }

    fn unify(&mut self, found: &Ty, expected: &Ty) -> Result<()> {
        if self.types.unify(found, expected) {
            return Ok(());
        }
        let (found, expected) = (self.types.settled(found), self.types.settled(expected));
        Err(self.error(format!("expected `{expected}`, found `{found}`")))
    }

    fn nothing(&mut self) -> Expr {
        Expr::new(Op::Nothing, [], self.fresh(Class::Nothing))
    }

    fn statement(&self, action: Action) -> Stmt {
        Stmt { action, at: self.context.at.clone() }
    }

    fn push(&mut self, action: Action) {
        self.body.push(self.statement(action));
    }

    /// Collects the statements of some work apart, and forgets the names it declares.
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(Vec<Stmt>, T)> {
        let (outer, depth) = (mem::take(&mut self.body), self.context.scope.len());
        let result = work(self);
        self.context.scope.truncate(depth);
        Ok((mem::replace(&mut self.body, outer), result?))
    }

    /// A name that is new in this function. Its suffix keeps it from being a word of any C dialect.
    fn unique(&mut self, name: &str) -> String {
        let count = self.declared.entry(name.into()).or_default();
        *count += 1;
        let name = crate::emit::identifier(name);
        if *count == 1 { format!("{name}_") } else { format!("{name}_{count}") }
    }

    fn variable(&mut self, name: &str, mutable: bool, ty: Ty) -> Expr {
        Expr::new(Op::Variable { name: self.unique(name), mutable }, [], ty)
    }

    /// Evaluates into a temporary before the statement at `position`.
    fn store_at(&mut self, position: usize, value: Expr) -> Expr {
        let variable = self.variable("t", false, value.ty.clone());
        self.body.insert(position, self.statement(Action::Let(variable.clone(), Some(value))));
        variable
    }

    fn store(&mut self, value: Expr) -> Expr {
        self.store_at(self.body.len(), value)
    }

    /// The present value, safe from later statements.
    fn stable(&mut self, value: Expr) -> Expr {
        if value.is_stable() { value } else { self.store(value) }
    }

    /// The value that an expression had when there were only `position` statements.
    fn as_of(&mut self, position: usize, value: Expr) -> Expr {
        if position == self.body.len() || value.is_stable() { value } else { self.store_at(position, value) }
    }

    /// Lowers expressions that follow `first`, such that all behave as if evaluated from left to right.
    fn in_order<'s>(
        &mut self,
        first: Option<Expr>,
        rest: impl IntoIterator<Item = &'s syn::Expr>,
    ) -> Result<Vec<Expr>> {
        let mut lowered = Vec::from_iter(first.map(|value| (self.body.len(), value)));
        for syntax in rest {
            let value = self.expression(syntax)?;
            lowered.push((self.body.len(), value));
        }
        let mut values: Vec<_> = lowered.into_iter().rev().map(|(at, value)| self.as_of(at, value)).collect();
        values.reverse();
        Ok(values)
    }

    fn constant(&mut self, syntax: &syn::Expr, ty: &Ty) -> Result<Value> {
        let (body, value) = self.nested(|this| this.typed(syntax, ty))?;
        Evaluator::new(self.library, &self.types, &self.context.at).after(&body, &value)
    }
}
