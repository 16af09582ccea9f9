//! Small steps that several stages' host sequences share.

use bytemuck::Pod;
use driftline_runtime::{Buffer, Stream, primitives};

use crate::error::{Result, within};

/// Where each item's segment starts, and the segments' total length.
pub fn offsets(stream: &Stream, counts: &Buffer<u32>) -> Result<(Buffer<u32>, u32)> {
    let offsets = primitives::scan(stream, counts)?;
    let total = stream.read_at(&offsets, counts.len())?;
    Ok((offsets, total))
}

/// The parts, one after the other.
pub fn joined<T: Pod + Send + Sync>(
    stream: &Stream,
    what: &'static str,
    parts: Vec<Buffer<T>>,
) -> Result<Buffer<T>> {
    let len = parts.iter().map(|part| u64::from(part.len())).sum();
    let mut whole = stream.buffer(within(what, len, u32::MAX - 1)?)?;
    let mut start = 0;
    for part in parts {
        stream.copy(&part, 0, &mut whole, start, part.len())?;
        start += part.len();
    }
    Ok(whole)
}

/// Bits needed to hold `value`.
pub fn bits_for(value: u32) -> u32 {
    u32::BITS - value.leading_zeros()
}
