//! Row-based pages.

use crate::support::{decode, dump, page};

/// Unit 0, time bin 5. Row 0 has 10 and 20.25 on pads 3 and 4; row 2 has 5 on pad 7.
#[rustfmt::skip]
pub const TWO_ROWS: [u8; 23] = [
    0x02, 0x01, 0x00, 0x00, 0x28, 0x00, 0x03, 0x00,
    0x05, 0x00, 0x52, 0x00,
    0x01, 0x03, 0x02, 0x28, 0x10, 0x05,
    0x01, 0x07, 0x01, 0x14, 0x00,
];

#[test]
fn twelve_bits_are_quarters_of_a_count() {
    let decoded = decode(&dump(None, &[(0, page(0, 0, 15, 77, 0, &TWO_ROWS))])).unwrap();
    assert_eq!(decoded.digits, [(0, 0, 3, 5, 160), (0, 0, 4, 5, 324), (0, 2, 7, 5, 80)]);
    assert_eq!((decoded.losses(), decoded.report.warnings), (vec![], vec![]));
}

#[test]
fn ten_bits_with_padding_an_empty_bin_and_a_run_over_two_pages() {
    // Unit 354 is region 4 of sector 35, whose second stream has rows 72 to 80. (3564 + 12) / 8 is bin 447.
    #[rustfmt::skip]
    let first = [
        0x01, 0x03, 0x62, 0x01, 0x0c, 0x00, 0x04, 0x00,
        0x01, 0x80, 0x02, 0x00, 0x01, 0x09, 0x03, 0xff, 0x07, 0x20, 0x00, 0x00,
        0x00, 0x00,
        0x00, 0x81, 0x01, 0x52, 0x01, 0x07, 0x00,
    ];
    let second = [0x01, 0x01, 0x62, 0x01, 0x1c, 0x00, 0x01, 0x00, 0x00, 0x81, 0x01, 0x53, 0x01, 0x00, 0x02];
    let pages = [(709, page(354, 1, 15, 0, 0, &first)), (709, page(354, 1, 15, 0, 1, &second))];
    // The orbit's counter wraps.
    let decoded = decode(&dump(Some(u32::MAX), &pages)).unwrap();
    let in_row_72 = [(35, 72, 0, 447, 1023 * 16), (35, 72, 9, 447, 16), (35, 72, 10, 447, 32)];
    assert_eq!(
        decoded.digits,
        [&in_row_72[..], &[(35, 80, 82, 449, 7 * 16), (35, 80, 83, 449, 512 * 16)]].concat()
    );
    assert_eq!(decoded.losses(), []);
}

#[test]
fn samples_outside_the_electronics_range_are_counted() {
    let payload = [0x02, 0x01, 0, 0, 0, 0, 0x02, 0, 0x01, 0, 0x01, 0x00, 0x02, 0x00, 0xf0, 0xff];
    let decoded = decode(&dump(None, &[(0, page(0, 0, 15, 0, 0, &payload))])).unwrap();
    assert_eq!(decoded.digits, [(0, 0, 1, 0, 1023 * 16)]);
    assert_eq!(decoded.losses(), [("digits_at_pedestal", 1), ("digits_above_range", 1)]);
}

#[test]
fn other_versions_are_refused_by_name() {
    let refusal = |link, at: usize, byte| {
        let mut page = page(0, 0, link, 0, 0, &TWO_ROWS);
        page[at] = byte;
        decode(&dump(None, &[(0, page)])).unwrap_err()
    };
    assert!(refusal(21, 64, 3).contains("of version 3 (link-based, not dense)"));
    assert!(refusal(15, 64, 6).contains("of version 6, on link 15"));
    assert!(refusal(3, 64, 2).contains("straight from a front-end link (3)"));
    assert!(refusal(15, 0, 4).contains("raw data headers are of version 4"));
}
