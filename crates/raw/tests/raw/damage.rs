//! Seeded damage to pages and files: an error or a counted drop, and the same on each device.
//!
//! The CPU checks every index, and running backwards it poisons what a kernel has not written.

use driftline_raw::{Cabling, Chamber, Dump, Pages, Settings, Version, read_flat_clusters};
use driftline_runtime::testing;
use driftline_stress::{Fuzz, seed, times};

use crate::files::{dump_of_digits, flat};
use crate::round_trip::{VERSIONS, encoded, signals, two_sectors};
use crate::support::{Cell, Decoded, Random, Scratch, agreed, alice, chamber, dump};

const PAGE: usize = 8192;

/// Pages, each with its stream.
type Streams = Vec<(usize, Vec<u8>)>;

struct Bench {
    scratch: Scratch,
    chamber: Chamber,
    cabling: Cabling,
    pads: Vec<u32>,
    cells: Vec<Cell>,
    random: Random,
}

impl Bench {
    fn new(usual_seed: u64) -> Self {
        let (mut random, chamber) = (Random(seed(usual_seed)), two_sectors());
        let (cells, pads) =
            (signals(&mut random, 400..465, 8), alice().pad_rows().iter().map(|row| row.pads).collect());
        Self { scratch: Scratch::new(), cabling: Cabling::invented(&chamber), chamber, pads, cells, random }
    }

    /// The two that have digits.
    fn streams(&self, version: Version) -> Streams {
        self.all_streams(version).into_iter().filter(|(stream, _)| *stream >= 38).collect()
    }

    fn all_streams(&self, version: Version) -> Streams {
        let (encoded, dump) = encoded(&self.cells, version).unwrap();
        let pages = dump[20..][..encoded.pages() as usize * PAGE].chunks(PAGE);
        pages.map(|page| (usize::from(u16::from_le_bytes([page[2], page[3]]) >> 6), page.to_vec())).collect()
    }

    /// Every seventh round runs on all devices, and the others on the two ways of the CPU.
    fn decode(&self, round: usize, name: &str, bytes: &[u8]) -> Result<Decoded, String> {
        let devices = if round.is_multiple_of(7) { testing::devices() } else { &testing::devices()[..2] };
        let (file, cabling) = (self.scratch.file(name, bytes), || Ok(self.cabling.clone()));
        let decoded = agreed(devices, |device| match name {
            "tpc.raw" => Pages::from_raw_files(&[&file], device, &self.chamber, cabling),
            _ => Dump::open(&file)?.pages(device, &self.chamber, cabling),
        })?;
        if name == "tpc.raw" {
            // From the caller's memory too, and there at an odd address.
            let direct = agreed(devices, |device| {
                let memory = device.register([&[0], bytes].concat())?.slice(1..bytes.len() + 1).unwrap();
                Pages::from_registered(&[memory], device, &self.chamber, cabling)
            })?;
            assert!(direct.digits == decoded.digits && direct.losses() == decoded.losses(), "round {round}");
        }
        let place = |&(sector, row, pad, time, _): &Cell| (sector, row, pad, time);
        assert!(decoded.digits.windows(2).all(|pair| place(&pair[0]) < place(&pair[1])), "round {round}");
        assert!(decoded.digits.iter().all(|digit| u32::from(digit.2) < self.pads[digit.1 as usize]));
        Ok(decoded)
    }
}

fn flip(random: &mut Random, bytes: &mut [u8]) {
    bytes[random.below(bytes.len())] ^= 1 << random.below(8);
}

/// Flips a bit, overwrites a stretch with another, cuts one out or cuts the end off.
fn maim(random: &mut Random, bytes: &mut Vec<u8>) {
    let length = random.below(200.min(bytes.len()));
    let [from, to] = [(); 2].map(|()| random.below(bytes.len() - length));
    match random.below(6) {
        0 => bytes.truncate(from + 1),
        1 => drop(bytes.drain(from..from + length)),
        2 => bytes.copy_within(from..from + length, to),
        3 => flip(random, &mut bytes[..=length / 8]),
        4 => flip(random, &mut bytes[from..]),
        _ => bytes[to..][..length].fill(0xff),
    }
}

#[test]
fn damage_within_a_page_costs_no_more_than_that_page_and_is_counted() {
    let mut bench = Bench::new(2);
    for version in VERSIONS {
        let (sound, mut dropped) = (bench.streams(version), 0);
        for round in 0..times(60) {
            let (mut pages, random) = (sound.clone(), &mut bench.random);
            let page = &mut pages[random.below(sound.len())].1;
            let used = usize::from(u16::from_le_bytes([page[10], page[11]]));
            match round % 5 {
                0 => flip(random, &mut page[..40]),
                1 => flip(random, &mut page[if version.is_dense() { used - 16..used } else { 64..80 }]),
                2 => flip(random, &mut page[64..used]),
                3 => (0..20).for_each(|_| flip(random, &mut page[64..used])),
                _ => maim(random, page),
            }
            let decoded = bench.decode(round, "event.0.dump", &dump(Some(0), &pages)).unwrap();
            let lost = bench.cells.len().abs_diff(decoded.digits.len());
            assert!(lost == 0 || !decoded.losses().is_empty(), "{version:?}, round {round}");
            // A dense page also holds the end of the one before.
            assert!(
                lost <= if version.is_dense() { 9000 } else { 3000 },
                "{version:?}, round {round}: {lost}"
            );
            dropped += usize::from(lost > 0);
        }
        assert!(dropped > 20, "{version:?}: {dropped}");
    }
}

