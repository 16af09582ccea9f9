//! Float arithmetic, conversions, constants and every function of `math`.

use std::f32::consts::{self, PI};

use driftline_kernel::{In, Out, kernel, math};

use crate::record::{Case, Record};

const THIRD: f32 = 1.0 / 3.0;
const LIMITS: [f32; 9] = [
    f32::MAX,
    f32::MIN,
    f32::MIN_POSITIVE,
    f32::EPSILON,
    f32::INFINITY,
    f32::NEG_INFINITY,
    -0.0,
    1e-42,
    THIRD * PI,
];
const NAMED: [f32; 12] = [
    consts::TAU,
    consts::FRAC_PI_2,
    consts::FRAC_PI_3,
    consts::FRAC_PI_4,
    consts::FRAC_PI_6,
    consts::FRAC_1_PI,
    consts::FRAC_2_PI,
    consts::SQRT_2,
    consts::FRAC_1_SQRT_2,
    consts::LN_2,
    consts::LN_10,
    consts::LOG2_E,
];

fn arithmetic(x: f32, y: f32, record: &mut Record) {
    let results = [x + y, x - y, x * y, x / y, -x, x / 3.0, x * y + THIRD, x * x - y * y, x + 0.0, 0.0 - x];
    for result in results {
        record.float(result);
    }
    for result in
        [x.abs(), x.sqrt(), 1.0 / x.sqrt(), x.recip(), x.mul_add(y, -1.0), x.floor(), x.ceil(), x.trunc()]
    {
        record.float(result);
    }
    for flag in [x < y, x <= y, x == y, x != y, x.is_finite(), (-1.0..1.0).contains(&x)] {
        record.flag(flag);
    }
    record.float(y.copysign(if x.is_nan() { 1.0 } else { x }));
    for long in
        [x as u8 as u64, x as i8 as u64, x as u16 as u64, x as i16 as u64, x as u32 as u64, x as i32 as u64]
    {
        record.long(long);
    }
    record.long(x as u64);
    record.long(x as i64 as u64);
    for result in
        [math::min(x, y), math::max(x, y), math::clamp(x, -0.0, 2.0), math::square(x), math::round(x)]
    {
        record.float(result);
    }
}

fn elementary(x: f32, y: f32, record: &mut Record) {
    let (sin, cos) = math::sin_cos(x);
    for result in [sin, cos, math::atan2(y, x), math::asin(x), math::ln(x), math::exp(x), math::asinh(x)] {
        record.float(result);
    }
}

#[kernel]
pub fn floats(index: u32, cases: In<Case>, words: Out<u32>) {
    let (Case { a, b }, mut record) = (cases.at(index), Record::new(words));
    let any_bits = (f32::from_bits(a as u32), f32::from_bits(b as u32));
    let everyday = (f32::from((a >> 32) as i16) / 9000.0, (b >> 32) as i32 as f32 * 1e-9);
    for (x, y) in [any_bits, everyday] {
        arithmetic(x, y, &mut record);
        if x.is_finite() && y.is_finite() {
            elementary(x, y, &mut record);
        }
    }
    record.float(LIMITS[index as usize % LIMITS.len()]);
    record.float(NAMED[index as usize % NAMED.len()]);
    record.word(const { 3e10_f32 as u32 ^ -2.9_f32 as i32 as u32 });

    // Only the last line says that this is an `f32`.
    let tenth = 0.1;
    let sum = tenth + tenth * 3.0;
    record.float(sum);
}
