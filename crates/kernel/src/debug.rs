//! What [`debug_values!`](crate::debug_values) calls on the CPU.

use std::cell::RefCell;
use std::fmt;

thread_local! {
    /// Exists only while the runtime collects.
    static EMITTED: RefCell<Option<Emitted>> = const { RefCell::new(None) };
}

/// Emits a tag and up to seven numbers from a kernel, as in `debug_values!("chi2", row, chi2)`.
///
/// Only a device that is opened with checks collects them. A GPU's other kernels hold no trace of it.
#[macro_export]
macro_rules! debug_values {
    ($tag:literal $(, $number:expr)* $(,)?) => {
        $crate::debug::emit($tag, [$($crate::debug::Number::from($number)),*])
    };
}

/// How many emissions are kept, on any device.
pub const CAPACITY: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Float(f32),
    Whole(i128),
}

macro_rules! whole {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Number {
            fn from(value: $integer) -> Self {
                Self::Whole(value as i128)
            }
        }
    )*};
}

whole!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64);

impl From<f32> for Number {
    fn from(value: f32) -> Self {
        Self::Float(value)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Float(value) => write!(formatter, "{value:?}"),
            Self::Whole(value) => write!(formatter, "{value}"),
        }
    }
}

#[derive(Debug, Default)]
pub struct Emitted {
    pub kept: Vec<(&'static str, Vec<Number>)>,
    pub total: u64,
}

#[cold]
#[inline(never)]
pub fn emit<const N: usize>(tag: &'static str, numbers: [Number; N]) {
    const { assert!(N <= 7, "`debug_values!` takes at most seven numbers") };
    EMITTED.with_borrow_mut(|emitted| {
        let Some(Emitted { kept, total }) = emitted else { return };
        *total += 1;
        if kept.len() < CAPACITY {
            kept.push((tag, numbers.into()));
        }
    });
}

/// Runs `work`, and gives what it emitted on this thread.
pub fn collect(work: impl FnOnce()) -> Emitted {
    EMITTED.set(Some(Emitted::default()));
    work();
    EMITTED.take().unwrap_or_default()
}
