//! The settings that name calibration tables.

use std::path::{self, Path, PathBuf};

use driftline_detector::{Invalid, within};
use serde::{Deserialize, Serialize};

use super::{Change, Config, ConfigError, Document};

/// In place of a path, it takes back a table that an earlier layer of settings named.
const NO_TABLE: &str = "none";

/// The settings outside `[calibration]` that a live engine takes too.
const DRIFT_KEYS: [&str; 2] = ["tpc.drift_velocity", "tpc.time_offset"];

/// The table `[calibration]` of a detector file. Paths are absolute once the settings are loaded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CalibrationConfig {
    /// The table of each pad's gain, and whether it is dead or noisy.
    pub(crate) pads: Option<PathBuf>,
    /// The table of the pad of each channel, for dense raw pages.
    pub(crate) pad_map: Option<PathBuf>,
    /// The table of the charge that is seen over the true one, on a grid.
    pub(crate) dedx: Option<PathBuf>,
    /// The table of how far charge is displaced on its way to the pads, on a grid.
    pub(crate) distortions: Option<PathBuf>,
    /// The table of the magnetic field, on a grid.
    pub(crate) field_map: Option<PathBuf>,
    /// Factor that makes the field map's values tesla, with the polarity in use. Default: 1.
    pub(crate) field_scale: Option<f32>,
    /// The frame's rate of collisions, in kHz, to which the distortions are scaled. Default: none.
    pub(crate) interaction_rate: Option<f32>,
}

impl CalibrationConfig {
    fn paths(&mut self) -> impl Iterator<Item = &mut Option<PathBuf>> {
        [&mut self.pads, &mut self.pad_map, &mut self.dedx, &mut self.distortions, &mut self.field_map]
            .into_iter()
    }

    /// Takes relative paths to start at `folder`.
    pub(super) fn resolve(&mut self, folder: &Path) {
        for slot in self.paths() {
            let named =
                slot.take().filter(|path| !path.as_os_str().is_empty() && path != Path::new(NO_TABLE));
            *slot = named.map(|path| folder.join(path)).map(|path| path::absolute(&path).unwrap_or(path));
        }
    }

    /// What a refit says if these settings name other pads than those that a result was made with.
    pub(super) fn note_on_pads(&self, stored: &Self) -> Option<String> {
        let note = "calibration.pads has changed, but saved clusters keep the `gain` that they were found with; \
                    `residual_gain` rescales them";
        (self.pads != stored.pads).then(|| note.into())
    }

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        within("calibration.field_scale", self.field_scale.unwrap_or(1.0), -1e6..=1e6)?;
        within("calibration.interaction_rate", self.interaction_rate.unwrap_or(0.0), 0.0..=1e5)
    }
}

impl Config {
    /// These settings after `overrides`, which may only concern the calibration.
    pub(crate) fn recalibrated(&self, overrides: &[String]) -> Result<Self, ConfigError> {
        let mut config = self.clone();
        for text in overrides {
            let change = Change::parse(text)?;
            if !change.key.starts_with("calibration.") && !DRIFT_KEYS.contains(&change.key.as_str()) {
                let cause = format!("a live engine takes only calibration.*, {}", DRIFT_KEYS.join(" and "));
                return Err(ConfigError::at(&change.origin, cause));
            }
            let changed = change.apply(&Document::from(&config))?.to_config();
            config = changed.map_err(|fault| ConfigError::at(&change.origin, fault))?;
        }
        Ok(Self { refit_notes: self.refit_notes.clone(), mapping: self.mapping.clone(), ..config })
    }
}
