//! O2's files. All are little-endian, and none says how long it is: each count is checked against the bytes left.

mod cursor;
pub mod dump;
pub mod flat;
mod pad_map;
mod raw;
pub mod records;
pub mod settings;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crate::error::{Result, in_file};

const _: () = assert!(cfg!(target_endian = "little"), "pages are read as words");

fn length_of(path: &Path) -> Result<u64> {
    Ok(path.metadata().map_err(|cause| in_file(path, cause))?.len())
}

/// Each call opens the file anew, so that threads do not share its position.
fn read_at(path: &Path, at: u64, bytes: &mut [u8]) -> Result<()> {
    let read = |mut file: File| file.seek(SeekFrom::Start(at)).and_then(|_| file.read_exact(bytes));
    File::open(path).and_then(read).map_err(|cause| in_file(path, cause))
}

/// The caller has checked that the file holds them.
fn bytes_at(path: &Path, at: u64, count: u64) -> Result<Vec<u8>> {
    let mut bytes = vec![0; count as usize];
    read_at(path, at, &mut bytes).map(|()| bytes)
}

fn counts_at(path: &Path, at: u64, count: usize) -> Result<Vec<u32>> {
    let mut counts = vec![0; count];
    read_at(path, at, bytemuck::cast_slice_mut(&mut counts)).map(|()| counts)
}

fn total(counts: &[u32]) -> u64 {
    counts.iter().copied().map(u64::from).sum()
}
