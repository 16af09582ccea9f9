//! Range asymmetric numeral systems, with a state of 32 bits and words of 16. One thread codes one stream.
//!
//! A table has an entry for each field, context and token: the token's first slot times 2¹⁶, plus its slots.

use driftline_kernel::{Block, Faults, In, Out, Scatter, kernel};

use super::contexts::{CONTEXTS, Recent, STREAM_RECORDS, record_before};
use super::tokens::{TOKENS, base_of, plain_bits, shift_of, token_of};
use crate::model::record::{FIELDS, Record};
use crate::precision::Precision;

const SLOT_BITS: u32 = 12;
/// What the frequencies of a context add up to.
pub const SLOTS: u32 = 1 << SLOT_BITS;
/// The least state, with which a stream's coding starts and its decoding ends.
const LEAST_STATE: u32 = 1 << 16;
/// The most plain bits in one step.
const PIECE_BITS: u32 = 14;
/// A record takes at most 108 bits in tokens and 136 plain ones, and loses fewer than 12.
pub const MAX_STREAM_WORDS: u32 = 16 * STREAM_RECORDS + 2;
/// Records whose tokens one block counts.
pub const COUNTED_RECORDS: u32 = 1 << 14;
const FIELD_ENTRIES: usize = (CONTEXTS * TOKENS) as usize;

const BAD_STREAM: u32 = 2;

/// One block for each field of each stretch of records.
#[kernel]
pub fn count_tokens(block: Block, list: u32, records: In<Record>, totals: Scatter<u32>) {
    let mut counts = block.local::<u32, FIELD_ENTRIES>();
    let (field, first) = (block.index() % FIELDS, block.index() / FIELDS * COUNTED_RECORDS);
    block.phase(FIELD_ENTRIES as u32, |entry| counts.set(entry, 0));
    block.phase((records.len() - first).min(COUNTED_RECORDS), |step| {
        let recent = Recent::at(records, first + step);
        counts.fetch_add(recent.context(list, field) * TOKENS + token_of(recent.now.get(field)), 1);
    });
    // Every record is counted.
    block.phase(FIELD_ENTRIES as u32, |entry| {
        if counts.get(entry) > 0 {
            totals.add(field * FIELD_ENTRIES as u32 + entry, counts.get(entry));
        }
    });
}

/// Takes symbols last to first, and so writes its words in the reverse of the file's order.
struct Writer {
    state: u32,
    written: u32,
}

impl Writer {
    #[inline(always)]
    fn spill(&mut self, words: &mut Out<u16>) {
        words.set(self.written, self.state as u16);
        self.written += 1;
        self.state >>= 16;
    }

    #[inline(always)]
    fn put_token(&mut self, words: &mut Out<u16>, entry: u32) {
        let slots = entry & 0xffff;
        if self.state >> (32 - SLOT_BITS) >= slots {
            self.spill(words);
        }
        self.state = ((self.state / slots) << SLOT_BITS) + self.state % slots + (entry >> 16);
    }

    #[inline(always)]
    fn put_bits(&mut self, words: &mut Out<u16>, value: u32, bits: u32) {
        if bits > 0 {
            if self.state >> (32 - bits) != 0 {
                self.spill(words);
            }
            self.state = (self.state << bits) | (value & ((1 << bits) - 1));
        }
    }
}

/// One thread a stream.
#[kernel(block = 32)]
pub fn encode_streams(
    index: u32,
    list: u32,
    precision: Precision,
    table: In<u32>,
    records: In<Record>,
    mut words: Out<u16>,
    length: &mut u32,
) {
    let first = index * STREAM_RECORDS;
    let end = (first + STREAM_RECORDS).min(records.len());
    let mut writer = Writer { state: LEAST_STATE, written: 0 };
    let mut recent = Recent::at(records, end - 1);
    for place in (first..end).rev() {
        let third = record_before(records, place, 3);
        for field in (0..FIELDS).rev() {
            let value = recent.now.get(field);
            let token = token_of(value);
            let entry = table.at((field * CONTEXTS + recent.context(list, field)) * TOKENS + token);
            let bits = plain_bits(precision, field, token);
            let plain = value >> (shift_of(token) - bits);
            writer.put_bits(&mut words, plain >> PIECE_BITS, bits.saturating_sub(PIECE_BITS));
            writer.put_bits(&mut words, plain, bits.min(PIECE_BITS));
            writer.put_token(&mut words, entry);
        }
        recent = Recent { now: recent.last, last: recent.second, second: third };
    }
    writer.spill(&mut words);
    writer.spill(&mut words);
    *length = writer.written;
}

