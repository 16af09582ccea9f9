//! Settings of the matching and of the refit.

use driftline_detector::{Invalid, within};
use serde::{Deserialize, Serialize};

/// Settings for pairing TPC tracks with silicon tracks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MatchingConfig {
    /// Where the tracks are compared, in cm from the z axis. Default: just outside the silicon's cylinders.
    pub radius: Option<f32>,
    /// χ², of five degrees of freedom at most, within which two tracks are paired. It sets the search window.
    pub max_chi2: f32,
    /// Least odds that two tracks belong together, against their agreeing by chance.
    pub min_odds: f32,
    /// Factor on the errors of both tracks.
    pub error_scale: f32,
    /// Fewest clusters on the first leg of a TPC track. Default: an eighth of the rows, and 20 at most.
    pub min_clusters: Option<u32>,
    /// Allowance for the clocks of the two detectors, in µs.
    pub time_tolerance: f32,
    /// Most silicon tracks looked at for one TPC track.
    pub max_candidates: u32,
}

impl Default for MatchingConfig {
    fn default() -> Self {
        Self {
            radius: None,
            max_chi2: 100.0,
            min_odds: 1.0,
            error_scale: 1.0,
            min_clusters: None,
            time_tolerance: 0.05,
            max_candidates: 1024,
        }
    }
}

impl MatchingConfig {
    /// Checks that every setting is in its range.
    pub fn validate(&self) -> Result<(), Invalid> {
        self.radius.map_or(Ok(()), |radius| within("matching.radius", radius, 0.1..=1e4))?;
        within("matching.max_chi2", self.max_chi2, 0.0..=1e4)?;
        within("matching.min_odds", self.min_odds, 1e-9..=1e9)?;
        within("matching.error_scale", self.error_scale, 0.1..=100.0)?;
        self.min_clusters.map_or(Ok(()), |count| within("matching.min_clusters", count, 3..=4096))?;
        within("matching.time_tolerance", self.time_tolerance, 0.0..=1000.0)?;
        within("matching.max_candidates", self.max_candidates, 1..=65_536)
    }
}

/// Which way the refit ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// The state at the first hit holds all hits. That at the last stays its own detector's.
    #[default]
    Inward,
    /// In and out again, so that both states hold all hits.
    Outward,
}

/// Settings of the refit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RefitConfig {
    /// Which way it ends. With "outward", the state at the last hit holds all hits too.
    pub direction: Direction,
    /// Whether TRD tracklets are fitted too.
    pub trd: bool,
}

impl RefitConfig {
    /// Every value that parses is valid.
    pub fn validate(&self) -> Result<(), Invalid> {
        Ok(())
    }
}
