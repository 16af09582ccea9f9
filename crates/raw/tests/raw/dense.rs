//! Dense pages.

use driftline_raw::Cabling;

use crate::support::{Cell, Decoded, Scratch, chamber, decode_with, dump, page};

/// Unit 13 is region 3 of sector 1: the second of partition 1, whose cards start at 15.
const STREAM: usize = 26;

/// The link's channels 0, 1, 9, 20, 35, 42, 53, 56, 66 and 79 of card 2, and 3 and 78 of card 4, worked out by hand.
const PAD_MAP: &str = "card,chip,channel,row,pad
17,3,0,50,0\n17,3,1,50,1\n17,2,17,50,2\n17,3,4,50,3\n17,4,7,50,4\n17,3,24,50,5\n17,3,27,50,6\n17,4,26,50,7
17,4,28,50,8\n17,2,31,50,9\n19,3,17,61,99\n19,2,30,3,20\n";

/// Crossing 16: card 4 has channels 3 and 78, and card 2 has one in each mask byte.
#[rustfmt::skip]
const TWO_LINKS: [u8; 35] = [
    0x02, 0x01,
    0x84, 0x01, 0x08, 0x40,
    0x22, 0x03, 0x02, 0x10, 0x00, 0x08, 0x04, 0x20, 0x01, 0x04, 0x80,
    0xbc, 0x3a, 0x12, 0x04, 0x80, 0x00, 0x0c, 0x00, 0x01, 0x14, 0x80, 0x01, 0x1c, 0x00, 0x02, 0x24, 0x80, 0x02,
];
/// Crossing 2416: card 4 has channel 3.
const ONE_SAMPLE: [u8; 7] = [0x01, 0x97, 0x04, 0x01, 0x08, 0x50, 0x00];

fn two_links(time: u32) -> Vec<Cell> {
    let of_card_2 = (0..10).map(|pad| (1, 50, pad, time, 16 * (pad + 1)));
    [(1, 3, 20, time, 4 * 0x123)].into_iter().chain(of_card_2).chain([(1, 61, 99, time, 4 * 0xabc)]).collect()
}

fn trailer(version: u8, span: u8, offset: u16, samples: u8, first: u8, bins: u8, flags: u8) -> [u8; 16] {
    let [low, high] = offset.to_le_bytes();
    [version, span, 13, 0, low, high, samples, 0, first, 0, bins, 0, flags, 0, 0, 0xfd]
}

fn dense(endpoint: u16, counter: u16, parts: &[&[u8]]) -> (usize, Vec<u8>) {
    (STREAM + usize::from(endpoint), page(13, endpoint, 22, 0, counter, &parts.concat()))
}

fn decode(pages: &[(usize, Vec<u8>)]) -> Decoded {
    let cabling = Cabling::read(&Scratch::new().file("map.csv", PAD_MAP), &chamber()).unwrap();
    decode_with(&cabling, &dump(Some(0), pages)).unwrap()
}

#[test]
fn both_kinds_of_mask_a_trigger_word_and_a_long_span() {
    let decoded =
        decode(&[dense(0, 0, &[&TWO_LINKS, &ONE_SAMPLE, &[0xff; 16], &trailer(4, 44, 16, 13, 64, 2, 3)])]);
    assert_eq!(decoded.digits, [two_links(2), vec![(1, 61, 99, 302, 320)]].concat());
    assert_eq!(decoded.losses(), []);
}

#[test]
fn a_time_bin_goes_on_in_the_next_page_from_any_byte() {
    for cut in [1, 2, 3, 5, 9, 17, 18, 34] {
        let (head, tail) = TWO_LINKS.split_at(cut);
        let first = dense(0, 0, &[head, &[0xff; 16], &trailer(4, 0, 16, 12, 64, 1, 5)]);
        let second = |counter| {
            dense(0, counter, &[tail, &ONE_SAMPLE, &trailer(4, 0, 2416, 1, 64 + tail.len() as u8, 1, 0)])
        };
        let decoded = decode(&[first.clone(), second(1)]);
        assert_eq!(decoded.digits, [two_links(2), vec![(1, 61, 99, 302, 320)]].concat());
        assert_eq!(decoded.losses(), []);
        if cut == 9 {
            let apart = decode(&[first.clone(), second(2)]);
            assert_eq!(apart.digits, [(1, 61, 99, 302, 320)]);
            assert_eq!(apart.losses(), [("missing_pages", 1), ("cut_time_bins", 1)]);
            assert_eq!(
                decode(&[first, dense(0, 1, &[tail, &trailer(4, 0, 16, 0, 0, 0, 0)])]).digits,
                two_links(2)
            );
        }
    }
}

#[test]
fn version_5_flags_time_bins_of_ten_bits() {
    let narrow = [0x11, 0x01, 0x84, 0x01, 0x08, 0x40, 0xff, 0x23, 0x00];
    let decoded = decode(&[dense(0, 0, &[&narrow, &ONE_SAMPLE, &trailer(5, 44, 16, 3, 64, 2, 2)])]);
    assert_eq!(decoded.digits, [(1, 3, 20, 2, 32), (1, 61, 99, 2, 4 * 1023), (1, 61, 99, 302, 320)]);
}

#[test]
fn a_card_may_come_on_either_stream_but_not_on_both() {
    let on = |endpoint| dense(endpoint, 0, &[&TWO_LINKS, &trailer(4, 0, 16, 12, 64, 1, 0)]);
    assert_eq!(decode(&[on(1)]).digits, two_links(2));
    let both = decode(&[on(0), on(1)]);
    assert_eq!((both.losses(), both.digits), (vec![("corrupt_pages", 1)], two_links(2)));
    assert!(both.report.warnings[0].starts_with("page 0 of stream 7 of sector 1 is"));
}

#[test]
fn each_kind_of_damage_drops_its_page() {
    let whole = [&TWO_LINKS[..], &trailer(4, 0, 16, 12, 64, 1, 0)].concat();
    let cases = [
        (1, 0x02, "outside its span"),
        (4, 0x02, "does not exist"),
        (6, 0x24, "twice"),
        (10, 0x0f, "do not fit"),
        (41, 13, "as many samples"),
        (41, 255, "as many samples"),
        (45, 2, "do not fit"),
        (50, 0xfc, "header is damaged"),
    ];
    for (at, byte, cause) in cases {
        let mut payload = whole.clone();
        payload[at] = byte;
        let decoded = decode(&[
            dense(0, 0, &[&payload]),
            dense(0, 1, &[&ONE_SAMPLE, &trailer(4, 0, 2416, 1, 64, 1, 0)]),
        ]);
        assert_eq!((decoded.losses(), decoded.digits.len()), (vec![("corrupt_pages", 1)], 1), "byte {at}");
        assert!(decoded.report.warnings[0].contains(cause), "byte {at}: {:?}", decoded.report.warnings);
    }
}
