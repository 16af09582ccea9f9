//! Finds rows by the user's own ids.

use driftline_io::Error;
use rayon::prelude::*;

use super::source::Given;

/// The id, the scope within which it must be unique, and the number of each row, sorted.
pub(super) struct Index(Vec<(i64, u32, u32)>);

impl Index {
    /// Empty if the table has no ids. With `events`, the rank of each row's, ids may repeat between them.
    pub(super) fn new(table: &Given, events: Option<&[u32]>) -> Result<Self, Error> {
        Self::of(table, table.source.id_column(), table.ids.as_deref().unwrap_or(&[]), events)
    }

    /// The same for the `ids` of any of its columns.
    pub(super) fn of(
        table: &Given,
        column: Option<&'static str>,
        ids: &[i64],
        events: Option<&[u32]>,
    ) -> Result<Self, Error> {
        let entry = |(row, &id): (usize, &i64)| (id, events.map_or(0, |events| events[row]), row as u32);
        let mut sorted: Vec<_> = ids.par_iter().enumerate().map(entry).collect();
        sorted.par_sort_unstable();
        let repeats = sorted.windows(2).filter(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1));
        let Some(&[(id, _, first), (_, _, second)]) = repeats.min_by_key(|pair| pair[1].2) else {
            return Ok(Self(sorted));
        };
        let by_event = events.is_some() && table.source.has_events();
        let scope = if by_event { "within an event" } else { "over the whole table" };
        let cause = format!("{id} is also the id of {}; ids must differ {scope}", table.place(first.into()));
        Err(table.error_at(second.into(), column, cause))
    }

    /// The row with this id in this event, if there is one; else the first two with the id, as far as there are.
    pub(super) fn find(&self, id: i64, event: Option<u32>) -> [Option<u32>; 2] {
        let at = |place: usize| self.0.get(place).filter(|entry| entry.0 == id);
        let first_from = |event| self.0.partition_point(|&entry| entry < (id, event, 0));
        let exact = event.and_then(|event| at(first_from(event)).filter(|entry| entry.1 == event));
        let found =
            exact.map_or_else(|| [0, 1].map(|next| at(first_from(0) + next)), |entry| [Some(entry), None]);
        found.map(|entry| entry.map(|entry| entry.2))
    }
}
