//! Typed memory on the device and on the host.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bytemuck::Pod;

use crate::Result;
use crate::backends::{ALIGNMENT, Handle};
use crate::pool::{Lease, Pool};

/// The size of `len` elements, saturating.
pub(crate) fn bytes_of<T>(len: usize) -> u64 {
    const { assert!(align_of::<T>() <= ALIGNMENT, "this element type is aligned too strictly for a buffer") };
    (len as u64).saturating_mul(size_of::<T>() as u64)
}

/// An array in device memory. It may be dropped while work on any stream still uses it.
pub struct Buffer<T> {
    pub(crate) storage: Storage<T>,
    pub(crate) len: u32,
}

pub(crate) enum Storage<T> {
    Own(Lease),
    /// On the CPU, an upload is read where it lies, and copied only before it is written.
    Shared(Arc<HostBuffer<T>>),
}

impl<T> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> u32 {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Shortens the buffer to at most `len` elements. It keeps its memory.
    pub fn truncate(&mut self, len: u32) {
        self.len = self.len.min(len);
    }

    pub(crate) fn lease(&self) -> &Lease {
        match &self.storage {
            Storage::Own(lease) => lease,
            Storage::Shared(host) => &host.lease,
        }
    }

    /// What a copy from it is given. Host memory that the CPU shares may be of a driver that has another name for it.
    pub(crate) fn source(&self) -> Handle {
        match &self.storage {
            Storage::Own(lease) => lease.memory.handle,
            Storage::Shared(_) => self.first() as Handle,
        }
    }

    /// The first element of a buffer on the CPU.
    pub(crate) fn first(&self) -> *mut T {
        self.lease().memory.address.cast()
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Buffer<{}>({})", std::any::type_name::<T>(), self.len)
    }
}

/// An array in host memory that its device copies at the full speed of the bus.
pub struct HostBuffer<T> {
    pub(crate) lease: Lease,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> HostBuffer<T> {
    pub(crate) fn new(pool: &Arc<Pool>, len: usize) -> Result<Self> {
        Ok(Self { lease: pool.lease(bytes_of::<T>(len), None)?, len, element: PhantomData })
    }

    /// Shortens the buffer to at most `len` elements. It keeps its memory.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

impl<T> Deref for HostBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the lease holds `len` aligned elements, any bytes are a `T`, and no device is writing them.
        unsafe { std::slice::from_raw_parts(self.lease.memory.address.cast(), self.len) }
    }
}

impl<T> DerefMut for HostBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`; an upload in flight holds an `Arc`, which rules out this borrow.
        unsafe { std::slice::from_raw_parts_mut(self.lease.memory.address.cast(), self.len) }
    }
}

impl<T: fmt::Debug> fmt::Debug for HostBuffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(formatter)
    }
}

/// A buffer cut into one segment for each item or block: what a kernel's `Out` parameter is given.
#[derive(Debug)]
pub struct Segments<'a, T> {
    pub(crate) buffer: &'a mut Buffer<T>,
    pub(crate) offsets: Option<&'a Buffer<u32>>,
    pub(crate) per_item: u32,
}

impl<'a, T> Segments<'a, T> {
    /// Segments of `per_item` elements each.
    pub fn fixed(buffer: &'a mut Buffer<T>, per_item: u32) -> Self {
        Self { buffer, offsets: None, per_item }
    }

    /// Item `i` owns `offsets[i]..offsets[i + 1]`.
    ///
    /// The offsets must not fall, nor pass the end of the buffer. A GPU checks that only if it is opened with checks.
    pub fn at(buffer: &'a mut Buffer<T>, offsets: &'a Buffer<u32>) -> Self {
        Self { buffer, offsets: Some(offsets), per_item: 0 }
    }
}
