//! Each kind of text, as people save it, gives the clean result or names the cause.

use std::fs;

use super::{CLUSTERS, HITS, POINTS, TRACKLETS};
use crate::support::{Scratch, csv, warns};

/// As an editor on Windows leaves it.
fn from_windows(text: &str) -> String {
    format!("\u{feff}\n{text}\n\n").replace('\n', "\r\n")
}

/// As a German spreadsheet exports it: a title, capitals, columns in reverse, one more of text, decimal commas.
fn from_spreadsheet(text: &str) -> String {
    let line = |(number, line): (usize, &str)| {
        let cells = Vec::from_iter(line.rsplit(',')).join(";").replace('.', ",").to_uppercase();
        format!("{};{cells}\n", if number == 0 { "Remark" } else { "\"as; seen\"" })
    };
    from_windows(&format!("Run 7\n\n{}", String::from_iter(text.lines().enumerate().map(line))))
}

#[test]
fn every_table_and_setting_may_come_from_a_spreadsheet_or_from_windows() {
    let scratch = Scratch::with_hits();
    let gains = (0..66 * 10).map(|n| vec![f64::from(n / 66), 3.0, f64::from(n % 66), 1.25, 0.75, 0.0, 0.0]);
    let pad_columns = ["sector", "row", "pad", "gain", "residual_gain", "dead", "noisy"];
    let settings = [
        ("in/mine.toml", fs::read_to_string(scratch.path("frame/detector.toml")).unwrap()),
        (
            "in/frame.json",
            r#"{"Detector": "mine.toml", "BZ": -0.49, "calibration": {"Pads": "pads.csv"}}"#.into(),
        ),
        ("map.toml", "[trd_tracklets]\nslope = { scale = 1.01 }\n".into()),
    ];
    for tpc in [POINTS, CLUSTERS] {
        let mut tables = Vec::from_iter(
            [tpc, HITS, TRACKLETS]
                .map(|table| (format!("in/{}.csv", table.0), csv(table.1, &scratch.table(table)))),
        );
        tables.push(("in/pads.csv".into(), csv(&pad_columns, &Vec::from_iter(gains.clone()))));
        tables.iter().for_each(|(file, text)| scratch.write(file, text));
        settings.iter().for_each(|(file, text)| scratch.write(file, text));
        let clean = scratch.run("in --mapping map.toml --backend cpu --write-sizes sizes.json");
        assert!(clean["counts"]["trd_track_tracklets"].as_u64() > Some(20), "{clean}");

        tables.iter().for_each(|(file, text)| scratch.write(file, from_spreadsheet(text)));
        settings.iter().for_each(|(file, text)| scratch.write(file, from_windows(text)));
        scratch.write("sizes.json", from_windows(&fs::read_to_string(scratch.path("sizes.json")).unwrap()));
        let saved = scratch.run("in --mapping map.toml --backend cpu --tuning sizes.json");
        assert!(saved["checksum"] == clean["checksum"] && !warns(&saved, "sizes.json"), "{saved}");
    }
}

#[test]
fn an_empty_mapping_is_named() {
    let scratch = Scratch::new();
    scratch.write("points.csv", "x,y,z\n60,0,0\n");
    scratch.write("cut.toml", "");
    scratch.fail("run points.csv -o out --detector star --mapping cut.toml", "cut.toml: the file is empty");
}
