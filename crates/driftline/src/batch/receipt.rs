//! What a batch adds to `summary.json`, to know later whether a result is current and whole.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use driftline_io::{Draft, hash_file};
use serde::{Deserialize, Serialize};

use crate::frame::Contents;
use crate::stored::SUMMARY_FILE;
use crate::{Config, Error, Plan, Summary};

/// Rises when the same tables, settings and steps give another result within one version.
const REVISION: u32 = 2;

#[derive(Deserialize, Serialize)]
struct Receipt {
    /// See [`recipe`].
    recipe: String,
    /// The hash of each other file of the result.
    files: BTreeMap<String, String>,
}

/// A hash of all that decides a result.
pub(super) fn recipe(contents: &Contents, config: &Config, plan: &Plan) -> Result<String, Error> {
    let mut recipe = format!("{} {REVISION} {plan:?}\n{}", env!("CARGO_PKG_VERSION"), config.to_toml());
    if !config.mapping.recipes.is_empty() {
        recipe += &format!("{:?}", config.mapping.recipes);
    }
    for source in &contents.sources {
        for (file, event) in source.paths() {
            recipe = hash_file(file, &format!("{recipe} {:?} {event:?}", source.kind))?;
        }
    }
    Ok(recipe)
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
