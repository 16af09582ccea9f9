//! Pages that are corrupt, out of place or missing.

use driftline_raw::{Error, Pages};
use driftline_runtime::testing;

use crate::rows::TWO_ROWS;
use crate::support::{Decoded, Scratch, agreed, chamber, decode, dump, page};

/// Three digits in a time bin of its orbit.
fn at(orbit: u32, counter: u16, bin: u8) -> Vec<u8> {
    let mut page = page(0, 0, 15, orbit, counter, &TWO_ROWS);
    page[68] = 8 * bin;
    page
}

fn stream(pages: impl IntoIterator<Item = Vec<u8>>) -> Decoded {
    decode(&dump(Some(0), &Vec::from_iter(pages.into_iter().map(|page| (0, page))))).unwrap()
}

fn times(decoded: &Decoded) -> Vec<u32> {
    decoded.digits.iter().filter(|digit| digit.1 == 2).map(|digit| digit.3).collect()
}

#[test]
fn each_kind_of_damage_drops_only_its_page() {
    let cases = [
        (0, 9, "header is damaged"),
        (11, 0x21, "header is damaged"),
        (2, 0x4f, "another sector or stream"),
        (66, 1, "another sector or stream"),
        (64, 1, "another version"),
        (20, 10, "outside the frame"),
        (20, 3, "out of order"),
        (68, 8, "twice"),
        (70, 4, "as many samples"),
        (70, 2, "as many samples"),
        (71, 0xff, "as many samples"),
        (73, 0x01, "does not exist"),
        (73, 0x80, "does not exist"),
        (77, 65, "does not exist"),
        (74, 0x51, "do not fit"),
        (75, 0xff, "do not fit"),
        (65, 2, "do not fit"),
    ];
    for (place, byte, cause) in cases {
        let mut pages = [at(0, 0, 1), at(0, 1, 2), at(0, 2, 3), at(0, 3, 4)];
        pages[1][place] = byte;
        let decoded = stream(pages);
        assert_eq!(
            (times(&decoded), decoded.losses()[0]),
            (vec![1, 3, 4], ("corrupt_pages", 1)),
            "byte {place}"
        );
        let warning = &decoded.report.warnings[0];
        assert!(
            warning.starts_with("page 1 of stream 0 of sector 0 ") && warning.contains(cause),
            "{place}: {warning}"
        );
    }
}

#[test]
fn counters_tell_what_is_missing() {
    let missing = |pages: Vec<Vec<u8>>| stream(pages).losses();
    assert_eq!(missing(vec![at(0, 0, 1), at(0, 3, 2)]), [("missing_pages", 2)]);
    assert_eq!(missing(vec![at(0, 1, 1), at(1, 1, 2)]), [("missing_pages", 2)]);
    // As O2's simulation marks the start of a frame.
    assert_eq!(missing(vec![page(0, 0, 15, 0, 4, &[]), at(2, 5, 1), at(3, 0, 1)]), []);

    let with = |at: usize, byte, mut page: Vec<u8>| {
        page[at] = byte;
        page
    };
    assert_eq!(missing(vec![at(0, 0, 1), with(38, 1, at(1, 0, 1))]), [("missing_pages", 1)]);
    let packets = [(255, 0), (0, 1), (3, 4)].map(|(packet, orbit)| with(13, packet, at(orbit, 0, 1)));
    let decoded = stream(packets);
    assert_eq!((decoded.losses(), decoded.digits.len()), (vec![("missing_pages", 2)], 9));
    assert_eq!(
        decoded.report.warnings,
        ["the first missing page belongs before page 2 of stream 0 of sector 0"]
    );
}

fn from_raw(bytes: &[u8]) -> Result<Decoded, String> {
    let scratch = Scratch::new();
    let (file, unused) = (scratch.file("tpc.raw", bytes), || Err(Error::Unsuited("no pad map".into())));
    let of_file =
        agreed(testing::devices(), |device| Pages::from_raw_files(&[&file], device, &chamber(), unused));
    let of_memory = agreed(testing::devices(), |device| {
        Pages::from_registered(&[device.register(bytes.to_vec())?], device, &chamber(), unused)
    });
    let found = |decoded: &Decoded| (decoded.digits.clone(), decoded.losses());
    assert_eq!(of_file.as_ref().ok().map(found), of_memory.as_ref().ok().map(found));
    of_file
}

#[test]
fn a_raw_file_is_followed_by_its_offsets_and_found_again_after_damage() {
    let spaced = |mut page: Vec<u8>, distance: u16| {
        page[8..10].copy_from_slice(&distance.to_le_bytes());
        page.resize(distance.into(), 0);
        page
    };
    let pages =
        [(at(9, 0, 1), 96), (page(360, 0, 25, 9, 0, &[1; 9]), 80), (at(9, 1, 2), 8192), (at(9, 2, 3), 87)];
    let mut file = pages.map(|(page, distance)| spaced(page, distance)).concat();
    let decoded = from_raw(&file).unwrap();
    assert_eq!((times(&decoded), decoded.losses()), (vec![1, 2, 3], vec![("monitor_pages", 1)]));

    file[176 + 1] = 0;
    let decoded = from_raw(&file).unwrap();
    assert_eq!((times(&decoded), decoded.losses()[0]), (vec![1, 3], ("corrupt_pages", 1)));
    assert!(decoded.report.warnings[0].starts_with("a page at byte 176 of"));
    assert!(from_raw(b"sector,row").unwrap_err().ends_with("holds no raw page"));
    assert!(from_raw(&[5, 64, 0]).unwrap_err().contains("headers are of version 5"));
}
