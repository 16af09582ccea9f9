//! Why a file is refused.

use std::fmt::Display;

/// Why a file cannot be used. It does not name the file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn at(self, place: impl Display) -> Self {
        Self(format!("{place}: {self}"))
    }

    pub(crate) fn of(cause: impl Display) -> Self {
        Self(cause.to_string())
    }
}

/// A name from the file, made fit for a terminal.
pub fn shown(name: &str) -> String {
    name.chars().take(100).flat_map(char::escape_debug).collect()
}

macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::Error(format!($($message)+)))
    };
}

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error(format!($($message)+)));
        }
    };
}

pub(crate) use {refuse, require};
