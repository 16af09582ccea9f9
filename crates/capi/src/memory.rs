//! The caller's own memory, from which a device reads raw pages directly.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::slice;

use driftline::Registered;

use crate::arguments::null;
use crate::engine::{Engine, Frame};
use crate::handles::Object;
use crate::status::{Failure, Result, Status};
use crate::tables::Tables;

/// Memory of yours that is pinned for a device.
pub struct Memory(Registered);

impl Object for Memory {
    const NAME: &str = "memory";
}

struct Borrowed(NonNull<[u8]>);

// SAFETY: the caller keeps the bytes in place, for any thread.
unsafe impl Send for Borrowed {}

impl AsMut<[u8]> for Borrowed {
    fn as_mut(&mut self) -> &mut [u8] {
        unsafe { self.0.as_mut() }
    }
}

/// Pins `bytes` of writable memory, such as a shared segment, for the engine's device. That is slow: do it once.
/// Keep the memory until this handle and all frames from it are freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_memory_register(
    engine: *const Engine,
    address: *mut c_void,
    bytes: usize,
    memory: *mut *mut Memory,
) -> Status {
    let register = || {
        let address = NonNull::new(address.cast()).ok_or_else(|| null("address"))?;
        isize::try_from(bytes).map_err(|_| Failure::argument(format!("no memory has {bytes} bytes")))?;
        let borrowed = Borrowed(NonNull::slice_from_raw_parts(address, bytes));
        Ok(Memory(Engine::of(engine)?.engine.register(borrowed)?))
    };
    unsafe { Memory::create(memory, register) }
}

/// Frees the handle. The memory is unpinned with the last frame from it, and stays yours.
#[unsafe(no_mangle)]
pub extern "C" fn driftline_memory_free(memory: *mut Memory) -> Status {
    Memory::free(memory)
}

/// Loads raw TPC pages without copying them. Each of `count` pieces is `sizes[i]` bytes from `offsets[i]` of the
/// memory, laid out as a raw file. Leave those bytes unchanged until the frame is freed. `tables` holds the other
/// detectors' data, or is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn driftline_frame_from_pages(
    engine: *const Engine,
    memory: *const Memory,
    offsets: *const usize,
    sizes: *const usize,
    count: usize,
    tables: *const Tables,
    frame: *mut *mut Frame,
) -> Status {
    let load = || {
        let (own, memory) = (Engine::of(engine)?, Memory::of(memory)?);
        let list = |first: *const usize, name| match first.is_null() {
            true => Err(null(name)),
            false => Ok(unsafe { slice::from_raw_parts(first, count) }),
        };
        let piece = |(&offset, &size): (&usize, &usize)| {
            let refusal =
                || format!("{size} bytes from offset {offset} are not all in the registered memory");
            memory.0.slice(offset..offset.saturating_add(size)).ok_or_else(|| Failure::argument(refusal()))
        };
        let pieces = list(offsets, "offsets")?.iter().zip(list(sizes, "sizes")?).map(piece);
        let pieces: Vec<_> = pieces.collect::<Result<_>>()?;
        let tables = if tables.is_null() { Default::default() } else { Tables::of(tables)?.contents() };
        let load = || own.engine.load_pages(&pieces, &unsafe { tables.gather() }, &|_| {});
        Ok(Frame(own.pool.install(load)?))
    };
    unsafe { Frame::create(frame, load) }
}
