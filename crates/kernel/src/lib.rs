//! What a Driftline kernel may use.
//!
//! A kernel is a plain Rust function marked [`kernel`]. rustc compiles it for the CPU, and the same text, listed in its
//! crate's [`Sources`], is translated for GPUs. Its first parameter gives its shape: a `u32` index for an *item*
//! kernel, a [`Block`] for a *block* kernel. The others are:
//!
//! | Parameter | Meaning | Given to `launch` |
//! | --- | --- | --- |
//! | `T` | a number or `repr(C)` struct | `T` |
//! | [`In<T>`] | a buffer to read | `&Buffer<T>` |
//! | `&mut T` | the item's own element | `&mut Buffer<T>` |
//! | [`Out<T>`] | the item's or block's own segment | `Segments<T>` |
//! | [`Scatter<T>`] | a buffer that all items write | `&mut Buffer<T>` |
//! | [`Faults`] | the stream's list of errors | nothing |
//! | [`Round`] | one of the rounds that run until nothing is left | nothing |
//!
//! Every view can be made from a slice, so kernel code is tested like any other:
//!
//! ```
//! use driftline_kernel::{In, Scatter};
//!
//! fn count(index: u32, rows: In<u32>, counts: Scatter<u32>) {
//!     counts.add(rows.at(index), 1);
//! }
//!
//! let mut counts = [0; 3];
//! for index in 0..4 {
//!     count(index, In::new(&[2, 0, 2, 2]), Scatter::new(&mut counts));
//! }
//! assert_eq!(counts, [1, 0, 3]);
//! ```
//!
//! An index out of range panics on the CPU, and is not checked on a GPU, unless the device is opened with checks.

mod block;
#[doc(hidden)]
pub mod debug;
mod faults;
mod lanes;
pub mod math;
mod round;
mod scatter;
mod search;
mod sources;
mod views;

pub use block::{Block, Local};
pub use driftline_macros::{kernel, phases};
pub use faults::{Fault, FaultLog, Faults};
pub use lanes::{LANES, Lanes, lanes_in};
pub use round::Round;
pub use scatter::Scatter;
pub use search::{Bisection, ItemSpan, lower_bound, segment_of};
pub use sources::{SourceFile, Sources};
pub use views::{In, Out};

/// The text of [`math`] and the searches, for the crates whose kernels call them.
pub static SOURCES: Sources =
    Sources { files: &[source!("math.rs"), source!("search.rs")], dependencies: &[] };
