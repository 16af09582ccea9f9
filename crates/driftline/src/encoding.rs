//! Writes a frame in the formats of ALICE's O2.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use driftline_detector::Readout;
use driftline_io::{Attachment, Folder, Format, check_output_file, write_whole};
use driftline_raw::{Cabling, Chamber, Settings, Version, encode, flat_clusters, is_flat_buffer};
use driftline_runtime::{Backend, Device, DeviceOptions, Tally};
use serde::Serialize;

use crate::config::stated_conditions;
use crate::frame::{Contents, Kind, o2};
use crate::results::copies;
use crate::setup::Setup;
use crate::{Config, Dropped, EngineOptions, Error, Frame, Progress};

const FORMAT: Format =
    Format { name: "driftline-pages", version: 1, tables: &[Kind::Hits.table(), Kind::Tracklets.table()] };
const DETECTOR_FILE: &str = "detector.toml";
const DUMP_FILE: &str = "event.0.dump";
const LOADING_SHARE: f32 = 0.4;

const NAMES: [(&str, Option<Version>); 5] = [
    ("rows", Some(Version::Rows)),
    ("rows-10", Some(Version::Rows10)),
    ("dense", Some(Version::Dense)),
    ("dense-10", Some(Version::Dense10)),
    ("clusters", None),
];

/// One of O2's formats, parsed from its name: `rows`, `rows-10`, `dense` or `dense-10` for raw pages, or `clusters`
/// for a flat cluster buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(Option<Version>);

/// What was written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Encoded {
    /// The `digits` and `pages`, or the `clusters`, and the rows of each table that was copied.
    pub counts: Vec<(&'static str, u64)>,
    /// Of the pages' or the clusters' file.
    pub bytes: u64,
    /// Everything that can be changed or left out, by name, also where nothing was.
    pub dropped: BTreeMap<&'static str, Dropped>,
    /// What a user should know before trusting the output.
    pub warnings: Vec<String>,
}

/// `frame.json`.
#[derive(Serialize)]
struct Conditions {
    // First, as it marks the file as one that a rerun may replace.
    format: &'static str,
    format_version: u32,
    detector: &'static str,
    #[serde(flatten)]
    stated: serde_json::Map<String, serde_json::Value>,
}

impl FromStr for Encoding {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        known
            .map(|&(_, version)| Self(version))
            .ok_or_else(|| format!("use {}", NAMES.map(|(name, _)| name).join(", ")))
    }
}

impl Encoding {
    /// Writes the digits of `input` as pages, with all else that makes a frame, into the folder `output`; or its
    /// clusters into the file `output`. Either appears whole or not at all.
    pub fn write(
        self,
        config: &Config,
        input: &Path,
        output: &Path,
        progress: Progress,
    ) -> Result<Encoded, Error> {
        let chamber = &Chamber::new(&config.detector.tpc).map_err(|error| o2::explain(input, error))?;
        let frame = self.load(config, input, &|share| progress(LOADING_SHARE * share))?;
        let job = Job { frame: &frame, chamber, input, output };
        let encoded = self.0.map_or_else(|| job.write_clusters(), |version| job.write_pages(version))?;
        progress(1.0);
        Ok(encoded)
    }

    fn load(self, config: &Config, input: &Path, progress: Progress) -> Result<Frame, Error> {
        let kinds: &[_] =
            if self.0.is_some() { &[Kind::Digits, Kind::Hits, Kind::Tracklets] } else { &[Kind::Clusters] };
        let mut contents = Contents::find(input, config)?;
        contents.sources.retain(|source| kinds.contains(&source.kind));
        let cause = match contents.sources.iter().find(|source| source.kind == kinds[0]) {
            None if self.0.is_some() => "pages are made of tpc_digits, and it has none",
            None => "a flat buffer is made of tpc_clusters; `run` finds them in digits",
            Some(source) if source.is_compressed() => "decompress it first",
            Some(source) if source.has_events() => {
                "it has an `event` column, but O2's formats hold one frame"
            }
            Some(_) => {
                let options = DeviceOptions { threads: Some(1), cache: None, ..DeviceOptions::default() };
                let host = Device::open(Backend::Cpu, 0, &options)?;
                let setup = Setup::new(
                    config.clone(),
                    host,
                    Vec::new(),
                    Default::default(),
                    &EngineOptions::default(),
                );
                return contents.decode(config, progress)?.pin(setup);
            }
        };
        Err(driftline_io::Error::new(input, format!("cannot be encoded: {cause}")).into())
    }
}

struct Job<'a> {
    frame: &'a Frame,
    chamber: &'a Chamber,
    input: &'a Path,
    output: &'a Path,
}

