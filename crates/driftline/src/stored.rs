//! What a stored result is made of, for the code that writes one and the code that reads one back.

use std::fs;
use std::path::{Path, PathBuf};

use driftline_io::{Error, Format, is_root, root_library};
use serde::Deserialize;

use crate::frame::Kind;

pub(crate) const TPC_CLUSTER_DIGITS: &str = "tpc_cluster_digits";
pub(crate) const TPC_TRACKS: &str = "tpc_tracks";
pub(crate) const ITS_TRACKS: &str = "its_tracks";
pub(crate) const VERTICES: &str = "vertices";
pub(crate) const VERTEX_TRACKS: &str = "vertex_tracks";
pub(crate) const TRACKS: &str = Kind::Tracks.table();
pub(crate) const ITS_LOOSE_HITS: &str = "its_loose_hits";
pub(crate) const TRD_TRACK_TRACKLETS: &str = "trd_track_tracklets";
pub(crate) const RESIDUALS: &str = "residuals";
pub(crate) const CALO_CLUSTERS: &str = "calo_clusters";
pub(crate) const CALO_CLUSTER_CELLS: &str = "calo_cluster_cells";

pub(crate) const SUMMARY_FILE: &str = "summary.json";
pub(crate) const SETTINGS_FILE: &str = "settings.toml";
pub(crate) const FORMAT: Format = Format {
    name: "driftline-results",
    version: 1,
    tables: &[
        Kind::Clusters.table(),
        TPC_CLUSTER_DIGITS,
        Kind::Points.table(),
        TPC_TRACKS,
        Kind::ClusterLists.table(),
        Kind::Hits.table(),
        ITS_TRACKS,
        Kind::HitLists.table(),
        VERTICES,
        VERTEX_TRACKS,
        TRACKS,
        ITS_LOOSE_HITS,
        Kind::Tracklets.table(),
        TRD_TRACK_TRACKLETS,
        RESIDUALS,
        CALO_CLUSTERS,
        CALO_CLUSTER_CELLS,
    ],
};

/// The names of the texts beside a ROOT file's trees.
pub(crate) const ROOT_SUMMARY: &str = "summary";
pub(crate) const ROOT_SETTINGS: &str = "settings";

/// A text beside a result's trees.
pub(crate) fn root_text(result: &Path, name: &str) -> Option<String> {
    root_library(result).ok().filter(|_| is_root(result))?.text(result, name)
}

/// The file, and its number of rows, from which a result was made that holds tracks but not their points.
pub(crate) fn points_behind(result: &Path) -> Result<(PathBuf, u64), Error> {
    #[derive(Deserialize)]
    struct Stored {
        input: PathBuf,
        input_table: String,
        input_rows: u64,
    }
    let stored = fs::read(result.join(SUMMARY_FILE)).ok().and_then(|text| serde_json::from_slice(&text).ok());
    match stored.filter(|stored: &Stored| stored.input_table == Kind::Points.table()) {
        Some(Stored { input, input_rows, .. }) if input.is_file() => Ok((input, input_rows)),
        Some(Stored { input, .. }) => {
            let cause = format!("holds no tpc_points, and {} is not found; copy them in", input.display());
            Err(Error::new(result, cause))
        }
        None => Err(Error::new(result, "has tpc_track_clusters, but no tpc_clusters or tpc_points")),
    }
}
