//! Which file holds which table.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Error;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Parquet,
    Csv,
    CsvGzip,
}

pub(super) fn split_name(path: &Path) -> Option<(String, Encoding)> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    [(".parquet", Encoding::Parquet), (".csv", Encoding::Csv), (".csv.gz", Encoding::CsvGzip)]
        .into_iter()
        .find_map(|(ending, encoding)| Some((name.strip_suffix(ending)?.to_owned(), encoding)))
}

/// A table file's name in lower case, without its ending; `None` for any other file.
pub fn table_name(path: &Path) -> Option<String> {
    split_name(path).map(|(name, _)| name)
}

/// The file in `folder` that holds this table, if there is one. Two are an error.
pub fn find_table(folder: &Path, table: &str) -> Result<Option<PathBuf>, Error> {
    match files_of_table(folder, table)?.as_slice() {
        [] => Ok(None),
        [file] => Ok(Some(file.clone())),
        [one, other, ..] => {
            Err(Error::new(one, format!("{} holds the table `{table}` too; keep one", other.display())))
        }
    }
}

pub(crate) fn files_of_table(folder: &Path, table: &str) -> Result<Vec<PathBuf>, Error> {
    let mut files = table_files(folder)?;
    files.retain(|file| table_name(file).is_some_and(|name| name == table));
    Ok(files)
}

/// The files in `folder` that may hold tables, sorted.
pub fn table_files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        .map_err(|cause| Error::new(folder, cause))?;
    files.retain(|file| table_name(file).is_some());
    files.sort();
    Ok(files)
}
