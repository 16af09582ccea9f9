//! Block arrays, phases and repeats. The rules that depend on what callees do are checked while emitting.

use syn::Expr as Syntax;

use super::Lowering;
use super::loops::Kind;
use crate::error::Result;
use crate::ir::{Action, Expr, Op};
use crate::types::{Shape, Ty};

impl Lowering<'_> {
    pub(super) fn block_method(&mut self, call: &syn::ExprMethodCall) -> Result<Expr> {
        match (call.method.to_string().as_str(), &call.args.iter().collect::<Vec<_>>()[..]) {
            ("local", []) => self.block_array(call),
            ("phase", [count, Syntax::Closure(each)]) if each.inputs.len() == 1 => self.phase(count, each),
            ("repeat", [Syntax::Closure(round)]) => {
                let more = self.variable("more", false, Ty::Bool);
                self.push(Action::Let(more.clone(), None));
                let work = |this: &mut Self| {
                    let value = this.typed(&round.body, &Ty::Bool)?;
                    this.push(Action::Assign(more.clone(), value));
                    Ok(more)
                };
                self.in_loop(Kind::Repeat, &None, work, |more, body| Action::Repeat { body, more })
            }
            _ => Err(self.error(format!("`{}` needs its closure written in place", call.method))),
        }
    }

    fn block_array(&mut self, call: &syn::ExprMethodCall) -> Result<Expr> {
        let parameters = &self.library.items.type_named("Local").generics;
        let ty = Ty::named("Local", self.generic_arguments(parameters, call.turbofish.as_ref())?);
        let array = self.variable("block_array", false, ty);
        match &mut self.block_arrays {
            Some(arrays) if self.loops.is_empty() => arrays.push(array.clone()),
            _ => {
                return Err(
                    self.error("block arrays are declared in the kernel itself, outside phases and loops")
                );
            }
        }
        Ok(array)
    }

    fn phase(&mut self, count: &Syntax, each: &syn::ExprClosure) -> Result<Expr> {
        let at = self.context.at.clone();
        let count = self.typed(count, &Ty::U32)?;
        let count = self.stable(count);
        self.context.at = at;
        let outer = self.outside_phase.replace(self.context.scope.len());
        let work = |this: &mut Self| {
            let counter = this.counter(&each.inputs[0], Ty::U32)?;
            this.expression(&each.body).map(|_| counter)
        };
        let result =
            self.in_loop(Kind::Phase, &None, work, |counter, body| Action::Phase { counter, count, body });
        self.outside_phase = outer;
        result
    }

    /// Refuses to change, within a phase, a variable from outside it: each thread has its own copy.
    pub(super) fn check_assignment(&self, mut place: &Expr) -> Result<()> {
        while matches!(place.op, Op::Field(_) | Op::Index | Op::Deref | Op::AddressOf) {
            place = &place.args[0];
        }
        let outside = &self.context.scope[..self.outside_phase.unwrap_or(0)];
        match outside.iter().find(|(_, variable)| place.name().is_some() && variable.name() == place.name()) {
            Some((name, _)) => Err(self.error(format!(
                "a phase cannot change `{name}`, which is declared outside it: use a block array"
            ))),
            None => Ok(()),
        }
    }

    /// The same rule for a mutable borrow of a `target`. Views are exempt: all threads share their memory.
    pub(super) fn check_write(&self, place: &Expr, target: &Ty) -> Result<()> {
        if self.outside_phase.is_none() || self.is_only_views(&self.types.known(target))? {
            return Ok(());
        }
        self.check_assignment(place)
    }

    fn is_only_views(&self, ty: &Ty) -> Result<bool> {
        match ty.referent() {
            view if view.is(&["Local", "Out", "In", "Scatter", "Faults", "Block"]) => Ok(true),
            whole @ Ty::Compound(Shape::Tuple | Shape::Array | Shape::Struct(_), _)
                if !whole.is(&["Option"]) =>
            {
                self.library
                    .parts(whole)?
                    .iter()
                    .try_fold(true, |all, part| Ok(all && self.is_only_views(part)?))
            }
            _ => Ok(false),
        }
    }
}
