//! Zeroed host memory, for the CPU's buffers and for pinning.

use std::alloc::{self, Layout};

use crate::backends::ALIGNMENT;

/// From this size on, memory is mapped. The allocator would clear it on one thread, whereas fresh pages are cleared
/// by the workers that first touch them.
#[cfg(target_os = "linux")]
const SMALLEST_MAPPED: usize = 256 << 10;

fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes, ALIGNMENT).ok()
}

/// None if there is not that much. `bytes` is not 0.
pub fn allocate(bytes: usize) -> Option<*mut u8> {
    #[cfg(target_os = "linux")]
    if bytes >= SMALLEST_MAPPED {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the mapping is new, and advice changes no contents.
        return unsafe {
            let address = libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0);
            (address != libc::MAP_FAILED).then(|| {
                // Huge pages spare most page faults, and most TLB misses of scattered reads. They may be refused.
                libc::madvise(address, bytes, libc::MADV_HUGEPAGE);
                address.cast()
            })
        };
    }
    // SAFETY: the layout is not empty.
    Some(unsafe { alloc::alloc_zeroed(layout(bytes)?) }).filter(|address| !address.is_null())
}

/// # Safety
/// The block is from [`allocate`] with this size, and is not used again.
pub unsafe fn free(address: *mut u8, bytes: usize) {
    #[cfg(target_os = "linux")]
    if bytes >= SMALLEST_MAPPED {
        // SAFETY: passed on from the caller.
        unsafe { libc::munmap(address.cast(), bytes) };
        return;
    }
    if let Some(layout) = layout(bytes) {
        // SAFETY: passed on from the caller.
        unsafe { alloc::dealloc(address, layout) }
    }
}
