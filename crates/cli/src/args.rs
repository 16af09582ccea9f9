//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
use driftline::{BackendList, Step, System};

/// Reconstructs particle detector signals on CPU and GPU, with the same bits on each.
#[derive(Parser)]
#[command(name = "driftline", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Reconstruct a frame, and write the tables and summary.json into a folder
    Run(Run),
    /// Fit the tracks of a saved result again, by default with its own settings.toml
    Refit(Run),
    /// Reconstruct many frames, pipelined, each into OUT/<its name>; a rerun does only what is missing
    Batch(Batch),
    /// Track a frame's digits or clusters, and write the clusters as one compressed file
    Compress(Compress),
    /// Write the clusters of a compressed file into a folder; it needs no detector
    Decompress(Decompress),
    /// Time warm runs, from the input in pinned memory to the results in host memory
    Bench(Bench),
    /// Time the launch sizes and variants of each kernel on a frame, and write the fastest for --tuning
    Tune(crate::tune::Tune),
    /// Write a result's plots and event display as one page that works offline
    Report(crate::report::Report),
    /// Score anyone's tracks against the truth
    Evaluate(crate::report::Evaluate),
    /// Write a frame's digits as ALICE's raw pages, or its clusters as O2's flat buffer
    Encode(crate::encode::Encode),
    /// Write labelled windows around a frame's peaks, to train a network for clusters.network
    Windows(crate::windows::Windows),
    /// List the presets, print one, or check a detector file
    #[command(subcommand)]
    Detector(crate::settings::Detector),
    /// List every setting with its unit, default and meaning
    Config(crate::settings::Listing),
    /// Name the first difference between two results, or two dumps; the exit status is 1 if there is one
    Diff(crate::debug::Diff),
    /// List each device, or why a back end is absent
    Devices {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Instead, hold a device, such as hip:0, to the CPU's results on simulated frames
        #[arg(long, value_name = "BACKEND", conflicts_with = "json")]
        check: Option<BackendList>,
    },
    /// Write a frame, with its truth, from the built-in fast simulation
    Simulate(Simulate),
    /// Simulate a small frame, reconstruct it and print what was found
    Demo(Demo),
}

