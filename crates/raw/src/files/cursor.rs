//! Steps through a file of counted records, and checks each count against the bytes left.

use std::path::Path;

use super::{counts_at, total};
use crate::error::{Error, Result, in_file};

/// Records from a byte on, with their counts.
pub struct Section {
    pub start: u64,
    pub counts: Vec<u32>,
}

/// A place in a file.
pub struct Cursor<'a> {
    pub path: &'a Path,
    pub at: u64,
    pub length: u64,
}

impl Cursor<'_> {
    pub fn error(&self, cause: String) -> Error {
        in_file(self.path, format!("byte {}: {cause}", self.at))
    }

    /// Passes `count` records, and returns where they start.
    fn skip(&mut self, count: u64, size: usize, what: &str) -> Result<u64> {
        let (needed, left) = (u128::from(count) * size as u128, self.length - self.at);
        if needed > left.into() {
            return Err(self.error(format!("{needed} bytes of {what} should follow, but only {left} do")));
        }
        self.at += needed as u64;
        Ok(self.at - needed as u64)
    }

    pub fn words(&mut self, count: usize, what: &str) -> Result<Vec<u32>> {
        counts_at(self.path, self.skip(count as u64, 4, what)?, count)
    }

    /// Passes a count of `words` words and its records. Returns where they start, and the count.
    pub fn block(&mut self, words: usize, size: usize, what: &str) -> Result<(u64, u64)> {
        let count =
            self.words(words, "a count")?.iter().rev().fold(0, |high, &low| high << 32 | u64::from(low));
        Ok((self.skip(count, size, what)?, count))
    }

    /// Reads the table that follows `records` of them.
    pub fn section(&mut self, start: u64, records: u64, entries: usize, what: &str) -> Result<Section> {
        let counts = self.words(entries, "a table of counts")?;
        match total(&counts) {
            sum if sum == records => Ok(Section { start, counts }),
            sum => {
                Err(self
                    .error(format!("the table that ends here counts {sum} {what}, but there are {records}")))
            }
        }
    }
}
