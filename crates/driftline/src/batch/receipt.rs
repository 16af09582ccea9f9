//! What a batch adds to `summary.json`, to know later whether a result is current and whole.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use driftline_io::{Draft, hash_file};
use driftline_tpc::Until;
use serde::{Deserialize, Serialize};

use crate::frame::Origin;
use crate::results::SUMMARY_FILE;
use crate::{Config, Error, Summary};

#[derive(Deserialize, Serialize)]
struct Receipt {
    /// See [`recipe`].
    recipe: String,
    /// The hash of each other file of the result.
    files: BTreeMap<String, String>,
}

/// A hash of all that decides a result.
pub(super) fn recipe(origin: &Origin, config: &Config, until: Until) -> Result<String, Error> {
    let (version, table) = (env!("CARGO_PKG_VERSION"), origin.kind.table());
    Ok(hash_file(origin.reader.path(), &format!("{version} {table} {until:?}\n{}", config.to_toml()))?)
}

/// Puts a result in place, with its receipt.
pub(super) fn publish(draft: Draft, summary: &Summary, recipe: String) -> Result<(), Error> {
    #[derive(Serialize)]
    struct Text<'a> {
        #[serde(flatten)]
        summary: &'a Summary,
        batch: Receipt,
    }
    let files = draft.files().map(|(name, path)| Ok((name.to_owned(), hash_file(&path, "")?)));
    let batch = Receipt { recipe, files: files.collect::<Result<_, Error>>()? };
    Ok(draft.publish(&crate::to_json(&Text { summary, batch }))?)
}

/// Whether `folder` holds every file that this recipe made, unchanged.
pub(super) fn is_made(folder: &Path, recipe: &str) -> bool {
    #[derive(Deserialize)]
    struct Text {
        batch: Receipt,
    }
    let text = fs::read(folder.join(SUMMARY_FILE)).ok().and_then(|text| serde_json::from_slice(&text).ok());
    let is_intact = |(name, hash): (&String, &String)| {
        hash_file(&folder.join(name), "").is_ok_and(|found| found == *hash)
    };
    text.is_some_and(|Text { batch }| batch.recipe == recipe && batch.files.iter().all(is_intact))
}
