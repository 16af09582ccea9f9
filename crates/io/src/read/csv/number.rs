//! The text of a cell as a number.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array};
use csv::ByteRecord;

/// One column's numbers.
#[derive(Default)]
pub(super) struct Parsed {
    values: Values,
    /// The rows whose cell is empty, rising. They become nulls, which most columns refuse.
    empty: Vec<usize>,
}

/// They stay integers while they can, which keeps long ids exact.
enum Values {
    Integers(Vec<i64>),
    Reals(Vec<f64>),
    /// `true` and `false`, as from the column's first value on. Among numbers, such a word is a fault.
    Flags(Vec<bool>),
}

impl Default for Values {
    fn default() -> Self {
        Self::Integers(Vec::new())
    }
}

impl Parsed {
    pub(super) fn push(&mut self, cell: &[u8], decimal_comma: bool) -> Result<(), String> {
        let mut cell = trim(cell);
        if cell.is_empty() {
            self.empty.push(self.values.len());
            cell = if matches!(self.values, Values::Flags(_)) { b"false" } else { b"0" };
        } else if self.values.len() == self.empty.len() && flag(cell).is_some() {
            self.values = Values::Flags(vec![false; self.empty.len()]);
        }
        let real = || real(cell, decimal_comma).ok_or_else(|| why_no_number(cell, decimal_comma));
        match &mut self.values {
            Values::Reals(values) => values.push(real()?),
            Values::Flags(values) => values.push(flag(cell).ok_or_else(|| {
                format!("{:?} is neither true nor false, as the values above it are", shown(cell))
            })?),
            Values::Integers(values) => match str::from_utf8(cell).ok().and_then(|text| text.parse().ok()) {
                Some(value) => values.push(value),
                None => {
                    self.values = Values::Reals(values.iter().map(|&v| v as f64).chain([real()?]).collect())
                }
            },
        }
        Ok(())
    }

    pub(super) fn into_array(self) -> ArrayRef {
        let is_valid = |row| self.empty.binary_search(&row).is_err();
        let nulls = (!self.empty.is_empty()).then(|| (0..self.values.len()).map(is_valid).collect());
        match self.values {
            Values::Integers(values) => Arc::new(Int64Array::new(values.into(), nulls)),
            Values::Reals(values) => Arc::new(Float64Array::new(values.into(), nulls)),
            Values::Flags(values) => Arc::new(BooleanArray::new(values.into(), nulls)),
        }
    }
}

impl Values {
    fn len(&self) -> usize {
        match self {
            Self::Integers(values) => values.len(),
            Self::Reals(values) => values.len(),
            Self::Flags(values) => values.len(),
        }
    }
}

/// Drops spaces, and the quotes that the CSV parser leaves when they follow a space.
pub(super) fn trim(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inside @ .., b'"'] => inside.trim_ascii(),
        cell => cell,
    }
}

pub(super) fn is_number(cell: &[u8]) -> bool {
    real(trim(cell), false).or_else(|| real(trim(cell), true)).is_some()
}

/// Whether the commas in these cells are decimal marks: one of them cannot mark thousands, or
/// semicolons separate the cells and no number has a point.
pub(super) fn uses_decimal_comma(cells: &ByteRecord, separator: u8) -> bool {
    let with_comma = || cells.iter().filter(|cell| cell.contains(&b',') && real(cell, true).is_some());
    let has_point = || cells.iter().any(|cell| cell.contains(&b'.'));
    with_comma().any(|cell| !may_mark_thousands(cell))
        || (separator == b';' && with_comma().next().is_some() && !has_point())
}

fn may_mark_thousands(cell: &[u8]) -> bool {
    let digits = |part: &[u8]| part.iter().all(u8::is_ascii_digit);
    match cell.strip_prefix(b"-").or_else(|| cell.strip_prefix(b"+")).unwrap_or(cell) {
        [b'1'..=b'9', high @ .., b',', a, b, c] => high.len() <= 2 && digits(high) && digits(&[*a, *b, *c]),
        _ => false,
    }
}

fn real(cell: &[u8], decimal_comma: bool) -> Option<f64> {
    let text = str::from_utf8(cell).ok()?;
    match decimal_comma {
        false => text.parse().ok(),
        true if text.contains('.') => None,
        true => text.replace(',', ".").parse().ok(),
    }
}

fn flag(cell: &[u8]) -> Option<bool> {
    let is_true = cell.eq_ignore_ascii_case(b"true");
    (is_true || cell.eq_ignore_ascii_case(b"false")).then_some(is_true)
}

fn shown(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).chars().take(40).collect()
}

fn why_no_number(cell: &[u8], decimal_comma: bool) -> String {
    const FIX: &str = "write all numbers with a decimal point and no mark for thousands";
    let shown = shown(cell);
    let numeric = cell.iter().all(|byte| byte.is_ascii_digit() || b"+-.,".contains(byte));
    if numeric && decimal_comma && cell.contains(&b'.') {
        format!("{shown:?} has a point, but other numbers have a decimal comma; {FIX}")
    } else if numeric && cell.contains(&b',') {
        format!("the comma in {shown:?} may mark decimals or thousands; {FIX}")
    } else {
        format!("{shown:?} is not a number")
    }
}
