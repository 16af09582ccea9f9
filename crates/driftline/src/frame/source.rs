//! Which table of a frame is reconstructed.

use std::fs;
use std::path::{Path, PathBuf};

use driftline_io::{Error, Reader, find_table, table_name};

/// Tables of other detectors, which a user may expect to be used.
const OTHER_TABLES: [&str; 3] = ["its_hits", "trd_tracklets", "calo_cells"];
/// What a cluster has beside its position.
const CLUSTER_DETAILS: [&str; 4] = ["sigma_pad", "sigma_time", "q_max", "q_tot"];

/// What the chain starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Digits,
    Clusters,
    Points,
}

impl Kind {
    /// The rawest first, as it holds the most.
    const ALL: [Self; 3] = [Self::Digits, Self::Clusters, Self::Points];

    pub(crate) fn table(self) -> &'static str {
        match self {
            Self::Digits => "tpc_digits",
            Self::Clusters => "tpc_clusters",
            Self::Points => "tpc_points",
        }
    }

    pub(super) fn columns(self) -> &'static [&'static str] {
        match self {
            Self::Digits => &["sector", "row", "pad", "time", "adc"],
            Self::Clusters => &["sector", "row", "pad", "time"],
            Self::Points => &["x", "y", "z"],
        }
    }

    pub(super) fn optional_columns(self) -> &'static [&'static str] {
        match self {
            Self::Digits => &["event"],
            Self::Clusters => &["event", "cluster_id", "sigma_pad", "sigma_time", "q_max", "q_tot", "flags"],
            Self::Points => &["event", "cluster_id", "charge"],
        }
    }
}

/// Opens the table to reconstruct, and warns of what is left unused.
pub(super) fn open(path: &Path) -> Result<(Reader, Kind, Vec<String>), Error> {
    let is_folder = fs::metadata(path).map_err(|cause| Error::new(path, cause))?.is_dir();
    let (reader, kind, mut warnings) = if is_folder { open_folder(path)? } else { open_file(path)? };
    let absent: Vec<_> = CLUSTER_DETAILS.into_iter().filter(|column| !reader.has(column)).collect();
    if kind == Kind::Clusters && !absent.is_empty() {
        warnings.push(format!("{} has no {}: taken as 0", reader.path().display(), absent.join(", ")));
    }
    Ok((reader, kind, warnings))
}

fn open_folder(folder: &Path) -> Result<(Reader, Kind, Vec<String>), Error> {
    let mut found = Vec::new();
    for kind in Kind::ALL {
        found.extend(find_table(folder, kind.table())?.map(|file| (kind, file)));
    }
    let Some(((kind, file), unused)) = found.split_first() else {
        let cause = "no table to reconstruct: tpc_digits, tpc_clusters or tpc_points, \
                     as .parquet, .csv or .csv.gz";
        return Err(Error::new(folder, cause));
    };
    let outranked =
        |file: &Path| format!("{} was not used, as the frame has {}", file.display(), kind.table());
    let mut warnings: Vec<_> = unused.iter().map(|(_, file)| outranked(file)).collect();
    let is_there = |table: &&str| !matches!(find_table(folder, table), Ok(None));
    let others: Vec<_> = OTHER_TABLES.into_iter().filter(is_there).collect();
    if !others.is_empty() {
        warnings.push(format!("not used, as this version reconstructs only the TPC: {}", others.join(", ")));
    }
    Ok((open_table(file)?, *kind, warnings))
}

fn open_file(file: &Path) -> Result<(Reader, Kind, Vec<String>), Error> {
    let name = table_name(file).unwrap_or_default();
    if OTHER_TABLES.contains(&name.as_str()) {
        return Err(Error::new(file, "this version reconstructs only TPC tables"));
    }
    let reader = open_table(file)?;
    let by_name = Kind::ALL.into_iter().find(|kind| kind.table() == name);
    let Some(kind) = by_name.or_else(|| by_columns(&reader)) else {
        let cause = format!(
            "the columns ({}) are not those of digits (sector, row, pad, time, adc), of clusters \
             (sector, row, pad, time, q_tot) or of points (x, y, z)",
            reader.describe_columns()
        );
        return Err(Error::new(file, cause));
    };
    let conditions = Some(file.with_file_name("frame.json")).filter(|conditions| conditions.exists());
    let unused =
        |file: PathBuf| format!("{} was not used, as the input is a file, not its folder", file.display());
    Ok((reader, kind, conditions.map(unused).into_iter().collect()))
}

fn by_columns(reader: &Reader) -> Option<Kind> {
    // Digits whose `adc` is misnamed must not pass for clusters.
    let has_details = CLUSTER_DETAILS.iter().any(|column| reader.has(column));
    let fits = |kind: &Kind| kind.columns().iter().all(|column| reader.has(column));
    Kind::ALL.into_iter().filter(|&kind| kind != Kind::Clusters || has_details).find(fits)
}

fn open_table(file: &Path) -> Result<Reader, Error> {
    Reader::open(file, &[Kind::Digits.columns(), &CLUSTER_DETAILS, Kind::Points.columns()].concat())
}
