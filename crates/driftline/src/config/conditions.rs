//! What a frame's `frame.json` says of the detector.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use driftline_detector::presets;
use serde_json::{Map, Value};

use super::ConfigError;
use super::change::Change;
use super::source::{Source, read_text};

/// The keys of `frame.json`, and the settings that they override.
const SETTINGS: [(&str, &str); 5] = [
    ("bz", "field.bz"),
    ("drift_velocity", "tpc.drift_velocity"),
    ("time_bin", "tpc.time_bin"),
    ("drift_length", "tpc.drift_length"),
    ("readout", "tpc.readout"),
];

#[derive(Default)]
pub(super) struct Conditions {
    folder: PathBuf,
    label: String,
    values: Map<String, Value>,
}

impl Conditions {
    /// Empty if the folder has no `frame.json`.
    pub fn read(folder: &Path) -> Result<Self, ConfigError> {
        let path = folder.join("frame.json");
        let label = path.display().to_string();
        let values = match read_text(&path) {
            Ok(text) => serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|error| ConfigError::at(&label, error))?,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Map::new()
            }
            Err(error) => return Err(ConfigError::at(label, error)),
        };
        Ok(Self { folder: folder.into(), label, values })
    }

    /// The detector file that the frame names.
    pub fn source(&self) -> Result<Source, ConfigError> {
        match self.get("detector")? {
            Some(Value::String(name)) => {
                Source::open(name, &self.folder).map_err(|error| ConfigError::at(&self.label, error))
            }
            Some(other) => {
                Err(ConfigError::at(&self.label, format!("detector must be a name or a path, not {other}")))
            }
            None => Err(ConfigError(format!(
                "no detector is named: give a preset ({}) or a TOML file, with --detector or as \"detector\" in frame.json",
                presets::NAMES.join(", ")
            ))),
        }
    }

    pub fn changes(&self) -> Result<Vec<Change>, ConfigError> {
        let mut changes = Vec::new();
        for (name, key) in SETTINGS {
            let Some(value) = self.get(name)? else { continue };
            let origin = format!("{}, \"{name}\"", self.label);
            let value = toml::Value::try_from(value).map_err(|error| ConfigError::at(&origin, error))?;
            changes.push(Change { origin, key: key.into(), value });
        }
        Ok(changes)
    }

    /// Letter case does not matter, lest `Bz` be passed over in silence like any other key. Null is absent.
    fn get(&self, name: &str) -> Result<Option<&Value>, ConfigError> {
        let mut found =
            self.values.iter().filter(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_null());
        match (found.next(), found.next()) {
            (Some((first, _)), Some((second, _))) => {
                Err(ConfigError::at(&self.label, format!("has both \"{first}\" and \"{second}\"; keep one")))
            }
            (first, _) => Ok(first.map(|(_, value)| value)),
        }
    }
}
