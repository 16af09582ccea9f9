//! Runs lowered code while translating, to find the values of constants.

use std::collections::HashMap;

use crate::Library;
use crate::error::{Error, Location, Result};
use crate::ir::{Action, Expr, Instance, Op, Stmt, Value};
use crate::lower;
use crate::types::{Shape, Ty, Unifier};

const MOST_ITERATIONS: u32 = 1 << 20;

enum Flow {
    Next,
    Break,
    Continue,
    Return(Value),
}

pub(crate) struct Evaluator<'a> {
    library: &'a Library,
    types: &'a Unifier,
    at: &'a Location,
    variables: HashMap<&'a str, Value>,
}

pub(crate) fn call(library: &Library, instance: &Instance, arguments: Vec<Value>) -> Result<Value> {
    let (definition, function) = (library.definition(instance), library.function(instance)?);
    let mut evaluator = Evaluator::new(library, &function.types, &definition.at);
    evaluator.variables.extend(function.parameters.iter().filter_map(Expr::name).zip(arguments));
    match library.within(instance, || evaluator.run(&function.body))? {
        Flow::Return(value) => Ok(value),
        _ => Ok(Value::Aggregate(Vec::new())),
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(library: &'a Library, types: &'a Unifier, at: &'a Location) -> Self {
        Self { library, types, at, variables: HashMap::new() }
    }

    /// The value of an expression after some statements.
    pub fn after(mut self, body: &'a [Stmt], expr: &'a Expr) -> Result<Value> {
        self.run(body)?;
        self.value(expr)
    }

    fn unknown(&self) -> Error {
        self.at.error("this cannot be computed as a constant")
    }

    fn run(&mut self, body: &'a [Stmt]) -> Result<Flow> {
        for statement in body {
            self.at = &statement.at;
            match self.step(&statement.action)? {
                Flow::Next => {}
                jump => return Ok(jump),
            }
        }
        Ok(Flow::Next)
    }

    fn step(&mut self, action: &'a Action) -> Result<Flow> {
        match action {
            Action::Let(variable, value) => {
                let value = match value {
                    Some(value) => self.value(value)?,
                    None => self.filled(&self.types.settled(&variable.ty), false)?,
                };
                self.variables.extend(variable.name().map(|name| (name, value)));
            }
            Action::Assign(place, value) => *self.place(place)? = self.value(value)?,
            Action::Call(call) => drop(self.value(call)?),
            Action::If(test, yes, no) => {
                let branch = if self.integer(test)? != 0 { yes } else { no };
                return self.run(branch);
            }
            Action::While(test, body) => {
                for _ in 0..MOST_ITERATIONS {
                    match if self.integer(test)? != 0 { self.run(body)? } else { Flow::Break } {
                        Flow::Next | Flow::Continue => {}
                        Flow::Break => return Ok(Flow::Next),
                        done => return Ok(done),
                    }
                }
                return Err(self.at.error("this constant's loop runs too long"));
            }
            Action::Break => return Ok(Flow::Break),
            Action::Continue => return Ok(Flow::Continue),
            Action::Return(value) => return self.value(value).map(Flow::Return),
            _ => return Err(self.unknown()),
        }
        Ok(Flow::Next)
    }

    fn place(&mut self, place: &'a Expr) -> Result<&mut Value> {
        let unknown = self.unknown();
        let index = match &place.op {
            Op::Variable { name, .. } => return self.variables.get_mut(name.as_str()).ok_or(unknown),
            Op::Field(index) => *index,
            Op::Index => self.integer(&place.args[1])? as usize,
            _ => return Err(unknown),
        };
        match self.place(&place.args[0])? {
            Value::Aggregate(parts) => parts.get_mut(index).ok_or(unknown),
            _ => Err(unknown),
        }
    }

    pub fn integer(&self, expr: &Expr) -> Result<i128> {
        let Value::Integer(value) = self.value(expr)? else { return Err(self.unknown()) };
        Ok(value)
    }

    pub fn value(&self, expr: &Expr) -> Result<Value> {
        let ty = self.types.settled(&expr.ty);
        let args = || expr.args.iter().map(|arg| self.value(arg)).collect::<Result<Vec<_>>>();
        let value = match &expr.op {
            Op::Value(value) => Some(value.clone()),
            Op::Nothing | Op::Zero => Some(self.filled(&ty, false)?),
            Op::Default => Some(self.filled(&ty, true)?),
            Op::Variable { name, .. } => self.variables.get(name.as_str()).cloned(),
            Op::Constant(instance) => Some(self.library.constant(&instance.settled(self.types))?),
            Op::Call(instance) => self.call(&instance.settled(self.types), args()?)?,
            Op::Aggregate => Some(Value::Aggregate(args()?)),
            Op::Select => {
                Some(self.value(&expr.args[if self.integer(&expr.args[0])? != 0 { 1 } else { 2 }])?)
            }
            Op::Binary("&&") if self.integer(&expr.args[0])? == 0 => Some(Value::Integer(0)),
            Op::Binary("||") if self.integer(&expr.args[0])? != 0 => Some(Value::Integer(1)),
            op => operate(op, &args()?, &ty),
        };
        match (value.ok_or_else(|| self.unknown())?, ty) {
            (Value::Integer(value), Ty::Integer(integer)) => Ok(Value::Integer(integer.wrap(value))),
            (value, _) => Ok(value),
        }
    }

    fn call(&self, instance: &Instance, arguments: Vec<Value>) -> Result<Option<Value>> {
        let definition = self.library.definition(instance);
        if definition.c_body().is_none() && !(definition.is_builtin() && definition.name == "splat") {
            return call(self.library, instance, arguments).map(Some);
        }
        Ok(match (definition.name.as_str(), &arguments[..]) {
            ("abs", [Value::Float(x)]) => Some(Value::Float(x.abs())),
            ("to_bits", [Value::Float(x)]) => Some(Value::Integer(x.to_bits().into())),
            ("from_bits", [Value::Integer(bits)]) => Some(Value::Float(f32::from_bits(*bits as u32))),
            ("ones", [Value::Integer(word)]) => Some(Value::Integer(word.count_ones().into())),
            ("zeros_above", [Value::Integer(word)]) => {
                Some(Value::Integer((*word as u32).leading_zeros().into()))
            }
            ("splat", [element]) => match instance.generics[..] {
                [_, Ty::Const(length)] => Some(Value::Aggregate(vec![element.clone(); length as usize])),
                _ => None,
            },
            _ => None,
        })
    }

    /// The value of a type that is all zeros, or else what `Default` gives.
    fn filled(&self, ty: &Ty, by_default: bool) -> Result<Value> {
        if by_default && let Some(value) = lower::own_default(self.library, ty, self.at)? {
            return Ok(value);
        }
        Ok(match ty {
            Ty::F32 => Value::Float(0.0),
            Ty::Compound(Shape::Tuple | Shape::Array | Shape::Struct(_), _) => {
                let by_default = by_default && !ty.is(&["Option"]);
                let parts = self.library.parts(ty)?;
                Value::Aggregate(
                    parts.iter().map(|part| self.filled(part, by_default)).collect::<Result<_>>()?,
                )
            }
            _ => Value::Integer(0),
        })
    }
}

/// An operation's result of type `ty`, before integers wrap around.
fn operate(op: &Op, args: &[Value], ty: &Ty) -> Option<Value> {
    use Value::{Aggregate, Float, Integer};
    Some(match (op, args, ty) {
        (Op::Field(index), [Aggregate(parts)], _) => parts.get(*index)?.clone(),
        (Op::Index, [Aggregate(parts), Integer(index)], _) => parts.get(*index as usize)?.clone(),
        // Nothing is assigned through a reference here, so a copy can stand for one.
        (Op::Deref | Op::AddressOf, [value], _) => value.clone(),
        (Op::Negate, [Integer(a)], _) => Integer(-a),
        (Op::Negate, [Float(a)], _) => Float(-a),
        (Op::Not, [Integer(a)], Ty::Bool) => Integer(1 - a),
        (Op::Not, [Integer(a)], _) => Integer(!a),
        (Op::Cast, [Integer(a)], Ty::F32) => Float(*a as f32),
        (Op::Cast, [Float(a)], Ty::Integer(to)) => Integer((*a as i128).clamp(to.min(), to.max())),
        (Op::Cast, [value], _) => value.clone(),
        (Op::Binary(symbol), &[Float(a), Float(b)], _) => match *symbol {
            "+" => Float(a + b),
            "-" => Float(a - b),
            "*" => Float(a * b),
            "/" => Float(a / b),
            _ => compare(symbol, a, b)?,
        },
        (Op::Binary(symbol), &[Integer(a), Integer(b)], _) => match (*symbol, ty) {
            ("+", _) => Integer(a + b),
            ("-", _) => Integer(a - b),
            ("*", _) => Integer(a.wrapping_mul(b)),
            ("/", _) => Integer(a.checked_div(b)?),
            ("%", _) => Integer(a.checked_rem(b)?),
            ("&" | "&&", _) => Integer(a & b),
            ("|" | "||", _) => Integer(a | b),
            ("^", _) => Integer(a ^ b),
            ("<<", Ty::Integer(ty)) => Integer(a << (b as u32 % ty.bits)),
            (">>", Ty::Integer(ty)) => Integer(a >> (b as u32 % ty.bits)),
            _ => compare(symbol, a, b)?,
        },
        _ => return None,
    })
}

fn compare<T: PartialOrd>(symbol: &str, a: T, b: T) -> Option<Value> {
    let outcomes =
        [("==", a == b), ("!=", a != b), ("<", a < b), ("<=", a <= b), (">", a > b), (">=", a >= b)];
    outcomes.into_iter().find(|&(known, _)| known == symbol).map(|(_, holds)| Value::Integer(holds.into()))
}
