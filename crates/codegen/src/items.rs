//! The items of kernel files, indexed by name. Nothing is checked until a kernel reaches it.

use std::collections::HashMap;
use std::rc::Rc;

use syn::{Attribute, Expr, FnArg, Ident, ImplItem, Item, Pat, ReceiverKind, Token, Type, parse_quote};

use crate::error::{Location, Result};

pub(crate) const BUILTINS: &str = "<builtins>";

#[derive(Clone)]
pub(crate) struct Generic {
    pub name: String,
    /// The type of a const parameter.
    pub constant: Option<Type>,
}

/// What the members of an `impl` share.
pub(crate) struct Owner {
    pub ty: Type,
    pub generics: Vec<Generic>,
    pub associated_types: Vec<(Ident, Type)>,
    pub implements_trait: bool,
}

/// A function, or a constant: a function with no parameters that is run while translating.
pub(crate) struct Definition {
    pub name: String,
    pub at: Location,
    pub attributes: Vec<Attribute>,
    pub owner: Option<Rc<Owner>>,
    pub generics: Vec<Generic>,
    pub parameters: Vec<(Pat, Type)>,
    pub result: Type,
    pub body: Expr,
    pub is_constant: bool,
}

impl Definition {
    /// The owner's generic parameters, then its own.
    pub fn all_generics(&self) -> impl Iterator<Item = &Generic> {
        self.owner.iter().flat_map(|owner| &owner.generics).chain(&self.generics)
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        attribute(&self.attributes, name)
    }

    pub fn is_builtin(&self) -> bool {
        *self.at.path == *BUILTINS
    }

    /// The C body of a built-in function that Rust cannot express.
    pub fn c_body(&self) -> Option<String> {
        Some(self.attribute("c")?.parse_args::<syn::LitStr>().ok()?.value())
    }
}

pub(crate) enum TypeBody {
    Struct(Vec<(String, Type)>),
    Enum(Vec<syn::Variant>),
    Alias(Box<Type>),
}

pub(crate) struct TypeDefinition {
    pub at: Location,
    pub attributes: Vec<Attribute>,
    pub generics: Vec<Generic>,
    pub body: TypeBody,
}

#[derive(Default)]
pub(crate) struct Items {
    pub definitions: Vec<Definition>,
    free: HashMap<String, Vec<usize>>,
    members: HashMap<String, Vec<usize>>,
    types: HashMap<String, Vec<TypeDefinition>>,
}

impl Items {
    pub fn add(&mut self, path: &Rc<str>, item: Item) {
        match item {
            Item::Fn(f) => self.define(function(path, f.attrs, f.sig, *f.block), None),
            Item::Const(c) => self.define(constant(path, c.attrs, &c.ident, *c.ty, *c.expr), None),
            Item::Impl(block) if !is_conditional(&block.attrs) => self.add_members(path, block),
            Item::Mod(module) if !is_conditional(&module.attrs) => {
                module.content.into_iter().flat_map(|(_, items)| items).for_each(|item| self.add(path, item));
            }
            Item::Struct(s) => {
                let fields = s.fields.members().zip(&s.fields).map(|(m, f)| (member_name(&m), f.ty.clone()));
                self.define_type(path, s.attrs, &s.ident, &s.generics, TypeBody::Struct(fields.collect()));
            }
            Item::Enum(e) => {
                let variants = TypeBody::Enum(e.variants.into_iter().collect());
                self.define_type(path, e.attrs, &e.ident, &e.generics, variants);
            }
            Item::Type(t) => self.define_type(path, t.attrs, &t.ident, &t.generics, TypeBody::Alias(t.ty)),
            _ => {}
        }
    }

    fn add_members(&mut self, path: &Rc<str>, block: syn::ItemImpl) {
        let associated_types = block.items.iter().filter_map(|item| match item {
            ImplItem::Type(alias) => Some((alias.ident.clone(), alias.ty.clone())),
            _ => None,
        });
        let owner = Rc::new(Owner {
            ty: *block.self_ty,
            generics: generics(&block.generics),
            associated_types: associated_types.collect(),
            implements_trait: block.trait_.is_some(),
        });
        for item in block.items {
            let definition = match item {
                ImplItem::Fn(f) => function(path, f.attrs, f.sig, f.block),
                ImplItem::Const(c) => constant(path, c.attrs, &c.ident, c.ty, c.expr),
                _ => continue,
            };
            self.define(definition, Some(owner.clone()));
        }
    }

    fn define(&mut self, definition: Definition, owner: Option<Rc<Owner>>) {
        if !is_conditional(&definition.attributes) {
            let index = if owner.is_some() { &mut self.members } else { &mut self.free };
            index.entry(definition.name.clone()).or_default().push(self.definitions.len());
            self.definitions.push(Definition { owner, ..definition });
        }
    }

