//! The user's own numbers for events and clusters.

use driftline_io::{Error, Reader};
use rayon::prelude::*;

use super::pack::{Packed, Packer};

/// Replaces each event by its value's rank, and returns the values in that order.
pub(super) fn number_events<B: Send + Sync>(
    reader: &Reader,
    packer: &Packer,
    batches: &mut [Packed<B>],
) -> Result<Vec<i64>, Error> {
    let of_batch = |batch: &Packed<B>| distinct(batch.events.iter().map(|run| run.event).collect());
    let events = distinct(batches.par_iter().flat_map_iter(of_batch).collect());
    let limit = packer.lines.max_events();
    if events.len() > limit as usize {
        let cause = format!(
            "{} events are more than the {limit} that a frame of this detector can hold",
            events.len()
        );
        return Err(Error::new(reader.path(), cause));
    }
    let runs = batches.par_iter_mut().flat_map_iter(|batch| &mut batch.events);
    runs.for_each(|run| run.event = events.partition_point(|&other| other < run.event) as i64);
    Ok(events)
}

fn distinct(mut values: Vec<i64>) -> Vec<i64> {
    values.sort_unstable();
    values.dedup();
    values
}

pub(super) fn check_unique(reader: &Reader, ids: &[i64]) -> Result<(), Error> {
    let mut sorted: Vec<_> = ids.par_iter().copied().zip(0..ids.len()).collect();
    sorted.par_sort_unstable();
    let repeats = sorted.windows(2).filter(|pair| pair[0].0 == pair[1].0);
    match repeats.min_by_key(|pair| pair[1].1) {
        Some(&[(id, first), (_, second)]) => {
            let earlier = reader.place(first as u64);
            let cause = format!("{id} is also the id of {earlier}; ids must differ over the whole table");
            Err(reader.error_at(second as u64, Some("cluster_id"), cause))
        }
        _ => Ok(()),
    }
}
