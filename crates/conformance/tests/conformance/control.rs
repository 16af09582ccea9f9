//! Loops, branches, patterns, names and the order of evaluation.

use driftline_kernel::{In, Out, kernel};

use crate::record::{Case, Record};

const SEVEN: u32 = 7;

/// Folds values in such that their order counts.
fn mix(hash: &mut u32, value: u32) -> u32 {
    *hash = hash.wrapping_mul(31).wrapping_add(value).wrapping_add(1);
    *hash
}

fn ranges(low: u8, high: u8) -> u32 {
    let mut hash = 0;
    for i in low..=high {
        mix(&mut hash, i.into());
    }
    for i in (low..=high).rev() {
        mix(&mut hash, i.into());
    }
    for i in (low as i8..high as i8).rev() {
        if i % 3 == 0 {
            continue;
        }
        mix(&mut hash, i as u32);
    }
    for i in (low..high).step_by(100) {
        mix(&mut hash, i.into());
    }
    for i in (low as i8..=high as i8).step_by(5) {
        mix(&mut hash, i as u32);
    }
    for mut i in i32::MAX - 2..=i32::MAX {
        i -= 9;
        mix(&mut hash, i as u32);
    }
    let mut end = low % 8;
    #[allow(clippy::mut_range_bound)]
    for _ in 0..end {
        end += 1;
    }
    mix(&mut hash, end.into())
}

fn jumps(a: u32, b: u32) -> u32 {
    let mut hash = 0;
    'rows: for row in 0..6 {
        let mut column = 0;
        while mix(&mut hash, column) % 7 != 1 {
            column += 1;
            match (row + column + a) % 9 {
                0 => continue 'rows,
                1 if row > b % 6 => break 'rows,
                2 | 3 => break,
                _ => {}
            }
        }
        let after = row * 2;
        mix(&mut hash, after);
    }
    let found = loop {
        if mix(&mut hash, b) % 5 < 2 {
            break hash / 2;
        }
    };
    let mut rest = a;
    while let Some(half) = halved(rest) {
        rest = half;
    }
    found ^ rest
}

fn halved(value: u32) -> Option<u32> {
    (value > 0 && value & 1 == 0).then_some(value / 2)
}

fn options(a: u32, b: u32) -> Option<(u32, bool)> {
    let Some(a) = halved(a) else { return halved(a + 1).or(Some(a)).is_some().then_some((a, false)) };
    let mut best = None;
    if let Some(x) = halved(a)
        && let Some(y) = halved(b + x)
        && x != y
    {
        best = Some((x, y));
    }
    Some(match best {
        Some((1, y)) => (y, true),
        Some((x, y @ 2..=SEVEN)) => (x + y, halved(y).is_none()),
        Some(_) => (halved(b).unwrap_or(9), best == Some((3, 1))),
        None => (halved(halved(b)?)? + 1, matches!(a, SEVEN | 1..3 | 100..)),
    })
}

fn order(a: u32, b: u32, record: &mut Record) {
    let mut hash = a;
    let (before, during, after) = (hash, mix(&mut hash, 1), hash);
    record.word(before ^ during.rotate_left(3) ^ after.rotate_left(7));
    record.word(hash.wrapping_sub(mix(&mut hash, 2)) ^ mix(&mut hash, 3) >> 1);
    record.flag(a < b && mix(&mut hash, 4) & 1 == 0 || mix(&mut hash, 5) & 2 == 0);
    record.word(if b > 3 { mix(&mut hash, 6) } else { hash });
    hash ^= mix(&mut hash, 7) >> 3;

    let mut grid = [[1, 2], [3, 4]];
    grid[mix(&mut hash, 8) as usize % 2][hash as usize / 2 % 2] = hash;
    record.word(grid[hash as usize % 2][mix(&mut hash, 9) as usize % 2]);
    let (mut x, mut y) = (grid[0][1], grid[1][0]);
    (x, y) = (y, x ^ y);
    std::mem::swap(&mut x, &mut hash);
    record.word(x ^ y >> 1 ^ hash >> 2);
}

/// Each of these names means something else in C, CUDA or OpenCL.
fn dot(half: u32, local: u32) -> u32 {
    let (kernel, global, float4, int, r#static) = (half ^ 1, local, half & local, 4, 5);
    let (step, length, cross, this, barrier) = (kernel, global, float4, int, r#static);
    let step = {
        let length = step ^ length << 1;
        length ^ cross
    };
    let step = step ^ length << 2;
    debug_assert!(this < barrier);
    step ^ this ^ barrier
}

#[kernel(block = 64)]
pub fn control(index: u32, cases: In<Case>, words: Out<u32>) {
    let (case, mut record) = (cases.at(index), Record::new(words));
    let (a, b) = (case.a as u32 >> 8 ^ case.a as u32 & 255, case.b as u32 % 1024);
    record.word(ranges(case.a as u8, case.b as u8));
    record.word(jumps(a, b));
    record.word(dot(a, b));
    order(a, b, &mut record);
    let Some((word, flag)) = options(a, b) else { return };
    record.word(word);
    record.flag(flag);
}
