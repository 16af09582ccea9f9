use std::fs;

use super::*;

const ROWS: &str = "[[tpc.rows]]\ncount = 30\nx = 30\npitch = 1\npad_width = 0.4\n";

fn check(text: &str) -> DetectorCheck {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mine.toml");
    fs::write(&file, text).unwrap();
    DetectorCheck::of(file.to_str().unwrap()).unwrap()
}

/// Each line of the file that ends with a comment must be reported in those words, and no other.
#[track_caller]
fn assert_said(text: &str, said: fn(DetectorCheck) -> Vec<String>) {
    let lines = (1..).zip(text.lines());
    let wanted: Vec<_> = lines.filter_map(|(at, line)| Some((at, line.split_once("# ")?.1))).collect();
    let said = said(check(text));
    assert_eq!(said.len(), wanted.len(), "{said:#?}");
    for (at, words) in wanted {
        let is_it = |line: &String| line.contains(&format!("mine.toml, line {at}: ")) && line.contains(words);
        assert!(said.iter().any(is_it), "line {at}: {words}: {said:#?}");
    }
}

#[test]
fn all_unknown_keys_are_told_with_what_is_meant() {
    let text = "bz = 0.5 # it belongs in [field]
        [Beam] # did you mean `beam`?
        [tpc]
        sector = 12 # did you mean `sectors`?
        drift_length_mm = 100 # did you mean `drift_length`?
        velocity = 5 # did you mean `drift_velocity`?
        pedestal = 5 # it belongs in [tpc.electronics]
        name = 'mine' # it belongs at the top
        gas.zzz = 1 # this table has `density`,
        [[tpc.rows]]
        count = 30
        x = 30
        pich = 1 # did you mean `pitch`?
        pads = 10";
    assert_said(text, |check| check.faults);
}

#[test]
fn many_faults_of_values_are_told_and_none_that_follows_from_another() {
    let text = "field.bz = 5000 # if it is in gauss, that is 0.5 T
        [tpc]
        shape = 'round' # unknown value `round`
        first_sector_angle = 15 # if it is in degrees, that is 0.2618 rad
        gas.density = -1 # tpc.gas.density: -1.0 is out of range
        rows = [
            { count = 1.5, x = 20, pitch = 1, pads = 9 }, # tpc.rows.0.count: invalid type
            { count = 5, x = 30, pitch = -1, pads = 9 }, # tpc.rows.1.pitch: -1.0 is out of range
        ]
        [silicon]
        layers = [
            { radius = 2, z = 1 }, # cannot go with a radius
            { radius = 3, efficiency = 98 }, # if it is in per cent, that is 0.98
        ]
        [tracking]
        min_clusters = 0 # 0 is not between
        max_angle = 60 # if it is in degrees";
    assert_said(text, |check| check.faults);
    assert_said("[[tpc.rows]] # missing key `x`\ncount = 1\npitch = 1", |check| check.faults);
    assert_said("version = 2 # needs a newer\nnovelty = 1", |check| check.faults);
}

#[test]
fn each_line_that_is_no_toml_is_told() {
    let text = "[tpc]\nshape = flat # in quotes\nsectrs = 3 # `sectors`\ntime_bin = 100 ns # has no unit";
    assert_said(text, |check| check.faults);
}

#[test]
fn pasted_characters_are_named() {
    assert_said("version =\u{a0}1 # U+00A0\nfield.bz = −0.5 # U+2212", |check| check.faults);
}

#[test]
fn an_empty_file_is_doubted() {
    assert!(check("").doubts[0].ends_with("describes no part of a detector"));
}

#[test]
fn the_faults_of_a_file_of_another_kind_are_bounded() {
    let faults = check(&(0..5000).map(|at| format!("key{at} = 1\n")).collect::<String>()).faults;
    assert!(faults.len() == MAX_FAULTS + 1 && faults[MAX_FAULTS].contains("stops at"), "{faults:?}");
}

#[test]
fn values_in_other_units_are_doubted() {
    let text = "field.bz = 5 # kilogauss, that is 0.5 T
        [tpc]
        sectors = 36
        first_sector_angle = 5 # degrees
        drift_length = 1000 # mm, that is 100 cm
        drift_velocity = 55 # mm/µs
        [[tpc.rows]]
        count = 30
        x = 300 # mm
        pitch = 10 # mm
        pad_width = 4 # mm
        [[silicon.layers]]
        radius = 0.03 # in m,
        resolution = [5, 5] # µm";
    assert_said(text, |check| check.doubts);
}

#[test]
fn a_good_file_is_described() {
    let check = check(&format!("field.bz = 1\n[tpc]\nsectors = 12\nsides = 2\n{ROWS}"));
    assert_eq!((check.faults.len(), check.doubts.len()), (0, 0));
    let lines: Vec<_> = check.description.iter().map(|line| line.join(": ")).collect();
    for line in ["Field: 1 T along z", "Rows: 30 at x = 30 to 59 cm", "Drift: from z = 0 to ±100 cm"] {
        assert!(lines.iter().any(|found| found.starts_with(line)), "{lines:?}");
    }
}

#[test]
fn a_missing_calibration_table_is_a_fault() {
    let faults = check(&format!("calibration.pads = 'gone.csv'\ntpc.sectors = 12\n{ROWS}")).faults;
    assert!(faults[0].contains("gone.csv: is not found"), "{faults:?}");
}

#[test]
fn presets_are_shown_as_files_that_raise_no_doubt() {
    for preset in Preset::all() {
        let check = check(preset.text);
        assert_eq!((check.faults, check.doubts), (vec![], vec![]), "{}", preset.name);
    }
}
