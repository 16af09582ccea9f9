//! Loops and jumps.

use syn::{Expr as Syntax, Pat};

use super::Lowering;
use crate::error::Result;
use crate::ir::{Action, Expr, Op, Range, Stmt};
use crate::types::{Class, Shape, Ty};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Plain,
    Phase,
    Repeat,
}

/// A loop being lowered. C labels and the result are made when a jump first needs them.
#[derive(Default)]
pub(super) struct Loop {
    kind: Kind,
    name: Option<syn::Lifetime>,
    next: Option<String>,
    done: Option<String>,
    result: Option<Expr>,
}

fn bare(syntax: &Syntax) -> &Syntax {
    if let Syntax::Paren(inner) = syntax { bare(&inner.expr) } else { syntax }
}

pub(super) fn as_range(syntax: &Syntax) -> Option<&syn::ExprRange> {
    let Syntax::Range(range) = bare(syntax) else { return None };
    Some(range)
}

/// Takes a call of `method` off the end of an expression, if there is one.
fn strip<'s>(syntax: &mut &'s Syntax, method: &str) -> Option<&'s syn::ExprMethodCall> {
    let Syntax::MethodCall(call) = bare(syntax) else { return None };
    (call.method == method).then(|| {
        *syntax = &call.receiver;
        call
    })
}

