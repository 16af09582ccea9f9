//! Finds the header, separator and decimal mark of a CSV file, and splits its lines into cells.

use std::path::Path;

use csv::ByteRecord;

use super::chunks::{Chunk, is_line_end};
use super::number::{is_number, trim, uses_decimal_comma};
use crate::read::normalise;
use crate::{Error, Place};

/// In rising order of preference.
const SEPARATORS: [u8; 5] = *b" |\t;,";
/// The header must be among this many first lines with any text.
const HEADER_LINES: usize = 1000;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Layout {
    /// Without unnamed columns at the end.
    pub(super) names: Vec<String>,
    /// Offset of the first byte below the header.
    pub(super) data_start: usize,
    pub(super) decimal_comma: bool,
    separator: u8,
}

impl Layout {
    /// The header is the last line above the numbers that holds two of the `known` names. Failing that, one will do,
    /// so that the reader can name the column that is missing.
    pub(super) fn find(path: &Path, start: &Chunk, known: &[&str]) -> Result<Self, Error> {
        let text = &start.text;
        if text.trim_ascii().is_empty() {
            return Err(Error::new(path, "the file is empty; even a table with no rows has a header"));
        }
        let Some(mut layout) = [2, 1].into_iter().find_map(|least| Self::header(text, known, least)) else {
            let cause = if text.contains(&0) {
                "not UTF-8 text; save it as \"CSV UTF-8\"".to_owned()
            } else {
                format!("no header line names the columns (known: {})", known.join(", "))
            };
            return Err(Error::new(path, cause));
        };
        let mut above = lines(text).take_while(|(offset, line)| offset + line.len() < layout.data_start);
        let is_row = |line: &[u8]| !line.starts_with(b"#") && layout.numbers_in(line) >= layout.names.len();
        if let Some((offset, _)) = above.find(|(_, line)| is_row(line)) {
            let error = Error::new(path, "a row of numbers stands above the header");
            return Err(error.at(Place::Line(start.line_at(offset))));
        }
        drop(above);
        layout.data_start += text[layout.data_start..].iter().take_while(|&&byte| is_line_end(byte)).count();
        layout.decimal_comma = layout.has_decimal_commas(&text[layout.data_start..], known);
        Ok(layout)
    }

    /// The last line above the numbers that holds at least so many of the `known` names.
    fn header(text: &[u8], known: &[&str], least: usize) -> Option<Self> {
        let mut header: Option<(Self, bool)> = None;
        for (offset, line) in lines(text).take(HEADER_LINES) {
            let is_comment = line.trim_ascii().starts_with(b"#");
            // A header may itself be a comment, as NumPy writes it, but a proper one goes first.
            if is_comment && header.as_ref().is_some_and(|(_, commented)| !commented) {
                continue;
            }
            if let Some(layout) = Self::from_header(line, offset + line.len(), known, least) {
                header = Some((layout, is_comment));
            } else if !is_comment && header.as_ref().is_some_and(|(layout, _)| layout.numbers_in(line) >= 2) {
                break;
            }
        }
        header.map(|(layout, _)| layout)
    }

    pub(super) fn records<'a>(&self, text: &'a [u8]) -> Records<'a> {
        Records::new(text, self.separator, self.names.len())
    }

    /// Refuses a line whose cells cannot be matched with the header's.
    pub(super) fn check(&self, record: &ByteRecord) -> Result<(), String> {
        // Otherwise a stray quote would swallow the rows below it.
        if record.as_slice().iter().any(|&byte| is_line_end(byte)) {
            return Err("a quote is not closed on this line".to_owned());
        }
        let (cells, columns) = (record.len(), self.names.len());
        if cells < columns || (columns..cells).any(|cell| !trim(&record[cell]).is_empty()) {
            let plural = if cells == 1 { "" } else { "s" };
            return Err(format!("the line has {cells} cell{plural}, but the header has {columns}"));
        }
        Ok(())
    }

    fn from_header(line: &[u8], data_start: usize, known: &[&str], least: usize) -> Option<Self> {
        let marks = line.iter().take_while(|byte| b"# ".contains(byte)).count();
        let split = |separator| {
            let name = |cell| normalise(&String::from_utf8_lossy(trim(cell)));
            let cells = cells(&line[marks..], separator);
            let mut names: Vec<_> = cells.iter().map(name).collect();
            names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
            Self { names, data_start, decimal_comma: false, separator }
        };
        let matches =
            |layout: &Self| layout.names.iter().filter(|name| known.contains(&name.as_str())).count();
        SEPARATORS.into_iter().map(split).max_by_key(matches).filter(|layout| matches(layout) >= least)
    }

    fn numbers_in(&self, line: &[u8]) -> usize {
        cells(line, self.separator).iter().filter(|cell| is_number(cell)).count()
    }

    fn has_decimal_commas(&self, text: &[u8], known: &[&str]) -> bool {
        let (mut records, mut record) = (self.records(text), ByteRecord::new());
        let mut sample = ByteRecord::new();
        while records.next(&mut record) {
            let cells = record.iter().zip(&self.names).filter(|(_, name)| known.contains(&name.as_str()));
            sample.extend(cells.map(|(cell, _)| trim(cell)));
        }
        uses_decimal_comma(&sample, self.separator)
    }
}

/// The lines that hold any text, each with its offset.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let lines = text[next..].split(|&byte| is_line_end(byte)).map(move |line| {
        let offset = next;
        next += line.len() + 1;
        (offset, line)
    });
    lines.filter(|(_, line)| !line.is_empty())
}

fn cells(line: &[u8], separator: u8) -> ByteRecord {
    let mut record = ByteRecord::new();
    Records::new(line, separator, 0).read(&mut record);
    record
}

/// The lines of some text that are neither empty nor comments.
pub(super) struct Records<'a> {
    reader: csv::Reader<&'a [u8]>,
    separator: u8,
    columns: usize,
    /// Offset of the latest line, or of the line ends before it.
    pub(super) start: usize,
}

impl<'a> Records<'a> {
    fn new(text: &'a [u8], separator: u8, columns: usize) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator);
        Self { reader: builder.from_reader(text), separator, columns, start: 0 }
    }

    pub(super) fn next(&mut self, record: &mut ByteRecord) -> bool {
        while self.read(record) {
            if !self.is_skipped(record) {
                return true;
            }
        }
        false
    }

    fn is_skipped(&self, record: &ByteRecord) -> bool {
        let text = record.as_slice().trim_ascii();
        // A full row that starts with `#N/A` is bad data, not a comment.
        let is_comment = text.starts_with(b"# ") || (text.starts_with(b"#") && record.len() != self.columns);
        text.is_empty() || (is_comment && !text.iter().any(|&byte| is_line_end(byte)))
    }

    fn read(&mut self, record: &mut ByteRecord) -> bool {
        self.start = self.reader.position().byte() as usize;
        // A flexible reader of bytes in memory has no way to fail.
        let found = self.reader.read_byte_record(record).unwrap_or(false);
        if self.separator == b' ' && record.iter().any(<[u8]>::is_empty) {
            *record = record.iter().filter(|cell| !cell.is_empty()).collect();
        }
        found
    }
}
