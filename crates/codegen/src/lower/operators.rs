//! Operators, casts and assignments.

use syn::{BinOp, Expr as Syntax, UnOp, spanned::Spanned};

use super::Lowering;
use crate::error::Result;
use crate::ir::{Action, Expr, Op, Value};
use crate::types::{Class, Shape, Ty};

/// An operator's symbol, without any assigning `=`, and the trait method that overloads it.
fn describe(op: &BinOp) -> Option<(&'static str, &'static str)> {
    Some(match op {
        BinOp::Add(_) => ("+", "add"),
        BinOp::Sub(_) => ("-", "sub"),
        BinOp::Mul(_) => ("*", "mul"),
        BinOp::Div(_) => ("/", "div"),
        BinOp::Rem(_) => ("%", "rem"),
        BinOp::BitAnd(_) => ("&", "bitand"),
        BinOp::BitOr(_) => ("|", "bitor"),
        BinOp::BitXor(_) => ("^", "bitxor"),
        BinOp::Shl(_) => ("<<", "shl"),
        BinOp::Shr(_) => (">>", "shr"),
        BinOp::AddAssign(_) => ("+", "add_assign"),
        BinOp::SubAssign(_) => ("-", "sub_assign"),
        BinOp::MulAssign(_) => ("*", "mul_assign"),
        BinOp::DivAssign(_) => ("/", "div_assign"),
        BinOp::RemAssign(_) => ("%", "rem_assign"),
        BinOp::BitAndAssign(_) => ("&", "bitand_assign"),
        BinOp::BitOrAssign(_) => ("|", "bitor_assign"),
        BinOp::BitXorAssign(_) => ("^", "bitxor_assign"),
        BinOp::ShlAssign(_) => ("<<", "shl_assign"),
        BinOp::ShrAssign(_) => (">>", "shr_assign"),
        BinOp::Eq(_) => ("==", "eq"),
        BinOp::Ne(_) => ("!=", "ne"),
        BinOp::Lt(_) => ("<", "lt"),
        BinOp::Le(_) => ("<=", "le"),
        BinOp::Gt(_) => (">", "gt"),
        BinOp::Ge(_) => (">=", "ge"),
        _ => return None,
    })
}

