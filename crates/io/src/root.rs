//! ROOT's files, which another library reads and writes for this one.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;

use crate::{Columns, Error};

/// The trees of a file, by name.
pub type Trees = Vec<(String, Arc<dyn Columns>)>;

/// A library that knows ROOT's format. An error is a cause, without the file's name.
pub trait RootLibrary: Sync {
    /// Opens a file.
    fn trees(&self, file: &Path) -> Result<Trees, String>;
    /// The text of this name in a file, if there is one.
    fn text(&self, file: &Path, name: &str) -> Option<String>;
    /// Writes a new file, with a tree for each table.
    fn write(
        &self,
        file: &Path,
        tables: Vec<(&str, Vec<RecordBatch>)>,
        texts: &[(&str, String)],
    ) -> Result<(), String>;
}

static LIBRARY: OnceLock<&dyn RootLibrary> = OnceLock::new();

/// Lets this process read and write ROOT's files. The first library stays.
pub fn use_root_library(library: &'static dyn RootLibrary) {
    LIBRARY.get_or_init(|| library);
}

/// Whether a path names a ROOT file, which need not exist.
pub fn is_root(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("root")) && !path.is_dir()
}

/// The library, or an error about `file` that says where to get one.
pub fn root_library(file: &Path) -> Result<&'static dyn RootLibrary, Error> {
    let cause = "ROOT files need the `driftline` command of the Python package: run `pip install .` in \
                 Driftline's source folder, or install its wheel";
    LIBRARY.get().copied().ok_or_else(|| Error::new(file, cause))
}
