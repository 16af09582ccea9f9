//! The numbers that a buffer's element consists of.

use std::rc::Rc;

use crate::error::{Location, Result};
use crate::types::Ty;
use crate::{Library, lower};

/// How a number's bits are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// An `f32`.
    Float,
    /// An integer in two's complement.
    Signed,
    /// An integer from 0, or a `bool`.
    Unsigned,
}

/// One number within an element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its path, such as `state.covariance.3`; empty if the element is just this number.
    pub name: String,
    /// Its bytes.
    pub bytes: std::ops::Range<usize>,
    /// Its kind.
    pub number: Number,
}

impl Number {
    pub(crate) fn of(ty: &Ty) -> Option<Self> {
        match ty {
            Ty::F32 => Some(Self::Float),
            Ty::Integer(integer) if integer.signed() => Some(Self::Signed),
            Ty::Integer(_) | Ty::Bool => Some(Self::Unsigned),
            _ => None,
        }
    }
}

impl Library {
    /// The numbers in the type that Rust spells `type_name`, in the order of memory.
    pub fn numbers_in(&self, type_name: &str) -> Result<Vec<Field>> {
        let at = Location { path: Rc::from(type_name), line: 1 };
        let syntax = syn::parse_str(type_name).map_err(|error| at.error(error))?;
        let mut fields = Vec::new();
        self.flatten(&lower::written_type(self, &syntax, &at)?, "", 0, &at, &mut fields)?;
        Ok(fields)
    }

    fn flatten(
        &self,
        ty: &Ty,
        name: &str,
        start: usize,
        at: &Location,
        fields: &mut Vec<Field>,
    ) -> Result<()> {
        if let Some(number) = Number::of(ty) {
            let bytes = start..start + self.layout(ty, at)?.0;
            fields.push(Field { name: name.trim_start_matches('.').into(), bytes, number });
            return Ok(());
        }
        let (named, mut end) = (self.fields(ty)?, start);
        for (position, part) in self.parts(ty)?.iter().enumerate() {
            let (size, align) = self.layout(part, at)?;
            end = end.next_multiple_of(align) + size;
            let own = named.get(position).map_or(position.to_string(), |(own, _)| own.clone());
            self.flatten(part, &format!("{name}.{own}"), end - size, at, fields)?;
        }
        Ok(())
    }
}