/// One block a stream: puts its length among the first words, and its own words after all of those.
#[kernel(block = 128)]
pub fn pack_streams(block: Block, starts: In<u32>, written: In<u16>, packed: Scatter<u16>) {
    let (index, streams) = (block.index(), starts.len() - 1);
    let length = starts.at(index + 1) - starts.at(index);
    block.phase(length, |word| {
        packed
            .set(streams + starts.at(index) + word, written.at(index * MAX_STREAM_WORDS + length - 1 - word));
        if word == 0 {
            packed.set(index, length as u16);
        }
    });
}

/// One block a context: the token of each of its slots.
#[kernel]
pub fn spread_tokens(block: Block, table: In<u32>, mut tokens: Out<u8>) {
    block.phase(TOKENS, |token| {
        let entry = table.at(block.index() * TOKENS + token);
        for slot in 0..(entry & 0xffff) {
            tokens.set((entry >> 16) + slot, token as u8);
        }
    });
}

/// Past its end, a stream reads as zeros.
struct Reader {
    state: u32,
    place: u32,
    end: u32,
}

impl Reader {
    #[inline(always)]
    fn refill(&mut self, words: In<u16>) {
        if self.state < LEAST_STATE {
            let word = if self.place < self.end { u32::from(words.at(self.place)) } else { 0 };
            self.state = (self.state << 16) | word;
            self.place += 1;
        }
    }

    #[inline(always)]
    fn take_token(&mut self, words: In<u16>, table: In<u32>, tokens: In<u8>, context: u32) -> u32 {
        let slot = self.state % SLOTS;
        let token = u32::from(tokens.at(context * SLOTS + slot));
        let entry = table.at(context * TOKENS + token);
        self.state = (entry & 0xffff) * (self.state >> SLOT_BITS) + (slot - (entry >> 16));
        self.refill(words);
        token
    }

    #[inline(always)]
    fn take_bits(&mut self, words: In<u16>, bits: u32) -> u32 {
        let value = self.state & ((1 << bits) - 1);
        if bits > 0 {
            self.state >>= bits;
            self.refill(words);
        }
        value
    }
}

/// One thread a stream, whose words lie from its start to the next one's.
#[kernel(block = 32)]
pub fn decode_streams(
    index: u32,
    list: u32,
    precision: Precision,
    table: In<u32>,
    tokens: In<u8>,
    starts: In<u32>,
    words: In<u16>,
    records: Scatter<Record>,
    faults: Faults,
) {
    let (start, first) = (starts.at(index), index * STREAM_RECORDS);
    let state = (u32::from(words.at(start)) << 16) | u32::from(words.at(start + 1));
    let mut reader = Reader { state, place: start + 2, end: starts.at(index + 1) };
    let mut recent = Recent::default();
    for place in first..(first + STREAM_RECORDS).min(records.len()) {
        for field in 0..FIELDS {
            let token =
                reader.take_token(words, table, tokens, field * CONTEXTS + recent.context(list, field));
            let bits = plain_bits(precision, field, token);
            let low = reader.take_bits(words, bits.min(PIECE_BITS));
            let high = reader.take_bits(words, bits.saturating_sub(PIECE_BITS));
            recent
                .now
                .set(field, base_of(token) | (((high << PIECE_BITS) | low) << (shift_of(token) - bits)));
        }
        records.set(place, recent.now);
        recent = Recent { now: recent.now, last: recent.now, second: recent.last };
    }
    if reader.state != LEAST_STATE || reader.place != reader.end {
        faults.report(BAD_STREAM, index, 0, 0);
    }
}
