//! Writes a sample of a frame's peaks, with their windows and labels.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use driftline_io::{Folder, Format, Rows, Table};
use driftline_tpc::{Cluster, Lines, PeakWindow, Samples, Summit};
use rayon::prelude::*;
use serde::Serialize;

use super::labels::{Label, label};
use super::truth;
use crate::frame::{Contents, Kind};
use crate::{Engine, Error, Progress, Step, Tables};

const FORMAT: Format = Format { name: "driftline-windows", version: 1, tables: &["windows"] };
/// The most inputs of all windows together.
const MAX_VALUES: u64 = 1 << 31;
/// A regressor's outputs: name, unit and meaning.
const SHAPE: [[&str; 3]; 5] = [
    ["pad_offset", "pads", "centroid less the peak's pad"],
    ["time_offset", "time bins", "centroid less the peak's time"],
    ["sigma_pad", "pads", "rms width"],
    ["sigma_time", "time bins", "rms width"],
    ["charge_ratio", "", "total charge over the peak's"],
];

/// The rows, pads and time bins around a peak that a network sees, parsed from text such as `7,7,7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WindowSize(pub(super) PeakWindow);

/// What [`Engine::write_windows`] wrote.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WrittenWindows {
    // First, as it marks the file as one that a rerun may replace.
    format: &'static str,
    format_version: u32,
    detector: String,
    window: String,
    /// In the frame.
    pub peaks: u64,
    /// Those that were written.
    pub windows: u64,
    /// Of those, the ones that a classifier should keep.
    pub kept: u64,
}

struct Peak {
    summit: Summit,
    moments: Cluster,
    label: Label,
    particle_rows: u32,
}

impl FromStr for WindowSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let size = |part: &str| {
            part.trim().parse().ok().filter(|size| size % 2 == 1 && *size <= PeakWindow::MAX_SIZE)
        };
        match Vec::from_iter(text.split([',', 'x']).map(size))[..] {
            [Some(rows), Some(pads), Some(bins)] => Ok(Self(PeakWindow { rows, pads, bins })),
            _ => Err(format!(
                "write rows,pads,bins such as 7,7,7, each odd and at most {}",
                PeakWindow::MAX_SIZE
            )),
        }
    }
}

impl fmt::Display for WindowSize {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{},{},{}", self.0.rows, self.0.pads, self.0.bins)
    }
}

impl Engine {
    /// Writes up to `count` of the peaks in a frame's digits, evenly spread, into the folder `output`: each with its
    /// window, what the truth says of it, and the outputs of `clusters.network` if that is set.
    pub fn write_windows(
        &self,
        input: &Path,
        output: &Path,
        WindowSize(window): WindowSize,
        count: u32,
        progress: Progress,
    ) -> Result<WrittenWindows, Error> {
        let (config, refuse) =
            (&self.setup.config, |cause| Error::File(driftline_io::Error::new(input, cause)));
        let mut contents = Contents::find(input, config)?;
        contents.sources.retain(|source| source.kind == Kind::Digits && source.files.len() == 1);
        if contents.sources.is_empty() {
            return Err(refuse("windows are cut from a table `tpc_digits`, and it has none".to_owned()));
        }
        let chain = self.cluster_finder(&contents.plan(config, &[Step::Clusters])?)?;
        let frame = contents.decode(config, &|share| progress(0.2 * share))?.pin(self.setup.clone())?;
        let (origin, digits) = (&frame.origin, frame.inputs.tpc.as_ref().expect("the frame has digits"));
        let true_digits =
            truth::read(&config.mapping.apply(Tables::at(input)?), &origin.tables[0], origin, config)?;
        progress(0.4);

        let (found, repeats) = chain.peaks(digits).map_err(|error| origin.explain_tpc(error))?;
        if repeats > 0 {
            return Err(refuse(format!(
                "{repeats} digits have the pad and time of another, so their truth is ambiguous"
            )));
        }
        let (all, count) = (found.len() as u64, u64::from(count).min(found.len() as u64));
        if count * u64::from(window.inputs()) > MAX_VALUES {
            let most = MAX_VALUES / u64::from(window.inputs());
            return Err(refuse(format!("{count} windows are more than the limit of {most} of this size")));
        }
        let labels = found.par_chunk_by(|a, b| a.0.line == b.0.line).flat_map_iter(|peaks| {
            let before = |line| true_digits.partition_point(|digit| digit.line < line);
            let (line, summits) = (peaks[0].0.line, Vec::from_iter(peaks.iter().map(|peak| peak.0)));
            label(&true_digits[before(line)..before(line + 1)], &summits)
        });
        let labels: Vec<_> = labels.collect();
        let lines = Lines::new(&config.detector.tpc);
        let crossed = truth::rows_crossed(&true_digits, lines);
        let chosen = (0..count).map(|number| (number * all / count) as usize);
        let peaks = Vec::from_iter(chosen.map(|at| Peak {
            summit: found[at].0,
            moments: found[at].1,
            label: labels[at],
            particle_rows:
                *crossed.get(&(lines.split(found[at].0.line).0, labels[at].particle)).unwrap_or(&0),
        }));
        drop((found, labels, true_digits));
        progress(0.6);

        let summits = Vec::from_iter(peaks.iter().map(|peak| peak.summit));
        let samples = chain.samples(digits, window, &summits).map_err(|error| origin.explain_tpc(error))?;
        let written = WrittenWindows {
            format: FORMAT.name,
            format_version: FORMAT.version,
            detector: config.detector.name.clone(),
            window: WindowSize(window).to_string(),
            peaks: all,
            windows: count,
            kept: peaks.iter().filter(|peak| peak.label.is_kept).count() as u64,
        };
        let tables = &[table(&peaks, &samples, lines, origin.events.as_deref())];
        let texts = &[("windows.json", crate::to_json(&written))];
        Folder { format: FORMAT, tables, texts, attachments: &[], inputs: &origin.files() }
            .write(output, &|share| progress(0.8 + 0.2 * share))?;
        Ok(written)
    }
}

