//! What an unknown key may be meant as.

use strsim::{damerau_levenshtein, jaro_winkler};

use super::schema::{self, Key};

/// Names that are less alike than this, by Jaro and Winkler's measure, are not offered.
const LEAST_LIKENESS: f64 = 0.86;
/// No longer name is compared or shown, in characters.
const MAX_NAME: usize = 64;

/// What is wrong with a name that is no key of `table`, or of the top of the file.
pub(super) struct Unknown {
    pub message: String,
    /// The key of the same table that is probably meant.
    pub meant: Option<&'static Key>,
}

pub(super) fn keys_in(table: Option<&'static Key>) -> &'static [Key] {
    table.map_or(&schema::ROOT, |table| table.keys().unwrap_or_default())
}

impl Unknown {
    pub fn new(table: Option<&'static Key>, name: &str) -> Self {
        let name: String = name.chars().take(MAX_NAME).collect();
        let (typed, here) = (name.to_lowercase().replace(['-', ' '], "_"), keys_in(table));
        let is_slip = |key: &&Key| damerau_levenshtein(&typed, &key.name) <= usize::from(typed.len() > 2);
        let homes = homes_of(table, &typed);
        let meant = match nearest(&typed, here.iter().filter(is_slip)) {
            None if homes.is_empty() => nearest(&typed, here.iter()),
            slip => slip,
        };
        let advice = match (meant, &homes[..]) {
            (Some(key), _) => format!("did you mean `{}`?", key.name),
            (None, [(None, _)]) => "it belongs at the top of the file, before any table".into(),
            (None, [(Some(home), key)]) => format!("it belongs in {}, as `{}`", home.header(), key.path),
            (None, []) if let Some(key) = nearest(&typed, schema::all().into_iter().map(|(_, key)| key)) => {
                format!("did you mean `{}`?", key.path)
            }
            (None, []) => format!("this table has {}", quoted(here.iter().map(|key| &key.name))),
            (None, homes) => format!(
                "elsewhere there are {}; this table has {}",
                quoted(homes.iter().map(|(_, key)| &key.path)),
                quoted(here.iter().map(|key| &key.name))
            ),
        };
        let place = table.map_or(String::new(), |table| format!(" in {}", table.header()));
        Self { message: format!("unknown key `{}`{place}; {advice}", name.escape_debug()), meant }
    }
}

/// The message for the first unknown part of a dotted key, if it has one.
pub(super) fn for_path(path: &str) -> Option<String> {
    let mut table = None;
    for part in path.split('.').filter(|part| part.parse::<usize>().is_err()) {
        match keys_in(table).iter().find(|key| key.name == part) {
            Some(key) if key.keys().is_none() => return None,
            Some(key) => table = Some(key),
            None => return Some(Unknown::new(table, part).message),
        }
    }
    None
}

/// The keys of this name, each with its table; only those of the same part of the detector, if it has any.
fn homes_of(table: Option<&Key>, name: &str) -> Vec<(Option<&'static Key>, &'static Key)> {
    let is_kin =
        |key: &Key| table.is_some_and(|own| own.path.split('.').next() == key.path.split('.').next());
    let mut homes = schema::all();
    homes.retain(|(_, key)| key.name == name);
    if homes.iter().any(|(_, key)| is_kin(key)) {
        homes.retain(|(_, key)| is_kin(key));
    }
    homes
}

fn nearest(typed: &str, keys: impl Iterator<Item = &'static Key>) -> Option<&'static Key> {
    let likeness = |key: &Key| {
        // As in `n_sectors` or `velocity`.
        let holds = |whole: &str, part: &str| format!("_{whole}_").contains(&format!("_{part}_"));
        let is_akin = holds(typed, &key.name) || holds(&key.name, typed);
        let is_near = is_akin || damerau_levenshtein(typed, &key.name) <= typed.len().min(8) / 3;
        let likeness = jaro_winkler(typed, &key.name);
        (is_near || likeness >= LEAST_LIKENESS).then_some(likeness)
    };
    let scored = keys.filter_map(|key| Some((key, likeness(key)?)));
    scored.min_by(|a, b| b.1.total_cmp(&a.1)).map(|(key, _)| key)
}

fn quoted<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
