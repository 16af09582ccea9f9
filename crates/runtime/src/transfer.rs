//! Fills and copies: within a device, and to and from the host.

use std::sync::Arc;

use bytemuck::Pod;

use crate::backends::Command;
use crate::buffer::Storage;
use crate::{Buffer, Error, Event, HostBuffer, Result, Stream};

/// A copy to the host that may still be under way.
#[must_use]
pub struct Download<T> {
    host: HostBuffer<T>,
    done: Event,
}

impl<T> Download<T> {
    /// Waits for the copy, but not for work queued after it.
    pub fn wait(self) -> Result<HostBuffer<T>> {
        self.done.reach()?;
        Ok(self.host)
    }
}

impl Stream {
    /// A buffer whose bytes are all zero.
    pub fn zeros<T: Pod>(&self, len: u32) -> Result<Buffer<T>> {
        let mut buffer = self.buffer(len)?;
        self.fill_words(&mut buffer, 0)?;
        Ok(buffer)
    }

    /// A buffer of `len` times `value`.
    pub fn filled(&self, len: u32, value: u32) -> Result<Buffer<u32>> {
        let mut buffer = self.buffer(len)?;
        self.fill_words(&mut buffer, value)?;
        Ok(buffer)
    }

    /// Sets every element to `value`.
    pub fn fill(&self, buffer: &mut Buffer<u32>, value: u32) -> Result<()> {
        self.fill_words(buffer, value)
    }

    fn fill_words<T: Pod>(&self, buffer: &mut Buffer<T>, value: u32) -> Result<()> {
        self.admit_mut("fill", buffer)?;
        let (to, words) = (buffer.lease(), bytes::<T>(buffer.len).div_ceil(4));
        if words == 0 {
            return Ok(());
        }
        // SAFETY: a block is a whole number of words.
        unsafe { self.submit("fill", Command::Fill { to: to.memory.handle, value, words }, &[to]) }
    }

    /// Copies `len` elements between buffers.
    pub fn copy<T: Pod>(
        &self,
        from: &Buffer<T>,
        from_start: u32,
        to: &mut Buffer<T>,
        to_start: u32,
        len: u32,
    ) -> Result<()> {
        check_range("copy", from, from_start, len)?;
        check_range("copy", to, to_start, len)?;
        self.admit("copy", from)?;
        self.admit_mut("copy", to)?;
        if bytes::<T>(len) == 0 {
            return Ok(());
        }
        let command = Command::Copy {
            from: from.source(),
            from_offset: bytes::<T>(from_start),
            to: to.lease().memory.handle,
            to_offset: bytes::<T>(to_start),
            bytes: bytes::<T>(len),
        };
        // SAFETY: both ranges were checked.
        unsafe { self.submit("copy", command, &[from.lease(), to.lease()]) }
    }

    /// A buffer with a copy of `elements`, for small tables. It does not wait.
    pub fn upload<T: Pod>(&self, elements: &[T]) -> Result<Buffer<T>> {
        let mut staged = self.device.host_buffer(elements.len())?;
        staged.copy_from_slice(elements);
        self.send(&staged)
    }

    /// A buffer with the contents of `host`, which is held until the copy is known to be done. It does not wait.
    ///
    /// On the CPU nothing is copied unless the buffer is written, and the buffer holds `host` instead.
    pub fn upload_shared<T: Pod + Send + Sync>(&self, host: &Arc<HostBuffer<T>>) -> Result<Buffer<T>> {
        if self.device.is_host() {
            return Ok(Buffer { storage: Storage::Shared(host.clone()), len: device_len(host.len())? });
        }
        let buffer = self.send(host);
        self.hold(host.clone());
        buffer
    }

    /// The caller leaves `host` unchanged until the copy is done, or drops it.
    fn send<T: Pod>(&self, host: &HostBuffer<T>) -> Result<Buffer<T>> {
        let buffer = self.buffer(device_len(host.len())?)?;
        let (from, to, bytes) = (&host.lease, buffer.lease(), bytes::<T>(buffer.len));
        if bytes > 0 {
            let is_pinned = from.is_from(&self.device.0.host_memory);
            let command = Command::Upload {
                from: from.memory.address,
                to: to.memory.handle,
                offset: 0,
                bytes,
                is_pinned,
            };
            // SAFETY: both are this long.
            unsafe { self.submit("upload", command, &[from, to]) }?;
        }
        Ok(buffer)
    }

    /// Starts copying `buffer` to the host.
    pub fn download<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Download<T>> {
        let host = self.fetch(buffer, 0, buffer.len)?;
        Ok(Download { host, done: self.record()? })
    }

    /// Waits for the work queued so far, and returns the contents of `buffer`.
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let host = self.fetch(buffer, 0, buffer.len)?;
        self.finish()?;
        Ok(host.to_vec())
    }

    /// Waits for the work queued so far, and returns one element.
    pub fn read_at<T: Pod>(&self, buffer: &Buffer<T>, index: u32) -> Result<T> {
        check_range("read_at", buffer, index, 1)?;
        let host = self.fetch(buffer, index, 1)?;
        self.finish()?;
        Ok(host[0])
    }

    /// The caller has checked the range, and does not read the result until the copy is done.
    fn fetch<T: Pod>(&self, buffer: &Buffer<T>, start: u32, len: u32) -> Result<HostBuffer<T>> {
        self.admit("download", buffer)?;
        let host = self.device.host_buffer(len as usize)?;
        let (from, to, offset, bytes) = (buffer.lease(), &host.lease, bytes::<T>(start), bytes::<T>(len));
        if bytes > 0 {
            let command = Command::Download { from: buffer.source(), offset, to: to.memory.address, bytes };
            // SAFETY: both hold the range.
            unsafe { self.submit("download", command, &[from, to]) }?;
        }
        Ok(host)
    }
}

fn bytes<T>(len: u32) -> usize {
    len as usize * size_of::<T>()
}

pub(crate) fn device_len(len: usize) -> Result<u32> {
    u32::try_from(len).map_err(|_| Error::Argument {
        operation: "upload",
        reason: format!("a buffer holds at most {} elements, not {len}", u32::MAX),
    })
}

fn check_range<T>(operation: &'static str, buffer: &Buffer<T>, start: u32, len: u32) -> Result<()> {
    let end = u64::from(start) + u64::from(len);
    if end > buffer.len.into() {
        let reason = format!("elements {start}..{end} are not all in a buffer of {}", buffer.len);
        return Err(Error::Argument { operation, reason });
    }
    Ok(())
}
