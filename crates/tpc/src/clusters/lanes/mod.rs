//! The cluster finder as a CPU runs it, with one digit or peak in each lane. These kernels only move data:
//! every decision and sum is a function of the portable ones.

pub mod binning;
pub mod find;
