//! Scores against the truth, and the report of a result.

use std::path::{Path, PathBuf};
use std::{fs, io};

use driftline_report::{Cuts, Scores, Sources};
use serde_json::Value;

use crate::stored::{ROOT_SETTINGS, ROOT_SUMMARY, SETTINGS_FILE, SUMMARY_FILE, root_text};
use crate::{Config, ConfigError, Error, Tables};

/// Endings that promise what a report is not.
const OTHER_FORMATS: [&str; 10] = ["pdf", "png", "svg", "jpg", "jpeg", "eps", "ps", "csv", "parquet", "root"];

/// Scores anyone's tracks against the truth, with the default [`Cuts`]. `result` needs only lists of hits,
/// and `truth` only their labels.
pub fn evaluate(result: &Tables, truth: &Tables) -> Result<Scores, Error> {
    Ok(Cuts::default().evaluate(result, truth)?)
}

/// What a [`Report`] may know beside the result's tables.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct ReportOptions<'a> {
    /// The hits, if the result lacks them.
    pub frame: Option<&'a Tables>,
    /// Adds the scores. It serves as the frame too.
    pub truth: Option<&'a Tables>,
    /// For the scores.
    pub cuts: Cuts,
    /// The detector. Default: that which the result was saved with, or else of the frame's or the truth's.
    pub config: Option<&'a Config>,
    /// A [`Summary`](crate::Summary) as JSON. Default: that which the result was saved with.
    pub summary: Option<&'a str>,
}

/// The figures of a result, as one page or as JSON.
pub struct Report(driftline_report::Report);

impl Report {
    /// Reads the tables, and keeps only what it shows of them.
    pub fn new(result: &Tables, options: &ReportOptions) -> Result<Self, Error> {
        let ReportOptions { frame, truth, cuts, config, summary } = *options;
        let summary = match summary {
            Some(text) => object(Path::new("the summary"), Ok(text.to_owned()))?,
            None => stored_summary(result)?,
        };
        // Most figures need no detector, so a frame that names none is no fault.
        let of_frame = |tables: &Tables| Config::load(None, Some(tables.folder()?), &[]).ok();
        let stored = match config {
            Some(_) => None,
            None => stored_config(result)?.or_else(|| frame.into_iter().chain(truth).find_map(of_frame)),
        };
        let detector = config.or(stored.as_ref()).map(|config| &config.detector);
        Ok(Self(driftline_report::Report::new(Sources { result, frame, truth, cuts, detector, summary })?))
    }

    /// One page that needs no other file and no network.
    pub fn html(&self) -> String {
        self.0.html()
    }

    /// The same figures, without the event display.
    pub fn json(&self) -> String {
        self.0.json()
    }

    /// Writes the JSON if the file's name ends in `.json`, and else the page; whole or not at all. Only an
    /// earlier report is replaced.
    pub fn write(&self, file: &Path) -> Result<(), Error> {
        Self::check_output(file)?;
        let is_json = file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        Ok(driftline_io::write_whole(file, &[if is_json { self.json() } else { self.html() }.as_bytes()])?)
    }

    /// Refuses a file that [`write`](Self::write) would not replace, and a name such as `r.pdf`.
    #[doc(hidden)]
    pub fn check_output(file: &Path) -> Result<(), Error> {
        let ending = file.extension().unwrap_or_default();
        if let Some(format) = OTHER_FORMATS.iter().find(|format| ending.eq_ignore_ascii_case(format)) {
            let cause = format!("a report is .html or .json, not .{format}; a browser can print the page");
            return Err(driftline_io::Error::new(file, cause).into());
        }
        let has_content =
            file.metadata().is_ok_and(|found| found.is_dir() || (found.is_file() && found.len() > 0));
        if has_content
            && !String::from_utf8_lossy(&driftline_io::start_of(file)).contains("\"driftline-report\"")
        {
            return Err(driftline_io::Error::new(file, "would be replaced, but is not a report").into());
        }
        Ok(())
    }
}

/// A file in a result's folder.
fn file_of(result: &Tables, name: &str) -> Option<PathBuf> {
    result.folder().map(|folder| folder.join(name)).filter(|file| file.exists())
}

fn stored_summary(result: &Tables) -> Result<Value, driftline_io::Error> {
    match file_of(result, SUMMARY_FILE) {
        Some(file) => object(&file, fs::read_to_string(&file)),
        None => root_text(result.label(), ROOT_SUMMARY)
            .map_or(Ok(Value::Null), |text| object(result.label(), Ok(text))),
    }
}

fn stored_config(result: &Tables) -> Result<Option<Config>, ConfigError> {
    match file_of(result, SETTINGS_FILE) {
        Some(_) => Config::for_refit(None, result.label(), &[]).map(Some),
        None => root_text(result.label(), ROOT_SETTINGS)
            .map(|text| Config::from_toml(&text, None, &[]))
            .transpose(),
    }
}

fn object(label: &Path, text: io::Result<String>) -> Result<Value, driftline_io::Error> {
    let parsed = text.and_then(|text| Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?));
    parsed.map(Value::Object).map_err(|cause| driftline_io::Error::new(label, cause))
}
