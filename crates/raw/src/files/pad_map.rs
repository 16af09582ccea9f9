//! The three forms of the table that gives each channel its pad.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use driftline_io::{Batch, Reader};

use super::{bytes_at, length_of};
use crate::cabling::{Address, CARDS, CHIP_CHANNELS, CHIPS, Cabling, Channel};
use crate::chamber::Chamber;
use crate::decode::page::NO_PAD;
use crate::error::{Result, in_file};

const TEXT_FILES: [&str; 4] = ["TABLE-IROC.txt", "TABLE-OROC1.txt", "TABLE-OROC2.txt", "TABLE-OROC3.txt"];
/// A hundred times the whole table.
const MOST_TEXT_BYTES: u64 = 100 << 20;
/// Of a table, and where they are in a line of O2's text.
const COLUMNS: [&str; 5] = ["card", "chip", "channel", "row", "pad"];
const TEXT_COLUMNS: [usize; 5] = [9, 12, 13, 1, 2];
/// O2's dump has room for eight chips on a card, and two bytes for each channel.
const DUMP_BYTES: usize = 2 * 256 * CARDS as usize;
const SIZE_BYTES: usize = 8;

fn place_in_dump(Channel { card, chip, channel }: Channel) -> usize {
    SIZE_BYTES + 2 * (256 * card + 32 * chip + channel) as usize
}

/// Checks that each channel and each pad comes once.
struct Wiring<'a> {
    chamber: &'a Chamber,
    cells: BTreeMap<Channel, u16>,
    is_taken: Vec<bool>,
}

impl Wiring<'_> {
    /// The values are those of [`COLUMNS`].
    fn add(&mut self, [card, chip, channel, row, pad]: [u32; 5]) -> std::result::Result<(), String> {
        let name = || format!("channel {channel} of chip {chip} of card {card}");
        if card >= CARDS || chip >= CHIPS || channel >= CHIP_CHANNELS {
            return Err(format!(
                "there is no {}: {CARDS} cards have {CHIPS} chips of {CHIP_CHANNELS}",
                name()
            ));
        }
        if pad >= self.chamber.pads_of(0, row) {
            return Err(format!("{} reads pad {pad} of row {row}, which the detector does not have", name()));
        }
        let cell = (row << 8 | pad) as u16;
        if self.cells.insert(Channel { card, chip, channel }, cell).is_some() {
            return Err(format!("{} comes twice", name()));
        }
        if std::mem::replace(&mut self.is_taken[usize::from(cell)], true) {
            return Err(format!("{} reads pad {pad} of row {row}, as another does", name()));
        }
        Ok(())
    }

    fn add_dump(&mut self, path: &Path) -> Result<()> {
        let length = (SIZE_BYTES + DUMP_BYTES) as u64;
        let bytes = if length_of(path)? == length { bytes_at(path, 0, length)? } else { Vec::new() };
        if !bytes.starts_with(&(DUMP_BYTES as u64).to_le_bytes()) {
            return Err(in_file(
                path,
                format!("is not O2's pad map, which is its size and {DUMP_BYTES} bytes"),
            ));
        }
        for at in Address::all().map(Address::wired_to) {
            let [row, pad] = [0, 1].map(|byte| bytes[place_in_dump(at) + byte]);
            if [row, pad] != NO_PAD.to_be_bytes() {
                let entry = [at.card, at.chip, at.channel, row.into(), pad.into()];
                self.add(entry).map_err(|cause| in_file(path, cause))?;
            }
        }
        Ok(())
    }

    fn add_text(&mut self, path: &Path) -> Result<()> {
        if length_of(path)? > MOST_TEXT_BYTES {
            return Err(in_file(path, format!("is larger than the limit of {} MiB", MOST_TEXT_BYTES >> 20)));
        }
        let text = fs::read_to_string(path).map_err(|cause| in_file(path, cause))?;
        // Else a file with CR alone would be one line, and give one channel.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            let words: Vec<_> = line.split_whitespace().take(14).collect();
            let values = TEXT_COLUMNS.map(|column| words.get(column).and_then(|word| word.parse().ok()));
            let added = match values.contains(&None) {
                true => Err("columns 1, 2, 9, 12 and 13 (from 0) must be whole numbers".into()),
                false => self.add(values.map(Option::unwrap_or_default)),
            };
            added.map_err(|cause| in_file(path, format!("line {number}: {cause}")))?;
        }
        Ok(())
    }

    fn add_table(&mut self, path: &Path) -> Result<()> {
        let reader = Reader::open(path, &COLUMNS)?;
        let rows = |batch: &Batch| {
            let read = |column| batch.integers(column, 0..=u16::MAX.into(), "its range");
            let columns = COLUMNS.into_iter().map(read).collect::<std::result::Result<Vec<_>, _>>()?;
            let row = |at: usize| std::array::from_fn(|column| columns[column][at] as u32);
            Ok((0..batch.rows()).map(row).collect::<Vec<_>>())
        };
        for (row, entry) in (0..).zip(reader.read(&COLUMNS, &|_| {}, rows)?.into_iter().flatten()) {
            self.add(entry).map_err(|cause| reader.error_at(row, None, cause))?;
        }
        Ok(())
    }
}

impl Cabling {
    /// Its name beside O2's event dumps.
    pub const FILE: &str = "tpczslinkmapping.dump";

    /// The files behind a path: itself, or O2's four text files if it is a folder.
    pub fn files(path: &Path) -> Vec<PathBuf> {
        if path.is_dir() { TEXT_FILES.map(|name| path.join(name)).into() } else { vec![path.into()] }
    }

    /// Reads O2's dump, its text files or a table.
    pub fn read(path: &Path, chamber: &Chamber) -> Result<Self> {
        let mut wiring = Wiring { chamber, cells: BTreeMap::new(), is_taken: vec![false; 1 << 16] };
        for file in Self::files(path) {
            match file.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
                Some("dump") => wiring.add_dump(&file)?,
                Some("txt") => wiring.add_text(&file)?,
                _ => wiring.add_table(&file)?,
            }
        }
        if wiring.cells.is_empty() {
            return Err(in_file(path, "gives no channel a pad"));
        }
        Ok(Self::from_fn(|channel| wiring.cells.get(&channel).copied()))
    }

    /// As O2's dump. A channel with no pad gets row and pad 255.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = (DUMP_BYTES as u64).to_le_bytes().to_vec();
        bytes.resize(SIZE_BYTES + DUMP_BYTES, 0);
        for address in Address::all() {
            let cell = self.cell(address).unwrap_or(NO_PAD);
            bytes[place_in_dump(address.wired_to())..][..2].copy_from_slice(&cell.to_be_bytes());
        }
        bytes
    }
}
