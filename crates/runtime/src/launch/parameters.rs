//! Each kind of kernel parameter: how it is checked, passed to a GPU, and shared out among items on the CPU.

use std::slice;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::Pod;
use driftline_kernel::{Faults, In, Out, Scatter};

use crate::backends::{Handle, cpu::Cpu};
use crate::pool::Lease;
use crate::{Buffer, Error, Result, Segments, Stream};

/// One parameter of a launch, or a list of them nested as `(a, (b, ()))`.
///
/// # Safety
/// Once `admit` has passed, views for different indices below its `count` may be used on different threads at once.
pub unsafe trait Parameter {
    /// What a worker needs to make views.
    type Raw: Copy;
    /// What the kernel sees.
    type View<'a>;
    /// Whether the kernel needs the stream's fault list.
    const REPORTS: bool = false;

    fn admit(&mut self, _stream: &Stream, _kernel: &'static str, _count: u32) -> Result<()> {
        Ok(())
    }

    /// Appends it as the translated entry function takes it.
    fn push<'a>(&'a self, arguments: &mut Arguments<'a>);

    fn raw(&self) -> Self::Raw;

    /// # Safety
    /// `raw` is of a parameter admitted on the CPU that outlives `'a`; `index` is below the count and has no other view.
    unsafe fn view<'a>(raw: &Self::Raw, index: u32, alone: bool) -> Self::View<'a>;
}

/// The arguments of an entry function, and the memory behind them.
pub struct Arguments<'a> {
    pub(super) bytes: Vec<&'a [u8]>,
    pub(super) leases: Vec<&'a Lease>,
    pub(super) is_cooperative: bool,
    faults: Option<&'a Buffer<u32>>,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(count: &'a u32, faults: Option<&'a Buffer<u32>>) -> Self {
        let mut arguments = Self {
            bytes: Vec::with_capacity(32),
            leases: Vec::with_capacity(16),
            is_cooperative: false,
            faults,
        };
        arguments.value(count);
        arguments
    }

    pub(super) fn value<T: Pod>(&mut self, value: &'a T) {
        self.bytes.push(bytemuck::bytes_of(value));
    }

    pub(super) fn pointer<T>(&mut self, buffer: Option<&'a Buffer<T>>) {
        const NULL: &Handle = &0;
        self.value(buffer.map_or(NULL, |buffer| &buffer.lease().memory.handle));
        self.leases.extend(buffer.map(Buffer::lease));
    }

    fn pointer_and_len<T>(&mut self, buffer: &'a Buffer<T>) {
        self.pointer(Some(buffer));
        self.value(&buffer.len);
    }
}

fn check_len<T>(kernel: &'static str, what: &str, buffer: &Buffer<T>, needed: u64) -> Result<()> {
    if u64::from(buffer.len) < needed {
        let reason = format!("{what} holds {} elements, but the launch needs {needed}", buffer.len);
        return Err(Error::Argument { operation: kernel, reason });
    }
    Ok(())
}

// SAFETY: there is nothing to share.
unsafe impl Parameter for () {
    type Raw = ();
    type View<'a> = ();

    fn push(&self, _: &mut Arguments) {}

    fn raw(&self) {}

    #[inline(always)]
    unsafe fn view<'a>(_: &(), _: u32, _: bool) -> Self::View<'a> {}
}

// SAFETY: both halves are parameters, and the borrows that they hold cannot alias mutably.
unsafe impl<First: Parameter, Rest: Parameter> Parameter for (First, Rest) {
    type Raw = (First::Raw, Rest::Raw);
    type View<'a> = (First::View<'a>, Rest::View<'a>);
    const REPORTS: bool = First::REPORTS || Rest::REPORTS;

    fn admit(&mut self, stream: &Stream, kernel: &'static str, count: u32) -> Result<()> {
        self.0.admit(stream, kernel, count)?;
        self.1.admit(stream, kernel, count)
    }

    fn push<'a>(&'a self, arguments: &mut Arguments<'a>) {
        self.0.push(arguments);
        self.1.push(arguments);
    }

    fn raw(&self) -> Self::Raw {
        (self.0.raw(), self.1.raw())
    }

    #[inline(always)]
    unsafe fn view<'a>(raw: &Self::Raw, index: u32, alone: bool) -> Self::View<'a> {
        // SAFETY: passed on from the caller.
        unsafe { (First::view(&raw.0, index, alone), Rest::view(&raw.1, index, alone)) }
    }
}

/// A `T` parameter.
pub struct Value<T>(pub T);

// SAFETY: each item gets a copy.
unsafe impl<T: Pod> Parameter for Value<T> {
    type Raw = T;
    type View<'a> = T;

    fn push<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.value(&self.0);
    }

    fn raw(&self) -> T {
        self.0
    }

    #[inline(always)]
    unsafe fn view<'a>(raw: &T, _: u32, _: bool) -> Self::View<'a> {
        *raw
    }
}

/// An `In<T>` parameter.
pub struct Read<'b, T>(pub &'b Buffer<T>);

// SAFETY: nothing writes a buffer while it is borrowed.
unsafe impl<T: Pod> Parameter for Read<'_, T> {
    type Raw = (*const T, u32);
    type View<'a> = In<'a, T>;

    fn admit(&mut self, stream: &Stream, kernel: &'static str, _: u32) -> Result<()> {
        stream.admit(kernel, self.0)
    }

    fn push<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.pointer_and_len(self.0);
    }

    fn raw(&self) -> Self::Raw {
        (self.0.first(), self.0.len)
    }

    #[inline(always)]
    unsafe fn view<'a>(&(first, len): &Self::Raw, _: u32, _: bool) -> In<'a, T> {
        // SAFETY: the buffer is this long.
        In::new(unsafe { slice::from_raw_parts(first, len as usize) })
    }
}

