//! Digits that cross the bus in a form that only their source knows, and are unpacked on the device.

use std::ops::Range;

use driftline_runtime::{Buffer, Result, Stream};

use super::format::DigitFormat;

/// Digits on a device, in the planes of a [`DigitFormat`].
pub struct Planes {
    /// The low 32 bits of each.
    pub low: Buffer<u32>,
    /// Empty if the format has 48 bits.
    pub middle: Buffer<u16>,
    /// The top 16 bits of each.
    pub top: Buffer<u16>,
}

impl Planes {
    pub(crate) fn new(stream: &Stream, format: DigitFormat, len: u32) -> Result<Self> {
        let middle = stream.buffer(if format.top_at == 32 { 0 } else { len })?;
        Ok(Self { low: stream.buffer(len)?, middle, top: stream.buffer(len)? })
    }
}

/// A part of a frame's digits. No two digits of a frame may share a pad and a time.
pub trait CodedDigits: Send + Sync {
    /// The places that it fills. One with no digit is filled with zeros.
    fn places(&self) -> u32;

    /// A range that holds all its lines.
    fn lines(&self) -> Range<u32>;

    /// The device memory that decoding takes, besides the planes.
    fn bytes(&self) -> u64;

    /// Sends it on `uploads`, and fills `planes` on `stream`, without waiting for either. It may be asked
    /// more than once.
    fn decode(
        &self,
        uploads: &Stream,
        stream: &Stream,
        format: DigitFormat,
        planes: &mut Planes,
    ) -> Result<()>;
}
