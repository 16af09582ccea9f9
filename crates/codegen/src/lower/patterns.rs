//! Patterns. Their names are bound at once, which is harmless if the pattern then fails: `None` holds zeros.

use syn::{Pat, PatIdent};

use super::Lowering;
use crate::error::Result;
use crate::ir::{Action, Expr, Op};
use crate::items::member_name;
use crate::types::{Class, Shape, Ty};

/// Whether an identifier in a pattern makes a variable. Constants and variants are capitalised.
fn binds(pattern: &PatIdent) -> bool {
    !pattern.ident.to_string().starts_with(char::is_uppercase)
}

impl Lowering<'_> {
    /// A value that patterns will take apart.
    pub(super) fn subject(&mut self, syntax: &syn::Expr) -> Result<Expr> {
        let value = self.expression(syntax)?;
        Ok(self.shareable(value))
    }

    /// The variable for a parameter or a counter, with the pattern's names bound to it.
    pub(super) fn receive(&mut self, pattern: &Pat, ty: Ty) -> Result<Expr> {
        match pattern {
            Pat::Type(typed) => {
                let written = self.ty(&typed.ty)?;
                self.unify(&written, &ty)?;
                self.receive(&typed.pat, ty)
            }
            Pat::Ident(name @ PatIdent { by_ref: None, subpat: None, .. }) => Ok(self.name(name, ty)),
            _ => {
                let variable = self.variable("t", false, ty);
                self.pattern(pattern, variable.clone())?;
                Ok(variable)
            }
        }
    }

    fn name(&mut self, pattern: &PatIdent, ty: Ty) -> Expr {
        let name = pattern.ident.to_string();
        let variable = self.variable(&name, pattern.mutability.is_some(), ty);
        self.context.scope.push((name, variable.clone()));
        variable
    }

    /// Binds a pattern's names, and gives the test of whether it matches.
    pub(super) fn pattern(&mut self, pattern: &Pat, value: Expr) -> Result<Expr> {
        self.subpattern(pattern, value, None)
    }

    /// `borrowed` says that a reference was looked through, so that names are bound to references, and
    /// whether it was mutable.
    fn subpattern(&mut self, pattern: &Pat, mut value: Expr, mut borrowed: Option<bool>) -> Result<Expr> {
        match pattern {
            Pat::Wild(_) => return Ok(Expr::bool(true)),
            Pat::Paren(inner) => return self.subpattern(&inner.pat, value, borrowed),
            Pat::Ident(name) if binds(name) => return self.bind(name, value, borrowed),
            Pat::Reference(inner) => {
                let value = self.deref(value)?;
                return self.subpattern(&inner.pat, value, None);
            }
            Pat::Guard(guarded) => {
                let matches = self.subpattern(&guarded.pat, value, borrowed)?;
                return self.only_if(matches, "&&", &guarded.guard);
            }
            _ => {}
        }
        while let Ty::Compound(shape @ (Shape::Ref | Shape::RefMut), _) = self.type_of(&value) {
            borrowed = Some(shape == Shape::RefMut && borrowed != Some(false));
            value = self.deref(value)?;
        }
        let parts: Vec<(&Pat, Expr)> = match pattern {
            Pat::TupleStruct(some) if some.path.is_ident("Some") && some.elems.len() == 1 => {
                let (is_some, payload) = self.open_option(&value)?;
                let holds_reference =
                    self.library.holds(&self.type_of(&payload), &|ty| ty.target().is_some())?;
                if holds_reference && !matches!(some.elems[0], Pat::Ident(_) | Pat::Wild(_)) {
                    return Err(self.error("an optional reference can only be bound to a name"));
                }
                return Ok(is_some.and(self.subpattern(&some.elems[0], payload, borrowed)?));
            }
            Pat::Tuple(tuple) => {
                if self.types.class(&value.ty).is_some() {
                    self.tuple_of(&value.ty, tuple.elems.len())?;
                }
                self.positional(tuple.elems.iter().collect(), &value)?
            }
            Pat::TupleStruct(tuple) => self.positional(tuple.elems.iter().collect(), &value)?,
            Pat::Slice(array) => self.positional(array.elems.iter().collect(), &value)?,
            Pat::Struct(record) => {
                let ty = self.type_at(&record.path)?;
                self.unify(&value.ty, &ty)?;
                let fields = record.fields.iter();
                fields
                    .map(|f| Ok((&*f.pat, self.field(&value, &member_name(&f.member))?)))
                    .collect::<Result<_>>()?
            }
            Pat::Or(choice) => {
                let (depth, mut any) = (self.context.scope.len(), Expr::bool(false));
                for (index, case) in choice.cases.iter().enumerate() {
                    let matches = self.subpattern(case, value.clone(), borrowed)?;
                    any = if index == 0 { matches } else { Expr::test("||", any, matches) };
                }
                return if self.context.scope.len() == depth {
                    Ok(any)
                } else {
                    Err(self.unsupported(pattern))
                };
            }
            _ => return self.value_pattern(pattern, value),
        };
        let mut all = Expr::bool(true);
        for (pattern, part) in parts {
            all = all.and(self.subpattern(pattern, part, borrowed)?);
        }
        Ok(all)
    }

    fn bind(&mut self, name: &PatIdent, value: Expr, borrowed: Option<bool>) -> Result<Expr> {
        let matches = match &name.subpat {
            Some((_, pattern)) => self.subpattern(pattern, value.clone(), borrowed)?,
            None => Expr::bool(true),
        };
        let value = match name.by_ref.map(|_| name.mutability.is_some()).or(borrowed) {
            Some(mutable) => self.address(value, mutable)?,
            None => value,
        };
        let variable = self.name(name, value.ty.clone());
        self.push(Action::Let(variable, Some(value)));
        Ok(matches)
    }

    /// Pairs patterns with the parts of a tuple or an array, skipping what `..` stands for.
    fn positional<'p>(&mut self, patterns: Vec<&'p Pat>, whole: &Expr) -> Result<Vec<(&'p Pat, Expr)>> {
        let ty = self.type_of(whole);
        let parts = self.library.parts(&ty)?;
        let rest = patterns.iter().position(|pattern| matches!(pattern, Pat::Rest(_)));
        if rest.map_or(parts.len() != patterns.len(), |_| parts.len() + 1 < patterns.len()) {
            return Err(self.error(format!("this pattern does not fit `{ty}`")));
        }
        let pair = |position: usize| {
            let after_rest = rest.is_some_and(|rest| position > rest);
            let index = if after_rest { parts.len() + position - patterns.len() } else { position };
            (patterns[position], self.part(whole, index, &parts[index]))
        };
        Ok((0..patterns.len()).filter(|&position| Some(position) != rest).map(pair).collect())
    }

    fn value_pattern(&mut self, pattern: &Pat, value: Expr) -> Result<Expr> {
        let expected = match pattern {
            Pat::Lit(literal) => self.literal(&literal.lit)?,
            Pat::Path(path) => self.path(path)?,
            Pat::Ident(PatIdent { ident, .. }) => self.path(&syn::parse_quote!(#ident))?,
            Pat::Range(range) => {
                let below = if matches!(range.limits, syn::RangeLimits::Closed(_)) { "<=" } else { "<" };
                let mut within = Expr::bool(true);
                for (symbol, limit) in [(">=", &range.start), (below, &range.end)] {
                    if let Some(limit) = limit {
                        let limit = self.expression(limit)?;
                        within = within.and(self.compare(symbol, value.clone(), limit)?);
                    }
                }
                return Ok(within);
            }
            _ => return Err(self.unsupported(pattern)),
        };
        match expected.op {
            Op::Zero => {
                self.unify(&value.ty, &expected.ty)?;
                Ok(self.open_option(&value)?.0.inverted())
            }
            _ => self.compare("==", value, expected),
        }
    }

    /// Whether an `Option` is `Some`, and what it then holds.
    pub(super) fn open_option(&mut self, option: &Expr) -> Result<(Expr, Expr)> {
        let payload = self.fresh(Class::Any);
        self.unify(&option.ty, &Ty::named("Option", vec![payload.clone()]))?;
        Ok((option.field(0, Ty::Bool), option.field(1, payload)))
    }

    /// Makes a type a tuple, and gives its parts.
    pub(super) fn tuple_of(&mut self, ty: &Ty, length: usize) -> Result<Vec<Ty>> {
        let parts: Vec<Ty> = (0..length).map(|_| self.fresh(Class::Any)).collect();
        self.unify(ty, &Ty::Compound(Shape::Tuple, parts.clone()))?;
        Ok(parts)
    }
}
