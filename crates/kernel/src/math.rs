//! Elementary functions that give the same bits on every device.
//!
//! Each platform's own `sin` or `ln` rounds differently, so these use only operations that IEEE 754
//! defines exactly. The polynomials are minimax fits of the relative error, highest power first.

use std::f32::consts::{FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E, PI};

/// Adding this to a number below 2²² leaves the nearest integer in the low bits of the sum.
const ROUNDING_SHIFT: f32 = 12_582_912.0;

// NVIDIA's compiler turns these two into instructions that order -0 before 0. Adding 0 hides the sign.

/// The smaller number, and never -0; `b` if either is NaN.
#[inline(always)]
pub fn min(a: f32, b: f32) -> f32 {
    (if a < b { a } else { b }) + 0.0
}

/// The larger number, and never -0; `b` if either is NaN.
#[inline(always)]
pub fn max(a: f32, b: f32) -> f32 {
    (if a > b { a } else { b }) + 0.0
}

/// `x` held within `low..=high`; `low` if `x` is NaN.
#[inline(always)]
pub fn clamp(x: f32, low: f32, high: f32) -> f32 {
    min(max(x, low), high)
}

/// `x * x`.
#[inline(always)]
pub fn square(x: f32) -> f32 {
    x * x
}

/// `floor(x + 0.5)`: halves round upwards.
#[inline(always)]
pub fn round(x: f32) -> f32 {
    (x + 0.5).floor()
}

/// Bits that are in the order of the numbers, for sorting and for atomic maxima. -0 comes before 0.
#[inline(always)]
pub fn rising_bits(x: f32) -> u32 {
    let bits = x.to_bits();
    if bits >> 31 == 0 { bits | (1 << 31) } else { !bits }
}

/// The number that has these [`rising_bits`].
#[inline(always)]
pub fn from_rising_bits(bits: u32) -> f32 {
    f32::from_bits(if bits >> 31 == 1 { bits & !(1 << 31) } else { !bits })
}

#[inline(always)]
fn horner<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for i in 1..N {
        sum = sum.mul_add(x, coefficients[i]);
    }
    sum
}

/// Sine and cosine of an angle in radians. Accurate up to 10⁵; beyond that, merely within ±1.
#[inline(always)]
pub fn sin_cos(angle: f32) -> (f32, f32) {
    let shifted = angle.mul_add(FRAC_2_PI, ROUNDING_SHIFT);
    let quadrant = shifted.to_bits();
    let quarters = shifted - ROUNDING_SHIFT;
    // π/2 in three parts keeps the remainder accurate next to a zero.
    let rest = quarters.mul_add(-FRAC_PI_2, angle);
    let rest = quarters.mul_add(4.371_139e-8, rest);
    let rest = clamp(quarters.mul_add(1.715_124_5e-15, rest), -1.0, 1.0);
    let z = rest * rest;
    let sin = (rest * z).mul_add(horner(z, [-1.950_602_3e-4, 8.332_098e-3, -1.666_665_4e-1]), rest);
    let cos = z.mul_add(horner(z, [2.442_864_4e-5, -1.388_729_1e-3, 4.166_664_6e-2, -5.0e-1]), 1.0);
    let (sin, cos) = if quadrant & 1 == 0 { (sin, cos) } else { (cos, -sin) };
    let sign = (quadrant & 2) << 30;
    (f32::from_bits(sin.to_bits() ^ sign), f32::from_bits(cos.to_bits() ^ sign))
}

/// The angle of the point (`x`, `y`), from -π to π; 0 at the origin.
#[inline(always)]
pub fn atan2(y: f32, x: f32) -> f32 {
    let steep = y.abs() > x.abs();
    let (short, long) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let t = short / if long == 0.0 { 1.0 } else { long };
    let z = t * t;
    let series = horner(
        z,
        [
            2.975_537e-3,
            -1.658_508_4e-2,
            4.356_009e-2,
            -7.581_154e-2,
            1.067_922_3e-1,
            -1.421_428_5e-1,
            1.999_414_7e-1,
            -3.333_316_7e-1,
        ],
    );
    let angle = (t * z).mul_add(series, t);
    let angle = if steep { FRAC_PI_2 - angle } else { angle };
    (if x < 0.0 { PI - angle } else { angle }).copysign(y)
}

/// The arcsine of `x`, which is first held within ±1.
#[inline(always)]
pub fn asin(x: f32) -> f32 {
    let size = min(x.abs(), 1.0);
    // Towards 1 the series is slow, and asin x = π/2 - 2 asin √((1 - x) / 2).
    let folded = size > 0.6;
    let z = if folded { size.mul_add(-0.5, 0.5) } else { size * size };
    let t = if folded { z.sqrt() } else { size };
    let angle = (t * z).mul_add(
        horner(
            z,
            [5.620_394_6e-2, -1.315_029_9e-3, 3.676_643_2e-2, 4.380_705e-2, 7.504_938_5e-2, 1.666_657e-1],
        ),
        t,
    );
    (if folded { angle.mul_add(-2.0, FRAC_PI_2) } else { angle }).copysign(x)
}

