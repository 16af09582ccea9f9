//! One setting that is changed after the detector file is read.

use std::path::PathBuf;

use toml::{Table, Value};

use super::document::{Document, cause};
use super::{ConfigError, hint};

/// No key has more parts than this.
const MAX_DEPTH: usize = 8;

pub(super) struct Change {
    /// Where it comes from, for messages.
    pub origin: String,
    /// Dotted, with the entries of lists numbered from 0.
    pub key: String,
    pub value: Value,
    /// Where a relative path in it starts.
    pub folder: PathBuf,
}

impl Change {
    /// From `key=value`. What is no TOML value is a string.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let origin = format!("--set {text}");
        let (key, value) = text.split_once('=').map_or(("", ""), |(key, value)| (key.trim(), value.trim()));
        if value.is_empty() || key.split('.').any(str::is_empty) || key.split('.').count() > MAX_DEPTH {
            return Err(ConfigError::at(origin, "expected key=value, such as field.bz=-0.5"));
        }
        // A shell user also types numbers that TOML does not know, such as .5
        let value =
            value.parse().or_else(|_| value.parse().map(Value::Float)).unwrap_or_else(|_| value.into());
        Ok(Self { origin, key: key.into(), value, folder: PathBuf::new() })
    }

    /// Whether it sets `key`, or the table or list that holds it.
    pub fn sets(&self, key: &str) -> bool {
        key.strip_prefix(&self.key).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    pub fn apply(&self, document: &Document) -> Result<Document, ConfigError> {
        let refuse = |cause: String| ConfigError::at(&self.origin, cause);
        let mut root = Value::try_from(document).map_err(|error| refuse(error.to_string()))?;
        let (mut slot, mut parent) = (&mut root, "");
        for part in self.key.split('.') {
            slot = match slot {
                // An unknown key is added too: reading the result back refuses it.
                Value::Table(table) => table.entry(part).or_insert_with(|| Table::new().into()),
                Value::Array(list) => {
                    let count = list.len();
                    part.parse().ok().and_then(|index: usize| list.get_mut(index)).ok_or_else(|| {
                        refuse(format!("`{parent}` has no entry `{part}`: it has {count}, numbered from 0"))
                    })?
                }
                _ => return Err(refuse(format!("`{parent}` is a single value, and has no key `{part}`"))),
            };
            parent = part;
        }
        *slot = self.value.clone();
        let mut changed: Document = root
            .try_into()
            .map_err(|error| refuse(hint::for_path(&self.key).unwrap_or_else(|| cause(&error))))?;
        changed.resolve(&self.folder);
        Ok(changed)
    }
}
