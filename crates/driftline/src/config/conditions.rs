//! What a frame's `frame.json`, or its format, says of the detector.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use driftline_detector::presets;
use driftline_io::Tables;
use serde_json::{Map, Value};

use super::change::Change;
use super::document::{Document, cause};
use super::source::{Source, read_text};
use super::{Config, ConfigError};
use crate::frame::{ambiguity, are_only_cells, compressed, implied_conditions};

/// The keys of `frame.json`, and the settings that they override.
const SETTINGS: [(&str, &str); 14] = [
    ("bz", "field.bz"),
    ("drift_velocity", "tpc.drift_velocity"),
    ("time_offset", "tpc.time_offset"),
    ("interaction_rate", "calibration.interaction_rate"),
    ("time_bin", "tpc.time_bin"),
    ("drift_length", "tpc.drift_length"),
    ("readout", "tpc.readout"),
    ("its_rof_length", "silicon.frame_length"),
    ("its_rof_offset", "silicon.frame_offset"),
    ("beam_x", "beam.x"),
    ("beam_y", "beam.y"),
    ("beam_z", "beam.z"),
    ("beam_sigma_xy", "beam.sigma_xy"),
    ("beam_sigma_z", "beam.sigma_z"),
];

#[derive(Default)]
pub(super) struct Conditions {
    folder: PathBuf,
    label: String,
    /// Those that a compressed file was made with.
    carried: Option<String>,
    values: Map<String, Value>,
}

impl Conditions {
    /// `folder` may also be a single table.
    pub fn read(folder: &Path) -> Result<Self, ConfigError> {
        if compressed::is_compressed(folder) {
            return Self::carried_by(folder);
        }
        let path = folder.join("frame.json");
        let mut label = path.display().to_string();
        let values = match read_text(&path) {
            Ok(text) => serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|error| ConfigError::at(&label, error))?,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                label = folder.display().to_string();
                Map::new()
            }
            Err(error) => return Err(ConfigError::at(label, error)),
        };
        let mut conditions = Self { folder: folder.into(), label, carried: None, values };
        for (name, value) in implied_conditions(folder).map_err(|error| ConfigError(error.to_string()))? {
            if conditions.get(&name)?.is_none() {
                conditions.values.insert(name, value);
            }
        }
        Ok(conditions)
    }

    /// A compressed file has the conditions of the frame that it was made from.
    fn carried_by(file: &Path) -> Result<Self, ConfigError> {
        let settings = compressed::header(file).map_err(|error| ConfigError(error.to_string()))?.settings;
        let label = file.display().to_string();
        let mut values = conditions_in(&settings, &label)?;
        values.insert("calibration".into(), calibration_in(&settings));
        Ok(Self { folder: file.into(), label, carried: Some(settings), values })
    }

    pub fn name_a_detector(&self) -> bool {
        self.label.ends_with("frame.json") && matches!(self.get("detector"), Ok(Some(_)))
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
            None if let Some(text) = &self.carried => Ok(Source::carried(&self.folder, text.clone())),
            None if let Some(stored) = Source::stored(&self.folder)? => Ok(stored),
            None if Tables::at(&self.folder).is_ok_and(|tables| are_only_cells(&tables)) => {
                Ok(Source::of_text("the default settings", "name = \"calorimeter\"".into()))
            }
            None if let Some(error) = ambiguity(&self.folder) => Err(ConfigError(error.to_string())),
            None => Err(ConfigError(format!(
                "no detector is named: give a preset ({}) or a TOML file, with --detector or as \"detector\" in frame.json",
                presets::NAMES.join(", ")
            ))),
        }
    }

    /// Those of a part that the detector does not have are left out.
    pub fn changes(&self, document: &Document) -> Result<Vec<Change>, ConfigError> {
        let change = |name: &str, key: &str, value: &Value| {
            let origin = format!("{}, \"{name}\"", self.label);
            let value = toml::Value::try_from(value).map_err(|error| ConfigError::at(&origin, error))?;
            Ok(Change { origin, key: key.into(), value, folder: self.folder.clone() })
        };
        let mut changes = Vec::new();
        for (name, key) in SETTINGS.into_iter().filter(|(_, key)| document.has_part_for(key)) {
            changes.extend(self.get(name)?.map(|value| change(name, key, value)).transpose()?);
        }
        match self.get("calibration")? {
            Some(Value::Object(tables)) => {
                for (name, value) in tables.iter().filter(|(_, value)| !value.is_null()) {
                    let key = format!("calibration.{}", name.to_lowercase());
                    changes.push(change(&key, &key, value)?);
                }
            }
            Some(other) => {
                let cause = format!("calibration must be like {{\"pads\": \"pads.csv\"}}, not {other}");
                return Err(ConfigError::at(&self.label, cause));
            }
            None => {}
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

/// The conditions that a frame states, with their values in `config`.
pub(crate) fn stated_conditions(frame: &Path, config: &Config) -> Result<Map<String, Value>, ConfigError> {
    let (stated, settings) = (Conditions::read(frame)?, config.to_toml());
    let mut values = conditions_in(&settings, "the settings")?;
    values.retain(|name, _| matches!(stated.get(name), Ok(Some(_))));
    if let (Some(Value::Object(named)), Value::Object(mut tables)) =
        (stated.get("calibration")?, calibration_in(&settings))
    {
        tables.retain(|name, _| named.keys().any(|key| key.eq_ignore_ascii_case(name)));
        values.insert("calibration".into(), tables.into());
    }
    Ok(values)
}

/// The calibration in the text of a detector file; null if it has none.
fn calibration_in(settings: &str) -> Value {
    let tables = settings.parse::<toml::Table>().ok().and_then(|mut all| all.remove("calibration"));
    serde_json::to_value(tables).unwrap_or_default()
}

/// All conditions in the text of a detector file.
fn conditions_in(settings: &str, label: &str) -> Result<Map<String, Value>, ConfigError> {
    let tables: toml::Table = settings.parse().map_err(|error| ConfigError::at(label, cause(&error)))?;
    let condition = |(name, key): (&str, &str)| {
        let (table, key) = key.split_once('.')?;
        Some((name.to_owned(), serde_json::to_value(tables.get(table)?.get(key)?).ok()?))
    };
    Ok(SETTINGS.into_iter().filter_map(condition).collect())
}

/// The key and both values of each condition in which two detector files differ.
pub(super) fn differences(stored: &Document, used: &Document) -> Vec<(&'static str, String, String)> {
    // Through text, which shows single precision as it was typed.
    let [stored_values, used_values] =
        [stored, used].map(|document| document.to_text().parse::<toml::Table>().ok());
    let difference = |(_, key): (&str, &'static str)| {
        let (table, name) = key.split_once('.').filter(|_| stored.has_part_for(key))?;
        let [old, new] = [&stored_values, &used_values].map(|values| values.as_ref()?.get(table)?.get(name));
        let (old, new) = (old?, new?);
        (old != new).then(|| (key, old.to_string(), new.to_string()))
    };
    SETTINGS.into_iter().filter_map(difference).collect()
}
