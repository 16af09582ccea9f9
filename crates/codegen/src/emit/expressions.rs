//! C expressions that mean what the Rust ones do.

use super::types::field_name;
use super::values::braces;
use super::{Nesting, Writer};
use crate::error::Result;
use crate::ir::{Expr, Instance, Op};
use crate::types::{Integer, Ty};

impl Writer<'_, '_> {
    pub(super) fn expression(&mut self, expr: &Expr) -> Result<String> {
        let (ty, args, library) = (self.type_of(expr), &expr.args, self.program.library);
        Ok(match &expr.op {
            Op::Variable { name, .. } => name.clone(),
            Op::Nothing | Op::Zero => self.zero(&ty)?,
            Op::Value(value) => self.value(value, &ty, "constant")?,
            Op::Default => self.value(&self.evaluator().value(expr)?, &ty, "default")?,
            Op::Constant(instance) => {
                self.value(&self.evaluator().value(expr)?, &ty, &library.definition(instance).name)?
            }
            Op::Call(instance) => self.call(&instance.settled(&self.function.types), args)?,
            Op::Aggregate if ty.as_array().is_some() => {
                format!("{}({})", self.array_constructor(&ty, args.len())?, self.list(args)?.join(", "))
            }
            Op::Aggregate => format!("(MAKE({}){})", self.c_type(&ty)?, braces(&self.list(args)?, &ty)),
            Op::Field(index) => {
                let field = field_name(&library.fields(&self.type_of(&args[0]))?[*index].0);
                match args[0].op {
                    Op::Deref => format!("{}->{field}", self.operand(&args[0].args[0])?),
                    _ => format!("{}.{field}", self.operand(&args[0])?),
                }
            }
            Op::Index => {
                self.computed_indices += usize::from(!matches!(args[1].op, Op::Value(_) | Op::Constant(_)));
                format!("{}.at[{}]", self.operand(&args[0])?, self.array_index(&args[0], &args[1])?)
            }
            Op::Deref => format!("*{}", self.operand(&args[0])?),
            Op::AddressOf => format!("&{}", self.operand(&args[0])?),
            Op::Select => {
                format!(
                    "{} ? {} : {}",
                    self.operand(&args[0])?,
                    self.operand(&args[1])?,
                    self.operand(&args[2])?
                )
            }
            Op::Negate if ty == Ty::F32 => format!("-{}", self.operand(&args[0])?),
            Op::Negate => self.binary("-", &Expr::integer(0, ty.clone()), &args[0], &ty)?,
            Op::Not if ty == Ty::Bool => format!("!{}", self.operand(&args[0])?),
            Op::Not => format!("({ty})~{}", self.operand(&args[0])?),
            Op::Binary(symbol) => self.binary(symbol, &args[0], &args[1], &ty)?,
            Op::Cast => match self.type_of(&args[0]) {
                from if from == ty => self.expression(&args[0])?,
                Ty::F32 => {
                    let definition = library.items.builtin(&format!("as_{ty}"));
                    self.call(&Instance { definition, generics: Vec::new() }, args)?
                }
                from if from.is_aggregate() || from.target().is_some() => {
                    return Err(self.at.error(format!("`{from}` cannot be converted to `{ty}`")));
                }
                _ => format!("({ty}){}", self.operand(&args[0])?),
            },
        })
    }

    /// An expression, in brackets unless it binds tightest anyway.
    pub(super) fn operand(&mut self, expr: &Expr) -> Result<String> {
        let text = self.expression(expr)?;
        let is_loose = match expr.op {
            Op::Deref | Op::AddressOf | Op::Select | Op::Negate | Op::Not | Op::Binary(_) | Op::Cast => true,
            _ => text.starts_with('-'),
        };
        Ok(if is_loose { format!("({text})") } else { text })
    }

    fn list(&mut self, values: &[Expr]) -> Result<Vec<String>> {
        values.iter().map(|value| self.expression(value)).collect()
    }

    fn binary(&mut self, symbol: &str, left: &Expr, right: &Expr, ty: &Ty) -> Result<String> {
        self.effects.size += 1;
        let (a, mut b) = (self.operand(left)?, self.operand(right)?);
        let integer = match ty {
            Ty::Integer(integer) => *integer,
            Ty::Bool if matches!(symbol, "&" | "|" | "^") => return Ok(format!("(bool)({a} {symbol} {b})")),
            Ty::F32 if symbol == "%" => {
                return Err(self.at.error("`%` on floats is outside the kernel subset"));
            }
            Ty::Bool | Ty::F32 => return Ok(format!("{a} {symbol} {b}")),
            _ => {
                return Err(self
                    .at
                    .error(format!("`{symbol}` cannot be resolved for `{ty}`: write the types out")));
            }
        };
        let Integer { bits, .. } = integer;
        if matches!(symbol, "<<" | ">>")
            && !self.constant(right).is_some_and(|by| (0..bits.into()).contains(&by))
        {
            b = format!("({b} & {})", bits - 1);
        }
        // C promotes small integers to `int`, and leaves signed overflow undefined.
        let is_promoted = bits < 32;
        let unsigned = if bits == 64 { "u64" } else { "u32" };
        Ok(match symbol {
            "+" | "-" | "*" | "<<" if is_promoted => format!("({ty})WIDE((u32){a} {symbol} {b})"),
            "+" | "-" | "*" | "<<" if integer.signed() => format!("({ty})(({unsigned}){a} {symbol} {b})"),
            _ if is_promoted => format!("({ty})({a} {symbol} {b})"),
            _ => format!("{a} {symbol} {b}"),
        })
    }

    /// The value of an integer expression, if it is known while translating.
    pub(super) fn constant(&self, expr: &Expr) -> Option<i128> {
        self.evaluator().integer(expr).ok()
    }

    fn call(&mut self, instance: &Instance, arguments: &[Expr]) -> Result<String> {
        let checks = self.checks_arguments(self.program.library.definition(instance));
        let arguments = [self.list(arguments)?, checks].concat().join(", ");
        let (name, callee) = self.program.function(instance)?;
        self.effects.size = self.effects.size.saturating_add(callee.size);
        if callee.has_phases {
            self.start_phases()?;
        }
        if self.nesting != Nesting::Phase {
            self.effects.unfenced_read |= callee.unfenced_read;
            if callee.write.is_some() {
                self.effects.write.get_or_insert(self.at.clone());
            }
        }
        Ok(format!("{name}({arguments})"))
    }
}
