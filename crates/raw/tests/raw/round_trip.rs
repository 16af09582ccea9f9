//! The encoder, against the decoder and against pages built by hand.

use driftline_raw::{Cabling, Chamber, Dump, Encoded, Error, Version, encode};
use driftline_runtime::testing;
use driftline_tpc::{Digit, Input};

use crate::rows::TWO_ROWS;
use crate::support::{Cell, Random, Scratch, agreed, alice};

pub const VERSIONS: [Version; 4] = [Version::Rows10, Version::Rows, Version::Dense, Version::Dense10];

/// Two of ALICE's sectors, which keeps the dumps small.
pub fn two_sectors() -> Chamber {
    let mut tpc = alice();
    tpc.sectors = 1;
    Chamber::new(&tpc).unwrap()
}

pub fn encoded(cells: &[Cell], version: Version) -> Result<(Encoded, Vec<u8>), Error> {
    let (device, chamber) = (&testing::devices()[0], two_sectors());
    let digit =
        |&(sector, row, pad, time, charge): &Cell| Digit { line: 152 * sector + row, time, pad, charge };
    let input = Input::digits(device, &[cells.iter().map(digit).collect()], None)?;
    let encoded = encode(&input, device, &chamber, version, &Cabling::invented(&chamber))?;
    let dump = encoded.dump().concat();
    Ok((encoded, dump))
}

/// Sorted. In each of `bins` of the last region of sector 1, one pad in `one_in` fires.
pub fn signals(random: &mut Random, bins: impl Iterator<Item = u32>, one_in: usize) -> Vec<Cell> {
    let (rows, mut cells) = (alice().pad_rows(), Vec::new());
    for time in bins {
        let most = [255, 1023][random.below(2)];
        for (row, pad) in
            (140..152).flat_map(|row| (0..rows[row].pads).map(move |pad| (row as u32, pad as u16)))
        {
            if random.below(one_in) == 0 {
                cells.push((1, row, pad, time, 16 * (1 + random.below(most) as u16)));
            }
        }
    }
    cells.sort_unstable();
    cells
}

#[test]
fn every_version_returns_its_digits_from_empty_to_full() {
    let (mut random, scratch, chamber) = (Random(1), Scratch::new(), two_sectors());
    let every_pad = (0..)
        .zip(alice().pad_rows())
        .flat_map(|(row, of)| (0..of.pads).map(move |pad| (0, row, pad as u16, 7, 48)));
    let frames = [
        Vec::new(),
        every_pad.collect(),
        signals(&mut random, 435..455, 1),
        signals(&mut random, 400..700, 20),
        signals(&mut random, 0..2000, 3000),
        // So long that a digit takes 64 bits.
        signals(&mut random, [3, 4_194_303].into_iter(), 2),
    ];
    for (cells, version) in frames.iter().flat_map(|cells| VERSIONS.map(|version| (cells, version))) {
        let (encoded, dump) = encoded(cells, version).unwrap();
        assert!(encoded.digits == cells.len() as u64 && encoded.tallies.iter().all(|tally| tally.count == 0));
        let (file, cabling) = (scratch.file("event.0.dump", dump), || Ok(Cabling::invented(&chamber)));
        let decoded =
            agreed(testing::devices(), |device| Dump::open(&file)?.pages(device, &chamber, cabling)).unwrap();
        assert_eq!(
            decoded.losses(),
            [],
            "{version:?}, {} digits: {:?}",
            cells.len(),
            decoded.report.warnings
        );
        assert!(decoded.digits == *cells, "{version:?}, {} digits", cells.len());
    }
}

#[test]
fn the_encoder_writes_the_page_that_was_built_by_hand() {
    let (_, dump) =
        encoded(&[(0, 2, 7, 5, 80), (0, 0, 4, 5, 324), (0, 0, 3, 5, 160)], Version::Rows).unwrap();
    assert_eq!(dump[..20], *b"CAv1\x02\0\0\0\x0e\0\0\0\0\0\x05\0\0\0\0\0");
    assert_eq!(dump[20..][..16], [7, 64, 15, 0, 0, 0, 0, 0, 0, 0x20, 96, 0, 15, 0, 0, 0]);
    assert_eq!(dump[20 + 64..][..TWO_ROWS.len()], TWO_ROWS);
}

#[test]
fn what_pages_cannot_hold_is_counted_or_refused() {
    let cells = [(0, 0, 0, 0, 32), (0, 0, 1, 0, 36), (0, 0, 2, 0, 33), (0, 0, 3, 0, 1), (0, 0, 4, 0, 20_000)];
    for (version, counts) in [(Version::Rows10, [2, 1, 1]), (Version::Dense, [1, 1, 1])] {
        let (encoded, _) = encoded(&cells, version).unwrap();
        assert_eq!(
            (encoded.digits, Vec::from_iter(encoded.tallies.iter().map(|tally| tally.count))),
            (4, counts.into())
        );
        let twice =
            self::encoded(&[(1, 70, 9, 5, 16), (1, 70, 9, 5, 32)], version).err().unwrap().to_string();
        assert_eq!(twice, "duplicate digit: sector 1, row 70, pad 9 has two at time 5");
    }
}
