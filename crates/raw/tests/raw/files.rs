//! Dumps of digits and clusters, flat buffers, settings and pad maps.

use driftline_raw::{Cabling, Chamber, Content, Dump, Settings, flat_clusters, read_flat_clusters};
use driftline_tpc::Cluster;

use crate::support::{Scratch, alice, chamber, words};

/// Time 100.5, pad 12.25, widths 0.5 in time and 0.75 in pad, peak 40, total 150, at the edge.
const CLUSTER: [u8; 12] = [0x20, 0x19, 0x00, 0x04, 0x10, 0x03, 0x10, 0x18, 0x28, 0x00, 0x96, 0x00];
/// Time 300, charge 20.25, unit 21, row 17, pad 75.
const DIGIT: [u8; 12] = [0x2c, 0x01, 0x00, 0x00, 0x00, 0x00, 0xa2, 0x41, 0x15, 0x00, 0x11, 0x4b];

fn cluster(line: u32) -> Cluster {
    Cluster::new(line, 12.25, 100.5, 0.75, 0.5, 40.0, 150.0, 4)
}

/// One in row 3 of sector 0, and two in the last row of the last.
fn counts() -> Vec<u8> {
    words(&Vec::from_iter((0..5472).map(|line| u32::from(line == 3) + 2 * u32::from(line == 5471))))
}

pub fn flat() -> Vec<u8> {
    [counts(), CLUSTER.repeat(3)].concat()
}

fn cluster_section() -> Vec<u8> {
    [words(&[10, 3]), CLUSTER.repeat(3), counts(), words(&[15, 4, 0, 0xdead])].concat()
}

/// With clusters, a digit in sector 2, labels for both, and then O2's tracks.
pub fn dump_of_digits() -> Vec<u8> {
    let digits =
        [words(&[13, 0, 0, 0, 0, 1, 0]), DIGIT.into(), vec![0; 33 * 8], words(&[16]), vec![0; 36 * 8]];
    [b"CAv1".into(), words(&[2]), cluster_section(), digits.concat(), words(&[5, 9, 9])].concat()
}

#[test]
fn a_flat_buffer_is_read_and_written() {
    let scratch = Scratch::new();
    let (sectors, rest) =
        read_flat_clusters(&scratch.file("a.bin", [flat(), vec![0; 5]].concat()), &chamber()).unwrap();
    assert_eq!((sectors.concat(), rest), ([3, 5471, 5471].map(cluster).into(), 5));
    let written = flat_clusters(&[5471, 3, 5471].map(cluster), &chamber()).unwrap();
    assert!(written.bytes() == flat() && written.is_reordered);

    let refusal =
        |bytes: &[u8]| read_flat_clusters(&scratch.file("a.bin", bytes), &chamber()).unwrap_err().to_string();
    assert!(refusal(&flat()[..21_923]).ends_with("its 3 clusters need 21924 bytes, but it has 21923"));
    let mut outside = flat();
    outside[21_888 + 5] = 0x11;
    assert!(
        refusal(&outside).ends_with("cluster 0 (from 0): the detector has no pad 68.25 in row 3 of sector 0")
    );
}

#[test]
fn what_a_flat_buffer_cannot_hold_is_counted_or_refused() {
    let large =
        flat_clusters(&[30_000, 70_000].map(|total| Cluster { total, ..cluster(0) }), &chamber()).unwrap();
    assert_eq!(Vec::from_iter(large.tallies.iter().map(|tally| tally.count)), [1, 2]);
    assert!(large.bytes().ends_with(&[0xff, 0xff]));
    let late = flat_clusters(&[Cluster { time_steps: 1 << 24, ..cluster(0) }], &chamber());
    assert!(late.err().unwrap().to_string().contains("end before 262144"));
}

#[test]
fn a_dump_gives_its_rawest_section_and_says_where_it_stopped() {
    let scratch = Scratch::new();
    let dump = Dump::open(&scratch.file("event.0.dump", dump_of_digits())).unwrap();
    let digits =
        dump.digits(&chamber(), |batch| Ok((batch.lines, batch.times, batch.pads, batch.adcs))).unwrap();
    assert_eq!(
        (dump.content(), digits),
        (Content::Digits, vec![(vec![321], vec![300], vec![75], vec![20.25])])
    );
    assert!(dump.notes[0].starts_with("the clusters of") && dump.notes[1].ends_with("(tag 5)"));

    let dump =
        Dump::open(&scratch.file("event.1.dump", [b"CAv1".into(), words(&[2]), cluster_section()].concat()))
            .unwrap();
    assert_eq!((dump.content(), dump.notes.len()), (Content::Clusters, 0));
    assert_eq!(dump.clusters(&chamber()).unwrap().concat(), [3, 5471, 5471].map(cluster));
}

