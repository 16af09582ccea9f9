//! A fast decoder for what pyarrow writes by default: numbers as indices into a dictionary.
//!
//! It takes half the time of the general decoder, which is most of loading a frame. It gives up,
//! with `None`, at a null, at damage and at whatever else it does not expect.

use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;

use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type, UInt32Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, PrimitiveArray};
use arrow_schema::DataType;
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

/// Packed indices come in groups of this many.
const GROUP: usize = 8;
/// Each index is read as the four bytes in which it starts.
const WORD: usize = size_of::<u32>();
/// A larger column chunk is left to the general decoder, which holds a page at a time.
const MAX_CHUNK_BYTES: u64 = 64 << 20;

/// One column of one row group.
pub(super) trait Decoder {
    /// The next values.
    fn take(&mut self, rows: usize) -> Option<ArrayRef>;
    /// Whether no value is left.
    fn is_done(&mut self) -> bool;
}

pub(super) fn open(
    file: &File,
    chunk: &ColumnChunkMetaData,
    holds: &DataType,
    rows: usize,
) -> Option<Box<dyn Decoder>> {
    use DataType::{Float32, Float64, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32};
    chunk.dictionary_page_offset()?;
    match holds {
        Int8 | Int16 | Int32 | UInt8 | UInt16 => {
            Column::<Int32Type, 4>::open(file, chunk, rows, i32::from_le_bytes)
        }
        UInt32 => Column::<UInt32Type, 4>::open(file, chunk, rows, u32::from_le_bytes),
        Int64 => Column::<Int64Type, 8>::open(file, chunk, rows, i64::from_le_bytes),
        Float32 => Column::<Float32Type, 4>::open(file, chunk, rows, f32::from_le_bytes),
        Float64 => Column::<Float64Type, 8>::open(file, chunk, rows, f64::from_le_bytes),
        _ => None,
    }
}

/// A stretch of a file, fetched by one system call instead of eight for each page.
struct Stretch {
    start: u64,
    bytes: Bytes,
}

impl Stretch {
    fn read(mut file: &File, (start, length): (u64, u64)) -> Option<Self> {
        let mut bytes = Vec::with_capacity((length <= MAX_CHUNK_BYTES).then_some(length as usize)?);
        file.seek(SeekFrom::Start(start)).ok()?;
        file.take(length).read_to_end(&mut bytes).ok()?;
        Some(Self { start, bytes: bytes.into() })
    }
}

impl Length for Stretch {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for Stretch {
    type T = Cursor<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        self.get_bytes(start, self.len().saturating_sub(start) as usize).map(Cursor::new)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.bytes.get_bytes(start - self.start, length)
    }
}

enum Run<T> {
    Repeated(T),
    Packed,
    /// Values in place of indices, once the writer's dictionary is full.
    Plain,
}

struct Column<T: ArrowPrimitiveType, const BYTES: usize> {
    pages: SerializedPageReader<Stretch>,
    nullable: bool,
    parse: fn([u8; BYTES]) -> T::Native,
    dictionary: Vec<T::Native>,
    /// The values of the present page, and a spare word.
    page: Vec<u8>,
    position: usize,
    width: usize,
    /// Values of the page beyond the present run.
    page_left: usize,
    run: Run<T::Native>,
    run_left: usize,
    /// The end of a group that the last batch had no room for.
    spare: Vec<T::Native>,
}

impl<T: ArrowPrimitiveType, const BYTES: usize> Column<T, BYTES> {
    fn open(
        file: &File,
        chunk: &ColumnChunkMetaData,
        rows: usize,
        parse: fn([u8; BYTES]) -> T::Native,
    ) -> Option<Box<dyn Decoder>> {
        let stretch = Arc::new(Stretch::read(file, chunk.byte_range())?);
        let mut pages = SerializedPageReader::new(stretch, chunk, rows, None).ok()?;
        let Page::DictionaryPage { buf, num_values, .. } = pages.get_next_page().ok()?? else { return None };
        Some(Box::new(Self {
            pages,
            nullable: chunk.column_descr().max_def_level() > 0,
            parse,
            dictionary: buf.as_chunks().0.get(..num_values as usize)?.iter().copied().map(parse).collect(),
            page: Vec::new(),
            position: 0,
            width: 0,
            page_left: 0,
            run: Run::Plain,
            run_left: 0,
            spare: Vec::new(),
        }))
    }

