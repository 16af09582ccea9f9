//! A value as a token, which holds its length and its four leading bits, and plain bits for the rest.

use crate::model::record::{PAD_WIDTH, PEAK, TIME_WIDTH, TOTAL};
use crate::precision::{Precision, bit_length};

/// Room for a context's tokens, of which there are 240.
pub const TOKENS: u32 = 256;

/// Grows by 8 when the value doubles.
#[inline(always)]
pub fn token_of(value: u32) -> u32 {
    let shift = bit_length(value).saturating_sub(4);
    8 * shift + (value >> shift)
}

/// The bits of a value below those of its token.
#[inline(always)]
pub fn shift_of(token: u32) -> u32 {
    (token >> 3).saturating_sub(1)
}

/// How many of those are stored; rounding has cleared the rest.
#[inline(always)]
pub fn plain_bits(precision: Precision, field: u32, token: u32) -> u32 {
    let significant = match field {
        TOTAL | PEAK => precision.charge_bits,
        PAD_WIDTH | TIME_WIDTH => precision.width_bits,
        _ => 32,
    };
    shift_of(token).min(significant.saturating_sub(4))
}

/// The least value with this token.
#[inline(always)]
pub fn base_of(token: u32) -> u32 {
    (token - 8 * shift_of(token)) << shift_of(token)
}
