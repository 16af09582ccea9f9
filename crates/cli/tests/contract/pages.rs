//! Raw pages and O2's files, from the command line.

use std::fs;

use crate::support::{Scratch, count, dropped, has_opencl, warns};

const PAGE: usize = 8192;

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn small_frame() -> Scratch {
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --collisions 2 --set field.bz=0.4 --set tpc.electronics.noise=0.7");
    scratch
}

#[test]
fn pages_and_digits_give_the_same_checksum() {
    let scratch = small_frame();
    let digits = scratch.run("frame");
    assert!(count(&digits, "tpc_tracks") > 0 && count(&digits, "its_tracks") > 0);
    // Each is made from the one before.
    for (from, format) in [("frame", "rows"), ("rows", "dense")] {
        scratch.succeed(&format!("encode {from} -o {format} --format {format}"));
        let pages = scratch.run(format);
        assert_eq!([&pages["checksum"], &pages["input_rows"]], [&digits["checksum"], &digits["input_rows"]]);
        assert_eq!(pages["warnings"], digits["warnings"]);
    }
    let clusters = scratch.run("frame --steps clusters")["checksum"].clone();
    let opencl = has_opencl().then_some("dense --backend opencl");
    for way in [
        "dense --memory-limit 4MiB",
        "rows --no-overlap",
        "dense/event.0.dump --detector dense/detector.toml",
    ]
    .into_iter()
    .chain(opencl)
    {
        assert_eq!(scratch.run(&format!("{way} --steps clusters"))["checksum"], clusters, "{way}");
    }
}

#[test]
fn a_frame_goes_on_without_its_corrupt_pages_and_needs_its_pad_map() {
    let scratch = small_frame();
    scratch.succeed("encode frame -o pages");
    let whole = scratch.run("pages --steps clusters");
    let mut dump = fs::read(scratch.path("pages/event.0.dump")).unwrap();
    let used = |page: &[u8]| u16::from_le_bytes([page[10], page[11]]);
    let fullest = dump[20..].chunks_exact_mut(PAGE).max_by_key(|page| used(page)).unwrap();
    fullest[64..100].fill(0xff);
    scratch.write("pages/event.0.dump", &dump);
    let damaged = scratch.run("pages --steps clusters");
    assert_eq!([dropped(&whole, "corrupt_pages"), dropped(&damaged, "corrupt_pages")], [0, 1]);
    assert!(warns(&damaged, "1 raw pages were corrupt") && warns(&damaged, "is the first corrupt one"));
    let [all, kept] = [&whole, &damaged].map(|summary| count(summary, "tpc_clusters"));
    assert!(all / 2 < kept && kept < all, "{kept} of {all}");
    // Pages that are decoded again, for want of memory, are counted once.
    assert_eq!(scratch.run("pages --steps clusters --memory-limit 4MiB")["dropped"], damaged["dropped"]);

    let batch = || scratch.succeed("batch pages -o all --steps clusters");
    batch();
    let mut map = fs::read(scratch.path("pages/tpczslinkmapping.dump")).unwrap();
    map.swap(9, 11);
    scratch.write("pages/tpczslinkmapping.dump", &map);
    let made = scratch.json("all/pages/summary.json");
    batch();
    assert_ne!(scratch.json("all/pages/summary.json")["batch"]["recipe"], made["batch"]["recipe"]);

    fs::rename(scratch.path("pages/tpczslinkmapping.dump"), scratch.path("map.dump")).unwrap();
    scratch.fail("run pages -o none", "need a pad map: set calibration.pad_map");
    assert_eq!(
        dropped(&scratch.run("pages --steps clusters --set calibration.pad_map=map.dump"), "corrupt_pages"),
        1
    );
    scratch.write("pages/event.0.dump", &dump[..dump.len() / 2]);
    scratch.fail("run pages -o none", "event.0.dump: byte 20:");
    scratch.write("pages/event.1.dump", "CAv1");
    scratch.fail("run pages -o none", "has 2 event dumps");
}

#[test]
fn dumps_and_flat_buffers_give_what_their_tables_give() {
    let scratch = small_frame();
    let mut digits = scratch.rows("frame/tpc_digits.parquet", &["sector", "row", "pad", "time", "adc"]);
    digits.sort_by_key(|digit| (digit[0] as u32, digit[3] as u32));
    let mut dump = [&b"CAv1"[..], &words(&[2, 13])].concat();
    for sector in 0..36 {
        let own: Vec<_> = digits.iter().filter(|digit| digit[0] as u32 == sector).collect();
        dump.extend(words(&[own.len() as u32, 0]));
        for digit in own {
            let place = (10 * sector) | (digit[1] as u32) << 16 | (digit[2] as u32) << 24;
            dump.extend(words(&[digit[3] as u32, (digit[4] as f32).to_bits(), place]));
        }
    }
    scratch.write("o2/event.7.dump", dump);
    scratch.write("o2/settings.dump", words(&[24, 0, 4.0_f32.to_bits(), 1, 0, u32::MAX, 1, 0]));
    let from_dump = scratch.run("o2 --set tpc.electronics.noise=0.7");
    let from_table = scratch.run("frame --steps tpc");
    assert_eq!(
        [&from_dump["checksum"], &from_dump["input_rows"]],
        [&from_table["checksum"], &from_table["input_rows"]]
    );

    scratch.succeed("encode out -o clusters.bin --format clusters");
    let size = fs::metadata(scratch.path("clusters.bin")).unwrap().len();
    assert_eq!(size, 21_888 + 12 * count(&from_table, "tpc_clusters"));
    assert_eq!(
        scratch.run("clusters.bin --detector frame/detector.toml")["checksum"],
        from_table["checksum"]
    );
}

#[test]
fn what_cannot_be_encoded_is_refused_or_counted() {
    let scratch = Scratch::new();
    scratch.write("events.csv", "event,sector,row,pad,time,adc\n0,0,0,0,0,5\n");
    scratch.write("odd.csv", "sector,row,pad,time,adc\n0,0,0,0,5.1\n");
    scratch.fail("encode events.csv -o out --detector alice", "has an `event` column");
    scratch.fail("encode odd.csv -o out --detector alice --format clusters", "`run` finds them");
    scratch.write("taken/event.0.dump", "CAv1");
    scratch.fail("encode odd.csv -o taken --detector alice", "is not an earlier output");
    for format in ["dense", "rows-10"] {
        let report = scratch.succeed(&format!("encode odd.csv -o out --detector alice --format {format}"));
        assert!(report.contains("1 digits were rounded"), "{report}");
    }
}

#[test]
fn sectors_with_no_page_are_named() {
    let scratch = small_frame();
    scratch.succeed("encode frame -o pages --format rows");
    let dump = fs::read(scratch.path("pages/event.0.dump")).unwrap();
    scratch.write("cut.raw", &dump[20..20 + PAGE]);
    assert!(warns(&scratch.run("cut.raw --steps clusters"), "no raw page is of the sectors [1, 2, "));
}
