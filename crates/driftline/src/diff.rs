//! The first difference between two dumps, or two results.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use driftline_io::{Error, Format, Mismatch, find_table, first_mismatch, start_of};
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::frame::Kind;
use crate::frame::compressed::FILE_NAME as COMPRESSED_FILE;
use crate::setup::dump;
use crate::stored;

/// The tables of a result that only repeat an input.
const COPIES: &[&str] = &[Kind::Points.table(), Kind::Hits.table(), Kind::Tracklets.table()];

/// Where two dumps or two results first differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The buffer, the table, or the compressed file.
    pub table: String,
    /// Its row or byte, from 0; none if a whole table or column is in only one.
    pub row: Option<u64>,
    /// None if the whole row is in only one.
    pub column: Option<String>,
    /// What each has there.
    pub values: [String; 2],
    /// For a buffer that was made several times: which time, from 1, and the row within that part.
    part: Option<(usize, u64)>,
    folders: [PathBuf; 2],
}

/// What `dump.json` or `summary.json` says of its folder.
#[derive(Deserialize)]
struct Listing {
    format_version: u32,
    /// In the order of making.
    #[serde(default)]
    parts: Vec<Part>,
    #[serde(default)]
    counts: BTreeMap<String, u64>,
    compression: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Part {
    table: String,
    rows: u64,
}

/// Compares two folders of results, or of [dumps](crate::EngineOptions::dump), bit for bit. Of all differences, it
/// gives the one that arose first. Times, devices and settings are not compared.
///
/// Where both folders hold a dump and results, it compares the dumps and then the results.
pub fn diff(one: &Path, other: &Path) -> Result<Option<Difference>, crate::Error> {
    let kinds = Listing::all_in(one)?.into_iter().zip(Listing::all_in(other)?);
    let shared: Vec<_> = kinds.filter_map(|(one, other)| Some([one?, other?])).collect();
    if shared.is_empty() {
        let cause = format!("cannot be compared with {}: one is a dump, and one a result", other.display());
        return Err(Error::new(one, cause).into());
    }
    let first = shared.iter().find_map(|listings| first_difference([one, other], listings).transpose());
    Ok(first.transpose()?)
}

fn first_difference(folders: [&Path; 2], listings: &[Listing; 2]) -> Result<Option<Difference>, Error> {
    let tables: BTreeSet<_> = listings.iter().flat_map(|all| &all.parts).map(|part| &*part.table).collect();
    let compared: Vec<_> =
        tables.into_par_iter().map(|table| (table, compare(folders, listings, table))).collect();
    let mut differences = Vec::new();
    for (table, mismatch) in compared {
        let Some(Mismatch { row, column, values }) = mismatch? else { continue };
        let places = listings.iter().filter_map(|listing| listing.locate(table, row.unwrap_or(0)));
        let (turn, part) = places.min().expect("one of them lists the table");
        let (table, folders) = (table.into(), folders.map(Into::into));
        differences.push((turn, Difference { table, row, column, values, part: row.and(part), folders }));
    }
    Ok(differences.into_iter().min_by_key(|&(turn, _)| turn).map(|(_, difference)| difference))
}

fn compare(folders: [&Path; 2], listings: &[Listing; 2], table: &str) -> Result<Option<Mismatch>, Error> {
    let is_listed = listings.each_ref().map(|listing| listing.parts.iter().any(|part| part.table == table));
    if is_listed[0] != is_listed[1] {
        let values = is_listed.map(|is_listed| if is_listed { "present" } else { "absent" }.into());
        return Ok(Some(Mismatch { row: None, column: None, values }));
    }
    if table == COMPRESSED_FILE {
        return first_unequal_byte(folders.map(|folder| folder.join(table)));
    }
    let [one, other] = folders.map(|folder| {
        find_table(folder, table)?
            .ok_or_else(|| Error::new(folder, format!("the table `{table}` is missing")))
    });
    let files = [one?, other?];
    // Results that were written into their frame's folder leave its own file in place of a copy.
    let is_input = |file: &PathBuf| COPIES.contains(&table) && !stored::FORMAT.wrote(file);
    if files.iter().any(is_input) { Ok(None) } else { first_mismatch([&files[0], &files[1]]) }
}

fn first_unequal_byte(files: [PathBuf; 2]) -> Result<Option<Mismatch>, Error> {
    let [one, other] = files.map(|file| fs::read(&file).map_err(|cause| Error::new(&file, cause)));
    let (one, other) = (one?, other?);
    let place = (0..one.len().max(other.len())).find(|&at| one.get(at) != other.get(at));
    Ok(place.map(|at| {
        let values = [one, other].map(|bytes| bytes.get(at).map_or("the end".into(), u8::to_string));
        Mismatch { row: Some(at as u64), column: None, values }
    }))
}

impl Listing {
    /// Those of the folder's dump and of its results; at least one.
    fn all_in(folder: &Path) -> Result<[Option<Self>; 2], Error> {
        fs::metadata(folder).map_err(|cause| Error::new(folder, cause))?;
        let dump = Self::read(folder.join(dump::INDEX_FILE), dump::FORMAT)?;
        match [dump, Self::read(folder.join(stored::SUMMARY_FILE), stored::FORMAT)?] {
            [None, None] => {
                Err(Error::new(folder, "is no folder with a dump.json or summary.json of Driftline's"))
            }
            listings => Ok(listings),
        }
    }

    /// None if there is no such file of Driftline's.
    fn read(file: PathBuf, format: Format) -> Result<Option<Self>, Error> {
        if !String::from_utf8_lossy(&start_of(&file)).contains(format.name) {
            return Ok(None);
        }
        let text = fs::read(&file).map_err(|cause| Error::new(&file, cause))?;
        let mut listing: Self = serde_json::from_slice(&text).map_err(|cause| Error::new(&file, cause))?;
        if listing.format_version > format.version {
            let cause =
                format!("has format {}; this version reads up to {}", listing.format_version, format.version);
            return Err(Error::new(&file, cause));
        }
        let tables = format.tables.iter().filter_map(|&table| Some((table, *listing.counts.get(table)?)));
        let compressed = listing.compression.map(|_| (COMPRESSED_FILE, 0));
        let parts: Vec<_> =
            tables.chain(compressed).map(|(table, rows)| Part { table: table.into(), rows }).collect();
        listing.parts.extend(parts);
        Ok(Some(listing))
    }

    /// The turn at which a row was made, or else the table's last part, and its [`Difference::part`].
    fn locate(&self, table: &str, mut row: u64) -> Option<(usize, Option<(usize, u64)>)> {
        let parts: Vec<_> = self.parts.iter().enumerate().filter(|(_, part)| part.table == table).collect();
        for (number, &(turn, part)) in (1..).zip(&parts) {
            if row < part.rows || number == parts.len() {
                return Some((turn, (parts.len() > 1).then_some((number, row))));
            }
            row -= part.rows;
        }
        None
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { table, row, column, values: [one, other], part, folders } = self;
        f.write_str(table)?;
        if let Some(column) = column {
            write!(f, ", column `{column}`")?;
        }
        if let Some(row) = row {
            write!(f, ", {} {row}", if table == COMPRESSED_FILE { "byte" } else { "row" })?;
        }
        if let Some((number, element)) = part {
            write!(f, " (element {element} of part {number})")?;
        }
        write!(f, ": {one} in {}, {other} in {}", folders[0].display(), folders[1].display())
    }
}
