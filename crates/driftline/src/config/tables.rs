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
}

impl Default for TablesConfig {
    fn default() -> Self {
        Self { use_lists: true, residuals: false }
    }
}
