//! From a list of records to its table and streams, and back.

pub mod contexts;
pub mod rans;
mod table;
mod tokens;

use std::sync::Arc;

use driftline_runtime::primitives::offsets;
use driftline_runtime::{Buffer, HostBuffer, Segments, Stream};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::error::{Error, Result};
use crate::model::record::{FIELDS, Record};
use crate::precision::Precision;
use contexts::STREAM_RECORDS;
use rans::*;
use table::{ALL_CONTEXTS, ENTRIES, Table};

/// A list as the file has it.
pub struct Coded {
    pub records: u32,
    pub table: Vec<u8>,
    /// The length of each stream, and then the streams.
    pub words: Arc<HostBuffer<u16>>,
}

/// The coded list, and the bits that each field takes in it.
pub fn encode(
    stream: &Stream,
    list: u32,
    precision: Precision,
    records: Buffer<Record>,
) -> Result<(Coded, [f64; FIELDS as usize])> {
    let (count, mut counts) = (records.len(), stream.zeros(ENTRIES)?);
    count_tokens::launch(stream, count.div_ceil(COUNTED_RECORDS) * FIELDS, list, &records, &mut counts)?;
    let counts = stream.read(&counts)?;
    let table = Table::from_counts(&counts);

    let (streams, entries) = (count.div_ceil(STREAM_RECORDS), stream.upload(&table.entries())?);
    let (mut written, mut lengths) = (stream.buffer(streams * MAX_STREAM_WORDS)?, stream.buffer(streams)?);
    let each = Segments::fixed(&mut written, MAX_STREAM_WORDS);
    encode_streams::launch(stream, streams, list, precision, &entries, &records, each, &mut lengths)?;
    drop(records);
    let (bits, table) = (table.bits(&counts, precision), table.to_bytes());
    let (starts, words) = offsets(stream, &lengths)?;
    let mut packed = stream.buffer(streams + words)?;
    pack_streams::launch(stream, streams, &starts, &written, &mut packed)?;
    Ok((Coded { records: count, table, words: stream.download(&packed)?.wait()?.into() }, bits))
}

impl Coded {
    pub fn checksum(&self) -> u64 {
        xxh3_64_with_seed(bytemuck::cast_slice(&self.words[..]), xxh3_64(&self.table))
    }

    /// A stream that does not end as it should is a fault, which the next `synchronize` returns.
    pub fn decode(&self, stream: &Stream, list: u32, precision: Precision) -> Result<Buffer<Record>> {
        let table =
            Table::from_bytes(&self.table).ok_or(Error::damaged("a table of frequencies is wrong"))?;
        let starts = self.starts().ok_or(Error::damaged("the lengths of its streams do not add up"))?;
        let streams = starts.len() as u32 - 1;
        let (entries, starts) = (stream.upload(&table.entries())?, stream.upload(&starts)?);
        let mut tokens = stream.buffer(ALL_CONTEXTS * SLOTS)?;
        spread_tokens::launch(stream, ALL_CONTEXTS, &entries, Segments::fixed(&mut tokens, SLOTS))?;
        let (words, mut records) = (stream.upload_shared(&self.words)?, stream.buffer(self.records)?);
        decode_streams::launch(
            stream,
            streams,
            list,
            precision,
            &entries,
            &tokens,
            &starts,
            &words,
            &mut records,
        )?;
        Ok(records)
    }

    /// Each stream's first word, and the end of the last.
    fn starts(&self) -> Option<Vec<u32>> {
        let mut end = self.records.div_ceil(STREAM_RECORDS);
        let mut starts = vec![end];
        for &length in self.words.get(..end as usize)? {
            end += Some(u32::from(length)).filter(|length| (2..=MAX_STREAM_WORDS).contains(length))?;
            starts.push(end);
        }
        (end as usize == self.words.len()).then_some(starts)
    }
}
