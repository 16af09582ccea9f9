//! Finds and parses a detector file, and names places in it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use driftline_detector::presets;
use toml::de::{DeTable, DeValue};

use super::document::{Document, Header, cause};
use super::{ConfigError, faults};
use crate::stored::{ROOT_SETTINGS, SETTINGS_FILE, root_text};

/// The largest settings file, in bytes. The most rows, each in a table of its own, take a tenth of it.
const MAX_BYTES: u64 = 8 << 20;

/// The text of a detector file or preset.
pub(super) struct Source {
    /// What messages call it.
    label: String,
    default_name: String,
    text: String,
    /// Where its relative paths start.
    folder: PathBuf,
}

/// Reads a settings file, unless it is far too large to be one.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other(format!(
            "larger than the limit of {} MiB for settings",
            MAX_BYTES >> 20
        )));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("not UTF-8 text"))
}

impl Source {
    /// A preset, or else a file relative to `folder`.
    pub fn open(name: &str, folder: &Path) -> Result<Self, ConfigError> {
        if let Some(text) = presets::text(name) {
            return Ok(Self {
                label: format!("preset {name}"),
                default_name: name.into(),
                text: text.into(),
                folder: folder.into(),
            });
        }
        let path = folder.join(name);
        let label = path.display().to_string();
        let text = read_text(&path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => ConfigError(format!(
                "the detector `{name}` is no preset ({}), and there is no file {label}",
                presets::NAMES.join(", ")
            )),
            _ => ConfigError::at(&label, error),
        })?;
        let default_name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        Ok(Self { label, default_name, text, folder: path.parent().unwrap_or(folder).into() })
    }

    /// The settings that a result was saved with.
    pub fn stored(result: &Path) -> Result<Option<Self>, ConfigError> {
        match result.join(SETTINGS_FILE).exists() {
            true => Self::open(SETTINGS_FILE, result).map(Some),
            false => Ok(root_text(result, ROOT_SETTINGS).map(|text| Self::carried(result, text))),
        }
    }

    /// The settings that a file of compressed clusters or of trees carries.
    pub fn carried(file: &Path, text: String) -> Self {
        let label = format!("the settings in {}", file.display());
        Self { label, default_name: String::new(), text, folder: file.parent().unwrap_or(file).into() }
    }

    /// Text that is in no file.
    pub fn of_text(label: &str, text: String) -> Self {
        Self { label: label.into(), default_name: "unnamed".into(), text, folder: PathBuf::new() }
    }

    /// Its keys, whatever they are.
    pub fn table(&self) -> Result<toml::Table, ConfigError> {
        self.text.parse().map_err(|error| self.locate(&error))
    }

    fn locate(&self, error: &toml::de::Error) -> ConfigError {
        ConfigError::at(self.place(error.span().map(|span| span.start)), cause(error))
    }

    pub fn parse(&self) -> Result<Document, ConfigError> {
        let located = |error| self.locate(&error);
        toml::from_str::<Header>(&self.text).map_err(located)?;
        let mut document: Document = toml::from_str(&self.text)
            .map_err(|error| self.unknown_key().unwrap_or_else(|| located(error)))?;
        if document.name.is_empty() {
            document.name.clone_from(&self.default_name);
        }
        document.resolve(&self.folder);
        Ok(document)
    }

    /// The first, with what it may be meant as.
    fn unknown_key(&self) -> Option<ConfigError> {
        let unknown = faults::unknown_keys(&self.text);
        let (at, message) = unknown.first()?;
        let more =
            if unknown.len() > 1 { " (there are more: `driftline detector check` lists them)" } else { "" };
        Some(ConfigError::at(self.place(*at), format!("{message}{more}")))
    }

    pub fn is_preset(&self) -> bool {
        presets::text(&self.default_name) == Some(&self.text)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line of a dotted key or, if the file leaves it out, of the table in which it belongs.
    pub fn place_of(&self, key: &str) -> String {
        let Ok(root) = DeTable::parse(&self.text) else { return self.place(None) };
        let root = DeValue::Table(root.into_inner());
        self.place(faults::deepest(&root, key).1.map(|value| value.span().start))
    }

    pub fn place(&self, offset: Option<usize>) -> String {
        let Some(offset) = offset else { return self.label.clone() };
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        // Nobody has seen the text that a dict became.
        let text = self.text.lines().nth(line - 1).filter(|_| self.label.starts_with('<'));
        format!(
            "{}, line {line}{}",
            self.label,
            text.map_or(String::new(), |text| format!(" (`{text:.60}`)"))
        )
    }
}
