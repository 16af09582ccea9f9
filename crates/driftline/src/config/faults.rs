//! Finds as many faults of a detector file as can be told at once.
//!
//! Reading and validation stop at their first fault. So what is at fault is taken out of the parsed file, and
//! they are tried again. What may only follow from such a cut is not reported.

use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::document::{Document, cause};
use super::hint::{Unknown, keys_in};
use super::plausible::unit_hint;
use super::schema::Key;

/// A file with more is hardly a detector file, and each costs a pass over it.
pub(super) const MAX_FAULTS: usize = 50;

/// What takes the place of a faulty key without which the rest of the TPC cannot be checked.
const STAND_INS: [(&str, &str); 2] = [
    ("tpc.sectors", "shape = 'cylindrical'\nsectors = 1"),
    (
        "tpc.rows",
        "shape = 'cylindrical'\nsectors = 1\nedge_gap = 0\nrows = [{ count = 1, x = 1, pitch = 1, pads = 1 }]",
    ),
];

/// How the faults read that lie in a value alone, whatever else was cut.
const OWN_FAULTS: [&str; 5] = ["invalid", "unknown value", "out of range", "not between", "must be a"];

/// The byte at which it lies, if that is known, and what is wrong.
pub(super) type Fault = (Option<usize>, String);

/// Those of a file, in its order.
pub(super) fn all(text: &str) -> Vec<Fault> {
    let (root, errors) = DeTable::parse_recoverable(text);
    let mut search = Search::new(root.into_inner());
    if errors.is_empty() {
        search.drop_unknown_keys();
        search.try_values();
    } else {
        let line_at = |at: usize| text[..text.floor_char_boundary(at)].rfind('\n').map_or(0, |end| end + 1);
        let mut lines = Vec::new();
        for error in errors.iter().take(MAX_FAULTS) {
            let line = error.span().map(|span| line_at(span.start));
            if !lines.contains(&line) {
                lines.push(line);
                let pasted = line.and_then(|at| pasted_character(&text[at..]));
                search.faults.push((line, pasted.unwrap_or_else(|| cause(error))));
            }
        }
        // After a broken header or list, keys seem to be in the wrong table.
        let is_simple = |line: &Option<usize>| {
            line.and_then(|at| text[at..].lines().next()).is_some_and(|line| !line.contains(['[', '{']))
        };
        if lines.iter().all(is_simple) {
            search.drop_unknown_keys();
        }
    }
    search.faults.sort();
    search.faults.dedup();
    search.faults
}

/// If the first line has, before any comment, what a word processor puts for a space, minus or quote.
fn pasted_character(text: &str) -> Option<String> {
    let mut line = text.chars().take_while(|&one| one != '#' && one != '\n');
    let found = line.find(|&one| "−–“”‘’".contains(one) || (one.is_whitespace() && !one.is_ascii()))?;
    Some(format!("`{found}` (U+{:04X}) is no plain space, minus or quote; type it again", u32::from(found)))
}

/// The unknown keys of a file, in its order.
pub(super) fn unknown_keys(text: &str) -> Vec<Fault> {
    let Ok(root) = DeTable::parse(text) else { return Vec::new() };
    let mut search = Search::new(root.into_inner());
    search.drop_unknown_keys();
    search.faults.sort();
    search.faults
}

struct Search<'a> {
    root: DeValue<'a>,
    faults: Vec<Fault>,
    /// The dotted keys that were taken out, in turn.
    cuts: Vec<String>,
}

impl<'a> Search<'a> {
    fn new(root: DeTable<'a>) -> Self {
        Self { root: DeValue::Table(root), faults: Vec::new(), cuts: Vec::new() }
    }

    fn drop_unknown_keys(&mut self) {
        drop_unknown_keys(&mut self.root, None, &mut self.faults);
    }

    fn try_values(&mut self) {
        for _ in 0..4 * MAX_FAULTS {
            let DeValue::Table(root) = self.root.clone() else { return };
            let (key, message) = match Document::deserialize(Deserializer::from(Spanned::new(0..0, root))) {
                Err(error) => {
                    let key = error.span().and_then(|span| path_to(&self.root, &span)).unwrap_or_default();
                    (key, cause(&error))
                }
                Ok(document) => match document.to_config() {
                    Ok(_) => return,
                    Err(fault) => (fault.key, fault.reason),
                },
            };
            let (found, value) = deepest(&self.root, &key);
            let is_own = found == key && OWN_FAULTS.iter().any(|words| message.contains(words));
            let section = key.split('.').next();
            if is_own || !self.cuts.iter().any(|cut| cut.split('.').next() == section) {
                let number = value
                    .filter(|_| is_own)
                    .and_then(|value| f64::deserialize(value.clone().into_deserializer()).ok());
                let hint = number.and_then(|number| unit_hint(&key, number)).unwrap_or_default();
                let message = format!("{}: {message}{hint}", self.as_written(&key));
                self.faults.push((value.map(|value| value.span().start), message));
            }
            if self.faults.len() >= MAX_FAULTS || !(self.stand_in(&key) || self.cut(&found)) {
                return;
            }
        }
    }

