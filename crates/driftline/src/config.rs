//! The settings of a run: a detector file, then the frame's conditions, then single overrides.

mod change;
mod conditions;
mod document;
mod source;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::path::Path;

use driftline_detector::Detector;

use change::Change;
use conditions::Conditions;
use document::Document;
use source::Source;

/// A detector and the settings of its reconstruction, complete and checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub(crate) detector: Detector,
    pub(crate) tpc: driftline_tpc::Config,
}

/// Why the settings were refused. The message names the file and line or the override, and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    fn at(place: impl Display, cause: impl Display) -> Self {
        Self(format!("{place}: {cause}"))
    }
}

impl Config {
    /// Reads and checks the settings.
    ///
    /// `detector` is a preset's name or the path of a detector file; without it, the `frame.json` in
    /// the folder `frame` must name one. The conditions in `frame.json` override the detector file, and
    /// `overrides`, each `key=value` such as `field.bz=-0.5`, override both.
    pub fn load(
        detector: Option<&str>,
        frame: Option<&Path>,
        overrides: &[String],
    ) -> Result<Self, ConfigError> {
        let conditions = frame.map(Conditions::read).transpose()?.unwrap_or_default();
        let source = match detector {
            Some(name) => Source::open(name, Path::new(""))?,
            None => conditions.source()?,
        };
        let mut changes = conditions.changes()?;
        for text in overrides {
            changes.push(Change::parse(text)?);
        }

        // Only the outcome has to be valid, but a fault is laid at the step that brought it.
        let mut document = source.parse()?;
        let mut faults = vec![document.to_config().err()];
        for change in &changes {
            document = change.apply(&document)?;
            faults.push(document.to_config().err());
        }
        document.to_config().map_err(|fault| {
            let set_it = changes.iter().rev().find(|change| change.sets(&fault.key));
            let broke_it = faults.iter().rposition(Option::is_none).and_then(|valid| changes.get(valid));
            match set_it.or(broke_it) {
                Some(change) => ConfigError::at(&change.origin, fault),
                None => ConfigError::at(source.place_of(&fault.key), fault),
            }
        })
    }

    /// A complete detector file, which loads to an equal `Config`.
    pub fn to_toml(&self) -> String {
        toml::to_string(&Document::from(self)).expect("settings are numbers, strings, lists and tables")
    }

    /// What the detector file calls the detector; by default, the file's name.
    pub fn detector_name(&self) -> &str {
        &self.detector.name
    }
}
