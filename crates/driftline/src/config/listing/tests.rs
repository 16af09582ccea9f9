use std::fs;

use driftline_detector::presets;

use super::*;

/// Words by which a doc comment says that a real number has no unit.
const PURE_NUMBERS: [&str; 9] =
    ["no unit", "share", "factor", "ratio", "slope", "χ²", "odds", "chance", "pseudorapidity"];

/// What the author of a setting has yet to write.
fn lacks(Setting { takes, unit, default, meaning, .. }: &Setting) -> Option<String> {
    let is_real = takes.contains("number") && !takes.contains("whole");
    let is_pure = PURE_NUMBERS.iter().any(|word| meaning.to_lowercase().contains(word));
    if meaning.split(' ').count() < 3 {
        Some("give its field a doc comment that says what it means".into())
    } else if default.is_empty() {
        Some("end its doc comment with \"Default: what holds without it.\" or \"Required.\"".into())
    } else if is_real && unit.is_none() && !is_pure {
        let units = UNITS.map(|(words, _)| words);
        Some(format!("put its unit into its doc comment, as one of {units:?}, or else say \"no unit\""))
    } else {
        None
    }
}

#[test]
fn every_setting_has_a_meaning_a_default_and_a_unit() {
    let all = settings(None, "").unwrap();
    let lines: String =
        all.iter().filter_map(|one| Some(format!("\n{}: {}", one.key, lacks(one)?))).collect();
    assert!(lines.is_empty(), "`driftline config` cannot explain these settings:{lines}");

    let mass = || all.iter().find(|one| one.key == "fit.mass").unwrap().clone();
    for (spoilt, advice) in [
        (Setting { meaning: String::new(), ..mass() }, "what it means"),
        (Setting { default: String::new(), ..mass() }, "Default: "),
        (Setting { unit: None, ..mass() }, "in GeV"),
    ] {
        assert!(lacks(&spoilt).unwrap().contains(advice));
    }
}

#[test]
fn the_keys_and_choices_are_those_that_are_read() {
    let tables = schema::all().into_iter().filter(|(_, key)| key.keys().is_some());
    for table in tables.map(|(_, table)| Some(table)).chain([None]) {
        let parts = table.iter().flat_map(|table| table.path.rsplit('.'));
        let entry = Value::from(Table::from_iter([("?".to_owned(), Value::from(1))]));
        let entry = if table.is_some_and(|table| table.is_list) { vec![entry].into() } else { entry };
        let file = parts.fold(entry, |inner, part| match part {
            ENTRY => vec![inner].into(),
            name => Table::from_iter([(name.to_owned(), inner)]).into(),
        });
        // Serde names the keys that it takes.
        let message = file.try_into::<Document>().err().unwrap().message().to_owned();
        let read: Vec<_> = message.split('`').skip(3).step_by(2).collect();
        assert_eq!(read, Vec::from_iter(hint::keys_in(table).iter().map(|key| &key.name)), "{message}");
    }
    for (_, key) in schema::all() {
        if let (Kind::Choice(names), false) = (&key.kind, key.path.contains(ENTRY)) {
            let message = Config::load(Some("alice"), None, &[format!("{}=?", key.path)]).unwrap_err().0;
            assert!(names.iter().all(|name| message.contains(&format!("`{name}`"))), "{message}");
        }
    }
}

#[test]
fn a_listing_has_the_defaults_and_a_detectors_values() {
    let config = Config::load(Some("star"), None, &["tracking.min_clusters=12".into()]).unwrap();
    for (key, unit, default, value) in [
        ("tpc.gas.density", Some("g/cm³"), "0.001025", None),
        ("tpc.drift_velocity", Some("cm/µs"), "2.58", None),
        ("fit.mass", Some("GeV"), "0.13957", Some(json!(0.13957))),
        ("tracking.min_clusters", None, "a quarter of the rows, from 4 to 15", Some(json!(12))),
        ("tpc.rows.0.count", None, "required", Some(json!([8, 5, 32]))),
        ("silicon.layers.efficiency", None, "0.98", Some(json!(null))),
    ] {
        let [found] = &settings(Some(&config), key).unwrap()[..] else { panic!("{key}") };
        assert_eq!((found.unit, found.default.as_str()), (unit, default));
        assert!(value.is_none_or(|value| value == found.value), "{found:?}");
    }
    assert!(
        presets::NAMES
            .iter()
            .all(|name| settings(Config::load(Some(name), None, &[]).ok().as_ref(), "").is_ok())
    );
    assert_eq!(settings(None, "trackng").unwrap_err().0, "unknown key `trackng`; did you mean `tracking`?");
}

fn table_of(section: &str) -> String {
    let row = |Setting { key, unit, default, meaning, .. }| {
        let name = &key[section.len() + 1..];
        format!("| `{name}` | {} | {default} | {meaning} |\n", unit.unwrap_or_default())
    };
    let rows: String = settings(None, &format!("{section}.")).unwrap().into_iter().map(row).collect();
    format!("\n| Key | Unit | Default | Meaning |\n| --- | --- | --- | --- |\n{rows}")
}

/// With `DRIFTLINE_WRITE_DOCS=1`, it writes the tables.
#[test]
fn the_manual_has_the_tables_of_the_listing() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
    let (page, mut wanted, mut is_in_table) = (fs::read_to_string(file).unwrap(), String::new(), false);
    for line in page.lines() {
        is_in_table &= line.is_empty() || line.starts_with('|');
        if is_in_table {
            continue;
        }
        if wanted.ends_with("|\n") && !line.is_empty() && !line.starts_with('|') {
            wanted.push('\n');
        }
        wanted += &format!("{line}\n");
        if let Some(section) = line.strip_prefix("### `[").and_then(|rest| rest.strip_suffix("]`")) {
            wanted += &table_of(section);
            is_in_table = true;
        }
    }
    if std::env::var_os("DRIFTLINE_WRITE_DOCS").is_some() {
        return fs::write(file, wanted).unwrap();
    }
    assert!(
        page == wanted,
        "docs/settings.md is out of date; run `DRIFTLINE_WRITE_DOCS=1 cargo test -p driftline --lib the_manual`"
    );
}
