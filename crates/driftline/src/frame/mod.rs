//! One input, loaded.
//!
//! [`Contents`] finds a frame's tables, [`pin::Decoded`] holds their rows once they are read and checked, and a
//! [`Frame`] has them in a device's pinned memory.

mod cells;
pub(crate) mod compressed;
mod contents;
mod decode;
mod digit_names;
mod digits;
mod foreign;
mod hits;
mod ids;
mod kind;
mod lists;
pub(crate) mod o2;
mod pack;
mod perigees;
mod pin;
mod repeats;
mod slips;
mod source;
mod tpc;
mod tracklets;
mod tracks;

use std::path::Path;
use std::sync::Arc;

use driftline_its::RawHit;
use driftline_runtime::HostBuffer;
use driftline_tpc::{Cluster, DigitNames, Point};
use driftline_track::Trajectory;
use driftline_trd::Tracklet;

pub(crate) use self::cells::are_only_cells;
pub(crate) use self::contents::Contents;
pub(crate) use self::foreign::{ambiguity, implied_conditions};
pub(crate) use self::kind::{Kind, Quantity};
pub(crate) use self::source::{Given, Source};
pub(crate) use self::tracks::Parameters;
use crate::Error;
use crate::setup::Setup;

/// The tables of one input: checked, and packed in the memory that the device reads fastest. It can be
/// reconstructed any number of times.
pub struct Frame {
    pub(crate) inputs: Arc<Inputs>,
    pub(crate) setup: Arc<Setup>,
    pub(crate) origin: Arc<Origin>,
}

/// What each stage starts from.
pub(crate) struct Inputs {
    pub(crate) tpc: Option<driftline_tpc::Input>,
    /// Either of these two is in place of `tpc`.
    pub(crate) compressed: Option<driftline_compress::Archive>,
    pub(crate) pages: Option<driftline_raw::Pages>,
    pub(crate) silicon: Option<driftline_its::Input>,
    pub(crate) trd: Option<driftline_trd::Input>,
    pub(crate) cells: Option<driftline_calo::Input>,
    /// Tracks that come without hits.
    pub(crate) tracks: Option<Arc<HostBuffer<Trajectory>>>,
}

/// What results need to know of their frame.
#[derive(Default)]
pub(crate) struct Origin {
    /// At least one; the rawest of the TPC comes first.
    pub(crate) tables: Vec<Given>,
    /// The distinct events of all tables, rising. Stages know an event by its place here.
    pub(crate) events: Option<Vec<i64>>,
    /// The rows that results repeat, in the batches in which they were read.
    pub(crate) clusters: Vec<Vec<Cluster>>,
    pub(crate) points: Vec<Vec<Point>>,
    pub(crate) hits: Vec<Vec<RawHit>>,
    pub(crate) tracklets: Vec<Vec<Tracklet>>,
    /// Some if the digits behind clusters are wanted, and there are digits.
    pub(crate) digit_names: Option<DigitNames>,
    /// The user's ids of those digits.
    pub(crate) digit_ids: Option<Vec<i64>>,
    /// The user's ids of the tracks, where their lists were given.
    pub(crate) tpc_track_ids: Option<Vec<i64>>,
    pub(crate) its_track_ids: Option<Vec<i64>>,
    /// Those of `calo_geometry`, by their cells' places.
    pub(crate) cell_ids: Option<Vec<i64>>,
    pub(crate) warnings: Vec<String>,
    pub(crate) load_seconds: f64,
}

impl Origin {
    /// Those that the tables were read from.
    pub(crate) fn files(&self) -> Vec<&Path> {
        self.tables.iter().flat_map(|table| table.source.paths()).map(|(file, _)| file).collect()
    }

    /// Whether `file` is one of them, by whatever path.
    pub(crate) fn has_file(&self, file: &Path) -> bool {
        let is_own = |real| self.files().iter().any(|own| own.canonicalize().is_ok_and(|own| own == real));
        file.canonicalize().as_deref().is_ok_and(is_own)
    }

    pub(crate) fn refuse_as_output(&self, file: &Path) -> Result<(), driftline_io::Error> {
        if self.has_file(file) {
            return Err(driftline_io::Error::new(file, "is the input, and would be replaced"));
        }
        Ok(())
    }

    pub(crate) fn table(&self, kind: Kind) -> Option<&Given> {
        self.tables.iter().find(|table| table.source.kind == kind)
    }

    /// The table that the TPC's chain starts from.
    pub(crate) fn tpc_table(&self) -> Option<&Given> {
        Kind::TPC.into_iter().find_map(|kind| self.table(kind))
    }

    /// Adds the file's name, and its rows or lines, to an error about its content.
    pub(crate) fn explain_tpc(&self, error: driftline_tpc::Error) -> Error {
        let Some(table) = self.tpc_table() else { return error.into() };
        match error {
            driftline_tpc::Error::Runtime(error) => error.into(),
            driftline_tpc::Error::Setting { .. } | driftline_tpc::Error::MemoryLimit { .. } => error.into(),
            driftline_tpc::Error::TooDense { row, limit } if table.source.kind != Kind::Digits => {
                let cause = format!(
                    "more than {limit} hits lie in this pad row of this sector within one time bin of drift; \
                     check the units, and that separate events have an `event` column"
                );
                table.error_at(row.into(), None, cause).into()
            }
            error => driftline_io::Error::new(table.source.path(), error).into(),
        }
    }

    /// The same for silicon.
    pub(crate) fn explain_silicon(&self, error: driftline_its::Error) -> Error {
        let table = self.table(Kind::Hits).expect("silicon is tracked only if there are hits");
        match error {
            driftline_its::Error::Runtime(error) => error.into(),
            driftline_its::Error::TooDense { row, limit } => {
                let cause = format!(
                    "more than {limit} hits lie at this spot of its layer; check the units, and that separate \
                     events have an `event` column"
                );
                table.error_at(row.into(), None, cause).into()
            }
            error => driftline_io::Error::new(table.source.path(), error).into(),
        }
    }
}
