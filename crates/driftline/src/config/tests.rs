use std::fs;

use driftline_detector::{Pads, Readout, presets};
use tempfile::TempDir;

use super::*;

const PLANE: &str =
    "[tpc]\nshape = 'plane'\n\n[[tpc.rows]]\ncount = 8\nx = 1\npitch = 1\npad_width = 0.3\npads = 16\n";

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn load(detector: Option<&str>, frame: Option<&TempDir>, overrides: &[&str]) -> Result<Config, ConfigError> {
    let overrides: Vec<String> = overrides.iter().map(|&text| text.into()).collect();
    Config::load(detector, frame.map(TempDir::path), &overrides)
}

fn load_file(text: &str, overrides: &[&str]) -> Result<Config, ConfigError> {
    let folder = folder(&[("mine.toml", text)]);
    load(folder.path().join("mine.toml").to_str(), None, overrides)
}

#[track_caller]
fn assert_refused(result: Result<Config, ConfigError>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected) && !message.contains('\n'), "expected {expected:?}, got {message:?}");
}

#[test]
fn written_settings_load_to_the_same() {
    for name in presets::NAMES {
        let config = load(Some(name), None, &["beam.x=0.1"]).unwrap();
        assert_eq!(config.detector_name(), name);
        let text = config.to_toml();
        assert!(text.starts_with("version = 1\n") && text.contains("\nx = 0.1\n"), "{text}");
        assert_eq!(load_file(&text, &[]).unwrap(), config);
    }
    let bare = load_file(PLANE, &[]).unwrap();
    assert_eq!(load_file(&bare.to_toml(), &[]).unwrap(), bare);
}

#[test]
fn the_frame_overrides_the_file_and_overrides_override_both() {
    let json = r#"{"detector": "mine.toml", "Bz": 1, "time_bin": 0.1, "readout": "continuous", "seed": [], "drift_length": null}"#;
    let frame = folder(&[("frame.json", json), ("mine.toml", PLANE)]);
    let Config { detector, .. } =
        load(None, Some(&frame), &["tpc.time_bin=0.3", "tpc.time_bin = .25"]).unwrap();
    assert_eq!((detector.name.as_str(), detector.field.bz), ("mine", 1.0));
    assert_eq!(
        (detector.tpc.time_bin, detector.tpc.readout, detector.tpc.drift_length),
        (0.25, Readout::Continuous, 100.0)
    );

    let Config { detector, .. } = load(Some("star"), Some(&frame), &[]).unwrap();
    assert_eq!((detector.name.as_str(), detector.field.bz), ("star", 1.0));
    assert!(load(Some("star"), Some(&folder(&[])), &[]).is_ok());
}

#[test]
fn overrides_reach_lists_and_absent_keys() {
    let overrides = [
        "tpc.rows.0.x=85",
        "tpc.rows.0.pads.1=64",
        "tpc.rows.1.pad_height=0.7",
        "tpc.readout=triggered",
        "material=[]",
        "tracking.min_clusters=12",
    ];
    let Config { detector, tpc, .. } = load(Some("alice"), None, &overrides).unwrap();
    let rows = &detector.tpc.rows;
    assert_eq!((rows[0].x, rows[1].pad_height, detector.tpc.readout), (85.0, Some(0.7), Readout::Triggered));
    assert!(matches!(&rows[0].pads, Some(Pads::Listed(pads)) if pads[..3] == [66, 64, 66]));
    assert!(detector.material.is_empty());
    assert_eq!(tpc.tracking.min_clusters, Some(12));
}

#[test]
fn only_the_outcome_has_to_be_valid() {
    assert!(load_file(&PLANE.replace("pads = 16", ""), &["tpc.rows.0.pads=4"]).is_ok());
    assert!(load_file(PLANE, &["tpc.sectors=3", "tpc.shape=flat", "tpc.rows.0.x=50"]).is_ok());
}

#[test]
fn files_as_windows_saves_them_load() {
    let saved = format!("\u{feff}{}", PLANE.replace('\n', "\r\n"));
    let frame = folder(&[("frame.json", "\u{feff}{\"detector\": \"mine.toml\"}\r\n"), ("mine.toml", &saved)]);
    assert_eq!(load(None, Some(&frame), &[]), load_file(PLANE, &[]));
}

