//! The portable primitives. They assume no block size and no warp.

pub mod scan;
pub mod sort;
