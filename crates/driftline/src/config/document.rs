//! The layout of a detector file.

use std::path::Path;

use driftline_detector::{Beam, Calorimeter, Detector, Field, Invalid, Shell, Silicon, Tpc, Trd};
use driftline_tpc::{ClusterConfig, DedxConfig, FitConfig, MergingConfig, TrackingConfig};
use serde::{Deserialize, Deserializer, Serialize};

use super::{CalibrationConfig, Config, TablesConfig};

/// The format that this program writes, and the newest that it reads.
const VERSION: i64 = 1;

/// The detector's tables and the reconstruction's, side by side. They are spelled out, as serde's
/// `flatten` would lose both the lines of errors and the check for unknown keys.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Document {
    /// The format of the file. A newer one is refused.
    version: Version,
    /// What results call the detector. Default: the file's name.
    pub name: String,
    field: Field,
    beam: Beam,
    #[serde(skip_serializing_if = "is_absent")]
    tpc: Tpc,
    #[serde(skip_serializing_if = "is_absent")]
    silicon: Silicon,
    #[serde(skip_serializing_if = "is_absent")]
    trd: Trd,
    #[serde(skip_serializing_if = "is_absent")]
    calorimeter: Calorimeter,
    material: Vec<Shell>,
    #[serde(skip_serializing_if = "is_absent")]
    pub calibration: CalibrationConfig,
    clusters: ClusterConfig,
    tracking: TrackingConfig,
    merging: MergingConfig,
    fit: FitConfig,
    dedx: DedxConfig,
    silicon_tracking: driftline_its::Config,
    matching: driftline_matching::MatchingConfig,
    vertexing: driftline_vertex::Config,
    trd_tracking: driftline_trd::Config,
    refit: driftline_matching::RefitConfig,
    calo: driftline_calo::Config,
    compression: driftline_compress::Config,
    tables: TablesConfig,
}

fn is_absent<T: Default + PartialEq>(part: &T) -> bool {
    *part == T::default()
}

/// A file's version alone. It is read first, as a newer file may have keys unknown here.
#[derive(Deserialize)]
pub(super) struct Header {
    #[serde(default, rename = "version")]
    _version: Version,
}

#[derive(Clone, Serialize)]
struct Version(i64);

impl Default for Version {
    fn default() -> Self {
        Self(VERSION)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let cause = match i64::deserialize(deserializer)? {
            version @ 1..=VERSION => return Ok(Self(version)),
            version @ ..1 => format!("there is no version {version}; the first is 1"),
            version => {
                format!("version {version} needs a newer Driftline; this one reads up to version {VERSION}")
            }
        };
        Err(serde::de::Error::custom(cause))
    }
}

impl Document {
    pub fn to_text(&self) -> String {
        toml::to_string(self).expect("settings are numbers, strings, lists and tables")
    }

    /// Takes relative paths to start at `folder`.
    pub fn resolve(&mut self, folder: &Path) {
        self.calibration.resolve(folder);
        crate::network::resolve(&mut self.clusters.network, folder);
    }

    /// Whether the detector has the part that a dotted key belongs to.
    pub fn has_part_for(&self, key: &str) -> bool {
        match key.split_once('.') {
            Some(("tpc", _)) => !self.tpc.rows.is_empty(),
            Some(("silicon", _)) => !self.silicon.layers.is_empty(),
            _ => true,
        }
    }

    /// The settings, if they are valid.
    pub fn to_config(&self) -> Result<Config, Invalid> {
        let own = self.clone();
        let Self {
            name,
            field,
            beam,
            tpc,
            silicon,
            trd,
            material,
            clusters,
            tracking,
            merging,
            fit,
            dedx,
            ..
        } = own;
        let config = Config {
            detector: Detector {
                name,
                field,
                beam,
                tpc,
                silicon,
                trd,
                calorimeter: own.calorimeter,
                material,
            },
            tpc: driftline_tpc::Config { clusters, tracking, merging, fit, dedx },
            calibration: own.calibration,
            silicon: own.silicon_tracking,
            matching: own.matching,
            vertexing: own.vertexing,
            trd: own.trd_tracking,
            refit: own.refit,
            calo: own.calo,
            compression: own.compression,
            tables: own.tables,
            mapping: Default::default(),
            overruled: Vec::new(),
            refit_notes: None,
        };
        config.detector.validate()?;
        config.calibration.validate()?;
        config.tpc.validate().map_err(|error| match error {
            driftline_tpc::Error::Setting { key, reason } => Invalid { key: key.into(), reason },
            other => Invalid { key: "settings".into(), reason: other.to_string() },
        })?;
        config.silicon.validate()?;
        config.matching.validate()?;
        config.vertexing.validate()?;
        config.trd.validate()?;
        config.refit.validate()?;
        config.calo.validate()?;
        config.compression.validate()?;
        Ok(config)
    }
}

impl From<&Config> for Document {
    fn from(config: &Config) -> Self {
        let config = config.clone();
        let Detector { name, field, beam, tpc, silicon, trd, calorimeter, material } = config.detector;
        let driftline_tpc::Config { clusters, tracking, merging, fit, dedx } = config.tpc;
        Self {
            version: Version::default(),
            name,
            field,
            beam,
            tpc,
            silicon,
            trd,
            material,
            clusters,
            tracking,
            merging,
            fit,
            dedx,
            calibration: config.calibration,
            silicon_tracking: config.silicon,
            matching: config.matching,
            vertexing: config.vertexing,
            trd_tracking: config.trd,
            refit: config.refit,
            calorimeter,
            calo: config.calo,
            compression: config.compression,
            tables: config.tables,
        }
    }
}

/// Serde's message in the words of a settings file.
pub(super) fn cause(error: &toml::de::Error) -> String {
    const WORDS: [(&str, &str); 13] = [
        ("invalid boolean, expected `false`", "text must be in quotes, and a switch is true or false"),
        ("invalid boolean, expected `true`", "text must be in quotes, and a switch is true or false"),
        (
            "string values must be quoted, expected literal string",
            "text must be in quotes, and a number has no unit",
        ),
        ("unknown field", "unknown key"),
        ("missing field", "missing key"),
        ("unknown variant", "unknown value"),
        ("invalid type: map", "invalid type: table"),
        ("invalid type: sequence", "invalid type: list"),
        ("expected a sequence", "expected a list, or tables headed [[like.this]]"),
        ("expected struct", "expected a table of type"),
        ("expected f32", "expected a number"),
        ("expected u32", "expected a whole number from 0 to 4294967295"),
        ("expected i64", "expected a whole number"),
    ];
    WORDS
        .iter()
        .fold(error.message().trim().to_owned(), |message, (theirs, ours)| message.replace(theirs, ours))
}
