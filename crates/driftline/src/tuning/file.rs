//! The format of a file of launch sizes. It is that of ATLAS's `sizes.json`, with each kernel a tool of its own.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use driftline_io::Error;
use driftline_runtime::Device;
use driftline_runtime::tuning::{MOST_USAGE, Shape, Table};
use serde::{Deserialize, Serialize};
use strsim::damerau_levenshtein;

use super::names::kernel_named;

pub(super) const VERSION: u32 = 1;

/// The sizes of one kernel on one kind of device.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "an entry with `device`, `name` and `kernels`")]
pub(super) struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    /// None for each that has this device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
    pub device: String,
    pub name: String,
    /// For the reader: the share of the kernel's time that `tune` saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gain: Option<f64>,
    /// The ranges of each of a tool's kernels.
    pub kernels: Vec<Vec<Range>>,
}

/// The sizes for some usages, both ends included.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a range with `usage_start`, `usage_end` and the sizes")]
pub(super) struct Range {
    usage_start: usize,
    usage_end: usize,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    resident_threads: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    unroll: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    spread: u32,
}

fn is_zero(value: &u32) -> bool {
    *value == 0
}

impl Range {
    pub fn new(usage_start: usize, usage_end: usize, shape: Shape) -> Self {
        let Shape { block: block_x, grid: grid_x, resident_threads, unroll, spread } = shape;
        let [grid_y, grid_z, block_y, block_z] = [1; 4];
        Self {
            usage_start,
            usage_end,
            grid_x,
            grid_y,
            grid_z,
            block_x,
            block_y,
            block_z,
            resident_threads,
            unroll,
            spread,
        }
    }

    /// Its shape, or why `device` cannot launch it.
    fn shape(&self, device: &Device) -> Result<Shape, String> {
        let Self { block_x: block, grid_x: grid, resident_threads, unroll, spread, .. } = *self;
        if [self.grid_y, self.grid_z, self.block_y, self.block_z] != [1; 4] {
            return Err("kernels have one dimension, so each size in y and z must be 1".into());
        }
        let shape = Shape { block, grid, resident_threads, unroll, spread };
        shape.check(device).map(|()| shape)
    }
}

/// Capitals and stray spaces must not make an entry one for another device.
fn letters(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}

impl Entry {
    fn is_for(&self, device: &str, backend: &str) -> bool {
        letters(&self.device) == letters(device)
            && self.backend.as_ref().is_none_or(|own| letters(own) == letters(backend))
    }

    /// Whether it would be but for a slip of the pen. Other digits make another model, not a slip.
    fn is_nearly_for(&self, device: &str, backend: &str) -> bool {
        let digits = |name: &str| name.replace(|letter: char| !letter.is_ascii_digit(), "");
        let is_near = |own: &str, name: &str, slips: usize| {
            digits(own) == digits(name) && damerau_levenshtein(&letters(own), &letters(name)) <= slips
        };
        is_near(&self.device, device, 2) && self.backend.as_ref().is_none_or(|own| is_near(own, backend, 1))
    }

    /// An entry with no back end serves others too, and so is not replaced by one that names its own.
    pub fn replaces(&self, old: &Self) -> bool {
        old.backend.as_ref().is_some_and(|backend| self.is_for(&old.device, backend))
    }

    fn owner(&self) -> String {
        let backend = self.backend.as_ref().map_or(String::new(), |backend| format!(" on {backend}"));
        format!("{:?}{backend}", self.device)
    }
}

fn owners<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> String {
    Vec::from_iter(BTreeSet::from_iter(entries.into_iter().map(Entry::owner))).join(", ")
}

pub(super) struct SizesFile {
    path: PathBuf,
    pub entries: Vec<Entry>,
}

impl SizesFile {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let text = fs::read_to_string(path);
        Self::parse(
            path,
            &text.map_err(|cause| Error::new(path, format!("cannot read launch sizes: {cause}")))?,
        )
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<u32>,
        }
        let text = text.trim_start_matches('\u{feff}');
        // First, since another version may well have other keys.
        let versions = serde_json::from_str::<Vec<Versioned>>(text).unwrap_or_default();
        if let Some(version) = versions.iter().filter_map(|entry| entry.version).find(|&it| it != VERSION) {
            let cause = format!(
                "holds launch sizes of version {version}, but this Driftline reads version {VERSION}"
            );
            return Err(Error::new(path, cause));
        }
        let entries = serde_json::from_str(text)
            .map_err(|cause| Error::new(path, format!("is not a JSON list of launch sizes: {cause}")))?;
        Ok(Self { path: path.into(), entries })
    }

    /// Writes the entries for `device` over those in `table`, and returns warnings of what was of no use.
    pub fn enter(&self, device: &Device, table: &mut Table) -> Result<Vec<String>, Error> {
        let (path, backend) = (self.path.display(), device.backend().to_string());
        let in_use = format!("{:?} on {backend}", device.name());
        let (ours, mut others): (Vec<_>, Vec<_>) =
            self.entries.iter().partition(|entry| entry.is_for(device.name(), &backend));
        if ours.is_empty() {
            let only =
                if others.is_empty() { String::new() } else { format!(", only for {}", owners(others)) };
            return Ok(vec![format!("{path} is not used: it has no entry for {in_use}{only}")]);
        }
        let (mut warnings, mut unknown) = (Vec::new(), Vec::new());
        others.retain(|other| {
            other.is_nearly_for(device.name(), &backend) && ours.iter().all(|own| own.name != other.name)
        });
        if !others.is_empty() {
            warnings.push(format!(
                "{path}: entries for {} are passed over; did you mean {in_use}?",
                owners(others)
            ));
        }
        for Entry { name, kernels, .. } in ours {
            let Some(kernel) = kernel_named(name) else {
                unknown.push(format!("{name:?}"));
                continue;
            };
            let further = kernels.iter().enumerate().skip(1).filter(|(_, ranges)| !ranges.is_empty());
            unknown.extend(further.map(|(number, _)| format!("number {number} of {name:?}")));
            let slots = table.slots(kernel);
            if kernels.is_empty() {
                slots.fill(None);
            }
            for range @ &Range { usage_start: start, usage_end: end, .. } in kernels.iter().take(1).flatten()
            {
                let refuse = |cause| Error::new(&self.path, cause);
                if start > end.min(MOST_USAGE) {
                    return Err(refuse(format!(
                        "{name} has the usages {start} to {end}, which hold none from 0 to {MOST_USAGE}"
                    )));
                }
                let shape = range
                    .shape(device)
                    .map_err(|cause| refuse(format!("{device} cannot launch {name}: {cause}")))?;
                slots[start..=end.min(MOST_USAGE)].fill(Some(shape));
            }
        }
        if !unknown.is_empty() {
            warnings.push(format!("{path}: unknown kernels are passed over: {}", unknown.join(", ")));
        }
        Ok(warnings)
    }
}