impl Job<'_> {
    fn explain(&self, error: driftline_raw::Error) -> Error {
        o2::explain(self.input, error)
    }

    fn report(
        &self,
        counts: Vec<(&'static str, u64)>,
        bytes: usize,
        tallies: &[Tally],
        notes: Vec<String>,
    ) -> Encoded {
        let origin = &self.frame.origin;
        let tallies = || origin.tables.iter().flat_map(|table| &table.tallies).chain(tallies);
        let losses = tallies().filter(|tally| tally.warns && tally.count > 0);
        let mut warnings = [origin.warnings.clone(), notes].concat();
        warnings.extend(losses.map(|tally| format!("{} {}", tally.count, tally.meaning)));
        Encoded { counts, bytes: bytes as u64, dropped: Dropped::by_name(tallies()), warnings }
    }

    fn write_clusters(&self) -> Result<Encoded, Error> {
        self.frame.origin.refuse_as_output(self.output)?;
        check_output_file(self.output, "a flat buffer of clusters", || is_flat_buffer(self.output))?;
        let origin = &self.frame.origin;
        let clusters = origin.clusters.concat();
        let flat = flat_clusters(&clusters, self.chamber).map_err(|error| self.explain(error))?;
        write_whole(self.output, &[flat.bytes()])?;
        let is_renumbered = flat.is_reordered || origin.tables[0].ids.is_some();
        let note =
            is_renumbered.then(|| "a flat buffer numbers its clusters anew, by sector and row".to_owned());
        Ok(self.report(
            vec![("clusters", clusters.len() as u64)],
            flat.bytes().len(),
            &flat.tallies,
            Vec::from_iter(note),
        ))
    }

    fn write_pages(&self, version: Version) -> Result<Encoded, Error> {
        let Frame { inputs, setup, origin } = self.frame;
        let (mut notes, mut config) = (Vec::new(), setup.config.clone());
        let given = config
            .calibration
            .pad_map
            .take()
            .or_else(|| o2::pad_map_for(origin.tables[0].source.path(), &setup.config));
        let cabling = match given.filter(|_| version.is_dense()) {
            Some(file) => Cabling::read(&file, self.chamber).map_err(|error| self.explain(error))?,
            None => {
                let note =
                    "the pad map is invented, as calibration.pad_map names none; keep it with the pages";
                notes.extend(version.is_dense().then(|| note.to_owned()));
                Cabling::invented(self.chamber)
            }
        };
        let mut tallies = Vec::new();
        let mut encode_all = || {
            let decoding = inputs.pages.as_ref().map(|pages| pages.scan()).transpose()?;
            let digits = decoding.as_ref().map(|decoding| &decoding.input).or(inputs.tpc.as_ref());
            let encoded = encode(
                digits.expect("the frame has digits"),
                &setup.device,
                self.chamber,
                version,
                &cabling,
            )?;
            if let Some(report) = decoding.map(|decoding| decoding.report()).transpose()? {
                tallies = report.tallies;
                notes.extend(report.warnings);
            }
            Ok(encoded)
        };
        let encoded = encode_all().map_err(|error| self.explain(error))?;
        tallies.extend_from_slice(&encoded.tallies);

        let is_triggered = config.detector.tpc.readout == Readout::Triggered;
        let settings = Settings { bz: config.detector.field.bz, is_triggered, time_cut: None };
        let (settings, pad_map, dump) =
            (settings.to_bytes(encoded.last_time), cabling.to_bytes(), encoded.dump());
        let bytes = dump.iter().map(|piece| piece.len()).sum();
        // The dump has no mark of ours, so it is an earlier output only beside our frame.json.
        let is_ours = self.output.join("frame.json").exists();
        let signature: &[u8] = if is_ours { b"" } else { FORMAT.name.as_bytes() };
        let files = [(DUMP_FILE, dump), (Settings::FILE, vec![&settings]), (Cabling::FILE, vec![&pad_map])];
        let files = files.map(|(name, pieces)| Attachment { name, signature, pieces });
        let attachments = &files[..if version.is_dense() { 3 } else { 2 }];

        let stated = stated_conditions(self.input, &config)?;
        let conditions = Conditions {
            format: FORMAT.name,
            format_version: FORMAT.version,
            detector: DETECTOR_FILE,
            stated,
        };
        let texts = &[
            (DETECTOR_FILE, format!("# {}: the settings of the frame\n{}", FORMAT.name, config.to_toml())),
            ("frame.json", crate::to_json(&conditions)),
        ];
        let tables = &Vec::from_iter(origin.tables.iter().filter_map(|given| copies::of(origin, given)));
        Folder { format: FORMAT, tables, texts, attachments, inputs: &self.frame.origin.files() }
            .write(self.output, &|_| {})?;
        let mut counts = vec![("digits", encoded.digits), ("pages", encoded.pages())];
        counts.extend(tables.iter().map(|table| (table.name(), table.rows() as u64)));
        Ok(self.report(counts, bytes, &tallies, notes))
    }
}
