//! Tables with a list of values in each row, as ROOT trees have: an entry is an event, and an item is a row.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericListArray, Int64Array, OffsetSizeTrait};
use arrow_schema::DataType;
use arrow_select::take::take;

use super::{Batch, Flaw};
use crate::Place;

/// The column that a jagged table has without listing it.
pub(super) const EVENT: &str = "event";

pub(super) fn is_list(kind: &DataType) -> bool {
    matches!(kind, DataType::List(_) | DataType::LargeList(_) | DataType::FixedSizeList(..))
}

/// The length of each list, and the values of all.
type Lists = (Vec<usize>, ArrayRef);

fn split(column: &ArrayRef) -> Option<Lists> {
    fn of<O: OffsetSizeTrait>(lists: &GenericListArray<O>) -> Lists {
        let [start, end] = [0, lists.len()].map(|list| lists.offsets()[list].as_usize());
        (lists.offsets().lengths().collect(), lists.values().slice(start, end - start))
    }
    match column.data_type() {
        DataType::List(_) => Some(of(column.as_list::<i32>())),
        DataType::LargeList(_) => Some(of(column.as_list::<i64>())),
        DataType::FixedSizeList(_, length) => {
            Some((vec![*length as usize; column.len()], column.as_fixed_size_list().values().clone()))
        }
        _ => None,
    }
}

pub(super) fn items(column: &ArrayRef) -> usize {
    split(column).map_or(column.len(), |(_, values)| values.len())
}

/// One row for each item of the lists, beside which an entry's single values are repeated. With `first`,
/// entries are numbered from there as events. A flaw's row is an entry.
pub(super) fn flatten(batch: Batch, first: Option<u64>) -> Result<Batch, Flaw> {
    let lists: Vec<_> = batch.columns.iter().map(|(_, column)| split(column)).collect();
    let mut named = batch.columns.iter().zip(&lists);
    let Some((leader, lengths)) = named.find_map(|((name, _), list)| Some((name, &list.as_ref()?.0))) else {
        return Ok(batch);
    };
    let entries = lengths.iter().zip(0..).flat_map(|(&length, entry)| repeat_n(entry, length));
    let entries = Int64Array::from_iter_values(entries);
    let flat = |(&(name, ref column), list): (&(&'static str, ArrayRef), &Option<Lists>)| {
        let Some((own, values)) = list else {
            return Ok((name, take(column, &entries, None).map_err(|cause| Flaw::new(0, name, cause))?));
        };
        if let Some(entry) = (0..batch.rows).find(|&entry| column.is_null(entry)) {
            return Err(Flaw::new(entry, name, "the list is missing (null)"));
        }
        match (0..batch.rows).find(|&entry| own[entry] != lengths[entry]) {
            Some(entry) => {
                let cause = format!("has {} values, but `{leader}` has {}", own[entry], lengths[entry]);
                Err(Flaw::new(entry, name, cause))
            }
            None => Ok((name, values.clone())),
        }
    };
    let mut columns = batch.columns.iter().zip(&lists).map(flat).collect::<Result<Vec<_>, _>>()?;
    if let Some(first) = first {
        let events: Int64Array = entries.unary(|entry| entry + first as i64);
        columns.push((EVENT, Arc::new(events)));
    }
    Ok(Batch::new(entries.len(), columns))
}

/// The entry and item that a flat row is. Each of `batches` is one column of lists, with its first entry.
pub(super) fn place(batches: impl Iterator<Item = (u64, Batch)>, mut row: u64) -> Option<Place> {
    for (first, batch) in batches {
        for (entry, length) in (first..).zip(split(&batch.columns[0].1)?.0) {
            match row.checked_sub(length as u64) {
                Some(later) => row = later,
                None => return Some(Place::Item(entry, row)),
            }
        }
    }
    None
}
