//! Literals, aggregates, places and references, and the way in to all other expressions.

use syn::{Expr as Syntax, Lit};

use super::Lowering;
use crate::error::Result;
use crate::ir::{Expr, Op, Value};
use crate::items::member_name;
use crate::types::{Class, Shape, Ty};

impl Lowering<'_> {
    pub(super) fn expression(&mut self, syntax: &Syntax) -> Result<Expr> {
        match syntax {
            Syntax::Paren(inner) => self.expression(&inner.expr),
            Syntax::Lit(literal) => self.literal(&literal.lit),
            Syntax::Path(path) => self.path(path),
            Syntax::Tuple(tuple) if tuple.elems.is_empty() => Ok(self.nothing()),
            Syntax::Tuple(tuple) => {
                let parts = self.in_order(None, &tuple.elems)?;
                let ty = Ty::Compound(Shape::Tuple, parts.iter().map(|part| part.ty.clone()).collect());
                Ok(Expr::new(Op::Aggregate, parts, ty))
            }
            Syntax::Array(array) => {
                let (elements, element) = (self.in_order(None, &array.elems)?, self.fresh(Class::Any));
                elements.iter().try_for_each(|value| self.unify(&value.ty, &element))?;
                Ok(Expr::new(
                    Op::Aggregate,
                    elements,
                    Ty::array(element, Ty::Const(array.elems.len() as i128)),
                ))
            }
            Syntax::Repeat(repeat) => {
                let element = self.expression(&repeat.expr)?;
                let ty = Ty::array(element.ty.clone(), self.const_argument(&repeat.len)?);
                let signature = self.signature(self.library.items.builtin("splat"), Some(&ty), None)?;
                self.call(signature, vec![element])
            }
            Syntax::Struct(literal) => self.struct_literal(literal),
            Syntax::Field(access) => {
                let whole = self.expression(&access.base)?;
                let whole = self.referent(whole);
                self.field(&whole, &member_name(&access.member))
            }
            Syntax::Index(access) => self.index(access),
            Syntax::Reference(borrow) => {
                let value = self.expression(&borrow.expr)?;
                self.address(value, borrow.mutability.is_some())
            }
            Syntax::Unary(unary) => self.unary(unary),
            Syntax::Binary(binary) => self.binary(binary),
            Syntax::Cast(cast) => self.cast(cast),
            Syntax::Assign(assignment) => self.assignment(assignment),
            Syntax::Call(call) => self.function_call(call),
            Syntax::MethodCall(call) => self.method_call(call),
            Syntax::Macro(call) => self.macro_call(&call.mac),
            Syntax::Block(block) if block.label.is_none() => self.block(&block.block),
            Syntax::Const(block) => self.block(&block.block),
            Syntax::If(branch) => self.if_else(branch),
            Syntax::Let(test) => {
                let value = self.subject(&test.expr)?;
                self.pattern(&test.pat, value)
            }
            Syntax::Match(choice) => {
                let value = self.subject(&choice.expr)?;
                self.arms(&value, &choice.arms)
            }
            Syntax::Try(attempt) => self.question_mark(attempt),
            Syntax::ForLoop(each) => self.for_loop(each),
            Syntax::While(repeat) => self.while_loop(&repeat.label, Some(&repeat.cond), &repeat.body),
            Syntax::Loop(repeat) => self.while_loop(&repeat.label, None, &repeat.body),
            Syntax::Break(jump) => self.break_loop(jump),
            Syntax::Continue(jump) => self.continue_loop(jump),
            Syntax::Return(jump) => self.leave(jump),
            _ => Err(self.unsupported(syntax)),
        }
    }

    pub(super) fn typed(&mut self, syntax: &Syntax, ty: &Ty) -> Result<Expr> {
        let value = self.expression(syntax)?;
        self.coerce(value, ty)
    }

    /// Gives a value the expected type, dropping references to references as Rust does.
    pub(super) fn coerce(&mut self, mut value: Expr, expected: &Ty) -> Result<Expr> {
        if let Some(target @ (Ty::Bool | Ty::F32 | Ty::Integer(_) | Ty::Compound(..))) =
            self.types.known(expected).target()
            && target.target().is_none()
        {
            while self.type_of(&value).target().is_some_and(|inner| inner.target().is_some()) {
                value = self.deref(value)?;
            }
        }
        self.unify(&value.ty, expected)?;
        Ok(value)
    }

    pub(super) fn literal(&mut self, literal: &Lit) -> Result<Expr> {
        self.locate(literal.span());
        let (value, class) = match literal {
            Lit::Bool(flag) => return Ok(Expr::bool(flag.value)),
            Lit::Int(n) if n.suffix() == "f32" => (n.base10_parse().map(Value::Float), Class::Float),
            Lit::Int(n) => (n.base10_parse().map(Value::Integer), Class::Integer),
            Lit::Float(x) => (x.base10_parse().map(Value::Float), Class::Float),
            _ => return Err(self.unsupported(literal)),
        };
        let ty = match literal.suffix() {
            "" => self.fresh(class),
            suffix => Ty::primitive(suffix).ok_or_else(|| self.unsupported(literal))?,
        };
        Ok(Expr::new(Op::Value(value.map_err(|error| self.error(error))?), [], ty))
    }

    fn struct_literal(&mut self, literal: &syn::ExprStruct) -> Result<Expr> {
        let ty = self.type_at(&literal.path)?;
        let written = literal.fields.iter().map(|field| &field.expr).chain(literal.rest.as_deref());
        let mut values = self.in_order(None, written)?;
        let base = values.split_off(literal.fields.len()).pop();
        let base = base.map(|base| self.coerce(base, &ty).map(|base| self.shareable(base))).transpose()?;
        let mut fields = Vec::new();
        for (index, (name, field)) in self.library.fields(&ty)?.into_iter().enumerate() {
            let position = literal.fields.iter().position(|written| member_name(&written.member) == name);
            fields.push(match (position, &base) {
                (Some(position), _) => self.coerce(values[position].clone(), &field)?,
                (None, Some(base)) => base.field(index, field),
                (None, None) => return Err(self.error(format!("the field `{name}` is missing"))),
            });
        }
        Ok(Expr::new(Op::Aggregate, fields, ty))
    }

    /// The value in a form that costs nothing to mention several times.
    pub(super) fn shareable(&mut self, value: Expr) -> Expr {
        let is_constant = matches!(value.whole().op, Op::Value(_) | Op::Constant(_));
        if value.is_place() || is_constant { value } else { self.store(value) }
    }

    pub(super) fn field(&mut self, whole: &Expr, name: &str) -> Result<Expr> {
        let ty = self.type_of(whole);
        match self.library.fields(&ty)?.into_iter().enumerate().find(|(_, (known, _))| known == name) {
            Some((index, (_, field))) => Ok(whole.field(index, field)),
            None => Err(self.error(format!("`{ty}` has no field `{name}`"))),
        }
    }

    fn index(&mut self, access: &syn::ExprIndex) -> Result<Expr> {
        let array = self.expression(&access.expr)?;
        let array = self.referent(array);
        let mut array = self.shareable(array);
        let Ty::Compound(Shape::Array, parts) = self.type_of(&array) else {
            return Err(self.error(format!("only arrays can be indexed, not `{}`", self.type_of(&array))));
        };
        let position = self.body.len();
        let index = self.typed(&access.index, &Ty::USIZE)?;
        // The index may have changed what the array's own place depends on.
        let mut inner = &mut array;
        while matches!(inner.op, Op::Field(_) | Op::Index) {
            if let Some(earlier) = inner.args.get_mut(1) {
                *earlier = self.as_of(position, earlier.clone());
            }
            inner = &mut inner.args[0];
        }
        Ok(Expr::new(Op::Index, [array, index], parts[0].clone()))
    }

    pub(super) fn address(&mut self, value: Expr, mutable: bool) -> Result<Expr> {
        let mut place = if value.is_place() { value } else { self.store(value) };
        if mutable {
            self.check_write(&place, &place.ty)?;
        }
        let ty = Ty::reference(place.ty.clone(), mutable);
        Ok(match place.op {
            Op::Deref => Expr { ty, ..place.args.remove(0) },
            _ => Expr::new(Op::AddressOf, [place], ty),
        })
    }

    pub(super) fn deref(&mut self, reference: Expr) -> Result<Expr> {
        let ty = self.type_of(&reference);
        let target = ty.target().ok_or_else(|| self.error(format!("`{ty}` is not a reference")))?;
        Ok(behind(reference, target.clone()))
    }

    /// The value behind any number of references.
    pub(super) fn referent(&mut self, mut value: Expr) -> Expr {
        while let Some(target) = self.type_of(&value).target() {
            value = behind(value, target.clone());
        }
        value
    }
}

fn behind(mut reference: Expr, target: Ty) -> Expr {
    match reference.op {
        Op::AddressOf => reference.args.remove(0),
        _ => Expr::new(Op::Deref, [reference], target),
    }
}
