//! Structs by value, which specialising turns into constants.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Out, kernel, math};

use crate::record::{Case, Record};

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Cuts {
    pub shape: u8,
    pub small: i8,
    pub half: u16,
    pub scale: f32,
    pub divisors: Divisors,
    pub long: i64,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Divisors {
    pub signed: i32,
    pub unsigned: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Table {
    pub weights: [f32; 4],
}

#[kernel(block = 64, blocks = 8)]
pub fn settings(index: u32, cases: In<Case>, words: Out<u32>, mut cuts: Cuts, step: u32, table: Table) {
    let (case, mut record) = (cases.at(index), Record::new(words));
    let (x, Divisors { signed, unsigned }) = (f32::from_bits(case.a as u32), cuts.divisors);
    record.float(match cuts.shape {
        0 => x / cuts.scale,
        1 => x * cuts.scale,
        _ => x.mul_add(cuts.scale, cuts.scale),
    });
    // The compiler works these out itself, and must round as the device does.
    record.float(cuts.scale);
    record.float(cuts.scale.sqrt() / 3.0);
    record.float(cuts.scale * cuts.scale - 0.01);
    record.float(math::exp(cuts.scale));
    record.word(table.weights[1] as u32 ^ table.weights[2] as i32 as u32);
    record.float(x + table.weights[(case.b % 4) as usize]);
    record.word(case.a as u32 / unsigned + case.b as u32 % unsigned);
    record.word(if signed != 0 { ((case.a as i32 >> 1) / signed) as u32 } else { 0 });
    cuts.half = cuts.half.wrapping_add(case.b as u16);
    record.word(u32::from(cuts.half) * step);
    record.long((cuts.long ^ i64::from(cuts.small)) as u64);
}
