//! Calls of functions and methods.

use super::Lowering;
use super::paths::Signature;
use crate::error::Result;
use crate::ir::{Action, Expr, Op};
use crate::types::{Shape, Ty};

impl Lowering<'_> {
    pub(super) fn function_call(&mut self, call: &syn::ExprCall) -> Result<Expr> {
        let syn::Expr::Path(callee) = &*call.func else { return Err(self.unsupported(&call.func)) };
        let mut arguments = self.in_order(None, &call.args)?;
        let owner = self.path_owner(callee)?;
        let last = &callee.path.segments[callee.path.segments.len() - 1];
        match (last.ident.to_string().as_str(), &owner, &arguments[..]) {
            ("Some", _, [value]) => {
                let ty = Ty::named("Option", vec![value.ty.clone()]);
                owner.map_or(Ok(()), |owner| self.unify(&ty, &owner))?;
                arguments.insert(0, Expr::bool(true));
                return Ok(Expr::new(Op::Aggregate, arguments, ty));
            }
            (name @ ("default" | "zeroed"), Some(owner), [])
                if self.types.class(owner).is_some() || self.member(owner, name, None)?.is_none() =>
            {
                return Ok(Expr::new(
                    if name == "default" { Op::Default } else { Op::Zero },
                    [],
                    owner.clone(),
                ));
            }
            _ => {}
        }
        if let (None, Some(tuple_struct)) = (&owner, self.named_type(last)?) {
            let fields = self.coerce_all(arguments, &self.library.parts(&tuple_struct)?)?;
            return Ok(Expr::new(Op::Aggregate, fields, tuple_struct));
        }
        let signature = self.definition_at(&callee.path, owner.as_ref(), Some(&arguments))?;
        self.call(signature, arguments)
    }

    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Result<Expr> {
        let name = call.method.to_string();
        if let (Some(range), "contains") = (super::loops::as_range(&call.receiver), name.as_str()) {
            return self.range_contains(range, call);
        }
        let receiver = self.expression(&call.receiver)?;
        let receiver = self.referent(receiver);
        let owner = self.type_of(&receiver);
        self.locate(call.method.span());
        match (&owner, name.as_str()) {
            (_, "local" | "phase" | "repeat") if owner.is(&["Block"]) => return self.block_method(call),
            (_, "len") if let Some((_, length)) = owner.as_array() => {
                return Ok(Expr::integer(length as i128, Ty::USIZE));
            }
            _ => {}
        }
        let definition = self.member(&owner, &name, None)?.ok_or_else(|| self.no_member(&owner, &name))?;
        let signature = self.signature(definition, Some(&owner), call.turbofish.as_ref())?;
        let receiver = match signature.parameters.first() {
            Some(Ty::Compound(Shape::Ref, _)) => self.address(receiver, false)?,
            Some(Ty::Compound(Shape::RefMut, _)) => self.address(receiver, true)?,
            _ => receiver,
        };
        let arguments = self.in_order(Some(receiver), &call.args)?;
        self.locate(call.method.span());
        self.call(signature, arguments)
    }

    pub(super) fn call(&mut self, signature: Signature, arguments: Vec<Expr>) -> Result<Expr> {
        let mut arguments = self.coerce_all(arguments, &signature.parameters)?;
        let definition = self.library.definition(&signature.instance);
        let (mut has_effect, mut may_hold_phases) = (false, false);
        for (parameter, argument) in signature.parameters.iter().zip(&arguments) {
            let parameter = self.types.known(parameter);
            if let Ty::Compound(Shape::RefMut, target) = &parameter {
                self.check_write(argument, &target[0])?;
            }
            let writable =
                |ty: &Ty| matches!(ty, Ty::Compound(Shape::RefMut, _)) || ty.is(&["Pointer", "Local"]);
            has_effect |= self.library.holds(&parameter, &writable)?;
            may_hold_phases |= self.library.holds(&parameter, &|ty| ty.is(&["Block"]))?;
        }
        if may_hold_phases {
            // A barrier may have to come between reading the arguments and the call.
            arguments = arguments.into_iter().map(|argument| self.stable(argument)).collect();
        }
        let call = Expr::new(Op::Call(signature.instance), arguments, signature.result);
        if self.type_of(&call) == Ty::UNIT {
            self.push(Action::Call(call));
            Ok(self.nothing())
        } else if (has_effect || may_hold_phases) && definition.attribute("reads").is_none() {
            Ok(self.store(call))
        } else {
            Ok(call)
        }
    }

    fn coerce_all(&mut self, values: Vec<Expr>, types: &[Ty]) -> Result<Vec<Expr>> {
        if values.len() != types.len() {
            return Err(self.error(format!("expected {} arguments, found {}", types.len(), values.len())));
        }
        values.into_iter().zip(types).map(|(value, ty)| self.coerce(value, ty)).collect()
    }
}