#[derive(Args)]
pub struct Run {
    /// A folder of tables, one .parquet, .csv, .csv.gz or .root file, a compressed file, or a .dump, .raw or .bin of O2's
    pub input: PathBuf,
    /// The folder for the results, or a .root file
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// Also write the silicon tracks as a TrackML submission
    #[arg(long, value_name = "FILE.csv")]
    pub submission: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Compress {
    /// A frame with TPC digits or clusters
    pub input: PathBuf,
    /// The compressed file, by custom NAME.dlc
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Decompress {
    /// A file that `compress` wrote
    #[arg(value_name = "FILE")]
    pub input: PathBuf,
    /// The folder for tpc_clusters.parquet
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Batch {
    /// Folders of tables, or .parquet, .csv, .csv.gz or .root files, each with a name of its own
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// The folder for the results' folders
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// Share the frames among these devices, such as cuda:0,cuda:1
    #[arg(long, value_name = "LIST", value_delimiter = ',', conflicts_with = "backend")]
    pub devices: Vec<BackendList>,
    /// Share the frames among the workers of a Dask cluster: its scheduler's address, or its scheduler file
    #[arg(long, value_name = "ADDRESS|FILE.json", conflicts_with_all = ["devices", "checked", "dump", "on_cpu", "trace", "write_sizes"])]
    pub scheduler: Option<String>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Bench {
    /// A folder of tables, one .parquet, .csv or .csv.gz file, a compressed file, or a .dump, .raw or .bin of O2's
    pub input: PathBuf,
    /// Timed runs, after one that warms up
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    pub repeat: u32,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Simulate {
    /// The folder for the frame
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// What collides: pp or pbpb
    #[arg(long, default_value = "pp")]
    pub system: System,
    /// Collisions in the frame [default: 20 pp or 1 pbpb]
    #[arg(long, value_name = "N")]
    pub collisions: Option<u32>,
    /// The same seed gives the same frame
    #[arg(long, value_name = "S", default_value_t = 1)]
    pub seed: u64,
    /// Write tpc_points instead of tpc_digits
    #[arg(long)]
    pub points: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Demo {
    /// Keep the frame and the results, as DIR/frame and DIR/results
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

/// The flags of every command that computes.
#[derive(Args)]
#[command(next_help_heading = "Detector, settings and device")]
pub struct Common {
    /// A preset (alice, alice-run1, sphenix, mpd, star, trackml, lhcb-velo, atlas-calo) or a detector file; needed unless the frame names one
    #[arg(long, value_name = "NAME|FILE.toml")]
    pub detector: Option<String>,
    /// For tables or ROOT trees with other names and units
    #[arg(long, value_name = "FILE.toml")]
    pub mapping: Option<PathBuf>,
    /// Change a setting, such as field.bz=-0.5; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    pub overrides: Vec<String>,
    /// Of clusters, tpc, its, vertices, match, trd, calo, compress; what they need is implied [default: all that the input allows, except compress]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub steps: Vec<Step>,
    /// Search for tracks even if the frame has lists of their hits
    #[arg(long)]
    pub afresh: bool,
    /// Also write each hit's unbiased residual
    #[arg(long)]
    pub residuals: bool,
    /// Also write the digits behind each cluster, and its share of each
    #[arg(long)]
    pub cluster_digits: bool,
    /// Keep every cluster and bit when compressing
    #[arg(long)]
    pub lossless: bool,
    /// Tried in order: cpu, cuda, hip, opencl, each with an optional :INDEX; auto takes a GPU if there is one
    #[arg(long, value_name = "LIST", default_value = "auto")]
    pub backend: BackendList,
    /// Threads for files, the simulation and the cpu back end [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Device memory that may be used, such as 2GiB [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory_limit: Option<u64>,
    /// Do not compile geometry and settings into a GPU's kernels
    #[arg(long)]
    pub no_specialise: bool,
    /// Run loops as batches of launches, even on a GPU that has cooperative ones
    #[arg(long)]
    pub no_cooperative: bool,
    /// Let uploads, kernels and downloads take turns
    #[arg(long)]
    pub no_overlap: bool,
    /// Write the time of each kernel and copy, for Perfetto
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    #[command(flatten)]
    pub tuning: crate::tune::TuningFlags,
    #[command(flatten)]
    pub debugging: crate::debug::Flags,
}

impl Common {
    /// The settings that `--set` and the other flags change.
    pub fn settings(&self) -> Vec<String> {
        let flags = [
            (self.afresh, "tables.use_lists=false"),
            (self.residuals, "tables.residuals=true"),
            (self.cluster_digits, "tables.cluster_digits=true"),
            (self.lossless, "compression.lossless=true"),
        ];
        let flags = flags.into_iter().filter(|&(given, _)| given).map(|(_, setting)| setting.to_owned());
        self.overrides.iter().cloned().chain(flags).collect()
    }
}

pub fn assignment(text: &str) -> Result<String, &'static str> {
    text.contains('=').then(|| text.to_owned()).ok_or("write KEY=VALUE, such as field.bz=-0.5")
}

/// `2GiB` and `2G` count in powers of 1024, `2GB` in powers of 1000.
pub fn size(text: &str) -> Result<u64, &'static str> {
    const HELP: &str = "write a size such as 2GiB, 500MB or 1048576";
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = match unit.as_bytes() {
        b"" | b"b" => 1.0,
        [prefix, rest @ ..] => {
            let power = b"kmgt".iter().position(|known| known == prefix).ok_or(HELP)? as i32 + 1;
            match rest {
                b"" | b"ib" => 1024f64.powi(power),
                b"b" => 1000f64.powi(power),
                _ => return Err(HELP),
            }
        }
    };
    let bytes = number.trim().parse::<f64>().map_err(|_| HELP)? * scale;
    if bytes >= 1.0 { Ok(bytes as u64) } else { Err(HELP) }
}

#[cfg(test)]
mod tests {
    use super::size;

    #[test]
    fn sizes() {
        let good = [("2GiB", 2 << 30), ("2g", 2 << 30), ("1.5 MiB", 3 << 19), ("5MB", 5_000_000), ("77", 77)];
        for (text, bytes) in good {
            assert_eq!(size(text), Ok(bytes), "{text}");
        }
        for text in ["", "0", "-1GiB", "GiB", "2GiBs", "2 apples", "inf", "1,5G"] {
            assert!(size(text).is_err(), "{text}");
        }
    }
}
