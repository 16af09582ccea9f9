//! What kernels may use of the standard library and of `driftline_kernel`, as a device sees it.
//!
//! This is text for the translator; `rustc` never reads it. Integer arithmetic wraps around here.
//! `#[c("…")]` gives a body in C, where names end in `_`. `#[reads]` and `#[writes]` mark accesses to
//! memory that threads share and may change. `Integer` is any integer, and `Unsigned` its unsigned twin.

const PI: f32 = 3.14159265358979323846;
const TAU: f32 = 6.28318530717958647692;
const FRAC_PI_2: f32 = 1.57079632679489661923;
const FRAC_PI_3: f32 = 1.04719755119659774615;
const FRAC_PI_4: f32 = 0.78539816339744830962;
const FRAC_PI_6: f32 = 0.52359877559829887308;
const FRAC_1_PI: f32 = 0.31830988618379067154;
const FRAC_2_PI: f32 = 0.63661977236758134308;
const SQRT_2: f32 = 1.41421356237309504880;
const FRAC_1_SQRT_2: f32 = 0.70710678118654752440;
const LN_2: f32 = 0.69314718055994530942;
const LN_10: f32 = 2.30258509299404568402;
const LOG2_E: f32 = 1.44269504088896340736;

impl f32 {
    const MAX: f32 = f32::from_bits(0x7f7f_ffff);
    const MIN: f32 = -f32::MAX;
    const MIN_POSITIVE: f32 = f32::from_bits(0x0080_0000);
    const EPSILON: f32 = f32::from_bits(0x3400_0000);
    const INFINITY: f32 = f32::from_bits(0x7f80_0000);
    const NEG_INFINITY: f32 = -f32::INFINITY;

    #[c("return F32(fabs)(self_);")]
    fn abs(self) -> f32 {}
    #[c("return F32(sqrt)(self_);")]
    fn sqrt(self) -> f32 {}
    #[c("return F32(fma)(self_, factor_, term_);")]
    fn mul_add(self, factor: f32, term: f32) -> f32 {}
    #[c("return F32(floor)(self_);")]
    fn floor(self) -> f32 {}
    #[c("return F32(ceil)(self_);")]
    fn ceil(self) -> f32 {}
    #[c("return F32(trunc)(self_);")]
    fn trunc(self) -> f32 {}
    #[c("return F32(copysign)(self_, sign_);")]
    fn copysign(self, sign: f32) -> f32 {}
    #[c("return TO_BITS(self_);")]
    fn to_bits(self) -> u32 {}
    #[c("return FROM_BITS(bits_);")]
    fn from_bits(bits: u32) -> f32 {}

    fn recip(self) -> f32 { 1.0 / self }
    fn is_finite(self) -> bool { self.abs() < f32::INFINITY }
    fn is_nan(self) -> bool { self != self }
    fn from<T>(value: T) -> f32 { value as f32 }
}

impl u32 {
    #[c("return COUNT_ONES(self_);")]
    fn ones(self) -> u32 {}
    #[c("return LEADING_ZEROS(self_);")]
    fn zeros_above(self) -> u32 {}
}

impl<Integer> Integer {
    fn from<T>(value: T) -> Self { value as Self }
    fn min(self, other: Self) -> Self { if other < self { other } else { self } }
    fn max(self, other: Self) -> Self { if other > self { other } else { self } }
    fn clamp(self, low: Self, high: Self) -> Self { self.max(low).min(high) }
    fn abs(self) -> Self { if self < 0 { -self } else { self } }
    fn unsigned_abs(self) -> Unsigned { self.abs() as Unsigned }
    fn abs_diff(self, other: Self) -> Unsigned { (self.max(other) - self.min(other)) as Unsigned }
    fn signum(self) -> Self { (self > 0) as Self - (self < 0) as Self }
    fn wrapping_add(self, other: Self) -> Self { self + other }
    fn wrapping_sub(self, other: Self) -> Self { self - other }
    fn wrapping_mul(self, other: Self) -> Self { self * other }
    fn wrapping_neg(self) -> Self { -self }
    fn wrapping_abs(self) -> Self { self.abs() }
    fn wrapping_shl(self, bits: u32) -> Self { self << bits }
    fn wrapping_shr(self, bits: u32) -> Self { self >> bits }
    fn wrapping_add_signed<Signed>(self, other: Signed) -> Self { self + other as Self }
    fn div_ceil(self, by: Self) -> Self { self / by + (self % by != 0) as Self }
    fn next_multiple_of(self, of: Self) -> Self { self.div_ceil(of) * of }
    fn is_multiple_of(self, of: Self) -> bool { if of == 0 { self == 0 } else { self % of == 0 } }
    fn div_euclid(self, by: Self) -> Self { if self % by < 0 { self / by - by.signum() } else { self / by } }
    fn rem_euclid(self, by: Self) -> Self { if self % by < 0 { self % by + by.abs() } else { self % by } }

