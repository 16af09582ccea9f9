//! Which table of frequencies codes a field. It follows from the fields before, and from the last two records.

use driftline_kernel::In;

use super::tokens::token_of;
use crate::model::record::*;
use crate::precision::bit_length;

/// For each field. Their counters just fill a block's memory.
pub const CONTEXTS: u32 = 32;
/// Records in a stream.
pub const STREAM_RECORDS: u32 = 256;

/// Three records in a row. Those before their stream's start are all zeros.
#[derive(Clone, Copy, Default)]
pub struct Recent {
    pub now: Record,
    pub last: Record,
    pub second: Record,
}

/// The record so many before `index`.
#[inline(always)]
pub fn record_before(records: In<Record>, index: u32, back: u32) -> Record {
    if index % STREAM_RECORDS >= back { records.at(index - back) } else { Record::default() }
}

impl Recent {
    #[inline(always)]
    pub fn at(records: In<Record>, index: u32) -> Recent {
        let (last, second) = (record_before(records, index, 1), record_before(records, index, 2));
        Recent { now: records.at(index), last, second }
    }

    #[inline(always)]
    fn usual(&self, field: u32) -> u32 {
        (self.last.get(field) >> 1) + (self.second.get(field) >> 1)
    }

    #[inline(always)]
    pub fn context(&self, list: u32, field: u32) -> u32 {
        let Recent { now, last, second } = *self;
        let is_split = u32::from(now.flags & 3 != 0);
        let shape = if now.flags & 8 != 0 { 2 } else { is_split };
        // Classes of charge are cyclic, so that they suit any gain.
        match field {
            LINK => last.link + 2 * second.link,
            STEP => last.step.min(3) + 4 * second.step.min(1) + 8 * now.link,
            FLAGS => (last.flags & 15) + 16 * now.step.min(1),
            TOTAL => 10 * shape + (token_of(self.usual(TOTAL)) / 4) % 10,
            PAD_WIDTH | TIME_WIDTH => 10 * shape + (self.usual(field) / 3).min(9),
            PEAK => {
                let area = token_of(u32::from(now.pad_width) + 16) + token_of(u32::from(now.time_width) + 16);
                ((token_of(now.total) + 128 - area) / 2) % 32
            }
            _ if list == FOLLOWERS => self.residual_context(field, is_split),
            TIME if now.step > 0 => 31,
            TIME => 16 * is_split + bit_length(self.usual(TIME)).min(14),
            _ => 16 * u32::from(now.step > 0 || now.time < 64) + (last.pad >> 9).min(15),
        }
    }

    /// A young track misses by more, and so does one that has just done so.
    #[inline(always)]
    fn residual_context(&self, field: u32, is_split: u32) -> u32 {
        if self.now.link + self.last.link + self.second.link > 0 {
            return if self.now.link > 0 { 28 } else { 30 - self.last.link };
        }
        let is_faint = u32::from(self.now.total < self.usual(TOTAL));
        4 * (bit_length(self.usual(field)).clamp(2, 8) - 2) + 2 * (is_split | self.now.step.min(1)) + is_faint
    }
}
