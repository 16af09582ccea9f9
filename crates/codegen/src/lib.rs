//! Translates Driftline kernels from Rust to CUDA, HIP and OpenCL C.
//!
//! A [`Library`] indexes kernel files, and gives one self-contained [`Translation`] per kernel and
//! [`Target`]. Each function that the kernel reaches is lowered to typed, C-like statements, once per
//! set of generic arguments, and then emitted. The text is expected to have passed `rustc`.
//!
//! ```
//! use driftline_codegen::{Library, Target};
//!
//! let text = "#[kernel] fn double(index: u32, own: &mut f32) { *own *= 2.0; }";
//! let translation = Library::parse(&[("double.rs", text)])?.translate("double", Target::Cuda)?;
//! assert!(translation.source.contains(&translation.entry));
//! # Ok::<(), driftline_codegen::Error>(())
//! ```

pub mod checks;
mod emit;
mod error;
mod evaluate;
mod fields;
mod ir;
mod items;
mod layout;
mod library;
mod lower;
mod types;
mod variation;

pub use error::Error;
pub use fields::{Field, Number};
pub use library::Library;
pub use variation::Variation;

/// A dialect of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// CUDA C++, to be compiled with `--fmad=false`.
    Cuda,
    /// OpenCL C 1.2, to be compiled with `-cl-fp32-correctly-rounded-divide-sqrt`.
    OpenCl,
    /// HIP C++ that needs no header, to be compiled with `-ffp-contract=off`.
    Hip,
}

/// One kernel as a self-contained program.
///
/// The entry takes the count of items or blocks as a `u32`, then for each further Rust parameter:
///
/// | Rust | Entry |
/// | --- | --- |
/// | `T` | `T` |
/// | `In<T>`, `Scatter<T>` | pointer, `u32` length |
/// | `&mut T` | pointer |
/// | `Out<T>` | pointer, pointer to `u32` offsets or null, `u32` elements per item |
/// | `Round` | pointer to 64 words that start as zeros; `u32` items of round 0, round, and whether the launch is cooperative. The grid may have any size |
/// | `Faults` | pointer to `u32`: word 0 counts reports, and report k < 64 fills four words from 4 + 4k |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Translation {
    /// The program's text.
    pub source: String,
    /// The name of its entry function.
    pub entry: String,
    /// The threads that a block should have: the `N` of `#[kernel(block = N)]`, or a default.
    pub threads: u32,
    /// The blocks that should fit a multiprocessor at once: the `M` of `#[kernel(block = N, blocks = M)]`.
    pub resident_blocks: Option<u32>,
    /// The structs that the entry takes by value, which [`Library::specialise`] can make constants.
    pub settings: Vec<Setting>,
    /// The lines that a [checked](checks) kernel's log refers to.
    pub sites: Vec<checks::Site>,
}

/// A struct that an entry takes by value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// Its place among the entry's parameters, where the count is 0.
    pub position: usize,
    /// The struct's name, without generic arguments.
    pub type_name: String,
    /// Its size.
    pub bytes: usize,
}
