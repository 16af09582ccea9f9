//! Spreads the stretches of a table over the cores, and keeps their order.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::{Batch, Flaw};
use crate::Error;

pub(super) enum Failure {
    File(Error),
    Flaw(Flaw),
}

impl From<Flaw> for Failure {
    fn from(flaw: Flaw) -> Self {
        Self::Flaw(flaw)
    }
}

/// What one thread made of a stretch of the file, up to its first failure.
pub(super) struct Part<T> {
    pub(super) packed: Vec<T>,
    pub(super) rows: u64,
    pub(super) failure: Option<Failure>,
}

impl<T> Part<T> {
    pub(super) fn pack(
        batches: impl IntoIterator<Item = Result<Batch, Failure>>,
        pack: impl Fn(&Batch) -> Result<T, Flaw>,
    ) -> Self {
        let (mut packed, mut rows) = (Vec::new(), 0);
        let outcome = batches.into_iter().try_for_each(|batch| {
            let batch = batch?;
            packed.push(pack(&batch)?);
            rows += batch.rows() as u64;
            Ok(())
        });
        Self { packed, rows, failure: outcome.err() }
    }
}

/// Hands out the stretches in order, and none after one has failed.
pub(super) fn in_parallel<S: Send, T: Send>(
    stretches: impl Iterator<Item = S> + Send,
    decode: impl Fn(S) -> Part<T> + Sync,
) -> Vec<Part<T>> {
    let first_failed = AtomicUsize::new(usize::MAX);
    let mut parts: Vec<_> = stretches
        .enumerate()
        .take_while(|(index, _)| *index < first_failed.load(Ordering::Relaxed))
        .par_bridge()
        .map(|(index, stretch)| {
            let part = decode(stretch);
            if part.failure.is_some() {
                first_failed.fetch_min(index, Ordering::Relaxed);
            }
            (index, part)
        })
        .collect();
    parts.sort_unstable_by_key(|(index, _)| *index);
    parts.into_iter().map(|(_, part)| part).collect()
}
