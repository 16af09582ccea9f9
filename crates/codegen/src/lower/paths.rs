//! What a path means: a variable, a constant, a variant, a function or a member of a type.

use super::Lowering;
use super::types::written;
use crate::Library;
use crate::error::{Error, Location, Result};
use crate::ir::{Expr, Instance, Op, Value};
use crate::items::{TypeBody, attribute, defined_twice};
use crate::types::{Class, Shape, Ty};

/// Methods of `f32` whose results differ between platforms, and the functions of `math` to use instead.
const REPLACEMENTS: [(&str, &str); 15] = [
    ("min", "min"),
    ("max", "max"),
    ("clamp", "clamp"),
    ("round", "round"),
    ("powi", "square"),
    ("powf", "exp"),
    ("sin", "sin_cos"),
    ("cos", "sin_cos"),
    ("sin_cos", "sin_cos"),
    ("atan", "atan2"),
    ("atan2", "atan2"),
    ("asin", "asin"),
    ("asinh", "asinh"),
    ("ln", "ln"),
    ("exp", "exp"),
];

pub(super) struct Signature {
    pub instance: Instance,
    pub parameters: Vec<Ty>,
    pub result: Ty,
}

/// The default of a type that does not simply take that of each field.
pub(crate) fn own_default(library: &Library, ty: &Ty, at: &Location) -> Result<Option<Value>> {
    let mut lowering = Lowering::new(library, at);
    if let Some(definition) = lowering.member(ty, "default", None)? {
        let instance = lowering.signature(definition, Some(ty), None)?.instance;
        return library.constant(&instance.settled(&lowering.types)).map(Some);
    }
    let Ty::Compound(Shape::Enum(name) | Shape::Struct(name), _) = ty else { return Ok(None) };
    let definition = library.items.type_named(name);
    let derives = definition.attributes.iter().filter(|attribute| attribute.path().is_ident("derive"));
    let mut derives = derives.filter_map(|attribute| attribute.meta.require_list().ok());
    if !derives.any(|list| list.tokens.to_string().contains("Default")) {
        return Err(at.error(format!("no kernel file derives or implements `Default` for `{name}`")));
    }
    lowering.variant(ty, |variant| attribute(&variant.attrs, "default").is_some())
}

