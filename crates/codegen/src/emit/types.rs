//! C types. Arrays are wrapped in structs, so that they are values as in Rust.

use super::{Program, identifier};
use crate::error::{Location, Result};
use crate::types::{Shape, Ty};

/// The type with `&` for `&mut`, which C need not tell apart.
fn without_mut(ty: &Ty) -> Ty {
    let Ty::Compound(shape, parts) = ty else { return ty.clone() };
    let shape = if *shape == Shape::RefMut { Shape::Ref } else { shape.clone() };
    Ty::Compound(shape, parts.iter().map(without_mut).collect())
}

pub(super) fn field_name(name: &str) -> String {
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        format!("_{name}")
    } else {
        identifier(name) + "_"
    }
}

impl Program<'_> {
    /// Defines a type unless that has been done, and gives its name.
    pub(super) fn c_type(&mut self, ty: &Ty, at: &Location) -> Result<String> {
        let ty = &without_mut(ty);
        if let Some(name) = self.type_names.get(ty) {
            return Ok(name.clone());
        }
        let definition = match (ty, ty.as_struct()) {
            (Ty::Bool | Ty::F32 | Ty::Integer(_), _) => return Ok(ty.to_string()),
            (Ty::Unknown(_) | Ty::Const(_), _) => {
                return Err(at.error("a type cannot be inferred: write it out"));
            }
            (Ty::Compound(Shape::Ref, target), _) => return Ok(self.c_type(&target[0], at)? + "*"),
            (Ty::Compound(Shape::Enum(_), _), _) => "i32".into(),
            (_, Some(("ConstPointer", [element]))) => format!("GLOBAL const {}*", self.c_type(element, at)?),
            (_, Some(("Pointer", [element]))) => format!("GLOBAL {}*", self.c_type(element, at)?),
            (_, Some(("Local", [element, _]))) => format!("LOCAL {}*", self.c_type(element, at)?),
            _ => self.c_struct(ty, at)?,
        };
        let name = self.unique(&ty.to_string(), "_t");
        self.types += &format!("typedef {definition} {name};\n");
        self.type_names.insert(ty.clone(), name.clone());
        Ok(name)
    }

    fn c_struct(&mut self, ty: &Ty, at: &Location) -> Result<String> {
        let mut members = String::new();
        match ty.as_array() {
            Some((_, 0)) => return Err(at.error("an array cannot be empty on a device")),
            Some((element, length)) => members = format!(" {} at[{length}];", self.c_type(element, at)?),
            None => {
                for (name, field) in self.library.fields(ty)? {
                    members += &format!(" {} {};", self.c_type(&field, at)?, field_name(&name));
                }
            }
        }
        let members = if members.is_empty() { " u8 unused;" } else { &members };
        let align =
            self.library.repr(ty)?.align.map(|bytes| format!(" ALIGNED({bytes})")).unwrap_or_default();
        Ok(format!("struct{align} {{{members} }}"))
    }
}
