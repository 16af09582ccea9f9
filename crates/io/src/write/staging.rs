//! Hidden folders for work in progress, and the removal of those that a killed process left.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

use crate::Error;

const PREFIX: &str = ".driftline-partial-";
/// Of removing a folder, in which a writer may meanwhile start another file.
const ATTEMPTS: usize = 10;

/// The hidden folders of this process.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// While it is held, output cannot be [abandoned](abandon_output).
pub(super) fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a process that is about to end: lets output that is being put in place arrive, and removes all that is
/// unfinished. Whoever writes after that waits for ever.
pub fn abandon_output() {
    let folders = unfinished();
    for folder in folders.iter() {
        let _ = (0..ATTEMPTS).any(|_| fs::remove_dir_all(folder).is_ok());
    }
    mem::forget(folders);
}

/// A hidden folder that is removed when dropped.
pub(super) struct Staging {
    folder: TempDir,
    /// Shows that the folder is in use, until the process ends in whatever way.
    _lock: Option<File>,
}

impl Staging {
    pub(super) fn new(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let mut all = unfinished();
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        all.push(folder.path().into());
        // Not every file system can lock a folder.
        let lock = File::open(folder.path()).ok().filter(|folder| folder.lock().is_ok());
        Ok(Self { folder, _lock: lock })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // The folder goes first, so that it is never there unlisted.
        let _ = fs::remove_dir_all(self.path());
        unfinished().retain(|folder| folder != self.path());
    }
}

/// Removes from `folder` the unfinished output of processes that have ended.
pub fn clear_unfinished(folder: &Path) -> Result<(), Error> {
    let clear = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        if !entry.file_name().to_string_lossy().starts_with(PREFIX) {
            return Ok(());
        }
        let removal = File::open(entry.path()).and_then(|lock| match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(()),
            _ => fs::remove_dir_all(entry.path()),
        });
        // Its owner may have finished meanwhile.
        removal.or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })
    };
    fs::read_dir(folder)
        .and_then(|mut entries| entries.try_for_each(clear))
        .map_err(|cause| Error::new(folder, format!("cannot clear unfinished output: {cause}")))
}

pub(super) fn write_pieces(path: &Path, pieces: &[&[u8]]) -> io::Result<()> {
    let mut file = File::create(path)?;
    pieces.iter().try_for_each(|piece| file.write_all(piece))
}

/// Refuses a place where [`write_whole`] would fail, or replace something that is not `kind`, such as "a trace".
pub fn check_output_file(path: &Path, kind: &str, is_of_kind: impl FnOnce() -> bool) -> Result<(), Error> {
    match path.metadata() {
        Ok(found) if found.is_dir() => {
            Err(Error::new(path, format!("is a folder, but the output is {kind}")))
        }
        Ok(found) if !found.is_file() => Ok(()),
        Ok(found) if found.len() > 0 && !is_of_kind() => {
            Err(Error::new(path, format!("would be replaced, but is not {kind}")))
        }
        _ => {
            let probe = |file: PathBuf| {
                tempfile::tempfile_in(
                    file.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&file),
                )
            };
            let probed = std::path::absolute(path).and_then(probe);
            probed.map(drop).map_err(|cause| Error::new(path, format!("cannot be written: {cause}")))
        }
    }
}

/// Writes one file from its pieces. It appears whole or not at all.
pub fn write_whole(path: &Path, content: &[&[u8]]) -> Result<(), Error> {
    write_whole_with(path, |draft| write_pieces(draft, content))
}

/// The same for a file that `fill` writes, at the path that it is given.
pub fn write_whole_with(path: &Path, fill: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Error> {
    let write = || {
        // A rename would replace a device or a pipe.
        if path.metadata().is_ok_and(|file| !file.is_file()) {
            return fill(path);
        }
        let staging = Staging::new(path.parent().unwrap_or(path))?;
        let draft = staging.path().join("file");
        fill(&draft)?;
        fs::rename(draft, path)
    };
    write().map_err(|cause| Error::new(path, format!("cannot write: {cause}")))
}