/// A `&mut T` parameter.
pub struct Own<'b, T>(pub &'b mut Buffer<T>);

// SAFETY: each index has its own element.
unsafe impl<T: Pod> Parameter for Own<'_, T> {
    type Raw = *mut T;
    type View<'a> = &'a mut T;

    fn admit(&mut self, stream: &Stream, kernel: &'static str, count: u32) -> Result<()> {
        check_len(kernel, "a buffer of one element an item", self.0, count.into())?;
        stream.admit_mut(kernel, self.0)
    }

    fn push<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.pointer(Some(self.0));
    }

    fn raw(&self) -> *mut T {
        self.0.first()
    }

    #[inline(always)]
    unsafe fn view<'a>(first: &*mut T, index: u32, _: bool) -> &'a mut T {
        // SAFETY: `admit` checked the length.
        unsafe { &mut *first.add(index as usize) }
    }
}

// SAFETY: `admit` checks that the segments follow one another within the buffer.
unsafe impl<T: Pod> Parameter for Segments<'_, T> {
    type Raw = (*mut T, *mut u32, u32);
    type View<'a> = Out<'a, T>;

    fn admit(&mut self, stream: &Stream, kernel: &'static str, count: u32) -> Result<()> {
        stream.admit_mut(kernel, self.buffer)?;
        let Some(offsets) = self.offsets else {
            let needed = u64::from(count) * u64::from(self.per_item);
            return check_len(kernel, "a buffer of segments", self.buffer, needed);
        };
        stream.admit(kernel, offsets)?;
        check_len(kernel, "the buffer of offsets", offsets, u64::from(count) + 1)?;
        let (cpu, len) = (stream.device.cpu(), count as usize + 1);
        let offsets = match cpu {
            // SAFETY: the buffer is on the CPU and at least this long.
            Some(_) => unsafe { slice::from_raw_parts(offsets.first(), len) },
            None if stream.device.is_checked() => &stream.read(offsets)?[..len],
            None => return Ok(()),
        };
        if cpu.is_none_or(|cpu| any_falls(cpu, offsets))
            && let Some(item) = offsets.windows(2).position(|pair| pair[0] > pair[1])
        {
            let reason =
                format!("the offsets fall from {} to {} at item {item}", offsets[item], offsets[item + 1]);
            return Err(Error::Argument { operation: kernel, reason });
        }
        check_len(kernel, "a buffer of segments", self.buffer, offsets[count as usize].into())
    }

    fn push<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.pointer(Some(self.buffer));
        arguments.pointer(self.offsets);
        arguments.value(&self.per_item);
    }

    fn raw(&self) -> Self::Raw {
        (self.buffer.first(), self.offsets.map_or(std::ptr::null_mut(), Buffer::first), self.per_item)
    }

    #[inline(always)]
    unsafe fn view<'a>(&(first, offsets, per_item): &Self::Raw, index: u32, _: bool) -> Out<'a, T> {
        // SAFETY: `admit` checked the offsets and both lengths.
        unsafe {
            let (start, len) = if offsets.is_null() {
                (index * per_item, per_item)
            } else {
                let start = *offsets.add(index as usize);
                (start, *offsets.add(index as usize + 1) - start)
            };
            Out::new(slice::from_raw_parts_mut(first.add(start as usize), len as usize))
        }
    }
}

fn any_falls(cpu: &Cpu, offsets: &[u32]) -> bool {
    let falls = AtomicBool::new(false);
    cpu.for_each_piece(offsets.len() - 1, &|piece| {
        // With no early exit, this loop vectorises.
        let pairs = offsets[piece.clone()].iter().zip(&offsets[piece.start + 1..]);
        falls.fetch_or(pairs.fold(false, |falls, (start, end)| falls | (start > end)), Relaxed);
    });
    falls.into_inner()
}

/// A `Scatter<T>` parameter.
pub struct Scattered<'b, T>(pub &'b mut Buffer<T>);

// SAFETY: a `Scatter` makes only atomic accesses.
unsafe impl<T: Pod> Parameter for Scattered<'_, T> {
    type Raw = (*mut T, u32);
    type View<'a> = Scatter<'a, T>;

    fn admit(&mut self, stream: &Stream, kernel: &'static str, _: u32) -> Result<()> {
        stream.admit_mut(kernel, self.0)
    }

    fn push<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.pointer_and_len(self.0);
    }

    fn raw(&self) -> Self::Raw {
        (self.0.first(), self.0.len)
    }

    #[inline(always)]
    unsafe fn view<'a>(&(first, len): &Self::Raw, _: u32, alone: bool) -> Scatter<'a, T> {
        // SAFETY: the launch has the buffer to itself.
        unsafe { Scatter::from_raw(first, len, alone) }
    }
}

/// A `Faults` parameter.
pub struct Report;

// SAFETY: on the CPU, each thread has its own list.
unsafe impl Parameter for Report {
    type Raw = ();
    type View<'a> = Faults;
    const REPORTS: bool = true;

    fn push<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.pointer(arguments.faults);
    }

    fn raw(&self) {}

    #[inline(always)]
    unsafe fn view<'a>(_: &(), _: u32, _: bool) -> Self::View<'a> {
        Faults
    }
}