    fn next_page(&mut self) -> Option<()> {
        let page = self.pages.get_next_page().ok()??;
        let rows = page.num_values() as usize;
        let values = match &page {
            Page::DataPage { buf, .. } if !self.nullable => buf,
            Page::DataPage { buf, def_level_encoding: Encoding::RLE, .. } => {
                let (length, rest) = buf.split_first_chunk()?;
                after_levels(rest, u32::from_le_bytes(*length), rows)?
            }
            Page::DataPageV2 { buf, def_levels_byte_len: 0, rep_levels_byte_len: 0, .. }
                if !self.nullable =>
            {
                buf
            }
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len: 0, .. } => {
                after_levels(buf, *def_levels_byte_len, rows)?
            }
            _ => return None,
        };
        self.page.clear();
        self.page.extend(values);
        self.page.extend([0; WORD]);
        match page.encoding() {
            Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY => {
                (self.width, self.position, self.page_left) = (self.page[0].into(), 1, rows);
            }
            Encoding::PLAIN => (self.run, self.position, self.run_left) = (Run::Plain, 0, rows),
            _ => return None,
        }
        Some(())
    }

    fn next_run(&mut self) -> Option<()> {
        let (header, length) = varint(self.page.get(self.position..)?)?;
        self.position += length;
        let mut count = header >> 1;
        if header & 1 == 1 {
            (self.run, count) = (Run::Packed, count * GROUP);
        } else {
            let bytes = advance(&self.page, &mut self.position, self.width.div_ceil(8))?;
            let index =
                bytes[..bytes.len() - WORD].iter().rfold(0, |index, &byte| index << 8 | usize::from(byte));
            self.run = Run::Repeated(*self.dictionary.get(index)?);
        }
        self.run_left = count.min(self.page_left);
        self.page_left -= self.run_left;
        Some(())
    }

    /// Adds at least `count` values of the present run.
    fn extend(&mut self, values: &mut Vec<T::Native>, count: usize) -> Option<()> {
        let start = values.len();
        match self.run {
            Run::Repeated(value) => values.resize(start + count, value),
            Run::Plain => {
                let bytes = advance(&self.page, &mut self.position, count * BYTES)?;
                values.extend(bytes.as_chunks().0[..count].iter().copied().map(self.parse));
            }
            Run::Packed => {
                let groups = count.div_ceil(GROUP);
                let bytes = advance(&self.page, &mut self.position, groups * self.width)?;
                values.resize(start + groups * GROUP, T::default_value());
                unpack(self.width, bytes, &self.dictionary, values[start..].as_chunks_mut().0)?;
                values.truncate(start + self.run_left);
            }
        }
        self.run_left -= values.len() - start;
        Some(())
    }
}

impl<T: ArrowPrimitiveType, const BYTES: usize> Decoder for Column<T, BYTES> {
    fn take(&mut self, rows: usize) -> Option<ArrayRef> {
        let mut values = Vec::with_capacity(rows + GROUP);
        values.append(&mut self.spare);
        while values.len() < rows {
            match (self.run_left, self.page_left) {
                (0, 0) => self.next_page(),
                (0, _) => self.next_run(),
                (left, _) => {
                    let count = left.min(rows - values.len());
                    self.extend(&mut values, count)
                }
            }?;
        }
        self.spare.extend(values.drain(rows..));
        Some(Arc::new(PrimitiveArray::<T>::new(values.into(), None)))
    }

    fn is_done(&mut self) -> bool {
        self.spare.len() + self.run_left + self.page_left == 0
            && matches!(self.pages.get_next_page(), Ok(None))
    }
}

/// A page's values, if it has no null: its levels are then one run of ones.
fn after_levels(page: &[u8], level_bytes: u32, rows: usize) -> Option<&[u8]> {
    let (levels, values) = page.split_at_checked(level_bytes as usize)?;
    let (header, length) = varint(levels)?;
    (header == rows << 1 && levels[length..] == [1]).then_some(values)
}

/// Takes the next bytes of a page; they come with a word more.
fn advance<'a>(page: &'a [u8], position: &mut usize, length: usize) -> Option<&'a [u8]> {
    *position += length;
    page.get(*position - length..*position + WORD)
}

/// A number of seven bits a byte, and its length.
fn varint(bytes: &[u8]) -> Option<(usize, usize)> {
    let length = 1 + bytes.iter().take(5).position(|&byte| byte < 0x80)?;
    Some((bytes[..length].iter().rfold(0, |value, &byte| value << 7 | usize::from(byte & 0x7f)), length))
}

/// Picks the loop that has the width as a constant.
fn unpack<T: Copy>(width: usize, bytes: &[u8], dictionary: &[T], groups: &mut [[T; GROUP]]) -> Option<()> {
    macro_rules! widths {
        ($($width:literal)*) => {
            match width {
                $($width => look_up::<T, $width>(bytes, dictionary, groups),)*
                _ => None,
            }
        };
    }
    widths!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20)
}

fn look_up<T: Copy, const WIDTH: usize>(
    bytes: &[u8],
    dictionary: &[T],
    groups: &mut [[T; GROUP]],
) -> Option<()> {
    for (number, group) in groups.iter_mut().enumerate() {
        let bytes = &bytes[number * WIDTH..][..WIDTH + WORD];
        for (place, value) in group.iter_mut().enumerate() {
            let word = u32::from_le_bytes(*bytes[place * WIDTH / 8..].first_chunk()?);
            *value = *dictionary.get((word >> (place * WIDTH % 8)) as usize & ((1 << WIDTH) - 1))?;
        }
    }
    Some(())
}
