//! Structs, enums, arrays, generics, overloaded operators and layouts.

use std::ops::{Add, AddAssign, Mul, Neg};

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Out, kernel};

use crate::record::{Case, Record};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Wide {
    pub bytes: [u8; 2],
    pub half: i16,
    pub word: u32,
    pub long: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Vector {
    x: f32,
    y: f32,
}

impl Vector {
    const UP: Self = Self { x: 0.0, y: 1.0 };

    fn turn(&mut self) -> &mut f32 {
        *self = Self { x: -self.y, y: self.x };
        &mut self.x
    }

    fn length(&self) -> f32 {
        let Self { x, y } = self;
        (x * x + y * y).sqrt()
    }
}

impl Add for Vector {
    type Output = Self;
    fn add(self, Self { x, y }: Self) -> Self::Output {
        Self { x: self.x + x, y: self.y + y }
    }
}

impl AddAssign for Vector {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<f32> for Vector {
    type Output = Self;
    fn mul(self, factor: f32) -> Self {
        Self { x: self.x * factor, y: self.y * factor }
    }
}

impl Mul for Vector {
    type Output = f32;
    fn mul(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y
    }
}

impl Neg for Vector {
    type Output = Self;
    fn neg(self) -> Self {
        self * -1.0
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Side {
    Left = -1,
    Middle,
    #[default]
    Right = 5,
}

#[derive(Clone, Copy)]
struct Gain(f32);

impl Default for Gain {
    fn default() -> Self {
        Gain(1.5)
    }
}

#[derive(Clone, Copy, Default)]
struct Settings {
    side: Side,
    gain: Gain,
    start: Option<Vector>,
    enabled: bool,
}

struct Stack<T, const N: usize> {
    items: [T; N],
    len: usize,
}

impl<T: Copy, const N: usize> Stack<T, N> {
    const LAST: usize = N - 1;

    fn push(&mut self, item: T) {
        self.items[self.len.min(Self::LAST)] = item;
        self.len += 1;
    }
}

const ORDER: usize = 4;
type Matrix = [[f32; ORDER]; ORDER];

const fn triangle(row: usize) -> usize {
    row * (row + 1) / 2
}

const SQUARES: [(u16, bool); triangle(ORDER)] = {
    let mut table = [(0, false); triangle(ORDER)];
    let mut i = 0;
    while i < table.len() {
        table[i] = ((i * i) as u16, i % 3 == 0);
        i += 1;
    }
    table
};

fn weighted<const N: usize>(values: &[f32; N]) -> f32 {
    let mut sum = N as f32;
    for (i, &value) in values.iter().enumerate().rev() {
        sum = sum * 0.5 + value * i as f32;
    }
    sum
}

fn structs(case: Case, record: &mut Record) {
    let mut v = Vector { x: f32::from(case.a as i8), ..Vector::UP };
    let copy = v;
    *v.turn() += f32::from(case.b as u8);
    v += -copy * 0.3 + Vector::UP + Vector::default();
    record.float(v * copy + v.length() + Vector::UP.length());
    record.flag(copy == Vector::UP);
    record.flag((case.a % 3, case.b % 3) < (1, 2));

    let side = [Side::Left, Side::Middle, Side::default()][(case.a % 3) as usize];
    let mut settings = Settings { enabled: side != Side::Left, ..Default::default() };
    if case.b & 1 == 1 {
        settings.start = Some(v);
    }
    if let Some(start) = &mut settings.start {
        start.y = settings.gain.0;
    }
    record.float(settings.start.unwrap_or_default().y);
    record.word(match side {
        Side::Left => side as u32,
        Side::Middle | Side::Right => settings.side as u32 + u32::from(settings.enabled),
    });
}

fn arrays(case: Case, record: &mut Record) {
    const SCALE: f32 = 0.25;
    let mut matrix: Matrix = [[SCALE; ORDER]; ORDER];
    for i in 0..ORDER {
        for j in 0..=i {
            matrix[i][j] += f32::from((case.a >> (triangle(i) + j)) as u8);
        }
    }
    let before = matrix;
    matrix.swap(0, case.b as usize % ORDER);
    for value in &mut matrix[1] {
        *value *= 3.0;
    }
    let [first, .., last] = matrix[0];
    record.float(weighted(&matrix[1]) + weighted::<3>(&[first, last, before[0][0]]));

    let mut stack = Stack { items: [(0, false); 3], len: 0 };
    for i in 0..case.b % 5 {
        stack.push(SQUARES[((case.a % 7 + i) % 10) as usize]);
    }
    for (square, flag) in stack.items {
        record.word(u32::from(square) * 2 + u32::from(flag));
    }
}

#[kernel]
pub fn advance(index: u32, byte: u8, step: Wide, long: i64, own: &mut Wide) {
    if index % 4 == 3 {
        own.half *= step.half;
        return;
    }
    own.bytes[index as usize % 2] ^= byte + step.bytes[index as usize / 2 % 2];
    own.word += step.word;
    own.long = own.long.wrapping_add(step.long ^ long as u64);
}

#[kernel]
pub fn aggregates(index: u32, cases: In<Case>, wide: In<Wide>, words: Out<u32>) {
    let mut record = Record::new(words);
    structs(cases.at(index), &mut record);
    arrays(cases.at(index), &mut record);
    let Wide { bytes: [low, high], half, word, long } = wide.at(wide.len() - 1 - index);
    for word in [low.into(), high.into(), half as u32, word, Wide::zeroed().word] {
        record.word(word);
    }
    record.long(long);
}
