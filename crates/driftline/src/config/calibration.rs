//! The settings that name calibration tables.

use std::path::{self, Path, PathBuf};

use driftline_detector::{Invalid, within};
use serde::{Deserialize, Serialize};

/// In place of a path, it takes back a table that an earlier layer of settings named.
const NO_TABLE: &str = "none";

/// The table `[calibration]` of a detector file. Paths are absolute once the settings are loaded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CalibrationConfig {
    /// Each pad's gain, and whether it is dead or noisy.
    pub(crate) pads: Option<PathBuf>,
    /// The pad of each channel, for dense raw pages.
    pub(crate) pad_map: Option<PathBuf>,
    /// The charge that is seen over the true one, on a grid.
    pub(crate) dedx: Option<PathBuf>,
    /// How far charge is displaced on its way to the pads, on a grid.
    pub(crate) distortions: Option<PathBuf>,
    /// The magnetic field, on a grid.
    pub(crate) field_map: Option<PathBuf>,
    /// Factor that makes the field map's values tesla, with the polarity in use. Default: 1.
    pub(crate) field_scale: Option<f32>,
    /// The frame's rate of collisions, in kHz, to which the distortions are scaled.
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

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        within("calibration.field_scale", self.field_scale.unwrap_or(1.0), -1e6..=1e6)?;
        within("calibration.interaction_rate", self.interaction_rate.unwrap_or(0.0), 0.0..=1e5)
    }
}
