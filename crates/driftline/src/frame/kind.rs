//! The tables that a frame can have, and the forms in which they come.

use driftline_detector::Detector;
use driftline_raw::Content;

use super::{perigees, tracks};

/// What a cluster has beside its position.
pub(super) const CLUSTER_DETAILS: [&str; 4] = ["sigma_pad", "sigma_time", "q_max", "q_tot"];

/// A table of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Digits,
    Clusters,
    Points,
    Hits,
    Tracklets,
    ClusterLists,
    HitLists,
    /// Fitted tracks without their hits.
    Tracks,
    /// A calorimeter's.
    Cells,
    CellGeometry,
    CellNeighbours,
}

/// Whose columns and units a table has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Own,
    TrackMl,
    ActsMeasurements,
    ActsSpacePoints,
    ActsPerigees,
    AtlasPerigees,
    /// A file of compressed clusters.
    Compressed,
    /// An event dump of ALICE's O2, and the rawest that it holds.
    O2Dump(Content),
    O2Raw,
    O2Flat,
}

impl Dialect {
    pub(super) fn is_o2(self) -> bool {
        matches!(self, Self::O2Dump(_) | Self::O2Raw | Self::O2Flat)
    }

    pub(super) fn is_pages(self) -> bool {
        matches!(self, Self::O2Dump(Content::Pages) | Self::O2Raw)
    }
}

/// What a column measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantity {
    Length,
    Time,
    Energy,
}

/// What is read of a table.
pub(super) struct Columns {
    pub(super) needed: &'static [&'static str],
    pub(super) optional: &'static [&'static str],
    /// The optional column that names the rows.
    pub(super) id: Option<&'static str>,
}

impl Kind {
    pub(crate) const ALL: &[Self] = &[
        Self::Digits,
        Self::Clusters,
        Self::Points,
        Self::Hits,
        Self::Tracklets,
        Self::ClusterLists,
        Self::HitLists,
        Self::Tracks,
        Self::Cells,
        Self::CellGeometry,
        Self::CellNeighbours,
    ];
    /// What the TPC's chain can start from. The rawest comes first, as it holds the most.
    pub(crate) const TPC: [Self; 3] = [Self::Digits, Self::Clusters, Self::Points];
    /// A calorimeter's signals, and what describes it.
    pub(super) const CALO: [Self; 3] = [Self::Cells, Self::CellGeometry, Self::CellNeighbours];
    /// What detectors record.
    pub(super) const SIGNALS: [Self; 6] =
        [Self::Digits, Self::Clusters, Self::Points, Self::Hits, Self::Tracklets, Self::Cells];

    pub(crate) const fn table(self) -> &'static str {
        match self {
            Self::Digits => "tpc_digits",
            Self::Clusters => "tpc_clusters",
            Self::Points => "tpc_points",
            Self::Hits => "its_hits",
            Self::Tracklets => "trd_tracklets",
            Self::ClusterLists => "tpc_track_clusters",
            Self::HitLists => "its_track_hits",
            Self::Tracks => "tracks",
            Self::Cells => "calo_cells",
            Self::CellGeometry => "calo_geometry",
            Self::CellNeighbours => "calo_neighbours",
        }
    }

    /// The tables of a detector file that this one needs and does not find.
    pub(crate) fn part_missing_from(self, detector: &Detector) -> Option<&'static str> {
        match self {
            Self::Digits | Self::Clusters | Self::Points | Self::ClusterLists => {
                (!detector.has_tpc()).then_some("[[tpc.rows]]")
            }
            Self::Hits | Self::HitLists => (!detector.has_silicon()).then_some("[[silicon.layers]]"),
            Self::Tracklets => (!detector.has_trd()).then_some("[[trd.layers]]"),
            Self::Tracks | Self::Cells | Self::CellGeometry | Self::CellNeighbours => None,
        }
    }

    /// The columns that a mapping may name. A label is only for scoring.
    pub(crate) fn mappable(self) -> Vec<&'static str> {
        let Columns { needed, optional, id } = self.columns(Dialect::Own);
        [needed, optional, id.as_slice(), &["event", "particle_id"]].concat()
    }

    /// None for a column that takes no unit. Those of tracks take none, as their covariances would have to follow.
    pub(crate) fn quantity(self, column: &str) -> Option<Quantity> {
        match (self, column) {
            (Self::Digits | Self::Clusters | Self::Tracks, _) => None,
            (_, "x" | "y" | "z" | "sigma_u" | "sigma_v") => Some(Quantity::Length),
            (_, "time") => Some(Quantity::Time),
            (_, "energy" | "noise") => Some(Quantity::Energy),
            _ => None,
        }
    }

    pub(super) fn columns(self, dialect: Dialect) -> Columns {
        const XYZ: &[&str] = &["x", "y", "z"];
        let columns = |needed, optional, id| Columns { needed, optional, id };
        match (dialect, self) {
            (Dialect::TrackMl, _) => columns(XYZ, &[], Some("hit_id")),
            (Dialect::ActsMeasurements, _) => columns(
                &["global_x", "global_y", "global_z"],
                &["var_local0", "var_local1"],
                Some("measurement_id"),
            ),
            (Dialect::ActsSpacePoints, _) => columns(XYZ, &["var_r", "var_z"], None),
            (Dialect::ActsPerigees, _) => columns(&perigees::ACTS, &[], Some("trackid")),
            (Dialect::AtlasPerigees, _) => columns(&perigees::ATLAS, &[], Some("track_id")),
            (_, Self::Digits) => columns(&["sector", "row", "pad", "time", "adc"], &[], None),
            (_, Self::Clusters) => columns(
                &["sector", "row", "pad", "time"],
                &["sigma_pad", "sigma_time", "q_max", "q_tot", "flags"],
                Some("cluster_id"),
            ),
            (_, Self::Points) => columns(XYZ, &["charge"], Some("cluster_id")),
            (_, Self::Hits) => columns(XYZ, &["layer", "rof", "sigma_u", "sigma_v"], Some("hit_id")),
            (_, Self::Tracklets) => {
                columns(&["sector", "layer", "time", "x", "y", "z", "slope"], &[], Some("tracklet_id"))
            }
            (_, Self::ClusterLists) => columns(&["track_id", "cluster_id"], &["leg"], None),
            (_, Self::HitLists) => columns(&["track_id", "hit_id"], &[], None),
            (_, Self::Tracks) => columns(&tracks::COLUMNS, tracks::OPTIONAL, Some("track_id")),
            (_, Self::Cells) => columns(&["cell_id", "energy"], &["time"], None),
            (_, Self::CellGeometry) => {
                columns(&["layer", "x", "y", "z", "noise"], &["volume", "bad"], Some("cell_id"))
            }
            (_, Self::CellNeighbours) => columns(&["cell_id", "neighbour_id"], &[], None),
        }
    }
}
