//! What a checked kernel tells its host.
//!
//! Its entry takes one more parameter, last: a pointer to a log of `u32` that starts as zeros.
//!
//! | Words | Hold |
//! | --- | --- |
//! | 0 | how many threads met an index out of range |
//! | 1, 2 | how many `debug_values!` ran, the low word first |
//! | from 4 | [`REPORTS`] times: item or block, site, index, length |
//! | after those | [`RECORDS`] times [`RECORD_WORDS`]: item or block, site, and two words for each number |
//!
//! Sites count from 1, in [`Translation::sites`](crate::Translation::sites). Out of range, a view reads as zeros and
//! is not written, an array gives its first element, and the thread's `while` loops end.

use crate::Number;

/// How many threads' reports a log holds.
pub const REPORTS: usize = 64;
/// How many emissions it holds.
pub const RECORDS: usize = 1024;
/// The words of one.
pub const RECORD_WORDS: usize = 16;

/// A line that checks an index or emits values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// As `file:line`.
    pub place: String,
    /// The tag and the kinds of number of a `debug_values!`.
    pub emits: Option<(String, Vec<Number>)>,
}
