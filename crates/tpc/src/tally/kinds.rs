//! Places in the device's list of counters.

pub const NOISY_PADS: u32 = 0;
pub const NOISY_DIGITS: u32 = 1;
pub const MERGED_PEAKS: u32 = 2;
pub const FAINT_PEAKS: u32 = 3;
pub const POINTS_OFF_ROWS: u32 = 4;
pub const CROWDED_SEEDS: u32 = 5;
pub const SHORT_TRACKS: u32 = 6;
pub const FAILED_FITS: u32 = 7;
pub const OUTLIERS: u32 = 8;
pub const CROWDED_ENDS: u32 = 9;
pub const UNFITTED_LISTS: u32 = 10;
pub const MASKED_DIGITS: u32 = 11;
pub const REJECTED_PEAKS: u32 = 12;
pub const NETWORK_FALLBACKS: u32 = 13;
pub const REPEATED_DIGITS: u32 = 14;
pub const REPEATED_CLUSTERS: u32 = 15;
pub const REPEATED_POINTS: u32 = 16;

/// Copies of the list, each a cache line or more apart, so that busy kernels do not queue for one.
pub const STRIPES: u32 = 64;
pub const STRIPE_WORDS: u32 = 32;

/// Where the copy that a block uses starts.
#[inline(always)]
pub fn stripe_of(block: u32) -> u32 {
    (block >> 5) % STRIPES * STRIPE_WORDS
}

/// Codes in the device's error list.
pub const DUPLICATE_DIGIT: u32 = 1;
pub const TOO_DENSE: u32 = 2;
