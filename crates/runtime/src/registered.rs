//! A caller's own host memory, which a device reads where it lies.

use std::fmt;
use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Pod;

use crate::backends::{Command, Driver};
use crate::transfer::device_len;
use crate::{Buffer, Device, Result, Stream};

/// Bytes of the caller's, pinned for a device. Clones and slices share them, and the last one drops their owner.
#[derive(Clone)]
pub struct Registered {
    whole: Arc<Registration>,
    range: Range<usize>,
}

struct Registration {
    /// A box that is not touched until it is dropped, since `bytes` borrows from it.
    owner: NonNull<dyn Send>,
    bytes: NonNull<[u8]>,
    pinned_by: Option<Arc<dyn Driver>>,
}

// SAFETY: the owner may be sent, and the bytes are borrowed from it alone.
unsafe impl Send for Registration {}
// SAFETY: a shared reference reaches only the bytes, and only to read them.
unsafe impl Sync for Registration {}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: streams hold this until their copies are done, and the owner came from a box.
        unsafe {
            if let Some(driver) = &self.pinned_by {
                driver.unpin(self.bytes.cast().as_ptr());
            }
            drop(Box::from_raw(self.owner.as_ptr()));
        }
    }
}

impl Registered {
    /// A part of it, or None if `range` is not within it.
    pub fn slice(&self, range: Range<usize>) -> Option<Self> {
        self.get(range.clone())?;
        let range = self.range.start + range.start..self.range.start + range.end;
        Some(Self { whole: self.whole.clone(), range })
    }

    /// The bytes, to fill again. None while anything else may read them: a clone, a slice, or an upload whose stream
    /// has not been waited for.
    pub fn get_mut(&mut self) -> Option<&mut [u8]> {
        // SAFETY: nothing else refers to the bytes.
        Some(&mut unsafe { Arc::get_mut(&mut self.whole)?.bytes.as_mut() }[self.range.clone()])
    }
}

impl Deref for Registered {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the owner lives, and `get_mut` needs the only reference.
        unsafe { &self.whole.bytes.as_ref()[self.range.clone()] }
    }
}

impl fmt::Debug for Registered {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Registered({} bytes)", self.len())
    }
}

impl Device {
    /// Pins `memory`, such as a `Vec<u8>` or a writable mapping, so that CUDA and HIP copy from it at the full speed of
    /// the bus. That is slow: do it once, and fill it again for each frame. Other back ends read it as it is.
    pub fn register(&self, memory: impl AsMut<[u8]> + Send + 'static) -> Result<Registered> {
        let mut owner = NonNull::from(Box::leak(Box::new(memory)));
        // SAFETY: this is the only reference to the owner.
        let bytes = NonNull::from(unsafe { owner.as_mut() }.as_mut());
        let mut whole = Registration { owner, bytes, pinned_by: None };
        // SAFETY: the bytes stay until the registration has unpinned them.
        if !bytes.is_empty() && unsafe { self.0.driver.pin(bytes.cast().as_ptr(), bytes.len()) }? {
            whole.pinned_by = Some(self.0.driver.clone());
        }
        Ok(Registered { whole: Arc::new(whole), range: 0..bytes.len() })
    }
}

impl Stream {
    /// A buffer with `pieces` one after the other, each starting at a whole element; the bytes between them are
    /// unspecified. Each piece is one transfer. It does not wait.
    pub fn upload_registered<T: Pod>(&self, pieces: &[Registered]) -> Result<Buffer<T>> {
        let elements = |piece: &Registered| piece.len().div_ceil(size_of::<T>());
        let len = pieces.iter().map(elements).fold(0, usize::saturating_add);
        let buffer = self.buffer(device_len(len)?)?;
        let (to, mut offset) = (buffer.lease(), 0);
        for piece in pieces.iter().filter(|piece| !piece.is_empty()) {
            let (from, bytes) = (piece.as_ptr(), piece.len());
            let command = Command::Upload { from, to: to.memory.handle, offset, bytes, is_pinned: false };
            // SAFETY: the buffer has room for all pieces, and each is held until its copy is done.
            let submitted = unsafe { self.submit("upload", command, &[to]) };
            if !self.device.is_host() {
                self.hold(piece.whole.clone());
            }
            submitted?;
            offset += elements(piece) * size_of::<T>();
        }
        Ok(buffer)
    }
}