    fn saturating_add(self, other: Self) -> Self {
        if other < 0 { self.max(Self::MIN - other) + other } else { self.min(Self::MAX - other) + other }
    }

    fn saturating_sub(self, other: Self) -> Self {
        if other < 0 { self.min(Self::MAX + other) - other } else { self.max(Self::MIN + other) - other }
    }

    fn rotate_left(self, bits: u32) -> Self {
        ((self as Unsigned) << bits | (self as Unsigned) >> (0 - bits)) as Self
    }

    fn rotate_right(self, bits: u32) -> Self { self.rotate_left(0 - bits) }

    fn count_ones(self) -> u32 {
        let bits = self as Unsigned as u64;
        (bits as u32).ones() + if Self::BITS > 32 { ((bits >> 32) as u32).ones() } else { 0 }
    }

    fn leading_zeros(self) -> u32 {
        let bits = self as Unsigned as u64;
        let high = (bits >> 32) as u32;
        if high != 0 { high.zeros_above() } else { (bits as u32).zeros_above() + Self::BITS - 32 }
    }

    fn trailing_zeros(self) -> u32 { (!self & (self - 1)).count_ones() }

    fn pow(mut self, mut exponent: u32) -> Self {
        let mut power: Self = 1;
        while exponent > 0 {
            power *= if exponent & 1 == 1 { self } else { 1 };
            self *= self;
            exponent >>= 1;
        }
        power
    }
}

// These are what `as` does to an `f32`.
impl f32 {
    #[c("return SATURATE_i32(self_);")]
    fn as_i32(self) -> i32 {}
    #[c("return SATURATE_u32(self_);")]
    fn as_u32(self) -> u32 {}
    #[c("return SATURATE_i64(self_);")]
    fn as_i64(self) -> i64 {}
    #[c("return SATURATE_u64(self_);")]
    fn as_u64(self) -> u64 {}
    fn as_usize(self) -> usize { self.as_u32() as usize }
    fn as_i16(self) -> i16 { self.as_i32().clamp(i16::MIN as i32, i16::MAX as i32) as i16 }
    fn as_u16(self) -> u16 { self.as_u32().clamp(u16::MIN as u32, u16::MAX as u32) as u16 }
    fn as_i8(self) -> i8 { self.as_i32().clamp(i8::MIN as i32, i8::MAX as i32) as i8 }
    fn as_u8(self) -> u8 { self.as_u32().clamp(u8::MIN as u32, u8::MAX as u32) as u8 }
}

impl<T> T {
    fn into<U>(self) -> U { U::from(self) }
}

fn swap<T>(a: &mut T, b: &mut T) { (*a, *b) = (*b, *a); }

impl<T, const N: usize> [T; N] {
    // This is what `[element; N]` does.
    fn splat(element: T) -> Self {
        let mut all: Self;
        for i in 0..N {
            all[i] = element;
        }
        all
    }

    fn swap(&mut self, a: usize, b: usize) { (self[a], self[b]) = (self[b], self[a]); }
}

#[derive(Default)]
struct Option<T> { is_some: bool, value: T }

impl<T> Option<T> {
    fn is_some(self) -> bool { self.is_some }
    fn is_none(self) -> bool { !self.is_some }
    fn unwrap_or(self, other: T) -> T { if self.is_some { self.value } else { other } }
    fn unwrap_or_default(self) -> T { self.unwrap_or(T::default()) }
    fn or(self, other: Self) -> Self { if self.is_some { self } else { other } }
}

