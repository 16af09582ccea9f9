//! One message for each failure: file, place and cause.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

/// Where in a table file something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A row of a Parquet file, from 0 like the ids.
    Row(u64),
    /// A line of a text file, from 1 as in an editor.
    Line(u64),
    /// A row of a jagged table, from 0.
    Entry(u64),
    /// An entry, and a place in its lists, from 0.
    Item(u64, u64),
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Row(row) => write!(f, "row {row}"),
            Self::Line(line) => write!(f, "line {line}"),
            Self::Entry(entry) => write!(f, "entry {entry}"),
            Self::Item(entry, item) => write!(f, "entry {entry}, item {item}"),
        }
    }
}

/// A file that cannot be read, understood or written.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    path: PathBuf,
    place: Option<Place>,
    column: Option<Box<str>>,
    cause: String,
}

impl Error {
    /// A failure of the file or folder as a whole.
    #[doc(hidden)]
    pub fn new(path: &Path, cause: impl Display) -> Self {
        Self { path: path.to_owned(), place: None, column: None, cause: cause.to_string() }
    }

    pub(crate) fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    pub(crate) fn in_column(self, column: Option<&str>) -> Self {
        Self { column: column.map(Into::into), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(place) = self.place {
            write!(f, ", {place}")?;
        }
        if let Some(column) = &self.column {
            write!(f, ", column `{column}`")?;
        }
        write!(f, ": {}", self.cause)
    }
}
