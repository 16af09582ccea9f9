//! `driftline encode`.

use std::path::PathBuf;

use clap::{Args, value_parser};
use driftline::{Config, Encoding};

use crate::Result;
use crate::args::assignment;
use crate::progress::timed;
use crate::text::{self, count, duration, line};

#[derive(Args)]
pub struct Encode {
    /// A frame with digits; for --format clusters, one with clusters, such as a result
    input: PathBuf,
    /// The folder for the frame of pages, or the file (*.bin) for the clusters
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Raw pages: rows, rows-10, dense or dense-10. O2's flat buffer: clusters
    #[arg(long, default_value = "dense")]
    format: Encoding,
    /// A preset or a detector file; needed unless the frame names one
    #[arg(long, value_name = "NAME|FILE.toml")]
    detector: Option<String>,
    /// Change a setting, such as calibration.pad_map=map.csv; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    overrides: Vec<String>,
    /// Threads [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

pub fn encode(args: &Encode) -> Result<String> {
    let Encode { input, output, format, detector, overrides, threads } = args;
    rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).build_global()?;
    crate::run::exists(input)?;
    let config = Config::load(detector.as_deref(), Some(input), overrides)?;
    let (encoded, seconds) = timed("encoding", |progress| format.write(&config, input, output, progress))?;
    encoded.warnings.iter().for_each(|warning| text::note("warning", warning));
    let counts: Vec<_> =
        encoded.counts.iter().map(|&(what, rows)| format!("{} {}", count(rows), text::noun(what))).collect();
    let mut lines = vec![line("Encoded", format!("{}, in {}", counts.join(", "), duration(seconds)))];
    for dropped in encoded.dropped.values().filter(|dropped| dropped.count > 0) {
        lines.push(line("Changed", format!("{} {}", count(dropped.count), dropped.meaning)));
    }
    lines.push(line("Output", format!("{}, {}", output.display(), text::bytes(encoded.bytes))));
    Ok(text::table(&lines, 2))
}