impl bool {
    fn then_some<T>(self, value: T) -> Option<T> { if self { Some(value) } else { None } }
}

// Each of these three is a pointer in C.
struct ConstPointer<T>;
struct Pointer<T>;
struct Local<T, const N: usize>;

struct In<T> { data: ConstPointer<T>, len: u32 }
struct Out<T> { data: Pointer<T>, len: u32 }
struct Scatter<T> { data: Pointer<T>, len: u32 }
struct Faults { words: Pointer<u32> }
struct Round { number: u32, end: u32, appended: Pointer<u32> }
struct Block { index: u32 }

impl Block {
    fn index(self) -> u32 { self.index }
}

impl Round {
    fn number(self) -> u32 { self.number }
    fn end(self) -> u32 { self.end }
    fn append(self) -> u32 { self.end + Scatter { data: self.appended, len: 1 }.fetch_add(0, 1) }
}

impl<T> In<T> {
    #[c("return self_.data_[index_];")]
    fn at(self, index: u32) -> T {}
    #[c("if (index_ < self_.len_) PREFETCH(self_.data_ + index_);")]
    fn prefetch(self, index: u32) {}
    fn len(self) -> u32 { self.len }
    fn is_empty(self) -> bool { self.len == 0 }
}

impl<T> Out<T> {
    #[reads] #[c("return self_.data_[index_];")]
    fn get(self, index: u32) -> T {}
    #[writes] #[c("self_.data_[index_] = value_;")]
    fn set(self, index: u32, value: T) {}
    fn len(self) -> u32 { self.len }
    fn is_empty(self) -> bool { self.len == 0 }
}

impl<T> Scatter<T> {
    #[reads] #[c("return self_.data_[index_];")]
    fn get(self, index: u32) -> T {}
    #[writes] #[c("self_.data_[index_] = value_;")]
    fn set(self, index: u32, value: T) {}
    fn len(self) -> u32 { self.len }
    fn is_empty(self) -> bool { self.len == 0 }
}

impl Scatter<u32> {
    #[writes] #[c("return ATOMIC_ADD(self_.data_ + index_, value_);")]
    fn fetch_add(self, index: u32, value: u32) -> u32 {}
    #[writes] #[c("ATOMIC_ADD(self_.data_ + index_, value_);")]
    fn add(self, index: u32, value: u32) {}
    #[writes] #[c("return ATOMIC_MAX(self_.data_ + index_, value_);")]
    fn fetch_max(self, index: u32, value: u32) -> u32 {}
    #[writes] #[c("ATOMIC_MAX(self_.data_ + index_, value_);")]
    fn max(self, index: u32, value: u32) {}
    #[writes] #[c("ATOMIC_MIN(self_.data_ + index_, value_);")]
    fn min(self, index: u32, value: u32) {}
    #[writes] #[c("ATOMIC_OR(self_.data_ + index_, value_);")]
    fn or(self, index: u32, value: u32) {}
}

impl<T, const N: usize> Local<T, N> {
    #[reads] #[c("return self_[index_];")]
    fn get(self, index: u32) -> T {}
    #[writes] #[c("self_[index_] = value_;")]
    fn set(self, index: u32, value: T) {}
}

impl<const N: usize> Local<u32, N> {
    #[writes] #[c("return ATOMIC_ADD(self_ + index_, value_);")]
    fn fetch_add(self, index: u32, value: u32) -> u32 {}
    #[writes] #[c("return ATOMIC_OR(self_ + index_, value_);")]
    fn fetch_or(self, index: u32, value: u32) -> u32 {}
    #[writes] #[c("ATOMIC_MAX(self_ + index_, value_);")]
    fn max(self, index: u32, value: u32) {}
    #[writes] #[c("ATOMIC_MIN(self_ + index_, value_);")]
    fn min(self, index: u32, value: u32) {}
}

impl Faults {
    fn report(self, code: u32, a: u32, b: u32, c: u32) {
        let log = Scatter { data: self.words, len: 4 + 4 * 64 };
        let ticket = log.fetch_add(0, 1);
        if ticket < 64 {
            for (i, word) in [code, a, b, c].into_iter().enumerate() {
                log.set(4 + 4 * ticket + i as u32, word);
            }
        }
    }
}
