//! Recognises O2's files by their names, and finds those that go with them.

use std::fs;
use std::path::{Path, PathBuf};

use driftline_io::{Error, find_table};
use driftline_raw::{Cabling, Content, Dump, Settings};
use serde_json::{Map, Value};

use crate::Config;
use crate::frame::kind::{Dialect, Kind};
use crate::frame::source::{Binary, Source};
use crate::stored::SETTINGS_FILE;

/// A flat buffer's name in a folder.
const FLAT_FILE: &str = "tpc_clusters.bin";

fn name_of(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(super) fn is_raw(file: &Path) -> bool {
    name_of(file).ends_with(".raw")
}

fn is_o2(file: &Path) -> bool {
    [".dump", ".raw", ".bin"].iter().any(|ending| name_of(file).ends_with(ending))
}

fn of_any_file(error: driftline_raw::Error, file: &Path) -> Error {
    match error {
        driftline_raw::Error::File(error) => error,
        error => Error::new(file, error),
    }
}

/// The files of a folder that hold the TPC's data, the rawest kind alone.
fn choose(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<_> = entries.map_err(|cause| Error::new(folder, cause))?;
    files.sort();
    let kinds: [fn(&str) -> bool; 3] = [
        |name| name.starts_with("tpc") && name.ends_with(".raw"),
        |name| {
            name.strip_prefix("event.")
                .and_then(|rest| rest.strip_suffix(".dump")?.parse::<u64>().ok())
                .is_some()
        },
        |name| name == FLAT_FILE,
    ];
    let of_kind =
        |is_it: fn(&str) -> bool| Vec::from_iter(files.iter().filter(|file| is_it(&name_of(file))).cloned());
    Ok(kinds.into_iter().map(of_kind).find(|files| !files.is_empty()).unwrap_or_default())
}

pub(super) fn settings_beside(dump: &Path) -> Result<Option<Settings>, driftline_raw::Error> {
    Some(dump.with_file_name(Settings::FILE))
        .filter(|file| file.exists())
        .map(|file| Settings::read(&file))
        .transpose()
}

pub(crate) fn pad_map_for(pages: &Path, config: &Config) -> Option<PathBuf> {
    let beside = || Some(pages.with_file_name(Cabling::FILE)).filter(|file| file.exists());
    config.calibration.pad_map.clone().or_else(beside)
}

fn source(path: PathBuf, mut companions: Vec<PathBuf>, config: &Config) -> Result<Source, Error> {
    let (kind, dialect) = if is_raw(&path) {
        (Kind::Digits, Dialect::O2Raw)
    } else if name_of(&path).ends_with(".dump") {
        let content = Dump::open(&path).map_err(|error| of_any_file(error, &path))?.content();
        (if content == Content::Clusters { Kind::Clusters } else { Kind::Digits }, Dialect::O2Dump(content))
    } else {
        (Kind::Clusters, Dialect::O2Flat)
    };
    companions.extend(
        pad_map_for(&path, config).filter(|_| dialect.is_pages()).iter().flat_map(|map| Cabling::files(map)),
    );
    Ok(Source::binary(kind, dialect, Binary { path, companions, has_events: false, pieces: None }))
}

/// The table in a file, if it is one of O2's.
pub(in crate::frame) fn of_file(file: &Path, config: &Config) -> Result<Option<Source>, Error> {
    is_o2(file).then(|| source(file.into(), Vec::new(), config)).transpose()
}

/// The same for a folder.
pub(in crate::frame) fn of_folder(folder: &Path, config: &Config) -> Result<Option<Source>, Error> {
    match &choose(folder)?[..] {
        [] => Ok(None),
        [first, rest @ ..] if rest.is_empty() || is_raw(first) => {
            source(first.clone(), rest.into(), config).map(Some)
        }
        all => {
            let cause = format!(
                "has {} event dumps, each a frame of its own; name one, or give all to `batch`",
                all.len()
            );
            Err(Error::new(folder, cause))
        }
    }
}

/// What a file or folder of O2's says of the detector, with the keys of `frame.json`.
pub(in crate::frame) fn implied_conditions(path: &Path) -> Result<Option<Map<String, Value>>, Error> {
    let file = match path.is_dir() {
        true if matches!(find_table(path, Kind::Digits.table()), Ok(None)) => {
            choose(path)?.into_iter().next()
        }
        true => None,
        false => is_o2(path).then(|| path.into()),
    };
    // A result knows its detector better than a buffer of its clusters does.
    let is_told = |file: &PathBuf| name_of(file) == FLAT_FILE && path.join(SETTINGS_FILE).exists();
    let Some(file) = file.filter(|file| !is_told(file)) else { return Ok(None) };
    let mut conditions = Map::from_iter([("detector".into(), "alice".into())]);
    if name_of(&file).ends_with(".dump")
        && let Some(settings) = settings_beside(&file).map_err(|error| of_any_file(error, &file))?
    {
        conditions.insert("bz".into(), settings.bz.into());
        conditions
            .insert("readout".into(), if settings.is_triggered { "triggered" } else { "continuous" }.into());
    }
    Ok(Some(conditions))
}
