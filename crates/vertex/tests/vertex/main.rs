//! The vertex finder on toy tracks whose errors are known.

mod attaching;
mod finding;
mod perigee;
mod same_bits;
mod toy;
