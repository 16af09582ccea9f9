//! Recognises the files of TrackML, ACTS and ATLAS.

use std::path::{Path, PathBuf};

use driftline_io::{Error, Reader, table_files, table_name};
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::kind::{Dialect, Kind};
use super::o2;
use super::source::{File, Source, open};

pub(super) const MM_PER_CM: f64 = 10.0;

/// What follows `event<number>-` in the names of the files that can be read, the most telling first.
const PER_EVENT: [&str; 7] = [
    "measurements",
    "spacepoint",
    "spacepoints",
    "hits",
    "track_parameters_ambi",
    "track_parameters_ckf",
    "track_parameters",
];
const TRACKML_HITS: [&str; 7] = ["hit_id", "x", "y", "z", "volume_id", "layer_id", "module_id"];
/// How the names of an ATLAS event's files end.
const ATLAS_TRACKS: &str = "_tracks";
const ATLAS_BEAM: &str = "_beamspot";

/// Whose header this is. It is an error if it is another program's, but of no use.
fn dialect(reader: &Reader) -> Result<Option<(Kind, Dialect)>, Error> {
    let has = |columns: &[&str]| columns.iter().all(|column| reader.has(column));
    let refuse = |cause| Err(Error::new(reader.path(), cause));
    Ok(Some(if has(&TRACKML_HITS) {
        (Kind::Hits, Dialect::TrackMl)
    } else if has(&["measurement_id", "local0", "global_x"]) {
        (Kind::Hits, Dialect::ActsMeasurements)
    } else if has(&["x", "y", "z", "var_r", "var_z"])
        && (has(&["measurement_id_1"]) || has(&["measurement_id"]))
    {
        (Kind::Hits, Dialect::ActsSpacePoints)
    } else if has(&["d0", "z0", "qop", "var_d0"]) {
        (Kind::Tracks, Dialect::ActsPerigees)
    } else if has(&["d0", "z0", "q/p", "covd0d0"]) {
        (Kind::Tracks, Dialect::AtlasPerigees)
    } else if has(&["geometry_id", "local0"]) {
        return refuse("these ACTS measurements have no global_x, global_y, global_z; give the space points");
    } else if has(&["tx", "ty", "tz", "tpx"]) && !has(&["x"]) {
        return refuse(
            "this is a simulation's truth; give ACTS's measurements or space points, or TrackML's hits",
        );
    } else if has(&["d0", "z0", "theta"]) && !has(&["cov_u_u"]) {
        return refuse(
            "the units of these perigees are unknown; name the columns as ACTS does (qop, var_d0, cov_d0z0, ...: \
             mm and 1/GeV) or as ATLAS does (q/p, covD0D0, covD0Z0, ...: mm and 1/MeV)",
        );
    } else {
        return Ok(None);
    }))
}

/// The number and the rest of a name such as `event000000001-hits.csv`.
fn split_name(file: &Path) -> Option<(i64, String)> {
    let name = table_name(file)?;
    let (number, rest) = name.strip_prefix("event")?.split_once('-')?;
    Some((number.parse().ok()?, rest.to_owned()))
}

/// The table in a file, if it is another program's; or else the file back.
pub(super) fn of_file(reader: Reader) -> Result<Result<Source, Reader>, Error> {
    let event = split_name(reader.path()).map(|(event, _)| event);
    Ok(match dialect(&reader)? {
        Some((kind, dialect)) => {
            Ok(Source { kind, dialect, files: vec![File { reader, event }], binary: None })
        }
        None => Err(reader),
    })
}

/// The files of a folder that make up its most telling table, by event.
fn choose(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let files = table_files(folder)?;
    let mut numbered: Vec<_> = files.iter().filter_map(|file| Some((split_name(file)?, file))).collect();
    numbered.sort();
    let Some(best) = PER_EVENT.into_iter().find(|name| numbered.iter().any(|((_, rest), _)| rest == name))
    else {
        let mut tracks = files.iter().filter(|file| table_name(file).is_some_and(|name| is_atlas(&name)));
        return match (tracks.next(), tracks.next()) {
            (Some(one), Some(other)) => {
                Err(Error::new(one, format!("{} may hold tracks too; name one file", other.display())))
            }
            (one, _) => Ok(one.cloned().into_iter().collect()),
        };
    };
    numbered.retain(|((_, rest), _)| rest == best);
    if let Some([((event, _), one), (_, other)]) = numbered.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(Error::new(one, format!("{} holds event {event} too; keep one", other.display())));
    }
    Ok(numbered.into_iter().map(|(_, file)| file.clone()).collect())
}

