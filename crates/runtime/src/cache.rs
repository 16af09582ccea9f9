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
        Self { folder: folder.map(Path::to_owned), misses: AtomicU64::new(0) }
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
            let _ = trim(folder, MOST_BYTES);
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use driftline_codegen::Target;

    use super::*;

    /// Its binary is the source, and its function the binary's length.
    struct Echo {
        identity: &'static str,
        refuses: bool,
    }

    const ECHO: Echo = Echo { identity: "1.0", refuses: false };

    impl Compiler for Echo {
        fn target(&self) -> Target {
            Target::Cuda
        }

        fn identity(&self) -> &str {
            self.identity
        }

        fn compile(&self, translation: &Translation, _: bool) -> Result<(Function, Option<Vec<u8>>), String> {
            let binary = translation.source.as_bytes();
            Ok((ECHO.load(translation, binary)?, Some(binary.to_vec())))
        }

        fn load(&self, translation: &Translation, binary: &[u8]) -> Result<Function, String> {
            assert!(binary == translation.source.as_bytes(), "a wrong binary reached the driver");
            if self.refuses {
                Err("refused".into())
            } else {
                Ok(Function { handle: binary.len(), ..Function::default() })
            }
        }
    }

    /// Whether a new process would compile `source`.
    fn compiles(folder: &Path, compiler: &Echo, source: &str) -> bool {
        let (entry, settings) = Default::default();
        let translation = Translation {
            source: source.into(),
            entry,
            threads: 1,
            resident_blocks: None,
            settings,
            sites: Vec::new(),
        };
        let cache = Cache::new(Some(folder));
        assert_eq!(cache.function(compiler, &translation).unwrap().handle, source.len());
        cache.misses() == 1
    }

    fn files(folder: &Path) -> Vec<PathBuf> {
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect()
    }

    #[test]
    fn a_binary_serves_only_its_source_and_compiler() {
        let parent = tempfile::tempdir().unwrap();
        let (folder, newer) = (parent.path().join("new/folder"), Echo { identity: "1.1", ..ECHO });
        for is_cold in [true, false] {
            for (compiler, source) in [(&ECHO, "a"), (&ECHO, "b"), (&newer, "a")] {
                assert_eq!(compiles(&folder, compiler, source), is_cold);
            }
        }
        assert!(compiles(&folder, &Echo { refuses: true, ..ECHO }, "a"));
    }

    #[test]
    fn a_damaged_file_is_rebuilt() {
        let folder = tempfile::tempdir().unwrap();
        compiles(folder.path(), &ECHO, "kernel");
        let path = files(folder.path()).remove(0);
        let whole = fs::read(&path).unwrap();
        for place in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[place] ^= 1;
            for damaged in [&flipped, &whole[..place]] {
                fs::write(&path, damaged).unwrap();
                assert!(
                    compiles(folder.path(), &ECHO, "kernel") && !compiles(folder.path(), &ECHO, "kernel")
                );
            }
        }
    }

    #[test]
    fn an_unwritable_folder_costs_only_compiling() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!((0..2).all(|_| compiles(&file.path().join("folder"), &ECHO, "a")));
    }

    #[test]
    fn writers_of_one_kernel_do_not_disturb_each_other() {
        let (folder, source) = (tempfile::tempdir().unwrap(), "long ".repeat(50_000));
        let refusing = Echo { refuses: true, ..ECHO };
        compiles(folder.path(), &ECHO, &source);
        std::thread::scope(|scope| {
            for compiler in [&refusing, &ECHO, &refusing, &ECHO] {
                scope.spawn(|| {
                    (0..30).for_each(|_| {
                        assert_eq!(compiles(folder.path(), compiler, &source), compiler.refuses)
                    })
                });
            }
        });
        assert_eq!(files(folder.path()).len(), 1);
    }

    #[test]
    fn trimming_keeps_what_was_used_last_and_the_files_of_others() {
        let folder = tempfile::tempdir().unwrap();
        let foreign = folder.path().join("notes.txt");
        fs::write(&foreign, [0; 100]).unwrap();
        assert!(["a", "b", "c"].iter().all(|source| compiles(folder.path(), &ECHO, source)));
        for path in files(folder.path()) {
            File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        }
        compiles(folder.path(), &ECHO, "b");
        trim(folder.path(), 20).unwrap();
        assert_eq!(["a", "b", "c"].map(|source| compiles(folder.path(), &ECHO, source)), [true, false, true]);
        assert!(foreign.exists());
    }
}
