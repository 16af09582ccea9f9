//! Keeps chunks of digits arriving ahead of the sections that need them.

use std::collections::{BTreeMap, VecDeque};

use driftline_runtime::{Buffer, Event, Stream};

use crate::digits::coded::Planes;
use crate::digits::{Content, PackedDigits};
use crate::error::Result;
use crate::pass::Pass;

/// Coded digits are decoded about three sections ahead: by this many bytes, or this part of the frame.
const DECODED_AHEAD: u64 = 640 << 20;
const DECODED_AHEAD_PART: u64 = 8;

/// A chunk on the device, or on its way there.
pub struct SentChunk {
    pub low: Buffer<u32>,
    pub middle: Buffer<u16>,
    pub top: Buffer<u16>,
    arrived: Event,
}

pub struct Supply<'a> {
    uploads: &'a Stream,
    /// Decoding is bound by latency, so it runs beside the cluster finder, unless nothing is to overlap.
    decoding: Option<Stream>,
    digits: &'a PackedDigits,
    /// Device memory for the chunks, besides the one in use.
    room: u64,
    waiting: VecDeque<usize>,
    sent: BTreeMap<usize, SentChunk>,
}

impl<'a> Supply<'a> {
    /// Starts sending the chunks, in order, as far as `bytes` of device memory reach.
    pub fn new(pass: &'a Pass, digits: &'a PackedDigits, bytes: u64) -> Result<Self> {
        let (uploads, all) = (pass.uploads(), 0..digits.chunks.len());
        let is_coded = digits.chunks.iter().any(|chunk| matches!(chunk.content, Content::Coded(_)));
        let whole: u64 = all.clone().map(|chunk| digits.device_bytes(chunk)).sum();
        let room = if is_coded { bytes.min(DECODED_AHEAD.max(whole / DECODED_AHEAD_PART)) } else { bytes };
        let decoding = (is_coded && pass.overlaps()).then(|| uploads.device().stream()).transpose()?;
        let mut supply =
            Self { uploads, decoding, digits, room, waiting: all.collect(), sent: BTreeMap::new() };
        supply.keep(|_| true)?;
        Ok(supply)
    }

    /// Drops the chunks that are no longer `needed`, and sends others in their place.
    pub fn keep(&mut self, needed: impl Fn(usize) -> bool) -> Result<()> {
        self.sent.retain(|&chunk, _| needed(chunk));
        self.waiting.retain(|&chunk| needed(chunk));
        let mut used: u64 = self.sent.keys().map(|&chunk| self.digits.device_bytes(chunk)).sum();
        while let Some(&chunk) = self.waiting.front() {
            used += self.digits.device_bytes(chunk);
            if used > self.room {
                break;
            }
            self.waiting.pop_front();
            self.sent.insert(chunk, self.send(chunk)?);
        }
        Ok(())
    }

    /// Gives each of `chunks` to `work` on `stream`. One that found no room is sent for this use alone.
    pub fn each(
        &self,
        stream: &Stream,
        chunks: &[usize],
        mut work: impl FnMut(&SentChunk) -> Result<()>,
    ) -> Result<()> {
        for chunk in chunks {
            if let Some(sent) = self.sent.get(chunk) {
                stream.wait(&sent.arrived)?;
                work(sent)?;
            } else {
                let sent = self.send(*chunk)?;
                stream.wait(&sent.arrived)?;
                work(&sent)?;
                stream.synchronize()?;
            }
        }
        Ok(())
    }

    fn send(&self, chunk: usize) -> Result<SentChunk> {
        let stream = self.decoding.as_ref().unwrap_or(self.uploads);
        let Planes { low, middle, top } = self.digits.send(chunk, self.uploads, stream)?;
        Ok(SentChunk { low, middle, top, arrived: stream.record()? })
    }
}
