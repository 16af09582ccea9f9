//! Settings of the compression.

use driftline_detector::{Invalid, within};
use serde::{Deserialize, Serialize};

use crate::header::MAX_BLOCK_CLUSTERS;

/// Settings of the compression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Whether every cluster and bit is kept, whatever the other settings say.
    pub lossless: bool,
    /// Significant bits that are kept of both charges; 32 keeps all.
    pub charge_bits: u32,
    /// Significant bits that are kept of both widths; 8 keeps all.
    pub width_bits: u32,
    /// Whether the clusters of a looper's later legs are dropped.
    pub drop_loopers: bool,
    /// A looper keeps whole legs until it has so many clusters. Default: half the pad rows, as a particle that is
    /// born within the chamber has a short first leg.
    pub looper_clusters: Option<u32>,
    /// The clusters of tracks below this pT are dropped, in GeV; 0 keeps all.
    pub min_pt: f32,
    /// Clusters in a block of the file, counted before any are dropped.
    pub block_clusters: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            lossless: false,
            charge_bits: 4,
            width_bits: 3,
            drop_loopers: true,
            looper_clusters: None,
            min_pt: 0.05,
            block_clusters: 1 << 22,
        }
    }
}

impl Config {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Invalid> {
        within("compression.charge_bits", self.charge_bits, 1..=u32::BITS)?;
        within("compression.width_bits", self.width_bits, 1..=u8::BITS)?;
        within("compression.looper_clusters", self.looper_clusters.unwrap_or(1), 1..=u32::MAX)?;
        within("compression.min_pt", self.min_pt, 0.0..=1000.0)?;
        within("compression.block_clusters", self.block_clusters, 256..=MAX_BLOCK_CLUSTERS)
    }

    /// With `lossless` spelled out.
    pub(crate) fn in_effect(&self) -> Self {
        match self.lossless {
            true => Self { charge_bits: 32, width_bits: 8, drop_loopers: false, min_pt: 0.0, ..*self },
            false => self.clone(),
        }
    }
}
