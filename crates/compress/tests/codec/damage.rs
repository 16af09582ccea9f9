//! A damaged file gives an error. On the CPU, a read out of bounds would be a panic.

use std::ops::Range;

use driftline_compress::{Config, Error};
use driftline_runtime::{DeviceOptions, testing};
use driftline_stress::{Fuzz, seed, times};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::support::*;

const BLOCKS: usize = 2;
const BLOCK_ENTRY: usize = 48;
const LIST_ENTRY: usize = 20;

fn file(seed: u64) -> Vec<u8> {
    let frame = Frame::new(seed, 10, 150, Some(vec![1, 2]));
    let block_clusters = frame.clusters.len().div_ceil(BLOCKS) as u32;
    frame.compress_on(cpu(), &Config { block_clusters, ..Config::default() }).unwrap()
}

fn number(file: &[u8], at: usize) -> usize {
    u32::from_le_bytes(*file[at..].first_chunk().unwrap()) as usize
}

/// Where the header's checksum is.
fn header_end(file: &[u8]) -> usize {
    32 + number(file, 24)
}

/// For each list: where its entry is, its table and its words.
fn lists(file: &[u8]) -> Vec<(usize, Range<usize>, Range<usize>)> {
    let (directory, mut end) = (header_end(file) - BLOCKS * BLOCK_ENTRY, header_end(file) + 8);
    let list = |index: usize| {
        let entry = directory + index / 2 * BLOCK_ENTRY + 8 + index % 2 * LIST_ENTRY;
        let table = end..end + number(file, entry + 4);
        end = table.end + 2 * number(file, entry + 8);
        (entry, table.clone(), table.end..end)
    };
    (0..2 * BLOCKS).map(list).collect()
}

/// Makes the checksums of the bytes right again, so that damage gets past them.
fn resealed(mut file: Vec<u8>, original: &[u8]) -> Vec<u8> {
    for (entry, table, words) in lists(original) {
        let checksum = xxh3_64_with_seed(&file[words], xxh3_64(&file[table]));
        file[entry + 12..][..8].copy_from_slice(&checksum.to_le_bytes());
    }
    let (header, rest) = file.split_at_mut(header_end(original));
    rest[..8].copy_from_slice(&xxh3_64(header).to_le_bytes());
    file
}

#[test]
fn flipped_cut_and_spliced_files_are_refused() {
    let (whole, other, mut random) = (file(1), file(2), Random(seed(3)));
    for round in 0..times(3000) {
        let mut damaged = whole.clone();
        let at = random.below(whole.len().min(other.len()) as u32) as usize;
        let end = (at + 1 + random.of_bits(11) as usize).min(whole.len().min(other.len()));
        match round % 6 {
            0 => damaged[at] ^= 1 << random.below(8),
            1 => damaged.truncate(at),
            2 => drop(damaged.drain(at..end)),
            3 => drop(damaged.splice(at..end, other[at..end].iter().copied())),
            4 => drop(damaged.splice(at.., other[at..].iter().copied())),
            _ => drop(damaged.splice(at..at, whole[at..end].iter().copied())),
        }
        assert!(damaged == whole || damaged == other || decode(cpu(), &damaged).is_err(), "round {round}");
    }
}

#[test]
fn damage_under_right_checksums_is_refused_or_harmless() {
    let (whole, mut random) = (file(4), Random(seed(5)));
    let (clusters, mut fuzz) = (decode(cpu(), &whole).unwrap(), Fuzz::new(5));
    // An allocation by a damaged count would pass this limit, and so be a runtime error.
    let tight =
        testing::open_devices(&DeviceOptions { memory_limit: Some(4 << 20), ..DeviceOptions::default() });
    let devices: Vec<_> = tight[..2].iter().chain(&testing::devices()[2..]).collect();
    let directory = header_end(&whole) - BLOCKS * BLOCK_ENTRY..header_end(&whole);
    for round in 0..times(1200) {
        let mut damaged = whole.clone();
        let within =
            [0..whole.len(), directory.clone(), 32..80, directory.end..whole.len()][round % 4].clone();
        match random.below(2) {
            0 => fuzz.overwrite(&mut damaged[within]),
            _ => {
                let at = within.start + random.below(within.len() as u32) as usize;
                damaged[at] ^= 1 + random.below(255) as u8;
            }
        }
        match decode(devices[round / 4 % devices.len()], &resealed(damaged, &whole)) {
            Ok(decoded) => assert!(decoded == clusters, "round {round}"),
            Err(error) => assert!(!matches!(error, Error::Runtime(_)), "round {round}: {error}"),
        }
    }
}

#[test]
fn errors_name_their_cause() {
    let whole = file(6);
    let message = |damage: &dyn Fn(&mut Vec<u8>)| {
        let mut damaged = whole.clone();
        damage(&mut damaged);
        decode(cpu(), &damaged).unwrap_err().to_string()
    };
    let has = |message: String, part: &str| assert!(message.contains(part), "{message}");
    has(message(&|file| file[0] = b'P'), "not a file of compressed clusters");
    has(message(&|file| file[20] = 2), "version 2");
    has(message(&|file| file[24..32].fill(0xff)), "ends within");
    has(message(&|file| file.push(0)), "should have");
    has(message(&|file| *file.last_mut().unwrap() ^= 1), "block 1 (from 0) is damaged: its checksum");
    let swap_blocks = |file: &mut Vec<u8>| {
        let (end, first) = (header_end(&whole), lists(&whole)[1].2.end);
        file[end - 2 * BLOCK_ENTRY..end].rotate_left(BLOCK_ENTRY);
        file[end + 8..].rotate_left(first - end - 8);
        let checksum = xxh3_64(&file[..end]);
        file[end..end + 8].copy_from_slice(&checksum.to_le_bytes());
    };
    has(message(&swap_blocks), "starts before the last one ends");
}
