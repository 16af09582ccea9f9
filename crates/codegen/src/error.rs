//! Errors, and the places in kernel files that they name.

use std::fmt::{self, Display};
use std::rc::Rc;

use proc_macro2::Span;

/// Why a kernel cannot be translated, as `file:line: cause`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub path: Rc<str>,
    pub line: usize,
}

impl Location {
    pub fn new(path: &Rc<str>, span: Span) -> Self {
        Self { path: path.clone(), line: span.start().line }
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error(format!("{self}: {cause}"))
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}
