//! Results as the trees of a ROOT file.

use std::io;
use std::path::Path;

use driftline_io::{root_library, write_whole_with};

use super::Results;
use crate::Error;
use crate::stored::{FORMAT, ROOT_SETTINGS, ROOT_SUMMARY};

impl Results {
    /// Writes a tree for each table, with the summary and the settings as texts, whole or not at all. Only the
    /// Python package can; anywhere else the error says so.
    pub fn write_root(&self, file: &Path) -> Result<(), Error> {
        let library = root_library(file)?;
        if self.outcome.compressed.is_some() {
            let cause = "cannot hold compressed clusters; write a folder, or leave out the step `compress`";
            return Err(driftline_io::Error::new(file, cause).into());
        }
        self.refuse_to_replace(file, || {
            library.text(file, ROOT_SUMMARY).is_some_and(|it| it.contains(FORMAT.name))
        })?;
        let texts =
            [(ROOT_SUMMARY, crate::to_json(self.summary())), (ROOT_SETTINGS, self.setup.config.to_toml())];
        let tables = self.tables().iter().map(|table| (table.name(), table.batches())).collect();
        Ok(write_whole_with(file, |draft| library.write(draft, tables, &texts).map_err(io::Error::other))?)
    }
}
