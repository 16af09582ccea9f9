//! The steps that a user can ask for.

use std::fmt;
use std::str::FromStr;

/// A part of the reconstruction. Asking for one implies those that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Step {
    /// TPC digits, or a compressed file, to clusters.
    Clusters,
    /// TPC clusters or points to fitted tracks.
    Tpc,
    /// Silicon hits to fitted tracks.
    Its,
    /// Collision vertices, and each track at its vertex.
    Vertices,
    /// Matching of TPC and silicon tracks, with a refit over both.
    Match,
    /// TRD tracklets on the TPC's tracks.
    Trd,
    /// Calorimeter cells to clusters and their moments.
    Calo,
    /// TPC clusters to a compressed file. It is done only on request.
    Compress,
}

impl Step {
    pub(crate) const ALL: [Self; 8] = [
        Self::Clusters,
        Self::Tpc,
        Self::Its,
        Self::Vertices,
        Self::Match,
        Self::Trd,
        Self::Calo,
        Self::Compress,
    ];
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Step {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let step = Self::ALL.into_iter().find(|step| step.to_string().eq_ignore_ascii_case(name.trim()));
        let names = || Self::ALL.map(|step| step.to_string()).join(", ");
        step.ok_or_else(|| format!("`{name}` is no step; this version has {}", names()))
    }
}
