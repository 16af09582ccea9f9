//! `driftline report` and `driftline evaluate`.

use std::path::{Path, PathBuf};

use clap::Args;
use driftline::{Config, Cuts, Mapping, ReportOptions, Tables};
use serde_json::Value;

use crate::Result;
use crate::text::{self, count, line};

#[derive(Args)]
pub struct Report {
    /// A folder of results, or of another program's tracks
    result: PathBuf,
    /// The page; if the name ends in .json, the figures alone
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// Also write the figures as JSON
    #[arg(long, value_name = "FILE.json", value_parser = json_file)]
    json: Option<PathBuf>,
    /// A frame with truth, which adds efficiencies, resolutions and losses
    #[arg(long, value_name = "FRAME")]
    truth: Option<PathBuf>,
    /// The frame, if the result lacks its hits
    #[arg(long, value_name = "FRAME")]
    frame: Option<PathBuf>,
    /// The detector to draw [default: the result's, or else the frame's]
    #[arg(long, value_name = "NAME|FILE.toml")]
    detector: Option<String>,
    /// Other names and units in the frame, as for `run`
    #[arg(long, value_name = "FILE.toml")]
    mapping: Option<PathBuf>,
    #[command(flatten)]
    cuts: CutFlags,
}

#[derive(Args)]
pub struct Evaluate {
    /// A folder with tpc_track_clusters or its_track_hits, from any program
    result: PathBuf,
    /// The frame with the truth
    #[arg(long, value_name = "FRAME")]
    truth: PathBuf,
    /// Print JSON, with every bin and lost particle
    #[arg(long)]
    json: bool,
    /// Other names and units in the frame, as for `run`
    #[arg(long, value_name = "FILE.toml")]
    mapping: Option<PathBuf>,
    #[command(flatten)]
    cuts: CutFlags,
}

#[derive(Args)]
#[command(next_help_heading = "What is findable and pure")]
struct CutFlags {
    /// The least pT, in GeV [default: 0.15]
    #[arg(long, value_name = "PT", requires = "truth")]
    min_pt: Option<f64>,
    /// The limit of |eta| [default: 0.9 with a TPC, else none]
    #[arg(long, value_name = "ETA", requires = "truth")]
    max_eta: Option<f64>,
    /// Pad rows with a signal [default: 46% of all]
    #[arg(long, value_name = "N", requires = "truth")]
    tpc_rows: Option<u32>,
    /// The share of a pure TPC track's clusters that are of one particle [default: 0.8]
    #[arg(long, value_name = "SHARE", requires = "truth")]
    tpc_purity: Option<f64>,
    /// Silicon layers with a hit [default: 7, or as many as a typical particle crosses]
    #[arg(long, value_name = "N", requires = "truth")]
    its_layers: Option<u32>,
    /// The share of a pure silicon track's hits that are of one particle [default: 1]
    #[arg(long, value_name = "SHARE", requires = "truth")]
    its_purity: Option<f64>,
}

impl CutFlags {
    fn cuts(&self) -> Cuts {
        let mut cuts = Cuts::default();
        (cuts.min_pt, cuts.max_eta) = (self.min_pt, self.max_eta);
        (cuts.tpc_rows, cuts.tpc_purity) = (self.tpc_rows, self.tpc_purity);
        (cuts.its_layers, cuts.its_purity) = (self.its_layers, self.its_purity);
        cuts
    }
}

fn json_file(name: &str) -> std::result::Result<PathBuf, &'static str> {
    name.to_lowercase().ends_with(".json").then(|| name.into()).ok_or("the name must end in .json")
}

fn frame(path: &Path, mapping: &Option<PathBuf>) -> Result<Tables> {
    Ok(mapping.as_deref().map(Mapping::load).transpose()?.unwrap_or_default().apply(Tables::at(path)?))
}

pub fn report(args: &Report) -> Result<String> {
    let files = Vec::from_iter([&args.output].into_iter().chain(&args.json));
    files.iter().try_for_each(|file| driftline::Report::check_output(file))?;
    let open = |path: &Option<PathBuf>| path.as_deref().map(|path| frame(path, &args.mapping)).transpose();
    let (result, frame, truth) = (Tables::at(&args.result)?, open(&args.frame)?, open(&args.truth)?);
    let conditions = args.frame.as_deref().or(args.truth.as_deref());
    let config =
        args.detector.as_deref().map(|name| Config::load(Some(name), conditions, &[])).transpose()?;
    let mut options = ReportOptions::default();
    (options.frame, options.truth, options.cuts) = (frame.as_ref(), truth.as_ref(), args.cuts.cuts());
    options.config = config.as_ref();
    let report = driftline::Report::new(&result, &options)?;
    files.iter().try_for_each(|file| report.write(file))?;
    let figures: Value = serde_json::from_str(&report.json())?;
    warn(&figures);
    warn(&figures["scores"]);
    Ok(text::table(&Vec::from_iter(files.iter().map(|file| line("Report", file.display().to_string()))), 2))
}

pub fn evaluate(args: &Evaluate) -> Result<String> {
    let scores =
        args.cuts.cuts().evaluate(&Tables::at(&args.result)?, &frame(&args.truth, &args.mapping)?)?;
    let figures = serde_json::to_value(&scores)?;
    warn(&figures);
    Ok(if args.json { serde_json::to_string_pretty(&scores)? } else { describe(&figures) })
}

fn warn(figures: &Value) {
    let notes = figures["notes"].as_array().into_iter().flatten().filter_map(Value::as_str);
    notes.for_each(|note| text::note("warning", note));
}

fn describe(scores: &Value) -> String {
    let percent = |share: &Value| share.as_f64().map_or("-".into(), |share| format!("{:.2}%", 100.0 * share));
    let head = ["", "Findable", "Efficiency", "Secondaries", "Tracks", "Fakes", "Clones", "pT resolution"];
    let (mut rows, mut lines) = (vec![head.map(String::from)], Vec::new());
    for (name, key) in [("TPC", "tpc"), ("Silicon", "its"), ("Matched", "matching")] {
        let Some(part) = scores.get(key) else { continue };
        let [findable, tracks] =
            ["findable_primaries", "tracks"].map(|key| count(part[key].as_u64().unwrap_or(0)));
        let shares = ["efficiency", "efficiency_secondaries", "fake_rate", "clone_rate", "pt_resolution"];
        let [efficiency, secondaries, fakes, clones, resolution] = shares.map(|key| percent(&part[key]));
        rows.push([name.into(), findable, efficiency, secondaries, tracks, fakes, clones, resolution]);
        let losses = part["losses"].as_object().into_iter().flatten();
        let losses =
            Vec::from_iter(losses.map(|(stage, lost)| format!("{lost} {}", stage.replace('_', " "))));
        lines.extend((!losses.is_empty()).then(|| line(&format!("Lost, {name}"), losses.join(", "))));
    }
    for (name, key, (second, word)) in
        [("Vertices", "vertices", ("fake_rate", "fake")), ("TRD", "trd", ("purity", "right"))]
    {
        let text = |part: &Value| {
            format!("{} found, {} {word}", percent(&part["efficiency"]), percent(&part[second]))
        };
        lines.extend(scores.get(key).map(|part| line(name, text(part))));
    }
    format!("{}\n{}", text::table(&rows, 1), text::table(&lines, 2))
}