#[test]
fn faults_of_a_file_name_its_line() {
    for (old, new, expected) in [
        ("pitch", "pich", "mine.toml, line 7: unknown key `pich` in [[tpc.rows]]; did you mean `pitch`?"),
        ("x = 1", "x = 'one'", "line 6: invalid type: string \"one\", expected a number"),
        ("x = 1", "x = 1,5", "line 6: "),
        ("x = 1", "", "line 4: missing key `x`"),
        ("pitch = 1", "pitch = -1", "line 7: tpc.rows.0.pitch: -1.0 is out of range"),
        ("pads = 16", "pads = 1.5", "line 9: pads must be a whole number"),
        ("pads = 16", "", "line 4: tpc.rows.0.pads: is missing"),
        ("'plane'", "'round'", "line 2: unknown value `round`"),
        ("[tpc]", "novelty = 1\nversion = 2\n[tpc]", "line 2: version 2 needs a newer Driftline"),
        ("[tpc]", "[fit]\nnovelty = 1\n[tpc]", "line 2: unknown key `novelty`"),
    ] {
        assert_refused(load_file(&PLANE.replace(old, new), &["field.bz=1"]), expected);
    }
    assert_refused(load_file("tpc.sides = 2", &[]), "mine.toml, line 1: tpc.sectors");
    assert_refused(load_file(&" ".repeat(9 << 20), &[]), "limit of 8 MiB");
}

#[test]
fn faults_of_an_override_name_it() {
    for (text, cause) in [
        ("field.bz", "expected key=value"),
        ("field..bz=1", "expected key=value"),
        ("feld.bz=1", "unknown key `feld`; did you mean `field`?"),
        ("field.bz=strong", "invalid type: string \"strong\", expected a number"),
        ("field.bz=nan", "field.bz: NaN is out of range"),
        ("field.bz.x=1", "`bz` is a single value"),
        ("tpc.rows.10.x=1", "`rows` has no entry `10`: it has 10"),
        ("tpc.sectors=-1", "invalid value: integer `-1`"),
        ("tpc.sectors=30", "tpc.rows.0.pads: 66 pads"),
        ("tracking.min_clusters=0", "tracking.min_clusters: "),
        ("version=2", "version 2 needs"),
    ] {
        let result = load(Some("alice"), None, &["tpc.sides=1", text, "tpc.time_offset=1"]);
        assert_refused(result, &format!("--set {text}: {cause}"));
    }
}

#[test]
fn faults_of_a_frame_name_its_file() {
    for (json, expected) in [
        ("{}", "no detector is named"),
        ("{\n\"bz\": 1,}", "frame.json: trailing comma at line 2"),
        (r#"{"detector": 3}"#, "frame.json: detector must be a name"),
        (r#"{"detector": "alise"}"#, "frame.json: the detector `alise` is no preset (alice, alice-run1,"),
        (r#"{"detector": "mpd", "bz": "0.5"}"#, "frame.json, \"bz\": invalid type"),
        (r#"{"detector": "mpd", "bz": 1, "BZ": 2}"#, "keep one"),
        (
            r#"{"detector": "mpd", "time_bin": 0}"#,
            "frame.json, \"time_bin\": tpc.time_bin: 0.0 is out of range",
        ),
    ] {
        assert_refused(load(None, Some(&folder(&[("frame.json", json)])), &[]), expected);
    }
}

#[test]
fn a_calibration_path_starts_where_it_is_written() {
    let named = "[calibration]\npads = 'pads.csv'\ndedx = 'dedx.csv'\nfield_map = 'field.csv'\n";
    let home = folder(&[("mine.toml", &format!("{named}{PLANE}"))]);
    let json = r#"{"interaction_rate": 50, "calibration": {"distortions": "map.csv", "dedx": "none"}}"#;
    let frame = folder(&[("frame.json", json)]);
    let file = home.path().join("mine.toml");
    let config = load(file.to_str(), Some(&frame), &["calibration.field_map=new.csv"]).unwrap();
    let found = &config.calibration;
    assert_eq!(found.pads, Some(home.path().join("pads.csv")));
    assert_eq!(found.distortions, Some(frame.path().join("map.csv")));
    assert_eq!(found.field_map, Some(std::env::current_dir().unwrap().join("new.csv")));
    assert_eq!((&found.dedx, found.interaction_rate), (&None, Some(50.0)));
    assert_eq!(load_file(&config.to_toml(), &[]).unwrap(), config);
}
