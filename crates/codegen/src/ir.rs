//! Typed statements that map directly onto C.
//!
//! Expressions have no side effects, except a call that is a whole statement's value, so C's freedom in
//! the order of evaluation changes nothing. Variable names are unique within a function.

use crate::error::Location;
use crate::types::{Ty, Unifier};

/// A function or constant, with its generic arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Instance {
    pub definition: usize,
    pub generics: Vec<Ty>,
}

impl Instance {
    pub fn settled(&self, types: &Unifier) -> Self {
        Self {
            definition: self.definition,
            generics: self.generics.iter().map(|ty| types.settled(ty)).collect(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    /// Also a `bool` or an enum.
    Integer(i128),
    Float(f32),
    Aggregate(Vec<Value>),
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Value(Value),
    /// What `()`, an assignment or a jump gives.
    Nothing,
    Zero,
    Default,
    Variable {
        name: String,
        mutable: bool,
    },
    Constant(Instance),
    Call(Instance),
    Aggregate,
    Field(usize),
    Index,
    Deref,
    AddressOf,
    Negate,
    Not,
    /// Rust and C spell these operators alike.
    Binary(&'static str),
    Cast,
    Select,
}

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub ty: Ty,
}

impl Expr {
    pub fn new(op: Op, args: impl Into<Vec<Expr>>, ty: Ty) -> Self {
        Self { op, args: args.into(), ty }
    }

    pub fn integer(value: i128, ty: Ty) -> Self {
        Self::new(Op::Value(Value::Integer(value)), [], ty)
    }

    pub fn bool(value: bool) -> Self {
        Self::integer(value.into(), Ty::Bool)
    }

    pub fn test(symbol: &'static str, left: Expr, right: Expr) -> Self {
        Self::new(Op::Binary(symbol), [left, right], Ty::Bool)
    }

    pub fn and(self, other: Expr) -> Self {
        match (self.is_true(), other.is_true()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::test("&&", self, other),
        }
    }

    pub fn inverted(self) -> Self {
        Self::new(Op::Not, [self], Ty::Bool)
    }

    pub fn field(&self, index: usize, ty: Ty) -> Self {
        Self::new(Op::Field(index), [self.clone()], ty)
    }

    pub fn is_true(&self) -> bool {
        matches!((&self.op, &self.ty), (Op::Value(Value::Integer(1)), Ty::Bool))
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self.op, Op::Nothing)
    }

    pub fn name(&self) -> Option<&str> {
        let Op::Variable { name, .. } = &self.op else { return None };
        Some(name)
    }

    /// What this is a field or an element of.
    pub fn whole(&self) -> &Expr {
        if matches!(self.op, Op::Field(_) | Op::Index) { self.args[0].whole() } else { self }
    }

    /// Whether this has an address in private memory.
    pub fn is_place(&self) -> bool {
        matches!(self.whole().op, Op::Variable { .. } | Op::Deref)
    }

    /// Whether no later statement can change the value.
    pub fn is_stable(&self) -> bool {
        match self.op {
            Op::Variable { mutable, .. } => !mutable,
            Op::AddressOf => self.args[0].has_stable_address(),
            Op::Deref | Op::Call(_) => false,
            _ => self.args.iter().all(Expr::is_stable),
        }
    }

    pub fn has_stable_address(&self) -> bool {
        match self.op {
            Op::Field(_) => self.args[0].has_stable_address(),
            Op::Index => self.args[0].has_stable_address() && self.args[1].is_stable(),
            _ => self.args.iter().all(Expr::is_stable),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Range {
    pub start: Expr,
    pub end: Expr,
    pub inclusive: bool,
    pub reversed: bool,
    pub step: Option<Expr>,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Let(Expr, Option<Expr>),
    Assign(Expr, Expr),
    Call(Expr),
    /// A `debug_values!`, with its tag.
    Emit(String, Vec<Expr>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    While(Expr, Vec<Stmt>),
    For {
        counter: Expr,
        range: Box<Range>,
        body: Vec<Stmt>,
    },
    Scope(Vec<Stmt>),
    Break,
    Continue,
    /// Only ever jumps forwards and outwards.
    Goto(String),
    Label(String),
    Return(Expr),
    Phase {
        counter: Expr,
        count: Expr,
        body: Vec<Stmt>,
    },
    Repeat {
        body: Vec<Stmt>,
        more: Expr,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Stmt {
    pub action: Action,
    pub at: Location,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub parameters: Vec<Expr>,
    /// Block arrays, which the entry declares and passes after the parameters.
    pub block_arrays: Vec<Expr>,
    pub result: Ty,
    pub body: Vec<Stmt>,
    pub types: Unifier,
}
