//! Names that were probably meant to be read, and were not.

use driftline_io::{Error, Tables};
use strsim::damerau_levenshtein;

use super::kind::Kind;
use super::source::Source;

/// What other programs call the event, less any `_`.
#[rustfmt::skip]
const EVENT_NAMES: [&str; 14] = [
    "eventid", "eventnumber", "eventnum", "eventnr", "eventno", "ievent", "evt", "evtid", "evtnumber", "evtnum",
    "evtnr", "evtno", "ievt", "entry",
];

/// A warning for each table whose name is nearly that of one which the frame lacks.
pub(super) fn of_tables(tables: &Tables, used: &[Source]) -> Result<Vec<String>, Error> {
    let mut warnings = Vec::new();
    for name in tables.names()? {
        let is_near =
            |kind: &Kind| (1..=2).contains(&damerau_levenshtein(&name.to_lowercase(), kind.table()));
        let is_used =
            |source: &Source| source.path().to_string_lossy().to_lowercase().contains(&name.to_lowercase());
        if let Some(meant) = Kind::SIGNALS.into_iter().find(is_near)
            && tables.locate(meant.table())?.is_none()
            && !used.iter().any(is_used)
        {
            warnings.push(format!("the table `{name}` was not used; did you mean `{}`?", meant.table()));
        }
    }
    Ok(warnings)
}

/// A warning if the rows are taken as of one event, though a column seems to tell several.
pub(super) fn of_events(source: &Source) -> Option<String> {
    let reader = &source.files.first().filter(|_| !source.has_events())?.reader;
    let is_event = |name: &&str| EVENT_NAMES.contains(&name.replace('_', "").as_str());
    let column = reader.columns().find(is_event).filter(|_| !reader.leaves_out("event"))?;
    Some(format!(
        "{} has no `event`, so all its rows were reconstructed together; if `{column}` tells events apart, \
         rename it or map it with event = \"{column}\"",
        source.path().display()
    ))
}
