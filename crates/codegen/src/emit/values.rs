//! Constants as C literals and tables.

use super::Writer;
use super::types::field_name;
use crate::error::Result;
use crate::ir::Value;
use crate::types::Ty;

/// In hexadecimal, which every compiler reads exactly.
fn float(value: f32) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    let (exponent, fraction) = ((value.to_bits() >> 23 & 0xff) as i32, value.to_bits() << 9 >> 8);
    let digits = format!(".{fraction:06x}");
    match (exponent, fraction) {
        (0, 0) => format!("{sign}0.0f"),
        (0, _) => format!("{sign}0x0{digits}p-126f"),
        (0xff, _) => format!("{sign}F32_INFINITY"),
        _ => format!("{sign}0x1{}p{}f", digits.trim_end_matches(['0', '.']), exponent - 127),
    }
}

fn integer(value: i128, ty: &Ty) -> String {
    let Ty::Integer(integer) = ty else {
        return if *ty == Ty::Bool { (value != 0).to_string() } else { value.to_string() };
    };
    let value = integer.wrap(value);
    let suffix = if integer.signed() || integer.bits < 32 { "" } else { "u" };
    // C reads the digits before the sign, and those of the smallest number do not fit.
    let is_smallest = value < 0 && value == integer.min();
    let digits = if is_smallest { format!("({} - 1)", value + 1) } else { format!("{value}{suffix}") };
    if integer.bits == 32 { digits } else { format!("({ty}){digits}") }
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Integer(value) => *value == 0,
        Value::Float(value) => value.to_bits() == 0,
        Value::Aggregate(parts) => parts.iter().all(is_zero),
    }
}

impl Writer<'_, '_> {
    pub(super) fn zero(&mut self, ty: &Ty) -> Result<String> {
        let name = self.c_type(ty)?;
        Ok(if ty.is_aggregate() { format!("ZERO({name})") } else { format!("({name})0") })
    }

    /// A constant. One with arrays becomes a table, so that indexing it needs no copy.
    pub(super) fn value(&mut self, value: &Value, ty: &Ty, name: &str) -> Result<String> {
        if !ty.is_aggregate() {
            return self.initializer(value, ty);
        }
        if is_zero(value) {
            return self.zero(ty);
        }
        let (c_type, contents) = (self.c_type(ty)?, self.initializer(value, ty)?);
        if !self.program.library.holds(ty, &|part| part.as_array().is_some())? {
            return Ok(format!("(MAKE({c_type}){contents})"));
        }
        let key = (c_type, contents);
        if !self.program.table_names.contains_key(&key) {
            let name = self.program.unique(name, "_table");
            self.program.tables += &format!("TABLE {} {name} = {};\n", key.0, key.1);
            self.program.table_names.insert(key.clone(), name);
        }
        Ok(self.program.table_names[&key].clone())
    }

    /// Statements that set a struct with no arrays, number by number. A compiler may place a whole literal in
    /// memory, which NVIDIA's OpenCL is not to be trusted with.
    pub(super) fn assignments(&self, place: &str, value: &Value, ty: &Ty) -> Result<Vec<String>> {
        let Value::Aggregate(values) = value else {
            return Ok(vec![format!("{place} = {};", self.initializer(value, ty)?)]);
        };
        let mut statements = Vec::new();
        for ((name, ty), value) in self.program.library.fields(ty)?.iter().zip(values) {
            statements.extend(self.assignments(&format!("{place}.{}", field_name(name)), value, ty)?);
        }
        Ok(statements)
    }

    /// A function that builds an array from its elements. Given a literal of constants instead,
    /// NVIDIA's OpenCL compiler reads it from a null address.
    pub(super) fn array_constructor(&mut self, ty: &Ty, length: usize) -> Result<String> {
        let key = (self.c_type(ty)?, String::new());
        if !self.program.table_names.contains_key(&key) {
            let element = self.c_type(&self.program.library.parts(ty)?[0])?;
            let (array, name) = (&key.0, self.program.unique(&ty.to_string(), "_of"));
            let parameters: Vec<_> = (0..length).map(|at| format!("{element} e{at}")).collect();
            let stores: String = (0..length).map(|at| format!(" array.at[{at}] = e{at};")).collect();
            self.program.tables += &format!(
                "FUNCTION {array} {name}({}) {{ {array} array;{stores} return array; }}\n",
                parameters.join(", ")
            );
            self.program.table_names.insert(key.clone(), name);
        }
        Ok(self.program.table_names[&key].clone())
    }

    fn initializer(&self, value: &Value, ty: &Ty) -> Result<String> {
        match value {
            _ if ty.target().is_some() => Err(self.at.error("a constant cannot hold a reference")),
            Value::Integer(value) => Ok(integer(*value, ty)),
            Value::Float(value) if value.is_nan() => Err(self.at.error("a constant cannot be NaN")),
            Value::Float(value) => Ok(float(*value)),
            Value::Aggregate(values) => {
                let types = self.program.library.parts(ty)?;
                let parts = values.iter().zip(&types).map(|(value, ty)| self.initializer(value, ty));
                Ok(braces(&parts.collect::<Result<Vec<_>>>()?, ty))
            }
        }
    }
}

pub(super) fn braces(parts: &[String], ty: &Ty) -> String {
    let list = if parts.is_empty() { "0".into() } else { parts.join(", ") };
    if ty.as_array().is_some() { format!("{{{{{list}}}}}") } else { format!("{{{list}}}") }
}
