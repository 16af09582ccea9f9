//! Compressed files: writing one, reporting on it, and turning one back into a table.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use driftline_compress::{Compressed, MAGIC};
use driftline_io::{Attachment, Folder, Replace};
use serde::Serialize;

use super::{Dropped, Results, Summary, settings_text, tpc};
use crate::frame::Kind;
use crate::frame::compressed::{FILE_NAME, explain, read};
use crate::stored::{FORMAT, SETTINGS_FILE, SUMMARY_FILE};
use crate::{EngineOptions, Error, Progress, Step};

/// What the step `compress` made.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Compression {
    /// The whole file's length.
    pub bytes: u64,
    /// The clusters in it.
    pub clusters: u64,
    /// The whole file over those; 0 if there are none.
    pub bits_per_cluster: f64,
    /// The same for each field, and for the `overhead` of header, tables and streams.
    pub bits_by_field: BTreeMap<&'static str, f64>,
    /// Of the file; the same on every back end.
    pub checksum: String,
}

impl Compression {
    pub(super) fn new(Compressed { archive, bits, .. }: &Compressed) -> Self {
        let (bytes, clusters) = (archive.bytes(), archive.header().clusters());
        let each = |bits: f64| if clusters == 0 { 0.0 } else { (1e3 * bits / clusters as f64).round() / 1e3 };
        let overhead = 8.0 * bytes as f64 - bits.iter().map(|(_, bits)| bits).sum::<f64>();
        let fields = bits.iter().copied().chain([("overhead", overhead)]);
        Self {
            bytes,
            clusters,
            bits_per_cluster: each(8.0 * bytes as f64),
            bits_by_field: fields.map(|(field, bits)| (field, each(bits))).collect(),
            checksum: archive.checksum(),
        }
    }
}

pub(super) fn attachment(compressed: &Compressed) -> Attachment<'_> {
    Attachment { name: FILE_NAME, signature: MAGIC, pieces: compressed.archive.pieces() }
}

impl Results {
    /// Writes the file that the step `compress` made, whole or not at all.
    pub fn write_compressed(&self, file: &Path) -> Result<(), Error> {
        let Some(compressed) = &self.outcome.compressed else {
            return Err(driftline_io::Error::new(file, format!("needs the step `{}`", Step::Compress)).into());
        };
        self.write_file(file, MAGIC, &compressed.archive.pieces())
    }
}

/// Writes the clusters of a compressed file into a folder, as [`Results::write`] does. It needs no detector.
pub fn decompress(
    file: &Path,
    folder: &Path,
    options: &EngineOptions,
    progress: Progress,
) -> Result<Summary, Error> {
    let mut clock = Instant::now();
    let mut lap = || std::mem::replace(&mut clock, Instant::now()).elapsed().as_secs_f64();
    let ((device, warnings), startup_seconds) = (options.open(&options.backends)?, lap());
    let (archive, load_seconds) = (read(&device, file)?, lap());
    let clusters = driftline_compress::decompress(&device, &archive, false, options.overlap);
    let (clusters, reconstruct_seconds) = (clusters.map_err(|error| explain(file, error))?.host, lap());

    let (header, parts) = (archive.header(), clusters.iter().map(|part| &**part));
    let tables = &[tpc::clusters(header.lines(), None, header.events.as_deref(), parts)];
    let texts = &[(SETTINGS_FILE, settings_text(&header.settings))];
    let content = Folder { format: FORMAT, tables, texts, attachments: &[], inputs: &[file] };
    let draft = content.draft(folder, SUMMARY_FILE, Replace::Files, progress)?;
    let settings = header.settings.parse::<toml::Table>().unwrap_or_default();
    let (table, rows) = (Kind::Clusters.table(), header.clusters());
    let summary = Summary {
        format: FORMAT.name,
        format_version: FORMAT.version,
        version: env!("CARGO_PKG_VERSION"),
        input: file.display().to_string(),
        input_table: table,
        input_rows: rows,
        inputs: [(table, rows)].into(),
        events: header.events.as_ref().map(|events| events.len() as u64),
        detector: settings.get("name").and_then(toml::Value::as_str).unwrap_or_default().to_owned(),
        backend: device.backend().to_string(),
        device: device.name().to_owned(),
        ran_on: [(Step::Clusters.to_string(), device.backend().to_string())].into(),
        counts: [(table, rows)].into(),
        dropped: Dropped::by_name(header.tallies().iter()),
        warnings,
        checksum: draft.checksum().to_owned(),
        compression: None,
        startup_seconds,
        load_seconds,
        reconstruct_seconds,
        stage_seconds: Default::default(),
        write_seconds: Some(lap()),
    };
    draft.publish(&crate::to_json(&summary))?;
    Ok(summary)
}
