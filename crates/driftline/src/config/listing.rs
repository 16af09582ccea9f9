//! Every setting with its unit, default and meaning.

#[cfg(test)]
mod tests;

use serde::Serialize;
use serde_json::json;
use toml::{Table, Value};

use super::schema::{self, ENTRY, Key, Kind};
use super::{Config, ConfigError, Document, hint};

/// What may follow "in" in a doc comment. Each comes before those that it starts with.
const UNITS: [(&str, &str); 17] = [
    ("in cm/µs", "cm/µs"),
    ("in cm/√cm", "cm/√cm"),
    ("in cm", "cm"),
    ("in µs", "µs"),
    ("in ns", "ns"),
    ("in GeV", "GeV"),
    ("in tesla", "T"),
    ("in radians", "rad"),
    ("in ADC counts", "ADC counts"),
    ("in g/cm²", "g/cm²"),
    ("in g/cm³", "g/cm³"),
    ("in kHz", "kHz"),
    ("in radiation lengths", "radiation lengths"),
    ("in drift times", "drift times"),
    ("in units of the noise", "noise"),
    (", per cm", "1/cm"),
    (", per µs", "1/µs"),
];

/// One key of a detector file, which `--set` takes too.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// Dotted. `N` stands for the number of a list's entry, as in `tpc.rows.N.pitch`.
    pub key: String,
    /// What it takes, such as `number` or `true or false`.
    pub takes: String,
    /// None for a pure number, and for what is no number.
    pub unit: Option<&'static str>,
    /// For people: the value as TOML, how it is derived, `none` or `required`.
    pub default: String,
    /// The default if it is a fixed value, or else null.
    pub default_value: serde_json::Value,
    /// What it does.
    pub meaning: String,
    /// What it is in the given settings, with one item for each entry if the key has an `N`. Null if it is
    /// derived or absent.
    pub value: serde_json::Value,
}

/// The settings whose keys start with `prefix`, with their values in `config`. It is an error if there is none.
pub fn settings(config: Option<&Config>, prefix: &str) -> Result<Vec<Setting>, ConfigError> {
    let defaults = values_of(&specimen(&schema::ROOT).try_into().expect("a specimen has each key's type"));
    let values = config.map(|config| values_of(&Document::from(config)));
    let wanted = without_entries(&prefix.to_lowercase());
    let keys = schema::all().into_iter().map(|(_, key)| key).filter(|key| key.keys().is_none());
    let found: Vec<_> = keys
        .filter(|key| without_entries(&key.path).starts_with(&wanted))
        .map(|key| Setting::new(key, &defaults, values.as_ref()))
        .collect();
    if found.is_empty() {
        let none = || format!("no key starts with `{prefix}`");
        return Err(ConfigError(hint::for_path(prefix).unwrap_or_else(none)));
    }
    Ok(found)
}

impl Setting {
    fn new(key: &Key, defaults: &Value, values: Option<&Value>) -> Self {
        // A switch may be left out of written settings while it is off.
        let off = matches!(key.kind, Kind::Switch).then_some(&Value::Boolean(false));
        let fixed = key.path.split('.').try_fold(defaults, step_into).or(off);
        let is_path = matches!(key.kind, Kind::Text) && fixed.is_none();
        let (meaning, default, fixed) = match (key.doc.split_once(" Default: "), fixed) {
            (Some((meaning, derived)), _) => (meaning, derived.trim_end_matches('.').into(), None),
            _ if key.is_required || key.doc.ends_with(" Required.") => {
                (key.doc.trim_end_matches(" Required."), "required".into(), None)
            }
            (_, Some(value)) => (key.doc.as_str(), value.to_string(), fixed),
            (_, None) => (key.doc.as_str(), if is_path { "none" } else { "" }.into(), None),
        };
        let value = match value_at(values, &key.path) {
            serde_json::Value::Null if values.is_some() && !key.path.contains(ENTRY) => json!(off.and(fixed)),
            value => value,
        };
        Self {
            key: key.path.clone(),
            takes: takes(key),
            unit: unit_of(key),
            default,
            default_value: json!(fixed),
            meaning: meaning.into(),
            value,
        }
    }
}

pub(super) fn unit_of(key: &Key) -> Option<&'static str> {
    let meaning = key.doc.split(" Default: ").next().filter(|_| matches!(key.kind, Kind::Real))?;
    UNITS.into_iter().find(|(words, _)| meaning.contains(words)).map(|(_, unit)| unit)
}

fn takes(key: &Key) -> String {
    let one = match &key.kind {
        Kind::Real => "number",
        Kind::Whole => "whole number",
        Kind::WholeOrList => "whole number, or a list of them",
        Kind::Switch => "true or false",
        Kind::Text => "text",
        Kind::Table(_) => "table",
        Kind::Choice(names) => &names.join(" or "),
    };
    match (key.length, key.is_list) {
        (Some(length), _) => format!("{length} {one}s"),
        (None, true) => format!("list of {one}s"),
        (None, false) => one.into(),
    }
}

/// So that `tpc.rows.0.x`, `tpc.rows.N.x` and `tpc.rows.x` are the same.
fn without_entries(path: &str) -> String {
    let is_entry = |part: &str| part.eq_ignore_ascii_case(ENTRY) || part.parse::<usize>().is_ok();
    let parts = path.split('.').enumerate().filter(|&(at, part)| at == 0 || !is_entry(part));
    parts.map(|(_, part)| part).collect::<Vec<_>>().join(".")
}

/// The least that a file can say and have every table, with one entry in each list of tables.
fn specimen(keys: &[Key]) -> Value {
    let value = |key: &Key| {
        let one = match &key.kind {
            Kind::Table(keys) => specimen(keys),
            _ if !key.is_required => return None,
            Kind::Real | Kind::Whole | Kind::WholeOrList => 1.into(),
            Kind::Switch => false.into(),
            Kind::Text => "".into(),
            Kind::Choice(names) => names[0].as_str().into(),
        };
        Some((key.name.clone(), if key.is_list { vec![one; key.length.unwrap_or(1)].into() } else { one }))
    };
    keys.iter().filter_map(value).collect::<Table>().into()
}

/// Through text, which shows single precision as it was typed.
fn values_of(document: &Document) -> Value {
    document.to_text().parse::<Table>().expect("written settings are TOML").into()
}

fn step_into<'a>(value: &'a Value, part: &str) -> Option<&'a Value> {
    if part == ENTRY { value.get(0) } else { value.get(part) }
}

fn value_at(root: Option<&Value>, path: &str) -> serde_json::Value {
    let find = |path: &str| path.split('.').try_fold(root?, step_into);
    match path.split_once(&format!(".{ENTRY}.")) {
        Some((list, rest)) => match find(list).and_then(Value::as_array).filter(|list| !list.is_empty()) {
            Some(entries) => entries.iter().map(|entry| value_at(Some(entry), rest)).collect(),
            None => serde_json::Value::Null,
        },
        None => json!(find(path)),
    }
}
