//! Some rows of a table, and the checks that turn any numeric column into the numbers wanted.

use std::fmt::Display;
use std::ops::RangeInclusive;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float16Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use arrow_schema::DataType;
use arrow_select::take::take;

/// From here on, neighbouring whole numbers share one `f64`.
const EXACT_REALS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// What is wrong with one row of a batch.
#[derive(Debug)]
pub struct Flaw {
    pub(super) row: usize,
    pub(super) column: Option<&'static str>,
    pub(super) cause: String,
}

impl Flaw {
    /// A bad value; `row` counts from the start of the batch.
    pub fn new(row: usize, column: &'static str, cause: impl Display) -> Self {
        Self { row, column: Some(column), cause: cause.to_string() }
    }
}

/// Consecutive rows of the wanted columns.
pub struct Batch {
    pub(super) rows: usize,
    pub(super) columns: Vec<(&'static str, ArrayRef)>,
    pub(super) kept: Option<Kept>,
}

/// The rows that a recipe has chosen.
#[derive(Clone, Debug)]
pub struct Kept {
    /// Their places among those that it chose from.
    pub rows: Vec<u32>,
    /// How many those were.
    pub of: usize,
}

impl Kept {
    /// Of successive batches: the numbers that their rows had before any were left out, and how many there were.
    pub fn numbers(batches: impl Iterator<Item = Self>) -> (Vec<i64>, u64) {
        let (mut numbers, mut seen) = (Vec::new(), 0);
        for Self { rows, of } in batches {
            numbers.extend(rows.into_iter().map(|row| seen as i64 + i64::from(row)));
            seen += of as u64;
        }
        (numbers, seen)
    }
}

pub(super) enum Numbers {
    Integers(Vec<i64>),
    Reals(Vec<f64>),
}

impl Numbers {
    pub(super) fn into_reals(self) -> Vec<f64> {
        match self {
            Self::Integers(values) => values.into_iter().map(|value| value as f64).collect(),
            Self::Reals(values) => values,
        }
    }
}

impl Batch {
    pub(super) fn new(rows: usize, columns: Vec<(&'static str, ArrayRef)>) -> Self {
        Self { rows, columns, kept: None }
    }

    /// Shares its columns among batches of at most `size` rows.
    pub(super) fn cut(self, size: usize) -> impl Iterator<Item = Self> {
        (0..self.rows).step_by(size).map(move |start| {
            let rows = size.min(self.rows - start);
            Self::new(rows, self.columns.iter().map(|(name, all)| (*name, all.slice(start, rows))).collect())
        })
    }

    /// Which rows it has, if some may have been left out.
    pub fn kept(&self) -> Option<&Kept> {
        self.kept.as_ref()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Whether this column was asked for.
    pub fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|(name, _)| *name == column)
    }

    /// A column of whole numbers within `range`. `what` says in a message what the range is.
    pub fn integers(
        &self,
        column: &'static str,
        range: RangeInclusive<i64>,
        what: &str,
    ) -> Result<Vec<i64>, Flaw> {
        let values = match numbers(column, self.array(column)?)? {
            Numbers::Integers(values) => values,
            Numbers::Reals(values) => {
                require_finite(column, &values)?;
                let exact = |value: f64| value.abs() < EXACT_REALS;
                require(column, &values, exact, "is too large for an exact whole number")?;
                require(column, &values, |value| value as i64 as f64 == value, "is not a whole number")?;
                values.into_iter().map(|value| value as i64).collect()
            }
        };
        require_within(column, &values, &range, what)?;
        Ok(values)
    }

    /// A column of finite numbers within `range`. `what` says in a message what the range is.
    pub fn reals(
        &self,
        column: &'static str,
        range: RangeInclusive<f64>,
        what: &str,
    ) -> Result<Vec<f64>, Flaw> {
        let values = numbers(column, self.array(column)?)?.into_reals();
        require_finite(column, &values)?;
        require_within(column, &values, &range, what)?;
        Ok(values)
    }

    /// A column of any numbers, some of which may be null.
    pub fn nullable(&self, column: &'static str) -> Result<Vec<Option<f64>>, Flaw> {
        let array = self.raw(column)?;
        let (values, nulls) = (numbers(column, array)?.into_reals(), array.logical_nulls());
        let is_valid = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        Ok(values.into_iter().enumerate().map(|(row, value)| is_valid(row).then_some(value)).collect())
    }

    /// A column of whole numbers in 32 bits, for the fastest loops. A value that
    /// is negative or too large comes as 2³¹ or more.
    pub fn indices(&self, column: &'static str) -> Result<Vec<u32>, Flaw> {
        let array = self.array(column)?;
        let narrow = |value: i64| u32::try_from(value).unwrap_or(u32::MAX);
        Ok(match array.data_type() {
            DataType::UInt8 => convert::<UInt8Type, _>(array, u32::from),
            DataType::UInt16 => convert::<UInt16Type, _>(array, u32::from),
            DataType::UInt32 => convert::<UInt32Type, _>(array, u32::from),
            DataType::Int16 => convert::<Int16Type, _>(array, |value| i32::from(value).cast_unsigned()),
            DataType::Int32 => convert::<Int32Type, _>(array, i32::cast_unsigned),
            DataType::Int64 => convert::<Int64Type, _>(array, narrow),
            _ => self.integers(column, i64::MIN..=i64::MAX, "64 bits")?.into_iter().map(narrow).collect(),
        })
    }