#[test]
fn a_page_that_claims_its_neighbours_time_bins_costs_only_itself() {
    const SPAN: usize = 65;
    let bench = Bench::new(2);
    let mut pages = bench.streams(Version::Rows);
    pages[0].1[SPAN] += 4;
    let decoded = bench.decode(0, "event.0.dump", &dump(Some(0), &pages)).unwrap();
    let without = bench.decode(0, "event.0.dump", &dump(Some(0), &pages[1..])).unwrap();
    assert_eq!(decoded.losses(), [("corrupt_pages", 1)]);
    assert!(decoded.digits == without.digits);
}

#[test]
fn any_page_that_is_lost_is_counted() {
    let bench = Bench::new(6);
    for version in [Version::Rows, Version::Dense] {
        let sound = bench.all_streams(version);
        for lost in (0..sound.len()).filter(|&page| !(1..38).contains(&sound[page].0)) {
            let pages = [&sound[..lost], &sound[lost + 1..]].concat();
            let decoded = bench.decode(lost, "event.0.dump", &dump(Some(0), &pages)).unwrap();
            assert_eq!(decoded.losses()[..1], [("missing_pages", 1)], "{version:?}, page {lost}");
            assert!(decoded.digits.iter().all(|digit| bench.cells.binary_search(digit).is_ok()));
        }
    }
}

#[test]
fn pages_that_are_repeated_or_moved_give_no_wrong_digit() {
    let mut bench = Bench::new(3);
    for version in VERSIONS {
        let sound = bench.streams(version);
        for round in 0..times(16) {
            let mut pages = sound.clone();
            let [from, to] = [(); 2].map(|()| bench.random.below(sound.len()));
            match round % 2 {
                0 => pages.insert(to, (sound[to].0, sound[from].1.clone())),
                _ => (pages[from].1, pages[to].1) = (sound[to].1.clone(), sound[from].1.clone()),
            }
            let decoded = bench.decode(round, "event.0.dump", &dump(Some(0), &pages)).unwrap();
            assert!(decoded.digits.iter().all(|digit| bench.cells.binary_search(digit).is_ok()));
            assert!(
                decoded.digits == bench.cells || !decoded.losses().is_empty(),
                "{version:?}, round {round}"
            );
        }
    }
}

#[test]
fn a_maimed_file_of_pages_is_refused_or_read() {
    let mut bench = Bench::new(4);
    for version in [VERSIONS[1], VERSIONS[2]] {
        let pages = bench.streams(version);
        let raw = pages.iter().flat_map(|(_, page)| page.clone()).collect();
        for (name, sound) in [("event.0.dump", dump(Some(0), &pages)), ("tpc.raw", raw)] {
            assert!(bench.decode(0, name, &sound).unwrap().digits == bench.cells);
            for round in 1..times(40) {
                let mut bytes = sound.clone();
                match round % 4 {
                    0 => flip(&mut bench.random, &mut bytes[sound.len() - 40..]),
                    _ => maim(&mut bench.random, &mut bytes),
                }
                if let Ok(decoded) = bench.decode(round, name, &bytes) {
                    let is_whole = decoded.digits.len() == bench.cells.len();
                    assert!(is_whole || !decoded.losses().is_empty(), "{version:?}, {name}, round {round}");
                }
            }
        }
    }
}

#[test]
fn a_maimed_file_of_digits_clusters_or_channels_is_refused_or_read() {
    let (scratch, chamber, mut random) = (Scratch::new(), chamber(), Random(seed(5)));
    let (sound, mut refused) = ([dump_of_digits(), flat(), Cabling::invented(&chamber).to_bytes()], [0; 3]);
    for round in 0..times(600) {
        let mut bytes = sound[round % 3].clone();
        let end = bytes.len() - 700;
        match round % 2 {
            0 => flip(&mut random, &mut bytes[end..]),
            _ => maim(&mut random, &mut bytes),
        }
        let file = scratch.file("any.dump", &bytes);
        let both = |dump: Dump| {
            Ok(dump.digits(&chamber, |batch| Ok(batch.pads.len()))?.len()
                + dump.clusters(&chamber)?.concat().len())
        };
        let rows = match round % 3 {
            0 => Dump::open(&file).and_then(both),
            1 => read_flat_clusters(&file, &chamber).map(|(sectors, _)| sectors.concat().len()),
            _ => Cabling::read(&file, &chamber).map(|_| 0),
        };
        assert!(rows.as_ref().is_err() || rows.as_ref().is_ok_and(|&rows| rows <= 4), "round {round}");
        refused[round % 3] += usize::from(rows.is_err());
    }
    assert!(refused.iter().all(|&count| count > 50), "{refused:?}");
}

#[test]
fn extreme_counts_and_offsets_are_refused_or_dropped() {
    let (bench, mut fuzz) = (Bench::new(7), Fuzz::new(7));
    let settings = Settings { bz: 0.5, is_triggered: false, time_cut: None }.to_bytes(1000);
    for version in VERSIONS {
        let (sound, mut dropped) = (bench.streams(version), 0);
        for round in 0..times(30) {
            let mut pages = sound.clone();
            for (_, page) in &mut pages {
                let used = usize::from(u16::from_le_bytes([page[10], page[11]]));
                let parts = [0..64, 0..used.min(100), used - 32..used, 0..used];
                let part = parts[fuzz.below(parts.len())].clone();
                fuzz.overwrite(&mut page[part]);
            }
            let (name, bytes) = match round % 2 {
                0 => ("event.0.dump", dump(Some(0), &pages)),
                _ => ("tpc.raw", pages.into_iter().flat_map(|(_, page)| page).collect()),
            };
            dropped += usize::from(bench.decode(round, name, &bytes).is_ok_and(|it| !it.losses().is_empty()));
            let _ = Settings::read(&bench.scratch.file(Settings::FILE, fuzz.damaged(&settings)));
        }
        assert!(dropped > 10, "{version:?}: {dropped}");
    }
}