impl Lowering<'_> {
    /// The type before a path's last segment, if there is one.
    pub(super) fn path_owner(&mut self, syntax: &syn::ExprPath) -> Result<Option<Ty>> {
        let segments = &syntax.path.segments;
        self.locate(segments[0].ident.span());
        match (&syntax.qself, segments.iter().rev().nth(1)) {
            _ if segments.iter().any(|segment| segment.ident == "f64") => Err(self.unsupported(syntax)),
            (Some(qualified), _) => self.ty(&qualified.ty).map(Some),
            (None, None) => Ok(None),
            (None, Some(owner)) if owner.ident == "Default" || owner.ident == "Zeroable" => {
                Ok(Some(self.fresh(Class::Any)))
            }
            (None, Some(owner)) => match self.named_type(owner)? {
                None if owner.ident.to_string().starts_with(char::is_uppercase) => {
                    Err(self.error(format!("no kernel file defines the type `{}`", owner.ident)))
                }
                found => Ok(found),
            },
        }
    }

    pub(super) fn path(&mut self, syntax: &syn::ExprPath) -> Result<Expr> {
        let owner = self.path_owner(syntax)?;
        let last = &syntax.path.segments[syntax.path.segments.len() - 1];
        let name = last.ident.to_string();
        if syntax.path.get_ident().is_some()
            && let Some((_, value)) = self.context.scope.iter().rfind(|(known, _)| *known == name)
        {
            return Ok(value.clone());
        }
        if name == "None" {
            let payload = self.fresh(Class::Any);
            let option = Ty::named("Option", vec![payload]);
            owner.map_or(Ok(()), |owner| self.unify(&option, &owner))?;
            return Ok(Expr::new(Op::Zero, [], option));
        }
        if let Some(owner) = &owner {
            let value = match (self.types.known(owner), name.as_str()) {
                (Ty::Integer(integer), "MIN") => Some((Value::Integer(integer.min()), owner.clone())),
                (Ty::Integer(integer), "MAX") => Some((Value::Integer(integer.max()), owner.clone())),
                (Ty::Integer(integer), "BITS") => Some((Value::Integer(integer.bits.into()), Ty::U32)),
                (ty, _) => self.variant(&ty, |variant| variant.ident == name)?.map(|value| (value, ty)),
            };
            if let Some((value, ty)) = value {
                return Ok(Expr::new(Op::Value(value), [], ty));
            }
        }
        let Signature { instance, result, .. } = self.definition_at(&syntax.path, owner.as_ref(), None)?;
        if !self.library.definition(&instance).is_constant {
            return Err(self.error(format!("the function `{name}` can only be called")));
        }
        Ok(Expr::new(Op::Constant(instance), [], result))
    }

    pub(super) fn definition_at(
        &mut self,
        path: &syn::Path,
        owner: Option<&Ty>,
        arguments: Option<&[Expr]>,
    ) -> Result<Signature> {
        let last = &path.segments[path.segments.len() - 1];
        let name = last.ident.to_string();
        let definition = match owner {
            Some(owner) => {
                self.member(owner, &name, arguments)?.ok_or_else(|| self.no_member(owner, &name))?
            }
            None => {
                let found = self.library.items.free(&name, path.segments.len() == 1, &self.context.at)?;
                found.ok_or_else(|| self.error(format!("no kernel file defines `{name}`")))?
            }
        };
        self.signature(definition, owner, written(&last.arguments))
    }

    /// The discriminant of the first variant that passes a test, if `ty` is an enum.
    fn variant(&mut self, ty: &Ty, test: impl Fn(&syn::Variant) -> bool) -> Result<Option<Value>> {
        let Ty::Compound(Shape::Enum(name), _) = ty else { return Ok(None) };
        let definition = self.library.items.type_named(name);
        let TypeBody::Enum(variants) = &definition.body else { return Ok(None) };
        let mut discriminant = -1;
        for variant in variants {
            discriminant += 1;
            if let Some((_, written)) = &variant.discriminant {
                let wide = Ty::primitive("i64").filter(|_| matches!(written, syn::Expr::Lit(_)));
                let ty = wide.unwrap_or_else(|| self.fresh(Class::Integer));
                match self.elsewhere(&definition.at, |this| this.constant(written, &ty))? {
                    Value::Integer(value) if i32::try_from(value).is_ok() => discriminant = value,
                    _ => return Err(definition.at.error("an enum's discriminants must fit an i32")),
                }
            }
            if test(variant) {
                return Ok(Some(Value::Integer(discriminant)));
            }
        }
        Ok(None)
    }

    /// The method or associated constant of a type. The arguments, if given, tell overloads apart.
    pub(super) fn member(
        &mut self,
        owner: &Ty,
        name: &str,
        arguments: Option<&[Expr]>,
    ) -> Result<Option<usize>> {
        if matches!(self.types.class(owner), Some(Class::Any | Class::Nothing)) {
            return Err(self.error(format!("the type must be known before `{name}`: write it out")));
        }
        let definitions = &self.library.items.definitions;
        let mut found = self.library.items.members(name).to_vec();
        found.retain(|&candidate| self.would_succeed(|this| this.instance(candidate, Some(owner), None)));
        if let (Some(arguments), 2..) = (arguments, found.len()) {
            found.retain(|&candidate| {
                self.would_succeed(|this| {
                    let parameters = this.signature(candidate, Some(owner), None)?.parameters;
                    let mut pairs = arguments.iter().rev().zip(parameters.iter().rev());
                    pairs.try_for_each(|(argument, parameter)| this.unify(&argument.ty, parameter))
                })
            });
        }
        // A type's own member hides a trait's, which hides the built-in conversions that fit any type.
        let rank = |&index: &usize| match &definitions[index] {
            definition if definition.is_builtin() && matches!(name, "from" | "into") => 2,
            definition => u8::from(definition.owner.as_ref().is_some_and(|owner| owner.implements_trait)),
        };
        found.sort_by_key(rank);
        match found[..] {
            [first, second, ..] if rank(&first) == rank(&second) => {
                Err(self.error(defined_twice(name, &definitions[first].at, &definitions[second].at)))
            }
            _ => Ok(found.first().copied()),
        }
    }

    fn would_succeed<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> bool {
        let types = self.types.clone();
        let succeeded = work(self).is_ok();
        self.types = types;
        succeeded
    }

    pub(super) fn no_member(&self, owner: &Ty, name: &str) -> Error {
        let owner = self.types.settled(owner);
        let is_float = owner == Ty::F32 || self.types.class(&owner) == Some(Class::Float);
        match REPLACEMENTS.iter().find(|&&(method, _)| is_float && method == name) {
            Some((_, ours)) => {
                self.error(format!("`f32::{name}` differs between devices: use `math::{ours}`"))
            }
            None if is_float && name == "signum" => {
                self.error("instead of `signum`, use `1.0_f32.copysign(x)`")
            }
            None => self.error(format!("`{owner}::{name}` is in neither the subset nor a kernel file")),
        }
    }

    fn instance(
        &mut self,
        index: usize,
        owner: Option<&Ty>,
        written: Option<&syn::AngleBracketedGenericArguments>,
    ) -> Result<Instance> {
        let definition = &self.library.items.definitions[index];
        let mut generics = Vec::new();
        for generic in definition.owner.iter().flat_map(|owner| &owner.generics) {
            let any_integer = generic.name == "Integer" && definition.is_builtin();
            generics.push(self.fresh(if any_integer { Class::Integer } else { Class::Any }));
        }
        generics.extend(self.generic_arguments(&definition.generics, written)?);
        let own = self.elsewhere(&definition.at, |this| {
            this.enter(definition, &generics).map(|()| this.generic("Self"))
        })?;
        if let (Some(owner), Some(own)) = (owner, own) {
            self.unify(owner, &own)?;
        }
        Ok(Instance { definition: index, generics })
    }

    pub(super) fn signature(
        &mut self,
        index: usize,
        owner: Option<&Ty>,
        written: Option<&syn::AngleBracketedGenericArguments>,
    ) -> Result<Signature> {
        let instance = self.instance(index, owner, written)?;
        let definition = self.library.definition(&instance);
        self.elsewhere(&definition.at, |this| {
            this.enter(definition, &instance.generics)?;
            let parameters =
                definition.parameters.iter().map(|(_, ty)| this.ty(ty)).collect::<Result<_>>()?;
            Ok(Signature { parameters, result: this.ty(&definition.result)?, instance })
        })
    }
}
