//! Settings of the TRD tracker.

use driftline_detector::{Invalid, MAX_TRD_LAYERS, within};
use serde::{Deserialize, Serialize};

use crate::follow::MAX_TRIGGERS;
use crate::search::MAX_BRANCHES;

/// Settings of the TRD tracker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Fewest tracklets on a track. Default: half the layers, rounded up.
    pub min_tracklets: Option<u32>,
    /// Greatest χ² of a tracklet's y, z and slope. A layer with no tracklet costs as much.
    pub max_chi2: f32,
    /// Hypotheses that a track keeps from one layer to the next, 4 at most.
    pub hypotheses: u32,
    /// A match is ambiguous if another choice of trigger or tracklets costs less than this much more χ².
    pub ambiguity_chi2: f32,
    /// Most triggers tried for one track: those nearest to its estimated time.
    pub max_triggers: u32,
    /// How far a trigger may lie outside a track's range of times, in µs.
    pub time_margin: f32,
    /// Tracklets less than this apart in time belong to one trigger, whose time is known as well, in µs.
    pub trigger_width: f32,
    /// Added in quadrature to a track's errors of position as it leaves for the TRD, in cm.
    pub position_error: f32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            min_tracklets: None,
            max_chi2: 24.0,
            hypotheses: 3,
            ambiguity_chi2: 4.0,
            max_triggers: MAX_TRIGGERS,
            time_margin: 0.5,
            trigger_width: 0.01,
            position_error: 0.2,
        }
    }
}

impl Config {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Invalid> {
        within("trd_tracking.min_tracklets", self.min_tracklets.unwrap_or(1), 1..=MAX_TRD_LAYERS)?;
        within("trd_tracking.max_chi2", self.max_chi2, 1.0..=1000.0)?;
        within("trd_tracking.hypotheses", self.hypotheses, 1..=MAX_BRANCHES as u32)?;
        within("trd_tracking.ambiguity_chi2", self.ambiguity_chi2, 0.0..=1000.0)?;
        within("trd_tracking.max_triggers", self.max_triggers, 1..=MAX_TRIGGERS)?;
        within("trd_tracking.time_margin", self.time_margin, 0.0..=1000.0)?;
        within("trd_tracking.trigger_width", self.trigger_width, 1e-6..=100.0)?;
        within("trd_tracking.position_error", self.position_error, 0.0..=100.0)
    }
}
