//! The settings that choose which tables are read and written.

use serde::{Deserialize, Serialize};

/// The table `[tables]` of a detector file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TablesConfig {
    /// Whether a frame's own lists of hits are fitted, in place of a search.
    pub(crate) use_lists: bool,
    /// Whether each hit's unbiased residual is written.
    pub(crate) residuals: bool,
    /// Whether the digits behind each cluster are written.
    // A compressed file holds the settings' text, and keeps its checksum only if that stays as it is.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) cluster_digits: bool,
}

impl Default for TablesConfig {
    fn default() -> Self {
        Self { use_lists: true, residuals: false, cluster_digits: false }
    }
}
