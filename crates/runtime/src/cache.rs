//! Compiled kernels on disk. Whatever goes wrong with the folder costs only a compilation.
//!
//! A file is named for the hash of all that its binary depends on, and holds a checksum and then the binary. It
//! appears by renaming, so processes need no lock.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use driftline_codegen::Translation;
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use crate::backends::{Compiler, Function};

/// Part of every key, so that another layout of the files never meets this one.
const FORMAT: u32 = 1;
/// Starts the name of every file of ours, finished or not. No other is ever removed.
const PREFIX: &str = "driftline-kernel-";
const MOST_BYTES: u64 = 256 << 20;

pub(crate) struct Cache {
    folder: Option<PathBuf>,
    most_bytes: u64,
    misses: AtomicU64,
}

/// An empty `DRIFTLINE_CACHE` turns the cache off.
pub(crate) fn default_folder() -> Option<PathBuf> {
    if let Some(folder) = std::env::var_os("DRIFTLINE_CACHE") {
        return (!folder.is_empty()).then(|| folder.into());
    }
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("driftline"))
}

/// Seeded by the key, so that a whole file under another's name is damaged too.
fn checksum(key: u128, binary: &[u8]) -> [u8; 16] {
    xxh3_128_with_seed(binary, key as u64).to_le_bytes()
}

impl Cache {
    pub fn new(folder: Option<&Path>) -> Self {
        Self { folder: folder.map(Path::to_owned), most_bytes: MOST_BYTES, misses: AtomicU64::new(0) }
    }

    /// Loads a kernel, or else compiles and stores it. The error is the compiler's log.
    pub fn function(&self, compiler: &dyn Compiler, translation: &Translation) -> Result<Function, String> {
        let key = xxh3_128(format!("{FORMAT}\0{}\0{}", compiler.identity(), translation.source).as_bytes());
        let path = self.folder.as_ref().map(|folder| folder.join(format!("{PREFIX}{key:032x}")));
        if let Some(binary) = path.as_ref().and_then(|path| read(path, key))
            && let Ok(function) = compiler.load(translation, &binary)
        {
            return Ok(function);
        }
        self.misses.fetch_add(1, Relaxed);
        let (function, binary) = compiler.compile(translation, path.is_some())?;
        if let (Some(folder), Some(path), Some(binary)) = (&self.folder, path, binary) {
            let _ = write(folder, &path, key, &binary);
            let _ = trim(folder, self.most_bytes);
        }
        Ok(function)
    }

    pub fn misses(&self) -> u64 {
        self.misses.load(Relaxed)
    }
}

fn read(path: &Path, key: u128) -> Option<Vec<u8>> {
    let contents = fs::read(path).ok()?;
    let (sum, binary) = contents.split_first_chunk()?;
    // Trimming goes by this time.
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    (*sum == checksum(key, binary)).then(|| binary.to_vec())
}

/// Nothing is synced: what a power cut tears fails its checksum.
fn write(folder: &Path, path: &Path, key: u128, binary: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::with_prefix_in(PREFIX, folder)?;
    file.write_all(&[&checksum(key, binary), binary].concat())?;
    Ok(file.persist(path).map(drop)?)
}

/// Keeps the most recently used files that fit.
fn trim(folder: &Path, most_bytes: u64) -> io::Result<()> {
    let ours =
        fs::read_dir(folder)?.flatten().filter(|file| file.file_name().to_string_lossy().starts_with(PREFIX));
    let described = ours.filter_map(|file| {
        let metadata = file.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), file.path()))
    });
    let (mut files, mut total) = (described.collect::<Vec<_>>(), 0);
    files.sort_unstable();
    for (_, bytes, path) in files.into_iter().rev() {
        total += bytes;
        if total > most_bytes {
            // Another process may have been first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
