//! From the syntax of types to types.

use std::mem;

use syn::{GenericArgument, PathArguments, PathSegment, Type};

use super::{Context, Lowering};
use crate::Library;
use crate::error::{Location, Result};
use crate::ir::Value;
use crate::items::{BUILTINS, Definition, Generic, TypeBody, TypeDefinition};
use crate::types::{Class, Shape, Ty};

/// The fields of the struct `ty`, whose generic arguments may still be unknown.
pub(crate) fn fields(library: &Library, definition: &TypeDefinition, ty: &Ty) -> Result<Vec<(String, Ty)>> {
    let (TypeBody::Struct(fields), Some((_, arguments))) = (&definition.body, ty.as_struct()) else {
        return Ok(Vec::new());
    };
    let mut lowering = Lowering::new(library, &definition.at);
    lowering.context.generics = bound(&definition.generics, arguments);
    fields.iter().map(|(name, ty)| Ok((name.clone(), lowering.ty(ty)?))).collect()
}

/// A type as it is spelt outside any function.
pub(crate) fn written_type(library: &Library, syntax: &Type, at: &Location) -> Result<Ty> {
    Lowering::new(library, at).ty(syntax)
}

fn bound<'g>(generics: impl IntoIterator<Item = &'g Generic>, arguments: &[Ty]) -> Vec<(String, Ty)> {
    generics.into_iter().map(|generic| generic.name.clone()).zip(arguments.iter().cloned()).collect()
}

impl<'a> Lowering<'a> {
    /// Reads text that stands in another item.
    pub(super) fn elsewhere<T>(
        &mut self,
        at: &Location,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let here = mem::replace(&mut self.context, Context::new(at));
        let result = work(self);
        self.context = here;
        result
    }

    /// Gives a definition's generic parameters and `Self` their meaning.
    pub(super) fn enter(&mut self, definition: &'a Definition, arguments: &[Ty]) -> Result<()> {
        self.context.generics = bound(definition.all_generics(), arguments);
        self.context.owner = definition.owner.as_deref();
        if let Some(owner) = self.context.owner {
            let own = self.ty(&owner.ty)?;
            self.context.generics.push(("Self".into(), own));
        }
        Ok(())
    }

    pub(super) fn generic(&self, name: &str) -> Option<Ty> {
        self.context.generics.iter().find(|(known, _)| known == name).map(|(_, ty)| ty.clone())
    }

    pub(super) fn ty(&mut self, syntax: &Type) -> Result<Ty> {
        match syntax {
            Type::Paren(inner) => self.ty(&inner.elem),
            Type::Infer(_) => Ok(self.fresh(Class::Any)),
            Type::Reference(to) => Ok(Ty::reference(self.ty(&to.elem)?, to.mutability.is_some())),
            Type::Array(array) => Ok(Ty::array(self.ty(&array.elem)?, self.const_argument(&array.len)?)),
            Type::Tuple(tuple) => Ok(Ty::Compound(
                Shape::Tuple,
                tuple.elems.iter().map(|ty| self.ty(ty)).collect::<Result<_>>()?,
            )),
            Type::Path(path) if path.qself.is_none() => self.type_at(&path.path),
            _ => Err(self.unsupported(syntax)),
        }
    }

    pub(super) fn type_at(&mut self, path: &syn::Path) -> Result<Ty> {
        let last = &path.segments[path.segments.len() - 1];
        if path.segments[0].ident == "Self"
            && let Some(owner) = self.context.owner
            && let Some((_, ty)) = owner.associated_types.iter().find(|(name, _)| *name == last.ident)
        {
            return self.ty(ty);
        }
        self.named_type(last)?.ok_or_else(|| {
            let at = Location::new(&self.context.at.path, last.ident.span());
            at.error(format!("the type `{}` is in neither the subset nor a kernel file", last.ident))
        })
    }

    /// The type that a path segment names, if it names one.
    pub(super) fn named_type(&mut self, segment: &PathSegment) -> Result<Option<Ty>> {
        let name = segment.ident.to_string();
        if let Some(ty) = self.generic(&name).or_else(|| Ty::primitive(&name)) {
            return Ok(Some(ty));
        }
        if name == "Unsigned" && *self.context.at.path == *BUILTINS {
            return self.unsigned_self().map(Some);
        }
        let Some(definition) = self.library.items.find_type(&name, &self.context.at)? else {
            return Ok(None);
        };
        let arguments = self.generic_arguments(&definition.generics, written(&segment.arguments))?;
        Ok(Some(match &definition.body {
            TypeBody::Struct(_) => Ty::named(&name, arguments),
            TypeBody::Enum(variants) if variants.iter().any(|variant| !variant.fields.is_empty()) => {
                return Err(self.error(format!("the enum `{name}` has fields, which only `Option` may have")));
            }
            TypeBody::Enum(_) => Ty::Compound(Shape::Enum(name), arguments),
            TypeBody::Alias(ty) => self.elsewhere(&definition.at, |this| {
                this.context.generics = bound(&definition.generics, &arguments);
                this.ty(ty)
            })?,
        }))
    }

    fn unsigned_self(&self) -> Result<Ty> {
        let unsigned = match self.generic("Self").map(|own| self.types.known(&own)) {
            Some(Ty::Integer(own)) if own.signed() => Ty::primitive(&format!("u{}", own.bits)),
            own => own,
        };
        unsigned.ok_or_else(|| self.error("`Unsigned` needs an integer `Self`"))
    }

    /// One argument per parameter: as written, or else to be inferred.
    pub(super) fn generic_arguments(
        &mut self,
        parameters: &[Generic],
        written: Option<&syn::AngleBracketedGenericArguments>,
    ) -> Result<Vec<Ty>> {
        let written = written.into_iter().flat_map(|list| &list.args);
        let mut written = written.filter(|argument| !matches!(argument, GenericArgument::Lifetime(_)));
        let convert = |parameter: &Generic| match written.next() {
            None => Ok(self.fresh(Class::Any)),
            Some(GenericArgument::Const(value)) => self.const_argument(value),
            Some(GenericArgument::Type(Type::Path(name))) if parameter.constant.is_some() => {
                let path = syn::ExprPath { attrs: Vec::new(), qself: None, path: name.path.clone() };
                self.const_argument(&syn::Expr::Path(path))
            }
            Some(GenericArgument::Type(ty)) => self.ty(ty),
            Some(other) => Err(self.unsupported(other)),
        };
        parameters.iter().map(convert).collect()
    }

    pub(super) fn const_argument(&mut self, syntax: &syn::Expr) -> Result<Ty> {
        if let syn::Expr::Path(path) = syntax
            && let Some(ty) = path.path.get_ident().and_then(|name| self.generic(&name.to_string()))
        {
            return Ok(ty);
        }
        let ty = self.fresh(Class::Any);
        if let syn::Expr::Infer(_) = syntax {
            return Ok(ty);
        }
        match self.constant(syntax, &ty)? {
            Value::Integer(value) => Ok(Ty::Const(value)),
            _ => Err(self.unsupported(syntax)),
        }
    }
}

pub(super) fn written(arguments: &PathArguments) -> Option<&syn::AngleBracketedGenericArguments> {
    let PathArguments::AngleBracketed(list) = arguments else { return None };
    Some(list)
}
