//! One input, loaded.

mod digits;
mod ids;
mod pack;
mod source;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use driftline_io::{Batch, Flaw, Reader};
use driftline_tpc::{Cluster, Input, Point, Tally};
use rayon::prelude::*;

use self::digits::{Digits, Store};
use self::ids::{check_unique, number_events};
use self::pack::{Packed, Packer, Row};
pub(crate) use self::source::Kind;
use crate::engine::Setup;
use crate::{Config, Error, Progress};

/// A table of digits, clusters or points: checked, and packed in the memory that the device reads
/// fastest. It can be reconstructed any number of times.
pub struct Frame {
    pub(crate) input: Input,
    pub(crate) setup: Arc<Setup>,
    pub(crate) origin: Arc<Origin>,
}

/// A frame that is read and checked, which needs no device.
pub(crate) struct Decoded {
    origin: Origin,
    packer: Packer,
    rows: Rows,
}

enum Rows {
    Digits(Store, Vec<Packed<Digits>>),
    Clusters(Vec<Vec<Cluster>>),
    Points(Vec<Vec<Point>>),
}

/// What results need to know of their frame.
pub(crate) struct Origin {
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
    pub(crate) load_seconds: f64,
}

impl Decoded {
    /// Moves the rows into the device's pinned memory.
    pub(crate) fn pin(self, setup: Arc<Setup>) -> Result<Frame, Error> {
        let (Self { mut origin, packer, rows }, start) = (self, Instant::now());
        let (device, events) = (&setup.device, origin.events.as_ref().map(|events| events.len() as u32));
        let input = match rows {
            Rows::Digits(store, batches) => store.pin(device, &packer, &batches, events),
            Rows::Points(batches) => Input::points(device, &batches, events),
            Rows::Clusters(batches) => {
                origin.clusters = batches;
                Input::clusters(device, &origin.clusters, events)
            }
        };
        let input = input.map_err(|error| origin.explain(error))?;
        origin.load_seconds += start.elapsed().as_secs_f64();
        Ok(Frame { input, setup, origin: Arc::new(origin) })
    }
}

impl Origin {
    /// Finds the table to reconstruct, and reads no more than its header.
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let start = Instant::now();
        let (reader, kind, warnings) = source::open(path)?;
        Ok(Self {
            reader,
            kind,
            rows: 0,
            events: None,
            cluster_ids: None,
            clusters: Vec::new(),
            tallies: Vec::new(),
            warnings,
            load_seconds: start.elapsed().as_secs_f64(),
        })
    }

    pub(crate) fn decode(mut self, config: &Config, progress: Progress) -> Result<Decoded, Error> {
        let (packer, start) = (Packer::new(&config.detector.tpc), Instant::now());
        let rows = match self.kind {
            Kind::Digits => {
                let store = Store::new()?;
                let batches =
                    self.read(&packer, digits::TALLIES, progress, |batch| store.add(&packer, batch))?;
                Rows::Digits(store, batches)
            }
            Kind::Clusters => Rows::Clusters(self.read_rows(&packer, progress)?),
            Kind::Points => Rows::Points(self.read_rows(&packer, progress)?),
        };
        self.load_seconds += start.elapsed().as_secs_f64();
        Ok(Decoded { origin: self, packer, rows })
    }

    fn read_rows<R: Row>(&mut self, packer: &Packer, progress: Progress) -> Result<Vec<Vec<R>>, Error> {
        let batches = self.read(packer, R::TALLIES, progress, |batch| R::pack(packer, batch))?;
        Ok(batches.into_par_iter().map(|batch| batch.into_rows(packer)).collect())
    }

    /// Reads the rows, and notes everything else that the table says.
    fn read<B: Send + Sync>(
        &mut self,
        packer: &Packer,
        tallies: &[Tally],
        progress: Progress,
        pack: impl Fn(&Batch) -> Result<(B, Vec<u64>), Flaw> + Sync,
    ) -> Result<Vec<Packed<B>>, Error> {
        let (reader, kind) = (&self.reader, self.kind);
        let optional = kind.optional_columns().iter().filter(|column| reader.has(column));
        let columns: Vec<_> = kind.columns().iter().chain(optional).copied().collect();
        let mut batches = reader.read(&columns, progress, |batch| Packed::new(batch, pack(batch)?))?;

        if reader.has("event") {
            self.events = Some(number_events(reader, packer, &mut batches)?);
        }
        if columns.contains(&"cluster_id") {
            let ids: Vec<_> = batches.iter().flat_map(|batch| &batch.ids).copied().collect();
            check_unique(reader, &ids)?;
            self.cluster_ids = Some(ids);
        }
        self.rows = batches.iter().map(|batch| batch.count as u64).sum();
        let total = |(index, tally): (usize, &Tally)| Tally {
            count: batches.iter().map(|batch| batch.tallies[index]).sum(),
            ..*tally
        };
        self.tallies = tallies.iter().enumerate().map(total).collect();
        Ok(batches)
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
