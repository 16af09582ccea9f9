//! Cuts a text file into chunks of whole lines, so that threads can parse them apart.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::mem;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use crate::{Error, Place, Progress};

/// Also the limit on a line's length.
const CHUNK_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(in crate::read) struct Chunk {
    pub(super) text: Vec<u8>,
    lines_before: u64,
}

impl Chunk {
    /// The number of the first line with any text at or after `offset`.
    pub(super) fn line_at(&self, offset: usize) -> u64 {
        let line_ends = self.text[offset..].iter().take_while(|&&byte| is_line_end(byte)).count();
        self.lines_before + count_lines(&self.text[..offset + line_ends]) + 1
    }

    /// Drops the first `bytes`, which must not end inside a CR LF.
    pub(super) fn skip(mut self, bytes: usize) -> Self {
        let bytes = bytes.min(self.text.len());
        self.lines_before += count_lines(&self.text[..bytes]);
        self.text.drain(..bytes);
        self
    }
}

pub(super) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// Counts LF, CR LF and CR alike.
fn count_lines(text: &[u8]) -> u64 {
    let Some((&first, rest)) = text.split_first() else { return 0 };
    let ends_line = |(&before, &byte): (&u8, &u8)| (byte == b'\r') | ((byte == b'\n') & (before != b'\r'));
    u64::from(is_line_end(first)) + text.iter().zip(rest).map(|pair| u64::from(ends_line(pair))).sum::<u64>()
}

pub(super) struct Chunks<'a> {
    path: PathBuf,
    /// Shares its cursor with `text`, and so tells how far the reading is.
    file: File,
    text: Box<dyn Read + Send>,
    /// The start of a line that the last chunk cut.
    rest: Vec<u8>,
    lines: u64,
    done: bool,
    progress: Progress<'a>,
}

impl<'a> Chunks<'a> {
    pub(super) fn open(path: &Path, gzip: bool, progress: Progress<'a>) -> Result<Self, Error> {
        let file = File::open(path).map_err(|cause| Error::new(path, cause))?;
        let source = file.try_clone().map_err(|cause| Error::new(path, cause))?;
        let text: Box<dyn Read + Send> =
            if gzip { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) };
        Ok(Self { path: path.to_owned(), file, text, rest: Vec::new(), lines: 0, done: false, progress })
    }

    fn fill(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        let wanted = CHUNK_BYTES - text.len();
        text.reserve_exact(wanted);
        self.text.by_ref().take(wanted as u64).read_to_end(text)?;
        (self.progress)(self.file.stream_position()? as f32 / self.file.metadata()?.len().max(1) as f32);
        Ok(())
    }

    fn cut(&mut self) -> Result<Chunk, Error> {
        let mut text = mem::take(&mut self.rest);
        if let Err(cause) = self.fill(&mut text) {
            let cause = format!("the file is truncated or corrupt from about here ({cause})");
            return Err(Error::new(&self.path, cause).at(Place::Line(self.lines + count_lines(&text) + 1)));
        }
        self.done = text.len() < CHUNK_BYTES;
        if !self.done {
            // A CR at the very end may be half of a CR LF.
            let whole = text.strip_suffix(b"\r").unwrap_or(&text);
            let Some(end) = whole.iter().rposition(|&byte| is_line_end(byte)) else {
                let cause = "the line is longer than 1 MiB";
                return Err(Error::new(&self.path, cause).at(Place::Line(self.lines + 1)));
            };
            self.rest = text.split_off(end + 1);
        }
        let lines_before = self.lines;
        self.lines += count_lines(&text);
        Ok(Chunk { text, lines_before })
    }
}

impl Iterator for Chunks<'_> {
    type Item = Result<Chunk, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.done).then(|| self.cut().inspect_err(|_| self.done = true))
    }
}
