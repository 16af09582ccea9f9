//! Finds a table's rows by their ids.

use rayon::prelude::*;

use super::Table;
use crate::Result;

/// An id, which may repeat between events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub event: Option<i64>,
    pub id: i64,
}

pub(crate) struct Ids {
    /// What messages call the table.
    pub label: String,
    pub count: usize,
    events: Option<Vec<i64>>,
    /// The id of each row, and the rows by id and event; none if ids are row numbers.
    given: Option<(Vec<i64>, Vec<u32>)>,
}

impl Ids {
    /// Of a table that has `count` rows.
    pub fn read(table: &Table, column: &'static str, count: usize) -> Result<Self> {
        if u32::try_from(count).is_err() {
            return Err(table.error(format!("has {count} rows; the limit is {}", u32::MAX)));
        }
        let events = table.optional("event")?;
        let mut ids = Self { label: table.label().to_string(), count, events, given: None };
        let is_own = |given: &Vec<i64>| given.iter().zip(0..).any(|(&id, row)| id != row);
        let given = if table.has(column) { table.optional(column)? } else { table.source_rows()? };
        if let Some(given) = given.filter(is_own) {
            let key = |&row: &u32| (given[row as usize], ids.event(row as usize));
            let mut order = Vec::from_iter(0..count as u32);
            order.par_sort_by_key(key);
            if let Some(pair) = order.windows(2).find(|pair| key(&pair[0]) == key(&pair[1])) {
                let cause = format!("{} is also the id of an earlier row", key(&pair[0]).0);
                return Err(table.error_at(pair[1] as usize, column, cause));
            }
            ids.given = Some((given, order));
        }
        Ok(ids)
    }

    pub fn has_events(&self) -> bool {
        self.events.is_some()
    }

    pub fn event(&self, row: usize) -> Option<i64> {
        self.events.as_ref().map(|events| events[row])
    }

    pub fn key(&self, row: usize) -> Key {
        Key { event: self.event(row), id: self.given.as_ref().map_or(row as i64, |(ids, _)| ids[row]) }
    }

    /// The one row that a key names, or why there is none.
    pub fn find(&self, Key { event, id }: Key) -> std::result::Result<usize, &'static str> {
        let event = event.filter(|_| self.has_events());
        let fits = |row: &usize| self.key(*row).id == id && (event.is_none() || self.event(*row) == event);
        let found = match &self.given {
            None => usize::try_from(id).ok().filter(|&row| row < self.count).filter(fits),
            Some((ids, order)) => {
                let is_before = |&row: &u32| (ids[row as usize], self.event(row as usize)) < (id, event);
                let from = order[order.partition_point(is_before)..].iter();
                let mut rows = from.map(|&row| row as usize).take_while(fits);
                let first = rows.next();
                if rows.next().is_some() {
                    return Err("needs an `event`, as it names several rows of");
                }
                first
            }
        };
        found.ok_or(if event.is_some() { "names no row of this event in" } else { "names no row of" })
    }
}
