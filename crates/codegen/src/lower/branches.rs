//! `if`, `match`, `&&`, `||` and `?`.

use std::mem;

use super::Lowering;
use crate::error::Result;
use crate::ir::{Action, Expr, Op, Stmt};
use crate::types::Ty;

/// Statements, and the value that follows them.
type Branch = (Vec<Stmt>, Expr);

impl Lowering<'_> {
    pub(super) fn if_else(&mut self, syntax: &syn::ExprIf) -> Result<Expr> {
        let depth = self.context.scope.len();
        let test = self.typed(&syntax.cond, &Ty::Bool)?;
        let yes = self.nested(|this| this.block(&syntax.then_branch))?;
        self.context.scope.truncate(depth);
        let no = match &syntax.else_branch {
            Some((_, otherwise)) => self.nested(|this| this.expression(otherwise))?,
            None => (Vec::new(), self.nothing()),
        };
        self.choose(test, yes, no)
    }

    pub(super) fn arms(&mut self, value: &Expr, arms: &[syn::Arm]) -> Result<Expr> {
        let Some((arm, rest)) = arms.split_first() else { return Ok(self.nothing()) };
        let depth = self.context.scope.len();
        let matches = self.pattern(&arm.pat, value.clone())?;
        let (body, result) = self.nested(|this| this.expression(&arm.body))?;
        self.context.scope.truncate(depth);
        if rest.is_empty() {
            // A match is exhaustive, so its last arm needs no test.
            self.body.extend(body);
            return Ok(result);
        }
        let others = self.nested(|this| this.arms(value, rest))?;
        self.choose(matches, (body, result), others)
    }

    fn choose(&mut self, test: Expr, mut yes: Branch, mut no: Branch) -> Result<Expr> {
        self.unify(&no.1.ty, &yes.1.ty)?;
        let ty = yes.1.ty.clone();
        if yes.1.is_nothing() && no.1.is_nothing() {
            self.push(Action::If(test, yes.0, no.0));
            return Ok(yes.1);
        }
        if yes.0.is_empty() && no.0.is_empty() {
            return Ok(Expr::new(Op::Select, [test, yes.1, no.1], ty));
        }
        let result = self.variable("t", false, ty);
        for (body, value) in [&mut yes, &mut no] {
            if !value.is_nothing() {
                body.push(self.statement(Action::Assign(result.clone(), value.clone())));
            }
        }
        self.push(Action::Let(result.clone(), None));
        self.push(Action::If(test, yes.0, no.0));
        Ok(result)
    }

    pub(super) fn short_circuit(&mut self, binary: &syn::ExprBinary) -> Result<Expr> {
        let symbol = match binary.op {
            syn::BinOp::And(_) => "&&",
            syn::BinOp::Or(_) => "||",
            _ => return Err(self.unsupported(binary)),
        };
        let left = self.typed(&binary.left, &Ty::Bool)?;
        self.only_if(left, symbol, &binary.right)
    }

    /// `left && right` or `left || right`, where the right side's statements run only if it is needed.
    pub(super) fn only_if(&mut self, left: Expr, symbol: &'static str, right: &syn::Expr) -> Result<Expr> {
        let outer = mem::take(&mut self.body);
        let right = self.typed(right, &Ty::Bool)?;
        let statements = mem::replace(&mut self.body, outer);
        if statements.is_empty() {
            return Ok(if symbol == "&&" { left.and(right) } else { Expr::test(symbol, left, right) });
        }
        let result = self.store(left);
        let mut body = Vec::new();
        for Stmt { action, at } in statements {
            // What a chain of `let`s binds must outlive this branch.
            if let Action::Let(variable, value) = action {
                self.push(Action::Let(variable.clone(), None));
                body.extend(value.map(|value| Stmt { action: Action::Assign(variable, value), at }));
            } else {
                body.push(Stmt { action, at });
            }
        }
        body.push(self.statement(Action::Assign(result.clone(), right)));
        let needed = if symbol == "&&" { result.clone() } else { result.clone().inverted() };
        self.push(Action::If(needed, body, Vec::new()));
        Ok(result)
    }

    pub(super) fn question_mark(&mut self, attempt: &syn::ExprTry) -> Result<Expr> {
        let option = self.subject(&attempt.expr)?;
        let (is_some, payload) = self.open_option(&option)?;
        let leave = self.statement(Action::Return(Expr::new(Op::Zero, [], self.result.clone())));
        self.push(Action::If(is_some.inverted(), vec![leave], Vec::new()));
        // A copy, so that a method taking `&mut self` cannot change the option.
        Ok(self.store(payload))
    }
}
