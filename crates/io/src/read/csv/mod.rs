//! CSV files, one chunk of lines at a time.

mod chunks;
mod layout;
mod number;

use std::path::{Path, PathBuf};

use csv::ByteRecord;

use self::chunks::{Chunk, Chunks};
use self::layout::Layout;
use self::number::Parsed;
use super::{Batch, Flaw, Selected};
use crate::{Error, Progress};

pub(super) struct CsvFile {
    path: PathBuf,
    gzip: bool,
    layout: Layout,
}

impl CsvFile {
    pub(super) fn open(path: &Path, gzip: bool, known: &[&str]) -> Result<Self, Error> {
        let start = Chunks::open(path, gzip, &|_| {})?.next().transpose()?.unwrap_or_default();
        let layout = Layout::find(path, &start, known)?;
        Ok(Self { path: path.to_owned(), gzip, layout })
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.layout.names.clone()
    }

    /// The text below the header.
    pub(super) fn chunks(
        &self,
        progress: Progress,
    ) -> Result<impl Iterator<Item = Result<Chunk, Error>> + Send, Error> {
        let mut header_bytes = self.layout.data_start;
        let chunks = Chunks::open(&self.path, self.gzip, progress)?;
        Ok(chunks.map(move |chunk| Ok(chunk?.skip(std::mem::take(&mut header_bytes)))))
    }

    pub(super) fn batch(&self, chunk: &Chunk, columns: &[Selected]) -> Result<Batch, Flaw> {
        let mut parsed: Vec<_> = columns.iter().map(|_| Parsed::default()).collect();
        let (mut records, mut record) = (self.layout.records(&chunk.text), ByteRecord::new());
        let mut rows = 0;
        while records.next(&mut record) {
            self.layout.check(&record).map_err(|cause| Flaw { row: rows, column: None, cause })?;
            for (&(name, position), parsed) in columns.iter().zip(&mut parsed) {
                let pushed = parsed.push(&record[position], self.layout.decimal_comma);
                pushed.map_err(|cause| Flaw::new(rows, name, cause))?;
            }
            rows += 1;
        }
        let columns = columns.iter().zip(parsed).map(|(&(name, _), parsed)| (name, parsed.into_array()));
        Ok(Batch::new(rows, columns.collect()))
    }

    pub(super) fn line_of(&self, row: u64) -> Option<u64> {
        let (mut record, mut rows) = (ByteRecord::new(), 0);
        for chunk in self.chunks(&|_| {}).ok()? {
            let chunk = chunk.ok()?;
            let mut records = self.layout.records(&chunk.text);
            while records.next(&mut record) {
                if rows == row {
                    return Some(chunk.line_at(records.start));
                }
                rows += 1;
            }
        }
        None
    }
}
