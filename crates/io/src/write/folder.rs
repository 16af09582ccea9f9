//! Puts a set of files into a folder without leaving half of them, or harming any others.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::checksum::combine;
use super::staging::{Staging, unfinished, write_pieces};
use super::{Table, parquet};
use crate::read::{files_of_table, table_files, table_name};
use crate::{Error, Progress};

/// A file shows within this many first bytes whose it is.
const SIGNATURE_BYTES: u64 = 64;
/// The new and the replaced folder, within the hidden one.
const NEW: &str = "new";
const OLD: &str = "old";

/// One kind of output folder.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Marks each file as written by this program: in a table's metadata, and at a text's start.
    pub name: &'static str,
    /// Rises when a reader of the old layout would misread the new one.
    pub version: u32,
    /// Every table that such a folder can have; those not written again are removed. Empty if it can have any.
    pub tables: &'static [&'static str],
}

impl Format {
    /// Whether this program wrote the table in `file`, for a folder of this kind.
    pub fn wrote(self, file: &Path) -> bool {
        parquet::is_own(file, self)
    }
}

/// The content of an output folder.
pub struct Folder<'a> {
    /// Its kind.
    pub format: Format,
    /// Each becomes `NAME.parquet`.
    pub tables: &'a [Table<'a>],
    /// Names and contents of text files. The last one says that the folder is complete.
    pub texts: &'a [(&'a str, String)],
    /// Other files. One is replaced by a new one of its name, but never just removed.
    pub attachments: &'a [Attachment<'a>],
    /// Files that must survive, even if this program wrote them.
    pub inputs: &'a [&'a Path],
}

/// A file that is neither table nor text.
pub struct Attachment<'a> {
    /// With its extension.
    pub name: &'static str,
    /// How every file of its kind starts.
    pub signature: &'static [u8],
    /// Its bytes.
    pub pieces: Vec<&'a [u8]>,
}

/// How an earlier output makes way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replace {
    /// File by file. The folder stays the same one, as a shell that is in it needs.
    Files,
    /// All at once, unless the folder holds other files too.
    Folder,
}

/// An output folder that is still out of sight, and lacks its last text. Dropping it removes it.
pub struct Draft {
    staging: Staging,
    target: PathBuf,
    /// In the order of writing.
    names: Vec<String>,
    earlier: Earlier,
    checksum: String,
}

/// What has to make way.
enum Earlier {
    None,
    Folder,
    Files(Vec<PathBuf>),
}

