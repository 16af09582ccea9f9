//! What types hold, and how they lie in memory.

use crate::Library;
use crate::error::{Location, Result};
use crate::ir::Value;
use crate::items::TypeDefinition;
use crate::lower;
use crate::types::{Shape, Ty};

/// What a struct's `repr` attributes say.
#[derive(Default)]
pub(crate) struct Repr {
    pub is_c: bool,
    pub align: Option<usize>,
}

impl Library {
    /// The names and types of the fields of a struct or tuple; none for other types.
    pub(crate) fn fields(&self, ty: &Ty) -> Result<Vec<(String, Ty)>> {
        match ty {
            Ty::Compound(Shape::Tuple, parts) => {
                Ok((0..).map(|i: u32| i.to_string()).zip(parts.clone()).collect())
            }
            Ty::Compound(Shape::Struct(name), _) => lower::fields(self, self.items.type_named(name), ty),
            _ => Ok(Vec::new()),
        }
    }

    /// The type of each field or element.
    pub(crate) fn parts(&self, ty: &Ty) -> Result<Vec<Ty>> {
        match ty.as_array() {
            Some((element, length)) => Ok(vec![element.clone(); length]),
            None => Ok(self.fields(ty)?.into_iter().map(|(_, ty)| ty).collect()),
        }
    }

    /// Whether a value of this type is, holds or refers to one that passes the test.
    pub(crate) fn holds(&self, ty: &Ty, test: &impl Fn(&Ty) -> bool) -> Result<bool> {
        let inner = match ty {
            _ if test(ty) => return Ok(true),
            Ty::Compound(Shape::Array | Shape::Ref | Shape::RefMut, parts) => parts[..1].to_vec(),
            _ => self.parts(ty)?,
        };
        inner.iter().try_fold(false, |found, part| Ok(found || self.holds(part, test)?))
    }

    pub(crate) fn repr(&self, ty: &Ty) -> Result<Repr> {
        let mut repr = Repr::default();
        let Some((name, _)) = ty.as_struct() else { return Ok(repr) };
        let TypeDefinition { attributes, at, .. } = self.items.type_named(name);
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("repr")) {
            let read = attribute.parse_nested_meta(|meta| {
                if meta.path.is_ident("align") {
                    let content;
                    syn::parenthesized!(content in meta.input);
                    repr.align = Some(content.parse::<syn::LitInt>()?.base10_parse()?);
                } else if meta.path.is_ident("C") || meta.path.is_ident("transparent") {
                    repr.is_c = true;
                } else {
                    return Err(
                        meta.error("a kernel's structs may only be repr(C), repr(transparent) or aligned")
                    );
                }
                Ok(())
            });
            read.map_err(|error| at.error(error))?;
        }
        Ok(repr)
    }

    /// The value that starts `bytes`, which hold a whole one. None if it has a NaN, which C cannot spell exactly.
    pub(crate) fn decode(&self, ty: &Ty, bytes: &[u8], at: &Location) -> Result<Option<Value>> {
        let bits = |size: usize| bytes[..size].iter().rfold(0, |bits, &byte| bits << 8 | i128::from(byte));
        Ok(match ty {
            Ty::F32 => Some(f32::from_bits(bits(4) as u32)).filter(|float| !float.is_nan()).map(Value::Float),
            Ty::Integer(integer) => Some(Value::Integer(integer.wrap(bits(integer.bits as usize / 8)))),
            _ => {
                let (mut parts, mut end) = (Vec::new(), 0_usize);
                for part in self.parts(ty)? {
                    let (size, align) = self.layout(&part, at)?;
                    end = end.next_multiple_of(align) + size;
                    parts.push(self.decode(&part, &bytes[end - size..], at)?);
                }
                parts.into_iter().collect::<Option<_>>().map(Value::Aggregate)
            }
        })
    }

    /// Size and alignment in bytes. Refuses a type that host and device would lay out differently.
    pub(crate) fn layout(&self, ty: &Ty, at: &Location) -> Result<(usize, usize)> {
        if let Some((element, length)) = ty.as_array() {
            return self.layout(element, at).map(|(size, align)| (size.saturating_mul(length), align));
        }
        let repr = self.repr(ty)?;
        match ty {
            Ty::F32 => Ok((4, 4)),
            Ty::Integer(integer) if *ty != Ty::USIZE => {
                Ok((integer.bits as usize / 8, integer.bits as usize / 8))
            }
            _ if repr.is_c => {
                let (mut size, mut align) = (0_usize, repr.align.unwrap_or(1));
                for part in self.parts(ty)? {
                    let (part_size, part_align) = self.layout(&part, at)?;
                    size = size.next_multiple_of(part_align) + part_size;
                    align = align.max(part_align);
                }
                Ok((size.next_multiple_of(align), align))
            }
            _ => Err(at
                .error(format!("`{ty}` has no fixed layout: use sized numbers, arrays and repr(C) structs"))),
        }
    }
}