impl Lowering<'_> {
    fn is_aggregate(&self, value: &Expr) -> bool {
        self.type_of(value).referent().is_aggregate()
    }

    fn overloaded(&mut self, owner: &Ty, method: &str, operands: Vec<Expr>) -> Result<Expr> {
        let definition =
            self.member(owner, method, Some(&operands))?.ok_or_else(|| self.no_member(owner, method))?;
        let signature = self.signature(definition, Some(owner), None)?;
        self.call(signature, operands)
    }

    pub(super) fn unary(&mut self, unary: &syn::ExprUnary) -> Result<Expr> {
        let value = self.expression(&unary.expr)?;
        let (op, method) = match (&unary.op, &value.op) {
            (UnOp::Deref(_), _) => return self.deref(value),
            (UnOp::Neg(_), Op::Value(Value::Integer(n))) => return Ok(Expr::integer(-n, value.ty)),
            (UnOp::Neg(_), _) => (Op::Negate, "neg"),
            _ => (Op::Not, "not"),
        };
        if self.is_aggregate(&value) {
            return self.overloaded(&value.ty.clone(), method, vec![value]);
        }
        let value = self.referent(value);
        let ty = value.ty.clone();
        Ok(Expr::new(op, [value], ty))
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary) -> Result<Expr> {
        let Some((symbol, method)) = describe(&binary.op) else { return self.short_circuit(binary) };
        if method.ends_with("_assign") {
            return self.compound_assignment(binary, symbol, method);
        }
        let mut operands = self.in_order(None, [&*binary.left, &*binary.right])?;
        self.locate(binary.op.span());
        let is_comparison = matches!(symbol, "==" | "!=" | "<" | "<=" | ">" | ">=");
        if !is_comparison && operands.iter().any(|operand| self.is_aggregate(operand)) {
            return self.overloaded(&operands[0].ty.clone(), method, operands);
        }
        let (right, left) = (operands.remove(1), operands.remove(0));
        if is_comparison { self.compare(symbol, left, right) } else { self.arithmetic(symbol, left, right) }
    }

    fn arithmetic(&mut self, symbol: &'static str, left: Expr, right: Expr) -> Result<Expr> {
        let (left, right) = (self.referent(left), self.referent(right));
        if !matches!(symbol, "<<" | ">>") {
            self.unify(&right.ty, &left.ty)?;
        }
        let ty = left.ty.clone();
        Ok(Expr::new(Op::Binary(symbol), [left, right], ty))
    }

    /// Compares numbers, or aggregates part by part, as `derive` and the standard library do.
    pub(super) fn compare(&mut self, symbol: &'static str, left: Expr, right: Expr) -> Result<Expr> {
        let (left, right) = (self.referent(left), self.referent(right));
        self.unify(&right.ty, &left.ty)?;
        let ty = self.type_of(&left);
        if !ty.is_aggregate() {
            return Ok(Expr::test(symbol, left, right));
        }
        if symbol == "!=" {
            return self.compare("==", left, right).map(Expr::inverted);
        }
        if self.member(&ty, if symbol == "==" { "eq" } else { "partial_cmp" }, None)?.is_some() {
            return Err(self.error(format!("`{ty}` has a comparison of its own: call a method instead")));
        }
        let (left, right) = (self.shareable(left), self.shareable(right));
        let mut verdict = None;
        for (index, part) in self.library.parts(&ty)?.into_iter().enumerate().rev() {
            let (a, b) = (self.part(&left, index, &part), self.part(&right, index, &part));
            verdict = Some(match verdict {
                None => self.compare(symbol, a, b)?,
                Some(rest) if symbol == "==" => self.compare("==", a, b)?.and(rest),
                Some(rest) => {
                    let decided = self.compare(&symbol[..1], a.clone(), b.clone())?;
                    Expr::test("||", decided, self.compare("==", a, b)?.and(rest))
                }
            });
        }
        Ok(verdict.unwrap_or(Expr::bool(symbol.ends_with('='))))
    }

    /// A field or an element, by its position.
    pub(super) fn part(&self, whole: &Expr, index: usize, ty: &Ty) -> Expr {
        if let Ty::Compound(Shape::Array, _) = self.type_of(whole) {
            Expr::new(Op::Index, [whole.clone(), Expr::integer(index as i128, Ty::USIZE)], ty.clone())
        } else {
            whole.field(index, ty.clone())
        }
    }

    pub(super) fn range_contains(
        &mut self,
        range: &syn::ExprRange,
        call: &syn::ExprMethodCall,
    ) -> Result<Expr> {
        let (Some(start), Some(end), Some(item)) = (&range.start, &range.end, call.args.first()) else {
            return Err(self.unsupported(call));
        };
        let mut values = self.in_order(None, [&**start, &**end, item])?;
        let (item, end, start) = (values.remove(2), values.remove(1), values.remove(0));
        let below = if matches!(range.limits, syn::RangeLimits::Closed(_)) { "<=" } else { "<" };
        Ok(self.compare("<=", start, item.clone())?.and(self.compare(below, item, end)?))
    }

    pub(super) fn cast(&mut self, cast: &syn::ExprCast) -> Result<Expr> {
        fn is_literal(syntax: &Syntax) -> bool {
            match syntax {
                Syntax::Paren(inner) => is_literal(&inner.expr),
                Syntax::Unary(inner) => is_literal(&inner.expr),
                _ => matches!(syntax, Syntax::Lit(_)),
            }
        }
        let (value, ty) = (self.expression(&cast.expr)?, self.ty(&cast.ty)?);
        if !matches!(self.types.known(&ty), Ty::F32 | Ty::Integer(_)) {
            return Err(self.unsupported(cast));
        }
        // A literal takes the type it is cast to, if it can.
        if is_literal(&cast.expr) && self.types.unify(&value.ty, &ty) {
            return Ok(value);
        }
        Ok(Expr::new(Op::Cast, [value], ty))
    }

    pub(super) fn assignment(&mut self, assignment: &syn::ExprAssign) -> Result<Expr> {
        let value = self.expression(&assignment.right)?;
        self.assign(&assignment.left, value)?;
        Ok(self.nothing())
    }

    fn assign(&mut self, target: &Syntax, value: Expr) -> Result<()> {
        let targets = match target {
            Syntax::Infer(_) => return Ok(()),
            Syntax::Tuple(tuple) => &tuple.elems,
            Syntax::Array(array) => &array.elems,
            _ => {
                let (place, value) = self.place_after(target, value)?;
                let value = self.coerce(value, &place.ty)?;
                self.push(Action::Assign(place, value));
                return Ok(());
            }
        };
        let whole = self.store(value);
        let parts = self.library.parts(&self.type_of(&whole))?;
        if parts.len() != targets.len() {
            return Err(self.unsupported(target));
        }
        let mut pairs = targets.iter().zip(&parts).enumerate();
        pairs.try_for_each(|(index, (target, ty))| self.assign(target, self.part(&whole, index, ty)))
    }

    /// The place that a value is assigned to. Rust evaluates the value first.
    fn place_after(&mut self, target: &Syntax, value: Expr) -> Result<(Expr, Expr)> {
        let position = self.body.len();
        let place = self.expression(target)?;
        if !place.is_place() {
            return Err(self.unsupported(target));
        }
        self.check_assignment(&place)?;
        Ok((place, self.as_of(position, value)))
    }

    fn compound_assignment(
        &mut self,
        binary: &syn::ExprBinary,
        symbol: &'static str,
        method: &str,
    ) -> Result<Expr> {
        let start = self.body.len();
        let value = self.expression(&binary.right)?;
        let middle = self.body.len();
        let (place, value) = self.place_after(&binary.left, value)?;
        if self.is_aggregate(&place) {
            // An overloaded operator evaluates its place first, which only matters next to side effects.
            if self.body.len() > middle || middle > start && !place.has_stable_address() {
                return Err(self.error("the order of evaluation is unclear here: give each side a variable"));
            }
            let (owner, reference) = (place.ty.clone(), self.address(place, true)?);
            return self.overloaded(&owner, method, vec![reference, value]);
        }
        if self.types.class(&place.ty) == Some(Class::Any) {
            return Err(self.error("the type must be known here: write it out"));
        }
        let value = self.arithmetic(symbol, place.clone(), value)?;
        self.push(Action::Assign(place, value));
        Ok(self.nothing())
    }
}
