//! The launch sizes that devices have, on their way to a file.

use std::collections::BTreeMap;
use std::path::Path;

use driftline_runtime::Device;
use driftline_runtime::tuning::{Slots, table_as_used};

use super::file::{Entry, Range, SizesFile, VERSION};
use super::names::name_of;
use crate::{Engine, Error};

/// The launch sizes of some devices: those that they were given, and those that each other kernel took last.
#[derive(Clone, Debug, Default)]
pub struct Sizes {
    pub(super) entries: Vec<Entry>,
}

impl Engine {
    /// The launch sizes of its device.
    pub fn sizes(&self) -> Sizes {
        Sizes::of([&self.setup.device])
    }
}

impl Sizes {
    pub(crate) fn of<'a>(devices: impl IntoIterator<Item = &'a Device>) -> Self {
        let mut entries = BTreeMap::new();
        for device in devices {
            for (kernel, slots) in table_as_used(device).kernels {
                let Some(name) = name_of(&kernel) else { continue };
                let entry = Entry {
                    version: Some(VERSION),
                    backend: Some(device.backend().to_string()),
                    device: device.name().into(),
                    name: name.clone(),
                    gain: None,
                    kernels: vec![ranges(&slots)],
                };
                entries.insert((entry.backend.clone(), device.name(), name), entry);
            }
        }
        Self { entries: entries.into_values().collect() }
    }

    /// Writes them, whole or not at all, as a file for [`Tuning::files`](crate::Tuning::files), an entry a line.
    /// Only an earlier file of sizes is replaced, and its entries for other devices are kept.
    pub fn write(&self, file: &Path) -> Result<(), Error> {
        let mut kept = earlier_entries(file)?;
        kept.retain(|old| !self.entries.iter().any(|new| new.replaces(old)));
        let line = |entry| serde_json::to_string(entry).expect("all keys are text");
        let lines: Vec<_> = kept.iter().chain(&self.entries).map(line).collect();
        Ok(driftline_io::write_whole(file, &[b"[\n", lines.join(",\n").as_bytes(), b"\n]\n"])?)
    }

    /// Refuses a file that [`write`](Self::write) would not replace.
    #[doc(hidden)]
    pub fn check_output(file: &Path) -> Result<(), Error> {
        earlier_entries(file).map(drop)
    }
}

/// Those of the file that is to be replaced.
fn earlier_entries(file: &Path) -> Result<Vec<Entry>, Error> {
    let mut earlier = None;
    driftline_io::check_output_file(file, "a file of launch sizes", || {
        // A frame of gigabytes is not read to find that it is no list.
        let is_list = String::from_utf8_lossy(&driftline_io::start_of(file))
            .trim_start_matches('\u{feff}')
            .trim_start()
            .starts_with('[');
        earlier = is_list.then(|| SizesFile::read(file).ok()).flatten();
        earlier.is_some()
    })?;
    Ok(earlier.map(|earlier| earlier.entries).unwrap_or_default())
}

/// Each run of equal slots is one range.
fn ranges(slots: &Slots) -> Vec<Range> {
    let (mut ranges, mut start) = (Vec::new(), 0);
    for run in slots.chunk_by(PartialEq::eq) {
        ranges.extend(run[0].map(|shape| Range::new(start, start + run.len() - 1, shape)));
        start += run.len();
    }
    ranges
}