fn table<'a>(peaks: &'a [Peak], samples: &'a Samples, lines: Lines, events: Option<&'a [i64]>) -> Table<'a> {
    let (mut table, rows) = (Table::new(FORMAT.tables[0], peaks.len()), &Rows::new([peaks]));
    if let Some(events) = events {
        table.field(["event", "", "its event"], rows, move |peak| {
            events[lines.split(peak.summit.line).0 as usize]
        });
    }
    table.field(["sector", "", "of the peak"], rows, move |peak| lines.split(peak.summit.line).1 as i32);
    table.field(["row", "", "of the peak"], rows, move |peak| lines.split(peak.summit.line).2 as i32);
    table.field(["pad", "pads", "of the peak"], rows, |peak| i32::from(peak.summit.pad));
    table.field(["time", "time bins", "of the peak"], rows, |peak| peak.summit.time as i32);
    table.field(["q_max", "ADC counts", "of the peak"], rows, |peak| i32::from(peak.moments.q_max()));
    table.field(["particle_id", "", "of the peak's digit; -1 for noise"], rows, |peak| peak.label.particle);
    table.field(["particle_rows", "", "pad rows in which it has digits"], rows, |peak| {
        peak.particle_rows as i32
    });
    table.field(["keep", "", "whether it stands for its particle's signal"], rows, |peak| peak.label.is_kept);
    table.field(["peaks", "", "how many that signal has"], rows, |peak| peak.label.peaks as i32);
    for (part, [name, unit, meaning]) in SHAPE.into_iter().enumerate() {
        let about = [&format!("true_{name}"), unit, &format!("{meaning}, of the signal's own digits")];
        table.field(about, rows, move |peak| peak.label.shape.map(|shape| shape[part]));
        let about = [&format!("moment_{name}"), unit, &format!("{meaning}, from the ordinary finder")];
        table.field(about, rows, move |peak| moments_shape(peak)[part]);
    }
    for (number, values) in samples.outputs.iter().enumerate() {
        let about = [&format!("output_{number}"), "", "of clusters.network; null if it is not finite"];
        table.column(about, |range| {
            values[range].iter().map(|&value| value.is_finite().then_some(value)).collect()
        });
    }
    for (number, values) in samples.inputs.iter().enumerate() {
        table.column([&format!("input_{number}"), "", "of a network"], |range| values[range].to_vec());
    }
    table
}

/// What a regressor would give for the ordinary cluster.
fn moments_shape(Peak { summit, moments, .. }: &Peak) -> [f32; 5] {
    [
        moments.pad() - f32::from(summit.pad),
        (moments.time() - f64::from(summit.time)) as f32,
        moments.sigma_pad(),
        moments.sigma_time(),
        moments.q_tot() as f32 / f32::from(moments.q_max().max(1)),
    ]
}
