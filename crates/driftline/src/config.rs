//! The settings of a run: a detector file, then the frame's conditions, then single overrides.

mod calibration;
mod change;
mod check;
mod conditions;
mod document;
mod faults;
mod figures;
mod hint;
mod listing;
mod mapping;
mod plausible;
mod schema;
mod source;
mod tables;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::path::Path;

use driftline_detector::Detector;
use driftline_track::Hypothesis;

pub(crate) use calibration::CalibrationConfig;
use change::Change;
pub use check::{DetectorCheck, Preset};
use conditions::Conditions;
pub(crate) use conditions::stated_conditions;
use document::Document;
pub(crate) use figures::{STRONGEST_FIELD, rounded, span};
pub use listing::{Setting, settings};
pub use mapping::Mapping;
use source::Source;
use tables::TablesConfig;

/// A detector and the settings of its reconstruction, complete and checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub(crate) detector: Detector,
    pub(crate) calibration: CalibrationConfig,
    pub(crate) tpc: driftline_tpc::Config,
    pub(crate) silicon: driftline_its::Config,
    pub(crate) matching: driftline_matching::MatchingConfig,
    pub(crate) vertexing: driftline_vertex::Config,
    pub(crate) trd: driftline_trd::Config,
    pub(crate) refit: driftline_matching::RefitConfig,
    pub(crate) calo: driftline_calo::Config,
    pub(crate) compression: driftline_compress::Config,
    pub(crate) tables: TablesConfig,
    /// It describes the input, so it is no part of a detector file or of a result's settings.
    pub(crate) mapping: Mapping,
    /// A sentence for each condition of the user's detector file that a frame with its own has overridden.
    pub(crate) overruled: Vec<String>,
    /// Only for a refit: the conditions that are no longer those of the result.
    pub(crate) refit_notes: Option<Vec<String>>,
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
    /// `detector` is a preset's name or the path of a detector file; without it, `frame` must give
    /// one, by its `frame.json` or its format. The conditions in `frame.json` override the detector file, and
    /// `overrides`, each `key=value` such as `field.bz=-0.5`, override both.
    pub fn load(
        detector: Option<&str>,
        frame: Option<&Path>,
        overrides: &[String],
    ) -> Result<Self, ConfigError> {
        let conditions = frame.map(Conditions::read).transpose()?.unwrap_or_default();
        match detector {
            Some(name) => Self::chosen(&Source::open(name, Path::new(""))?, &conditions, overrides),
            None => Self::assemble(&conditions.source()?, &conditions, overrides),
        }
    }

    /// The same from the text of a detector file. Its relative paths start in the working directory.
    pub fn from_toml(text: &str, frame: Option<&Path>, overrides: &[String]) -> Result<Self, ConfigError> {
        let conditions = frame.map(Conditions::read).transpose()?.unwrap_or_default();
        Self::chosen(&Source::of_text("<detector>", text.to_owned()), &conditions, overrides)
    }

    /// These settings for tables with other names and units.
    pub fn with_mapping(self, mapping: Mapping) -> Self {
        Self { mapping, ..self }
    }

    /// The settings with which a saved result is fitted again: its own `settings.toml`, or else `detector`,
    /// and then `overrides`. An engine that has them refuses a frame with no lists of hits.
    pub fn for_refit(
        detector: Option<&str>,
        result: &Path,
        overrides: &[String],
    ) -> Result<Self, ConfigError> {
        let mut config = if let Some(stored) = Source::stored(result)? {
            let none = Conditions::default();
            let other = detector.map(|name| Source::open(name, Path::new(""))).transpose()?;
            let mut config = Self::assemble(other.as_ref().unwrap_or(&stored), &none, overrides)?;
            if other.is_some() {
                let note = |(key, old, new)| format!("{key} is {new}, but the result was made with {old}");
                let changed = conditions::differences(&stored.parse()?, &Document::from(&config));
                config.refit_notes = Some(changed.into_iter().map(note).collect());
            }
            let note = config.calibration.note_on_pads(&stored.parse()?.calibration);
            config.refit_notes.get_or_insert_default().extend(note);
            config
        } else {
            Self::load(detector, Some(result), overrides)?
        };
        config.refit_notes.get_or_insert_default();
        Ok(config)
    }

    /// Whoever gives a frame another file than its own expects that file to count.
    fn chosen(source: &Source, conditions: &Conditions, overrides: &[String]) -> Result<Self, ConfigError> {
        let mut config = Self::assemble(source, conditions, overrides)?;
        if !source.is_preset() && conditions.name_a_detector() {
            let asked = Self::assemble(source, &Conditions::default(), overrides);
            let changed =
                asked.iter().flat_map(|asked| conditions::differences(&asked.into(), &(&config).into()));
            let note = |(key, old, new)| {
                format!(
                    "{key} is {new} as in the frame's frame.json, not the detector's {old}; a setting overrides both"
                )
            };
            config.overruled = changed.map(note).collect();
        }
        Ok(config)
    }

    fn assemble(source: &Source, conditions: &Conditions, overrides: &[String]) -> Result<Self, ConfigError> {
        let mut document = source.parse()?;
        let mut changes = conditions.changes(&document)?;
        for text in overrides {
            changes.push(Change::parse(text)?);
        }

        // Only the outcome has to be valid, but a fault is laid at the step that brought it.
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

    /// A complete detector file, which loads to an equal `Config` but for the mapping.
    pub fn to_toml(&self) -> String {
        Document::from(self).to_text()
    }

    /// What the detector file calls the detector; by default, the file's name.
    pub fn detector_name(&self) -> &str {
        &self.detector.name
    }

    pub(crate) fn particle(&self) -> Hypothesis {
        Hypothesis::new(self.detector.field.bz, self.tpc.fit.mass, self.tpc.fit.momentum)
    }
}
