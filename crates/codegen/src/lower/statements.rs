//! Blocks, `let` and macros.

use syn::parse::{Parse, ParseStream};
use syn::{Pat, Stmt, Token, spanned::Spanned};

use super::Lowering;
use crate::error::Result;
use crate::ir::{Action, Expr, Op};
use crate::types::{Class, Ty};

impl Lowering<'_> {
    /// Appends a block's statements to the current ones, which unique names allow, and gives its value.
    pub(super) fn block(&mut self, block: &syn::Block) -> Result<Expr> {
        let depth = self.context.scope.len();
        for statement in &block.stmts {
            if let Stmt::Item(item) = statement {
                self.local_item(item)?;
            }
        }
        let mut value = None;
        for statement in &block.stmts {
            let span = statement.span();
            self.locate(span);
            if span.source_text().is_some_and(|text| text.starts_with('#') && text.contains("#[cfg(")) {
                return Err(self.unsupported(statement));
            }
            value = match statement {
                Stmt::Local(local) => self.local(local).map(|()| None)?,
                // `rustc` has already run such a block, for its assertions.
                Stmt::Item(_) | Stmt::Expr(syn::Expr::Const(_), Some(_)) => None,
                Stmt::Expr(syntax, semicolon) => {
                    Some(self.expression(syntax)?).filter(|_| semicolon.is_none())
                }
                Stmt::Macro(call) => Some(self.macro_call(&call.mac)?).filter(|_| call.semi_token.is_none()),
            };
        }
        self.context.scope.truncate(depth);
        Ok(value.unwrap_or_else(|| self.nothing()))
    }

    fn local_item(&mut self, item: &syn::Item) -> Result<()> {
        match item {
            syn::Item::Use(_) => {}
            syn::Item::Const(constant) if constant.ident == "_" => {}
            syn::Item::Const(constant) => {
                let ty = self.ty(&constant.ty)?;
                let value = Expr::new(Op::Value(self.constant(&constant.expr, &ty)?), [], ty);
                self.context.scope.push((constant.ident.to_string(), value));
            }
            _ => return Err(self.unsupported(item)),
        }
        Ok(())
    }

    fn local(&mut self, local: &syn::Local) -> Result<()> {
        let (pattern, ty) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, self.ty(&typed.ty)?),
            pattern => (pattern, self.fresh(Class::Any)),
        };
        let Some(init) = &local.init else { return self.declare(pattern, ty) };
        let value = self.typed(&init.expr, &ty)?;
        let value = Expr { ty, ..value };
        let value = if let Pat::Ident(_) = pattern { value } else { self.shareable(value) };
        let depth = self.context.scope.len();
        let matches = self.pattern(pattern, value)?;
        if let Some((_, otherwise)) = &init.diverge {
            // The `else` block sees the names as they were before.
            let bound = self.context.scope.split_off(depth);
            let (body, _) = self.nested(|this| this.expression(otherwise))?;
            self.context.scope.extend(bound);
            self.push(Action::If(matches.inverted(), body, Vec::new()));
        }
        Ok(())
    }

    /// A `let` with no value.
    fn declare(&mut self, pattern: &Pat, ty: Ty) -> Result<()> {
        if let Pat::Tuple(tuple) = pattern {
            let parts = self.tuple_of(&ty, tuple.elems.len())?;
            return tuple.elems.iter().zip(parts).try_for_each(|(pattern, ty)| self.declare(pattern, ty));
        }
        let variable = self.receive(pattern, ty)?;
        self.push(Action::Let(variable, None));
        Ok(())
    }

    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> Result<Expr> {
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        match name.as_str() {
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => Ok(self.nothing()),
            "debug_values" => {
                let parts = |input: ParseStream| {
                    let (tag, _) = (input.parse::<syn::LitStr>()?, input.parse::<Option<Token![,]>>()?);
                    Ok((tag.value(), input.parse_terminated(<syn::Expr as Parse>::parse, Token![,])?))
                };
                let (tag, numbers) = call.parse_body_with(parts).map_err(|_| self.unsupported(call))?;
                let numbers = self.in_order(None, &numbers)?;
                self.push(Action::Emit(tag, numbers));
                Ok(self.nothing())
            }
            "matches" => {
                let parts = |input: ParseStream| {
                    let (value, _) = (input.parse::<syn::Expr>()?, input.parse::<Token![,]>()?);
                    let pattern = Pat::parse_multi_with_leading_vert(input)?;
                    input.parse::<Option<Token![,]>>().map(|_| (value, pattern))
                };
                let (value, pattern) = call.parse_body_with(parts).map_err(|_| self.unsupported(call))?;
                let (value, depth) = (self.subject(&value)?, self.context.scope.len());
                let matches = self.pattern(&pattern, value);
                self.context.scope.truncate(depth);
                matches
            }
            _ => Err(self.unsupported(call)),
        }
    }
}