impl Lowering<'_> {
    /// Lowers a loop's body, has `build` wrap it, and adds what its jumps need.
    pub(super) fn in_loop<T>(
        &mut self,
        kind: Kind,
        label: &Option<syn::Label>,
        work: impl FnOnce(&mut Self) -> Result<T>,
        build: impl FnOnce(T, Vec<Stmt>) -> Action,
    ) -> Result<Expr> {
        let at = self.context.at.clone();
        self.loops.push(Loop {
            kind,
            name: label.as_ref().map(|label| label.name.clone()),
            ..Loop::default()
        });
        let (mut body, head) = self.nested(work)?;
        let Loop { next, done, result, .. } = self.loops.pop().unwrap_or_default();
        self.context.at = at;
        if let Some(next) = next {
            // C++ allows no jump past a declaration in the same scope.
            body = vec![self.statement(Action::Scope(body)), self.statement(Action::Label(next))];
        }
        let declaration = result.clone().map(|result| Action::Let(result, None));
        let actions = [declaration, Some(build(head, body)), done.map(Action::Label)];
        actions.into_iter().flatten().for_each(|action| self.push(action));
        Ok(result.unwrap_or_else(|| self.nothing()))
    }

    pub(super) fn while_loop(
        &mut self,
        label: &Option<syn::Label>,
        test: Option<&Syntax>,
        body: &syn::Block,
    ) -> Result<Expr> {
        let work = |this: &mut Self| {
            let mut test = test.map_or(Ok(Expr::bool(true)), |test| this.typed(test, &Ty::Bool))?;
            if !this.body.is_empty() {
                this.push(Action::If(test.inverted(), vec![this.statement(Action::Break)], Vec::new()));
                test = Expr::bool(true);
            }
            this.block(body).map(|_| test)
        };
        self.in_loop(Kind::Plain, label, work, Action::While)
    }

    pub(super) fn for_loop(&mut self, each: &syn::ExprForLoop) -> Result<Expr> {
        let mut source = &*each.expr;
        let step = strip(&mut source, "step_by").and_then(|call| call.args.first());
        let reversed = step.is_none() && strip(&mut source, "rev").is_some();
        let Some(range) = as_range(source) else {
            return if step.is_none() {
                self.for_array(each, source, reversed)
            } else {
                Err(self.unsupported(source))
            };
        };
        let (Some(start), Some(end)) = (&range.start, &range.end) else {
            return Err(self.unsupported(range));
        };
        let ty = self.fresh(Class::Integer);
        let mut limit = |syntax: &Syntax, ty: &Ty| self.typed(syntax, ty).map(|value| self.stable(value));
        let range = Box::new(Range {
            start: limit(start, &ty)?,
            end: limit(end, &ty)?,
            step: step.map(|step| limit(step, &Ty::USIZE)).transpose()?,
            inclusive: matches!(range.limits, syn::RangeLimits::Closed(_)),
            reversed,
        });
        let work = |this: &mut Self| {
            let counter = this.counter(&each.pat, ty)?;
            this.block(&each.body).map(|_| counter)
        };
        self.in_loop(Kind::Plain, &each.label, work, |counter, body| Action::For { counter, range, body })
    }

    /// A loop's counter. A `mut` pattern gets a copy, so that it cannot steer the loop.
    pub(super) fn counter(&mut self, pattern: &Pat, ty: Ty) -> Result<Expr> {
        match pattern {
            Pat::Type(typed) => self.counter(&typed.pat, ty),
            Pat::Ident(name) if name.mutability.is_none() => self.receive(pattern, ty),
            _ => {
                let counter = self.variable("i", false, ty);
                self.pattern(pattern, counter.clone()).map(|_| counter)
            }
        }
    }

    fn for_array(&mut self, each: &syn::ExprForLoop, mut source: &Syntax, reversed: bool) -> Result<Expr> {
        let enumerated = strip(&mut source, "enumerate").is_some();
        let adapter =
            ["iter", "iter_mut", "into_iter"].into_iter().find(|name| strip(&mut source, name).is_some());
        let mut array = self.expression(source)?;
        if let Some(name @ ("iter" | "iter_mut")) = adapter {
            array = self.referent(array);
            array = self.address(array, name == "iter_mut")?;
        }
        let ty = self.type_of(&array);
        let Some((element, length)) = ty.referent().as_array() else {
            return Err(self.unsupported(&each.expr));
        };
        let array = self.stable(array);
        let array = self.referent(array);
        let array = self.shareable(array);
        let (start, end) = (Expr::integer(0, Ty::USIZE), Expr::integer(length as i128, Ty::USIZE));
        let range = Box::new(Range { start, end, inclusive: false, reversed, step: None });
        let work = |this: &mut Self| {
            let counter = this.variable("i", false, Ty::USIZE);
            let mut item = Expr::new(Op::Index, [array, counter.clone()], element.clone());
            if let Ty::Compound(shape @ (Shape::Ref | Shape::RefMut), _) = &ty {
                item = this.address(item, *shape == Shape::RefMut)?;
            }
            if enumerated {
                let pair = Ty::Compound(Shape::Tuple, vec![Ty::USIZE, item.ty.clone()]);
                item = this.store(Expr::new(Op::Aggregate, [counter.clone(), item], pair));
            }
            this.pattern(&each.pat, item)?;
            this.block(&each.body).map(|_| counter)
        };
        self.in_loop(Kind::Plain, &each.label, work, |counter, body| Action::For { counter, range, body })
    }

    fn target(&self, label: &Option<syn::Lifetime>) -> Result<usize> {
        let found = self.loops.iter().rposition(|each| {
            label.is_none()
                || each.name.as_ref().map(|name| &name.ident) == label.as_ref().map(|name| &name.ident)
        });
        found.ok_or_else(|| self.error("this jump has no loop"))
    }

    fn jump(&mut self, target: usize, leaves: bool) -> Expr {
        let action = if target + 1 == self.loops.len() {
            if leaves { Action::Break } else { Action::Continue }
        } else {
            let fresh = self.unique(if leaves { "done" } else { "next" });
            let Loop { done, next, .. } = &mut self.loops[target];
            Action::Goto(if leaves { done } else { next }.get_or_insert(fresh).clone())
        };
        self.push(action);
        self.nothing()
    }

    pub(super) fn break_loop(&mut self, jump: &syn::ExprBreak) -> Result<Expr> {
        let target = self.target(&jump.label)?;
        if let Some(value) = &jump.expr {
            let value = self.expression(value)?;
            let fresh = self.variable("t", false, value.ty.clone());
            let result = self.loops[target].result.get_or_insert(fresh).clone();
            self.unify(&value.ty, &result.ty)?;
            self.push(Action::Assign(result, value));
        }
        Ok(self.jump(target, true))
    }

    pub(super) fn continue_loop(&mut self, jump: &syn::ExprContinue) -> Result<Expr> {
        Ok(self.jump(self.target(&jump.label)?, false))
    }

    pub(super) fn leave(&mut self, jump: &syn::ExprReturn) -> Result<Expr> {
        self.locate(jump.return_token.span);
        let closure = self.loops.iter().rposition(|each| each.kind != Kind::Plain);
        let result = if closure.is_some() { Ty::UNIT } else { self.result.clone() };
        if closure.is_some_and(|closure| self.loops[closure].kind == Kind::Repeat) {
            return Err(self.error("`repeat` cannot return early: give its phases a count of 0"));
        }
        let value = match &jump.expr {
            Some(value) => self.typed(value, &result)?,
            None => self.nothing(),
        };
        if let Some(phase) = closure {
            return Ok(self.jump(phase, false));
        }
        self.push(Action::Return(value));
        Ok(self.nothing())
    }
}
