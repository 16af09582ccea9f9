//! Batches of rows between a file and pinned memory, with their events and ids.

use driftline_io::{Batch, Flaw};
use rayon::prelude::*;

/// Far above any signal, and small enough for sums in `f32`.
pub(super) const MAX_VALUE: f64 = 1e12;
/// The latest time, in µs. Its ticks are whole numbers in double precision.
const MAX_TIME: f64 = 1e9;

/// One batch, packed.
pub(super) struct Packed<B> {
    pub(super) rows: B,
    pub(super) count: usize,
    pub(super) tallies: Vec<u64>,
    /// Empty without events.
    pub(super) events: Vec<EventRun>,
    /// Empty without a column of ids.
    pub(super) ids: Vec<i64>,
}

/// Consecutive rows of a batch that are in one event.
pub(super) struct EventRun {
    /// The column's value, and once events are ranked its rank.
    pub(super) event: i64,
    pub(super) end: usize,
}

impl<B> Packed<B> {
    /// Adds the events and ids to the rows and their tallies. An `event` column overrides `event`.
    pub(super) fn new(
        batch: &Batch,
        event: Option<i64>,
        id: Option<&'static str>,
        (rows, tallies): (B, Vec<u64>),
    ) -> Result<Self, Flaw> {
        let (count, mut end) = (batch.rows(), 0);
        let run = |run: &[i64]| {
            end += run.len();
            EventRun { event: run[0], end }
        };
        let events = match batch.has("event") {
            true => ids(batch, "event")?.chunk_by(i64::eq).map(run).collect(),
            false => event.map(|event| EventRun { event, end: count }).into_iter().collect(),
        };
        Ok(Self { rows, count, tallies, events, ids: id.map_or(Ok(Vec::new()), |id| ids(batch, id))? })
    }
}

/// The distinct events of the batches, rising.
pub(super) fn events_of<B: Sync>(batches: &[Packed<B>]) -> Vec<i64> {
    let of_batch = |batch: &Packed<B>| distinct(batch.events.iter().map(|run| run.event).collect());
    distinct(batches.par_iter().flat_map_iter(of_batch).collect())
}

pub(super) fn distinct(mut values: Vec<i64>) -> Vec<i64> {
    values.sort_unstable();
    values.dedup();
    values
}

/// Replaces each event by its place among `events`.
pub(super) fn rank<B: Send>(batches: &mut [Packed<B>], events: &[i64]) {
    let runs = batches.par_iter_mut().flat_map_iter(|batch| &mut batch.events);
    runs.for_each(|run| run.event = events.partition_point(|&other| other < run.event) as i64);
}

/// The rows, each of which `place` has moved to its event's rank.
pub(super) fn into_rows<R: Send>(
    mut batches: Vec<Packed<Vec<R>>>,
    events: &[i64],
    place: impl Fn(&mut R, u32) + Sync,
) -> Vec<Vec<R>> {
    rank(&mut batches, events);
    let placed = |Packed { mut rows, events, .. }: Packed<Vec<R>>| {
        let mut start = 0;
        for EventRun { event, end } in events {
            rows[start..end].iter_mut().for_each(|row| place(row, event as u32));
            start = end;
        }
        rows
    };
    batches.into_par_iter().map(placed).collect()
}

/// A column of any whole numbers.
pub(super) fn ids(batch: &Batch, column: &'static str) -> Result<Vec<i64>, Flaw> {
    batch.integers(column, i64::MIN..=i64::MAX, "64 bits")
}

/// A column of sizes or charges; all 0 if it is absent.
pub(super) fn amounts(batch: &Batch, column: &'static str) -> Result<Vec<f64>, Flaw> {
    match batch.has(column) {
        true => batch.reals(column, 0.0..=MAX_VALUE, "its range"),
        false => Ok(vec![0.0; batch.rows()]),
    }
}

/// A column of coordinates, in cm. The file has them in a unit of which `per_cm` make one.
pub(super) fn positions(batch: &Batch, column: &'static str, per_cm: f64) -> Result<Vec<f32>, Flaw> {
    let limit = f64::from(driftline_tpc::MAX_COORDINATE.min(driftline_its::MAX_COORDINATE)) * per_cm;
    let what = if per_cm == 1.0 { "the range of a position in cm" } else { "the range of a position" };
    Ok(batch.reals(column, -limit..=limit, what)?.into_iter().map(|value| (value / per_cm) as f32).collect())
}

/// A column of times in µs, as ticks.
pub(super) fn ticks(batch: &Batch, column: &'static str) -> Result<Vec<i64>, Flaw> {
    let times = batch.reals(column, -MAX_TIME..=MAX_TIME, "the range of a time in µs")?;
    let per_microsecond = f64::from(driftline_track::TICKS_PER_MICROSECOND);
    Ok(times.into_iter().map(|time| (time * per_microsecond).round() as i64).collect())
}