impl Folder<'_> {
    /// Writes everything out of sight first. A new folder then appears by one rename. In an
    /// existing one, the files of an earlier output make way, and any other file in the way is an
    /// error.
    pub fn write(&self, target: &Path, progress: Progress) -> Result<(), Error> {
        let ((name, text), texts) = self.texts.split_last().expect("a text says that the folder is complete");
        Self { texts, ..*self }.draft(target, name, Replace::Files, progress)?.publish(text)
    }

    /// The first half of [`write`](Self::write), for one more text, `last`, that tells of the other files.
    pub fn draft(
        &self,
        target: &Path,
        last: &str,
        replace: Replace,
        progress: Progress,
    ) -> Result<Draft, Error> {
        let texts: Vec<_> = self.texts.iter().map(|&(name, _)| name).chain([last]).collect();
        if target.exists() && !target.is_dir() {
            return Err(Error::new(target, "is a file, but the output is a folder"));
        }
        let is_all = |files: &[PathBuf]| {
            !target.is_symlink() && fs::read_dir(target).is_ok_and(|all| all.count() == files.len())
        };
        let beside = target.parent().unwrap_or(target);
        let (earlier, parent) =
            match target.exists().then(|| self.earlier_output(target, &texts)).transpose()? {
                None => (Earlier::None, beside),
                Some(files) if replace == Replace::Folder && is_all(&files) => (Earlier::Folder, beside),
                Some(files) => (Earlier::Files(files), target),
            };
        let staging = Staging::new(parent).map_err(|cause| folder_failed(target, cause))?;
        let files = staging.path().join(NEW);
        fs::create_dir(&files).map_err(|cause| folder_failed(target, cause))?;
        let checksum = self.write_files(&files, target, progress)?;
        let tables = self.tables.iter().map(|table| file_name(table.name()));
        let others = self.attachments.iter().map(|attachment| attachment.name).chain(texts);
        let names = tables.chain(others.map(String::from)).collect();
        Ok(Draft { staging, target: target.to_owned(), names, earlier, checksum })
    }

    /// Returns the tables' checksum.
    fn write_files(&self, staging: &Path, target: &Path, progress: Progress) -> Result<String, Error> {
        let failed =
            |name: &str, cause: String| Error::new(&target.join(name), format!("cannot write: {cause}"));
        let all_rows: usize = self.tables.iter().map(Table::rows).sum();
        let done = AtomicUsize::new(0);
        let encoded =
            |rows| progress((done.fetch_add(rows, Ordering::Relaxed) + rows) as f32 / all_rows as f32);
        // Together, as a file system takes the bytes of one file from one core only.
        let digests = self.tables.par_iter().map(|table| {
            let name = file_name(table.name());
            parquet::write(&staging.join(&name), table, self.format, &encoded)
                .map_err(|cause| failed(&name, cause.to_string()))
        });
        let digests = digests.collect::<Result<_, _>>()?;
        for Attachment { name, pieces, .. } in self.attachments {
            write_pieces(&staging.join(name), pieces).map_err(|cause| failed(name, cause.to_string()))?;
        }
        for (name, text) in self.texts {
            fs::write(staging.join(name), text).map_err(|cause| failed(name, cause.to_string()))?;
        }
        Ok(combine(self.tables, digests))
    }

    /// The files to remove, in the order of writing.
    fn earlier_output(&self, target: &Path, texts: &[&str]) -> Result<Vec<PathBuf>, Error> {
        let in_the_way = |file: &Path, why| Error::new(file, format!("{why}; choose another output folder"));
        let foreign = "would be replaced, but is not an earlier output of this command";
        let needed = "is the input, and would be replaced";
        let inputs: Vec<_> = self.inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
        let mut earlier = Vec::new();
        let mut tables: Vec<_> = self.format.tables.iter().map(ToString::to_string).collect();
        if tables.is_empty() {
            tables.extend(table_files(target)?.iter().filter_map(|file| table_name(file)));
            tables.dedup();
        }
        for table in &tables {
            let is_written = self.tables.iter().any(|written| written.name() == table);
            for file in files_of_table(target, table)? {
                let is_input = file.canonicalize().is_ok_and(|file| inputs.contains(&file));
                if !is_input && self.format.wrote(&file) {
                    earlier.push(file);
                } else if is_written {
                    let why = if is_input { needed } else { foreign };
                    return Err(in_the_way(&file, why));
                }
            }
        }
        for Attachment { name, signature, .. } in self.attachments {
            let file = target.join(name);
            match file.canonicalize() {
                Err(_) => {}
                Ok(real) if inputs.contains(&real) => return Err(in_the_way(&file, needed)),
                Ok(_) if start_of(&file).starts_with(signature) => earlier.push(file),
                Ok(_) => return Err(in_the_way(&file, foreign)),
            }
        }
        for file in texts.iter().map(|name| target.join(name)).filter(|file| file.exists()) {
            if !String::from_utf8_lossy(&start_of(&file)).contains(self.format.name) {
                return Err(in_the_way(&file, foreign));
            }
            earlier.push(file);
        }
        Ok(earlier)
    }
}

/// A file's first bytes, as far as they can be read.
pub fn start_of(file: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(SIGNATURE_BYTES).read_to_end(&mut start));
    start
}

impl Draft {
    /// The [`checksum`](crate::checksum) of the tables.
    pub fn checksum(&self) -> &str {
        &self.checksum
    }

    /// The name and present path of each file written so far.
    pub fn files(&self) -> impl Iterator<Item = (&str, PathBuf)> {
        let written = &self.names[..self.names.len() - 1];
        written.iter().map(|name| (name.as_str(), self.staging.path().join(NEW).join(name)))
    }

    /// Adds the last text, and puts the files in place.
    pub fn publish(self, text: &str) -> Result<(), Error> {
        self.put_in_place(text).map_err(|cause| folder_failed(&self.target, cause))
    }

    fn put_in_place(&self, text: &str) -> io::Result<()> {
        let (new, target) = (self.staging.path().join(NEW), &self.target);
        fs::write(new.join(&self.names[self.names.len() - 1]), text)?;
        let _uninterrupted = unfinished();
        match &self.earlier {
            Earlier::None => fs::rename(new, target),
            Earlier::Folder => {
                fs::rename(target, self.staging.path().join(OLD))?;
                fs::rename(new, target)
            }
            Earlier::Files(files) => {
                // The file that says "complete" goes first and comes last.
                files.iter().rev().try_for_each(fs::remove_file)?;
                self.names.iter().try_for_each(|name| fs::rename(new.join(name), target.join(name)))
            }
        }
    }
}

fn file_name(table: &str) -> String {
    format!("{table}.parquet")
}

fn folder_failed(target: &Path, cause: io::Error) -> Error {
    Error::new(target, format!("cannot write the folder: {cause}"))
}
