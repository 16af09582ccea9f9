//! Types, and their inference by unification.

use std::fmt::{self, Display};

use crate::error::{Location, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Integer {
    pub name: &'static str,
    pub bits: u32,
}

impl Integer {
    pub fn signed(self) -> bool {
        self.name.starts_with('i')
    }

    pub fn max(self) -> i128 {
        (1 << (self.bits - u32::from(self.signed()))) - 1
    }

    pub fn min(self) -> i128 {
        if self.signed() { -self.max() - 1 } else { 0 }
    }

    pub fn wrap(self, value: i128) -> i128 {
        value.wrapping_sub(self.min()).rem_euclid(1 << self.bits) + self.min()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    Unknown(usize),
    Bool,
    F32,
    Integer(Integer),
    /// An array's length or a const generic argument.
    Const(i128),
    Compound(Shape, Vec<Ty>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    Tuple,
    /// Takes the element and the length.
    Array,
    Ref,
    RefMut,
    Struct(String),
    Enum(String),
}

impl Ty {
    pub const UNIT: Ty = Ty::Compound(Shape::Tuple, Vec::new());
    pub const I32: Ty = Ty::Integer(Integer { name: "i32", bits: 32 });
    pub const U32: Ty = Ty::Integer(Integer { name: "u32", bits: 32 });
    pub const USIZE: Ty = Ty::Integer(Integer { name: "usize", bits: 32 });

    pub fn primitive(name: &str) -> Option<Ty> {
        let integers = ["u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64"];
        match name {
            "bool" => Some(Ty::Bool),
            "f32" => Some(Ty::F32),
            "usize" => Some(Ty::USIZE),
            _ => {
                let name = integers.into_iter().find(|&known| known == name)?;
                Some(Ty::Integer(Integer { name, bits: name[1..].parse().ok()? }))
            }
        }
    }

    pub fn array(element: Ty, length: Ty) -> Ty {
        Ty::Compound(Shape::Array, vec![element, length])
    }

    pub fn reference(target: Ty, mutable: bool) -> Ty {
        Ty::Compound(if mutable { Shape::RefMut } else { Shape::Ref }, vec![target])
    }

    pub fn named(name: &str, arguments: Vec<Ty>) -> Ty {
        Ty::Compound(Shape::Struct(name.into()), arguments)
    }

    pub fn as_struct(&self) -> Option<(&str, &[Ty])> {
        let Ty::Compound(Shape::Struct(name), arguments) = self else { return None };
        Some((name, arguments))
    }

    pub fn as_array(&self) -> Option<(&Ty, usize)> {
        let Ty::Compound(Shape::Array, parts) = self else { return None };
        let Ty::Const(length) = parts[1] else { return None };
        Some((&parts[0], length as usize))
    }

    pub fn target(&self) -> Option<&Ty> {
        let Ty::Compound(Shape::Ref | Shape::RefMut, parts) = self else { return None };
        parts.first()
    }

    /// The type behind any number of references.
    pub fn referent(&self) -> &Ty {
        self.target().map_or(self, Ty::referent)
    }

    /// Whether this is a struct with one of these names.
    pub fn is(&self, names: &[&str]) -> bool {
        self.as_struct().is_some_and(|(name, _)| names.contains(&name))
    }

    /// Whether C holds this as a struct.
    pub fn is_aggregate(&self) -> bool {
        matches!(self, Ty::Compound(Shape::Tuple | Shape::Array | Shape::Struct(_), _))
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |parts: &[Ty]| parts.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Ty::Unknown(_) => write!(f, "_"),
            Ty::Bool => write!(f, "bool"),
            Ty::F32 => write!(f, "f32"),
            Ty::Integer(integer) => write!(f, "{}", integer.name),
            Ty::Const(value) => write!(f, "{value}"),
            Ty::Compound(shape, parts) => match shape {
                Shape::Tuple => write!(f, "({})", list(parts)),
                Shape::Array => write!(f, "[{}; {}]", parts[0], parts[1]),
                Shape::Ref => write!(f, "&{}", parts[0]),
                Shape::RefMut => write!(f, "&mut {}", parts[0]),
                Shape::Struct(name) | Shape::Enum(name) if parts.is_empty() => write!(f, "{name}"),
                Shape::Struct(name) | Shape::Enum(name) => write!(f, "{name}<{}>", list(parts)),
            },
        }
    }
}

/// What is known of an unknown type, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Class {
    Any,
    /// The type of what gives no value, such as `return`: it fits anywhere, and is `()` otherwise.
    Nothing,
    Integer,
    Float,
}

#[derive(Clone, Debug)]
enum Slot {
    Open(Class, Location),
    Bound(Ty),
}

/// The unknown types of one function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Unifier(Vec<Slot>);

impl Unifier {
    pub fn fresh(&mut self, class: Class, at: &Location) -> Ty {
        self.0.push(Slot::Open(class, at.clone()));
        Ty::Unknown(self.0.len() - 1)
    }

    /// The type as far as it is known by now.
    pub fn known(&self, ty: &Ty) -> Ty {
        self.substitute(ty, false)
    }

    /// The type with Rust's fallbacks for what is still unknown.
    pub fn settled(&self, ty: &Ty) -> Ty {
        self.substitute(ty, true)
    }

    fn substitute(&self, ty: &Ty, fall_back: bool) -> Ty {
        match ty {
            Ty::Unknown(slot) => match &self.0[*slot] {
                Slot::Bound(bound) => self.substitute(bound, fall_back),
                Slot::Open(Class::Integer, _) if fall_back => Ty::I32,
                Slot::Open(Class::Nothing, _) if fall_back => Ty::UNIT,
                Slot::Open(..) => ty.clone(),
            },
            Ty::Compound(shape, parts) => Ty::Compound(
                shape.clone(),
                parts.iter().map(|part| self.substitute(part, fall_back)).collect(),
            ),
            _ => ty.clone(),
        }
    }

    /// The class of a type that is still unknown.
    pub fn class(&self, ty: &Ty) -> Option<Class> {
        let Ty::Unknown(slot) = ty else { return None };
        match &self.0[*slot] {
            Slot::Open(class, _) => Some(*class),
            Slot::Bound(bound) => self.class(bound),
        }
    }

    /// Makes two types equal, if they can be. `&T` and `&mut T` count as equal.
    pub fn unify(&mut self, a: &Ty, b: &Ty) -> bool {
        let (a, b) = (self.known(a), self.known(b));
        match (&a, &b) {
            _ if a == b => true,
            (Ty::Unknown(slot), other) | (other, Ty::Unknown(slot)) if self.admits(*slot, other) => {
                self.0[*slot] = Slot::Bound(other.clone());
                true
            }
            (Ty::Compound(shape, left), Ty::Compound(other, right)) => {
                (shape == other || a.target().is_some() && b.target().is_some())
                    && left.len() == right.len()
                    && left.iter().zip(right).all(|(left, right)| self.unify(left, right))
            }
            _ => false,
        }
    }

    fn admits(&self, slot: usize, ty: &Ty) -> bool {
        fn contains(ty: &Ty, part: &Ty) -> bool {
            ty == part || matches!(ty, Ty::Compound(_, parts) if parts.iter().any(|ty| contains(ty, part)))
        }
        let unknown = Ty::Unknown(slot);
        match (self.class(&unknown), self.class(ty)) {
            (Some(Class::Integer), Some(Class::Float)) => false,
            (own, other @ Some(_)) => own <= other,
            (Some(Class::Integer), None) => matches!(ty, Ty::Integer(_)),
            (Some(Class::Float), None) => *ty == Ty::F32,
            _ => !contains(ty, &unknown),
        }
    }

    /// Refuses unknown types that have no usable fallback.
    pub fn check(&self) -> Result<()> {
        self.0.iter().try_for_each(|slot| match slot {
            Slot::Open(Class::Float, at) => {
                Err(at.error("nothing makes this number an f32, so it is an f64"))
            }
            Slot::Open(Class::Any, at) => Err(at.error("a type cannot be inferred here: write it out")),
            _ => Ok(()),
        })
    }
}
