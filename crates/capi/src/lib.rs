//! The C interface of Driftline. `include/driftline.h` is generated from the doc comments of what is public here,
//! and its preamble, in `cbindgen.toml`, holds the rules that make each call safe.
#![allow(unsafe_code, clippy::missing_safety_doc)]

mod about;
mod arguments;
mod arrow;
mod columns;
mod engine;
mod handles;
mod memory;
mod options;
mod results;
mod status;
mod tables;
mod threads;
mod types;
