//! The arguments that every computing function shares. They come as JSON, which can also go to another machine.

use std::path::{Path, PathBuf};

use driftline::{Batch, Config, EngineOptions, Mapping, Step};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{bad_setting, raise};

/// A `driftline._request.Request`.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Request {
    detector: Option<Document>,
    mapping: Option<Document>,
    /// By dotted key.
    settings: Map<String, Value>,
    /// As the command takes them.
    overrides: Vec<String>,
    steps: Vec<String>,
    backend: Option<String>,
    pub threads: Option<usize>,
    memory_limit: Option<String>,
    specialise: Option<bool>,
    overlap: Option<bool>,
    cooperative: Option<bool>,
    on_cpu: Vec<String>,
    checked: bool,
    dump: Option<PathBuf>,
    tuning: Vec<PathBuf>,
    usage: u8,
    built_in_tuning: Option<bool>,
}

/// A file's name, or what would be in it.
#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum Document {
    Name(String),
    Content(Map<String, Value>),
}

fn to_toml(what: &str, content: &Map<String, Value>) -> PyResult<String> {
    toml::to_string(content).map_err(|_| bad_setting(format!("{what} holds None, NaN or too large a number")))
}

fn steps(names: &[String]) -> PyResult<Vec<Step>> {
    names.iter().map(|name| name.parse().map_err(bad_setting)).collect()
}

impl Request {
    pub fn parse(json: &str) -> PyResult<Self> {
        serde_json::from_str(json).map_err(bad_setting)
    }

    /// What the command asks of a cluster.
    pub fn of(batch: &Batch) -> Self {
        let Batch { detector, overrides, mapping, steps, options, .. } = batch;
        Self {
            detector: detector.clone().map(Document::Name),
            mapping: toml::from_str(&mapping.to_toml()).ok().map(Document::Content),
            settings: Map::new(),
            overrides: overrides.clone(),
            steps: steps.iter().map(Step::to_string).collect(),
            backend: Some(options.backends.to_string()),
            threads: options.threads,
            memory_limit: options.memory_limit.map(|bytes| bytes.to_string()),
            specialise: Some(options.specialise),
            overlap: Some(options.overlap),
            cooperative: Some(options.cooperative),
            on_cpu: options.on_cpu.iter().map(Step::to_string).collect(),
            checked: options.checked,
            dump: options.dump.clone(),
            tuning: options.tuning.files.clone(),
            usage: options.tuning.usage,
            built_in_tuning: Some(options.tuning.built_in),
        }
    }

    pub fn names_detector(&self) -> bool {
        self.detector.is_some()
    }

    pub fn options(&self) -> PyResult<EngineOptions> {
        let mut options = EngineOptions::default();
        options.backends = self.backend.as_deref().unwrap_or("auto").parse().map_err(bad_setting)?;
        options.threads = self.threads;
        let limit = self.memory_limit.as_deref().map(driftline_cli::size).transpose();
        options.memory_limit = limit.map_err(|advice| bad_setting(format!("memory_limit: {advice}")))?;
        // A dict is likely one of a scan, and compiling for each takes longer than it gains.
        options.specialise = self.specialise.unwrap_or(!matches!(self.detector, Some(Document::Content(_))));
        options.overlap = self.overlap.unwrap_or(options.overlap);
        options.cooperative = self.cooperative.unwrap_or(options.cooperative);
        (options.on_cpu, options.checked, options.dump) =
            (steps(&self.on_cpu)?, self.checked, self.dump.clone());
        (options.tuning.files, options.tuning.usage) = (self.tuning.clone(), self.usage);
        options.tuning.built_in = self.built_in_tuning.unwrap_or(options.tuning.built_in);
        Ok(options)
    }

    pub fn mapping(&self) -> PyResult<Mapping> {
        match &self.mapping {
            None => Ok(Mapping::default()),
            Some(Document::Name(file)) => Mapping::load(&PathBuf::from(file)).map_err(raise),
            Some(Document::Content(content)) => {
                Mapping::from_toml(&to_toml("mapping", content)?).map_err(raise)
            }
        }
    }

    pub fn batch(&self) -> PyResult<Batch> {
        let mut batch = Batch::default();
        match &self.detector {
            Some(Document::Name(name)) => batch.detector = Some(name.clone()),
            Some(Document::Content(content)) => batch.detector_toml = Some(to_toml("detector", content)?),
            None => {}
        }
        batch.overrides.clone_from(&self.overrides);
        for (key, value) in &self.settings {
            let value = toml::Value::try_from(value);
            let value = value.map_err(|_| bad_setting(format!("the setting {key} holds None or NaN")))?;
            batch.overrides.push(format!("{key}={value}"));
        }
        batch.steps = steps(&self.steps)?;
        (batch.mapping, batch.options) = (self.mapping()?, self.options()?);
        Ok(batch)
    }

    pub fn config(&self, frame: Option<&Path>) -> PyResult<Config> {
        self.batch()?.config(frame).map_err(raise)
    }
}
