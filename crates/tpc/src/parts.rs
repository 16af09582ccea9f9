//! Results that come in parts.

use bytemuck::Pod;
use driftline_runtime::{Buffer, Download, HostBuffer, Stream};

use crate::error::{Result, within};

/// Waits for each.
pub fn arrived<T: Pod + Send + Sync>(downloads: Vec<Download<T>>) -> Result<Vec<HostBuffer<T>>> {
    downloads.into_iter().map(|download| Ok(download.wait()?)).collect()
}

/// The parts, one after the other.
pub fn joined<T: Pod>(stream: &Stream, what: &'static str, parts: Vec<Buffer<T>>) -> Result<Buffer<T>> {
    within(what, parts.iter().map(|part| u64::from(part.len())).sum(), u32::MAX - 1)?;
    Ok(driftline_runtime::primitives::join(stream, parts)?)
}
