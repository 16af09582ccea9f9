//! Encodes a column of small codes as a Parquet dictionary column.
//!
//! The code is the index into the dictionary, so nothing is hashed or compressed: the cost is that
//! of packing bits.

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::table::Coding;

/// Values in one run, which repeats a value or packs all; a multiple of 8.
const RUN: usize = 512;

/// One column of one row group.
pub(super) struct CodedChunk {
    /// Rows and content.
    pages: Vec<(u32, Vec<u8>)>,
    least: u32,
    most: u32,
}

impl CodedChunk {
    pub(super) fn new() -> Self {
        Self { pages: Vec::new(), least: u32::MAX, most: 0 }
    }

    /// Adds a page in the format's hybrid of repeated and bit-packed runs.
    pub(super) fn push(&mut self, codes: &[u32]) {
        let span = |(least, most): (u32, u32), &code: &u32| (least.min(code), most.max(code));
        (self.least, self.most) = codes.iter().fold((self.least, self.most), span);
        let width = (u32::BITS - self.most.leading_zeros()).max(1) as usize;
        let mut page = vec![width as u8];
        for run in codes.chunks(RUN) {
            if run.iter().all(|&code| code == run[0]) {
                push_varint(&mut page, run.len() << 1);
                page.extend(&run[0].to_le_bytes()[..width.div_ceil(8)]);
            } else {
                push_varint(&mut page, (run.len().div_ceil(8) << 1) | 1);
                push_packed(&mut page, run, width);
            }
        }
        self.pages.push((codes.len() as u32, page));
    }

    /// The chunk as the file will have it, and its entry in the footer.
    pub(super) fn finish(
        self,
        coding: &Coding,
        column: ColumnDescPtr,
    ) -> Result<(Bytes, ColumnCloseResult), ParquetError> {
        let values = (coding.values)(&(0..=self.most).collect::<Vec<_>>());
        let dictionary = Page::DictionaryPage {
            buf: Bytes::copy_from_slice(values.to_data().buffers()[0].as_slice()),
            num_values: self.most + 1,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        };
        let rows: u32 = self.pages.iter().map(|(rows, _)| rows).sum();
        let mut sink = TrackedWrite::new(Vec::new());
        let mut writer = SerializedPageWriter::new(&mut sink);
        let mut write = |page: Page| {
            let size = page.buffer().len();
            writer.write_page(CompressedPage::new(page, size))
        };
        let data_start = write(dictionary)?.bytes_written;
        for (num_values, page) in self.pages {
            write(Page::DataPage {
                buf: page.into(),
                num_values,
                encoding: Encoding::RLE_DICTIONARY,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics: None,
            })?;
        }
        let bytes = Bytes::from(sink.into_inner()?);
        let mut metadata = ColumnChunkMetaData::builder(column)
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
            .set_num_values(rows.into())
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(bytes.len() as i64)
            .set_dictionary_page_offset(Some(0))
            .set_data_page_offset(data_start as i64);
        if let Some(values) = values.as_primitive_opt::<Int32Type>() {
            let [least, most] = [self.least, self.most].map(|code| Some(values.value(code as usize)));
            metadata = metadata.set_statistics(Statistics::int32(least, most, None, Some(0), false));
        }
        let entry = ColumnCloseResult {
            bytes_written: bytes.len() as u64,
            rows_written: rows.into(),
            metadata: metadata.build()?,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        Ok((bytes, entry))
    }
}

fn push_varint(page: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        page.push(value as u8 | 0x80);
        value >>= 7;
    }
    page.push(value as u8);
}

/// `width` bits for each code, from the lowest bit, filled up with zeros to a multiple of 8 codes.
fn push_packed(page: &mut Vec<u8>, codes: &[u32], width: usize) {
    let (start, length) = (page.len(), codes.len().div_ceil(8) * width);
    page.resize(start + length + size_of::<u64>(), 0);
    let bytes = &mut page[start..];
    // A word has room for four narrow codes, beside the bits left from the step before.
    if width <= 14 && codes.len().is_multiple_of(4) {
        let join = |four: &[u32; 4]| four.iter().rfold(0, |bits, &code| bits << width | u64::from(code));
        store_fields(bytes, codes.as_chunks().0.iter().map(join), 4 * width);
    } else {
        store_fields(bytes, codes.iter().map(|&code| code.into()), width);
    }
    page.truncate(start + length);
}

/// Each step stores a whole word, which needs no branch, and a word of room at the end.
fn store_fields(bytes: &mut [u8], fields: impl Iterator<Item = u64>, width: usize) {
    let (mut word, mut bit) = (0, 0);
    for field in fields {
        word |= field << (bit % 8);
        bytes[bit / 8..][..size_of::<u64>()].copy_from_slice(&word.to_le_bytes());
        word >>= (bit % 8 + width) / 8 * 8;
        bit += width;
    }
}
