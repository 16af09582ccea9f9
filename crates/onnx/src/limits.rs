//! Bounds on the time and memory that a file can ask for.

use crate::error::{Result, require};

pub struct Limit {
    pub most: usize,
    of: &'static str,
}

pub const FILE_BYTES: Limit = Limit { most: 64 << 20, of: "bytes in a file" };
pub const ENTRIES: Limit = Limit { most: 128 << 10, of: "nodes, names and attributes" };
pub const INTEGERS: Limit = Limit { most: 8 << 20, of: "weights and other numbers stored as integers" };
pub const WEIGHTS: Limit = Limit { most: 4 << 20, of: "weights" };
pub const TAPS: Limit = Limit { most: 4 << 20, of: "taps" };
pub const VALUES: Limit = Limit { most: 1 << 20, of: "values for a sample" };
pub const LAYERS: Limit = Limit { most: 1024, of: "layers" };
pub const AXES: Limit = Limit { most: 8, of: "axes" };
const WORKING_BYTES: Limit = Limit { most: 384 << 20, of: "bytes of tensors on the way to the layers" };

impl Limit {
    pub fn check(&self, count: usize) -> Result<usize> {
        require!(count <= self.most, "the limit of {} {} is exceeded", self.most, self.of);
        Ok(count)
    }

    /// The product of `lengths`. An empty axis does not excuse the others.
    pub fn size(&self, lengths: &[usize]) -> Result<usize> {
        AXES.check(lengths.len())?;
        self.check(lengths.iter().fold(1, |size, &length| length.max(1).saturating_mul(size)))?;
        Ok(lengths.iter().product())
    }
}

/// Counts what is made and never what is freed, so that it bounds the time too.
#[derive(Default)]
pub struct Budget {
    spent: usize,
}

impl Budget {
    pub fn spend<T>(&mut self, count: usize) -> Result<()> {
        self.spent = WORKING_BYTES.check(count.saturating_mul(size_of::<T>()).saturating_add(self.spent))?;
        Ok(())
    }
}
