//! Maps each parameter of a kernel to what its `launch` takes.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, FnArg, GenericArgument, Ident, Pat, PathArguments, PathSegment, Result, Signature, Type};

pub struct Parameter {
    pub name: Ident,
    kind: Kind,
}

/// How a kernel sees a parameter, with the type of its elements.
enum Kind {
    Value(Type),
    In(Type),
    Own(Type),
    Out(Type),
    Scatter(Type),
    Faults,
    Round,
}

impl Parameter {
    pub fn parse((position, argument): (usize, &FnArg)) -> Result<Self> {
        let FnArg::Typed(argument) = argument else {
            return Err(Error::new_spanned(argument, "a kernel is a free function"));
        };
        let name = match &*argument.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => format_ident!("parameter_{position}"),
        };
        let kind = match (&*argument.ty, last_segment(&argument.ty)) {
            (Type::Reference(to), _) if to.mutability.is_some() => Kind::Own((*to.elem).clone()),
            (Type::Reference(to), _) => {
                return Err(Error::new_spanned(to, "pass settings by value, and buffers as `In<T>`"));
            }
            (_, Some(view)) if view.ident == "In" => Kind::In(element(view)?),
            (_, Some(view)) if view.ident == "Out" => Kind::Out(element(view)?),
            (_, Some(view)) if view.ident == "Scatter" => Kind::Scatter(element(view)?),
            (_, Some(view)) if view.ident == "Faults" => Kind::Faults,
            (_, Some(view)) if view.ident == "Round" && position == 1 => Kind::Round,
            (value, _) => Kind::Value(value.clone()),
        };
        Ok(Self { name, kind })
    }

    /// Its place in the signature of `launch`, if it has one.
    pub fn declaration(&self) -> Option<TokenStream> {
        let name = &self.name;
        Some(match &self.kind {
            Kind::Value(value) => quote!(#name: #value),
            Kind::In(element) => quote!(#name: &::driftline_runtime::Buffer<#element>),
            Kind::Own(element) | Kind::Scatter(element) => {
                quote!(#name: &mut ::driftline_runtime::Buffer<#element>)
            }
            Kind::Out(element) => quote!(#name: ::driftline_runtime::Segments<'_, #element>),
            Kind::Faults | Kind::Round => return None,
        })
    }

    /// The expression that hands it to the runtime, unless the runtime makes it.
    pub fn binding(&self) -> Option<TokenStream> {
        let name = &self.name;
        Some(match self.kind {
            Kind::Value(_) => quote!(::driftline_runtime::launch::Value(#name)),
            Kind::In(_) => quote!(::driftline_runtime::launch::Read(#name)),
            Kind::Own(_) => quote!(::driftline_runtime::launch::Own(#name)),
            Kind::Out(_) => quote!(#name),
            Kind::Scatter(_) => quote!(::driftline_runtime::launch::Scattered(#name)),
            Kind::Faults => quote!(::driftline_runtime::launch::Report),
            Kind::Round => return None,
        })
    }
}

/// Whether a kernel runs in rounds.
pub fn has_rounds(parameters: &[Parameter], is_block: bool) -> Result<bool> {
    let Some(Parameter { name, kind: Kind::Round }) = parameters.first() else { return Ok(false) };
    if is_block || parameters.iter().any(|parameter| matches!(parameter.kind, Kind::Own(_) | Kind::Out(_))) {
        return Err(Error::new_spanned(
            name,
            "only an item kernel has rounds, and it writes through `Scatter`",
        ));
    }
    Ok(true)
}

/// Tells a block kernel from an item kernel.
pub fn first_is_block(signature: &Signature) -> Result<bool> {
    let first = match signature.inputs.first() {
        Some(FnArg::Typed(argument)) => last_segment(&argument.ty),
        _ => None,
    };
    match first {
        Some(segment) if segment.ident == "Block" => Ok(true),
        Some(segment) if segment.ident == "u32" => Ok(false),
        _ => Err(Error::new_spanned(signature, "a kernel's first parameter is a `u32` index or a `Block`")),
    }
}

fn last_segment(of: &Type) -> Option<&PathSegment> {
    match of {
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    }
}

fn element(view: &PathSegment) -> Result<Type> {
    if let PathArguments::AngleBracketed(arguments) = &view.arguments
        && let Some(GenericArgument::Type(element)) = arguments.args.last()
    {
        return Ok(element.clone());
    }
    Err(Error::new_spanned(view, "a view needs its element type, as in `In<u32>`"))
}
