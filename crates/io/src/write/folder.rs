//! Puts a set of files into a folder without leaving half of them, or harming any others.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Table, parquet};
use crate::read::files_of_table;
use crate::{Error, Progress};

/// A text file shows within this many first bytes whose it is.
const SIGNATURE_BYTES: u64 = 64;

/// One kind of output folder.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Marks each file as written by this program: in a table's metadata, and at a text's start.
    pub name: &'static str,
    /// Rises when a reader of the old layout would misread the new one.
    pub version: u32,
    /// Every table that such a folder can have; those not written again are removed.
    pub tables: &'static [&'static str],
}

/// The content of an output folder.
pub struct Folder<'a> {
    /// Its kind.
    pub format: Format,
    /// Each becomes `NAME.parquet`.
    pub tables: &'a [Table<'a>],
    /// Names and contents of text files. The last one says that the folder is complete.
    pub texts: &'a [(&'a str, String)],
    /// A file that must survive, even if this program wrote it.
    pub input: Option<&'a Path>,
}

impl Folder<'_> {
    /// Writes everything out of sight first. A new folder then appears by one rename. In an
    /// existing one, the files of an earlier output make way, and any other file in the way is an
    /// error.
    pub fn write(&self, target: &Path, progress: Progress) -> Result<(), Error> {
        let failed = |cause: io::Error| Error::new(target, format!("cannot write the folder: {cause}"));
        if !target.exists() {
            let parent = target.parent().unwrap_or(target);
            fs::create_dir_all(parent).map_err(failed)?;
            let mut staging = staging_in(parent).map_err(failed)?;
            self.write_files(staging.path(), target, progress)?;
            fs::rename(staging.path(), target).map_err(failed)?;
            staging.disable_cleanup(true);
            return Ok(());
        }
        if !target.is_dir() {
            return Err(Error::new(target, "is a file, but the output is a folder"));
        }
        let earlier = self.earlier_output(target)?;
        let staging = staging_in(target).map_err(failed)?;
        self.write_files(staging.path(), target, progress)?;
        // The file that says "complete" goes first and comes last.
        earlier.iter().rev().try_for_each(fs::remove_file).map_err(failed)?;
        self.names()
            .try_for_each(|name| fs::rename(staging.path().join(&name), target.join(&name)))
            .map_err(failed)
    }

    fn names(&self) -> impl Iterator<Item = String> {
        let tables = self.tables.iter().map(|table| file_name(table.name()));
        tables.chain(self.texts.iter().map(|(name, _)| (*name).to_owned()))
    }

    fn write_files(&self, staging: &Path, target: &Path, progress: Progress) -> Result<(), Error> {
        let failed =
            |name: &str, cause: String| Error::new(&target.join(name), format!("cannot write: {cause}"));
        let all_rows: usize = self.tables.iter().map(Table::rows).sum();
        let mut done = 0;
        let mut written = |rows| {
            done += rows;
            progress(done as f32 / all_rows as f32);
        };
        for table in self.tables {
            let name = file_name(table.name());
            parquet::write(&staging.join(&name), table, self.format, &mut written)
                .map_err(|cause| failed(&name, cause.to_string()))?;
        }
        for (name, text) in self.texts {
            fs::write(staging.join(name), text).map_err(|cause| failed(name, cause.to_string()))?;
        }
        Ok(())
    }

    /// The files to remove, in the order of writing.
    fn earlier_output(&self, target: &Path) -> Result<Vec<PathBuf>, Error> {
        let in_the_way = |file: &Path, why| Error::new(file, format!("{why}; choose another output folder"));
        let foreign = "would be replaced, but is not an earlier output of this command";
        let input = self.input.and_then(|input| input.canonicalize().ok());
        let mut earlier = Vec::new();
        for &table in self.format.tables {
            let is_written = self.tables.iter().any(|written| written.name() == table);
            for file in files_of_table(target, table)? {
                let is_input = input.is_some() && file.canonicalize().ok() == input;
                if !is_input && parquet::is_own(&file, self.format) {
                    earlier.push(file);
                } else if is_written {
                    let why = if is_input { "is the input, and would be replaced" } else { foreign };
                    return Err(in_the_way(&file, why));
                }
            }
        }
        for file in self.texts.iter().map(|(name, _)| target.join(name)).filter(|file| file.exists()) {
            if !self.is_own_text(&file) {
                return Err(in_the_way(&file, foreign));
            }
            earlier.push(file);
        }
        Ok(earlier)
    }

    fn is_own_text(&self, file: &Path) -> bool {
        let mut start = Vec::new();
        File::open(file).and_then(|file| file.take(SIGNATURE_BYTES).read_to_end(&mut start)).is_ok()
            && String::from_utf8_lossy(&start).contains(self.format.name)
    }
}

fn file_name(table: &str) -> String {
    format!("{table}.parquet")
}

/// A hidden folder that is removed when dropped.
fn staging_in(folder: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(".driftline-partial-").tempdir_in(folder)
}
