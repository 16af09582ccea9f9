//! Writes a frame from the built-in simulation.

mod calorimeter;
mod tables;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use driftline_io::{Folder, Format};
use serde::Serialize;

use crate::config::CalibrationConfig;
use crate::{Config, Error, Progress, calibration};

const FORMAT: Format = Format { name: "driftline-simulation", version: 1, tables: tables::NAMES };
const DETECTOR_FILE: &str = "detector.toml";
/// Of the time, roughly; the rest is writing.
const SIMULATING_SHARE: f32 = 0.9;

/// What collides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum System {
    /// Protons.
    Pp,
    /// Lead nuclei, minimum bias.
    PbPb,
}

impl fmt::Display for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for System {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.replace('-', "").to_lowercase().as_str() {
            "pp" => Ok(Self::Pp),
            "pbpb" => Ok(Self::PbPb),
            _ => Err("the systems are pp and pbpb"),
        }
    }
}

/// A frame to simulate. The same settings give the same frame on any machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Simulation {
    /// What collides.
    pub system: System,
    /// How often; with triggered readout each collision is an event. Default: 20 pp or 1 Pb-Pb.
    pub collisions: u32,
    /// Fixes every random number. Default: 1.
    pub seed: u64,
    /// Whether to write `tpc_points` instead of `tpc_digits`. Default: false.
    pub points: bool,
}

/// `frame.json`.
#[derive(Serialize)]
struct Conditions {
    // First, as it marks the file as one that a rerun may replace.
    format: &'static str,
    format_version: u32,
    detector: &'static str,
    bz: f32,
    #[serde(flatten)]
    tpc: Option<DriftConditions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    its_rof_length: Option<f64>,
    system: String,
    collisions: u32,
    seed: u64,
}

/// The end of the detector file.
#[derive(Serialize)]
struct Tables<'a> {
    calibration: Option<&'a CalibrationConfig>,
    /// It names the roles of the calorimeter's layers.
    calo: Option<&'a driftline_calo::Config>,
}

#[derive(Serialize)]
struct DriftConditions {
    drift_velocity: f32,
    time_bin: f32,
    time_bins: u32,
}

impl Simulation {
    /// A small frame.
    pub fn new(system: System) -> Self {
        Self { system, collisions: if system == System::Pp { 20 } else { 1 }, seed: 1, points: false }
    }

    /// Simulates the frame in the detector of `config`, and writes it with its truth into a folder,
    /// whole or not at all. Returns each table's name and rows.
    pub fn write(
        &self,
        config: &Config,
        folder: &Path,
        progress: Progress,
    ) -> Result<Vec<(&'static str, u64)>, Error> {
        let detector = &config.detector;
        let (options, simulating) = (&self.options(config)?, &|share| progress(SIMULATING_SHARE * share));
        let tracks =
            detector.has_tpc() || detector.has_silicon() || detector.has_trd() || !detector.has_calorimeter();
        let frame = tracks.then(|| driftline_sim::simulate(detector, options, simulating)).transpose()?;
        // A continuous frame has one reading of the calorimeter.
        let events = frame.as_ref().map_or(Some(self.collisions), |frame| frame.events);
        let showering: Progress = if tracks { &|_| {} } else { simulating };
        let shower =
            || driftline_sim::simulate_calorimeter(detector, options, events.unwrap_or(1), showering);
        let showers = detector.has_calorimeter().then(shower).transpose()?;
        let conditions = Conditions {
            format: FORMAT.name,
            format_version: FORMAT.version,
            detector: DETECTOR_FILE,
            bz: detector.field.bz,
            tpc: frame.as_ref().filter(|_| detector.has_tpc()).map(|frame| DriftConditions {
                drift_velocity: detector.tpc.drift_velocity,
                time_bin: detector.tpc.time_bin,
                time_bins: frame.time_bins,
            }),
            its_rof_length: frame
                .as_ref()
                .filter(|frame| tables::has_frames(frame, detector))
                .map(|_| detector.silicon.frame_length),
            system: self.system.to_string(),
            collisions: self.collisions,
            seed: self.seed,
        };
        let calibration = Some(&config.calibration).filter(|&named| *named != CalibrationConfig::default());
        let calo = detector.has_calorimeter().then_some(&config.calo);
        let description = toml::to_string(detector)
            .and_then(|text| Ok(text + &toml::to_string(&Tables { calibration, calo })?))
            .expect("a detector holds only what TOML can");
        let texts = [
            (DETECTOR_FILE, format!("# {}: the detector used\nversion = 1\n{description}", FORMAT.name)),
            ("frame.json", crate::to_json(&conditions)),
        ];
        let mut tables =
            frame.as_ref().map_or_else(Vec::new, |frame| tables::all(frame, detector, self.points));
        tables.extend(showers.iter().flat_map(|showers| calorimeter::all(showers, events.is_some())));
        Folder { format: FORMAT, tables: &tables, texts: &texts, attachments: &[], inputs: &[] }
            .write(folder, &|share| progress(SIMULATING_SHARE + (1.0 - SIMULATING_SHARE) * share))?;
        Ok(tables.iter().map(|table| (table.name(), table.rows() as u64)).collect())
    }

    fn options(&self, config: &Config) -> Result<driftline_sim::Options, Error> {
        let system = match self.system {
            System::Pp => driftline_sim::System::Pp,
            System::PbPb => driftline_sim::System::PbPb,
        };
        let (collisions, seed, digits) = (self.collisions, self.seed, !self.points);
        let rate_khz = config.calibration.interaction_rate.filter(|&rate| rate > 0.0).map(f64::from);
        let calibration = calibration::read(config)?.into();
        Ok(driftline_sim::Options {
            system,
            collisions,
            seed,
            digits,
            rate_khz,
            calibration,
            ..Default::default()
        })
    }
}
