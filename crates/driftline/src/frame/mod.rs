//! One input, loaded.

mod ids;
mod pack;
mod source;

use std::path::Path;
use std::sync::Arc;

use driftline_io::Reader;
use driftline_tpc::{Cluster, Input, Tally};

use self::ids::{check_unique, number_events};
use self::pack::{Packer, Row};
pub(crate) use self::source::Kind;
use crate::engine::Setup;
use crate::{Error, Progress};

/// A table of digits, clusters or points: checked, and packed in the memory that the device reads
/// fastest. It can be reconstructed any number of times.
pub struct Frame {
    pub(crate) input: Input,
    pub(crate) origin: Arc<Origin>,
}

/// What results need to know of their frame.
pub(crate) struct Origin {
    pub(crate) setup: Arc<Setup>,
    pub(crate) reader: Reader,
    pub(crate) kind: Kind,
    pub(crate) rows: u64,
    /// The distinct values of the `event` column, rising.
    pub(crate) events: Option<Vec<i64>>,
    /// The `cluster_id` column.
    pub(crate) cluster_ids: Option<Vec<i64>>,
    /// The input, if it is clusters.
    pub(crate) clusters: Vec<Vec<Cluster>>,
    pub(crate) tallies: Vec<Tally>,
    pub(crate) warnings: Vec<String>,
}

impl Frame {
    pub(crate) fn load(setup: &Arc<Setup>, path: &Path, progress: Progress) -> Result<Self, Error> {
        let (reader, kind, warnings) = source::open(path)?;
        let mut origin = Origin {
            setup: setup.clone(),
            reader,
            kind,
            rows: 0,
            events: None,
            cluster_ids: None,
            clusters: Vec::new(),
            tallies: Vec::new(),
            warnings,
        };
        let device = &setup.device;
        let input = match kind {
            Kind::Digits => Input::digits(device, &origin.read(progress)?, origin.event_count()),
            Kind::Points => Input::points(device, &origin.read(progress)?, origin.event_count()),
            Kind::Clusters => {
                origin.clusters = origin.read(progress)?;
                Input::clusters(device, &origin.clusters, origin.event_count())
            }
        };
        let input = input.map_err(|error| origin.explain(error))?;
        Ok(Self { input, origin: Arc::new(origin) })
    }
}

impl Origin {
    /// Reads the rows, and notes everything else that the table says.
    fn read<R: Row>(&mut self, progress: Progress) -> Result<Vec<Vec<R>>, Error> {
        let (reader, kind) = (&self.reader, self.kind);
        let packer = Packer::new(&self.setup.config.detector.tpc);
        let optional = kind.optional_columns().iter().filter(|column| reader.has(column));
        let columns: Vec<_> = kind.columns().iter().chain(optional).copied().collect();
        let mut batches = reader.read(&columns, progress, |batch| packer.pack::<R>(batch))?;

        if reader.has("event") {
            self.events = Some(number_events(reader, &packer, &mut batches)?);
        }
        if columns.contains(&"cluster_id") {
            let ids: Vec<_> = batches.iter().flat_map(|batch| &batch.ids).copied().collect();
            check_unique(reader, &ids)?;
            self.cluster_ids = Some(ids);
        }
        self.rows = batches.iter().map(|batch| batch.rows.len() as u64).sum();
        let total = |(index, tally): (usize, &Tally)| Tally {
            count: batches.iter().map(|batch| batch.counts[index]).sum(),
            ..*tally
        };
        self.tallies = R::TALLIES.iter().enumerate().map(total).collect();
        Ok(batches.into_iter().map(|batch| batch.rows).collect())
    }

    fn event_count(&self) -> Option<u32> {
        self.events.as_ref().map(|events| events.len() as u32)
    }

    /// Adds the file's name, and its rows or lines, to an error about its content.
    pub(crate) fn explain(&self, error: driftline_tpc::Error) -> Error {
        let reader = &self.reader;
        match error {
            driftline_tpc::Error::Runtime(error) => error.into(),
            driftline_tpc::Error::Setting { .. } => error.into(),
            driftline_tpc::Error::DuplicateDigit { first, second } => {
                let cause = format!("duplicate digit: {} has the same pad and time", reader.place(first));
                reader.error_at(second, None, cause).into()
            }
            driftline_tpc::Error::TooDense { row, limit } if self.kind != Kind::Digits => {
                let cause = format!(
                    "more than {limit} hits lie in this pad row of this sector within one time bin of drift; \
                     check the units, and that separate events have an `event` column"
                );
                reader.error_at(row.into(), None, cause).into()
            }
            error => driftline_io::Error::new(reader.path(), error).into(),
        }
    }
}