#[test]
fn a_bad_dump_is_refused_with_its_place() {
    let scratch = Scratch::new();
    let refusal = |bytes: &[u8]| {
        let dump = Dump::open(&scratch.file("event.0.dump", bytes));
        dump.and_then(|dump| dump.digits(&chamber(), |_| Ok(()))).unwrap_err().to_string()
    };
    let cases: [(&[u32], &str); 6] = [
        (&[1], "Run 2"),
        (&[2, 0, 0], "no pages, digits or uncompressed clusters before byte 8"),
        (&[2, 99], "byte 12: the tag 99"),
        (
            &[2, 13, u32::MAX, u32::MAX],
            "byte 20: 221360928884514619380 bytes of digits should follow, but only 0 do",
        ),
        (&[2, 14, 4, 0, 0], "not whole pages"),
        (&[2, 12, 0, 0, 14], "the tag 14"),
    ];
    for (content, cause) in cases {
        let refusal = refusal(&[b"CAv1".into(), words(content)].concat());
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(refusal(b"PAR1").contains("starts with CAv1"));
    let digit = dump_of_digits().windows(12).position(|bytes| bytes == DIGIT).unwrap();
    for (at, byte, cause) in
        [(3, 0xff, "its time, -"), (7, 0x7f, "NaN"), (8, 0, "another sector"), (11, 76, "no pad 76")]
    {
        let mut dump = dump_of_digits();
        dump[digit + at] = byte;
        assert!(
            refusal(&dump).contains("digit 0 (from 0) of sector 2") && refusal(&dump).contains(cause),
            "{cause}"
        );
    }
}

#[test]
fn settings_are_read_in_either_length() {
    let scratch = Scratch::new();
    let read = |fields: &[u32]| Settings::read(&scratch.file("settings.dump", words(fields)));
    let early = [24, 0, 0xc0a0_0000, 1, 0, 570, 1, 0];
    assert_eq!(read(&early).unwrap(), Settings { bz: -0.5, is_triggered: false, time_cut: None });
    assert_eq!(read(&early).unwrap().to_bytes(570), words(&early));
    let late = read(&[28, 0, 0x4000_0000, 1, 0, 0, 1, 0, 900]).unwrap();
    assert_eq!(late, Settings { bz: 0.2, is_triggered: true, time_cut: Some(900) });
    assert!(read(&early[..7]).is_err() && read(&[]).is_err());
}

#[test]
fn a_pad_map_is_the_same_in_all_its_forms() {
    let (scratch, chamber) = (Scratch::new(), chamber());
    let pads =
        (0_u8..).zip(alice().pad_rows()).flat_map(|(row, of)| (0..of.pads as u8).map(move |pad| (row, pad)));
    let mut dump = [words(&[46_592, 0]), vec![0; 46_592]].concat();
    let (mut table, mut texts) = ("Row;Pad;Card;Chip;Channel\n".to_owned(), vec![String::new(); 4]);
    for (number, (row, pad)) in pads.enumerate() {
        let (card, chip, channel) = (number % 91, number / 91 % 5, number / 455);
        dump[8 + 2 * (256 * card + 32 * chip + channel)..][..2].copy_from_slice(&[row, pad]);
        table += &format!("{row};{pad};{card};{chip};{channel}\n");
        texts[number % 4] += &format!("{number} {row}\t{pad} 1.5 -2.5 0 0 0 0 {card} 0 0 {chip} {channel}\n");
    }
    (texts[1], texts[2]) = (texts[1].replace('\n', "\r"), texts[2].replace('\n', "\r\n"));
    for (name, text) in ["IROC", "OROC1", "OROC2", "OROC3"].iter().zip(texts) {
        scratch.file(&format!("TABLE-{name}.txt"), text);
    }
    let cabling = Cabling::read(&scratch.file("map.dump", &dump), &chamber).unwrap();
    assert!(cabling.to_bytes() == dump);
    assert!(Cabling::read(&scratch.file("map.csv", &table), &chamber).unwrap() == cabling);
    assert!(Cabling::read(scratch.path(), &chamber).unwrap() == cabling);

    let refusal = |rows: &str| {
        let file = scratch.file("map.csv", format!("card,chip,channel,row,pad\n{rows}"));
        Cabling::read(&file, &chamber).unwrap_err().to_string()
    };
    assert!(
        refusal("0,0,0,1,1\n0,0,1,1,1")
            .ends_with("line 3: channel 1 of chip 0 of card 0 reads pad 1 of row 1, as another does")
    );
    assert!(
        refusal("0,0,0,1,1\n0,0,0,1,2").contains("comes twice")
            && refusal("0,5,0,1,1").contains("there is no")
    );
    assert!(refusal("0,0,0,0,66").contains("the detector does not have"));
}

#[test]
fn a_larger_detector_is_refused() {
    let mut tpc = alice();
    tpc.sectors = 19;
    assert!(
        Chamber::new(&tpc).unwrap_err().to_string().ends_with("at most 36 sectors, but the detector has 38")
    );
}
