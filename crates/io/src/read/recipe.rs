//! Makes a table out of one with other names and units, or with further rows.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array};
use arrow_select::filter::filter;

use super::batch::{Numbers, numbers};
use super::{Batch, Flaw, Kept, normalise};

/// What a batch calls each column that chooses rows.
pub(super) const KEEP: &str = "keep";

/// How to make a table from another.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    /// The other table. Default: the one of the same name, or the only one.
    pub source: Option<String>,
    /// The columns that are not taken as they are.
    pub columns: Vec<Conversion>,
    /// Only those rows are kept in which each of these columns has one of its values.
    pub keep: Vec<(String, Vec<i64>)>,
}

/// How to make a column: (`from` - `first`) × `times` / `over`.
#[derive(Clone, Debug, PartialEq)]
pub struct Conversion {
    /// Its name, in lower case.
    pub name: &'static str,
    /// The other table's column. With none, the table lacks this one.
    pub from: Option<String>,
    /// Whether the other table may lack it.
    pub is_optional: bool,
    /// What becomes 0.
    pub first: i64,
    /// A factor.
    pub times: f64,
    /// A divisor; 0.1 has no exact bits, but 10 has.
    pub over: f64,
}

impl Recipe {
    fn conversion(&self, column: &str) -> Option<&Conversion> {
        self.columns.iter().find(|conversion| conversion.name == column)
    }

    /// The other table's name for a column, as the user spelled it.
    pub(super) fn origin<'a>(&'a self, column: &'a str) -> Option<&'a str> {
        self.conversion(column).map_or(Some(column), |conversion| conversion.from.as_deref())
    }

    /// All that it needs of the other table, in lower case.
    pub(super) fn origins(&self) -> Vec<String> {
        let needed = self.columns.iter().filter(|conversion| !conversion.is_optional);
        let converted = needed.filter_map(|conversion| conversion.from.as_ref());
        converted.chain(self.keep.iter().map(|(column, _)| column)).map(|name| normalise(name)).collect()
    }

    /// What `pack` makes of the converted batch, whose first columns are those of `keep`.
    pub(super) fn apply<T>(
        &self,
        batch: &Batch,
        pack: impl Fn(&Batch) -> Result<T, Flaw>,
    ) -> Result<T, Flaw> {
        if self.columns.is_empty() && self.keep.is_empty() {
            return pack(batch);
        }
        let mask = (!self.keep.is_empty()).then(|| self.mask(batch)).transpose()?;
        let rows = |mask: &BooleanArray| mask.values().set_indices().map(|row| row as u32).collect();
        let kept = mask.as_ref().map(|mask| Kept { rows: rows(mask), of: batch.rows });
        let make = |&(name, ref column): &(&'static str, ArrayRef)| {
            let column = mask.as_ref().map_or_else(|| Ok(column.clone()), |mask| filter(column, mask));
            let column = column.map_err(|cause| Flaw::new(0, name, cause))?;
            Ok((name, self.conversion(name).map_or(Ok(column.clone()), |how| how.apply(&column))?))
        };
        let rows = kept.as_ref().map_or(batch.rows, |kept| kept.rows.len());
        let columns = batch.columns[self.keep.len()..].iter().map(make).collect::<Result<_, Flaw>>();
        let packed = columns.and_then(|columns| pack(&Batch { rows, columns, kept: kept.clone() }));
        let source_row = |row: usize| kept.as_ref()?.rows.get(row).map(|&row| row as usize);
        packed.map_err(|flaw| Flaw { row: source_row(flaw.row).unwrap_or(flaw.row), ..flaw })
    }

    fn mask(&self, batch: &Batch) -> Result<BooleanArray, Flaw> {
        let mut mask = vec![true; batch.rows];
        for ((name, wanted), column) in self.keep.iter().zip(&batch.columns) {
            let values = Batch::new(batch.rows, vec![column.clone()]).integers(KEEP, i64::MIN..=i64::MAX, "");
            let values = values.map_err(|flaw| Flaw {
                column: None,
                cause: format!("`{name}` chooses the rows, but {}", flaw.cause),
                ..flaw
            })?;
            mask.iter_mut().zip(values).for_each(|(keep, value)| *keep &= wanted.contains(&value));
        }
        Ok(mask.into())
    }
}

impl Conversion {
    /// The column of the same name, as it is.
    pub fn none(name: &'static str) -> Self {
        Self { name, from: Some(name.into()), is_optional: false, first: 0, times: 1.0, over: 1.0 }
    }

    fn apply(&self, column: &ArrayRef) -> Result<ArrayRef, Flaw> {
        let Self { name, first, times, over, .. } = *self;
        if first == 0 && times == over {
            return Ok(column.clone());
        }
        Ok(match numbers(name, column)? {
            Numbers::Integers(values) if times == over => {
                let shifted = values.into_iter().map(|value| value.saturating_sub(first));
                Arc::new(Int64Array::new(shifted.collect(), column.logical_nulls()))
            }
            values => {
                let scaled =
                    values.into_reals().into_iter().map(|value| (value - first as f64) * times / over);
                Arc::new(Float64Array::new(scaled.collect(), column.logical_nulls()))
            }
        })
    }
}
