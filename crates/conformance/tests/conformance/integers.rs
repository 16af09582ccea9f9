//! Every operation on every integer type.
#![allow(clippy::unnecessary_cast, unused_comparisons, clippy::absurd_extreme_comparisons)]

use driftline_kernel::{In, Out, kernel};

use crate::record::{Case, Record};

/// The translator expands no macros, so this also keeps the text of what it defines.
macro_rules! with_text {
    ($($code:tt)*) => {
        $($code)*
        pub const FOR_EACH_TYPE: &str = stringify!($($code)*);
    };
}

macro_rules! for_each_type {
    ($($name:ident: $T:ident),*) => { with_text! { $(
        fn $name(case: Case, record: &mut Record) {
            let (a, b, bits) = (case.a as $T, case.b as $T, case.b as u32);
            let divisor = if b == 0 || a == $T::MIN && $T::MIN < 0 && b == !0 { 3 } else { b };
            let mut assigned = a;
            assigned ^= b;
            assigned >>= 1;
            assigned <<= bits % $T::BITS;
            let results = [
                a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(),
                a.wrapping_shl(bits), a.wrapping_shr(bits), a.rotate_left(bits), a.rotate_right(bits),
                a / divisor, a % divisor, a.rem_euclid(divisor), a.div_euclid(divisor),
                a & b, a | b, !a, !a >> 2, (a << 3) >> 3, a.wrapping_mul(b) / 3, assigned,
                a.min(b), a.max(b), a.clamp(2, 100), a.saturating_add(b), a.saturating_sub(b),
                (a % 4).pow(bits % 4), $T::MIN, $T::MAX, $T::from(a < b),
            ];
            for result in results {
                record.long(result as u64);
            }
            record.long(a.abs_diff(b) as u64);
            record.word(a.count_ones() | a.leading_zeros() << 8 | a.trailing_zeros() << 16);
            record.flag(a.wrapping_add(1) > a);
            record.flag((a <= b) ^ (a >= 5) | (a == b) & (b != 1));
            record.float(a as f32);
            // A result that has wrapped around must stay so, whatever uses it.
            for wrapped in [a.wrapping_neg(), a.wrapping_sub(b), a.wrapping_add(a), a.wrapping_mul(!0)] {
                record.word(wrapped as u32);
                record.word((wrapped >> 3) as u32 ^ (wrapped / 5) as u32 ^ wrapped.max(b) as u32);
                record.flag(wrapped < b);
                record.float(wrapped as f32);
            }
        }
    )* } };
}

for_each_type!(on_u8: u8, on_u16: u16, on_u32: u32, on_u64: u64, on_i8: i8, on_i16: i16, on_i32: i32, on_i64: i64);

const WRAPPED: u8 = 200_u8.wrapping_mul(3) >> 1;
const FOLDED: i64 = -(1 << 40) / 7 % 1_000_003 + (-7_i32 >> 1) as u16 as i64 + 1000_u32.div_ceil(7) as i64;

#[kernel]
pub fn integers(index: u32, cases: In<Case>, words: Out<u32>) {
    let (case, mut record) = (cases.at(index), Record::new(words));
    cases.prefetch(case.a as u32);
    on_u8(case, &mut record);
    on_u16(case, &mut record);
    on_u32(case, &mut record);
    on_u64(case, &mut record);
    on_i8(case, &mut record);
    on_i16(case, &mut record);
    on_i32(case, &mut record);
    on_i64(case, &mut record);

    let (signed, a, b) = (case.a as i32, case.a as u32, case.b as u32);
    record.word(signed.unsigned_abs());
    record.word(signed.signum() as u32);
    record.word((signed.max(-i32::MAX).abs() - 1) as u32);
    let (byte, half) = (case.a as i8, case.a as i16);
    record.word(u32::from(byte.unsigned_abs()));
    record.word(u32::from(half.unsigned_abs()));
    record.word(i32::from(byte.wrapping_abs()) as u32);
    record.word(i32::from(half.wrapping_abs()) as u32);
    record.word(a.div_ceil(b.max(1)));
    record.word((a >> 8).next_multiple_of(b % 9 + 1));
    record.word(b.wrapping_add_signed(signed));
    record.flag(a.is_multiple_of(b));
    record.long(u64::from(a) * u64::from(b));
    record.long((i64::from(signed) * -3_000_000_000) as u64);
    record.long(FOLDED as u64 ^ u64::from(WRAPPED));

    // Only the last use says that these are 64 bits wide.
    let one = 1;
    let shifted = one << (b % 64);
    record.long(shifted);
}
