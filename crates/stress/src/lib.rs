//! For tests only: seeded damage to files, and an allocator that counts.

mod counting;
mod fuzz;

pub use counting::Counting;
pub use fuzz::{Fuzz, seed, times};
