//! Keeps chunks of digits arriving ahead of the sections that need them.

use std::collections::{BTreeMap, VecDeque};

use driftline_runtime::{Buffer, Event, Stream};

use crate::digits::Chunk;
use crate::error::Result;

/// A chunk on the device, or on its way there.
pub struct SentChunk {
    pub low: Buffer<u32>,
    pub middle: Buffer<u16>,
    pub top: Buffer<u16>,
    arrived: Event,
}

pub struct Supply<'a> {
    uploads: &'a Stream,
    chunks: &'a [Chunk],
    /// Chunks that may be on the device at once, besides the one in use.
    room: usize,
    waiting: VecDeque<usize>,
    sent: BTreeMap<usize, SentChunk>,
}

impl<'a> Supply<'a> {
    /// Starts sending the chunks, in order, as far as `bytes` of device memory reach.
    pub fn new(uploads: &'a Stream, chunks: &'a [Chunk], bytes: u64) -> Result<Self> {
        let size = chunks.first().map_or(1, |chunk| 6 * chunk.low.len() + 2 * chunk.middle.len());
        let room = (bytes / size as u64).min(chunks.len() as u64) as usize;
        let mut supply =
            Self { uploads, chunks, room, waiting: (0..chunks.len()).collect(), sent: BTreeMap::new() };
        supply.keep(|_| true)?;
        Ok(supply)
    }

    /// Drops the chunks that are no longer `needed`, and sends others in their place.
    pub fn keep(&mut self, needed: impl Fn(usize) -> bool) -> Result<()> {
        self.sent.retain(|&chunk, _| needed(chunk));
        self.waiting.retain(|&chunk| needed(chunk));
        while self.sent.len() < self.room {
            let Some(chunk) = self.waiting.pop_front() else { break };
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
        let Chunk { low, middle, top, .. } = &self.chunks[chunk];
        Ok(SentChunk {
            low: self.uploads.upload_shared(low)?,
            middle: self.uploads.upload_shared(middle)?,
            top: self.uploads.upload_shared(top)?,
            arrived: self.uploads.record()?,
        })
    }
}
