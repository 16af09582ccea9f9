//! A file of compressed clusters as the TPC's table. It is decoded with each reconstruction, on the device.

use std::fs::File;
use std::path::Path;

use driftline_compress::{Archive, Header, MAGIC};
use driftline_detector::Detector;
use driftline_io::{Error, start_of};
use driftline_runtime::Device;

use super::kind::{Dialect, Kind};
use super::source::{Binary, Given, Source};

/// Its name in a folder.
pub(crate) const FILE_NAME: &str = "tpc_clusters.dlc";

/// By its extension, or under any name by its first bytes.
pub(crate) fn is_compressed(path: &Path) -> bool {
    path.is_file()
        && (path.extension() == Path::new(FILE_NAME).extension() || start_of(path).starts_with(MAGIC))
}

fn open(path: &Path) -> Result<(File, u64), driftline_compress::Error> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    Ok((file, length))
}

pub(crate) fn header(path: &Path) -> Result<Header, Error> {
    let header = open(path).and_then(|(mut file, length)| Header::read(&mut file, length));
    header.map_err(|cause| Error::new(path, cause))
}

pub(crate) fn read(device: &Device, path: &Path) -> Result<Archive, crate::Error> {
    let archive = open(path).and_then(|(mut file, length)| Archive::read(device, &mut file, length));
    archive.map_err(|error| explain(path, error))
}

/// Adds the file's name to an error about its content.
pub(crate) fn explain(path: &Path, error: driftline_compress::Error) -> crate::Error {
    match error {
        driftline_compress::Error::Runtime(error) => error.into(),
        error => Error::new(path, error).into(),
    }
}

pub(super) fn source(path: &Path) -> Result<Source, Error> {
    let binary = Binary {
        path: path.into(),
        companions: Vec::new(),
        has_events: header(path)?.events.is_some(),
        pieces: None,
    };
    Ok(Source::binary(Kind::Clusters, Dialect::Compressed, binary))
}

/// What the header says of the table, and its events.
pub(super) fn survey(source: Source, detector: &Detector) -> Result<(Given, Vec<i64>), Error> {
    let header = header(source.path())?;
    if !header.suits(&detector.tpc) {
        let cause =
            format!("was made with other sectors, rows or pads than the detector `{}` has", detector.name);
        return Err(Error::new(source.path(), cause));
    }
    Ok((
        Given::counted(source, header.clusters(), header.tallies().into()),
        header.events.unwrap_or_default(),
    ))
}

/// Its clusters know their events by rank, so no other table may bring more.
pub(super) fn pin(
    device: &Device,
    path: &Path,
    detector: &Detector,
    events: Option<&[i64]>,
) -> Result<Archive, crate::Error> {
    let archive = read(device, path)?;
    match (archive.header().events.as_deref() == events, archive.header().suits(&detector.tpc)) {
        (true, true) => Ok(archive),
        (false, _) => {
            Err(Error::new(path, "lacks events that another table has; decompress it first").into())
        }
        (_, false) => Err(Error::new(path, "changed while it was read").into()),
    }
}
