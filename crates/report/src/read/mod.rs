//! The tables of a result, with whatever columns they have.

mod calo;
mod fits;
mod found;
mod hits;
mod ids;
mod lists;
mod lone;
mod table;

pub(crate) use calo::{Calo, Cell, Deposit};
pub(crate) use fits::{Fit, Fits, Vertex};
pub(crate) use found::{Found, Part};
pub(crate) use hits::{Cluster, Hits, MAX_ROW, Point, Positions};
pub(crate) use ids::{Ids, Key};
pub(crate) use lists::{Lists, Tracks};
pub(crate) use lone::named;
pub(crate) use table::{ANY, Table, events_of};

/// The names of one tracker's tables and columns.
#[derive(Clone, Copy)]
pub(crate) struct Names {
    pub fits: &'static str,
    pub lists: &'static str,
    pub hit_id: &'static str,
    /// The column that tells a hit's pad row or layer.
    pub row: &'static str,
}

pub(crate) const TPC: Names =
    Names { fits: "tpc_tracks", lists: "tpc_track_clusters", hit_id: "cluster_id", row: "row" };
pub(crate) const SILICON: Names =
    Names { fits: "its_tracks", lists: "its_track_hits", hit_id: "hit_id", row: "layer" };
pub(crate) const TRD: Names =
    Names { fits: "tracks", lists: "trd_track_tracklets", hit_id: "tracklet_id", row: "layer" };
