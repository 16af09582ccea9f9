//! `driftline detector` and `driftline config`.

use clap::{Args, Subcommand};
use driftline::{Config, DetectorCheck, Preset, Setting};

use crate::args::assignment;
use crate::{Result, text};

#[derive(Subcommand)]
pub enum Detector {
    /// List the presets
    List,
    /// Print a preset with its comments, to start a file from
    Show {
        /// One of `detector list`
        name: String,
    },
    /// Say what is wrong with a detector file, by line, or else what it describes
    Check {
        /// A detector file, or a preset
        #[arg(value_name = "FILE.toml")]
        file: String,
    },
}

#[derive(Args)]
pub struct Listing {
    /// List only the keys that start so, such as tracking or tpc.gas
    pub prefix: Option<String>,
    /// Also show the values of this preset or detector file
    #[arg(long, value_name = "NAME|FILE.toml")]
    pub detector: Option<String>,
    /// Also show the values after this change; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    pub overrides: Vec<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn detector(command: &Detector) -> Result<String> {
    match command {
        Detector::List => {
            let rows = Preset::all().into_iter().map(|preset| text::line(preset.name, preset.summary));
            Ok(text::table(&rows.collect::<Vec<_>>(), 2))
        }
        Detector::Show { name } => Ok(Preset::named(name)?.text.into()),
        Detector::Check { file } => {
            let check = DetectorCheck::of(file)?;
            check.doubts.iter().for_each(|doubt| text::note("warning", doubt));
            let Some((last, others)) = check.faults.split_last() else {
                return Ok(text::table(&check.description, 2));
            };
            others.iter().for_each(|fault| text::note("error", fault));
            Err(last.as_str().into())
        }
    }
}

pub fn config(args: &Listing) -> Result<String> {
    let config = match (&args.detector, &args.overrides[..]) {
        (None, []) => None,
        (detector, overrides) => Some(Config::load(detector.as_deref(), None, overrides)?),
    };
    let settings = driftline::settings(config.as_ref(), args.prefix.as_deref().unwrap_or_default())?;
    Ok(if args.json {
        serde_json::to_string_pretty(&settings)?
    } else {
        settings.iter().map(entry).collect()
    })
}

fn entry(setting: &Setting) -> String {
    let Setting { key, takes, unit, default, meaning, value, .. } = setting;
    let value = if value.is_null() { String::new() } else { format!(" = {value}") };
    let unit = unit.map_or("no unit".into(), |unit| format!("unit: {unit}"));
    format!("{key}{value}\n    {meaning}\n    {takes}; {unit}; default: {default}\n")
}