fn is_atlas(name: &str) -> bool {
    name.strip_suffix(ATLAS_TRACKS).is_some_and(|stem| !["tpc", "its", "vertex"].contains(&stem))
}

/// The events in a folder, if it is another program's.
pub(super) fn of_folder(folder: &Path) -> Result<Option<Source>, Error> {
    let opened: Vec<_> = choose(folder)?.par_iter().map(|file| of_file(open(file)?)).collect();
    let mut sources = opened.into_iter();
    let Some(Ok(mut all)) = sources.next().transpose()? else { return Ok(None) };
    for source in sources {
        let odd = |file| {
            Error::new(file, format!("has other columns than {}", all.files[0].reader.path().display()))
        };
        match source? {
            Ok(source) if source.dialect == all.dialect => all.files.extend(source.files),
            Ok(source) => return Err(odd(source.path())),
            Err(reader) => return Err(odd(reader.path())),
        }
    }
    Ok(Some(all))
}

/// What the format of a file or folder says of the detector, with the keys of `frame.json`.
pub(crate) fn implied_conditions(path: &Path) -> Result<Map<String, Value>, Error> {
    if let Some(conditions) = o2::implied_conditions(path)? {
        return Ok(conditions);
    }
    let file =
        if path.is_dir() { choose(path).unwrap_or_default().into_iter().next() } else { Some(path.into()) };
    // What is wrong with the file is told when it is loaded.
    let Some((file, reader)) = file.and_then(|file| open(&file).ok().map(|reader| (file, reader))) else {
        return Ok(Map::new());
    };
    match dialect(&reader) {
        Ok(None) => Ok(Map::new()),
        Ok(Some((_, Dialect::AtlasPerigees))) => beam_beside(&file),
        _ => Ok(Map::from_iter([("detector".into(), "trackml".into())])),
    }
}

/// Why a file or folder implies nothing, if that is because it is ambiguous, or nearly TrackML's.
pub(crate) fn ambiguity(path: &Path) -> Option<Error> {
    let file = match path.is_dir().then(|| choose(path)) {
        Some(Err(error)) => return Some(error),
        Some(Ok(files)) => files.into_iter().next()?,
        None => path.into(),
    };
    let reader = open(&file).ok()?;
    let lacking: Vec<_> = TRACKML_HITS.into_iter().filter(|column| !reader.has(column)).collect();
    (1..=2).contains(&lacking.len()).then(|| {
        let cause = format!(
            "looks like TrackML's hits, but has no column `{}`; if it is not, name its detector with --detector",
            lacking.join("` or `")
        );
        Error::new(&file, cause)
    })
}

/// The beam spot that goes with a file of ATLAS's tracks.
fn beam_beside(tracks: &Path) -> Result<Map<String, Value>, Error> {
    const COLUMNS: [&str; 6] = ["posx", "posy", "posz", "covxx", "covyy", "covzz"];
    let name =
        table_name(tracks).and_then(|name| Some(name.strip_suffix(ATLAS_TRACKS)?.to_owned() + ATLAS_BEAM));
    let folder = tracks.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let Some(file) = name.map(|name| driftline_io::find_table(folder, &name)).transpose()?.flatten() else {
        return Ok(Map::new());
    };
    let columns = Reader::open(&file, &COLUMNS)?.read(&COLUMNS, &|_| {}, |batch| {
        let least = |column: &str| if column.starts_with("cov") { 0.0 } else { -1e9 };
        COLUMNS
            .iter()
            .map(|column| batch.reals(column, least(column)..=1e9, "its range"))
            .collect::<Result<Vec<_>, _>>()
    })?;
    let [x, y, z, xx, yy, zz] = columns.concat().concat()[..] else {
        return Err(Error::new(&file, "a beam spot is one row"));
    };
    let values = [("x", x), ("y", y), ("z", z), ("sigma_xy", xx.max(yy).sqrt()), ("sigma_z", zz.sqrt())];
    Ok(values.into_iter().map(|(key, value)| (format!("beam_{key}"), (value / MM_PER_CM).into())).collect())
}