    /// A key with the numbers that its entries had before any was cut.
    fn as_written(&self, key: &str) -> String {
        let undo = |key: String, cut: &String| {
            let raised = || {
                let (list, gone) = cut.rsplit_once('.')?;
                let rest = key.strip_prefix(list)?.strip_prefix('.')?;
                let (entry, tail) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
                let (entry, gone) = (entry.parse::<usize>().ok()?, gone.parse().ok()?);
                (entry >= gone).then(|| format!("{list}.{}{tail}", entry + 1))
            };
            raised().unwrap_or_else(|| key.clone())
        };
        self.cuts.iter().rev().fold(key.to_owned(), undo)
    }

    fn stand_in(&mut self, key: &str) -> bool {
        let Some((_, text)) = STAND_INS.into_iter().find(|(known, _)| *known == key) else { return false };
        let Some(DeValue::Table(tpc)) = slot(&mut self.root, "tpc") else { return false };
        tpc.extend(DeTable::parse(text).expect("a stand-in is TOML").into_inner());
        self.cuts.push(key.into());
        true
    }

    /// Takes out a key or a list's entry; for one number of a list, the whole list.
    fn cut(&mut self, key: &str) -> bool {
        let (outer, name) = key.rsplit_once('.').unwrap_or(("", key));
        match slot(&mut self.root, outer) {
            Some(DeValue::Table(table)) if table.contains_key(name) => drop(table.remove(name)),
            Some(DeValue::Array(list)) if list.iter().all(|entry| entry.get_ref().is_table()) => {
                let kept = list.iter().enumerate().filter(|(at, _)| at.to_string() != name);
                *list = kept.map(|(_, entry)| entry.clone()).collect();
            }
            Some(DeValue::Array(_)) => return self.cut(outer),
            _ => return false,
        }
        self.cuts.push(key.into());
        true
    }
}

/// A mistyped key is given the name that is meant, so that its value is checked too.
fn drop_unknown_keys(value: &mut DeValue, table: Option<&'static Key>, faults: &mut Vec<Fault>) {
    match value {
        DeValue::Array(list) => {
            list.iter_mut().for_each(|entry| drop_unknown_keys(entry.get_mut(), table, faults));
        }
        DeValue::Table(entries) => {
            let mut given = Vec::from_iter(std::mem::take(entries));
            given.sort_by_key(|(name, _)| name.span().start);
            for (name, mut value) in given {
                let known = keys_in(table).iter().find(|key| key.name == *name.get_ref());
                let mut key = known;
                if known.is_none() && faults.len() < MAX_FAULTS {
                    let unknown = Unknown::new(table, name.get_ref());
                    faults.push((Some(name.span().start), unknown.message));
                    key = unknown.meant.filter(|meant| !entries.contains_key(meant.name.as_str()));
                }
                let Some(key) = key else { continue };
                if key.keys().is_some() {
                    drop_unknown_keys(value.get_mut(), Some(key), faults);
                }
                entries.insert(Spanned::new(name.span(), key.name.as_str().into()), value);
            }
        }
        _ => {}
    }
}

/// As much of a dotted key as the file has, and the value there.
pub(super) fn deepest<'v, 'a>(
    root: &'v DeValue<'a>,
    key: &str,
) -> (String, Option<&'v Spanned<DeValue<'a>>>) {
    let (mut parts, mut found) = (Vec::new(), None::<&Spanned<DeValue>>);
    for part in key.split('.') {
        let value = found.map_or(root, Spanned::get_ref);
        let inner = part.parse::<usize>().map_or_else(|_| value.get(part), |index| value.get(index));
        let Some(inner) = inner else { break };
        parts.push(part);
        found = Some(inner);
    }
    (parts.join("."), found)
}

fn slot<'v, 'a>(root: &'v mut DeValue<'a>, key: &str) -> Option<&'v mut DeValue<'a>> {
    key.split_terminator('.').try_fold(root, |value, part| match value {
        DeValue::Table(table) => table.get_mut(part).map(Spanned::get_mut),
        DeValue::Array(list) => list.get_mut(part.parse::<usize>().ok()?).map(Spanned::get_mut),
        _ => None,
    })
}

/// The dotted key of the innermost value that has this span.
fn path_to(value: &DeValue, span: &std::ops::Range<usize>) -> Option<String> {
    let through = |name: String, inner: &Spanned<DeValue>| match path_to(inner.get_ref(), span) {
        Some(rest) => Some(format!("{name}.{rest}")),
        None => (inner.span() == *span).then_some(name),
    };
    match value {
        DeValue::Table(table) => {
            table.iter().find_map(|(name, inner)| through(name.get_ref().to_string(), inner))
        }
        DeValue::Array(list) => {
            list.iter().enumerate().find_map(|(at, inner)| through(at.to_string(), inner))
        }
        _ => None,
    }
}
