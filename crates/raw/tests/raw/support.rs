//! Pages and dumps from bytes, and their digits on each device.

use std::fs;
use std::path::{Path, PathBuf};

use driftline_detector::{Detector, Tpc, presets};
use driftline_raw::{Cabling, Chamber, Dump, Error, Pages, Report};
use driftline_runtime::{Device, testing};
use tempfile::TempDir;

/// Sector, row, pad, time, and charge in 1/16 of an ADC count.
pub type Cell = (u32, u32, u16, u32, u16);

pub fn alice() -> Tpc {
    let mut table: toml::Table = presets::text("alice").unwrap().parse().unwrap();
    table.retain(|key, _| key == "tpc");
    table.try_into::<Detector>().unwrap().tpc
}

pub fn chamber() -> Chamber {
    Chamber::new(&alice()).unwrap()
}

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }
}

/// The used bytes of a page, with only those fields that O2's simulation fills.
pub fn page(unit: u16, endpoint: u16, link: u8, orbit: u32, counter: u16, payload: &[u8]) -> Vec<u8> {
    let mut page = vec![0; 64];
    (page[0], page[1], page[12], page[48]) = (7, 64, link, 2);
    page[2..4].copy_from_slice(&(128 * unit + 64 * endpoint + u16::from(link)).to_le_bytes());
    page[10..12].copy_from_slice(&(64 + payload.len() as u16).to_le_bytes());
    page[20..24].copy_from_slice(&orbit.to_le_bytes());
    page[36..38].copy_from_slice(&counter.to_le_bytes());
    [&page, payload].concat()
}

pub fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// A dump of pages, each with its stream over all sectors, in a frame of ten orbits.
pub fn dump(first_orbit: Option<u32>, pages: &[(usize, Vec<u8>)]) -> Vec<u8> {
    let mut file = [&b"CAv1"[..], &words(&[2, 14, 8192 * pages.len() as u32, 0])].concat();
    let mut counts = [0; 720];
    for (stream, page) in pages {
        counts[*stream] += 1;
        file.extend(page.iter().chain([0].iter().cycle()).take(8192));
    }
    file.extend(words(&counts));
    file.extend(first_orbit.map(|first| words(&[19, 1, 1, first, 0, 0, 0, 0, 1, 10])).unwrap_or_default());
    file
}

#[derive(Debug, PartialEq)]
pub struct Decoded {
    /// Sorted.
    pub digits: Vec<Cell>,
    pub report: Report,
}

impl Decoded {
    pub fn of(pages: &Pages, device: &Device) -> Self {
        let (decoding, stream) = (pages.scan().unwrap(), device.stream().unwrap());
        let chunks = 0..decoding.input.digit_chunks();
        let digits = chunks.flat_map(|chunk| decoding.input.read_digits(chunk, &stream).unwrap());
        let mut digits: Vec<_> =
            digits.map(|d| (d.line / 152, d.line % 152, d.pad, d.time, d.charge)).collect();
        digits.sort_unstable();
        Self { digits, report: decoding.report().unwrap() }
    }

    /// The tallies that are not 0.
    pub fn losses(&self) -> Vec<(&'static str, u64)> {
        self.report
            .tallies
            .iter()
            .filter(|tally| tally.count > 0)
            .map(|tally| (tally.name, tally.count))
            .collect()
    }
}

/// What all `devices` agree on.
pub fn agreed(devices: &[Device], load: impl Fn(&Device) -> Result<Pages, Error>) -> Result<Decoded, String> {
    let decode =
        |device| load(device).map(|pages| Decoded::of(&pages, device)).map_err(|error| error.to_string());
    let first = decode(&devices[0]);
    for device in &devices[1..] {
        assert!(decode(device) == first, "{} differs", device.name());
    }
    first
}

pub fn decode_with(cabling: &Cabling, dump: &[u8]) -> Result<Decoded, String> {
    let (scratch, chamber) = (Scratch::new(), chamber());
    let file = scratch.file("event.0.dump", dump);
    agreed(testing::devices(), |device| Dump::open(&file)?.pages(device, &chamber, || Ok(cabling.clone())))
}

pub fn decode(dump: &[u8]) -> Result<Decoded, String> {
    decode_with(&Cabling::invented(&chamber()), dump)
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % end as u64) as usize
    }
}