    fn define_type(
        &mut self,
        path: &Rc<str>,
        attributes: Vec<Attribute>,
        name: &Ident,
        parameters: &syn::Generics,
        body: TypeBody,
    ) {
        if !is_conditional(&attributes) {
            let at = Location::new(path, name.span());
            let definition = TypeDefinition { at, attributes, generics: generics(parameters), body };
            self.types.entry(name.to_string()).or_default().push(definition);
        }
    }

    /// The methods and associated constants of this name, of any type.
    pub fn members(&self, name: &str) -> &[usize] {
        self.members.get(name).map_or(&[], Vec::as_slice)
    }

    /// A free function or constant. As in Rust, a bare name means the one in the same file, if any.
    pub fn free(&self, name: &str, is_bare: bool, at: &Location) -> Result<Option<usize>> {
        let mut found = self.free.get(name).cloned().unwrap_or_default();
        let home = |index: usize| &self.definitions[index].at;
        let is_here = |&index: &usize| Rc::ptr_eq(&home(index).path, &at.path);
        if is_bare && found.iter().any(is_here) {
            found.retain(is_here);
        }
        match found[..] {
            [first, second, ..] => Err(at.error(defined_twice(name, home(first), home(second)))),
            _ => Ok(found.pop()),
        }
    }

    pub fn find_type(&self, name: &str, at: &Location) -> Result<Option<&TypeDefinition>> {
        match self.types.get(name).map_or(&[][..], Vec::as_slice) {
            [first, second, ..] => Err(at.error(defined_twice(name, &first.at, &second.at))),
            found => Ok(found.first()),
        }
    }

    /// The one built-in member of this name.
    pub fn builtin(&self, name: &str) -> usize {
        self.members(name)[0]
    }

    /// The definition of a type that [`Self::find_type`] has found.
    pub fn type_named(&self, name: &str) -> &TypeDefinition {
        &self.types[name][0]
    }
}

pub(crate) fn defined_twice(name: &str, first: &Location, second: &Location) -> String {
    format!("`{name}` is defined twice, at {first} and {second}")
}

pub(crate) fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(name) => name.to_string(),
        syn::Member::Unnamed(index) => index.index.to_string(),
    }
}

pub(crate) fn attribute<'a>(attributes: &'a [Attribute], name: &str) -> Option<&'a Attribute> {
    attributes
        .iter()
        .find(|attribute| attribute.path().segments.last().is_some_and(|last| last.ident == name))
}

fn is_conditional(attributes: &[Attribute]) -> bool {
    attribute(attributes, "cfg").is_some()
}

fn generics(generics: &syn::Generics) -> Vec<Generic> {
    let convert = |parameter: &syn::GenericParam| match parameter {
        syn::GenericParam::Type(t) => Some(Generic { name: t.ident.to_string(), constant: None }),
        syn::GenericParam::Const(c) => {
            Some(Generic { name: c.ident.to_string(), constant: Some(c.ty.clone()) })
        }
        syn::GenericParam::Lifetime(_) => None,
    };
    generics.params.iter().filter_map(convert).collect()
}

fn constant(
    path: &Rc<str>,
    attributes: Vec<Attribute>,
    name: &Ident,
    result: Type,
    body: Expr,
) -> Definition {
    Definition {
        name: name.to_string(),
        at: Location::new(path, name.span()),
        attributes,
        owner: None,
        generics: Vec::new(),
        parameters: Vec::new(),
        result,
        body,
        is_constant: true,
    }
}

fn function(
    path: &Rc<str>,
    attributes: Vec<Attribute>,
    signature: syn::Signature,
    block: syn::Block,
) -> Definition {
    let result = match signature.output {
        syn::ReturnType::Default => parse_quote!(()),
        syn::ReturnType::Type(_, ty) => *ty,
    };
    let body = Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block });
    Definition {
        generics: generics(&signature.generics),
        parameters: signature.inputs.into_iter().map(parameter).collect(),
        is_constant: false,
        ..constant(path, attributes, &signature.ident, result, body)
    }
}

fn parameter(input: FnArg) -> (Pat, Type) {
    let receiver = match input {
        FnArg::Typed(typed) => return (*typed.pat, *typed.ty),
        FnArg::Receiver(receiver) => receiver,
    };
    let ty = match receiver.kind {
        ReceiverKind::Reference(_, _, mutability) => parse_quote!(&#mutability Self),
        ReceiverKind::Typed(_, ty) => *ty,
        _ => parse_quote!(Self),
    };
    let mutability: Option<Token![mut]> = receiver.mutability;
    let ident = receiver.self_token.into();
    (Pat::Ident(syn::PatIdent { attrs: Vec::new(), by_ref: None, mutability, ident, subpat: None }), ty)
}
