//! The files of ALICE's O2 as the TPC's table: event dumps, raw files and flat cluster buffers.

mod find;

use std::path::Path;

use driftline_raw::{Cabling, Chamber, Content, DigitColumns, Dump, Pages, Settings, read_flat_clusters};
use driftline_runtime::{Device, Registered, Tally};
use driftline_tpc::Cluster;

pub(crate) use self::find::pad_map_for;
pub(super) use self::find::{implied_conditions, of_file, of_folder};
use super::digits::{self, Digits, Store};
use super::kind::Dialect;
use super::pack::Packed;
use super::source::Binary;
use super::tpc::Packer;
use super::{Given, Kind, Source};
use crate::{Config, Error};

/// What one of O2's files holds.
pub(super) struct Loaded {
    pub(super) table: Given,
    pub(super) digits: Vec<Packed<Digits>>,
    pub(super) clusters: Vec<Vec<Cluster>>,
    pub(super) warnings: Vec<String>,
}

/// Adds the input's name to an error that lacks one.
pub(crate) fn explain(input: &Path, error: driftline_raw::Error) -> Error {
    match error {
        driftline_raw::Error::File(error) => error.into(),
        driftline_raw::Error::Device(error) => error.into(),
        error => driftline_io::Error::new(input, error).into(),
    }
}

pub(super) fn of_memory(pieces: &[Registered]) -> Source {
    let pieces = Some(pieces.to_vec());
    let pages = Binary { path: "<pages>".into(), companions: Vec::new(), has_events: false, pieces };
    Source::binary(Kind::Digits, Dialect::O2Raw, pages)
}

/// Reads digits, which go into `store`, or clusters. Pages wait for [`pin`].
pub(super) fn read(
    source: Source,
    config: &Config,
    packer: &Packer,
    store: Option<&Store>,
) -> Result<Loaded, Error> {
    let path = source.path().to_owned();
    let table = Given::counted(source, 0, Vec::new());
    let mut loaded = Loaded { table, digits: Vec::new(), clusters: Vec::new(), warnings: Vec::new() };
    loaded.fill(&path, config, packer, store).map_err(|error| explain(&path, error))?;
    let rows = loaded.digits.iter().map(|batch| batch.count).chain(loaded.clusters.iter().map(Vec::len));
    loaded.table.set_rows(rows.sum::<usize>() as u64);
    Ok(loaded)
}

impl Loaded {
    fn fill(
        &mut self,
        path: &Path,
        config: &Config,
        packer: &Packer,
        store: Option<&Store>,
    ) -> Result<(), driftline_raw::Error> {
        let chamber = &Chamber::new(&config.detector.tpc)?;
        match self.table.source.dialect {
            Dialect::O2Flat => {
                let (clusters, rest) = read_flat_clusters(path, chamber)?;
                self.clusters = clusters;
                let unused =
                    || format!("{rest} bytes after the clusters of {} were not used", path.display());
                self.warnings.extend((rest > 0).then(unused));
            }
            Dialect::O2Dump(content) => {
                let dump = Dump::open(path)?;
                match (content, store) {
                    (Content::Digits, Some(store)) => self.add_digits(&dump, chamber, packer, store)?,
                    (Content::Clusters, _) => self.clusters = dump.clusters(chamber)?,
                    _ => {}
                }
                self.warnings = dump.notes;
                let cut = find::settings_beside(path)?.and_then(|settings| settings.time_cut);
                let file = Settings::FILE;
                self.warnings.extend(
                    cut.map(|cut| format!("{file} cuts the data at time bin {cut}, but all were used")),
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn add_digits(
        &mut self,
        dump: &Dump,
        chamber: &Chamber,
        packer: &Packer,
        store: &Store,
    ) -> Result<(), driftline_raw::Error> {
        self.digits = dump.digits(chamber, |DigitColumns { lines, times, pads, adcs }| {
            let (rows, tallies) = store.keep(packer, [&lines, &times, &pads], &adcs)?;
            Ok(Packed { rows, count: adcs.len(), tallies, events: Vec::new(), ids: Vec::new() })
        })?;
        let total = |(index, tally): (usize, &Tally)| Tally {
            count: self.digits.iter().map(|batch| batch.tallies[index]).sum(),
            ..*tally
        };
        self.table.tallies = digits::TALLIES.iter().enumerate().map(total).collect();
        Ok(())
    }
}

/// Reads pages straight into the pinned memory of `device`, and gives the table as many rows as they announce.
pub(super) fn pin(table: &mut Given, device: &Device, config: &Config) -> Result<Pages, Error> {
    let pieces = table.source.binary.as_mut().and_then(|pages| pages.pieces.take());
    let source = &table.source;
    let load = || {
        let chamber = &Chamber::new(&config.detector.tpc)?;
        let cabling = || {
            let (file, or_else) = match pieces {
                Some(_) => (config.calibration.pad_map.clone(), String::new()),
                None => {
                    (pad_map_for(source.path(), config), format!(", or put {} beside them", Cabling::FILE))
                }
            };
            let cause =
                format!("dense pages name channels, and need a pad map: set calibration.pad_map{or_else}");
            let file = file.ok_or(driftline_raw::Error::Unsuited(cause))?;
            Cabling::read(&file, chamber)
        };
        let pages = match (&pieces, source.dialect) {
            (Some(pieces), _) => Pages::from_registered(pieces, device, chamber, cabling)?,
            (None, Dialect::O2Raw) => {
                let files = source.paths().map(|(file, _)| file);
                let files: Vec<_> = files.filter(|file| find::is_raw(file)).collect();
                Pages::from_raw_files(&files, device, chamber, cabling)?
            }
            _ => Dump::open(source.path())?.pages(device, chamber, cabling)?,
        };
        Ok((pages.scan()?.samples, pages))
    };
    let (samples, pages) = load().map_err(|error| explain(source.path(), error))?;
    table.set_rows(samples);
    Ok(pages)
}
