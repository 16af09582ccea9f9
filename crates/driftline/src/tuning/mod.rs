//! Launch sizes: those that ship, those of the user's files, and the measuring of better ones.

mod file;
mod measure;
mod names;
mod sizes;

use std::path::{Path, PathBuf};

use driftline_runtime::Device;
use driftline_runtime::tuning::{self, MOST_USAGE, Table};

use self::file::SizesFile;
pub use self::measure::{Tuned, TunedKernel};
pub use self::sizes::Sizes;
use crate::Error;

/// The devices that have been measured.
const BUILT_IN: &str = include_str!("built_in.json");

/// Where launch sizes come from. A kernel that has none takes them from the occupancy calculator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// Files as [`Sizes::write`] makes them. A later one wins.
    pub files: Vec<PathBuf>,
    /// The device's usage by other work, from 0 to 100 per cent, by which sizes are looked up. Default: 0.
    pub usage: u8,
    /// Whether the sizes that ship with Driftline come before the files. Default: true.
    pub built_in: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { files: Vec::new(), usage: 0, built_in: true }
    }
}

fn built_in() -> SizesFile {
    SizesFile::parse(Path::new("the built-in sizes"), BUILT_IN).expect("a test reads them")
}

impl Tuning {
    /// Gives a new device its sizes, and returns warnings of entries that are of no use.
    pub(crate) fn apply(&self, device: &Device) -> Result<Vec<String>, Error> {
        let mut table = Table { usage: self.usage.into(), ..Table::default() };
        if table.usage > MOST_USAGE {
            let reason = format!("the usage is from 0 to {MOST_USAGE}, not {}", self.usage);
            return Err(driftline_runtime::Error::Argument { operation: "tuning", reason }.into());
        }
        if self.built_in {
            built_in().enter(device, &mut table)?;
        }
        let mut warnings = Vec::new();
        for path in &self.files {
            warnings.extend(SizesFile::read(path)?.enter(device, &mut table)?);
        }
        tuning::set_table(device, table);
        Ok(warnings)
    }
}

#[cfg(test)]
mod tests {
    use driftline_runtime::{Backend, DeviceOptions};

    use super::*;

    #[test]
    fn each_built_in_entry_is_for_a_kernel_that_exists() {
        let device = Device::open(Backend::Cpu, 0, &DeviceOptions::default()).unwrap();
        let (mut file, mut table) = (built_in(), Table::default());
        for entry in &mut file.entries {
            (entry.device, entry.backend) = (device.name().into(), None);
        }
        assert_eq!(file.enter(&device, &mut table).unwrap(), [""; 0]);
        assert_eq!(table.kernels.len(), file.entries.len());
    }
}
