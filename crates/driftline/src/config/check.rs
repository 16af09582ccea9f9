//! What a user is told of a detector file, and of the presets.

#[cfg(test)]
mod tests;

use std::path::Path;

use driftline_detector::{Detector, Readout, Shape, SiliconLayer, Tpc, presets};
use serde::Serialize;

use super::document::Header;
use super::faults::{self, MAX_FAULTS};
use super::{Conditions, Config, ConfigError, Source, plausible, rounded, span};

/// A built-in detector file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Preset {
    /// What `--detector` takes.
    pub name: &'static str,
    /// Its parts and field, in one line.
    pub summary: String,
    /// The file, with its comments.
    pub text: &'static str,
}

impl Preset {
    /// Every preset.
    pub fn all() -> Vec<Self> {
        presets::NAMES.into_iter().map(|name| Self::named(name).expect("each preset loads")).collect()
    }

    /// The preset of this name, in any letter case.
    pub fn named(name: &str) -> Result<Self, ConfigError> {
        let known = presets::NAMES.into_iter().find(|known| known.eq_ignore_ascii_case(name));
        let Some((name, text)) = known.zip(presets::text(name)) else {
            return Err(ConfigError(format!("`{name}` is no preset ({})", presets::NAMES.join(", "))));
        };
        let detector = Config::load(Some(name), None, &[])?.detector;
        let counts = [
            (detector.tpc.pad_rows().len(), "TPC rows"),
            (detector.silicon.layers.len(), "silicon layers"),
            (detector.trd.layers.len(), "TRD layers"),
            (detector.calorimeter.cells() as usize, "calorimeter cells"),
        ];
        let parts =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, part)| format!("{count} {part}, "));
        Ok(Self { name, summary: format!("{}{} T", parts.collect::<String>(), detector.field.bz), text })
    }
}

/// What is made of a detector file. Each fault and doubt starts with the file and line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DetectorCheck {
    /// Why the file would be refused; empty if it is good.
    pub faults: Vec<String>,
    /// Values that are allowed but unusual, such as lengths that look like millimetres.
    pub doubts: Vec<String>,
    /// What a good file describes: a label and a line for each part.
    pub description: Vec<[String; 2]>,
}

impl DetectorCheck {
    /// Checks a preset or a file, and the calibration tables and network that it names. It fails only if there is no
    /// text to check.
    pub fn of(detector: &str) -> Result<Self, ConfigError> {
        let source = Source::open(detector, Path::new(""))?;
        let config = match Config::assemble(&source, &Conditions::default(), &[]) {
            Ok(config) => config,
            Err(first) => return Ok(Self { faults: all_faults(&source, first), ..Self::default() }),
        };
        let doubts = plausible::doubts(&config.detector).into_iter().take(MAX_FAULTS);
        let doubts = doubts.map(|(key, doubt)| format!("{}: {key}: {doubt}", source.place_of(&key)));
        let is_bare =
            config.detector == Detector { name: config.detector.name.clone(), ..Detector::default() };
        let bare = is_bare.then(|| format!("{}: it describes no part of a detector", source.place(None)));
        let unread = [crate::calibration::read(&config).err(), crate::network::read(&config).err()];
        Ok(Self {
            faults: unread.into_iter().flatten().map(|error| error.to_string()).collect(),
            doubts: doubts.chain(bare).collect(),
            description: describe(&config.detector),
        })
    }
}

fn all_faults(source: &Source, first: ConfigError) -> Vec<String> {
    // The keys of another version cannot be judged.
    let text = source.text();
    let is_foreign = text.parse::<toml::Table>().is_ok() && toml::from_str::<Header>(text).is_err();
    let found = if is_foreign { Vec::new() } else { faults::all(text) };
    let mut lines: Vec<_> =
        found.iter().map(|(at, fault)| format!("{}: {fault}", source.place(*at))).collect();
    match lines.len() {
        0 => lines.push(first.0),
        MAX_FAULTS.. => lines.push(format!("{}: the check stops at {MAX_FAULTS} faults", source.place(None))),
        _ => {}
    }
    lines
}

fn describe(detector: &Detector) -> Vec<[String; 2]> {
    let field =
        if detector.field.bends() { format!("{} T along z", detector.field.bz) } else { "none".into() };
    let mut lines = vec![("Detector", detector.name.clone()), ("Field", field)];
    if detector.has_tpc() {
        lines.extend(describe_tpc(&detector.tpc));
    }
    let layers = |discs| {
        let layers = detector.silicon.layers.iter().filter(move |layer| layer.is_disc() == discs);
        layers.map(SiliconLayer::position).collect()
    };
    let discs = if detector.is_telescope() { "planes of a telescope at z" } else { "discs at z" };
    for (label, what, positions) in [
        ("Silicon", "cylinders at r", layers(false)),
        ("Silicon", discs, layers(true)),
        ("TRD", "layers at x", detector.trd.layers.iter().map(|layer| layer.x).collect()),
        ("Material", "shells at r", detector.material.iter().map(|shell| shell.radius).collect::<Vec<_>>()),
    ] {
        if !positions.is_empty() {
            let count = positions.len();
            lines.push((label, format!("{what} = {} cm, {count} in all", span(positions))));
        }
    }
    if detector.has_calorimeter() {
        lines.push(("Calorimeter", format!("{} cells", detector.calorimeter.cells())));
    }
    lines.into_iter().map(|(label, text)| [label.into(), text]).collect()
}

fn describe_tpc(tpc: &Tpc) -> [(&'static str, String); 4] {
    let rows = tpc.pad_rows();
    let (sectors, angle) = (tpc.sectors, rounded(tpc.first_sector_angle.to_degrees()));
    let around = format!("in {sectors} sectors, the first centred at {angle}°");
    let (shape, axis) = match tpc.shape {
        Shape::Flat => (format!("flat rows {around}"), "x"),
        Shape::Cylindrical => (format!("cylindrical rows {around}"), "r"),
        Shape::Plane => ("one plane of rows".into(), "x"),
    };
    let pads = rows.iter().map(|row| u64::from(row.pads)).sum::<u64>() * u64::from(tpc.all_sectors());
    let (widths, heights) = (rows.iter().map(|row| row.pad_width), rows.iter().map(|row| row.pad_height));
    let (length, time) = (tpc.drift_length, tpc.drift_length / tpc.drift_velocity);
    let volume =
        if tpc.sides == 2 { format!("from z = 0 to ±{length}") } else { format!("from z = 0 to {length}") };
    let readout = if tpc.readout == Readout::Triggered { "triggered" } else { "continuous" };
    [
        ("TPC", format!("{shape}; {readout} readout")),
        ("Rows", format!("{} at {axis} = {} cm", rows.len(), span(rows.iter().map(|row| row.x)))),
        ("Pads", format!("{pads} in all, {} cm wide and {} cm high", span(widths), span(heights))),
        ("Drift", format!("{volume} cm, in {} µs or {:.0} time bins", rounded(time), time / tpc.time_bin)),
    ]
}
