//! What results call a digit, if they list the digits behind clusters.

use std::iter::repeat_n;

use driftline_io::Error;
use driftline_tpc::DigitNames;

use super::digits::Digits;
use super::ids::Index;
use super::pack::{Packed, ids};
use super::{Kind, Origin};
use crate::Config;

const DIGIT_ID: &str = "digit_id";

impl Origin {
    /// The events of `batches` are ranked. The column of ids is larger than the digits, so it is read only here.
    pub(super) fn name_digits(&mut self, config: &Config, batches: &[Packed<Digits>]) -> Result<(), Error> {
        if !config.tables.cluster_digits || config.refit_notes.is_some() {
            return Ok(());
        }
        let Some(table) = self.table(Kind::Digits) else {
            self.warnings.push("tpc_cluster_digits was not made, as no digits were read".to_owned());
            return Ok(());
        };
        let names = if table.source.binary.is_some() { DigitNames::Cells } else { DigitNames::Rows };
        if table.source.has(DIGIT_ID) {
            let mut all = Vec::new();
            for file in &table.source.files {
                all.extend(
                    file.reader
                        .read(&[DIGIT_ID], &|_| {}, |batch| ids(batch, DIGIT_ID))?
                        .into_iter()
                        .flatten(),
                );
            }
            let ranks = table.source.has_events().then(|| ranks(batches));
            Index::of(table, Some(DIGIT_ID), &all, ranks.as_deref())?;
            self.digit_ids = Some(all);
        } else {
            self.digit_ids = table.source_rows.clone();
        }
        self.digit_names = Some(names);
        Ok(())
    }
}

/// Of each row's event.
fn ranks(batches: &[Packed<Digits>]) -> Vec<u32> {
    let mut ranks = Vec::new();
    for batch in batches {
        let first = ranks.len();
        for run in &batch.events {
            ranks.extend(repeat_n(run.event as u32, first + run.end - ranks.len()));
        }
    }
    ranks
}
