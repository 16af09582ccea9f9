//! Counts and fills the buckets. Neighbours in a file lie in few buckets, so a block sums its digits in block memory,
//! and asks device memory once for each bucket.

use driftline_kernel::{Block, In, Local, Scatter, kernel, phases};

use super::tiles::{Binned, Buckets, Columns, NoiseWatch, Tiling};
use crate::digits::format::DigitFormat;
use crate::records::NONE;
use crate::tally::kinds::NOISY_PADS;

/// Consecutive digits that one block takes.
pub const BLOCKFUL: usize = 2048;
/// Buckets that it can sum at once.
const SEATS: usize = 1024;

/// A block's digits.
#[derive(Clone, Copy)]
struct Blockful<'a> {
    format: DigitFormat,
    columns: Columns,
    tiling: Tiling,
    low: In<'a, u32>,
    middle: In<'a, u16>,
    top: In<'a, u16>,
    first: u32,
}

impl Blockful<'_> {
    #[inline(always)]
    fn len(&self) -> u32 {
        (self.low.len() - self.first).min(BLOCKFUL as u32)
    }

    #[inline(always)]
    fn digit(&self, at: u32) -> Binned {
        Binned::new(
            self.columns,
            self.tiling,
            self.format.load(self.low, self.middle, self.top, self.first + at),
        )
    }
}

#[inline(always)]
fn seat_of(bucket: u32) -> u32 {
    bucket.wrapping_mul(0x9e37_79b1) >> (u32::BITS - (SEATS as u32).trailing_zeros())
}

/// Gives each seat to one of the buckets that want it, and counts that bucket's digits. A digit's ticket is its
/// place among those, or `NONE` if its bucket has no seat.
#[phases]
fn seat_buckets(
    block: Block,
    digits: Blockful,
    owners: &mut Local<u32, SEATS>,
    counts: &mut Local<u32, SEATS>,
    tickets: &mut Local<u32, BLOCKFUL>,
) {
    block.phase(SEATS as u32, |seat| {
        owners.set(seat, NONE);
        counts.set(seat, 0);
    });
    block.phase(digits.len(), |at| {
        let bucket = digits.digit(at).bucket;
        tickets.set(at, bucket);
        if bucket != NONE {
            owners.min(seat_of(bucket), bucket);
        }
    });
    // Every seat has its owner.
    block.phase(digits.len(), |at| {
        let bucket = tickets.get(at);
        let is_seated = (bucket != NONE) & (owners.get(seat_of(bucket)) == bucket);
        tickets.set(at, if is_seated { counts.fetch_add(seat_of(bucket), 1) } else { NONE });
    });
}

/// One block a blockful: counts the digits of each bucket, and the watched ones of each pad.
#[kernel]
pub fn count_bucket_digits(
    block: Block,
    format: DigitFormat,
    columns: Columns,
    tiling: Tiling,
    watch: NoiseWatch,
    low: In<u32>,
    middle: In<u16>,
    top: In<u16>,
    bucket_counts: Scatter<u32>,
    pad_counts: Scatter<u32>,
) {
    let mut owners = block.local::<u32, SEATS>();
    let mut counts = block.local::<u32, SEATS>();
    let mut tickets = block.local::<u32, BLOCKFUL>();
    let digits =
        Blockful { format, columns, tiling, low, middle, top, first: block.index() * BLOCKFUL as u32 };
    seat_buckets(block, digits, &mut owners, &mut counts, &mut tickets);
    block.phase(digits.len(), |at| {
        let digit = digits.digit(at);
        if digit.bucket != NONE {
            digit.count_aside(watch, bucket_counts, pad_counts);
            if tickets.get(at) == NONE {
                bucket_counts.add(digit.bucket, 1);
            }
        }
    });
    block.phase(SEATS as u32, |seat| {
        if owners.get(seat) != NONE {
            bucket_counts.add(owners.get(seat), counts.get(seat));
        }
    });
}

/// One block a blockful: appends each digit to its bucket. The order within a bucket is free, since a tile
/// is read as an image.
#[kernel]
pub fn fill_buckets(
    block: Block,
    format: DigitFormat,
    columns: Columns,
    tiling: Tiling,
    watch: NoiseWatch,
    low: In<u32>,
    middle: In<u16>,
    top: In<u16>,
    pad_counts: In<u32>,
    cursors: Scatter<u32>,
    entries: Scatter<u32>,
    tallies: Scatter<u32>,
) {
    let mut owners = block.local::<u32, SEATS>();
    let mut counts = block.local::<u32, SEATS>();
    let mut tickets = block.local::<u32, BLOCKFUL>();
    let digits =
        Blockful { format, columns, tiling, low, middle, top, first: block.index() * BLOCKFUL as u32 };
    seat_buckets(block, digits, &mut owners, &mut counts, &mut tickets);
    block.phase(SEATS as u32, |seat| {
        if owners.get(seat) != NONE {
            counts.set(seat, cursors.fetch_add(owners.get(seat), counts.get(seat)));
        }
    });
    // Each seat has its first place, instead of its count.
    let has_noise = tallies.get(NOISY_PADS) > 0;
    let buckets = Buckets { columns, watch, pad_counts, cursors, entries, tallies, has_noise };
    block.phase(digits.len(), |at| {
        let (digit, ticket) = (digits.digit(at), tickets.get(at));
        if ticket != NONE {
            buckets.put(counts.get(seat_of(digit.bucket)) + ticket, digit);
        } else if digit.bucket != NONE {
            buckets.put(cursors.fetch_add(digit.bucket, 1), digit);
        }
    });
}