/// The natural logarithm. Zero and below give that of the smallest positive number, about -103.3.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let subnormal = x < f32::MIN_POSITIVE;
    let normal = if subnormal { max(x * 8_388_608.0, f32::MIN_POSITIVE) } else { x };
    // normal = 2^exponent × (1 + f), with 1 + f between 2/3 and 4/3.
    let bits = normal.to_bits() as i32;
    let exponent = bits.wrapping_sub(0x3f2a_aaab) >> 23;
    let f = f32::from_bits(bits.wrapping_sub(exponent << 23) as u32) - 1.0;
    let series = horner(
        f,
        [
            -1.319_211_7e-1,
            1.396_174_7e-1,
            -1.211_501_7e-1,
            1.401_107_6e-1,
            -1.668_547_4e-1,
            2.001_003_3e-1,
            -2.499_968_9e-1,
            3.333_322_4e-1,
            -5.0e-1,
        ],
    );
    let exponent = if subnormal { exponent - 23 } else { exponent };
    (exponent as f32).mul_add(LN_2, (f * series).mul_add(f, f))
}

/// e to the power `x`. Saturates at 0 and just below `f32::MAX`.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let x = clamp(x, -105.0, 88.722_83);
    let doublings = x.mul_add(LOG2_E, ROUNDING_SHIFT) - ROUNDING_SHIFT;
    let rest = doublings.mul_add(1.904_654_2e-9, doublings.mul_add(-LN_2, x));
    let series = horner(rest, [1.394_153_3e-3, 8.368_836e-3, 4.166_639_2e-2, 1.666_652e-1, 5.0e-1]);
    let near_one = rest.mul_add(series, 1.0).mul_add(rest, 1.0);
    // In two steps, because the whole power of two may not be a normal number.
    let power = doublings as i32;
    near_one * power_of_two(power >> 1) * power_of_two(power - (power >> 1))
}

#[inline(always)]
fn power_of_two(power: i32) -> f32 {
    f32::from_bits(((power + 127) as u32) << 23)
}

/// The inverse hyperbolic sine: the pseudorapidity of a track with slope `x` = tan λ.
#[inline(always)]
pub fn asinh(x: f32) -> f32 {
    let size = x.abs();
    // There asinh x rounds to ln 2x, and x² could overflow.
    let large = size > 4096.0;
    let excess = size + size * size / (1.0 + size.mul_add(size, 1.0).sqrt());
    let sum = if large { size } else { 1.0 + excess };
    // Gives back what rounding 1 + excess lost.
    let correction = if large { LN_2 } else { (excess - (sum - 1.0)) / sum };
    (ln(sum) + correction).copysign(x)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Numbers of both signs, evenly spread over the bit patterns up to `limit`.
    fn samples(limit: f32) -> impl Iterator<Item = f32> {
        (0..=limit.to_bits()).rev().step_by(4099).map(f32::from_bits).flat_map(|x| [x, -x])
    }

    fn assert_within(ulps: f64, inputs: impl Iterator<Item = f32>, both: impl Fn(f32) -> (f32, f64)) {
        for x in inputs {
            let (ours, exact) = both(x);
            let nearest = (exact as f32).abs();
            let error = (f64::from(ours) - exact).abs() / f64::from(nearest.next_up() - nearest);
            assert!(error <= ulps, "at {x:e}: {ours:e} is {error:.2} ulp from {exact:e}");
        }
    }

    #[test]
    fn sine_and_cosine_are_accurate() {
        let inputs = || samples(1e5).chain((0..60_000).map(|k| k as f32 * FRAC_PI_2));
        assert_within(2.0, inputs(), |x| (sin_cos(x).0, f64::from(x).sin()));
        assert_within(2.0, inputs(), |x| (sin_cos(x).1, f64::from(x).cos()));
        assert!(samples(f32::MAX).map(sin_cos).all(|(sin, cos)| sin.abs() <= 1.0 && cos.abs() <= 1.0));
    }

    #[test]
    fn inverse_functions_are_accurate() {
        for x in [1.0, -0.37, 5.3e-20, -7.7e30] {
            assert_within(2.0, samples(f32::MAX), |y| (atan2(y, x), f64::from(y).atan2(f64::from(x))));
        }
        assert_within(2.0, samples(1.0), |x| (asin(x), f64::from(x).asin()));
        assert_within(2.0, samples(f32::MAX), |x| (asinh(x), f64::from(x).asinh()));
    }

    #[test]
    fn logarithm_and_exponential_are_accurate() {
        assert_within(2.0, samples(f32::MAX).filter(|&x| x > 0.0), |x| (ln(x), f64::from(x).ln()));
        assert_within(2.0, samples(200.0).filter(|&x| x < 88.7), |x| (exp(x), f64::from(x).exp()));
    }

    #[test]
    fn rising_bits_keep_the_order_and_the_number() {
        let mut numbers: Vec<_> = samples(f32::MAX).collect();
        numbers.sort_by_key(|x| rising_bits(*x));
        assert!(
            numbers.is_sorted()
                && numbers.iter().all(|x| from_rising_bits(rising_bits(*x)).to_bits() == x.to_bits())
        );
    }

    #[test]
    fn edges_stay_finite() {
        assert_eq!([atan2(0.0, 0.0), atan2(0.0, -0.0), ln(1.0), exp(f32::MIN)], [0.0; 4]);
        assert_eq!((exp(0.0), sin_cos(0.0), asin(1.5)), (1.0, (0.0, 1.0), FRAC_PI_2));
        assert!(exp(f32::MAX).is_finite() && exp(f32::MAX) > 3e38);
        assert_eq!([ln(0.0), ln(-1.0)], [ln(f32::from_bits(1)); 2]);
        assert_eq!([round(-0.5), round(2.5), clamp(f32::NAN, 1.0, 2.0)], [0.0, 3.0, 1.0]);
    }
}
