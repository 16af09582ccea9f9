//! [`count_bucket_digits`](crate::clusters::binning::count_bucket_digits) and
//! [`fill_buckets`](crate::clusters::binning::fill_buckets) in lanes.

use driftline_kernel::{In, LANES, Lanes, Scatter, kernel};

use crate::clusters::tiles::{Binned, Buckets, Columns, NoiseWatch, Tiling};
use crate::digits::format::DigitFormat;
use crate::records::NONE;
use crate::tally::kinds::NOISY_PADS;

/// Consecutive digits that one item takes: one for each bit of a word.
pub const ARMFUL: usize = 64;

/// An item's digits, in runs of equal buckets.
struct Armful {
    digits: [Lanes<Binned>; ARMFUL / LANES],
    /// A bit for the last digit of each run.
    run_ends: u64,
}

impl Armful {
    #[inline(always)]
    fn new(
        index: u32,
        format: DigitFormat,
        columns: Columns,
        tiling: Tiling,
        low: In<u32>,
        middle: In<u16>,
        top: In<u16>,
    ) -> Armful {
        let (mut digits, mut buckets) = ([Lanes::zeroed(); ARMFUL / LANES], [NONE; ARMFUL + 1]);
        for part in 0..ARMFUL / LANES {
            // Past the end, digits have no charge. A format without a middle plane has zeros there.
            let first = index * ARMFUL as u32 + (part * LANES) as u32;
            let (low, middle, top): ([_; LANES], [_; LANES], [_; LANES]) =
                (low.batch(first), middle.batch(first), top.batch(first));
            for lane in 0..LANES {
                let digit = Binned::new(columns, tiling, format.unpack(low[lane], middle[lane], top[lane]));
                digits[part].set(lane, digit);
                buckets[part * LANES + lane] = digit.bucket;
            }
        }
        let mut run_ends = 0;
        for at in 0..ARMFUL {
            run_ends |= u64::from(buckets[at] != buckets[at + 1]) << at;
        }
        Armful { digits, run_ends }
    }

    #[inline(always)]
    fn digit(&self, at: usize) -> Binned {
        self.digits[at / LANES % (ARMFUL / LANES)].get(at % LANES)
    }

    /// Gives `visit` the bucket, first digit and length of each run that has a bucket.
    #[inline(always)]
    fn for_each_run(&self, mut visit: impl FnMut(u32, u32, u32)) {
        let (mut ends, mut first) = (self.run_ends, 0);
        while ends != 0 {
            let end = ends.trailing_zeros() + 1;
            ends &= ends - 1;
            let bucket = self.digit(first as usize).bucket;
            if bucket != NONE {
                visit(bucket, first, end - first);
            }
            first = end;
        }
    }
}

/// One item an armful.
#[kernel]
pub fn count_bucket_digits_in_lanes(
    index: u32,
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
    let armful = Armful::new(index, format, columns, tiling, low, middle, top);
    armful.for_each_run(|bucket, _, length| bucket_counts.add(bucket, length));
    for digits in &armful.digits {
        for lane in 0..LANES {
            if digits.get(lane).bucket != NONE {
                digits.get(lane).count_aside(watch, bucket_counts, pad_counts);
            }
        }
    }
}

/// One item an armful.
#[kernel]
pub fn fill_buckets_in_lanes(
    index: u32,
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
    let armful = Armful::new(index, format, columns, tiling, low, middle, top);
    // A ticket is never `NONE`, and only a run's first digit has one.
    let mut tickets = [NONE; ARMFUL];
    armful.for_each_run(|bucket, first, length| tickets[first as usize] = cursors.fetch_add(bucket, length));
    let has_noise = tallies.get(NOISY_PADS) > 0;
    let buckets = Buckets { columns, watch, pad_counts, cursors, entries, tallies, has_noise };
    let mut place = 0;
    for (digits, tickets) in armful.digits.iter().zip(tickets.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            place = std::hint::select_unpredictable(tickets[lane] == NONE, place + 1, tickets[lane]);
            if digits.get(lane).bucket != NONE {
                buckets.put(place, digits.get(lane));
            }
        }
    }
}