    /// [`reals`](Self::reals) within ±`limit`, rounded to 32 bits.
    pub fn floats(&self, column: &'static str, limit: f64, what: &str) -> Result<Vec<f32>, Flaw> {
        let array = self.array(column)?;
        let holds_32_bits = limit >= f64::from(u32::MAX);
        Ok(match array.data_type() {
            DataType::UInt16 if holds_32_bits => convert::<UInt16Type, _>(array, f32::from),
            DataType::Int16 if holds_32_bits => convert::<Int16Type, _>(array, f32::from),
            DataType::Int32 if holds_32_bits => convert::<Int32Type, _>(array, |value| value as f32),
            _ => self.reals(column, -limit..=limit, what)?.into_iter().map(|value| value as f32).collect(),
        })
    }

    fn raw(&self, column: &'static str) -> Result<&ArrayRef, Flaw> {
        let found = self.columns.iter().find(|(name, _)| *name == column);
        found.map(|(_, array)| array).ok_or_else(|| Flaw::new(0, column, "the column was not read"))
    }

    /// A column with no nulls.
    fn array(&self, column: &'static str) -> Result<&ArrayRef, Flaw> {
        let array = self.raw(column)?;
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        if let Some(row) = nulls.and_then(|nulls| nulls.iter().position(|valid| !valid)) {
            return Err(Flaw::new(row, column, "the value is missing (null)"));
        }
        Ok(array)
    }
}

pub(super) fn numbers(column: &'static str, array: &ArrayRef) -> Result<Numbers, Flaw> {
    use Numbers::{Integers, Reals};
    Ok(match array.data_type() {
        DataType::Boolean => Integers(array.as_boolean().values().iter().map(i64::from).collect()),
        DataType::Int8 => Integers(convert::<Int8Type, _>(array, i64::from)),
        DataType::Int16 => Integers(convert::<Int16Type, _>(array, i64::from)),
        DataType::Int32 => Integers(convert::<Int32Type, _>(array, i64::from)),
        DataType::Int64 => Integers(convert::<Int64Type, _>(array, i64::from)),
        DataType::UInt8 => Integers(convert::<UInt8Type, _>(array, i64::from)),
        DataType::UInt16 => Integers(convert::<UInt16Type, _>(array, i64::from)),
        DataType::UInt32 => Integers(convert::<UInt32Type, _>(array, i64::from)),
        DataType::UInt64 => {
            let values = array.as_primitive::<UInt64Type>().values();
            require(column, values, |value| i64::try_from(value).is_ok(), "is 2^63 or more")?;
            Integers(convert::<UInt64Type, _>(array, u64::cast_signed))
        }
        DataType::Float16 => Reals(convert::<Float16Type, _>(array, f64::from)),
        DataType::Float32 => Reals(convert::<Float32Type, _>(array, f64::from)),
        DataType::Float64 => Reals(convert::<Float64Type, _>(array, f64::from)),
        DataType::Decimal128(_, scale) => {
            let unit = 10f64.powi(i32::from(*scale));
            Reals(convert::<Decimal128Type, _>(array, |value| value as f64 / unit))
        }
        DataType::Dictionary(..) => {
            let coded = array.as_any_dictionary();
            let plain = take(coded.values(), coded.keys(), None);
            numbers(column, &plain.map_err(|cause| Flaw::new(0, column, cause))?)?
        }
        other => return Err(Flaw::new(0, column, format!("the column holds {other}, not numbers"))),
    })
}

fn convert<T: ArrowPrimitiveType, U>(array: &ArrayRef, to: impl Fn(T::Native) -> U) -> Vec<U> {
    array.as_primitive::<T>().values().iter().map(|&value| to(value)).collect()
}

fn require<T: Copy + std::fmt::Debug>(
    column: &'static str,
    values: &[T],
    good: impl Fn(T) -> bool,
    otherwise: impl Display,
) -> Result<(), Flaw> {
    // The pass that nearly always succeeds has no early exit, so that it is vectorised.
    if values.iter().fold(true, |all, &value| all & good(value)) {
        return Ok(());
    }
    let row = values.iter().take_while(|&&value| good(value)).count();
    Err(Flaw::new(row, column, format!("{:?} {otherwise}", values[row])))
}

fn require_finite(column: &'static str, values: &[f64]) -> Result<(), Flaw> {
    require(column, values, f64::is_finite, "is not a finite number")
}

fn require_within<T: Copy + PartialOrd + Display + std::fmt::Debug>(
    column: &'static str,
    values: &[T],
    range: &RangeInclusive<T>,
    what: &str,
) -> Result<(), Flaw> {
    let (&low, &high) = (range.start(), range.end());
    let within = |value| (low <= value) & (value <= high);
    require(column, values, within, format_args!("is outside {what} ({low} to {high})"))
}
