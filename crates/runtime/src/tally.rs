//! Counts of what a stage dropped.

use crate::{Buffer, Result, Stream};

/// How often one kind of thing was dropped.
#[derive(Clone, Debug, PartialEq)]
pub struct Tally {
    /// A short name, in snake case.
    pub name: &'static str,
    /// How many.
    pub count: u64,
    /// What was dropped, and why.
    pub meaning: &'static str,
    /// Whether any at all deserve a warning.
    pub warns: bool,
}

impl Tally {
    /// A kind of which none were dropped yet.
    pub const fn kind(name: &'static str, meaning: &'static str, warns: bool) -> Self {
        Self { name, count: 0, meaning, warns }
    }

    /// Adds to each tally the counter in the same place.
    pub fn add(tallies: &mut [Self], stream: &Stream, counters: &Buffer<u32>) -> Result<()> {
        tallies
            .iter_mut()
            .zip(stream.read(counters)?)
            .for_each(|(tally, count)| tally.count += u64::from(count));
        Ok(())
    }
}
